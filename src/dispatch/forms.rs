//! Reads a hook's JSON by the forms of answer that the engine accepts.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::Rules;
use super::answers::{Decision, Heard, TEXT_LIMIT};
use super::config::Registered;
use super::rules::Validation;
use crate::contract::{Answer, Event, clip, template};
use crate::dialect::{Form, recognise};

/// A form of answer that an engine accepts beside its dialect's.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Accepted {
    pub on: Vec<Event>,
    pub answer: Answer,
    pub form: Form,
    /// The model gets no further request in this turn.
    #[serde(default)]
    pub ends_turn: bool,
}

/// The forms that one hook may answer in.
pub(crate) struct Forms<'a> {
    event: &'a str,
    /// The engine's extra forms come first, so that the dialect's own outrank them.
    extra: Vec<&'a Accepted>,
    own: Vec<(Answer, &'a Form)>,
    ignored: &'a [Answer],
    rules: &'a Rules,
}

impl<'a> Forms<'a> {
    pub fn of(hook: &'a Registered, on: Event, rules: &'a Rules) -> Self {
        let (event, rules) = (hook.configured.event.as_str(), rules.of(hook));
        let own = hook.dialect.spec.events.get(event).into_iter().flat_map(|spec| &spec.answers);
        Self {
            event,
            extra: rules.accepts.iter().filter(|extra| extra.on.contains(&on)).collect(),
            own: own.map(|(answer, form)| (*answer, form)).collect(),
            ignored: rules.ignores.get(&on).map_or(&[], Vec::as_slice),
            rules,
        }
    }

    /// Fails for an answer that the engine refuses as a whole.
    pub fn read(&self, output: &Value) -> Result<Heard, String> {
        if self.rules.validates != Validation::Nothing
            && let Some(misfit) = self.misfit(output, self.rules.validates == Validation::Fields)
        {
            return Err(misfit);
        }
        let mut heard = Heard::default();
        for extra in &self.extra {
            let found = self.take(extra.answer, &extra.form, output, &mut heard);
            heard.ends_turn |= found && extra.ends_turn;
        }
        let loose = heard.decision.take();
        for (answer, form) in self.own.iter().filter(|(answer, _)| !self.ignored.contains(answer)) {
            self.take(*answer, form, output, &mut heard);
        }
        heard.loose = heard.decision.is_none() && loose.is_some();
        heard.decision = heard.decision.or(loose);
        Ok(heard)
    }

    /// The first thing in an answer that fits no form: a wrong value, or also an unknown field.
    pub fn misfit(&self, output: &Value, unknown_fields: bool) -> Option<String> {
        let mut allowed = BTreeMap::<String, Vec<&Value>>::new();
        let forms =
            self.extra.iter().map(|extra| &extra.form).chain(self.own.iter().map(|own| own.1));
        for (path, leaf) in forms.flat_map(leaves) {
            allowed.entry(path).or_default().push(leaf);
        }
        for (path, _) in allowed.iter().filter(|(_, forms)| forms[0] == "{event}") {
            let (parent, key) = path.rsplit_once('.')?;
            let named = output.get(parent).is_none_or(|part| part[key] == self.event);
            if !named && self.rules.needs_event_name {
                return Some(format!("`{path}` must be \"{}\"", self.event));
            }
        }
        let is_free = |path: &str| {
            let within = |field: &String| {
                path.strip_prefix(field.as_str())
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
            };
            self.rules.other_fields.iter().any(within)
        };
        leaves(output).into_iter().filter(|(path, _)| !is_free(path)).find_map(|(path, value)| {
            let fits = |form: &&Value| match form.as_str().and_then(template::whole) {
                Some(_) => value.is_string(),
                None => *form == value,
            };
            let (path, shown) = (clip(&path, 80), clip(&value.to_string(), 80));
            match allowed.get(&path) {
                Some(forms) if forms.iter().any(fits) => None,
                Some(_) => Some(format!("`{path}` cannot be {shown}")),
                None => unknown_fields.then(|| format!("`{path}` is not a field of this answer")),
            }
        })
    }

    /// Adds an answer to what was heard, if the output has its form.
    fn take(&self, answer: Answer, form: &Form, output: &Value, heard: &mut Heard) -> bool {
        let unnamed = (!self.rules.needs_event_name).then(|| without_event_name(form));
        let Some(found) = recognise(unnamed.as_ref().unwrap_or(form), self.event, output) else {
            return false;
        };
        let text = found.get("text").map(|text| clip(&template::as_text(text), TEXT_LIMIT));
        let unexplained =
            self.rules.deny_needs_reason && text.as_ref().is_none_or(|t| t.trim().is_empty());
        match answer {
            Answer::Abstain => {}
            Answer::Allow => heard.decision = Some((Decision::Allow, String::new())),
            Answer::Ask => heard.decision = Some((Decision::Ask, text.unwrap_or_default())),
            Answer::Deny if unexplained => {}
            Answer::Deny | Answer::ContinueTurn => {
                heard.decision = Some((Decision::Deny, text.unwrap_or_default()))
            }
            Answer::AddContext => heard.context.extend(text),
            Answer::Rewrite => heard.rewrite = text,
            Answer::Notice => heard.notices.extend(text),
            Answer::SetVariable => {
                let table = found.get("table").and_then(Value::as_object).into_iter().flatten();
                let pairs = table.map(|(name, value)| (name.clone(), template::as_text(value)));
                heard.variables.extend(pairs);
            }
        }
        true
    }
}

/// Every value that is no object, by its dotted path.
fn leaves(value: &Value) -> Vec<(String, &Value)> {
    let members = value.as_object().into_iter().flatten();
    let paths = members.flat_map(|(key, item)| match item.is_object() {
        true => {
            leaves(item).into_iter().map(|(path, leaf)| (format!("{key}.{path}"), leaf)).collect()
        }
        false => vec![(key.clone(), item)],
    });
    paths.collect()
}

fn without_event_name(form: &Form) -> Form {
    let Some(members) = form.as_object() else { return form.clone() };
    let kept = members.iter().filter(|(_, item)| *item != "{event}");
    kept.map(|(key, item)| (key.clone(), without_event_name(item))).collect()
}
