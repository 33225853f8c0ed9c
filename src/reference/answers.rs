//! Makes sense of what a hook printed and how it exited, and merges several hooks' answers.

use std::collections::BTreeMap;
use std::io;

use serde_json::Value;

use super::Context;
use super::config::Registered;
use super::rules::{Failure, Merge};
use crate::contract::{Answer, Event, clip, template};
use crate::dialect::{EventSpec, recognise};
use crate::sandbox::process::Output;

/// How much of a hook's text goes on to the model.
const TEXT_LIMIT: usize = 50_000;

/// In rising order of strictness.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Decision {
    Allow,
    Ask,
    /// On stop, this asks for another turn.
    Deny,
}

/// What one hook, or all of an event's, said.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Heard {
    pub decision: Option<(Decision, String)>,
    pub rewrite: Option<String>,
    pub context: Vec<String>,
    pub variables: BTreeMap<String, String>,
}

impl Heard {
    fn deny(reason: &str) -> Self {
        Self { decision: Some((Decision::Deny, clip(reason, TEXT_LIMIT))), ..Self::default() }
    }

    pub fn denial(&self) -> Option<&str> {
        self.reason_for(Decision::Deny)
    }

    pub fn reason_for(&self, wanted: Decision) -> Option<&str> {
        self.decision
            .as_ref()
            .filter(|(decision, _)| *decision == wanted)
            .map(|(_, reason)| reason.as_str())
    }
}

pub(super) fn understand(
    hook: &Registered,
    event: Event,
    output: io::Result<Output>,
    context: &Context,
) -> Heard {
    let spec = &hook.dialect.spec.events[&hook.configured.event];
    let (failure, how) = match read(hook, spec, output, context) {
        Ok(heard) => return heard,
        Err(failed) => failed,
    };
    let rules = &context.rules;
    let guards = matches!(event, Event::PreTool | Event::PermissionRequest);
    let asked_to_close = hook.configured.fail_closed && (guards || event == Event::Prompt);
    let closes = (guards && rules.closed_on.contains(&failure))
        || (asked_to_close && failure != Failure::Silence);
    if rules.reports_failures && (closes || failure != Failure::Silence) {
        context.notice(&format!("the hook `{}` failed: {how}", hook.configured.command));
    }
    if closes { Heard::deny(&format!("a hook failed: {how}")) } else { Heard::default() }
}

fn read(
    hook: &Registered,
    spec: &EventSpec,
    output: io::Result<Output>,
    context: &Context,
) -> Result<Heard, (Failure, String)> {
    let output =
        output.map_err(|error| (Failure::NotStarted, format!("it could not start: {error}")))?;
    let status = output.status.ok_or((Failure::Timeout, "it ran out of time".to_owned()))?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    let exited = |code| format!("it exited with {code}: {}", clip(stderr.trim(), 300));
    match status.code() {
        Some(0) => {}
        Some(2)
            if spec.exit_2 && (context.rules.silent_exit_2_denies || !stderr.trim().is_empty()) =>
        {
            return Ok(Heard::deny(if context.rules.stderr_reaches_model {
                stderr.trim()
            } else {
                ""
            }));
        }
        Some(code @ (126 | 127)) => return Err((Failure::NotStarted, exited(code))),
        // A shell reports its child's death by a signal this way.
        Some(129..=192) | None => return Err((Failure::Signal, "a signal ended it".into())),
        Some(code) => return Err((Failure::ExitCode, exited(code))),
    }
    if output.stdout.trim_ascii().is_empty() {
        return Err((Failure::Silence, "it printed nothing".into()));
    }
    match serde_json::from_slice::<Value>(&output.stdout) {
        Ok(answer @ Value::Object(_)) => {
            Ok(from_json(&hook.configured.event, spec, &answer, context))
        }
        _ => Err((Failure::Garbage, "its output is not one JSON object".into())),
    }
}

fn from_json(event: &str, spec: &EventSpec, output: &Value, context: &Context) -> Heard {
    let mut heard = Heard::default();
    for (answer, form) in &spec.answers {
        let Some(found) = recognise(form, event, output) else { continue };
        let text = found.get("text").map(|text| clip(&template::as_text(text), TEXT_LIMIT));
        match answer {
            Answer::Abstain => {}
            Answer::Allow => heard.decision = Some((Decision::Allow, String::new())),
            Answer::Ask => heard.decision = Some((Decision::Ask, text.unwrap_or_default())),
            Answer::Deny if text.is_none() && context.rules.deny_needs_reason => {}
            Answer::Deny | Answer::ContinueTurn => {
                heard.decision = Some((Decision::Deny, text.unwrap_or_default()))
            }
            Answer::AddContext => heard.context.extend(text),
            Answer::Rewrite => heard.rewrite = text,
            Answer::Notice => text.iter().for_each(|text| context.notice(text)),
            Answer::SetVariable => {
                let table = found.get("table").and_then(Value::as_object).into_iter().flatten();
                heard
                    .variables
                    .extend(table.map(|(name, value)| (name.clone(), template::as_text(value))));
            }
        }
    }
    heard
}

/// Merges answers that are in the config's order.
pub(super) fn merge(answers: Vec<Heard>, rule: Merge) -> Heard {
    let mut merged = Heard::default();
    for heard in answers {
        merged.decision = match (merged.decision, heard.decision, rule) {
            (Some(old), Some(new), Merge::Strictest) if old.0 == new.0 => {
                Some((old.0, format!("{}\n{}", old.1, new.1)))
            }
            (old, new, Merge::Strictest) => old.max(new),
            (old, new, Merge::First) => old.or(new),
            (old, new, Merge::Last) => new.or(old),
        };
        merged.rewrite = heard.rewrite.or(merged.rewrite);
        merged.context.extend(heard.context);
        merged.variables.extend(heard.variables);
    }
    merged
}
