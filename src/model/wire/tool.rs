//! Spells our calls as one agent's tools.

use std::collections::BTreeMap;

use regex_lite::Regex;
use serde::Deserialize;
use serde_json::Value;

use crate::contract::{Call, Tool, template};
use crate::dialect::Dialect;
use crate::model::Message;

/// A tool as the model calls it.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct ModelTool {
    pub name: String,
    /// The arguments, with the call's placeholders. A string makes a free-form call.
    pub input: Value,
    /// Further placeholders. Each is the first group of its regular expression, in the latest
    /// result that matches.
    #[serde(default)]
    capture: BTreeMap<String, Pattern>,
}

impl ModelTool {
    pub fn new(name: &str, input: Value) -> Self {
        Self { name: name.to_owned(), input, capture: BTreeMap::new() }
    }

    /// The tools of a dialect, for an engine whose model and hooks know them alike.
    pub fn all_of(dialect: &Dialect) -> BTreeMap<Tool, Self> {
        let spelt = Tool::all().filter_map(|tool| Some((tool, dialect.tool(tool)?)));
        spelt.map(|(tool, spec)| (tool, Self::new(&spec.name, spec.input.clone()))).collect()
    }

    /// The arguments for a call, unless `input` is a lone placeholder that has no value.
    pub fn input_for(&self, call: &Call, conversation: &[Message]) -> Option<Value> {
        let mut values = call.values();
        for (name, Pattern(pattern)) in &self.capture {
            let found = conversation.iter().rev().find_map(|message| match message {
                Message::Result { text, .. } => Some(pattern.captures(text)?.get(1)?.as_str()),
                _ => None,
            });
            values.extend(found.map(|text| (name.clone(), number_or_text(text))));
        }
        template::fill(&self.input, &values)
    }
}

/// Tools take an id that looks like a number as a number.
fn number_or_text(text: &str) -> Value {
    text.parse::<u64>().map_or_else(|_| text.into(), Value::from)
}

/// A regular expression.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(try_from = "String")]
pub(crate) struct Pattern(#[cfg_attr(feature = "cli", schemars(with = "String"))] pub Regex);

impl TryFrom<String> for Pattern {
    type Error = regex_lite::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Regex::new(&text).map(Self)
    }
}
