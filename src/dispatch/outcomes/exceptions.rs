//! Rules for answers whose fields are each sound, and do not go together.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::contract::{Event, template};

const LONG: usize = 10_000;

/// One rule. In its conditions, `"{null}"` is `null`, `"{any}"` is any other value,
/// `"{text}"` is any text that is not blank, `"{long}"` is one of over 10,000 bytes, and a list is
/// any of its items.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct Exception {
    /// The events that it is for. Empty is all.
    on: Vec<Event>,
    /// The vendor's names of those events. Empty is all.
    under: Vec<String>,
    /// Fields, by dotted path, that the answer has all of.
    with: BTreeMap<String, Value>,
    /// Fields that it has none of.
    without: BTreeMap<String, Value>,
    /// The fields in which a list then counts as its items with commas between them.
    joins: Vec<String>,
    /// The fields that then have no effect.
    drops: Vec<String>,
    /// Fields that then stand in for others, each under the path of the one that it replaces.
    takes: BTreeMap<String, String>,
    /// Values that fields then count as having.
    sets: BTreeMap<String, Value>,
    /// It then counts whichever event it names.
    pub names_any_event: bool,
    /// Among several hooks, it then takes the place of a decision though it gives none.
    pub displaces: bool,
    /// Why the engine then refuses the whole answer, if it does.
    pub refused: Option<String>,
    /// Why it then refuses the call itself, if it does.
    pub spoils_call: Option<String>,
    /// What about the answer then has an effect that the rules do not know, if anything.
    pub unknown: Option<String>,
}

impl Exception {
    pub fn applies(&self, on: Event, name: &str, answer: &Value) -> bool {
        let has = |(path, wanted): (&String, &Value)| {
            let pointer = format!("/{}", path.replace('.', "/"));
            answer.pointer(&pointer).is_some_and(|value| fits(value, wanted))
        };
        (self.on.is_empty() || self.on.contains(&on))
            && (self.under.is_empty() || self.under.iter().any(|event| event == name))
            && self.with.iter().all(has)
            && !self.without.iter().any(has)
    }

    /// Makes the answer what the engine takes it for.
    pub fn amend(&self, answer: &mut Value) {
        for path in &self.joins {
            if let Some(items) = field(answer, path).as_array() {
                let text = Vec::from_iter(items.iter().map(template::as_text)).join(",");
                set(answer, path, text.into());
            }
        }
        for (path, source) in &self.takes {
            let value = field(answer, source).clone();
            set(answer, path, value);
        }
        for (path, value) in &self.sets {
            set(answer, path, value.clone());
        }
        for path in &self.drops {
            if !field(answer, path).is_null() {
                set(answer, path, Value::Null);
            }
        }
    }
}

fn field<'a>(answer: &'a Value, path: &str) -> &'a Value {
    path.split('.').fold(answer, |value, key| &value[key])
}

fn set(mut place: &mut Value, path: &str, value: Value) {
    for key in path.split('.') {
        if !place.is_object() {
            *place = Value::Object(Default::default());
        }
        place = &mut place[key];
    }
    *place = value;
}

fn fits(value: &Value, wanted: &Value) -> bool {
    match wanted {
        Value::Array(choices) => choices.iter().any(|choice| fits(value, choice)),
        _ if wanted == "{null}" => value.is_null(),
        _ if wanted == "{any}" => !value.is_null(),
        _ if wanted == "{text}" => value.as_str().is_some_and(|text| !text.trim().is_empty()),
        _ if wanted == "{long}" => value.as_str().is_some_and(|text| text.len() > LONG),
        _ => value == wanted,
    }
}
