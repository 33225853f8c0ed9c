//! The agent loop: one prompt, the model's calls, and the events on the way.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::events::{Events, Thread, values};
use super::gate::{Gate, GateRules, Passage};
use super::tools::{Executor, Outcome};
use crate::contract::{Call, Event, random_uuid};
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
    /// A deny after a call takes the place of its result, and is not added to it.
    pub denial_replaces_result: bool,
    /// How often a stop hook may ask for more. In a file, `false` is no cap.
    #[serde(deserialize_with = "number_or_false")]
    pub continuation_cap: Option<u32>,
    /// When the prompt event fires though the user has typed nothing.
    pub prompt_also_fires: BTreeSet<Reprompt>,
}

impl Default for TurnRules {
    fn default() -> Self {
        Self {
            keeps_cd: true,
            after_failed_call: vec![Event::ToolFailure],
            denial_replaces_result: false,
            continuation_cap: Some(8),
            prompt_also_fires: BTreeSet::new(),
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
}

impl AgentLoop {
    pub async fn take_turn(&mut self, thread: &mut Thread, prompt: &str) -> io::Result<()> {
        (thread.turn, thread.prompt, thread.halted) = (random_uuid(), prompt.to_owned(), false);
        if self.is_command("compact", prompt) {
            return self.compact(thread).await;
        }
        if !self.admit(thread, prompt).await? {
            return Ok(());
        }
        thread.messages.push(Message::User(prompt.to_owned()));
        for continuations in 0.. {
            let answer = self.converse(thread).await?;
            if thread.halted {
                break;
            }
            let own = values([
                ("continued", (continuations > 0).into()),
                ("continuations", continuations.into()),
                ("status", if answer.is_some() { "completed" } else { "error" }.into()),
                ("text", answer.as_deref().unwrap_or("").into()),
            ]);
            let event = if answer.is_some() { Event::Stop } else { Event::TurnFailure };
            let heard = self.events.fire(thread, event, own).await?;
            let Some(reason) = heard.denial().filter(|_| answer.is_some()) else { break };
            if self.rules.continuation_cap.is_some_and(|cap| continuations >= cap) {
                self.events.context.notice("A stop hook kept asking for more, and was overruled.");
                break;
            }
            if self.rules.prompt_also_fires.contains(&Reprompt::OnContinuation)
                && !self.admit(thread, reason).await?
            {
                break;
            }
            thread.messages.push(Message::User(reason.to_owned()));
        }
        Ok(())
    }

    /// Whether the user has typed the dialect's command for this feature.
    fn is_command(&self, feature: &str, prompt: &str) -> bool {
        let mut commands = self.events.context.engine.dialect.spec.commands.iter();
        commands.any(|(listed, command)| listed.name() == feature && command == prompt)
    }

    /// Replaces the conversation by the model's summary of it.
    async fn compact(&mut self, thread: &mut Thread) -> io::Result<()> {
        self.events.fire(thread, Event::PreCompact, values([("trigger", "manual".into())])).await?;
        let mut request = thread.messages.clone();
        request.push(Message::User("Summarise this conversation.".into()));
        let Ok(parts) = self.events.context.launch.model.reply(&request).await else {
            self.events.context.notice("The model returned an error, so nothing was compacted.");
            return Ok(());
        };
        let chunks = parts.into_iter().filter_map(|part| match part {
            Part::Text(chunk) => Some(chunk),
            _ => None,
        });
        thread.messages = vec![Message::System(chunks.collect())];
        Ok(())
    }

    /// Fires the prompt event, and says whether the turn may go on.
    async fn admit(&mut self, thread: &mut Thread, prompt: &str) -> io::Result<bool> {
        let heard =
            self.events.fire(thread, Event::Prompt, values([("prompt", prompt.into())])).await?;
        if let Some(reason) = heard.denial() {
            self.events.context.notice(&format!("A hook blocked the prompt. {reason}"));
            thread.halted = true;
        }
        Ok(!thread.halted)
    }

    /// Runs the model's calls until it has none. Gives its last words, or nothing after an error.
    async fn converse(&mut self, thread: &mut Thread) -> io::Result<Option<String>> {
        loop {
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
                let text = self.run_call(thread, &id, call).await?;
                thread.messages.push(Message::Result { id, text });
            }
            let again = self.rules.prompt_also_fires.contains(&Reprompt::AfterCalls)
                && thread.agent.is_none();
            if thread.halted || (again && !self.admit(thread, "").await?) {
                return Ok(Some(text));
            }
        }
    }

    /// Gives what the model is told of the call.
    async fn run_call(&mut self, thread: &mut Thread, id: &str, call: Call) -> io::Result<String> {
        let call = match Gate::new(&self.gate, &mut self.events, thread, id, call).pass().await? {
            Passage::Runs(call) => call,
            Passage::Refused(refusal) => return Ok(refusal),
        };
        let folder = self.events.workspace.cwd.clone();
        let outcome = match &call {
            Call::Subagent { task } if thread.agent.is_none() => {
                Ok(self.delegate(thread, task).await?)
            }
            _ => self.executor.execute(&call, &mut self.events.workspace).await,
        };
        if !self.rules.keeps_cd {
            self.events.workspace.cwd = folder;
        }
        let mut outcome = match outcome {
            Err(error) if is_exhaustion(&error) => return Err(error),
            other => {
                other.unwrap_or_else(|error| Outcome { text: error.to_string(), failed: true })
            }
        };
        let events = if outcome.failed {
            self.rules.after_failed_call.clone()
        } else {
            vec![Event::PostTool]
        };
        for event in events {
            let heard =
                self.events.fire_for_call(thread, event, id, &call, Some(&outcome.text)).await?;
            match (heard.denial(), self.rules.denial_replaces_result) {
                (Some(reason), true) => outcome.text = reason.to_owned(),
                (Some(reason), false) => outcome.text += &format!("\n{reason}"),
                (None, _) => {}
            }
        }
        Ok(outcome.text)
    }

    /// Runs a subagent to its end.
    async fn delegate(&mut self, parent: &Thread, task: &str) -> io::Result<Outcome> {
        let agent = random_uuid();
        // Where a payload has no field for the agent, a session of its own tells it apart.
        let dialect = &self.events.context.engine.dialect;
        let marked = dialect.spec.events.values().any(|event| dialect.carries(event, "agent"));
        let mut thread = Thread {
            session: if marked { parent.session.clone() } else { agent.clone() },
            agent: Some(agent),
            turn: parent.turn.clone(),
            prompt: task.to_owned(),
            messages: vec![Message::User(task.to_owned())],
            halted: false,
        };
        let answer = Box::pin(self.converse(&mut thread)).await?;
        Ok(match answer {
            Some(text) => Outcome { text, failed: false },
            None => {
                Outcome { text: "The subagent's model returned an error.".into(), failed: true }
            }
        })
    }
}
