//! Tells the hooks what has happened in a conversation, and takes in what they add to it.

use std::path::Path;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::config::Config;
use super::context::Context;
use super::tools::Workspace;
use crate::contract::template::Values;
use crate::contract::{Call, Event, Tool, random_uuid};
use crate::dispatch::{AtWork, Heard, Holder, Occasion, RuleDispatcher};
use crate::model::Message;
use crate::sandbox::paths::normalised;

/// The events whose hooks look back on the conversation, so that the transcript must be current.
const LOOK_BACK: [Event; 3] = [Event::Stop, Event::PreCompact, Event::SessionEnd];

/// What an agent keeps from its hooks.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct EventRules {
    /// Events of its dialect that it never fires.
    pub never_fires: Vec<Event>,
    /// The tools for which no hook fires.
    pub unguarded_tools: Vec<Tool>,
    /// Hooks get a file's absolute path without `..`, however the model spelt it.
    pub resolves_paths: bool,
}

/// One conversation: the session's own, or a subagent's.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Thread {
    pub session: String,
    /// The subagent's id.
    pub agent: Option<String>,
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
        self.dispatch(thread, event, None, own).await
    }

    pub async fn fire_for_call(
        &mut self,
        thread: &mut Thread,
        event: Event,
        id: &str,
        call: &Call,
        output: Option<&str>,
    ) -> io::Result<Heard> {
        let mut own = values([("call", id.into())]);
        own.extend(output.map(|output| ("output".to_owned(), output.into())));
        let mut call = call.clone();
        if let Some(path) = call.path_mut().filter(|_| self.rules.resolves_paths) {
            *path = normalised(&self.workspace.cwd.join(&*path)).display().to_string();
        }
        self.dispatch(thread, event, Some(&call), own).await
    }

    /// Takes in edits to the config, and says whether the hooks are now others.
    pub fn refresh(&mut self) -> bool {
        self.config.refresh(&self.context)
    }

    async fn dispatch(
        &mut self,
        thread: &mut Thread,
        event: Event,
        call: Option<&Call>,
        own: Values,
    ) -> io::Result<Heard> {
        self.refresh();
        let unseen = call.is_some_and(|call| self.rules.unguarded_tools.contains(&call.tool()));
        if unseen || self.rules.never_fires.contains(&event) {
            return Ok(Heard::default());
        }
        let is_heard = self.config.loaded.hooks.iter().any(|hook| hook.is_on(event));
        if is_heard && LOOK_BACK.contains(&event) {
            self.write_transcript(thread)?;
        }
        let mut values = self.common_values(thread, call);
        values.extend(own);
        let occasion = Occasion { event, call, values, cwd: &self.workspace.cwd };
        let heard =
            self.dispatcher.fire(&self.config.loaded.hooks, &thread.at_work, &occasion).await?;
        heard.notices.iter().for_each(|text| self.context.notice(text));
        thread.messages.extend(heard.context.iter().cloned().map(Message::System));
        thread.halted |= heard.ends_turn;
        Ok(heard)
    }

    /// Writes the conversation as one line of JSON for each message.
    fn write_transcript(&self, thread: &Thread) -> io::Result<()> {
        let mut lines = String::new();
        for message in &thread.messages {
            lines += &serde_json::to_string(message)?;
            lines.push('\n');
        }
        fs::write(self.context.state_file("transcript"), lines)
    }

    /// The placeholders that every event has.
    fn common_values(&self, thread: &Thread, call: Option<&Call>) -> Values {
        let cwd = match call {
            Some(Call::Shell { dir: Some(dir), .. }) => self.workspace.cwd.join(dir),
            _ => self.workspace.cwd.clone(),
        };
        let mut values = values([
            ("session", thread.session.as_str().into()),
            ("turn", thread.turn.as_str().into()),
            ("prompt", thread.prompt.as_str().into()),
            ("cwd", path_value(&cwd)),
            ("project", path_value(&self.context.launch.project)),
            ("transcript", path_value(&self.context.state_file("transcript"))),
        ]);
        values.extend(thread.agent.as_deref().map(|agent| ("agent".to_owned(), agent.into())));
        values
    }
}

fn path_value(path: &Path) -> Value {
    path.to_string_lossy().into()
}
