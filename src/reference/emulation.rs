//! An emulation: the reference with one agent's dialect and rules. Each is a `rules.toml`
//! under `agents/`, and takes its version and features from the manifest beside it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::engine::Reference;
use super::rules::AgentRules;
use crate::builtin::{MANIFESTS, RULES};
use crate::contract::source::{SourceError, with_suggestion};
use crate::contract::{Capability, Surface, suggestion, template};
use crate::dialect::Dialect;
use crate::dispatch::{Rules, Site, Worktree};
use crate::engine::Description;

/// An emulation that does not exist or cannot be used as asked.
#[derive(Debug, thiserror::Error)]
pub(crate) enum EmulationError {
    #[error("`{name}` has no emulation (these do: {}){}", known.join(", "), suggestion(name, known.clone()))]
    Unknown { name: String, known: Vec<&'static str> },
    #[error("{engine} speaks {}, not `{asked}`", spoken.join(" and "))]
    Dialect { engine: String, spoken: Vec<String>, asked: String },
    #[error(transparent)]
    File(#[from] SourceError),
}

/// The format of a `rules.toml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Emulation {
    #[serde(rename = "format")]
    _format: u32,
    /// The version that the rules describe, for an agent whose manifest pins none.
    version: Option<String>,
    /// The rules were compared with a live run, and not only taken from documents.
    measured: bool,
    /// Features of the manifest that the rules leave out, with the reason.
    #[serde(default)]
    unmodelled: BTreeMap<Capability, String>,
    /// Features that the rules cover though the manifest cannot drive them.
    #[serde(default)]
    also_modelled: BTreeSet<Capability>,
    /// A [`Rules`]. It stays a table until each of `dialects` has been laid over it.
    dispatch: Value,
    #[serde(default)]
    agent: AgentRules,
    /// Sets of keys that several of the config files share. A file names one with `like`.
    #[serde(default)]
    file_kinds: Map<String, Value>,
    /// Additions to each dialect, by its name: the fields that no clause holds an engine to, and
    /// the events that only users' hooks listen to.
    #[serde(default)]
    adds: Map<String, Value>,
    /// Further dialects that the agent reads from its own files, with the rules that differ there.
    #[serde(default)]
    dialects: BTreeMap<String, Value>,
}

/// The part of a manifest that says what the agent offers, on every surface or on one.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Offer {
    features: BTreeSet<Capability>,
    undriven: BTreeMap<Capability, String>,
    surfaces: BTreeMap<Surface, Offer>,
    program: Value,
}

impl Reference {
    /// The agents that have an emulation.
    pub(crate) fn emulations() -> impl Iterator<Item = &'static str> {
        RULES.names()
    }

    /// The reference with the dialect and rules of this agent.
    pub(crate) fn emulating(name: &str) -> Result<Self, EmulationError> {
        let (Some(source), Some(manifest)) = (RULES.source(name), MANIFESTS.source(name)) else {
            return Err(EmulationError::Unknown {
                name: name.to_owned(),
                known: Self::emulations().collect(),
            });
        };
        let emulation: Emulation = source.parse()?;
        let offer: Offer = manifest.parse()?;
        let pinned = offer.program["npm"]["version"].as_str();
        let Some(version) = emulation.version.as_deref().or(pinned) else {
            let cause = "no version is pinned, and `rules.toml` names none";
            return Err(manifest.error(None, cause).into());
        };
        let own = emulation.dialect(name, version).map_err(|cause| source.error(None, cause))?;
        let description = emulation.describe(Description::new(name, version, own.clone()), offer);
        let rules = emulation.rules(&description).map_err(|cause| source.error(None, cause))?;
        let remark = if emulation.measured {
            format!("emulated from live runs of {name} {}", description.version)
        } else {
            "emulated from the vendor's documents; no live run backs it".to_owned()
        };
        Ok(Self {
            description,
            rules: Arc::new(rules),
            agent: Arc::new(emulation.agent),
            remark: Some(remark),
            measured: emulation.measured,
            ..Self::new(own)
        })
    }

    /// The same emulation, for cases that are staged in another of its dialects.
    pub(crate) fn speaking(mut self, name: &str) -> Result<Self, EmulationError> {
        let spoken = self.rules.dialects.iter().map(|(dialect, _)| dialect);
        let Some(dialect) = spoken.clone().find(|dialect| dialect.name() == name) else {
            return Err(EmulationError::Dialect {
                engine: self.description.name,
                spoken: spoken.map(|dialect| dialect.name().to_owned()).collect(),
                asked: name.to_owned(),
            });
        };
        self.description.dialect = dialect.clone();
        Ok(self)
    }

    /// The files outside a linked worktree that decide which hooks some agent loads in it.
    pub(crate) fn main_checkout_files(project: &Path) -> Vec<PathBuf> {
        let Some(worktree) = Worktree::around(project) else { return Vec::new() };
        let emulations = Self::emulations().filter_map(|name| Self::emulating(name).ok());
        let files = emulations.flat_map(|agent| agent.survey(&Site::project(project)).files);
        files.chain([worktree.root.join(".git")]).filter(|f| !f.starts_with(project)).collect()
    }
}

impl Emulation {
    /// A built-in dialect with the rules' additions.
    fn dialect(&self, name: &str, version: &str) -> Result<Dialect, String> {
        let Some(additions) = self.adds.get(name).cloned() else {
            return Dialect::builtin(name).map_err(|error| error.to_string());
        };
        let mut table =
            template::map_strings(additions, &mut |text| text.replace("{version}", version));
        template::merge(&mut table, json!({"extends": name}));
        Dialect::from_table(table)
    }

    /// The agent as its manifest describes it on the headless surface, less what is not modelled.
    fn describe(&self, mut description: Description, mut offer: Offer) -> Description {
        let headless = offer.surfaces.remove(&Surface::Headless);
        for Offer { features, undriven, .. } in [offer].into_iter().chain(headless) {
            description.features.extend(features);
            description.undriven.extend(undriven);
        }
        description.features.extend(&self.also_modelled);
        description.features.retain(|feature| !self.unmodelled.contains_key(feature));
        description.undriven.extend(self.unmodelled.clone());
        description
    }

    fn rules(&self, description: &Description) -> Result<Rules, String> {
        let mut rules = self.read_rules(self.dispatch.clone(), &description.version)?;
        for tool in description.dialect.spec.tools.values() {
            let aliases = rules.matching.aliases.entry(tool.name.clone()).or_default();
            aliases.extend(tool.aliases.clone());
        }
        rules.dialects.push((description.dialect.clone(), None));
        for (name, differences) in &self.dialects {
            let mut table = self.dispatch.clone();
            template::merge(&mut table, differences.clone());
            let dialect = self.dialect(name, &description.version)?;
            rules.dialects.push((dialect, Some(self.read_rules(table, &description.version)?)));
        }
        Ok(rules)
    }

    fn read_rules(&self, mut table: Value, version: &str) -> Result<Rules, String> {
        let files = table.pointer_mut("/load/files").and_then(Value::as_array_mut);
        for file in files.into_iter().flatten() {
            let Some(like) = file.as_object_mut().and_then(|keys| keys.remove("like")) else {
                continue;
            };
            let shared = self.file_kinds.get(&template::as_text(&like));
            template::merge(file, shared.ok_or(format!("`file-kinds` has no {like}"))?.clone());
        }
        let mut rules: Rules =
            serde_json::from_value(table).map_err(|error| with_suggestion(&error.to_string()))?;
        for value in rules.run.variables.values_mut() {
            *value = value.replace("{version}", version);
        }
        Ok(rules)
    }
}
