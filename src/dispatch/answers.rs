//! Makes sense of what a hook printed and how it exited, and merges several hooks' answers.

use std::collections::BTreeMap;
use std::io;

use serde_json::Value;

use super::Rules;
use super::config::Registered;
use super::forms::Forms;
use super::rules::{Exit2, Failure, LooseDeny, Merge};
use crate::contract::{Event, clip};
use crate::sandbox::process::Output;

/// How much of a hook's text goes on to the model.
pub(super) const TEXT_LIMIT: usize = 50_000;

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
    /// The decision came from an exit code, or in another form than the dialect's.
    pub loose: bool,
    pub ends_turn: bool,
    pub rewrite: Option<String>,
    pub context: Vec<String>,
    pub notices: Vec<String>,
    pub variables: BTreeMap<String, String>,
}

impl Heard {
    fn deny(reason: &str) -> Self {
        let decision = Some((Decision::Deny, clip(reason, TEXT_LIMIT)));
        Self { decision, loose: true, ..Self::default() }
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

/// What the engine made of one run of a hook.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Reading {
    pub heard: Heard,
    /// Why the hook gave no answer. A deny beside this is the engine's, not the hook's.
    pub failure: Option<(Failure, String)>,
}

pub(crate) fn understand(
    hook: &Registered,
    event: Event,
    output: &io::Result<Output>,
    rules: &Rules,
) -> Reading {
    let rules = rules.of(hook);
    let read = match output {
        Ok(output) => read(hook, event, output, rules),
        Err(error) => Err((Failure::NotStarted, format!("it could not start: {error}"))),
    };
    let (failure, how) = match read {
        Ok(heard) => return Reading { heard, failure: None },
        Err(failed) => failed,
    };
    let guards = matches!(event, Event::PreTool | Event::PermissionRequest);
    let asked_to_close = hook.configured.fail_closed && (guards || event == Event::Prompt);
    let closes = (guards && rules.closed_on.contains(&failure))
        || (asked_to_close && !rules.stays_open_on.contains(&failure));
    let loud = output.as_ref().ok().filter(|output| {
        rules.text_denies_above_exit_2 && output.status.and_then(|s| s.code()) > Some(2)
    });
    let mut heard = match loud.map(|output| said(output, rules)).filter(|text| !text.is_empty()) {
        Some(text) => Heard::deny(&text),
        None if closes && rules.stderr_reaches_model => {
            Heard::deny(&format!("a hook failed: {how}"))
        }
        None if closes => Heard::deny("a hook failed"),
        None => Heard::default(),
    };
    let needs_json = failure == Failure::Garbage && rules.plain_text_fails_on.contains(&event);
    if rules.reports_failures && (closes || needs_json || !rules.unreported.contains(&failure)) {
        heard.notices.push(format!("the hook `{}` failed: {how}", hook.configured.command));
    }
    Reading { heard, failure: Some((failure, how)) }
}

fn read(
    hook: &Registered,
    event: Event,
    output: &Output,
    rules: &Rules,
) -> Result<Heard, (Failure, String)> {
    let forms = Forms::of(hook, event, rules);
    let from_json = |text: &str| match serde_json::from_str(text) {
        Ok(answer @ Value::Object(_)) => {
            Some(forms.read(&answer).map_err(|e| (Failure::Misfit, e)))
        }
        _ => None,
    };
    let (text, stderr) = (said(output, rules), trimmed(&output.stderr, rules));
    let exited = |code| format!("it exited with {code}: {}", clip(&stderr, 300));
    let has_exit_2 = rules.exit_2_also_on.contains(&event)
        || hook.dialect.spec.events.get(&hook.configured.event).is_some_and(|spec| spec.exit_2);
    let failure = match output.status.map(|status| status.code()) {
        Some(Some(0)) => {
            return from_json(&text).unwrap_or_else(|| match trimmed(&output.stdout, rules) {
                text if text.is_empty() => Err((Failure::Silence, "it printed nothing".into())),
                text if rules.plain_text_is_context_on.contains(&event) => {
                    Ok(Heard { context: vec![clip(&text, TEXT_LIMIT)], ..Heard::default() })
                }
                _ => Err((Failure::Garbage, "its output is not one JSON object".into())),
            });
        }
        Some(Some(2)) if has_exit_2 => {
            let words = if rules.exit_2 == Exit2::YieldsToOutput { &text } else { &stderr };
            match rules.exit_2 {
                Exit2::Denies => {}
                Exit2::TakesJsonReason => {
                    let heard = from_json(&text).and_then(Result::ok);
                    if let Some(reason) = heard.as_ref().and_then(Heard::denial) {
                        return Ok(Heard::deny(reason));
                    }
                }
                Exit2::YieldsToOutput | Exit2::YieldsToStderr => {
                    if let Some(answer) = from_json(words) {
                        return answer;
                    }
                }
            }
            return match words.is_empty() && !rules.silent_exit_2_denies {
                true => {
                    Err((Failure::ExitCode, "it exited with 2 and gave no reason on stderr".into()))
                }
                false => Ok(Heard::deny(if rules.stderr_reaches_model { words } else { "" })),
            };
        }
        Some(code)
            if code.is_some() && code == rules.halting_exit_code && event == Event::PreTool =>
        {
            return Ok(Heard { ends_turn: true, ..Heard::deny(&stderr) });
        }
        Some(Some(code @ (126 | 127))) => (Failure::NotStarted, exited(code)),
        // A shell reports its child's death by a signal this way.
        Some(Some(129..=192) | None) => (Failure::Signal, "a signal ended it".into()),
        Some(Some(code)) => (Failure::ExitCode, exited(code)),
        None => (Failure::Timeout, "it ran out of time".into()),
    };
    match rules.reads_output_despite.contains(&failure.0).then(|| from_json(&text)).flatten() {
        // Where a failure may close the gate, only a deny stands in for it.
        Some(Ok(heard)) if heard.denial().is_some() || rules.answers_on_stderr => Ok(heard),
        _ => Err(failure),
    }
}

/// The text that the engine looks for an answer in.
fn said(output: &Output, rules: &Rules) -> String {
    match trimmed(&output.stdout, rules) {
        text if text.is_empty() && rules.answers_on_stderr => trimmed(&output.stderr, rules),
        text => text,
    }
}

fn trimmed(bytes: &[u8], rules: &Rules) -> String {
    let bom = bytes.strip_prefix("\u{feff}".as_bytes()).filter(|_| rules.skips_answer_bom);
    String::from_utf8_lossy(bom.unwrap_or(bytes).trim_ascii()).into_owned()
}

/// Merges answers that are in the config's order.
pub(crate) fn merge(answers: Vec<Heard>, rules: &Rules) -> Heard {
    let (mut merged, mut loose) = (Heard::default(), None);
    for heard in answers {
        match heard.loose && rules.loose_deny != LooseDeny::Merges {
            true => loose = prevailing(loose, heard.decision, Merge::Strictest),
            false => merged.decision = prevailing(merged.decision, heard.decision, rules.merge),
        }
        merged.ends_turn |= heard.ends_turn;
        merged.rewrite = heard.rewrite.or(merged.rewrite);
        merged.context.extend(heard.context);
        merged.variables.extend(heard.variables);
    }
    merged.decision = match rules.loose_deny {
        LooseDeny::Wins => loose.or(merged.decision),
        LooseDeny::Merges | LooseDeny::Loses => merged.decision.or(loose),
    };
    merged
}

type Reasoned = Option<(Decision, String)>;

fn prevailing(old: Reasoned, new: Reasoned, rule: Merge) -> Reasoned {
    match (old, new, rule) {
        (Some(old), Some(new), Merge::Strictest) if old.0 == new.0 => {
            Some((old.0, format!("{}\n{}", old.1, new.1)))
        }
        (old, new, Merge::Strictest) => old.max(new),
        (old, new, Merge::First) => old.or(new),
        (old, new, Merge::Last) => new.or(old),
    }
}
