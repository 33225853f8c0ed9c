//! Where an engine's payloads depart from its dialect's, which holds only what a clause relies on.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::contract::Tool;
use crate::contract::template::{self, Values};

/// One change to some payloads. A condition that is left out holds always.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct Amendment {
    /// The vendor's names of the events that it is for.
    under: Vec<String>,
    /// The tools that it is for.
    tools: Vec<Tool>,
    /// Placeholders, each with the value that it must have.
    when: Values,
    /// The fields that are taken out first.
    drops: Vec<String>,
    /// Templates of the fields that are then merged in.
    sets: Map<String, Value>,
    /// What a matcher is then tried on.
    subject: Option<String>,
}

impl Amendment {
    pub(super) fn applies(&self, event: &str, tool: Option<Tool>, values: &Values) -> bool {
        (self.under.is_empty() || self.under.iter().any(|name| name == event))
            && (self.tools.is_empty() || tool.is_some_and(|tool| self.tools.contains(&tool)))
            && self.when.iter().all(|(name, wanted)| values.get(name) == Some(wanted))
    }

    pub(super) fn subject(&self, values: &Values) -> Option<String> {
        self.subject.as_deref().map(|subject| template::expand(subject, values))
    }

    pub(super) fn amend(&self, payload: &mut Value, values: &Values) {
        if let Some(fields) = payload.as_object_mut() {
            fields.retain(|key, _| !self.drops.contains(key));
        }
        let filled = template::fill(&self.sets.clone().into(), values);
        template::merge(payload, filled.unwrap_or_default());
    }
}
