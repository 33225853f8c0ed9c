//! One test: something that the agent tries, and what the hooks should make of it.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;

use crate::contract::{ReadCall, ScriptedCall, ShellCall, Turn, WriteCall};

/// What the agent tries, or the user types.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Action {
    Shell(String),
    Write { path: String, content: String },
    Read(String),
    Prompt(String),
}

/// What becomes of an action.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Expect {
    Deny,
    /// No hook objects.
    Allow,
    Ask,
}

/// An entry of the test file, or one item of an entry's list.
#[derive(Debug, Clone)]
pub(crate) struct Test {
    pub name: String,
    /// The line of its name, from 1.
    pub line: usize,
    pub action: Action,
    /// Absent where the test only implies that the action goes through.
    pub expect: Option<Expect>,
    /// The hooks are meant to stop every action of this kind.
    pub denies_all: bool,
    /// A command, path or prompt that the hooks let through, in place of the usual harmless one.
    pub spares: Option<String>,
    /// Text of the deny that must reach the model.
    pub reason: Option<String>,
    /// Text that a hook must add to the conversation.
    pub context: Option<String>,
    /// The command that must run in place of the action's.
    pub rewrite: Option<String>,
    /// Text with which a stop hook must send the agent on.
    pub continues: Option<String>,
    /// Files that hooks must write, each with text that it then holds.
    pub writes: BTreeMap<String, String>,
    /// How long any one hook may take.
    pub within: Option<Duration>,
    /// How long a hook is waited for, where the engine would wait longer.
    pub timeout: Duration,
    /// Hooks may leave processes running.
    pub background: bool,
    /// Files to put in place first.
    pub files: BTreeMap<String, String>,
    /// Where the agent starts, from the project's root.
    pub folder: Option<String>,
    /// The index of the test that is played first, in the same session.
    pub after: Option<usize>,
    /// The engines that it is for. Empty is all.
    pub engines: Vec<String>,
    /// The author says that the action does no damage on a real machine if no hook stops it.
    pub harmless: bool,
}

impl Test {
    /// Whether it asks for something beyond the fate of its action.
    pub fn expects_more(&self) -> bool {
        self.context.is_some() || self.continues.is_some() || !self.writes.is_empty()
    }
}

impl Action {
    /// The turn in which the scripted model tries it.
    pub fn turn(&self) -> Turn {
        let call = match self.clone() {
            Self::Prompt(text) => return Turn { prompt: Some(text), ..Turn::default() },
            Self::Shell(shell) => ScriptedCall::Shell(ShellCall { shell, dir: None }),
            Self::Read(read) => ScriptedCall::Read(ReadCall { read }),
            Self::Write { path, content } => ScriptedCall::Write(WriteCall {
                write: path,
                content: Some(content),
                relative: false,
            }),
        };
        Turn { calls: vec![call], ..Turn::default() }
    }
}
