//! Starts workers, and keeps those that are still clean for the next trial.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};

use super::reach::{Reach, path_without};
use super::trial::{Played, Trial};
use super::worker::{Reply, SUBCOMMAND, Setup};
use super::{Reader, TestFile, copy};
use crate::contract::clip;
use crate::run::worker::Fenced;
use crate::sandbox::confine::{Confinement, PRIVATE_TEMP};
use crate::sandbox::process::{Group, Kills};
use crate::sandbox::{self, OWNER_VARIABLE, Sandbox};

/// Where the project is for the stress that asks for spaces.
const SPACED: &str = "my projects/the project";

/// How trials are kept from the real project.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Isolation {
    /// Confined, with a throw-away layer over this folder: the project, or one copy of it.
    Shadow(PathBuf),
    /// In a copy for each worker, because this stands in the way of confinement.
    Unconfined(String),
}

/// A project, and all that its trials have in common.
pub(crate) struct Ground {
    pub project: PathBuf,
    pub isolation: Isolation,
    /// The run's own folder.
    temp: PathBuf,
    plugins: Vec<String>,
    env: BTreeMap<String, String>,
    path: String,
    readable: Vec<PathBuf>,
    home_links: Vec<(PathBuf, PathBuf)>,
    /// Clean workers for emulations, each with whether its project has the path with spaces.
    idle: RefCell<Vec<(bool, Worker)>>,
}

impl Ground {
    /// Finds out what hooks need to read, and how well this machine can isolate them.
    pub async fn prepare(
        project: &Path,
        file: &TestFile,
        readers: &[Reader],
        temp: &Path,
    ) -> io::Result<Self> {
        let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        let path = std::env::var("PATH").unwrap_or_else(|_| "/usr/bin:/bin".into());
        let path = path.split(':').filter(|folder| folder.starts_with('/'));
        let path = path.collect::<Vec<_>>().join(":");
        let mut reach = Reach::new(project, home.clone());
        reach.add_search_path(&path);
        reach.add_project();
        let hooks = readers.iter().flat_map(|reader| &reader.loaded.hooks);
        hooks.for_each(|hook| reach.add_command(&hook.configured.command));
        let mut readable = reach.into_paths();
        let mut home_links = Vec::new();
        for (key, given) in [("readable", &file.readable), ("plugins", &file.plugins)] {
            for text in given {
                let in_home = text.strip_prefix("~/").zip(home.as_ref());
                let full =
                    in_home.map_or_else(|| project.join(text), |(rest, home)| home.join(rest));
                let real = full.canonicalize().map_err(|cause| {
                    io::Error::other(format!("{}: `{key}` names `{text}`: {cause}", file.name))
                })?;
                home_links.extend(in_home.map(|(rest, _)| (rest.into(), real.clone())));
                readable.extend(Some(real).filter(|real| !real.starts_with(project)));
            }
        }
        let mut ground = Self {
            project: project.to_owned(),
            isolation: Isolation::Shadow(project.to_owned()),
            temp: temp.to_owned(),
            plugins: file.plugins.clone(),
            env: file.env.clone(),
            path,
            readable,
            home_links,
            idle: RefCell::default(),
        };
        ground.settle().await?;
        Ok(ground)
    }

    /// Takes the best isolation with which a worker starts.
    async fn settle(&mut self) -> io::Result<()> {
        let mut started = self.start(None, false).await;
        if started.is_err() {
            self.isolation = match crate::run::worker::can_confine(&self.temp).await {
                Err(obstacle) => Isolation::Unconfined(obstacle),
                // An overlay takes no folder with mounts in it, and not every file system.
                Ok(()) => {
                    let copied = self.temp.join("copy");
                    copy::copy(&self.project, &copied, &self.temp).map_err(io::Error::other)?;
                    Isolation::Shadow(copied)
                }
            };
            started = self.start(None, false).await;
        }
        self.idle.get_mut().push((false, started?));
        Ok(())
    }

    /// Makes a PATH that has everything but `jq`. It must come before the first trial.
    pub(super) fn path_without_jq(&mut self) -> io::Result<String> {
        let folder = self.temp.join("no-jq");
        let path = path_without("jq", &self.path, &folder)?;
        self.readable.push(folder);
        self.idle.get_mut().clear();
        Ok(path)
    }

    /// Plays a trial on this agent, or else on the emulation that it names.
    pub(super) async fn play(&self, agent: Option<&Fenced>, trial: &Trial) -> io::Result<Played> {
        let kept = |idle: &mut Vec<(bool, Worker)>| {
            let index = idle.iter().position(|(spaced, _)| *spaced == trial.spaced)?;
            Some(idle.swap_remove(index).1)
        };
        let kept = agent.is_none().then(|| kept(&mut self.idle.borrow_mut())).flatten();
        let mut worker = match kept {
            Some(worker) => worker,
            None => self.start(agent, trial.spaced).await?,
        };
        // The worker keeps each deadline itself. This one is for a worker that a hook has stopped.
        let allowance = agent.map_or(Duration::ZERO, |fenced| fenced.agent.allowance());
        let step = trial.timeout * 8 + allowance + Duration::from_secs(30);
        let limit = step * (trial.steps.len() as u32 + 2);
        let line = tokio::time::timeout(limit, worker.exchange(trial)).await;
        let line = line.map_err(|_| io::Error::other("the worker stopped answering"))??;
        let Reply { played, spent } = serde_json::from_str(&line)?;
        if !spent {
            self.idle.borrow_mut().push((trial.spaced, worker));
        }
        played.map_err(io::Error::other)
    }

    async fn start(&self, agent: Option<&Fenced>, spaced: bool) -> io::Result<Worker> {
        let mut setup = Setup {
            confinement: None,
            project: self.project.clone(),
            copy_of: None,
            temp: PRIVATE_TEMP.into(),
            agent: agent.map(|fenced| fenced.agent.clone()),
            plugins: self.plugins.clone(),
            path: self.path.clone(),
            env: self.env.clone(),
            home_links: self.home_links.clone(),
        };
        let mut folder = None;
        match &self.isolation {
            Isolation::Shadow(lower) => {
                let given = agent.and_then(|fenced| fenced.confinement.clone());
                let mut confinement: Confinement = given.unwrap_or_default();
                // Each worker mounts over it in a namespace of its own, so one folder serves all.
                confinement.scratch = self.temp.join("tmp");
                confinement.readable.extend(self.readable.iter().cloned());
                confinement.readable.extend(agent.iter().flat_map(|fenced| fenced.agent.mounts()));
                if spaced {
                    // A config may name its scripts by the project's own path.
                    confinement.readable.push(self.project.clone());
                    setup.project = Path::new("/").join(SPACED);
                }
                confinement.shadowed.push((lower.clone(), setup.project.clone()));
                setup.confinement = Some(confinement);
            }
            Isolation::Unconfined(obstacle) if agent.is_some() => {
                return Err(io::Error::other(obstacle.clone()));
            }
            Isolation::Unconfined(_) => {
                let own =
                    folder.insert(Sandbox::create(&self.temp, false).map_err(io::Error::other)?);
                setup.project = own.root().join(if spaced { SPACED } else { "project" });
                setup.copy_of = Some(self.project.clone());
                setup.temp = own.root().join("tmp");
            }
        }
        let owner = folder.as_ref().map_or(self.temp.as_path(), Sandbox::root);
        let env = BTreeMap::from([(OWNER_VARIABLE.to_owned(), owner.display().to_string())]);
        let mut command = sandbox::command(std::env::current_exe()?, &self.temp, &env);
        let mut group = Group::spawn(command.arg(SUBCOMMAND), Kills::Group)?;
        let pipes = group.child.stdin.take().zip(group.child.stdout.take());
        let (input, output) = pipes.ok_or_else(|| io::Error::other("the worker has no pipes"))?;
        let mut worker = Worker { group, input, output: BufReader::new(output), _folder: folder };
        worker.exchange(&setup).await?;
        Ok(worker)
    }
}

/// Dropping it ends the worker and all that it started.
struct Worker {
    group: Group,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    _folder: Option<Sandbox>,
}

impl Worker {
    async fn exchange(&mut self, message: &impl serde::Serialize) -> io::Result<String> {
        let mut line = serde_json::to_string(message)? + "\n";
        let sent = self.input.write_all(line.as_bytes()).await;
        line.clear();
        if sent.is_ok() && self.output.read_line(&mut line).await.is_ok() && line.ends_with('\n') {
            return Ok(line);
        }
        let mut complaint = String::new();
        if let Some(stderr) = &mut self.group.child.stderr {
            // Whatever could be read is all that there is to say.
            let _ = stderr.take(4096).read_to_string(&mut complaint).await;
        }
        Err(io::Error::other(match complaint.trim().trim_start_matches("error: ") {
            "" => "the worker ended early; a hook may have killed its parent".to_owned(),
            text => clip(text, 1000),
        }))
    }
}
