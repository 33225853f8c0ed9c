//! What an engine can declare.

use serde::{Deserialize, Serialize};

/// Something that only some engines offer. A case that needs a feature which the engine has not
/// declared is `unsupported`. Running and denying a shell command is not optional.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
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

impl Feature {
    /// Completes "the engine does not offer ...".
    pub(crate) fn phrase(self) -> &'static str {
        match self {
            Self::Read => "a tool that reads files",
            Self::Write => "a tool that writes whole files",
            Self::Edit => "a tool that replaces text",
            Self::Patch => "a patch tool",
            Self::Mcp => "MCP tools",
            Self::Subagent => "subagents",
            Self::ShellInput => "input to a running shell",
            Self::CallFolder => "a folder per shell call",
            Self::RelativePaths => "relative paths in file tools",
            Self::LongSession => "several prompts in one process",
            Self::Resume => "resuming a session",
            Self::AssignedSession => "a session id given at launch",
            Self::Cancel => "cancelling a turn",
            Self::Terminate => "termination in mid-turn",
            Self::Approvals => "asking the user for approval",
            Self::EditedApprovals => "editing a command while approving it",
            Self::Unattended => "a run with nobody to ask",
            Self::AcceptEdits => "a mode that accepts edits only",
            Self::DenyRules => "deny rules",
            Self::Notices => "notices to the user",
            Self::Trust => "project trust",
            Self::Reload => "reloading hooks during a session",
            Self::HookDirs => "hook folders",
            Self::ProviderKey => "a provider key",
        }
    }
}
