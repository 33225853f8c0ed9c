//! What every part of a session reads.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;

use crate::contract::{Feature, clip};
use crate::dispatch::{Rules, Setting, Site, Spawner};
use crate::engine::{Description, Launch};

/// How many characters of a notice are shown.
const NOTICE_LIMIT: usize = 2000;

/// What an agent lets pass between its hooks and its host.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct HostRules {
    /// Hooks find the model's API key in their environment.
    pub exposes_provider_key: bool,
    /// Control characters in a hook's text reach the terminal as they are.
    pub shows_control_characters: bool,
    /// The table in its settings whose variables hooks get, by JSON pointer.
    pub settings_env: Option<String>,
}

#[derive(Debug, Clone)]
pub(crate) struct Context {
    pub launch: Launch,
    pub engine: Description,
    pub rules: Arc<Rules>,
    pub host: HostRules,
}

impl Context {
    pub fn has(&self, feature: Feature) -> bool {
        self.engine.has(feature)
    }

    /// Shows text that a hook may have written, so it must not be able to drive the terminal.
    pub fn notice(&self, text: &str) {
        let mut shown = String::new();
        for c in clip(text, NOTICE_LIMIT).chars() {
            if c.is_control() && c != '\n' && !self.host.shows_control_characters {
                shown.extend(c.escape_default());
            } else {
                shown.push(c);
            }
        }
        self.launch.user.notice(&shown);
    }

    /// Where the engine keeps something between starts.
    pub fn state_file(&self, name: &str) -> PathBuf {
        self.launch.home.join(format!(".reference-{name}"))
    }

    /// Where this session looks for hooks. The machine's own managed files are no part of a test.
    pub fn site(&self) -> Site {
        let launch = &self.launch;
        Site {
            project: launch.project.clone(),
            cwd: launch.cwd.clone(),
            system: launch.system.clone(),
            home: Some(launch.home.clone()),
            hook_dirs: launch.hook_dirs.clone(),
            plugins: launch.plugins.clone(),
        }
    }

    /// What this session's hooks run in.
    pub fn setting(&self, spawner: Arc<dyn Spawner>) -> Setting {
        let mut env = self.launch.env.clone();
        if self.host.exposes_provider_key {
            env.insert("MODEL_API_KEY".into(), self.launch.model.key().to_owned());
        }
        Setting {
            project: self.launch.project.clone(),
            root: self.site().root(self.rules.load.root).to_owned(),
            env,
            env_file: self.state_file("env"),
            spawner,
            model: self.launch.model.clone(),
        }
    }
}
