//! The hooks that an engine has loaded.

use std::path::PathBuf;
use std::sync::Arc;

use super::load::ConfigFile;
use super::parsed::Configured;
use crate::contract::{Event, Place};
use crate::dialect::Dialect;

/// A hook that the engine has loaded.
#[derive(Debug, Clone)]
pub(crate) struct Registered {
    pub configured: Configured,
    pub dialect: Dialect,
    pub place: Place,
    pub file: PathBuf,
    /// The line of its command, from 1.
    pub line: usize,
    /// Where it runs, unless hooks follow the shell.
    pub folder: PathBuf,
    /// The root of the plugin that it came with.
    pub plugin: Option<PathBuf>,
}

impl Registered {
    pub fn is_on(&self, event: Event) -> bool {
        let spec = self.dialect.spec.events.get(&self.configured.event);
        spec.is_some_and(|spec| spec.on.contains(&event))
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Loaded {
    pub hooks: Vec<Registered>,
    /// Every file that is or could be a config.
    pub files: Vec<PathBuf>,
    /// The files that exist.
    pub read: Vec<Arc<ConfigFile>>,
    /// The files that were dropped whole.
    pub broken: Vec<PathBuf>,
    /// What the user should hear about.
    pub problems: Vec<String>,
}
