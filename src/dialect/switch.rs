//! The settings that turn hooks off, and the files that hold them.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::contract::template::{self, Values};

/// Keys that turn hooks off when they stand in one of a project's files.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Switch {
    /// From the project's root. It is TOML if its name says so, and otherwise JSON.
    pub file: String,
    /// The value `"{commands}"` stands for a list of the hooks to turn off.
    pub keys: Map<String, Value>,
}

impl Switch {
    pub(super) fn validate(&self) -> Result<(), String> {
        let mut parts = Path::new(&self.file).components();
        if self.file.is_empty() || !parts.all(|part| matches!(part, Component::Normal(_))) {
            return Err(format!("`config.switches`: `{}` is no path inside a project", self.file));
        }
        if self.keys.is_empty() {
            return Err(format!("`config.switches`: the switch in `{}` has no keys", self.file));
        }
        Ok(())
    }
}

/// The settings that throw these switches against these commands, by file.
pub(crate) fn switched_off(
    switches: impl Iterator<Item = Switch>,
    commands: &[String],
) -> BTreeMap<String, Value> {
    let values = Values::from([("commands".into(), commands.into())]);
    let mut files = BTreeMap::<String, Value>::new();
    for Switch { file, keys } in switches {
        if let Some(keys) = template::fill(&keys.into(), &values) {
            template::merge(files.entry(file).or_default(), keys);
        }
    }
    files
}
