//! The places where the reference meets the outside: config files, hook processes and tools. The
//! user and the model are the launch's own.

use std::io;
use std::sync::Arc;

use async_trait::async_trait;

use super::config::ConfigSource;
use super::context::Context;
use super::tools::{self, Executor, Outcome, Workspace};
use crate::contract::Call;
use crate::dispatch::{self, Invocation, Loaded, Spawner};
use crate::sandbox::process::Output;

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

/// The disk, real processes and real tools.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Real;

impl ConfigSource for Real {
    fn load(&self, context: &Context) -> Loaded {
        context.rules.loader(&context.engine.dialect).load(&context.site())
    }
}

#[async_trait]
impl Spawner for Real {
    async fn run(&self, invocation: Invocation) -> io::Result<Output> {
        dispatch::spawn(invocation).await
    }
}

#[async_trait]
impl Executor for Real {
    async fn execute(&self, call: &Call, workspace: &mut Workspace) -> io::Result<Outcome> {
        tools::execute(call, workspace).await
    }
}
