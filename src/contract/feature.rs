//! What an engine can declare.

use serde::{Deserialize, Serialize};

use super::vocabulary::{FeatureEntry, listed_name};

/// Something that only some engines offer. A case that needs a feature which the engine has not
/// declared is `unsupported`. Running and denying a shell command is not optional.
///
/// Further features have only a name: see [`Description::with_named`](crate::Description::with_named).
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Feature {
    /// Runs `Call::Read`.
    Read,
    /// Runs `Call::Write`.
    Write,
    /// Runs `Call::Edit`.
    Edit,
    /// Runs `Call::Patch`.
    Patch,
    /// Starts the launch's MCP servers and runs `Call::Mcp`.
    Mcp,
    /// Runs `Call::Subagent`.
    Subagent,
    /// Keeps a shell open and runs `Call::ShellInput`.
    ShellInput,
    /// Runs a shell call in a folder of its own.
    CallFolder,
    /// Takes relative paths in file calls.
    RelativePaths,
    /// Takes several prompts in one process.
    LongSession,
    /// Resumes the previous session.
    Resume,
    /// Takes a session id at launch.
    AssignedSession,
    /// Cancels a turn.
    Cancel,
    /// Can be told to terminate in mid-turn.
    Terminate,
    /// Asks the user before a shell command in `Mode::Ask`.
    Approvals,
    /// Lets the user edit a command while approving it.
    EditedApprovals,
    /// Runs with nobody to ask.
    Unattended,
    /// Has `Mode::AcceptEdits`.
    AcceptEdits,
    /// Takes the user's deny rules.
    DenyRules,
    /// Shows notices to the user.
    Notices,
    /// Runs a project's hooks only once it is trusted.
    Trust,
    /// Applies edits to the hook config during a session.
    Reload,
    /// Loads hooks from folders given at launch.
    HookDirs,
    /// Is given the model's API key.
    ProviderKey,
}

listed_name! {
    /// Any feature that `vocabulary.toml` lists, whether or not [`Feature`] has a variant for it.
    Capability, FeatureEntry, feature
}

impl From<Feature> for Capability {
    fn from(feature: Feature) -> Self {
        Self::named(&feature.to_string()).expect("the vocabulary lists every `Feature`")
    }
}
