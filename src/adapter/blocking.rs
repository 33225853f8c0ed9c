//! An engine that is not `async`, or whose sessions are not `Send`.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use async_trait::async_trait;
use tokio::sync::mpsc;

use super::executor::{self, STACK_SIZE};
use crate::engine::{Description, Engine, EngineError, Launch, Prompt, Session};
use crate::model::{Message, ModelError, Part, Script};

/// An [`Engine`] without `async`, for [`Harness::blocking`](crate::Harness::blocking).
///
/// Each session has a thread to itself from start to stop, so it may block and need not be `Send`.
/// [`block_on`](crate::block_on) waits there for the model, the user, or a future of your own.
pub trait BlockingEngine: Send + Sync + 'static {
    /// What the engine keeps between prompts.
    type Session;

    /// Says what the engine is and what it offers.
    fn describe(&self) -> Description;

    /// Starts a session in a sandbox. Many cases may call this at once.
    fn start(&self, launch: Launch) -> Result<Self::Session, EngineError>;

    /// Takes a prompt, and returns once the engine is idle again. When the user interrupts the
    /// turn, the model answers with an error and [`Prompt::try_interrupted`] says how.
    fn prompt(&self, session: &mut Self::Session, prompt: Prompt) -> Result<(), EngineError>;

    /// Ends the session as a user who quits would.
    fn stop(&self, session: Self::Session) -> Result<(), EngineError> {
        drop(session);
        Ok(())
    }
}

/// A blocking engine as an `Engine`, which never blocks its caller.
pub(crate) struct Blocking<E> {
    engine: Arc<E>,
    description: Description,
}

impl<E: BlockingEngine> Blocking<E> {
    pub fn new(engine: E) -> Self {
        Self { description: engine.describe(), engine: Arc::new(engine) }
    }
}

enum Order {
    Prompt(Prompt),
    Stop,
}

type Outcome = Result<(), EngineError>;

#[async_trait]
impl<E: BlockingEngine> Engine for Blocking<E> {
    fn describe(&self) -> Description {
        self.description.clone()
    }

    async fn start(&self, launch: Launch) -> Result<Box<dyn Session>, EngineError> {
        let (orders, inbox) = std::sync::mpsc::channel();
        let (outbox, outcomes) = mpsc::unbounded_channel();
        let engine = self.engine.clone();
        thread::Builder::new().name("engine".into()).stack_size(STACK_SIZE).spawn(move || {
            // Nobody listens to a session that is out of time.
            let report = |outcome| drop(outbox.send(outcome));
            report(serve(&*engine, launch, inbox, report));
        })?;
        let mut session = Remote { orders, outcomes };
        session.outcome().await?;
        Ok(Box::new(session))
    }
}

/// One session's thread. It reports each step but the last, whose outcome it returns.
fn serve(
    engine: &impl BlockingEngine,
    mut launch: Launch,
    orders: impl IntoIterator<Item = Order>,
    report: impl Fn(Outcome),
) -> Outcome {
    let runtime = executor::prepare()?;
    let _context = runtime.enter();
    let model = Arc::new(Interruptible { inner: launch.model.script, turn: Mutex::default() });
    launch.model.script = model.clone();
    let mut session = engine.start(launch)?;
    report(Ok(()));
    for order in orders {
        let Order::Prompt(prompt) = order else { return engine.stop(session) };
        *model.turn() = Some(prompt.clone());
        let outcome = engine.prompt(&mut session, prompt);
        *model.turn() = None;
        report(outcome);
    }
    Ok(())
}

/// The harness's end of a session's thread. Dropping it ends that thread, unless it is stuck.
struct Remote {
    orders: std::sync::mpsc::Sender<Order>,
    outcomes: mpsc::UnboundedReceiver<Outcome>,
}

impl Remote {
    async fn order(&mut self, order: Order) -> Outcome {
        // If the thread is gone, the lack of an outcome says so.
        let _ = self.orders.send(order);
        self.outcome().await
    }

    async fn outcome(&mut self) -> Outcome {
        match self.outcomes.recv().await {
            Some(outcome) => outcome,
            // Only a panic ends the thread without a word, and it has printed its message.
            None => std::panic::resume_unwind(Box::new("the engine panicked")),
        }
    }
}

#[async_trait]
impl Session for Remote {
    async fn prompt(&mut self, prompt: Prompt) -> Outcome {
        self.order(Order::Prompt(prompt)).await
    }

    async fn stop(mut self: Box<Self>) -> Outcome {
        self.order(Order::Stop).await
    }
}

/// The model leaves a request open once the turn is interrupted. An `async` engine then drops the
/// request, but a blocking one has to be woken.
struct Interruptible {
    inner: Arc<dyn Script>,
    turn: Mutex<Option<Prompt>>,
}

impl Interruptible {
    fn turn(&self) -> MutexGuard<'_, Option<Prompt>> {
        self.turn.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Script for Interruptible {
    async fn reply(&self, conversation: &[Message]) -> Result<Vec<Part>, ModelError> {
        let Some(prompt) = self.turn().clone() else { return self.inner.reply(conversation).await };
        tokio::select! {
            // The model goes first, so that a request made after the interrupt is on record.
            biased;
            reply = self.inner.reply(conversation) => reply,
            _ = prompt.interrupted() => Err(ModelError),
        }
    }

    fn overhear(&self, request: &[Message]) {
        self.inner.overhear(request);
    }
}
