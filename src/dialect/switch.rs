//! The settings that turn hooks off, and the files that hold them.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use serde::Deserialize;
use serde_json::{Map, Value};

use super::spec::Config;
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

impl Config {
    /// Every switch that a project has, the one in the hook config first.
    pub fn all_switches(&self) -> impl Iterator<Item = Switch> {
        let own = self.disable.clone().map(|keys| Switch { file: self.project.clone(), keys });
        own.into_iter().chain(self.switches.clone())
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

/// The text of a settings file, in the syntax that its name calls for.
pub(crate) fn settings_text(file: &str, settings: &Value) -> String {
    if !file.ends_with(".toml") {
        return format!("{settings:#}\n");
    }
    let mut text = String::new();
    write_dotted(&mut text, "", settings);
    text
}

/// Writes TOML's dotted keys. A switch's values are spelt there as they are in JSON.
fn write_dotted(text: &mut String, path: &str, value: &Value) {
    let Some(table) = value.as_object() else {
        return text.push_str(&format!("{path} = {value}\n"));
    };
    for (key, item) in table {
        let dot = if path.is_empty() { "" } else { "." };
        write_dotted(text, &format!("{path}{dot}{}", Value::from(key.as_str())), item);
    }
}
