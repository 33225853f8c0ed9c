//! The vendor-neutral names of hook events and answers.

use serde::{Deserialize, Serialize};

use super::vocabulary::{EventEntry, listed_name};

listed_name! {
    /// A point at which an engine runs hooks.
    Event, EventEntry, event
}

/// The events that code has to name.
#[expect(non_upper_case_globals, reason = "they are used like the variants of an enum")]
impl Event {
    pub const SessionStart: Self = Self("session-start");
    pub const Prompt: Self = Self("prompt");
    pub const PreTool: Self = Self("pre-tool");
    pub const PermissionRequest: Self = Self("permission-request");
    pub const NeedsUser: Self = Self("needs-user");
    pub const PostTool: Self = Self("post-tool");
    pub const ToolFailure: Self = Self("tool-failure");
    pub const Response: Self = Self("response");
    pub const Thought: Self = Self("thought");
    pub const Stop: Self = Self("stop");
    pub const TurnFailure: Self = Self("turn-failure");
    pub const TurnCancel: Self = Self("turn-cancel");
    pub const SubagentStart: Self = Self("subagent-start");
    pub const SubagentStop: Self = Self("subagent-stop");
    pub const PreCompact: Self = Self("pre-compact");
    pub const SessionEnd: Self = Self("session-end");
    /// One that a user's test fires by the engine's own name. The vocabulary has no entry for it.
    pub const Unlisted: Self = Self("unlisted");

    /// Whether an objection to it sends the agent on.
    pub fn is_a_stop(self) -> bool {
        self == Self::Stop || self == Self::SubagentStop
    }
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
    Halt,
    ReplaceResult,
    RewritePath,
}

impl Answer {
    pub const ALL: [Self; 12] = [
        Self::Abstain,
        Self::Allow,
        Self::Ask,
        Self::Deny,
        Self::ContinueTurn,
        Self::AddContext,
        Self::Rewrite,
        Self::Notice,
        Self::SetVariable,
        Self::Halt,
        Self::ReplaceResult,
        Self::RewritePath,
    ];

    pub fn function(self) -> String {
        self.to_string().replace('-', "_")
    }
}
