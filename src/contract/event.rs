//! The vendor-neutral names of hook events and answers.

use serde::{Deserialize, Serialize};

/// A point at which an engine runs hooks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub(crate) enum Event {
    SessionStart,
    Prompt,
    PreTool,
    PermissionRequest,
    /// The engine is waiting for the user to confirm something.
    NeedsUser,
    PostTool,
    ToolFailure,
    Response,
    Thought,
    Stop,
    /// The turn ended because the model returned an error.
    TurnFailure,
    SessionEnd,
}

/// What a hook can tell an engine. Each is a shell function of the same name, with `_` for `-`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub(crate) enum Answer {
    Abstain,
    Allow,
    Ask,
    Deny,
    ContinueTurn,
    AddContext,
    Rewrite,
    Notice,
    SetVariable,
}

impl Answer {
    pub const ALL: [Self; 9] = [
        Self::Abstain,
        Self::Allow,
        Self::Ask,
        Self::Deny,
        Self::ContinueTurn,
        Self::AddContext,
        Self::Rewrite,
        Self::Notice,
        Self::SetVariable,
    ];

    pub fn function(self) -> String {
        self.to_string().replace('-', "_")
    }
}
