//! What every driver is given: the launch, the session's id and a way to start the process.

use std::fs;
use std::path::Path;
use std::time::Duration;

use tokio::sync::watch;

use super::traffic::Traffic;
use crate::agent::files;
use crate::agent::located::Agent;
use crate::agent::manifest::{Request, SurfaceSpec};
use crate::agent::plan::{Plan, Planner};
use crate::agent::process::Process;
use crate::contract::template::{self, Values};
use crate::contract::{Tool, random_uuid};
use crate::engine::{EngineError, Launch, SessionId};
use crate::sandbox::failed_to;

/// Holds the last session's id in HOME, for a later start that resumes it.
const SESSION_FILE: &str = ".hookproof-session";

/// What a driver starts from. The starting files are in place.
#[derive(Debug)]
pub(in crate::agent) struct Start {
    pub(super) launch: Launch,
    /// The session to resume, the assigned id, or a fresh UUID.
    pub(super) session: String,
    /// For a driver that has to follow the model's traffic.
    pub(super) traffic: Option<watch::Sender<Traffic>>,
    agent: Agent,
    model_url: String,
}

impl Start {
    /// Settles the session's id, and writes the starting files.
    pub fn prepare(
        agent: Agent,
        launch: Launch,
        model_url: String,
        traffic: Option<watch::Sender<Traffic>>,
    ) -> Result<Self, EngineError> {
        let file = launch.home.join(SESSION_FILE);
        let session = match &launch.session {
            SessionId::New => random_uuid(),
            SessionId::Assigned(id) => id.clone(),
            SessionId::Resume => fs::read_to_string(&file).map_err(failed_to("read", &file))?,
        };
        let start = Self { launch, session, traffic, agent, model_url };
        start.remember(&start.session)?;
        let plan = start.plan("");
        tracing::trace!("the agent's environment: {:?} and {:?}", start.launch.env, plan.env);
        for (path, content) in plan.files {
            tracing::trace!("the agent's file `~/{path}` gets: {content}");
            files::write(&start.launch.home.join(path), content)?;
        }
        let bin = start.launch.env.get("PATH").and_then(|path| path.split(':').next());
        let Agent { program, manifest, .. } = &start.agent;
        let mut on_path = program.helpers.clone();
        if manifest.spec.tools.contains_key(&Tool::NestedAgent) {
            on_path.insert(manifest.name().to_owned(), program.path.clone());
        }
        files::link(&on_path, Path::new(bin.ok_or("the launch has no PATH")?))?;
        Ok(start)
    }

    /// Stores the id that the agent chose, so that a later start resumes that session.
    pub(super) fn remember(&self, session: &str) -> Result<(), EngineError> {
        let file = self.launch.home.join(SESSION_FILE);
        Ok(fs::write(&file, session).map_err(failed_to("write", &file))?)
    }

    /// Starts an agent that takes its prompts on stdin.
    pub(super) fn spawn(&self) -> Result<Process, EngineError> {
        self.spawn_plan(&self.plan(""))
    }

    pub(super) fn spawn_plan(&self, plan: &Plan) -> Result<Process, EngineError> {
        Process::spawn(plan, &self.launch, &self.surface()?.notices)
    }

    pub(super) fn surface(&self) -> Result<&SurfaceSpec, EngineError> {
        Ok(self.agent.manifest.surface(Some(self.agent.surface))?.1)
    }

    /// What the manifest has the driver send in place of this prompt, if anything.
    pub(super) fn request_for(&self, prompt: &str) -> Result<Option<Request>, EngineError> {
        let Some(mut request) = self.surface()?.requests.get(prompt).cloned() else {
            return Ok(None);
        };
        let values = Values::from([("session".into(), self.session.as_str().into())]);
        for param in request.params.values_mut() {
            *param =
                template::map_strings(param.take(), &mut |text| template::expand(text, &values));
        }
        Ok(Some(request))
    }

    pub(super) fn allowance(&self) -> Duration {
        self.agent.allowance()
    }

    /// Whether the prompt is one of the program's arguments.
    pub(super) fn passes_prompt(&self) -> bool {
        self.plan("a").command != self.plan("b").command
    }

    pub(super) fn plan(&self, prompt: &str) -> Plan {
        let Self { agent, launch, session, model_url, .. } = self;
        Planner { agent, launch, session, model_url, prompt }.plan()
    }
}
