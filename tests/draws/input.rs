//! What is played on both sides, and what is seen of it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// Texts in a hook's output that are made unique for each play, and then looked for.
pub const REASON: &str = "@reason@";
pub const CONTEXT: &str = "@context@";
pub const NOTICE: &str = "@notice@";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum On {
    SessionStart,
    Prompt,
    PreTool,
    PermissionRequest,
    PostTool,
    ToolFailure,
    Stop,
    SubagentStart,
    SubagentStop,
    PreCompact,
}

impl On {
    pub fn is_about_a_call(self) -> bool {
        matches!(self, Self::PreTool | Self::PermissionRequest | Self::PostTool | Self::ToolFailure)
    }
}

/// What the hook's author means it to do, and so what their test expects.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Intent {
    Deny,
    Allow,
    Ask,
    Approve,
    Rewrite,
    Context,
    /// After a call: tell the model the reason.
    Object,
    Continue,
    End,
}

/// What one hook prints, and how it exits.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Output {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub stdout: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub stderr: String,
    pub exit: u8,
    /// It takes a tenth of a second, so that a limit of a few milliseconds surely runs out.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub slow: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Input {
    pub on: On,
    /// The agent's name for the event.
    pub event: String,
    pub intent: Intent,
    /// In the config's order.
    pub hooks: Vec<Output>,
    /// The config files. With none, a plain one lists the hooks.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<String, String>,
}

impl Input {
    pub fn prints(&self, marker: &str) -> bool {
        self.hooks.iter().any(|hook| hook.stdout.contains(marker) || hook.stderr.contains(marker))
    }
}

/// Something that a play led to. None of them rests on reading a hook's answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    /// The command made its file, or the prompt, task or compaction got to the model.
    WentThrough,
    /// The command that a hook gave made its file.
    Rewritten,
    Asked,
    /// The model got a further request after it had stopped.
    WentOn,
    ModelGotReason,
    ModelGotContext,
    UserGotNotice,
}

pub type Effects = BTreeSet<Effect>;

/// An input, with what it led to on the real agent.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Row {
    pub input: Input,
    pub effects: Effects,
}
