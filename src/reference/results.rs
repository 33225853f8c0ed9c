//! A call's result in the form in which an agent's hooks get it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::change;
use super::tools::Outcome;
use crate::contract::template::{self, Values};
use crate::contract::{Call, Tool};

/// Templates for the field of a payload that holds the result. They take the call's placeholders
/// and those of [`placeholders`]. A tool with none gets the result's text there.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct ResultRules {
    /// For the event after a call.
    pub done: BTreeMap<Tool, Value>,
    /// For a call that has failed, where that differs.
    pub failed: BTreeMap<Tool, Value>,
    /// For the result's text alone, which the dialect's payload then wraps.
    pub texts: BTreeMap<Tool, String>,
    /// The vendor's name for the one event that gets these forms, a table as JSON in a string.
    pub as_text_under: Option<String>,
}

impl ResultRules {
    pub fn knows(&self, tool: Tool) -> bool {
        self.done.contains_key(&tool) || self.texts.contains_key(&tool)
    }

    pub(super) fn text(&self, call: &Call, outcome: &Outcome) -> String {
        match self.texts.get(&call.tool()) {
            Some(form) => template::expand(form, &placeholders(call, outcome)),
            None => outcome.text.clone(),
        }
    }

    pub(super) fn spelt(&self, call: &Call, outcome: &Outcome) -> Option<Value> {
        if outcome.whole.is_some() {
            return outcome.whole.clone();
        }
        let failed = self.failed.get(&call.tool()).filter(|_| outcome.failed);
        let form = failed.or(self.done.get(&call.tool()).filter(|_| !outcome.failed))?;
        template::fill(form, &placeholders(call, outcome))
    }
}

/// What a template may say of a call and its outcome.
pub(super) fn placeholders(call: &Call, outcome: &Outcome) -> Values {
    let text = &outcome.text;
    let mut values = call.values();
    let exit = outcome.exit.unwrap_or(outcome.failed.into());
    values.extend(super::events::values([
        ("subject", call.subject().into()),
        ("output", text.as_str().into()),
        ("output-json", Value::from(text.as_str()).to_string().into()),
        ("trimmed", text.trim_end().into()),
        ("lines", text.split('\n').count().into()),
        ("byte-list", text.bytes().collect()),
        ("bytes", text.len().into()),
        ("exit", exit.into()),
        ("failed", outcome.failed.into()),
        ("null", Value::Null),
    ]));
    values.extend(super::events::mcp_names(call));
    values.extend(change::placeholders(call, outcome.before.as_deref()));
    values
}
