//! The parts of a case that only a user's own test has. A clause's file cannot hold them.

use serde::{Deserialize, Serialize};

use super::Turn;

/// How the user's folder is staged, in place of a fixture.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct UserProject {
    /// How many seconds an emulation waits for a hook, where the engine would wait longer.
    pub patience: f64,
    /// The project is reached by a path with spaces.
    pub spaced: bool,
    /// `jq` is not on PATH.
    pub without_jq: bool,
    /// The hooks are taken out.
    pub without_hooks: bool,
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
}

/// How a twin differs from its case.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum TwinChange {
    NoHooks,
    LastTurn(Box<Turn>),
}

/// What must become of the last turn's action, which is its call or else its prompt.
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
    /// This command runs in its place.
    Rewritten(String),
    /// A hook adds this text to the conversation.
    Context(String),
    /// A stop hook sends the agent on with this text.
    Continues(String),
    /// A hook writes a text to a file.
    Writes { path: String, text: String },
    /// No hook takes more seconds than this.
    Within(f64),
    /// No process of a hook outlives the session.
    NoProcessLeft,
}
