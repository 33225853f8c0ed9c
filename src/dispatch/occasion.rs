//! An event that has happened, and what each hook that it concerns is told of it.

use std::io::ErrorKind;
use std::path::Path;
use std::time::SystemTime;

use serde_json::{Map, Value};

use super::hook::Registered;
use super::matching::{MatchRules, has_filter};
use super::rules::Rules;
use crate::contract::source::{FILE_LIMIT, read_bounded};
use crate::contract::template::{self, Values};
use crate::contract::{Call, Event};
use crate::dialect::{Dialect, EventSpec};

/// Something that hooks are told about.
#[derive(Debug, Clone)]
pub(crate) struct Occasion<'a> {
    pub event: Event,
    pub call: Option<&'a Call>,
    /// The placeholders of a payload that only the engine knows, such as `{session}`.
    pub values: Values,
    /// Where the shell tool is now.
    pub cwd: &'a Path,
    pub particulars: Particulars,
}

/// What an engine says of one occasion beyond its dialect's templates.
#[derive(Debug, Clone, Default)]
pub(crate) struct Particulars {
    /// The vendor's name for the event, where only the hooks under that name are meant.
    pub name: Option<String>,
    /// The field that a matcher is tried on, for an event that the dialect only knows by name.
    pub subject_field: Option<String>,
    /// Fields to lay over the payload.
    pub fields: Map<String, Value>,
    /// Other values for fields, in the payloads that have them.
    pub updates: Map<String, Value>,
    /// The whole of the field that holds a call's result.
    pub result: Option<Value>,
    /// Only the event of this name gets that result, and a table as JSON in a string.
    pub result_is_text_under: Option<String>,
}

impl Particulars {
    fn apply(&self, name: &str, event: &EventSpec, payload: &mut Value) {
        let Some(payload) = payload.as_object_mut() else { return };
        let mut fields = event.payload.iter();
        let holder = fields.find(|(_, form)| template::strings(form).contains(&"{output}"));
        let result = match (&self.result, &self.result_is_text_under) {
            (Some(result), Some(under)) => {
                (under == name).then(|| template::as_text(result).into())
            }
            (result, _) => result.clone(),
        };
        payload.extend(holder.map(|(key, _)| key.clone()).zip(result));
        for (key, value) in &self.updates {
            payload.get_mut(key).into_iter().for_each(|field| field.clone_from(value));
        }
        payload.extend(self.fields.clone());
    }

    /// What a matcher is tried on, if a field that was given here holds that.
    fn subject(&self, event: &EventSpec) -> Option<String> {
        let mut fields = event.payload.iter();
        let own =
            fields.find(|(_, form)| form.is_string() && form.as_str() == event.subject.as_deref());
        let key = own.map(|(key, _)| key).or(self.subject_field.as_ref())?;
        self.fields.get(key).or(self.updates.get(key)).map(template::as_text)
    }
}

/// An occasion as one hook gets it.
#[derive(Debug)]
pub(crate) struct Delivery<'a> {
    pub hook: &'a Registered,
    pub event: Event,
    pub cwd: &'a Path,
    /// What the payload was made from.
    pub values: Values,
    pub payload: Value,
}

impl<'a> Occasion<'a> {
    /// Gives nothing for a hook that is on another event, or whose matcher does not select this.
    pub(super) fn deliver_to<'h>(&self, hook: &'h Registered, rules: &Rules) -> Option<Delivery<'h>>
    where
        'a: 'h,
    {
        let dialect = &hook.dialect;
        let bare = EventSpec::default();
        let event = match &self.particulars.name {
            Some(name) => {
                (*name == hook.configured.event).then(|| hook.event().unwrap_or(&bare))?
            }
            None => hook.event().filter(|event| self.fires(event, dialect))?,
        };
        let mut values = self.values.clone();
        values.extend(self.call.into_iter().flat_map(|call| dialect.call_values(call)));
        values.extend(template::clock(SystemTime::now()));
        values.insert("null".into(), Value::Null);
        values.insert("event".into(), hook.configured.event.as_str().into());
        values.insert("snake-event".into(), snake_case(&hook.configured.event).into());
        let tool = self.call.map(|call| dialect.seen_as(call.tool()));
        let amendments: Vec<_> = (rules.payloads.iter())
            .filter(|amendment| amendment.applies(&hook.configured.event, tool, &values))
            .collect();
        let subject = amendments.iter().find_map(|amendment| amendment.subject(&values));
        let selected = self.is_selected_by(hook, event, subject, &values, &rules.matching);
        tracing::debug!(file = ?hook.file, line = hook.line, selected, "matched {}", self.event);
        if !selected {
            return None;
        }
        if dialect.carries(event, "file-text") {
            values.extend(self.file_text().map(|text| ("file-text".to_owned(), text.into())));
        }
        let mut payload = dialect.payload(event, &values);
        amendments.iter().for_each(|amendment| amendment.amend(&mut payload, &values));
        self.particulars.apply(&hook.configured.event, event, &mut payload);
        for (field, copy) in &rules.copies {
            if let Some(value) = payload.get(field).cloned() {
                payload[copy] = value;
            }
        }
        Some(Delivery { hook, event: self.event, cwd: self.cwd, values, payload })
    }

    /// Whether a vendor's event stands for this occasion.
    fn fires(&self, event: &EventSpec, dialect: &Dialect) -> bool {
        let on = match self.event {
            // An event that asks for permission has fired already by the time the user is needed.
            Event::NeedsUser if event.on.contains(&Event::PermissionRequest) => return false,
            // Where a dialect has no event for a failed turn, its stop event ends that turn too.
            on @ Event::TurnFailure if dialect.spec.events_for(on, None).next().is_none() => {
                Event::Stop
            }
            on => on,
        };
        let tool = self.call.map(|call| dialect.seen_as(call.tool()));
        event.on.contains(&on)
            && (event.tools.is_empty() || tool.is_some_and(|tool| event.tools.contains(&tool)))
    }

    fn is_selected_by(
        &self,
        hook: &Registered,
        event: &EventSpec,
        amended_subject: Option<String>,
        values: &Values,
        rules: &MatchRules,
    ) -> bool {
        // A tool that the dialect has no name for is selected only by a matcher for all.
        let tool = values.get("tool").and_then(|name| name.as_str()).unwrap_or("");
        let subject = match &event.subject {
            Some(subject) => Some(template::expand(subject, values)),
            None => self.call.map(|_| tool.to_owned()),
        };
        let subject = self.particulars.subject(event).or(amended_subject).or(subject);
        let continuations = values.get("continuations").and_then(Value::as_u64);
        let limit = hook.configured.options.loop_limit;
        limit.zip(continuations).is_none_or(|(limit, continuations)| continuations < limit)
            && subject.is_none_or(|subject| matches!(rules.selects(hook, &subject), Ok(true)))
            && match self.call {
                Some(call) => rules.admits(hook, tool, call),
                // An event that is known only by name may be about a call even so.
                None => self.event == Event::Unlisted || !has_filter(hook),
            }
    }

    /// The text of the file that is about to be read. A file that does not exist has none.
    fn file_text(&self) -> Option<String> {
        let Some(Call::Read { path }) = self.call else { return None };
        match read_bounded(&self.cwd.join(path), FILE_LIMIT) {
            Ok(bytes) => Some(String::from_utf8_lossy(&bytes).into_owned()),
            Err(error) if error.kind() == ErrorKind::NotFound => Some(String::new()),
            Err(error) => {
                tracing::debug!(path, %error, "the payload lacks the file's text");
                None
            }
        }
    }
}

fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    for letter in name.chars() {
        snake.extend((letter.is_uppercase() && !snake.is_empty()).then_some('_'));
        snake.push(letter.to_ascii_lowercase());
    }
    snake
}

/// Applies a rewrite to a shell call, and says whether that changed anything.
pub(crate) fn replace_command(call: &mut Call, new: &str) -> bool {
    match call {
        Call::Shell { command, .. } => std::mem::replace(command, new.to_owned()) != new,
        _ => false,
    }
}
