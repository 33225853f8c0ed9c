//! A command hook's process, and the seam at which a test can watch or change it.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use async_trait::async_trait;
use futures_util::future::BoxFuture;

use crate::contract::Event;
use crate::contract::template::Values;
use crate::dispatch::hook::Registered;
use crate::sandbox::{self, process};

/// One start of one hook.
#[derive(Debug, Clone)]
pub(crate) struct Invocation {
    pub hook: Registered,
    pub event: Event,
    /// What the payload was made from.
    pub values: Values,
    pub stdin: Vec<u8>,
    pub start: Start,
    pub shell: String,
    /// A command that is only an absolute path and plain words needs no shell.
    pub skips_shell: bool,
    pub cwd: PathBuf,
    pub env: BTreeMap<String, String>,
    pub limits: process::Limits,
}

/// What the engine makes of a hook's command.
#[derive(Debug, Clone)]
pub(crate) enum Start {
    AsListed,
    /// The shell gets this line.
    Line(String),
    /// This file is started, with no shell.
    Program(PathBuf),
    /// Nothing is started, for this reason.
    Refused(String),
}

/// One start of a hook that is no process, but a request to a server or a model.
pub(crate) struct Remote {
    pub hook: Registered,
    pub event: Event,
    pub payload: String,
    /// Makes the request once it is awaited.
    pub request: BoxFuture<'static, io::Result<process::Output>>,
}

#[async_trait]
pub(crate) trait Spawner: Send + Sync {
    async fn run(&self, invocation: Invocation) -> io::Result<process::Output>;

    async fn send(&self, remote: Remote) -> io::Result<process::Output> {
        remote.request.await
    }
}

/// Runs the hook as a real process, to its end or its limit.
pub(crate) async fn spawn(invocation: Invocation) -> io::Result<process::Output> {
    let hook = &invocation.hook.configured;
    let (program, arguments) = match (invocation.start, &hook.options.arguments) {
        (Start::Refused(why), _) => return Err(io::Error::other(why)),
        (Start::Program(file), _) if !file.exists() => {
            let why = format!(
                "one word is a path from the config's folder, and there is no {}",
                file.display()
            );
            return Err(io::Error::other(why));
        }
        (Start::Program(file), _) => (file.display().to_string(), Vec::new()),
        (Start::Line(line), _) => (invocation.shell.clone(), vec!["-c".into(), line]),
        (Start::AsListed, Some(arguments)) => (hook.command.clone(), arguments.clone()),
        (Start::AsListed, None) if invocation.skips_shell && is_plain(&hook.command) => {
            let mut words = hook.command.split_whitespace().map(str::to_owned);
            (words.next().unwrap_or_default(), words.collect())
        }
        (Start::AsListed, None) => {
            (invocation.shell.clone(), vec!["-c".into(), hook.command.clone()])
        }
    };
    let mut command = sandbox::command(program, &invocation.cwd, &invocation.env);
    command.args(arguments);
    process::run(&mut command, &invocation.stdin, invocation.limits).await
}

fn is_plain(command: &str) -> bool {
    command.starts_with('/') && sandbox::is_plain_words(command)
}
