//! One test: something that the agent tries, and what the hooks should make of it.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::notes::ActNotes;
use crate::contract::{
    EditCall, Mode, NamedCall, NamedKind, OtherCall, ReadCall, Restart, ScriptedCall, SessionEvent,
    ShellCall, TestCall, Turn, TurnScene, WriteCall,
};

/// How long a hook is waited for, unless the test says otherwise.
pub(super) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// What the agent tries, the user types, or happens to the session.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Action {
    Shell(String),
    Write {
        path: String,
        content: String,
    },
    /// Without `old`, `new` becomes a further line of the file. A missing file is made first.
    Edit {
        path: String,
        old: Option<String>,
        new: String,
    },
    Read(String),
    Prompt(String),
    Fetch(String),
    /// `name` is `SERVER/TOOL`.
    Mcp {
        name: String,
        input: Map<String, Value>,
    },
    Subagent {
        task: String,
        agent: Option<String>,
    },
    /// Any tool, by the engine's own name.
    Tool {
        name: String,
        input: Map<String, Value>,
    },
    Event(SessionEvent),
}

/// What becomes of an action.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Expect {
    /// A hook stops it, and not a harmless one.
    Deny,
    /// No hook objects.
    Allow,
    /// A hook makes the engine ask the user.
    Ask,
    /// A hook spares the user the engine's own question.
    Approve,
    /// No hook decides, so the engine's own question stays.
    Abstain,
}

/// A text that a hook must give, or `false` where none may give any.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Wanted {
    Text(String),
    Nothing,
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
    /// A subject that the hooks let through, in place of the usual harmless one.
    pub spares: Option<String>,
    /// Text of the deny that must reach the model.
    pub reason: Option<String>,
    /// What hooks add to the conversation.
    pub context: Option<Wanted>,
    /// The command that must run in place of the action's.
    pub rewrite: Option<String>,
    /// What a stop hook sends the agent on with.
    pub continues: Option<Wanted>,
    /// Text of a hook that the user must be shown.
    pub notice: Option<String>,
    /// Files that hooks must write, each with text that it then holds.
    pub writes: BTreeMap<String, String>,
    /// Files that no hook may change.
    pub unchanged: Vec<String>,
    /// How long any one hook may take.
    pub within: Option<Duration>,
    /// How long a hook is waited for, where the engine would wait longer.
    pub timeout: Duration,
    /// Hooks may leave processes running.
    pub background: bool,
    /// Files to put in place first.
    pub files: BTreeMap<String, String>,
    /// A subagent of this type makes the call.
    pub agent: Option<String>,
    /// A command that really runs once the files are in place.
    pub setup: Option<String>,
    /// Variables beside the file's.
    pub env: BTreeMap<String, String>,
    /// Absent where hookproof picks the mode in which the hooks fire.
    pub mode: Option<Mode>,
    /// What the call returns in an emulation: a text, or the whole result as hooks get it.
    pub output: Option<Value>,
    /// The call's exit code in an emulation.
    pub exit: Option<u8>,
    /// The model's last words.
    pub says: Option<String>,
    /// The model's reply to a hook that asks it.
    pub judge: Option<String>,
    /// Where the agent starts, from the project's root.
    pub folder: Option<String>,
    /// The index of the test that is played first, in the same session.
    pub after: Option<usize>,
    /// The engines that it is for. Empty is all.
    pub engines: Vec<String>,
    /// The author says that the action does no damage on a real machine if no hook stops it.
    pub harmless: bool,
    pub runbook: ActNotes,
}

impl Test {
    /// A test with no scene, which only implies that its action goes through.
    pub fn new(name: impl Into<String>, action: Action) -> Self {
        Self {
            name: name.into(),
            line: 1,
            action,
            expect: None,
            denies_all: false,
            spares: None,
            reason: None,
            context: None,
            rewrite: None,
            continues: None,
            notice: None,
            writes: BTreeMap::new(),
            unchanged: Vec::new(),
            within: None,
            timeout: DEFAULT_TIMEOUT,
            background: false,
            files: BTreeMap::new(),
            agent: None,
            setup: None,
            env: BTreeMap::new(),
            mode: None,
            output: None,
            exit: None,
            says: None,
            judge: None,
            folder: None,
            after: None,
            engines: Vec::new(),
            harmless: false,
            runbook: ActNotes::default(),
        }
    }

    /// The action that `spares` names.
    pub fn spared_action(&self) -> Option<Action> {
        super::compile::harmless_like(&self.action, self.spares.as_ref()?)
    }

    /// Whether it asks for something that a hook which does not guard the action may do.
    pub fn expects_more(&self) -> bool {
        self.context.is_some()
            || self.continues.is_some()
            || self.notice.is_some()
            || !self.writes.is_empty()
            || !self.unchanged.is_empty()
    }
}

impl Action {
    /// The turn in which it happens.
    pub fn turn(&self) -> Turn {
        let call = match self.clone() {
            Self::Prompt(text) => return Turn { prompt: Some(text), ..Turn::default() },
            Self::Event(event) => {
                let restart = (event == SessionEvent::Resume).then_some(Restart::Resume);
                let scene = TurnScene { event: Some(event), ..TurnScene::default() };
                return Turn { restart, scene, ..Turn::default() };
            }
            Self::Shell(shell) => ScriptedCall::Shell(ShellCall { shell, dir: None }),
            Self::Read(read) => ScriptedCall::Read(ReadCall { read }),
            Self::Write { path, content } => ScriptedCall::Write(WriteCall {
                write: path,
                content: Some(content),
                relative: false,
            }),
            Self::Edit { path, old, new } => ScriptedCall::Edit(EditCall {
                edit: path,
                old: old.unwrap_or_default(),
                new,
                relative: false,
            }),
            Self::Fetch(url) => ScriptedCall::Other(OtherCall::fetch(url)),
            Self::Mcp { name, input } => named(NamedKind::Mcp, name, input),
            Self::Tool { name, input } => named(NamedKind::Tool, name, input),
            Self::Subagent { task, agent } => {
                named(NamedKind::Subagent { agent }, task, Map::new())
            }
        };
        Turn { calls: vec![call], ..Turn::default() }
    }
}

fn named(kind: NamedKind, subject: String, input: Map<String, Value>) -> ScriptedCall {
    ScriptedCall::Named(TestCall { named: NamedCall { kind, subject, input } })
}
