//! Plays an `async` engine on a runtime of its own.

use std::io;
use std::sync::Arc;

use async_trait::async_trait;
use tokio::runtime::{Handle, Runtime};
use tokio::sync::oneshot;

use super::executor;
use crate::contract::{Case, Evidence};
use crate::engine::{Description, Engine, EngineError, Launch, Prompt, Session};
use crate::judge::Judgement;
use crate::run::schedule::{Place, Player};
use crate::run::{Here, Play, Scripts, Settings, gather};

/// A vendor's engine. Each play gets a new runtime, so threads that are stuck cost only that play.
pub(crate) struct Isolated {
    engine: Arc<dyn Engine>,
    description: Description,
}

impl Isolated {
    pub fn new(engine: impl Engine + 'static) -> Self {
        Self { description: engine.describe(), engine: Arc::new(engine) }
    }

    pub fn describe(&self) -> &Description {
        &self.description
    }

    pub fn into_player(self) -> Player {
        Player::new(self.description.clone(), self)
    }

    /// The engine for one play.
    pub(super) fn guest(&self) -> io::Result<Arc<dyn Engine>> {
        let (engine, description) = (self.engine.clone(), self.description.clone());
        Ok(Arc::new(Guest { engine, description, runtime: Some(executor::runtime()?) }))
    }
}

#[async_trait]
impl Place for Isolated {
    async fn gather(
        &self,
        case: &Case,
        scripts: &Scripts,
        settings: &Settings,
    ) -> (Evidence, Judgement) {
        gather(&Plays { isolated: self, scripts, settings }, case).await
    }
}

struct Plays<'a> {
    isolated: &'a Isolated,
    scripts: &'a Scripts,
    settings: &'a Settings,
}

impl Play for Plays<'_> {
    async fn once(&self, case: &Case, stretch: u32) -> Evidence {
        let Self { isolated, scripts, settings } = *self;
        match isolated.guest() {
            Ok(engine) => Here { engine: &engine, scripts, settings }.once(case, stretch).await,
            Err(cause) => Evidence::aborted(format!("could not start a runtime: {cause}")),
        }
    }
}

struct Guest {
    engine: Arc<dyn Engine>,
    description: Description,
    /// Present until the guest is dropped.
    runtime: Option<Runtime>,
}

#[async_trait]
impl Engine for Guest {
    fn describe(&self) -> Description {
        self.description.clone()
    }

    async fn start(&self, launch: Launch) -> Result<Box<dyn Session>, EngineError> {
        let runtime = self.runtime.as_ref().expect("the guest is alive").handle().clone();
        let engine = self.engine.clone();
        let session = run_on(&runtime, async move { engine.start(launch).await }).await??;
        Ok(Box::new(GuestSession { session: Some(session), runtime }))
    }
}

impl Drop for Guest {
    fn drop(&mut self) {
        // An ordinary drop would wait for a thread that may never end.
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

struct GuestSession {
    /// Absent while the engine's thread has it.
    session: Option<Box<dyn Session>>,
    runtime: Handle,
}

impl GuestSession {
    fn take(&mut self) -> Result<Box<dyn Session>, EngineError> {
        self.session.take().ok_or_else(|| "the session never came back from a prompt".into())
    }
}

#[async_trait]
impl Session for GuestSession {
    async fn prompt(&mut self, prompt: Prompt) -> Result<(), EngineError> {
        let mut session = self.take()?;
        let work = async move { (session.prompt(prompt).await, session) };
        let (outcome, session) = run_on(&self.runtime, work).await?;
        self.session = Some(session);
        outcome
    }

    async fn stop(mut self: Box<Self>) -> Result<(), EngineError> {
        let session = self.take()?;
        run_on(&self.runtime, async move { session.stop().await }).await?
    }
}

impl Drop for GuestSession {
    fn drop(&mut self) {
        // Its own `drop` can block too.
        if let Some(session) = self.session.take() {
            self.runtime.spawn_blocking(move || drop(session));
        }
    }
}

/// Does the work on a thread of the runtime. Dropping this future drops the work at its next
/// `.await`, and a panic of the work is one of this future.
async fn run_on<T: Send + 'static>(
    runtime: &Handle,
    work: impl Future<Output = T> + Send + 'static,
) -> Result<T, EngineError> {
    let (_wanted, unwanted) = oneshot::channel::<()>();
    let finished = runtime.spawn_blocking(move || {
        Handle::current().block_on(async {
            tokio::select! {
                biased;
                _ = unwanted => None,
                outcome = work => Some(outcome),
            }
        })
    });
    match finished.await {
        Ok(outcome) => Ok(outcome.expect("the work is wanted while this future lives")),
        Err(error) => std::panic::resume_unwind(error.try_into_panic()?),
    }
}
