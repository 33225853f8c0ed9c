//! An emulation: the reference with one agent's dialect and rules. Each is a `rules.toml`
//! under `agents/`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Reference;
use crate::builtin::RULES;
use crate::contract::source::with_suggestion;
use crate::contract::{Feature, suggestion, template};
use crate::dialect::Dialect;
use crate::dispatch::Rules;
use crate::engine::Description;

/// An emulation that does not exist or cannot be used as asked.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct EmulationError(String);

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Emulation {
    #[serde(rename = "format")]
    _format: u32,
    /// The version of the agent that the rules describe.
    version: String,
    /// The rules were compared with a live run, and not only taken from documents.
    measured: bool,
    features: BTreeSet<Feature>,
    /// Features that the agent has and the rules leave out, with the reason.
    #[serde(default)]
    unmodelled: BTreeMap<Feature, String>,
    rules: Value,
    /// Additions to the dialect's events, such as those that only users' hooks listen to.
    #[serde(default)]
    events: Map<String, Value>,
    /// Further dialects that the agent reads from its own files, with the rules that differ there.
    #[serde(default)]
    dialects: BTreeMap<String, Value>,
}

impl Reference {
    /// The agents that have an emulation.
    pub(crate) fn emulations() -> impl Iterator<Item = &'static str> {
        RULES.names()
    }

    /// The reference with the dialect and rules of this agent.
    pub(crate) fn emulating(name: &str) -> Result<Self, EmulationError> {
        let Some(source) = RULES.source(name) else {
            let all = Self::emulations().collect::<Vec<_>>().join(", ");
            let near = suggestion(name, Self::emulations());
            return Err(EmulationError(format!(
                "`{name}` has no emulation (these do: {all}){near}"
            )));
        };
        let emulation: Emulation = source.parse().map_err(|e| EmulationError(e.to_string()))?;
        emulation.build(name).map_err(|cause| EmulationError(source.error(None, cause).to_string()))
    }

    /// The same emulation, for cases that are staged in another of its dialects.
    pub(crate) fn speaking(mut self, name: &str) -> Result<Self, EmulationError> {
        let spoken = || self.rules.dialects.iter().map(|(dialect, _)| dialect);
        match spoken().find(|dialect| dialect.name() == name) {
            Some(dialect) => self.description.dialect = dialect.clone(),
            None => {
                let all = spoken().map(Dialect::name).collect::<Vec<_>>().join(" and ");
                let engine = &self.description.name;
                return Err(EmulationError(format!("{engine} speaks {all}, not `{name}`")));
            }
        }
        Ok(self)
    }
}

impl Emulation {
    fn build(self, name: &str) -> Result<Reference, String> {
        let read = |table: Value| {
            serde_json::from_value::<Rules>(table).map_err(|e| with_suggestion(&e.to_string()))
        };
        let dialect = |name: &str| Dialect::builtin(name).map_err(|error| error.to_string());
        let mut rules = read(self.rules.clone())?;
        let own = match self.events.is_empty() {
            true => dialect(name)?,
            false => Dialect::from_table(json!({"extends": name, "events": self.events}))?,
        };
        rules.dialects.push((own.clone(), None));
        for (name, differences) in self.dialects {
            let mut table = self.rules.clone();
            template::merge(&mut table, differences);
            rules.dialects.push((dialect(&name)?, Some(read(table)?)));
        }
        let remark = match self.measured {
            true => format!("emulated from live runs of {name} {}", self.version),
            false => "emulated from the vendor's documents; no live run backs it".to_owned(),
        };
        let mut description = Description::new(name, self.version, own.clone());
        description.undriven = self.unmodelled;
        Ok(Reference {
            description: description.with(self.features),
            rules: Arc::new(rules),
            remark: Some(remark),
            measured: self.measured,
            ..Reference::new(own)
        })
    }
}
