//! The trait that an engine implements, and the types in its signatures.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::{Mutex, mpsc, watch};

use crate::contract::{Capability, Feature, Mode, Surface, suggestion};
use crate::dialect::Dialect;
use crate::model::Model;
use crate::sandbox::{self, Tail};

/// Why an engine could not go on. It is shown with the result, and is never a verdict.
pub type EngineError = Box<dyn std::error::Error + Send + Sync>;

/// hookproof cannot tell what state the engine is in. That is no fault of the engine, so the case
/// gets no verdict.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Unreadable(pub String);

/// An agent's process ended in the middle of its work.
#[derive(Debug, thiserror::Error)]
#[error("the agent {what} ({status})")]
pub(crate) struct Exit {
    pub what: &'static str,
    pub status: ExitStatus,
}

impl Exit {
    /// Whether a fault ended it, and not a choice of its own.
    pub fn is_crash(&self) -> bool {
        use nix::libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGKILL, SIGSEGV, SIGSYS, SIGTRAP};
        const RUST_PANIC: i32 = 101;
        // A launcher reports its child's death by a signal as 128 plus the number.
        let signal = self.status.signal().or(self.status.code().map(|code| code - 128));
        let faults = [SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGKILL, SIGSEGV, SIGSYS, SIGTRAP];
        self.status.code() == Some(RUST_PANIC) || signal.is_some_and(|n| faults.contains(&n))
    }
}

/// Something that runs hooks.
///
/// It is played on a tokio runtime of its own, so a method that blocks holds up nothing else. One
/// that is not `async` or not `Send` is a [`BlockingEngine`](crate::BlockingEngine).
#[async_trait]
pub trait Engine: Send + Sync {
    /// Says what the engine is and what it offers.
    fn describe(&self) -> Description;

    /// Starts a session in a sandbox. Many cases may call this at once.
    async fn start(&self, launch: Launch) -> Result<Box<dyn Session>, EngineError>;
}

/// An engine that has started. A session that is dropped without [`Session::stop`] is out of time,
/// and the sandbox ends its processes.
#[async_trait]
pub trait Session: Send {
    /// Takes a prompt, and returns once the engine is idle again.
    async fn prompt(&mut self, prompt: Prompt) -> Result<(), EngineError>;

    /// Ends the session as a user who quits would.
    async fn stop(self: Box<Self>) -> Result<(), EngineError>;
}

/// An engine's name, dialect and features.
#[derive(Debug, Clone)]
pub struct Description {
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) dialect: Dialect,
    pub(crate) surface: Surface,
    pub(crate) features: BTreeSet<Capability>,
    /// Features that the engine has but that cannot be driven or modelled here, with the reason.
    pub(crate) undriven: BTreeMap<Capability, String>,
}

impl Description {
    /// An engine that runs shell calls and nothing else.
    pub fn new(name: impl Into<String>, version: impl Into<String>, dialect: Dialect) -> Self {
        let (name, version) = (name.into(), version.into());
        let (features, undriven) = (BTreeSet::new(), BTreeMap::new());
        Self { name, version, dialect, surface: Surface::Headless, features, undriven }
    }

    /// Declares further features.
    #[must_use]
    pub fn with(mut self, features: impl IntoIterator<Item = Feature>) -> Self {
        self.features.extend(features.into_iter().map(Capability::from));
        self
    }

    /// Declares a feature by its name in `docs/vocabulary.md`. This also reaches those that
    /// [`Feature`] has no variant for. A call to such a tool comes as [`Call::Other`](crate::Call::Other).
    ///
    /// # Errors
    ///
    /// When no feature has this name.
    pub fn with_named(mut self, name: &str) -> Result<Self, EngineError> {
        let Some(feature) = Capability::named(name) else {
            let hint = suggestion(name, Capability::all().map(Capability::name));
            return Err(format!("unknown feature `{name}`{hint}").into());
        };
        self.features.insert(feature);
        Ok(self)
    }

    pub(crate) fn has(&self, feature: impl Into<Capability>) -> bool {
        self.features.contains(&feature.into())
    }

    /// Why nothing that needs this feature can be played, if that is so.
    pub(crate) fn lack(&self, feature: impl Into<Capability>) -> Option<String> {
        let feature = feature.into();
        let what = &feature.entry().phrase;
        (!self.has(feature)).then(|| match self.undriven.get(&feature) {
            Some(why) => format!("hookproof cannot drive {what} here: {why}"),
            None => format!("the engine does not offer {what}"),
        })
    }
}

/// All that an engine is given at its start. What it has not declared keeps its default.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Launch {
    /// The project's root, with the hook config in place.
    pub project: PathBuf,
    /// The folder to start in: the root, or one below it.
    pub cwd: PathBuf,
    /// The sandbox's home folder, which lasts across restarts.
    pub home: PathBuf,
    /// The whole environment for every process that the engine starts.
    pub env: BTreeMap<String, String>,
    /// The scripted model.
    pub model: Model,
    /// The person at the keyboard.
    pub user: User,
    /// How much the engine may do without asking.
    pub mode: Mode,
    /// Programs that the user never lets a shell call run, such as `mkdir`.
    pub deny_rules: Vec<String>,
    /// Whether the project's hooks are trusted.
    pub trust: Trust,
    /// Folders that each hold a further hook config.
    pub hook_dirs: Vec<PathBuf>,
    /// The roots of plugins to load, for an engine that declares `plugins`.
    pub plugins: Vec<PathBuf>,
    /// The folder that stands for `/` in the paths of an administrator's files, for an engine that
    /// declares `managed-hooks`. Most cases have none.
    pub system: Option<PathBuf>,
    /// Stdio MCP servers to start.
    pub mcp_servers: Vec<McpServer>,
    /// Which session this is.
    pub session: SessionId,
    /// Collects the engine's error output for the report.
    pub(crate) stderr: Tail,
    /// The project is a fixture, and not a user's own.
    pub(crate) is_fixture: bool,
}

impl Launch {
    /// A command that starts in [`cwd`](Self::cwd), with [`env`](Self::env) alone, in a process
    /// group of its own. `.into_std()` makes it one of the standard library.
    pub fn command(&self, program: impl AsRef<OsStr>) -> tokio::process::Command {
        sandbox::command(program, &self.cwd, &self.env)
    }
}

/// What the user has said about the project's hooks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Trust {
    /// Store trust for the hooks as they are now, as a user who reviewed them would.
    Grant,
    /// Grant nothing. What an earlier start stored still counts.
    AsStored,
}

/// Which session to start.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum SessionId {
    /// A new one, with an id of the engine's choice.
    New,
    /// A new one with this id.
    Assigned(String),
    /// The one that last ran in this sandbox.
    Resume,
}

/// An MCP server that speaks JSON-RPC lines on its standard streams.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct McpServer {
    /// The name that its tools go by.
    pub name: String,
    /// The program, which takes no arguments.
    pub command: PathBuf,
}

/// A prompt, which the user may interrupt.
#[derive(Debug, Clone)]
pub struct Prompt {
    pub(crate) text: String,
    pub(crate) interrupt: watch::Receiver<Option<Interrupt>>,
    pub(crate) typed: Arc<Mutex<mpsc::UnboundedReceiver<String>>>,
}

impl Prompt {
    /// What the user typed.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Gives the next prompt that the user types while this one is being worked on. Only an engine
    /// that declares the feature `steer` gets any, and [`Session::prompt`] then returns once it has
    /// dealt with those too. Nothing is lost if the future is dropped.
    pub async fn steered(&self) -> String {
        match self.typed.lock().await.recv().await {
            Some(text) => text,
            None => std::future::pending().await,
        }
    }

    /// [`Self::steered`] without waiting: a prompt that the user has typed meanwhile, if any.
    pub fn try_steered(&self) -> Option<String> {
        self.typed.try_lock().ok()?.try_recv().ok()
    }

    /// [`Self::interrupted`] without waiting: how the user has interrupted the turn, if they have.
    pub fn try_interrupted(&self) -> Option<Interrupt> {
        *self.interrupt.borrow()
    }

    /// Completes when the user interrupts the turn, which in most cases is never.
    pub async fn interrupted(&self) -> Interrupt {
        let interrupt =
            self.interrupt.clone().wait_for(Option::is_some).await.ok().and_then(|i| *i);
        match interrupt {
            Some(interrupt) => interrupt,
            None => std::future::pending().await,
        }
    }
}

/// How a turn is cut short. Either way, [`Session::prompt`] then returns `Ok`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Interrupt {
    /// The user cancels the turn.
    Cancel,
    /// The engine is told to terminate, as by SIGTERM. Only [`Session::stop`] follows.
    Terminate,
}

/// What stands behind a [`User`].
#[async_trait]
pub(crate) trait Person: Send + Sync {
    fn is_present(&self) -> bool;
    fn notice(&self, text: &str);
    async fn confirm(&self, question: &str) -> Confirmation;
}

/// The user, as the harness plays them. Send them only what a person would be shown.
#[derive(Clone)]
pub struct User(pub(crate) Arc<dyn Person>);

impl User {
    /// Whether anybody is there to ask.
    pub fn is_present(&self) -> bool {
        self.0.is_present()
    }

    /// Shows a notice.
    pub fn notice(&self, text: &str) {
        self.0.notice(text);
    }

    /// Asks for approval. The question holds the command or the path.
    pub async fn confirm(&self, question: &str) -> Confirmation {
        self.0.confirm(question).await
    }
}

impl fmt::Debug for User {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("User").finish_non_exhaustive()
    }
}

/// The user's answer to a question.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Confirmation {
    /// Go ahead.
    Approved,
    /// Do not.
    Refused,
    /// Run this command in its place.
    Edited(String),
    /// Do not, and tell the model these words. Only an engine that declares the feature
    /// `refusal-words` gets this.
    RefusedWith(String),
}
