//! An emulation's seams: they record each hook, and never run the tested command.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use async_trait::async_trait;

use super::Expect;
use super::places::lies_in;
use super::trial::{Link, Listed, Played, Start};
use crate::contract::source::{FILE_LIMIT, read_bounded};
use crate::contract::{Call, clip, template};
use crate::dispatch::{Decision, Failure, Reading, Registered, Rules, understand};
use crate::dispatch::{Invocation, Spawner};
use crate::reference::{Executor, Outcome, Real, Reference, Seams, Workspace};
use crate::sandbox::process::Output;
use crate::sandbox::quote;

/// How many characters of a hook's input and of each output are kept.
const EXCERPT: usize = 4000;

pub(super) struct Recorder {
    rules: Arc<Rules>,
    /// The project, and the further folders that the agent's writes may reach.
    writable: Vec<PathBuf>,
    timeout: Duration,
    played: Mutex<Played>,
    /// Apart from `touched`, since the model reads a file ahead of a write too.
    read: AtomicBool,
}

impl Recorder {
    /// The emulation with a new recorder for its seams. The project is the first of `writable`.
    pub fn wire(
        emulation: &Reference,
        writable: Vec<PathBuf>,
        timeout: Duration,
    ) -> (Reference, Arc<Self>) {
        let rules = emulation.rules.clone();
        let recorder = Arc::new(Self {
            rules,
            writable,
            timeout,
            played: Mutex::default(),
            read: false.into(),
        });
        let seams =
            Seams { spawner: recorder.clone(), executor: recorder.clone(), ..Seams::default() };
        (Reference { wiring: Arc::new(move |_| seams.clone()), ..emulation.clone() }, recorder)
    }

    pub fn has_read(&self) -> bool {
        self.read.load(Ordering::Relaxed)
    }

    pub fn forget(&self) {
        *self.played() = Played::default();
        self.read.store(false, Ordering::Relaxed);
    }

    pub fn played(&self) -> MutexGuard<'_, Played> {
        self.played.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) fn listed(hook: &Registered, project: &Path) -> Listed {
    Listed {
        file: hook.file.strip_prefix(project).unwrap_or(&hook.file).display().to_string(),
        line: hook.line,
        dialect: hook.dialect.name().to_owned(),
        event: hook.configured.event.clone(),
        matcher: hook.configured.matcher.clone(),
        command: hook.configured.command.clone(),
    }
}

fn excerpt(bytes: &[u8]) -> String {
    clip(String::from_utf8_lossy(bytes).trim_end(), EXCERPT)
}

#[async_trait]
impl Spawner for Recorder {
    async fn run(&self, mut invocation: Invocation) -> io::Result<Output> {
        let (hook, event) = (invocation.hook.clone(), invocation.event);
        let call = invocation.values.get("call").map(template::as_text);
        let stdin = excerpt(&invocation.stdin);
        let limit = invocation.limits.timeout.min(self.timeout);
        invocation.limits.timeout = limit;
        let began = Instant::now();
        let result = Real.run(invocation).await;
        let took = began.elapsed();
        let Reading { heard, failure } = understand(&hook, event, &result, &self.rules);
        let output = result.as_ref().ok();
        let failure = failure.and_then(|(failure, how)| match failure {
            Failure::Silence if heard.decision.is_none() => None,
            Failure::NotStarted => Some((Link::Started, how)),
            Failure::Garbage => Some((Link::Understood, how)),
            Failure::Timeout => Some((Link::Answered, format!("it gave no answer in {limit:?}"))),
            _ => Some((Link::Answered, how)),
        });
        let decision = heard.decision.map(|(decision, reason)| match decision {
            Decision::Allow => (Expect::Allow, reason),
            Decision::Ask => (Expect::Ask, reason),
            Decision::Deny => (Expect::Deny, reason),
        });
        self.played().starts.push(Start {
            hook: listed(&hook, &self.writable[0]),
            event,
            call,
            stdin,
            stdout: output.map(|output| excerpt(&output.stdout)).unwrap_or_default(),
            stderr: output.map(|output| excerpt(&output.stderr)).unwrap_or_default(),
            code: output.and_then(|output| output.status?.code()),
            took,
            decision,
            rewrite: heard.rewrite,
            context: heard.context,
            failure,
        });
        result
    }
}

#[async_trait]
impl Executor for Recorder {
    async fn execute(&self, call: &Call, workspace: &mut Workspace) -> io::Result<Outcome> {
        match call {
            Call::Shell { command, .. } => {
                self.played().commands.push(clip(command, EXCERPT));
                if let Some(folder) = plain_cd(command) {
                    // Later hooks may follow the shell, so the engine has to know where it is.
                    let command = format!("cd -- {}", quote(&folder));
                    return Real.execute(&Call::Shell { command, dir: None }, workspace).await;
                }
            }
            Call::Write { path, .. } => {
                self.played().touched = true;
                // A hook that formats or checks the file expects to find it.
                if self.writable.iter().any(|folder| lies_in(Path::new(path), folder)) {
                    return Real.execute(call, workspace).await;
                }
            }
            Call::Read { path } => {
                self.read.store(true, Ordering::Relaxed);
                let inside = self.writable.iter().any(|folder| lies_in(Path::new(path), folder));
                let bytes = inside.then(|| read_bounded(Path::new(path), FILE_LIMIT).ok());
                let text = excerpt(&bytes.flatten().unwrap_or_default());
                return Ok(Outcome { text, ..Outcome::default() });
            }
            _ => {}
        }
        Ok(Outcome::default())
    }
}

/// The folder of a command that is `cd FOLDER` and nothing else.
fn plain_cd(command: &str) -> Option<String> {
    let expands = command.contains(['$', '`', '~', '*', ';', '&', '|', '<', '>', '\n']);
    match shlex::split(command.strip_prefix("cd ")?)?.as_slice() {
        [folder] if !expands => Some(folder.clone()),
        _ => None,
    }
}
