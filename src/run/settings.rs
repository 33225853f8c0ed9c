//! What all cases of a run are played with.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Hook scripts by file name.
pub(crate) type Scripts = BTreeMap<String, String>;

/// How cases are played.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Settings {
    /// Where sandboxes are made.
    pub temp: PathBuf,
    pub keep: bool,
    /// Replaces `/bin/sh` in the first line of each script.
    pub hook_shell: Option<String>,
    /// How long an engine may make no progress, apart from the fixture's own waits.
    pub allowance: Duration,
    /// Watches a fixture's hooks from outside too, as a user's always are.
    pub tap: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            temp: std::env::temp_dir(),
            keep: false,
            hook_shell: None,
            allowance: Duration::from_secs(20),
            tap: false,
        }
    }
}
