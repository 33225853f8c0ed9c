//! Starts workers, and keeps those that are still clean for the next case.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::task::JoinHandle;
use tracing::Instrument;

use super::layers::{Layers, needs_a_real_copy};
use super::protocol::{Answer, EngineChoice, Job, ProjectView, Ready, Reply, SUBCOMMAND, Setup};
use crate::agent::Agent;
use crate::contract::{Case, Ending, Evidence, ScriptedCall, ShellCall, Turn, clip};
use crate::logging::{self, Verbosity};
use crate::run::settings::{Scripts, Settings};
use crate::sandbox::confine::{Confinement, PRIVATE_TEMP};
use crate::sandbox::process::{Group, Kills};
use crate::sandbox::{self, OWNER_VARIABLE, Sandbox, SandboxError, Tail};

/// Where the project is for the stress that asks for spaces.
const SPACED: &str = "my projects/the project";
/// A worker keeps each step's deadline itself. This one is for a worker that hangs.
const LAST_RESORT: Duration = Duration::from_secs(3600);

/// Why a worker, or an agent in one, cannot be used.
#[derive(Debug, thiserror::Error)]
pub(crate) enum PoolError {
    #[error("it runs only confined, and this machine cannot confine it: {0}")]
    NeedsConfinement(String),
    #[error("could not prepare `{}`: {cause}", cache.display())]
    Cache { cache: PathBuf, cause: io::Error },
    #[error("could not start a worker: {0}")]
    Start(#[from] io::Error),
    /// What the worker said as it ended.
    #[error("{0}")]
    Ended(String),
    #[error("the worker stopped answering")]
    Silent,
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
}

/// The workers of one run.
pub(crate) struct Pool {
    settings: Settings,
    /// What stands in the way of confinement on this machine.
    obstacle: Option<String>,
    /// A user's project.
    project: Option<Layers>,
    ways_out: Vec<String>,
    idle: Mutex<Vec<Worker>>,
}

/// What a worker is started for.
#[derive(Clone, Copy, Default)]
struct Purpose<'a> {
    agent: Option<&'a Agent>,
    /// The agent may fill its cache for good.
    warms: bool,
    spaced: bool,
    keep: bool,
    /// The worker gets a copy of the project in place of an overlay.
    copies: bool,
}

impl Pool {
    /// A pool for fixture cases. It finds out whether this machine can confine them.
    pub async fn new(settings: Settings) -> Self {
        let mut pool = Self {
            settings,
            obstacle: None,
            project: None,
            ways_out: Vec::new(),
            idle: Mutex::default(),
        };
        pool.obstacle = pool.try_confinement().await.err().map(|cause| cause.to_string());
        pool
    }

    /// A pool for a project's own tests, with the best isolation under which a worker starts.
    pub async fn for_project(view: ProjectView, settings: Settings) -> Result<Self, PoolError> {
        let has_others_files = view.has_others_files;
        let project = Some(Layers::over(view));
        let mut pool = Self {
            settings,
            obstacle: None,
            project,
            ways_out: Vec::new(),
            idle: Mutex::default(),
        };
        let on_real_files = match has_others_files {
            true => None,
            false => pool.start(Purpose::default()).await.ok(),
        };
        let (worker, ready) = match on_real_files {
            Some(started) => started,
            None => pool.start_on_a_copy().await?,
        };
        pool.ways_out = ready.ways_out;
        pool.idle().push(worker);
        Ok(pool)
    }

    /// An overlay takes no folder with mounts in it, no other user's files, and not every file
    /// system. A worker that nothing confines makes a copy of its own.
    async fn start_on_a_copy(&mut self) -> Result<(Worker, Ready), PoolError> {
        self.obstacle = self.try_confinement().await.err().map(|cause| cause.to_string());
        if let (None, Some(layers)) = (&self.obstacle, &mut self.project) {
            layers.use_copies(&self.settings.temp)?;
        }
        self.start(Purpose::default()).await
    }

    pub fn obstacle(&self) -> Option<&str> {
        self.obstacle.as_deref()
    }

    /// What leads out of an unconfined copy of the project, and could not be redirected.
    pub fn ways_out(&self) -> &[String] {
        &self.ways_out
    }

    /// Gets an agent ready to play, with its cache warm and its version known.
    pub async fn prepare(&self, mut agent: Agent) -> Result<Agent, PoolError> {
        self.admit(&agent)?;
        if let Some(cache) = agent.cache() {
            self.warm(&agent, &cache).await.map_err(|cause| PoolError::Cache { cache, cause })?;
        }
        if agent.version().is_none() {
            let output = self.output_of(&agent, agent.version_command()).await?;
            agent.set_version(&output);
        }
        Ok(agent)
    }

    /// What a command prints when it is confined as the agent would be.
    pub async fn output_of(&self, agent: &Agent, words: Vec<String>) -> Result<String, PoolError> {
        self.admit(agent)?;
        let (mut worker, _) =
            self.start(Purpose { agent: Some(agent), ..Purpose::default() }).await?;
        match worker.exchange::<Reply>(&Job::Run(words), LAST_RESORT).await?.answer {
            Answer::Output(output) => Ok(output),
            Answer::Evidence(_) => Err(PoolError::Silent),
        }
    }

    /// Plays a case once. A twin's sandbox is never kept.
    pub(super) async fn play(
        &self,
        engine: &EngineChoice,
        case: &Case,
        scripts: &Scripts,
        stretch: u32,
        keep: bool,
    ) -> Evidence {
        let purpose = Purpose {
            agent: match engine {
                EngineChoice::Agent(agent) => Some(agent),
                EngineChoice::Emulation(_) => None,
            },
            warms: false,
            spaced: case.user_project.as_ref().is_some_and(|project| project.spaced),
            keep: keep && self.settings.keep,
            copies: false,
        };
        let mut played = self.play_for(purpose, engine, case, scripts, stretch).await;
        let has_overlay = self.project.is_some() && self.obstacle.is_none();
        if has_overlay && played.as_ref().is_ok_and(needs_a_real_copy) {
            let purpose = Purpose { copies: true, ..purpose };
            played = self.play_for(purpose, engine, case, scripts, stretch).await;
        }
        played.unwrap_or_else(Evidence::aborted)
    }

    async fn play_for(
        &self,
        purpose: Purpose<'_>,
        engine: &EngineChoice,
        case: &Case,
        scripts: &Scripts,
        stretch: u32,
    ) -> Result<Evidence, PoolError> {
        let mut worker = match self.take_idle(purpose) {
            Some(worker) => worker,
            None => self.start(purpose).await?.0,
        };
        let scripts = scripts_of(case, scripts);
        let job = Job::Play {
            engine: Cow::Borrowed(engine),
            case: Cow::Borrowed(case),
            scripts,
            stretch,
        };
        let reply: Reply = worker.exchange(&job, deadline(case, purpose.agent)).await?;
        if !reply.spent && !purpose.copies {
            self.idle().push(worker);
        }
        match reply.answer {
            Answer::Evidence(evidence) => Ok(*evidence),
            Answer::Output(_) => Err(PoolError::Silent),
        }
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Worker>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take_idle(&self, purpose: Purpose) -> Option<Worker> {
        let mut idle = self.idle();
        let index = idle.iter().position(|worker| worker.spaced == purpose.spaced)?;
        (purpose.agent.is_none() && !purpose.keep && !purpose.copies)
            .then(|| idle.swap_remove(index))
    }

    fn admit(&self, agent: &Agent) -> Result<(), PoolError> {
        match self.obstacle.clone().filter(|_| agent.confined_only()) {
            Some(obstacle) => Err(PoolError::NeedsConfinement(obstacle)),
            None => Ok(()),
        }
    }

    /// Lets the agent fill its cache in one harmless run, unless it has done so before.
    async fn warm(&self, agent: &Agent, cache: &Path) -> io::Result<()> {
        fs::create_dir_all(cache)?;
        let lock = File::open(cache)?;
        let _lock = tokio::task::spawn_blocking(move || lock.lock().map(|()| lock)).await??;
        let mark = cache.join(".warm");
        if mark.exists() {
            return Ok(());
        }
        let call = ScriptedCall::Shell(ShellCall { shell: "true".into(), dir: None });
        let case =
            Case { turns: vec![Turn { calls: vec![call], ..Turn::default() }], ..Case::default() };
        // The run has no hooks, so its library of them can be empty.
        let scripts = Scripts::from([("lib.sh".into(), String::new())]);
        let purpose = Purpose { agent: Some(agent), warms: true, ..Purpose::default() };
        let engine = EngineChoice::Agent(Box::new(agent.clone()));
        match self.play_for(purpose, &engine, &case, &scripts, 1).await {
            Ok(evidence) if evidence.ending == Ending::Completed => fs::write(mark, ""),
            // An agent that does not run is for the cases to report.
            _ => Ok(()),
        }
    }

    async fn try_confinement(&self) -> Result<(), PoolError> {
        let shadowed = vec![("/usr/bin".into(), "/mnt".into())];
        let setup = Setup {
            confinement: Some(Confinement { shadowed, ..self.base_confinement() }),
            settings: self.settings.clone(),
            project: None,
            verbosity: Verbosity::Quiet,
        };
        Worker::start(&setup, &self.settings.temp, None, false).await.map(drop)
    }

    fn base_confinement(&self) -> Confinement {
        // Each worker mounts over it in a namespace of its own, so one folder serves all.
        Confinement { scratch: self.settings.temp.join("tmp"), ..Confinement::default() }
    }

    async fn start(&self, purpose: Purpose<'_>) -> Result<(Worker, Ready), PoolError> {
        let confined = self.obstacle.is_none();
        // A confined worker's files are in memory, unless they are to be kept or may be many.
        let on_disk = purpose.keep || purpose.copies || !confined;
        let folder = on_disk.then(|| Sandbox::create(&self.settings.temp, purpose.keep));
        let folder = folder.transpose()?;
        let temp = folder.as_ref().map_or(Path::new(PRIVATE_TEMP), Sandbox::root).to_owned();
        let layers = self.project.as_ref().filter(|_| !purpose.warms);
        let project = layers.map(|Layers { view, .. }| {
            let place = match (confined, purpose.spaced) {
                (true, true) => Path::new("/").join(SPACED),
                (true, false) => view.checkout.clone(),
                (false, spaced) => temp.join("copy").join(if spaced { SPACED } else { "project" }),
            };
            (view.clone(), place)
        });
        let mut confinement = confined.then(|| self.confinement(purpose));
        if let Some(confinement) = &mut confinement {
            if let Some((layers, (_, place))) = layers.zip(project.as_ref()) {
                layers.add_to(confinement, place, purpose.copies.then_some(&temp))?;
            }
            confinement.writable.extend(folder.iter().map(|folder| folder.root().to_owned()));
            // The tap puts hookproof itself in the place of the shells.
            if purpose.agent.is_some() && (project.is_some() || self.settings.tap) {
                confinement.readable.push(std::env::current_exe()?);
            }
        }
        let settings = Settings { temp, keep: purpose.keep, ..self.settings.clone() };
        let setup = Setup { confinement, settings, project, verbosity: Verbosity::current() };
        Worker::start(&setup, &self.settings.temp, folder, purpose.spaced).await
    }

    /// What a worker may see, apart from a user's project.
    fn confinement(&self, purpose: Purpose) -> Confinement {
        let mut confinement = self.base_confinement();
        if let Some(agent) = purpose.agent {
            confinement.readable.extend(agent.mounts());
            match agent.cache().filter(|cache| cache.is_dir()) {
                Some(cache) if purpose.warms => confinement.writable.push(cache),
                // Every case gets the warm cache, and none sees what another writes to it.
                Some(cache) => confinement.shadowed.push((cache.clone(), cache)),
                None => {}
            }
        }
        confinement
    }
}

/// The scripts that a case uses.
fn scripts_of(case: &Case, scripts: &Scripts) -> Scripts {
    let names = case.hooks.iter().map(|hook| hook.script.as_str()).chain(["lib.sh"]);
    names.filter_map(|name| Some((name.to_owned(), scripts.get(name)?.clone()))).collect()
}

/// How long a worker gets for a case. A user's hook can stop the worker itself.
fn deadline(case: &Case, agent: Option<&Agent>) -> Duration {
    let Some(project) = &case.user_project else { return LAST_RESORT };
    let step = Duration::from_secs_f64(project.patience * 8.0 + 30.0);
    (step + agent.map_or(Duration::ZERO, Agent::allowance)) * (case.turns.len() as u32 + 2)
}

/// Dropping it ends the worker and all that it started.
struct Worker {
    _group: Group,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    /// Gives the end of what it wrote to stderr, apart from its log.
    complaint: JoinHandle<String>,
    spaced: bool,
    _folder: Option<Sandbox>,
}

impl Worker {
    async fn start(
        setup: &Setup,
        run_folder: &Path,
        folder: Option<Sandbox>,
        spaced: bool,
    ) -> Result<(Self, Ready), PoolError> {
        let owner = folder.as_ref().map_or(run_folder, Sandbox::root);
        let env = BTreeMap::from([(OWNER_VARIABLE.to_owned(), owner.display().to_string())]);
        let mut command = sandbox::command(std::env::current_exe()?, run_folder, &env);
        // A namespace takes all its processes with it. Without one, they have to be found.
        let kills = if setup.confinement.is_some() { Kills::Group } else { Kills::Tree };
        let mut group = Group::spawn(command.arg(SUBCOMMAND), kills)?;
        let child = &mut group.child;
        let (Some(input), Some(output), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(io::Error::other("it has no pipes").into());
        };
        let complaint = tokio::spawn(read_stderr(stderr).in_current_span());
        let output = BufReader::new(output);
        let mut worker = Self { _group: group, input, output, complaint, spaced, _folder: folder };
        let ready = worker.exchange(setup, LAST_RESORT).await?;
        Ok((worker, ready))
    }

    async fn exchange<T: DeserializeOwned>(
        &mut self,
        message: &impl Serialize,
        limit: Duration,
    ) -> Result<T, PoolError> {
        let mut line = serde_json::to_string(message).map_err(io::Error::other)? + "\n";
        let answered = async {
            self.input.write_all(line.as_bytes()).await?;
            line.clear();
            self.output.read_line(&mut line).await
        };
        let answered =
            tokio::time::timeout(limit, answered).await.map_err(|_| PoolError::Silent)?;
        if answered.is_ok() && line.ends_with('\n') {
            return Ok(serde_json::from_str(&line).map_err(io::Error::other)?);
        }
        let complaint = (&mut self.complaint).await.map_err(io::Error::other)?;
        Err(PoolError::Ended(match complaint.trim_start_matches("error: ") {
            "" => "the worker ended early; a hook may have killed its parent".to_owned(),
            text => clip(text, 1000),
        }))
    }
}

/// Passes a worker's log on, and keeps the rest.
async fn read_stderr(stderr: ChildStderr) -> String {
    let (mut lines, rest) = (BufReader::new(stderr).lines(), Tail::default());
    while let Ok(Some(line)) = lines.next_line().await {
        if !logging::forward(&line) {
            rest.push(format!("{line}\n").as_bytes());
        }
    }
    rest.text()
}
