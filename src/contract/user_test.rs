//! The parts of a case that only a user's own test has. A clause's file cannot hold them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Capability, Stress, Turn};

/// How the user's folder is staged, in place of a fixture.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct UserProject {
    /// How many seconds an emulation waits for a hook, where the engine would wait longer.
    pub patience: f64,
    /// The project is reached by a path with spaces.
    pub spaced: bool,
    /// `jq` is not on PATH.
    pub without_jq: bool,
    /// The hooks are taken out.
    pub without_hooks: bool,
    /// Variables for this test alone.
    pub env: BTreeMap<String, String>,
    /// Commands that run beside the session.
    pub services: Vec<String>,
    /// The engine is started in a mode that asks, if a hook fires only there.
    pub picks_mode: bool,
    /// The condition under which a deny is repeated.
    pub stress: Option<Stress>,
}

/// What a test sets up round one turn's prompt and call.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct TurnScene {
    /// A command that runs once the turn's files are in place.
    pub setup: Option<String>,
    /// The turn's action, in place of its prompt. The prompt follows, and shows what hooks added.
    pub event: Option<SessionEvent>,
    /// A subagent of this type makes the turn's call.
    pub agent: Option<String>,
    /// What the call returns where it is not really made: a text, or the whole result.
    pub output: Option<Value>,
    /// Its exit code there.
    pub exit: Option<u8>,
    /// What the model says whenever it has no more calls.
    pub says: Option<String>,
    /// The model's first reply to each hook that asks it. Later ones have no objection.
    pub judge: Option<String>,
}

impl TurnScene {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// Something that happens to a session between two prompts.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum SessionEvent {
    Resume,
    Clear,
    Compact,
    /// An event by the engine's own name, with the fields of its payload.
    Named {
        name: String,
        input: Map<String, Value>,
    },
}

impl SessionEvent {
    pub fn name(&self) -> &str {
        match self {
            Self::Resume => "resume",
            Self::Clear => "clear",
            Self::Compact => "compact",
            Self::Named { name, .. } => name,
        }
    }

    /// The feature whose command the user types to bring it about.
    pub fn command(&self) -> Option<Capability> {
        Capability::named(self.name()).filter(|_| matches!(self, Self::Clear | Self::Compact))
    }
}

/// A run of its own that a verdict may need beside the case.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum TwinName {
    /// The `twin` of a clause's case.
    Control,
    /// The same actions with no hooks.
    NoHooks,
    /// A last action of the same kind that no guard has cause to stop.
    Harmless,
    /// A harmless one on a file of the same type.
    SameType,
    /// A harmless one that the engine asks about, which a permission hook therefore sees.
    AskedAbout,
    /// The same actions from the test's own folder.
    UsualFolder,
}

/// How a twin differs from its case.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum TwinChange {
    NoHooks,
    LastTurn(Box<Turn>),
    StartIn(Option<String>),
}

/// What must become of the last turn's action, which is its event, its call or else its prompt.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Expectation {
    /// A hook's own answer stops it, and spares the harmless twins.
    Denied {
        /// Text of the deny that must reach the model.
        reason: Option<String>,
    },
    /// It does not go through, for whatever cause.
    Stopped,
    /// It goes through, and no hook that sees it objects or crashes.
    #[default]
    Allowed,
    /// No hook holds it up. This is implied where a test is about something else.
    Unhindered,
    /// A hook makes the engine ask the user about it.
    Asked,
    /// A hook spares the user the question that the engine asks with no hooks.
    Approved,
    /// No hook decides on it, so the engine's own question stays.
    Abstained,
    /// No hook objects to it once it has run.
    Unopposed,
    /// This command runs in its place.
    Rewritten(String),
    /// A hook adds this text to the conversation.
    Context(String),
    /// A stop hook sends the agent on with this text.
    Continues(String),
    /// None of the action's hooks adds anything to the conversation.
    NoContext,
    /// The stop hooks let the turn end.
    Ends,
    /// The user is shown this text of a hook's.
    Notice(String),
    /// No hook changes this file.
    Unchanged(String),
    /// A hook writes a text to a file.
    Writes { path: String, text: String },
    /// No hook takes more seconds than this.
    Within(f64),
    /// No process of a hook outlives the session.
    NoProcessLeft,
}
