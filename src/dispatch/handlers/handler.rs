//! What a handler is, and what it is given.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::Deserialize;

use super::plugin::{PluginVariables, filled};
use super::process::{Remote, Spawner, Start};
use super::variables;
use crate::contract::Event;
use crate::dispatch::hook::Registered;
use crate::dispatch::occasion::Delivery;
use crate::model::Model;
use crate::sandbox::process::{Kills, Limits, Output, Streams};

/// A longer limit, in seconds, is as good as none, and could overflow a `Duration`.
const LONGEST_TIMEOUT: f64 = 1e6;

/// Runs the hooks of one type.
pub(crate) trait Handler: Sync {
    /// Whatever the type, the result has a process's form, so that one table can read it.
    fn start(
        &self,
        delivery: Delivery,
        setting: &Setting,
        rules: &RunRules,
    ) -> BoxFuture<'static, io::Result<Output>>;
}

/// The result of a hook that is no process, in a process's form.
pub(super) fn ended(code: i32, stdout: &str, stderr: &str) -> Output {
    let status = Some(ExitStatus::from_raw(code << 8));
    Output { status, stdout: stdout.into(), stderr: stderr.into() }
}

/// Hands a hook's request to the session's spawner.
pub(super) fn send(
    delivery: &Delivery,
    setting: &Setting,
    request: BoxFuture<'static, io::Result<Output>>,
) -> BoxFuture<'static, io::Result<Output>> {
    let (hook, payload) = (delivery.hook.clone(), delivery.payload.to_string());
    let remote = Remote { hook, event: delivery.event, payload, request };
    let spawner = setting.spawner.clone();
    async move { spawner.send(remote).await }.boxed()
}

/// What all the hooks of a session run in.
pub(crate) struct Setting {
    /// The project's real root. Nothing outside it is changed.
    pub project: PathBuf,
    /// The folder that the engine takes for the project's root.
    pub root: PathBuf,
    pub env: BTreeMap<String, String>,
    /// The file in which the start hook may leave `export` lines.
    pub env_file: PathBuf,
    pub spawner: Arc<dyn Spawner>,
    /// The model that a prompt hook asks.
    pub model: Model,
}

/// How an engine starts and ends a hook.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct RunRules {
    /// The program that gets a command line after `-c`.
    pub shell: String,
    /// A command that is only an absolute path and plain words is started without it.
    pub skips_shell: bool,
    /// A command of one word, with no sign that only a shell reads, is a path from its config's
    /// folder.
    pub finds_word_beside_config: bool,
    /// The engine fills in a command's variables itself, also inside single quotes, and does not
    /// run a command with one that is not set.
    pub needs_variables: bool,
    /// Hooks run where the shell tool last went, for as long as that folder exists.
    pub follows_cd: bool,
    /// A script of the project is made executable before it is run.
    pub makes_script_executable: bool,
    /// Further variables, with a payload's placeholders. They outrank the dialect's.
    pub variables: BTreeMap<String, String>,
    /// The variables of a plugin's hook. Without them, it gets the dialect's.
    pub plugin: Option<PluginVariables>,
    /// The payload's top-level strings are variables too.
    pub exports_payload: bool,
    /// A project variable without braces is replaced in the command's text by the quoted path.
    pub pastes_quoted_variables: bool,
    /// What a hook's stdin, stdout and stderr are.
    pub streams: Streams,
    /// The limit of a hook that names none, in seconds.
    pub default_timeout: f64,
    /// The events that have another default, in seconds.
    pub default_timeouts: BTreeMap<Event, f64>,
    /// Who gets TERM at the limit.
    pub kills: Kills,
    /// How many seconds they then get.
    pub wait_after_term: Option<f64>,
    /// KILL follows.
    pub kills_after_term: bool,
    /// A hook counts as running for as long as a child of it holds an output open.
    pub waits_for_pipes: bool,
    /// How many bytes of each output are kept.
    pub output_limit: Option<usize>,
}

impl Default for RunRules {
    fn default() -> Self {
        Self {
            shell: "/bin/sh".into(),
            skips_shell: false,
            finds_word_beside_config: false,
            needs_variables: false,
            follows_cd: false,
            makes_script_executable: false,
            variables: BTreeMap::new(),
            plugin: None,
            exports_payload: false,
            pastes_quoted_variables: false,
            streams: Streams::Pipes,
            default_timeout: 60.0,
            default_timeouts: BTreeMap::new(),
            kills: Kills::Tree,
            wait_after_term: None,
            kills_after_term: true,
            waits_for_pipes: false,
            output_limit: None,
        }
    }
}

impl RunRules {
    /// The variables that name the project's root and the hook's plugin, in whichever way the
    /// command gets their values.
    pub fn folder_variables(&self, hook: &Registered, root: &Path) -> BTreeMap<String, String> {
        let mut all = self.set_variables(hook, root, None);
        all.extend(
            self.plugin
                .iter()
                .flat_map(|plugin| filled(&plugin.pasted_for(hook), hook, root, None)),
        );
        all
    }

    /// How a hook's command is started with these variables.
    pub(super) fn start_of(&self, hook: &Registered, env: &BTreeMap<String, String>) -> Start {
        let mut line = hook.configured.command.clone();
        if self.needs_variables {
            if let Some(name) = variables::needed_by(&line).find(|name| !env.contains_key(*name)) {
                return Start::Refused(format!(
                    "the engine runs no command in which `${name}` is not set"
                ));
            }
            // Those that the engine sets itself are left to the shell.
            line = variables::fill(&line, |name| {
                env.get(name).filter(|_| !self.variables.contains_key(name))
            });
        }
        match self.program_beside(&hook.file, &line) {
            Some(program) => Start::Program(program),
            None if line == hook.configured.command => Start::AsListed,
            None => Start::Line(line),
        }
    }

    /// The program that a command of one word starts, where the engine looks beside its config.
    pub fn program_beside(&self, config: &Path, line: &str) -> Option<PathBuf> {
        let is_word = !line.contains([' ', '|', '&', ';', '<', '>', '$']) && !line.starts_with('~');
        Some(config.parent().filter(|_| self.finds_word_beside_config && is_word)?.join(line))
    }

    /// The names of the variables that a plugin's hook may use.
    pub fn plugin_variables(&self) -> impl Iterator<Item = &String> {
        self.plugin.iter().flat_map(PluginVariables::names)
    }

    /// The variables for folders in a hook's environment. `data` is its plugin's data folder.
    pub(super) fn set_variables(
        &self,
        hook: &Registered,
        root: &Path,
        data: Option<&Path>,
    ) -> BTreeMap<String, String> {
        let (spec, text) = (&hook.dialect.spec, root.display().to_string());
        let mut all: BTreeMap<_, _> =
            spec.variables.project.iter().map(|name| (name.clone(), text.clone())).collect();
        match &self.plugin {
            Some(plugin) => all.extend(filled(&plugin.set, hook, root, data)),
            None => all.extend(
                (spec.config.plugin_variable().zip(hook.plugin.as_ref()))
                    .map(|(name, root)| (name.clone(), root.display().to_string())),
            ),
        }
        all
    }

    pub(super) fn limits(&self, hook: &Registered, event: Event) -> Limits {
        let default = self.default_timeouts.get(&event).unwrap_or(&self.default_timeout);
        let seconds = hook.configured.timeout.unwrap_or(*default);
        let usual = Limits::within(Duration::from_secs_f64(seconds.min(LONGEST_TIMEOUT)));
        Limits {
            streams: self.streams,
            kills: self.kills,
            escalates: self.kills_after_term,
            waits_for_pipes: self.waits_for_pipes,
            output: self.output_limit.unwrap_or(usual.output),
            grace: self.wait_after_term.map_or(usual.grace, Duration::from_secs_f64),
            ..usual
        }
    }
}
