//! What `setup` stores, so that the folder alone is enough to play and judge its acts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::act::Act;
use super::entries::KeyPath;
use crate::contract::source::{Source, SourceError};
use crate::contract::template::{self, Values};
use crate::contract::{CaseResult, Surface};

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct State {
    pub format: u32,
    /// The folder's path, which the hook config holds too.
    pub root: PathBuf,
    /// A built-in agent's name, or a manifest's path.
    pub manifest: String,
    pub version: String,
    pub surface: Surface,
    pub acts: Vec<Staged>,
    pub left_out: Vec<CaseResult>,
    pub user_config: Option<Merged>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Staged {
    pub act: Act,
    /// What the case's placeholders stand for.
    pub values: Values,
    /// Each hook's event, in the dialect's spelling.
    pub events: BTreeMap<String, String>,
    /// For an act with a config of its own: that file and its scripts, by their paths from the root.
    #[serde(default)]
    pub own_files: BTreeMap<PathBuf, String>,
}

impl Staged {
    /// What the judge fills the act's placeholders from. A user's test has none.
    pub fn placeholders(&self) -> Values {
        if self.act.result.clause.is_some() { self.values.clone() } else { Values::new() }
    }

    pub fn checked_files(&self) -> Vec<String> {
        let values = self.placeholders();
        let names = self.act.with_riders().flat_map(Act::checked_files);
        names
            .map(|name| template::expand_with(name, |key| values.get(key).map(template::as_text)))
            .collect()
    }
}

/// What was added to the user's own config.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Merged {
    pub path: PathBuf,
    pub entries: Value,
    pub new_keys: Vec<KeyPath>,
    pub new_file: bool,
}

impl State {
    pub fn read(path: &Path) -> Result<Self, SourceError> {
        #[derive(Deserialize)]
        struct Versioned {
            format: Option<u32>,
        }
        let source = Source::read(path)?;
        let invalid = |cause: serde_json::Error| source.error(None, cause.to_string());
        let versioned: Versioned = serde_json::from_str(&source.text).map_err(invalid)?;
        source.check_format(versioned.format)?;
        serde_json::from_str(&source.text).map_err(invalid)
    }
}
