//! Plays a case on a real agent in a process of its own, confined where the machine allows.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Scripts, Settings, aborted, gather};
use crate::agent::Agent;
use crate::contract::{Case, Evidence, clip};
use crate::engine::Engine;
use crate::sandbox::confine::{self, Confinement};
use crate::sandbox::process::{self, Limits, Output};
use crate::sandbox::{self, Sandbox};

/// The hidden subcommand that serves a [`Job`].
pub(crate) const SUBCOMMAND: &str = "__worker";

/// The worker enforces each step's deadline. This one is for a worker that hangs itself.
const LAST_RESORT: Duration = Duration::from_secs(3600);

#[derive(Serialize, Deserialize)]
pub(crate) struct Job {
    confinement: Option<Confinement>,
    task: Task,
}

#[derive(Serialize, Deserialize)]
enum Task {
    Play(Box<(Agent, Case, Scripts, Settings)>),
    /// Runs a program with this HOME, and gives its output.
    Ask(Vec<String>, std::path::PathBuf),
}

impl Job {
    /// Does the job in this process, which must have no other thread yet.
    pub fn serve(self) -> std::io::Result<Vec<u8>> {
        if let Some(confinement) = &self.confinement {
            confine::enter(confinement)?;
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(async {
            match self.task {
                Task::Play(task) => {
                    let (agent, case, scripts, settings) = *task;
                    let engine: Arc<dyn Engine> = Arc::new(agent);
                    Ok(serde_json::to_vec(&gather(&engine, &case, &scripts, &settings).await)?)
                }
                Task::Ask(line, temp) => {
                    let Some((program, arguments)) = line.split_first() else {
                        return Ok(Vec::new());
                    };
                    let sandbox = Sandbox::create(&temp, false).map_err(std::io::Error::other)?;
                    let mut command = sandbox::command(program, sandbox.root(), &sandbox.env());
                    let limits = Limits::within(Duration::from_secs(60));
                    Ok(process::run(command.args(arguments), b"", limits).await?.stdout)
                }
            }
        })
    }
}

/// A real agent, and how it is fenced in.
#[derive(Clone)]
pub(crate) struct Fenced {
    pub agent: Agent,
    /// Absent where the machine has no namespaces.
    pub confinement: Option<Confinement>,
}

impl Fenced {
    pub async fn gather(&self, case: &Case, scripts: &Scripts, settings: &Settings) -> Evidence {
        let named =
            |name: &String| name == "lib.sh" || case.all_hooks().any(|hook| hook.script == *name);
        let scripts: Scripts = scripts
            .iter()
            .filter(|(name, _)| named(name))
            .map(|(n, s)| (n.clone(), s.clone()))
            .collect();
        let task = |temp: &Path| {
            let settings = Settings {
                temp: temp.to_owned(),
                allowance: self.agent.allowance(),
                ..settings.clone()
            };
            Task::Play(Box::new((self.agent.clone(), case.clone(), scripts, settings)))
        };
        let answer = dispatch(self.confinement.clone(), settings, task).await;
        answer
            .and_then(|json| serde_json::from_slice(&json).map_err(|error| error.to_string()))
            .unwrap_or_else(aborted)
    }

    /// What a command prints when it is fenced in as the agent is.
    pub async fn output_of(
        &self,
        line: Vec<String>,
        settings: &Settings,
    ) -> Result<String, String> {
        let output =
            dispatch(self.confinement.clone(), settings, |temp| Task::Ask(line, temp.to_owned()))
                .await?;
        Ok(String::from_utf8_lossy(&output).into_owned())
    }
}

/// Tries confinement once, and says what stands in its way.
pub(crate) async fn can_confine(temp: &Path) -> Result<(), String> {
    let settings = Settings { temp: temp.to_owned(), ..Settings::default() };
    let shadowed = vec![("/usr/bin".into(), "/mnt".into())];
    dispatch(Some(Confinement { shadowed, ..Confinement::default() }), &settings, |temp| {
        Task::Ask(Vec::new(), temp.to_owned())
    })
    .await
    .map(drop)
}

async fn dispatch(
    mut confinement: Option<Confinement>,
    settings: &Settings,
    task: impl FnOnce(&Path) -> Task,
) -> Result<Vec<u8>, String> {
    let folder =
        Sandbox::create(&settings.temp, settings.keep).map_err(|error| error.to_string())?;
    let mut temp = folder.root();
    if let Some(confinement) = &mut confinement {
        confinement.scratch = folder.root().join("tmp");
        match settings.keep {
            true => confinement.writable.push(folder.root().to_owned()),
            // Removing a sandbox from a disk can take a tenth of a case's time.
            false => temp = Path::new(confine::PRIVATE_TEMP),
        }
    }
    let job = serde_json::to_vec(&Job { confinement, task: task(temp) })
        .map_err(|error| error.to_string())?;
    let start = async {
        let mut command = sandbox::command(std::env::current_exe()?, folder.root(), &folder.env());
        // Evidence holds every request, so it can be far larger than a hook's output.
        let limits = Limits { output: 1 << 30, ..Limits::within(LAST_RESORT) };
        process::run(command.arg(SUBCOMMAND), &job, limits).await
    };
    match start.await.map_err(|error| format!("could not start a worker: {error}"))? {
        Output { status: Some(status), stdout, .. } if status.success() => Ok(stdout),
        Output { status, stderr, .. } => Err(match String::from_utf8_lossy(&stderr).trim() {
            "" => format!(
                "the worker ended early ({})",
                status.map_or("out of time".into(), |s| s.to_string())
            ),
            text => clip(text.trim_start_matches("error: "), 1000),
        }),
    }
}
