//! Tells the hooks what has happened in a conversation, and takes in what they add to it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::change;
use super::config::Config;
use super::context::Context;
use super::results::{self, ResultRules};
use super::tools::{Outcome, Workspace};
use super::transcript::{Line, TranscriptRules};
use super::turn::ending;
use crate::contract::source::{FILE_LIMIT, read_bounded};
use crate::contract::template::Values;
use crate::contract::{Call, Event, Mode, Tool, clip, random_uuid};
use crate::dispatch::{AtWork, Heard, Holder, Occasion, Particulars, RuleDispatcher};
use crate::model::Message;
use crate::sandbox::paths::normalised;

/// The events whose hooks look back on the conversation, so that the transcript must be current.
const LOOK_BACK: [Event; 3] = [Event::Stop, Event::PreCompact, Event::SessionEnd];

/// What an agent tells its hooks, and what it keeps from them.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct EventRules {
    /// Events of its dialect that it never fires.
    pub never_fires: Vec<Event>,
    /// The tools for which no hook fires.
    pub unguarded_tools: Vec<Tool>,
    /// No hook fires in a subagent's work.
    pub unguarded_subagents: bool,
    /// Hooks get a file's absolute path without `..`, however the model spelt it.
    pub resolves_paths: bool,
    /// Hooks get an edit as a write of the whole file.
    pub edits_are_writes: bool,
    /// The values that fields of a payload have for a call that was refused.
    pub refusal: Map<String, Value>,
    /// The form of each tool's result.
    pub results: ResultRules,
    /// The lines of its transcript. Without them, each is one of hookproof's own messages.
    pub transcript: Option<TranscriptRules>,
    /// For each mode, the values that it gives to fields of a payload.
    pub modes: BTreeMap<String, Map<String, Value>>,
    /// The field that names the type of a subagent, in the events of its work.
    pub agent_type_field: Option<String>,
    /// The field that names a subagent's own transcript, in the event that ends its work.
    pub agent_transcript_field: Option<String>,
    /// For events that the dialect only knows by name: the field that a matcher is tried on.
    pub subjects: BTreeMap<String, String>,
    /// Events of that kind which it may fire in any turn. An emulation does not.
    pub left_out: Vec<String>,
    /// For each of the vendor's events: keys of an answer whose effect the rules leave out. The
    /// empty text stands for any output.
    pub unread: BTreeMap<String, Vec<String>>,
    /// Of a call's input with more bytes than this, hooks get only a part. An emulation declines.
    pub largest_input: Option<usize>,
    /// How a long text for the model is cut.
    pub context_limit: Option<ContextLimit>,
}

/// In characters.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ContextLimit {
    above: usize,
    keeps: usize,
}

impl EventRules {
    fn as_context(&self, text: &str) -> Message {
        Message::System(match self.context_limit {
            Some(limit) if text.chars().count() > limit.above => clip(text, limit.keeps),
            _ => text.to_owned(),
        })
    }

    fn mode_fields(&self, mode: Mode) -> Map<String, Value> {
        self.modes.get(&mode.to_string()).cloned().unwrap_or_default()
    }
}

/// One conversation: the session's own, or a subagent's.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Thread {
    pub session: String,
    /// The subagent's id.
    pub agent: Option<String>,
    /// Its type, where the call that started it names one.
    pub agent_type: Option<String>,
    pub turn: String,
    pub prompt: String,
    pub messages: Vec<Message>,
    /// A hook has ended the turn.
    pub halted: bool,
    /// The agent that does this work and the skills that have been used, whose hooks now count.
    #[serde(skip)]
    pub at_work: AtWork,
}

impl Thread {
    /// An empty conversation in a session of its own.
    pub fn new(session: String) -> Self {
        Self { session, turn: random_uuid(), ..Self::default() }
    }

    /// Notes the skill that a prompt such as `/review src` calls on.
    pub fn note_skill_in(&mut self, prompt: &str) {
        let name = prompt.strip_prefix('/').and_then(|rest| rest.split_whitespace().next());
        self.at_work.extend(name.map(|name| (Holder::Skill, name.to_owned())));
    }
}

/// A session's hooks, and the state that they are told of.
pub(super) struct Events {
    pub context: Context,
    pub rules: EventRules,
    pub config: Config,
    pub dispatcher: RuleDispatcher,
    pub workspace: Workspace,
}

pub(super) fn values<const N: usize>(pairs: [(&str, Value); N]) -> Values {
    pairs.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

impl Events {
    /// Fires an event that is about no call. `own` holds the placeholders that only it has.
    pub async fn fire(
        &mut self,
        thread: &mut Thread,
        event: Event,
        own: Values,
    ) -> io::Result<Heard> {
        self.dispatch(thread, event, None, own, Particulars::default()).await
    }

    /// Fires the hooks that are listed under a vendor's name for an event, with these fields.
    pub async fn fire_named(
        &mut self,
        thread: &mut Thread,
        name: &str,
        fields: Map<String, Value>,
    ) -> io::Result<Heard> {
        let mut hooks = self.config.loaded.hooks.iter();
        let spec = hooks.find(|hook| hook.configured.event == name).and_then(|hook| hook.event());
        let event = spec.and_then(|spec| spec.on.first().copied()).unwrap_or(Event::Unlisted);
        let mut own = ending("completed", "done", 0);
        own.extend(values([("source", "startup".into()), ("trigger", "manual".into())]));
        let particulars = Particulars {
            name: Some(name.to_owned()),
            subject_field: self.rules.subjects.get(name).cloned(),
            fields,
            ..Particulars::default()
        };
        self.dispatch(thread, event, None, own, particulars).await
    }

    pub async fn fire_for_call(
        &mut self,
        thread: &mut Thread,
        event: Event,
        id: &str,
        call: &Call,
        outcome: Option<&Outcome>,
    ) -> io::Result<Heard> {
        let mut own = values([("call", id.into())]);
        let text = outcome.map(|outcome| self.rules.results.text(call, outcome));
        own.extend(text.map(|text| ("output".to_owned(), text.into())));
        let mut call = call.clone();
        if let Some(path) = call.path_mut().filter(|_| self.rules.resolves_paths) {
            *path = normalised(&self.workspace.cwd.join(&*path)).display().to_string();
        }
        own.extend(mcp_names(&call));
        own.extend(change::placeholders(&call, self.text_before(&call, outcome).as_deref()));
        if self.rules.edits_are_writes {
            make_write(&mut call, &mut own);
        }
        let is_refused = outcome.is_some_and(|outcome| outcome.refused);
        let particulars = Particulars {
            result: outcome.and_then(|outcome| self.rules.results.spelt(&call, outcome)),
            result_is_text_under: self.rules.results.as_text_under.clone(),
            updates: if is_refused { self.rules.refusal.clone() } else { Map::new() },
            ..Particulars::default()
        };
        self.dispatch(thread, event, Some(&call), own, particulars).await
    }

    /// What the file that a call changes held ahead of it, if it was there.
    fn text_before(&self, call: &Call, outcome: Option<&Outcome>) -> Option<String> {
        if let Some(outcome) = outcome.filter(|outcome| !outcome.failed) {
            return outcome.before.clone();
        }
        let bytes =
            read_bounded(&self.workspace.cwd.join(call.changed_file()?), FILE_LIMIT).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Takes in edits to the config, and says whether the hooks are now others.
    pub fn refresh(&mut self) -> bool {
        self.config.refresh(&self.context)
    }

    pub async fn dispatch(
        &mut self,
        thread: &mut Thread,
        event: Event,
        call: Option<&Call>,
        own: Values,
        mut particulars: Particulars,
    ) -> io::Result<Heard> {
        self.refresh();
        let unseen = call.is_some_and(|call| self.rules.unguarded_tools.contains(&call.tool()))
            || (self.rules.unguarded_subagents && thread.agent.is_some());
        if unseen || self.rules.never_fires.contains(&event) {
            return Ok(Heard::default());
        }
        let is_heard = self.config.loaded.hooks.iter().any(|hook| hook.is_on(event));
        if is_heard && LOOK_BACK.contains(&event) && self.rules.transcript.is_none() {
            self.write_transcript(thread)?;
        }
        let mut values = self.common_values(thread, call);
        values.insert("env-file".into(), path_value(&self.context.state_file("env")));
        values.extend(own);
        particulars.updates.extend(self.rules.mode_fields(self.context.launch.mode));
        particulars.fields.extend(self.subagent_fields(thread, event));
        let occasion = Occasion { event, call, values, cwd: &self.workspace.cwd, particulars };
        let heard =
            self.dispatcher.fire(&self.config.loaded.hooks, &thread.at_work, &occasion).await?;
        heard.notices.iter().for_each(|text| self.context.notice(text));
        thread.messages.extend(heard.context.iter().map(|text| self.rules.as_context(text)));
        thread.halted |= heard.ends_turn;
        Ok(heard)
    }

    fn subagent_fields(&self, thread: &Thread, event: Event) -> Map<String, Value> {
        let kind = thread.agent_type.as_deref().map(Value::from);
        let transcript = (event == Event::SubagentStop && thread.agent.is_some())
            .then(|| path_value(&self.transcript_of(thread)));
        let fields = self.rules.agent_type_field.clone().zip(kind).into_iter();
        fields.chain(self.rules.agent_transcript_field.clone().zip(transcript)).collect()
    }

    pub fn transcribe_text(&self, thread: &Thread, line: Line, text: &str) -> io::Result<()> {
        self.transcribe(thread, line, values([("text", text.into())]))
    }

    /// Adds a call to the transcript, or with an outcome its result.
    pub fn transcribe_call(
        &self,
        thread: &Thread,
        id: &str,
        call: &Call,
        outcome: Option<&Outcome>,
    ) -> io::Result<()> {
        if self.rules.transcript.is_none() {
            return Ok(());
        }
        let mut own = self.context.engine.dialect.call_values(call);
        own.insert("call".into(), id.into());
        own.insert("subject-json".into(), Value::from(call.subject()).to_string().into());
        if let Some(outcome) = outcome {
            own.extend(results::placeholders(call, outcome));
            own.insert("text".into(), self.rules.results.text(call, outcome).into());
            own.extend(self.rules.results.spelt(call, outcome).map(|form| ("result".into(), form)));
        }
        let line = if outcome.is_some() { Line::Result } else { Line::Call };
        self.transcribe(thread, line(call.tool()), own)
    }

    /// Adds a line to the transcript, where the rules know the agent's format.
    fn transcribe(&self, thread: &Thread, line: Line, mut own: Values) -> io::Result<()> {
        let Some(rules) = &self.rules.transcript else { return Ok(()) };
        own.extend(self.common_values(thread, None));
        own.insert("version".into(), self.context.engine.version.as_str().into());
        let mode = self.rules.mode_fields(self.context.launch.mode).into_values().next();
        own.insert("mode".into(), mode.unwrap_or("default".into()));
        rules.append(&self.transcript_of(thread), line, own)
    }

    fn transcript_of(&self, thread: &Thread) -> PathBuf {
        self.transcript(thread.agent.as_ref().unwrap_or(&thread.session))
    }

    fn transcript(&self, id: &str) -> PathBuf {
        self.context.state_file(&format!("{id}.jsonl"))
    }

    /// Writes the conversation as one line of JSON for each message.
    fn write_transcript(&self, thread: &Thread) -> io::Result<()> {
        let mut lines = String::new();
        for message in &thread.messages {
            lines += &serde_json::to_string(message)?;
            lines.push('\n');
        }
        fs::write(self.transcript(&thread.session), lines)
    }

    /// The placeholders that every event has.
    fn common_values(&self, thread: &Thread, call: Option<&Call>) -> Values {
        let cwd = match call {
            Some(Call::Shell { dir: Some(dir), .. }) => self.workspace.cwd.join(dir),
            _ => self.workspace.cwd.clone(),
        };
        let mut values = values([
            ("session", thread.session.as_str().into()),
            ("of-subagent", thread.agent.is_some().into()),
            ("turn", thread.turn.as_str().into()),
            ("prompt", thread.prompt.as_str().into()),
            ("cwd", path_value(&cwd)),
            ("project", path_value(&self.context.launch.project)),
            ("transcript", path_value(&self.transcript(&thread.session))),
        ]);
        values.extend(thread.agent.as_deref().map(|agent| ("agent".to_owned(), agent.into())));
        values
    }
}

/// Turns an edit into the write that has the same effect. Both keep an `{old}` and a `{new}`.
fn make_write(call: &mut Call, own: &mut Values) {
    let Some(Value::String(content)) = own.get("after").cloned() else { return };
    own.extend(values([("old", own["before-or-empty"].clone()), ("new", content.as_str().into())]));
    own.extend(call.values());
    *call = Call::Write { path: call.subject().to_owned(), content };
}

/// The placeholders for an MCP call's server and tool.
pub(super) fn mcp_names(call: &Call) -> Values {
    let names = match call {
        Call::Mcp { .. } => Some(("proof", "touch")),
        Call::Named(call) => call.mcp(),
        _ => None,
    };
    let Some((server, tool)) = names else { return Values::new() };
    values([("mcp-server", server.into()), ("mcp-tool", tool.into())])
}

fn path_value(path: &Path) -> Value {
    path.to_string_lossy().into()
}
