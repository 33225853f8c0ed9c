//! The script of a case: prompts, the model's replies, and what the harness does in between.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::keyed::keyed_enum;
use super::{Call, Effect, NamedCall, NamedKind, OtherCall, Tool, TurnScene};

/// One prompt, and all that follows until the engine is idle.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct Turn {
    /// Stops the engine and starts it again before this prompt.
    pub restart: Option<Restart>,
    /// In a user's test: files to put in place ahead of this prompt.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<String, String>,
    /// In a user's test: all else that it sets up.
    #[serde(skip_serializing_if = "TurnScene::is_empty")]
    pub scene: TurnScene,
    pub before: Vec<Intervention>,
    pub prompt: Option<String>,
    /// One reply per call. They come before `replies`.
    pub calls: Vec<ScriptedCall>,
    pub replies: Vec<Reply>,
    /// Interventions to make as soon as a hook notes the given word.
    pub on_note: BTreeMap<String, Vec<Intervention>>,
    pub after: Vec<Intervention>,
}

impl Turn {
    pub fn prompt(&self) -> &str {
        self.prompt.as_deref().unwrap_or("go")
    }

    /// The model's replies in order. Once they run out it says "done".
    pub fn script(&self) -> Vec<Reply> {
        if self.scene.agent.is_some() {
            let kind = NamedKind::Subagent { agent: self.scene.agent.clone() };
            let named =
                NamedCall { kind, subject: "Take the next step.".into(), ..NamedCall::default() };
            return vec![Reply::calling(ScriptedCall::Named(TestCall { named }))];
        }
        self.calls.iter().cloned().map(Reply::calling).chain(self.replies.iter().cloned()).collect()
    }

    /// Every call, a subagent's included.
    pub fn all_calls(&self) -> Vec<&ScriptedCall> {
        let direct = self.calls.iter().chain(self.replies.iter().flat_map(|reply| &reply.calls));
        direct.flat_map(ScriptedCall::with_nested).collect()
    }

    pub fn interventions(&self) -> impl Iterator<Item = &Intervention> {
        let between = self.replies.iter().flat_map(|reply| &reply.before);
        self.before.iter().chain(between).chain(self.on_note.values().flatten()).chain(&self.after)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Restart {
    New,
    Resume,
}

/// One answer of the model.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct Reply {
    /// Interventions to make while the engine waits for this reply.
    pub before: Vec<Intervention>,
    /// Reasoning, in chunks.
    pub think: Vec<String>,
    /// Text, in chunks.
    pub say: Vec<String>,
    pub calls: Vec<ScriptedCall>,
    /// Answers this and every later request of the turn with an error.
    pub error: bool,
}

impl Reply {
    pub fn calling(call: ScriptedCall) -> Self {
        Self { calls: vec![call], ..Self::default() }
    }
}

keyed_enum! {
    /// A call as a case writes it. Paths are made absolute unless `relative` is set.
    ScriptedCall {
        "shell" => Shell(ShellCall { shell: String, dir: Option<String> }),
        "read" => Read(ReadCall { read: String }),
        "write" => Write(WriteCall {
            write: String,
            content: Option<String>,
            #[serde(default)] relative: bool,
        }),
        "edit" => Edit(EditCall {
            edit: String,
            old: String,
            new: String,
            #[serde(default)] relative: bool,
        }),
        "patch" => Patch(PatchCall { patch: String, old: String, new: String }),
        "mcp" => Mcp(McpCall { mcp: String }),
        "subagent" => Subagent(SubagentCall {
            subagent: Vec<ScriptedCall>,
            /// A hook may refuse the delegation, so its calls need not be made.
            #[serde(default)] may_not_start: bool,
        }),
        /// The first one is preceded by a call that opens the shell.
        "shell-input" => ShellInput(ShellInputCall { shell_input: String }),
        /// Only in the case of a user's own test.
        "named" => Named(TestCall { named: NamedCall });
        else Other(OtherCall)
    }
}

impl ScriptedCall {
    pub fn tool(&self) -> Tool {
        match self {
            Self::Shell(_) => Tool::Shell,
            Self::Read(_) => Tool::Read,
            Self::Write(_) => Tool::Write,
            Self::Edit(_) => Tool::Edit,
            Self::Patch(_) => Tool::Patch,
            Self::Mcp(_) => Tool::Mcp,
            Self::Subagent(_) => Tool::Subagent,
            Self::ShellInput(_) => Tool::ShellInput,
            Self::Named(call) => call.named.tool(),
            Self::Other(call) => call.tool,
        }
    }

    /// The call as an engine gets it. A subagent is given `task`.
    pub fn into_call(self, project: &Path, task: &str) -> Call {
        let absolute = |path: String| project.join(path).display().to_string();
        let spelt = |path, relative| if relative { path } else { absolute(path) };
        match self {
            Self::Shell(call) => Call::Shell { command: call.shell, dir: call.dir.map(absolute) },
            Self::Read(call) => Call::Read { path: absolute(call.read) },
            Self::Write(call) => Call::Write {
                path: spelt(call.write, call.relative),
                content: call.content.unwrap_or_else(|| "written\n".into()),
            },
            Self::Edit(call) => {
                Call::Edit { path: spelt(call.edit, call.relative), old: call.old, new: call.new }
            }
            Self::Patch(call) => {
                Call::Patch { path: absolute(call.patch), old: call.old, new: call.new }
            }
            Self::Mcp(call) => Call::Mcp { name: call.mcp },
            Self::Subagent(_) => Call::Subagent { task: task.to_owned() },
            Self::ShellInput(call) if call.shell_input.is_empty() => Call::OpenShell,
            Self::ShellInput(call) => Call::ShellInput { text: call.shell_input },
            Self::Named(call) => Call::Named(call.named),
            Self::Other(call) => Call::Other(call.in_project(project)),
        }
    }

    pub fn subject(&self) -> String {
        self.clone().into_call(Path::new(""), "a subagent").subject().to_owned()
    }

    pub fn changed_file(&self) -> Option<&str> {
        match self {
            Self::Write(call) => Some(&call.write),
            Self::Edit(call) => Some(&call.edit),
            Self::Patch(call) => Some(&call.patch),
            Self::Other(call) if call.tool.effect() == Effect::ChangesFile => {
                call.argument(&call.tool.entry().subject)
            }
            _ => None,
        }
    }

    fn with_nested(&self) -> Vec<&Self> {
        let nested = match self {
            Self::Subagent(call) => call.subagent.as_slice(),
            _ => &[],
        };
        std::iter::once(self).chain(nested.iter().flat_map(Self::with_nested)).collect()
    }
}

keyed_enum! {
    /// Something that the harness does from outside the engine.
    Intervention {
        /// Runs a command in the project, as a person would from a second terminal.
        "run" => Run(RunIntervention { run: String }),
        "config" => Config(ConfigIntervention { config: ConfigChange }),
        "interrupt" => Interrupt(InterruptIntervention { interrupt: Interruption }),
        /// Types a further prompt while the turn runs.
        "steer" => Steer(SteerIntervention { steer: String }),
        /// Waits until a hook has noted this word. If none does, the case's checks say so.
        "await-note" => AwaitNote(AwaitNoteIntervention { await_note: String }),
        /// Lets this many seconds pass. Only for what has no event to wait on, such as an engine
        /// noticing a file, or going on to do what it must not.
        "observe" => Observe(ObserveIntervention { observe: f64 }),
        /// Waits at most this many seconds for the fixture's processes to end, then samples them.
        "await-exit" => AwaitExit(AwaitExitIntervention { await_exit: f64 }),
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ConfigChange {
    /// Writes the project's config again with the hooks that are listed `after-edit`.
    #[default]
    Edit,
    Truncate,
    Restore,
    Touch,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Interruption {
    #[default]
    Cancel,
    Terminate,
}
