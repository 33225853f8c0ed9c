//! Turns a launch and a manifest's layers into arguments, environment and starting files.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::driver::Traffic;
use super::manifest::{Condition, Each, SurfaceSpec};
use super::process::Process;
use super::{Agent, files};
use crate::contract::template::{self, Values};
use crate::contract::{Mode, Surface};
use crate::engine::{EngineError, Launch, SessionId, Trust};
use crate::sandbox::failed_to;

/// The placeholders of every layer.
pub(super) const PLACEHOLDERS: &[&str] =
    &["model-url", "key", "project", "cwd", "home", "cache", "manifest-dir", "session", "prompt"];

/// Holds the last session's id in HOME, for a later start that resumes it.
const SESSION_FILE: &str = ".hookproof-session";

/// What the layers add up to.
#[derive(Debug, Default)]
pub(super) struct Plan {
    /// The program and its arguments.
    pub command: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub options: Value,
    files: BTreeMap<String, Value>,
}

/// What a driver starts from. The starting files are in place.
#[derive(Debug)]
pub(super) struct Start {
    pub launch: Launch,
    /// The session to resume, the assigned id, or a fresh UUID.
    pub session: String,
    /// For a driver that has to follow the model's traffic.
    pub traffic: Option<tokio::sync::watch::Sender<Traffic>>,
    agent: Agent,
    model_url: String,
}

impl Start {
    pub fn prepare(agent: Agent, launch: Launch, model_url: String) -> Result<Self, EngineError> {
        let file = launch.home.join(SESSION_FILE);
        let session = match &launch.session {
            SessionId::New => crate::contract::random_uuid(),
            SessionId::Assigned(id) => id.clone(),
            SessionId::Resume => fs::read_to_string(&file).map_err(failed_to("read", &file))?,
        };
        let start = Self { launch, session, traffic: None, agent, model_url };
        start.remember(&start.session)?;
        let plan = start.plan("");
        tracing::trace!("the agent's environment: {:?} and {:?}", start.launch.env, plan.env);
        for (path, content) in plan.files {
            tracing::trace!("the agent's file `~/{path}` gets: {content}");
            files::write(&start.launch.home.join(path), content)?;
        }
        let bin = start.launch.env.get("PATH").and_then(|path| path.split(':').next());
        files::link(&start.agent.program.helpers, Path::new(bin.ok_or("the launch has no PATH")?))?;
        Ok(start)
    }

    /// Stores the id that the agent chose, so that a later start resumes that session.
    pub fn remember(&self, session: &str) -> Result<(), EngineError> {
        let file = self.launch.home.join(SESSION_FILE);
        Ok(fs::write(&file, session).map_err(failed_to("write", &file))?)
    }

    /// Starts an agent that takes its prompts on stdin.
    pub fn spawn(&self) -> Result<Process, EngineError> {
        self.spawn_plan(&self.plan(""))
    }

    pub fn spawn_plan(&self, plan: &Plan) -> Result<Process, EngineError> {
        Process::spawn(plan, &self.launch, &self.surface()?.notices)
    }

    pub fn surface(&self) -> Result<&SurfaceSpec, EngineError> {
        Ok(self.agent.manifest.surface(Some(self.agent.surface))?.1)
    }

    pub fn allowance(&self) -> std::time::Duration {
        self.agent.allowance()
    }

    /// Whether the prompt is one of the program's arguments.
    pub fn passes_prompt(&self) -> bool {
        self.plan("a").command != self.plan("b").command
    }

    pub fn plan(&self, prompt: &str) -> Plan {
        let command = self.agent.program.command.clone();
        let mut plan = Plan { command, options: Map::new().into(), ..Plan::default() };
        let layers = self.agent.manifest.spec.launch.iter().filter(|layer| {
            layer.when.iter().all(|condition| self.holds(*condition))
                && !layer.unless.iter().any(|condition| self.holds(*condition))
        });
        for layer in layers {
            for item in self.items(layer.for_each) {
                let mut values = self.values(prompt);
                let names = layer.for_each.into_iter().flat_map(Each::placeholders);
                values.extend(names.zip(item).map(|(name, text)| ((*name).into(), text.into())));
                let mut fill = |text: &str| expand(text, &values);
                plan.command.extend(layer.args.iter().map(|arg| fill(arg)));
                plan.env.extend(layer.env.iter().map(|(name, text)| (name.clone(), fill(text))));
                let options = template::map_strings(layer.options.clone().into(), &mut fill);
                files::merge(&mut plan.options, options);
                for (path, content) in &layer.files {
                    let file = plan.files.entry(fill(path)).or_default();
                    match (file, template::map_strings(content.clone(), &mut fill)) {
                        (Value::String(text), Value::String(more)) => text.push_str(&more),
                        (file, content) => files::merge(file, content),
                    }
                }
            }
        }
        plan
    }

    fn holds(&self, condition: Condition) -> bool {
        let (launch, surface) = (&self.launch, self.agent.surface);
        match condition {
            Condition::Headless => surface == Surface::Headless,
            Condition::Acp => surface == Surface::Acp,
            Condition::Terminal => surface == Surface::Terminal,
            Condition::Ask => launch.mode == Mode::Ask,
            Condition::AcceptEdits => launch.mode == Mode::AcceptEdits,
            Condition::ApproveAll => launch.mode == Mode::ApproveAll,
            Condition::Unattended => !launch.user.is_present(),
            Condition::Trusted => launch.trust == Trust::Grant,
            Condition::AssignedSession => matches!(launch.session, SessionId::Assigned(_)),
            Condition::Resume => launch.session == SessionId::Resume,
            Condition::Root => nix::unistd::getuid().is_root(),
        }
    }

    /// For each time that a layer applies, the values of [`Each::placeholders`].
    fn items(&self, each: Option<Each>) -> Vec<Vec<String>> {
        let launch = &self.launch;
        match each {
            None => vec![Vec::new()],
            Some(Each::DenyRule) => launch.deny_rules.iter().map(|r| vec![r.clone()]).collect(),
            Some(Each::HookDir) => launch.hook_dirs.iter().map(|dir| vec![text(dir)]).collect(),
            Some(Each::McpServer) => {
                let servers = launch.mcp_servers.iter();
                servers.map(|server| vec![server.name.clone(), text(&server.command)]).collect()
            }
        }
    }

    fn values(&self, prompt: &str) -> Values {
        let launch = &self.launch;
        let private_cache = || -> PathBuf { launch.home.join(".cache") };
        let values = [
            self.model_url.clone(),
            launch.model.key().to_owned(),
            text(&launch.project),
            text(&launch.cwd),
            text(&launch.home),
            text(&self.agent.cache.clone().unwrap_or_else(private_cache)),
            self.agent.manifest.folder().map(text).unwrap_or_default(),
            self.session.clone(),
            prompt.to_owned(),
        ];
        PLACEHOLDERS.iter().zip(values).map(|(name, text)| ((*name).into(), text.into())).collect()
    }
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
