//! A process that plays cases one after another, until one leaves something behind.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;

use super::probes::LiveProbe;
use super::protocol::{Answer, EngineChoice, Job, Ready, Reply, Setup};
use super::user_project::StagedProject;
use crate::agent::Agent;
use crate::contract::{Case, Ending, Evidence};
use crate::engine::Engine;
use crate::reference::Reference;
use crate::run::gather::{Here, Play, PlayError};
use crate::run::settings::{Scripts, Settings};
use crate::sandbox::process::{self, Limits};
use crate::sandbox::{self, Sandbox, confine, orphans};

/// Serves the jobs on `input`. The process must have no other thread yet.
pub(crate) fn serve(input: impl BufRead, mut output: impl Write) -> io::Result<()> {
    let mut lines = input.lines();
    let Some(first) = lines.next() else { return Ok(()) };
    let setup: Setup = serde_json::from_str(&first?)?;
    crate::logging::start(setup.verbosity);
    let (mut worker, ready) = Worker::start(setup)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let clean = worker.fingerprint();
    send(&mut output, &ready)?;
    for line in lines {
        let reply = match serde_json::from_str(&line?)? {
            Job::Run(words) => {
                Reply { answer: Answer::Output(runtime.block_on(worker.run(&words))?), spent: true }
            }
            Job::Play { engine, case, scripts, stretch } => {
                let played = runtime.block_on(worker.play(&engine, &case, &scripts, stretch));
                let evidence = played.unwrap_or_else(Evidence::aborted);
                let spent = !worker.can_go_on(&engine, &evidence)
                    || worker.fingerprint() != clean
                    || worker.project.as_mut().is_some_and(|one| one.restore_copy().is_err());
                Reply { answer: Answer::Evidence(Box::new(evidence)), spent }
            }
        };
        send(&mut output, &reply)?;
        if reply.spent {
            break;
        }
    }
    Ok(())
}

fn send(output: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    output.write_all(&line)?;
    output.flush()
}

struct Worker {
    settings: Settings,
    confined: bool,
    project: Option<StagedProject>,
    emulations: BTreeMap<String, Reference>,
}

impl Worker {
    fn start(setup: Setup) -> io::Result<(Self, Ready)> {
        let confined = setup.confinement.is_some();
        match &setup.confinement {
            Some(confinement) => confine::enter(confinement)?,
            None => orphans::adopt()?,
        }
        let (project, ways_out) = match setup.project {
            None => (None, Vec::new()),
            Some((view, root)) if confined => {
                (Some(StagedProject::shadowed(&view, &root)), Vec::new())
            }
            Some((view, root)) => {
                let (project, ways_out) =
                    StagedProject::copied(view, &root).map_err(io::Error::other)?;
                (Some(project), ways_out)
            }
        };
        let worker =
            Self { settings: setup.settings, confined, project, emulations: BTreeMap::new() };
        Ok((worker, Ready { ways_out }))
    }

    async fn run(&self, words: &[String]) -> io::Result<String> {
        let (program, arguments) =
            words.split_first().ok_or_else(|| io::Error::other("no program"))?;
        let sandbox = Sandbox::create(&self.settings.temp, false).map_err(io::Error::other)?;
        let mut command = sandbox::command(program, sandbox.root(), &sandbox.env());
        let limits = Limits::within(Duration::from_secs(60));
        let output = process::run(command.args(arguments), b"", limits).await?;
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    async fn play(
        &mut self,
        engine: &EngineChoice,
        case: &Case,
        scripts: &Scripts,
        stretch: u32,
    ) -> Result<Evidence, PlayError> {
        match (engine, &self.project) {
            (EngineChoice::Agent(agent), None) => {
                self.play_fixture(agent, case, scripts, stretch).await
            }
            (EngineChoice::Agent(agent), Some(project)) => {
                project.play_live(agent, case, &self.settings).await
            }
            (EngineChoice::Emulation(name), Some(project)) => {
                if !self.emulations.contains_key(name) {
                    let mut emulation = Reference::emulating(name)?;
                    // Watching the config would cost each test more than its hook does.
                    emulation.turn_reloads_off();
                    self.emulations.insert(name.clone(), emulation);
                }
                project.emulate(&self.emulations[name], case, &self.settings).await
            }
            (EngineChoice::Emulation(_), None) => Err("the worker has no project".into()),
        }
    }

    async fn play_fixture(
        &self,
        agent: &Agent,
        case: &Case,
        scripts: &Scripts,
        stretch: u32,
    ) -> Result<Evidence, PlayError> {
        let engine: Arc<dyn Engine> = Arc::new(agent.clone());
        let settings = Settings { allowance: agent.allowance(), ..self.settings.clone() };
        let here = Here { engine: &engine, scripts, settings: &settings };
        if !settings.tap {
            return Ok(here.once(case, stretch).await);
        }
        let dialect = engine.describe().dialect;
        here.with_probe(case, stretch, Arc::new(LiveProbe::beside_journal(dialect)?)).await
    }

    /// An agent always gets a fresh worker, since it leaves more than can be checked for.
    fn can_go_on(&self, engine: &EngineChoice, evidence: &Evidence) -> bool {
        matches!(engine, EngineChoice::Emulation(_))
            && !self.settings.keep
            && !matches!(evidence.ending, Ending::Aborted(_))
            && evidence.last_sample().is_some_and(|sample| sample.alive.is_empty())
    }

    /// In a confinement, differs after a write to anything that the next case would see.
    fn fingerprint(&self) -> Vec<Option<(u64, u32)>> {
        let Some(project) = self.project.as_ref().filter(|_| self.confined) else {
            return Vec::new();
        };
        [project.root(), &self.settings.temp, Path::new("/dev/shm")].map(file_system_state).into()
    }
}

/// For a file system of this worker's own, where any change takes an inode.
fn file_system_state(folder: &Path) -> Option<(u64, u32)> {
    let free_inodes = nix::sys::statvfs::statvfs(folder).ok()?.files_free();
    #[allow(clippy::useless_conversion, reason = "the type is narrower on macOS")]
    Some((free_inodes.into(), folder.metadata().ok()?.mode()))
}
