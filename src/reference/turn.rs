//! The agent loop: one prompt, the model's calls, and the events on the way.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;

use futures_util::FutureExt;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use tokio::task::unconstrained;

use super::events::{Events, Thread, values};
use super::gate::{Gate, GateRules, Passage};
use super::tools::{Executor, Outcome};
use super::transcript::Line;
use crate::contract::template::Values;
use crate::contract::{Call, Event, Tool, random_uuid};
use crate::dispatch::Holder;
use crate::engine::Prompt;
use crate::model::{Message, Part};
use crate::sandbox::is_exhaustion;

/// How an agent's loop goes.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct TurnRules {
    /// A `cd` lasts until the next shell call.
    pub keeps_cd: bool,
    /// The events that follow a command which exits non-zero.
    pub after_failed_call: Vec<Event>,
    /// Those that follow the failure of any other tool, where they differ.
    pub after_failed_tool: Option<Vec<Event>>,
    /// The tools whose failure counts as a command's all the same.
    pub fails_like_commands: Vec<Tool>,
    /// The events that follow a call which was not allowed to run.
    pub after_refused_call: Vec<Event>,
    /// The tools for whose failed calls no event fires.
    pub fails_unseen: Vec<Tool>,
    /// The user is shown why a hook objects after a call, or asks for more.
    pub reports_objections: bool,
    /// The user is shown why a hook has blocked their prompt.
    pub reports_blocked_prompt: bool,
    /// A deny after a call takes the place of its result, and is not added to it.
    pub denial_replaces_result: bool,
    /// How often a stop hook may ask for more. In a file, `false` is no cap.
    #[serde(deserialize_with = "number_or_false")]
    pub continuation_cap: Option<u32>,
    /// When the prompt event fires though the user has typed nothing.
    pub prompt_also_fires: BTreeSet<Reprompt>,
    /// The events that end a subagent's work. A hook on the last of them can ask for more.
    pub after_subagent: Vec<Event>,
    /// The events that follow a cancelled turn. Nothing that their hooks say restarts it.
    pub after_cancel: Vec<Event>,
    /// The start event fires again once the conversation has been compacted.
    pub starts_after_compaction: bool,
    /// The tool with which the model uses a skill, and its argument that names the skill.
    pub skill_tool: Option<(String, String)>,
    /// What hooks are told has caused a compaction that the user asked for.
    pub compaction_trigger: String,
    /// The vendor's name for an event that follows a compaction, which no clause uses.
    pub after_compaction: Option<String>,
    /// The end event fires when the conversation is cleared.
    pub ends_on_clear: bool,
    /// The start event fires when a session is resumed.
    pub starts_on_resume: bool,
    /// The stop event fires once more after the end event, with the status `shutdown`.
    pub stops_after_end: bool,
    /// A subagent has a prompt event and an end event of its own, whose answers decide nothing.
    pub subagent_is_a_session: bool,
}

impl Default for TurnRules {
    fn default() -> Self {
        Self {
            keeps_cd: true,
            after_failed_call: vec![Event::ToolFailure],
            after_failed_tool: None,
            fails_like_commands: Vec::new(),
            after_refused_call: Vec::new(),
            fails_unseen: Vec::new(),
            reports_objections: false,
            reports_blocked_prompt: true,
            denial_replaces_result: false,
            continuation_cap: Some(8),
            prompt_also_fires: BTreeSet::new(),
            after_subagent: vec![Event::SubagentStop],
            after_cancel: vec![Event::TurnCancel],
            starts_after_compaction: true,
            skill_tool: None,
            compaction_trigger: "manual".into(),
            after_compaction: None,
            ends_on_clear: true,
            starts_on_resume: true,
            stops_after_end: false,
            subagent_is_a_session: false,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Reprompt {
    /// After the results of each batch of calls.
    AfterCalls,
    /// When a stop hook has asked for more.
    OnContinuation,
}

fn number_or_false<'de, D: Deserializer<'de>>(input: D) -> Result<Option<u32>, D::Error> {
    match Value::deserialize(input)? {
        Value::Bool(false) => Ok(None),
        other => u32::deserialize(other).map(Some).map_err(D::Error::custom),
    }
}

pub(super) struct AgentLoop {
    pub rules: TurnRules,
    pub gate: GateRules,
    pub events: Events,
    pub executor: Arc<dyn Executor>,
    /// The user's current prompt, through which they may type more.
    pub typing: Option<Prompt>,
}

impl AgentLoop {
    /// Works on a prompt, and then on each that was typed too late to join its turn.
    pub async fn answer(&mut self, thread: &mut Thread, prompt: &str) -> io::Result<()> {
        if let Some((name, fields)) = self.executor.outside_event() {
            self.events.fire_named(thread, &name, fields).await?;
        }
        self.take_turn(thread, prompt).await?;
        while let Some(typed) = self.typed_meanwhile() {
            self.take_turn(thread, &typed).await?;
        }
        Ok(())
    }

    pub async fn announce_cancel(&mut self, thread: &mut Thread) -> io::Result<()> {
        for event in self.rules.after_cancel.clone() {
            self.events.fire(thread, event, ending("aborted", "", 0)).await?;
        }
        Ok(())
    }

    pub async fn take_turn(&mut self, thread: &mut Thread, prompt: &str) -> io::Result<()> {
        (thread.turn, thread.prompt, thread.halted) = (random_uuid(), prompt.to_owned(), false);
        if self.obey_command(thread, prompt).await? || !self.admit(thread, prompt).await? {
            return Ok(());
        }
        thread.note_skill_in(prompt);
        self.events.transcribe_text(thread, Line::Prompt, prompt)?;
        thread.messages.push(Message::User(prompt.to_owned()));
        self.work(thread).await.map(drop)
    }

    /// Converses until no stop hook asks for more. Gives the last words, or nothing after an error.
    pub async fn work(&mut self, thread: &mut Thread) -> io::Result<Option<String>> {
        let mut continuations = 0;
        loop {
            let answer = self.converse(thread).await?;
            if thread.halted {
                return Ok(answer);
            }
            let Some(reason) = self.stop(thread, answer.as_deref(), continuations).await? else {
                return Ok(answer);
            };
            if self.rules.continuation_cap.is_some_and(|cap| continuations >= cap) {
                self.events.context.notice("A stop hook kept asking for more, and was overruled.");
                return Ok(answer);
            }
            if self.rules.prompt_also_fires.contains(&Reprompt::OnContinuation)
                && !self.admit(thread, &reason).await?
            {
                return Ok(answer);
            }
            self.events.transcribe_text(thread, Line::Prompt, &reason)?;
            thread.messages.push(Message::User(reason));
            continuations += 1;
        }
    }

    /// Fires the events for a model that has no more to say. Gives a hook's reason for going on.
    async fn stop(
        &mut self,
        thread: &mut Thread,
        answer: Option<&str>,
        continuations: u32,
    ) -> io::Result<Option<String>> {
        let events = match (&thread.agent, answer) {
            (Some(_), _) => self.rules.after_subagent.clone(),
            (None, Some(_)) => vec![Event::Stop],
            (None, None) => vec![Event::TurnFailure],
        };
        let status = if answer.is_some() { "completed" } else { "error" };
        let mut reason = None;
        for event in events {
            let own = ending(status, answer.unwrap_or(""), continuations);
            reason = self.events.fire(thread, event, own).await?.denial().map(str::to_owned);
        }
        self.report(reason.as_deref());
        Ok(reason.filter(|_| answer.is_some() && !thread.halted))
    }

    fn report(&self, objection: Option<&str>) {
        if let Some(reason) = objection.filter(|_| self.rules.reports_objections) {
            self.events.context.notice(reason);
        }
    }

    fn typed_meanwhile(&self) -> Option<String> {
        unconstrained(self.typing.as_ref()?.steered()).now_or_never()
    }

    /// Adds what the user has typed since the last request. A blocked prompt spares the turn.
    async fn take_in_typing(&mut self, thread: &mut Thread) -> io::Result<()> {
        while let Some(typed) = self.typed_meanwhile() {
            if self.admit(thread, &typed).await? {
                thread.messages.push(Message::User(typed));
            }
            thread.halted = false;
        }
        Ok(())
    }

    /// Fires the prompt event, and says whether the turn may go on.
    async fn admit(&mut self, thread: &mut Thread, prompt: &str) -> io::Result<bool> {
        let heard =
            self.events.fire(thread, Event::Prompt, values([("prompt", prompt.into())])).await?;
        if let Some(reason) = heard.denial() {
            if self.rules.reports_blocked_prompt {
                self.events.context.notice(&format!("A hook blocked the prompt. {reason}"));
            }
            thread.halted = true;
        }
        Ok(!thread.halted)
    }

    /// Runs the model's calls until it has none. Gives its last words, or nothing after an error.
    async fn converse(&mut self, thread: &mut Thread) -> io::Result<Option<String>> {
        loop {
            if thread.agent.is_none() {
                self.take_in_typing(thread).await?;
            }
            let Ok(parts) = self.events.context.launch.model.reply(&thread.messages).await else {
                self.events.context.notice("The model returned an error.");
                return Ok(None);
            };
            let (mut thought, mut text, mut calls) = (String::new(), String::new(), Vec::new());
            for part in parts {
                match part {
                    Part::Thought(chunk) => thought += &chunk,
                    Part::Text(chunk) => text += &chunk,
                    Part::Call { id, call } => calls.push((id, call)),
                }
            }
            if !text.is_empty() {
                self.events.transcribe_text(thread, Line::Reply, &text)?;
            }
            for (event, words) in [(Event::Thought, &thought), (Event::Response, &text)] {
                if !words.is_empty() {
                    self.events
                        .fire(thread, event, values([("text", words.as_str().into())]))
                        .await?;
                }
            }
            if calls.is_empty() {
                return Ok(Some(text));
            }
            for (id, call) in calls {
                self.events.transcribe_call(thread, &id, &call, None)?;
                let outcome = self.run_call(thread, &id, call.clone()).await?;
                self.events.transcribe_call(thread, &id, &call, Some(&outcome))?;
                thread.messages.push(Message::Result { id, text: outcome.text });
            }
            let again = self.rules.prompt_also_fires.contains(&Reprompt::AfterCalls)
                && thread.agent.is_none();
            if thread.halted || (again && !self.admit(thread, "").await?) {
                return Ok(Some(text));
            }
        }
    }

    fn skill_used_by(&self, call: &Call) -> Option<String> {
        let (tool, key) = self.rules.skill_tool.as_ref()?;
        let Call::Named(call) = call else { return None };
        Some(call.input.get(key).filter(|_| call.subject == *tool)?.as_str()?.to_owned())
    }

    /// The outcome's text is what the model is told of the call.
    async fn run_call(&mut self, thread: &mut Thread, id: &str, call: Call) -> io::Result<Outcome> {
        let gate = Gate::new(&self.gate, &mut self.events, thread, id, call.clone());
        let call = match gate.pass().await? {
            Passage::Runs(call) => call,
            Passage::Refused(refusal) => {
                let outcome = Outcome { refused: true, ..Outcome::failure(refusal) };
                for event in &self.rules.after_refused_call {
                    self.events.fire_for_call(thread, *event, id, &call, Some(&outcome)).await?;
                }
                return Ok(outcome);
            }
        };
        thread.at_work.extend(self.skill_used_by(&call).map(|name| (Holder::Skill, name)));
        let folder = self.events.workspace.cwd.clone();
        let outcome = match call.tool() {
            Tool::Subagent if thread.agent.is_none() => Ok(self.delegate(thread, &call).await?),
            Tool::NestedAgent => Ok(self.start_agent(call.subject()).await?),
            Tool::AskUser => Ok(self.ask_user(thread, id, &call).await?),
            _ => self.executor.execute(&call, &mut self.events.workspace).await,
        };
        if !self.rules.keeps_cd {
            self.events.workspace.cwd = folder;
        }
        let mut outcome = match outcome {
            Err(error) if is_exhaustion(&error) => return Err(error),
            other => other.unwrap_or_else(|error| Outcome::failure(error.to_string())),
        };
        let events = if outcome.failed && self.rules.fails_unseen.contains(&call.tool()) {
            Vec::new()
        } else if outcome.failed {
            let is_like_command =
                call.tool() == Tool::Shell || self.rules.fails_like_commands.contains(&call.tool());
            let own = self.rules.after_failed_tool.as_ref().filter(|_| !is_like_command);
            own.unwrap_or(&self.rules.after_failed_call).clone()
        } else {
            vec![Event::PostTool]
        };
        for event in events {
            let heard = self.events.fire_for_call(thread, event, id, &call, Some(&outcome)).await?;
            if let Some(result) = &heard.result {
                outcome.text.clone_from(result);
            }
            self.report(heard.denial());
            match (heard.denial(), self.rules.denial_replaces_result) {
                (Some(reason), true) => outcome.text = reason.to_owned(),
                (Some(reason), false) => outcome.text += &format!("\n{reason}"),
                (None, _) => {}
            }
        }
        Ok(outcome)
    }
}

/// The placeholders of an event that ends a turn.
pub(super) fn ending(status: &str, text: &str, continuations: u32) -> Values {
    values([
        ("continued", (continuations > 0).into()),
        ("continuations", continuations.into()),
        ("status", status.into()),
        ("text", text.into()),
    ])
}
