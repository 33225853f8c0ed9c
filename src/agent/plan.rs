//! Turns a launch and a manifest's layers into arguments, environment and starting files.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Map, Value};

use super::files;
use super::located::Agent;
use super::manifest::{Condition, Each, Layer, PLACEHOLDERS};
use crate::contract::template::{self, Values};
use crate::contract::{Mode, Surface};
use crate::engine::{Engine, Launch, SessionId, Trust};

/// What the layers add up to.
#[derive(Debug, Default)]
pub(super) struct Plan {
    /// The program and its arguments.
    pub command: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub options: Value,
    /// The starting files, by their path from HOME.
    pub files: BTreeMap<String, Value>,
}

impl Plan {
    /// Adds one layer, with its placeholders filled from `values`.
    fn add(&mut self, layer: &Layer, values: &Values) {
        self.command.extend(layer.args.iter().map(|arg| expand(arg, values)));
        self.env.extend(layer.env.iter().map(|(name, text)| (name.clone(), expand(text, values))));
        files::merge(&mut self.options, expand_all(layer.options.clone().into(), values));
        for (path, content) in &layer.files {
            let file = self.files.entry(expand(path, values)).or_default();
            match (file, expand_all(content.clone(), values)) {
                (Value::String(text), Value::String(more)) => text.push_str(&more),
                (file, content) => files::merge(file, content),
            }
        }
    }
}

/// All that a layer's conditions and placeholders can refer to.
pub(super) struct Planner<'a> {
    pub agent: &'a Agent,
    pub launch: &'a Launch,
    pub session: &'a str,
    pub model_url: &'a str,
    pub prompt: &'a str,
}

impl Planner<'_> {
    pub fn plan(&self) -> Plan {
        let command = self.agent.program.command.clone();
        let mut plan = Plan { command, options: Map::new().into(), ..Plan::default() };
        for layer in self.agent.manifest.spec.launch.iter().filter(|layer| self.applies(layer)) {
            for item in self.items(layer.for_each) {
                let mut values = self.values();
                let names = layer.for_each.into_iter().flat_map(Each::placeholders);
                values.extend(names.zip(item).map(|(name, text)| ((*name).into(), text.into())));
                plan.add(layer, &values);
            }
        }
        plan
    }

    fn applies(&self, layer: &Layer) -> bool {
        layer.when.iter().all(|condition| self.holds(*condition))
            && !layer.unless.iter().any(|condition| self.holds(*condition))
    }

    fn holds(&self, condition: Condition) -> bool {
        let (launch, surface) = (self.launch, self.agent.surface);
        match condition {
            Condition::Headless => surface == Surface::Headless,
            Condition::Acp => surface == Surface::Acp,
            Condition::Terminal => surface == Surface::Terminal,
            Condition::Sdk => surface == Surface::Sdk,
            Condition::Ask => launch.mode == Mode::Ask,
            Condition::AcceptEdits => launch.mode == Mode::AcceptEdits,
            Condition::ApproveAll => launch.mode == Mode::ApproveAll,
            Condition::Unattended => !launch.user.is_present(),
            Condition::Trusted => launch.trust == Trust::Grant,
            Condition::AssignedSession => matches!(launch.session, SessionId::Assigned(_)),
            Condition::Resume => launch.session == SessionId::Resume,
            Condition::Fixture => launch.is_fixture,
            Condition::Root => nix::unistd::getuid().is_root(),
        }
    }

    /// For each time that a layer applies, the values of [`Each::placeholders`].
    fn items(&self, each: Option<Each>) -> Vec<Vec<String>> {
        let launch = self.launch;
        match each {
            None => vec![Vec::new()],
            Some(Each::DenyRule) => launch.deny_rules.iter().map(|r| vec![r.clone()]).collect(),
            Some(Each::HookDir) => launch.hook_dirs.iter().map(|dir| vec![text(dir)]).collect(),
            Some(Each::Plugin) => {
                launch.plugins.iter().map(|dir| vec![text(dir), self.plugin_name(dir)]).collect()
            }
            Some(Each::McpServer) => {
                let servers = launch.mcp_servers.iter();
                servers.map(|server| vec![server.name.clone(), text(&server.command)]).collect()
            }
        }
    }

    /// The part of a plugin's path that the dialect's `installed-in` leaves open, or else its last.
    fn plugin_name(&self, root: &Path) -> String {
        let config = &self.agent.describe().dialect.spec.config;
        let parts = root.iter().rev().map(|part| part.to_string_lossy().into_owned());
        let mut fitting = parts.filter(|name| {
            config.plugin_place(name).is_none_or(|place| self.launch.home.join(place) == root)
        });
        fitting.next().unwrap_or_else(|| text(root))
    }

    /// The values of [`PLACEHOLDERS`].
    fn values(&self) -> Values {
        let launch = self.launch;
        let cache = self.agent.cache().unwrap_or_else(|| launch.home.join(".cache"));
        let texts = [
            Some(self.model_url.to_owned()),
            Some(launch.model.key().to_owned()),
            Some(text(&launch.project)),
            Some(text(&launch.cwd)),
            Some(text(&launch.home)),
            Some(text(&cache)),
            // A built-in manifest has no folder.
            self.agent.manifest.folder().map(text),
            Some(self.session.to_owned()),
            Some(self.prompt.to_owned()),
        ];
        let named = PLACEHOLDERS.iter().zip(texts);
        named.filter_map(|(name, text)| Some(((*name).into(), text?.into()))).collect()
    }
}

/// Expands every string and key in `value`.
fn expand_all(value: Value, values: &Values) -> Value {
    template::map_strings(value, &mut |text| expand(text, values))
}

/// `{name:json}` is the value in quotes, as JSON and TOML read it.
fn expand(text: &str, values: &Values) -> String {
    template::expand_with(text, |name| match name.strip_suffix(":json") {
        Some(name) => values.get(name).map(Value::to_string),
        None => values.get(name).map(template::as_text),
    })
}

fn text(path: &Path) -> String {
    path.display().to_string()
}
