//! A hook library with no agent round it.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;

use super::agent_loop::AgentLoop;
use super::blocking::Blocking;
use crate::contract::{Case, Check, Evidence, Surface, Verdict};
use crate::engine::{Description, Engine, EngineError, Launch};
use crate::judge::Judgement;
use crate::run::schedule::{Place, Player};
use crate::run::{Here, Scripts, Settings, gather};

/// A library that loads hooks, runs them and reads their answers, for
/// [`Harness::dispatcher`](crate::Harness::dispatcher).
///
/// hookproof supplies the agent: its loop fires the events, writes their payloads and carries out
/// each [`Decision`]. A case that this loop would decide is `unsupported`.
///
/// Each session has a thread to itself, so the methods may block and the hooks need not be `Send`.
/// [`block_on`](crate::block_on) waits there for a library that is `async`.
pub trait Dispatcher: Send + Sync + 'static {
    /// What the library keeps for one session.
    type Hooks;

    /// Says what the library is. Of its features, only those about configs, kinds of hook and
    /// notices count.
    fn describe(&self) -> Description;

    /// Loads the hooks of the launch's project and home. Many cases may call this at once.
    fn load(&self, launch: Launch) -> Result<Self::Hooks, EngineError>;

    /// Runs the hooks that the event concerns, and says what they come to. An `Err` is an agent
    /// that gives up, so a hook that fails needs a decision like any other.
    fn dispatch(&self, hooks: &mut Self::Hooks, event: &HookEvent)
    -> Result<Decision, EngineError>;
}

/// Something that has happened in the agent, in the dialect's spelling.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct HookEvent {
    /// The name that the config lists its hooks under, such as `PreToolUse`.
    pub name: String,
    /// What a matcher is tried on, which is mostly the tool's name. Some events have nothing.
    pub subject: Option<String>,
    /// The hooks' input.
    pub payload: serde_json::Value,
    /// The folder that the agent's shell is in.
    pub cwd: PathBuf,
}

/// What all the hooks of one event come to.
#[derive(Debug, Clone)]
pub struct Decision {
    pub(super) stance: Stance,
    pub(super) rewrite: Option<String>,
    pub(super) context: Vec<String>,
}

/// In rising order of strictness, each with its reason.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stance {
    Proceed,
    Ask(String),
    Deny(String),
}

impl Decision {
    /// No hook objects.
    pub fn proceed() -> Self {
        Self { stance: Stance::Proceed, rewrite: None, context: Vec::new() }
    }

    /// The call or the prompt is stopped. On the stop event, the model has to go on.
    pub fn deny(reason: impl Into<String>) -> Self {
        Self { stance: Stance::Deny(reason.into()), ..Self::proceed() }
    }

    /// The call runs only if the user approves.
    pub fn ask(reason: impl Into<String>) -> Self {
        Self { stance: Stance::Ask(reason.into()), ..Self::proceed() }
    }

    /// Gives a command, if there is one, to run in place of the model's.
    #[must_use]
    pub fn with_rewrite(self, command: Option<String>) -> Self {
        Self { rewrite: command, ..self }
    }

    /// Adds texts for the model.
    #[must_use]
    pub fn with_context(mut self, texts: impl IntoIterator<Item = String>) -> Self {
        self.context.extend(texts);
        self
    }
}

pub(crate) fn player_for(dispatcher: impl Dispatcher) -> Player {
    let description = dispatcher.describe();
    let real = Arc::new(Blocking::new(AgentLoop::round(dispatcher)));
    let bare = Arc::new(Blocking::new(AgentLoop::round(NoLibrary(description))));
    // The surface is what keeps the loop's own cases from being played.
    let description = Description { surface: Surface::Dispatcher, ..real.describe() };
    Player::new(description, InOurLoop { real, bare })
}

/// The loop with the vendor's dispatcher in it, and with none.
struct InOurLoop {
    real: Arc<dyn Engine>,
    bare: Arc<dyn Engine>,
}

#[async_trait]
impl Place for InOurLoop {
    /// A verdict that the loop also gets with no library in it says nothing about the library.
    async fn gather(
        &self,
        case: &Case,
        scripts: &Scripts,
        settings: &Settings,
    ) -> (Evidence, Judgement) {
        let here = Here { engine: &self.real, scripts, settings };
        let (evidence, judgement) = gather(&here, case).await;
        if !matches!(judgement.verdict, Verdict::Pass | Verdict::Observed) || needs_a_hook(case) {
            return (evidence, judgement);
        }
        let settings = &Settings { keep: false, ..settings.clone() };
        let (bare_evidence, bare) =
            gather(&Here { engine: &self.bare, scripts, settings }, case).await;
        if bare_evidence.was_aborted() {
            return (bare_evidence, bare);
        }
        if (bare.verdict, &bare.value) != (judgement.verdict, &judgement.value) {
            return (evidence, judgement);
        }
        let message = "hookproof's own loop gets this result with no dispatcher at all".into();
        (evidence, Judgement { verdict: Verdict::Unsupported, message, ..Judgement::default() })
    }
}

/// Whether the case can neither pass nor give a value unless a hook runs.
fn needs_a_hook(case: &Case) -> bool {
    let of_twin = case.twin.iter().flat_map(|twin| &twin.control);
    let mut checks = case.control.iter().chain(&case.ready).chain(&case.expect).chain(of_twin);
    checks.any(|check| matches!(check, Check::Hook(runs) if runs.times != Some(0)))
}

/// A dispatcher that runs no hook.
struct NoLibrary(Description);

impl Dispatcher for NoLibrary {
    type Hooks = ();

    fn describe(&self) -> Description {
        self.0.clone()
    }

    fn load(&self, _: Launch) -> Result<(), EngineError> {
        Ok(())
    }

    fn dispatch(&self, (): &mut (), _: &HookEvent) -> Result<Decision, EngineError> {
        Ok(Decision::proceed())
    }
}
