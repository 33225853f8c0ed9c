//! The parts of `[config]` that only some vendors have: further places for hooks, and further
//! kinds of entry.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use serde::Deserialize;
use serde_json::{Map, Value};

use super::spec::Config;
use super::switch::Switch;
use crate::contract::Scope;

/// An administrator's file for the whole machine.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Managed {
    /// From `/`, in a folder below `etc`.
    pub file: String,
    /// Further keys of the file.
    #[serde(default)]
    pub top: Map<String, Value>,
    /// Keys that leave only the managed hooks on.
    pub only: Option<Map<String, Value>>,
}

/// How a plugin brings hooks.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct InPlugin {
    /// From the plugin's root.
    pub file: String,
    /// The key that holds the events, in place of the dialect's.
    pub root: Option<String>,
    /// Further keys of that file, for a plugin whose hooks stand in its own manifest.
    #[serde(default)]
    pub top: Map<String, Value>,
    /// The files that make the folder a plugin, by their path from its root.
    #[serde(default)]
    pub files: BTreeMap<String, Value>,
    /// The variable that names the plugin's root.
    pub variable: Option<String>,
    /// Where the plugin lies, from HOME, for an engine that looks only there. `{plugin}` is its name.
    pub installed_in: Option<String>,
    /// The engine wants a copy there, and refuses links.
    #[serde(default)]
    pub copied: bool,
    /// The engine is known to run no plugin's hook, so none can be a case's control.
    #[serde(default)]
    pub never_runs: bool,
}

/// Templates for entries that are more than a command line.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct Entries {
    /// Keys that send a hook to the background.
    pub background: Option<Map<String, Value>>,
    /// Keys that keep a hook to the calls of `{tool}` which run `{program}`.
    pub filter: Option<Map<String, Value>>,
    /// A whole entry that starts `{program}` with the list `{arguments}`.
    pub arguments: Option<Map<String, Value>>,
    /// A whole entry that posts to `{url}` with `{headers}`, which may name the `{allowed}` variables.
    pub http: Option<Map<String, Value>>,
    pub prompt: Option<PromptEntry>,
}

/// A hook that asks a model.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct PromptEntry {
    /// The whole entry, with `{question}`.
    pub entry: Map<String, Value>,
    /// The model's reply when it has no objection.
    pub yes: Value,
    /// Its reply when it objects, with the reason as `{text}`.
    pub no: Value,
}

impl Config {
    /// The key that holds the events in a file of this scope.
    pub fn root_in(&self, scope: Scope) -> Option<&str> {
        let of_plugin = self.in_plugin.as_ref().and_then(|plugin| plugin.root.as_deref());
        of_plugin.filter(|_| scope == Scope::Plugin).or(self.root.as_deref())
    }

    /// Where the engine wants a plugin of this name, from HOME.
    pub fn plugin_place(&self, name: &str) -> Option<String> {
        Some(self.in_plugin.as_ref()?.installed_in.as_ref()?.replace("{plugin}", name))
    }

    pub fn plugin_variable(&self) -> Option<&String> {
        self.in_plugin.as_ref()?.variable.as_ref()
    }

    pub fn managed_only(&self) -> Option<&Map<String, Value>> {
        self.managed.as_ref()?.only.as_ref()
    }

    /// The administrator's switch, as it would stand in this scope's file.
    pub fn managed_only_in(&self, scope: Scope) -> Vec<Switch> {
        let found = self.path(scope).zip(self.managed_only());
        Vec::from_iter(found.map(|(file, keys)| Switch { file: file.into(), keys: keys.clone() }))
    }

    /// The switches that a user has, with their files from HOME. They are the project's, in the
    /// files that have a namesake beside the user's hook config.
    pub fn user_switches(&self) -> Vec<Switch> {
        let Some(user) = &self.user else { return Vec::new() };
        let own = self.disable.clone().map(|keys| Switch { file: user.clone(), keys });
        let folder = Path::new(user).parent();
        let beside = self.switches.iter().filter(|s| Path::new(&s.file).parent() == folder);
        own.into_iter().chain(beside.cloned()).collect()
    }

    /// Refuses a path that staging would write outside its folder.
    pub(super) fn validate_places(&self) -> Result<(), String> {
        if let Some(Managed { file, .. }) = &self.managed
            && !(is_inside(file) && file.starts_with("etc/") && file.matches('/').count() > 1)
        {
            return Err(format!("`config.managed`: `{file}` is not of the form `etc/FOLDER/FILE`"));
        }
        if let Some(file) = self.allow_rules.keys().find(|file| !is_inside(file)) {
            return Err(format!("`config.allow-rules`: `{file}` is no path inside a folder"));
        }
        if let Some(file) = self.other_files.iter().find(|file| !is_inside(file)) {
            return Err(format!("`config.other-files`: `{file}` is no path inside a folder"));
        }
        let Some(plugin) = &self.in_plugin else { return Ok(()) };
        let mut paths = plugin.files.keys().chain([&plugin.file]).chain(&plugin.installed_in);
        match paths.find(|path| !is_inside(path)) {
            Some(path) => Err(format!("`config.in-plugin`: `{path}` is no path inside a folder")),
            None => Ok(()),
        }
    }
}

fn is_inside(path: &str) -> bool {
    !path.is_empty() && Path::new(path).components().all(|p| matches!(p, Component::Normal(_)))
}
