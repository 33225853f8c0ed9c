//! A process that plays trials one after another, until one leaves something behind.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::copy;
use super::stage::Stage;
use super::trial::{Played, Trial};
use crate::agent::Agent;
use crate::reference::Reference;
use crate::sandbox::Sandbox;
use crate::sandbox::confine::{self, Confinement};

/// The hidden subcommand that calls [`serve`].
pub(crate) const SUBCOMMAND: &str = "__tester";

/// How long a process that is on its way out gets before it counts as left behind.
const GRACE: Duration = Duration::from_secs(1);

/// The first line of a worker's input. Each later one is a [`Trial`].
#[derive(Serialize, Deserialize)]
pub(super) struct Setup {
    pub confinement: Option<Confinement>,
    /// Where the throw-away project is, or is to be copied to.
    pub project: PathBuf,
    /// The real project, where there is no confinement to shadow it.
    pub copy_of: Option<PathBuf>,
    /// Where sandboxes are made.
    pub temp: PathBuf,
    /// Without it, trials are emulated.
    pub agent: Option<Agent>,
    pub plugins: Vec<String>,
    pub path: String,
    pub env: BTreeMap<String, String>,
    /// Links to make in each HOME, with their targets.
    pub home_links: Vec<(PathBuf, PathBuf)>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Reply {
    pub played: Result<Played, String>,
    /// The worker is no longer clean, and ends.
    pub spent: bool,
}

/// Serves the trials on stdin. The process must have no other thread yet.
pub(crate) fn serve(input: impl BufRead, mut output: impl Write) -> io::Result<()> {
    let mut lines = input.lines();
    let Some(first) = lines.next() else { return Ok(()) };
    let setup: Setup = serde_json::from_str(&first?)?;
    if let Some(confinement) = &setup.confinement {
        confine::enter(confinement)?;
    }
    if let Some(real) = &setup.copy_of {
        copy::copy(real, &setup.project, &setup.temp).map_err(io::Error::other)?;
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let mut worker = Worker { setup, emulations: BTreeMap::new() };
    let clean = worker.fingerprint();
    // An empty line says that the worker is ready.
    output.write_all(b"\n")?;
    output.flush()?;
    for line in lines {
        let played = runtime.block_on(worker.play(&serde_json::from_str(&line?)?));
        let spent = worker.setup.agent.is_some()
            || !played.as_ref().is_ok_and(|played| played.left.is_empty())
            || worker.fingerprint() != clean;
        let played = played.map_err(|error| error.to_string());
        let mut reply = serde_json::to_vec(&Reply { played, spent })?;
        reply.push(b'\n');
        output.write_all(&reply)?;
        output.flush()?;
        if spent {
            break;
        }
    }
    Ok(())
}

struct Worker {
    setup: Setup,
    emulations: BTreeMap<String, Reference>,
}

impl Worker {
    async fn play(&mut self, trial: &Trial) -> io::Result<Played> {
        let setup = &self.setup;
        let sandbox = Sandbox::create(&setup.temp, false).map_err(io::Error::other)?;
        for (name, target) in &setup.home_links {
            let link = sandbox.home().join(name);
            std::fs::create_dir_all(link.parent().unwrap_or(&link))?;
            std::os::unix::fs::symlink(target, link)?;
        }
        let mut env = setup.env.clone();
        for (name, value) in sandbox.env() {
            env.entry(name).or_insert(value);
        }
        let path = trial.path.as_ref().unwrap_or(&setup.path);
        env.insert("PATH".into(), format!("{}:{path}", sandbox.bin().display()));
        let stage =
            Stage { project: &setup.project, sandbox: &sandbox, env, plugins: &setup.plugins };
        if let Some(agent) = &setup.agent {
            return stage.run_live(agent, trial).await;
        }
        if !self.emulations.contains_key(&trial.engine) {
            let mut emulation = Reference::emulating(&trial.engine).map_err(io::Error::other)?;
            emulation.plugins = setup.plugins.iter().map(PathBuf::from).collect();
            // Watching the config would cost each test more than its hook does.
            emulation.turn_reloads_off();
            self.emulations.insert(trial.engine.clone(), emulation);
        }
        let played = stage.emulate(&self.emulations[&trial.engine], trial).await?;
        let grace = if trial.background { Duration::ZERO } else { GRACE };
        Ok(Played { left: leftovers(&sandbox, setup.confinement.is_some(), grace).await, ..played })
    }

    /// Differs after a write to anything that the next trial would see.
    fn fingerprint(&self) -> Vec<u64> {
        if self.setup.confinement.is_none() {
            return vec![copy::fingerprint(&self.setup.project)];
        }
        // Each is backed by a file system of this worker's own, where any change takes an inode.
        let folders = [&self.setup.project, &self.setup.temp, Path::new("/dev/shm")];
        let state = |folder: &Path| {
            let free = nix::sys::statvfs::statvfs(folder).map_or(0, |system| system.files_free());
            [free as _, folder.metadata().map_or(0, |folder| folder.mode().into())]
        };
        folders.into_iter().flat_map(state).collect()
    }
}

async fn leftovers(sandbox: &Sandbox, alone: bool, grace: Duration) -> Vec<String> {
    let deadline = Instant::now() + grace;
    loop {
        let alive = sandbox.processes(alone);
        if alive.is_empty() || Instant::now() >= deadline {
            return alive;
        }
        // They are not this process's children, so nothing tells of their end.
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}
