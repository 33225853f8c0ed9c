//! The places where the reference meets the outside: config files, hook processes and tools. The
//! user and the model are the launch's own.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;

use super::Context;
use super::config::{self};
use super::tools::{self, Outcome, Workspace};
use crate::contract::template::Values;
use crate::contract::{Call, Event};
use crate::dispatch::{Loaded, Registered};
use crate::sandbox::{self, process};

#[derive(Clone)]
pub(crate) struct Seams {
    pub config: Arc<dyn ConfigSource>,
    pub spawner: Arc<dyn Spawner>,
    pub executor: Arc<dyn Executor>,
}

impl Default for Seams {
    fn default() -> Self {
        Self { config: Arc::new(Real), spawner: Arc::new(Real), executor: Arc::new(Real) }
    }
}

pub(crate) trait ConfigSource: Send + Sync {
    fn load(&self, context: &Context) -> Loaded;
}

/// One start of one hook.
#[derive(Debug, Clone)]
pub(crate) struct Invocation {
    pub hook: Registered,
    pub event: Event,
    /// What the payload was made from.
    pub values: Values,
    pub stdin: Vec<u8>,
    pub shell: String,
    pub cwd: PathBuf,
    pub env: BTreeMap<String, String>,
    pub limits: process::Limits,
}

#[async_trait]
pub(crate) trait Spawner: Send + Sync {
    async fn run(&self, invocation: Invocation) -> io::Result<process::Output>;
}

#[async_trait]
pub(crate) trait Executor: Send + Sync {
    async fn execute(&self, call: &Call, workspace: &mut Workspace) -> io::Result<Outcome>;
}

/// The disk, real processes and real tools.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Real;

impl ConfigSource for Real {
    fn load(&self, context: &Context) -> Loaded {
        config::load(context)
    }
}

#[async_trait]
impl Spawner for Real {
    async fn run(&self, invocation: Invocation) -> io::Result<process::Output> {
        let hook = &invocation.hook.configured;
        let (program, arguments) = match &hook.options.arguments {
            Some(arguments) => (&hook.command, arguments.clone()),
            None => (&invocation.shell, vec!["-c".into(), hook.command.clone()]),
        };
        let mut command = sandbox::command(program, &invocation.cwd, &invocation.env);
        command.args(arguments);
        process::run(&mut command, &invocation.stdin, invocation.limits).await
    }
}

#[async_trait]
impl Executor for Real {
    async fn execute(&self, call: &Call, workspace: &mut Workspace) -> io::Result<Outcome> {
        tools::execute(call, workspace).await
    }
}
