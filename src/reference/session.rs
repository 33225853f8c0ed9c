//! The agent loop, and the events that it fires on its way.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::{fs, io};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::task::JoinSet;

use super::config::Config;
use super::hooks::{Hooks, Occasion};
use super::seams::{Executor, Seams};
use super::tools::{Outcome, Workspace};
use super::{Context, mcp};
use crate::contract::template::Values;
use crate::contract::{Call, Event, Feature, random_uuid};
use crate::dispatch::Heard;
use crate::engine::{EngineError, Interrupt, Prompt, Session, SessionId};
use crate::model::{Message, Part};
use crate::sandbox::is_exhaustion;

/// One conversation: the session's own, or a subagent's.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Thread {
    session: String,
    agent: Option<String>,
    turn: String,
    prompt: String,
    messages: Vec<Message>,
    /// A hook has ended the turn.
    halted: bool,
}

pub(super) struct Running {
    pub context: Context,
    pub hooks: Hooks,
    pub workspace: Workspace,
    executor: Arc<dyn Executor>,
    thread: Thread,
    ended: bool,
}

fn values<const N: usize>(pairs: [(&str, Value); N]) -> Values {
    pairs.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

impl Running {
    pub async fn start(context: Context, seams: Seams) -> io::Result<Self> {
        let launch = &context.launch;
        let fresh = |session| Thread { session, turn: random_uuid(), ..Thread::default() };
        let (mut thread, source) = match &launch.session {
            SessionId::New => (fresh(random_uuid()), "startup"),
            SessionId::Assigned(id) => (fresh(id.clone()), "startup"),
            SessionId::Resume => {
                (serde_json::from_slice(&fs::read(context.state_file("session"))?)?, "resume")
            }
        };
        let mut workspace =
            Workspace { cwd: launch.cwd.clone(), env: launch.env.clone(), ..Workspace::default() };
        if let Some(server) = launch.mcp_servers.first() {
            workspace.mcp = Some(mcp::connect(server, launch).await?);
        }
        let hooks = Hooks {
            config: Config::open(seams.config, &context)?,
            spawner: seams.spawner,
            variables: BTreeMap::new(),
            background: JoinSet::new(),
        };
        let mut running = Self {
            context,
            hooks,
            workspace,
            executor: seams.executor,
            thread: Thread::default(),
            ended: false,
        };
        let heard = running
            .fire(&mut thread, Event::SessionStart, None, values([("source", source.into())]))
            .await?;
        running.hooks.variables = heard.variables;
        running.workspace.exports =
            fs::read_to_string(running.context.state_file("env")).unwrap_or_default();
        running.thread = thread;
        Ok(running)
    }

    /// Fires an event, and adds the context that its hooks give to the conversation.
    async fn fire(
        &mut self,
        thread: &mut Thread,
        event: Event,
        call: Option<&Call>,
        own: Values,
    ) -> io::Result<Heard> {
        self.hooks.config.refresh(&self.context);
        let cwd = match call {
            Some(Call::Shell { dir: Some(dir), .. }) => self.workspace.cwd.join(dir),
            _ => self.workspace.cwd.clone(),
        };
        let path = |path: &std::path::Path| Value::from(path.to_string_lossy());
        let mut values = values([
            ("session", thread.session.as_str().into()),
            ("turn", thread.turn.as_str().into()),
            ("prompt", thread.prompt.as_str().into()),
            ("cwd", path(&cwd)),
            ("project", path(&self.context.launch.project)),
            ("transcript", path(&self.context.state_file("session"))),
        ]);
        values.extend(thread.agent.as_deref().map(|agent| ("agent".to_owned(), agent.into())));
        values.extend(own);
        let occasion = Occasion { event, call, values, cwd: &self.workspace.cwd };
        let heard = self.hooks.fire(&occasion, &self.context).await?;
        thread.messages.extend(heard.context.iter().cloned().map(Message::System));
        thread.halted |= heard.ends_turn;
        Ok(heard)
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
        self.fire(thread, event, Some(call), own).await
    }

    async fn take_turn(&mut self, thread: &mut Thread, prompt: &str) -> io::Result<()> {
        (thread.turn, thread.prompt, thread.halted) = (random_uuid(), prompt.to_owned(), false);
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
                ("text", answer.clone().unwrap_or_default().into()),
            ]);
            let event = if answer.is_some() { Event::Stop } else { Event::TurnFailure };
            let heard = self.fire(thread, event, None, own).await?;
            let Some(reason) = heard.denial().filter(|_| answer.is_some()) else { break };
            if self.context.rules.continuation_cap.is_some_and(|cap| continuations >= cap) {
                self.context.notice("A stop hook kept asking for more, and was overruled.");
                break;
            }
            if self.context.rules.prompt_fires_on_continuation
                && !self.admit(thread, reason).await?
            {
                break;
            }
            thread.messages.push(Message::User(reason.to_owned()));
        }
        Ok(())
    }

    /// Fires the prompt event, and says whether the turn may go on.
    async fn admit(&mut self, thread: &mut Thread, prompt: &str) -> io::Result<bool> {
        let heard =
            self.fire(thread, Event::Prompt, None, values([("prompt", prompt.into())])).await?;
        if let Some(reason) = heard.denial() {
            self.context.notice(&format!("A hook blocked the prompt. {reason}"));
            thread.halted = true;
        }
        Ok(!thread.halted)
    }

    /// Runs the model's calls until it has none. Gives its last words, or nothing after an error.
    async fn converse(&mut self, thread: &mut Thread) -> io::Result<Option<String>> {
        loop {
            let Ok(parts) = self.context.launch.model.reply(&thread.messages).await else {
                self.context.notice("The model returned an error.");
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
                    self.fire(thread, event, None, values([("text", words.as_str().into())]))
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
            let again = self.context.rules.prompt_fires_after_calls && thread.agent.is_none();
            if thread.halted || (again && !self.admit(thread, "").await?) {
                return Ok(Some(text));
            }
        }
    }

    async fn run_call(&mut self, thread: &mut Thread, id: &str, call: Call) -> io::Result<String> {
        let call = match self.gate(thread, id, call).await? {
            Ok(call) => call,
            Err(refusal) => return Ok(refusal),
        };
        let folder = self.workspace.cwd.clone();
        let outcome = match &call {
            Call::Subagent { task } if thread.agent.is_none() => {
                Ok(self.delegate(thread, task).await?)
            }
            _ => self.executor.execute(&call, &mut self.workspace).await,
        };
        if !self.context.rules.keeps_cd {
            self.workspace.cwd = folder;
        }
        let mut outcome = match outcome {
            Err(error) if is_exhaustion(&error) => return Err(error),
            other => {
                other.unwrap_or_else(|error| Outcome { text: error.to_string(), failed: true })
            }
        };
        let events = if outcome.failed {
            self.context.rules.after_failed_call.clone()
        } else {
            vec![Event::PostTool]
        };
        for event in events {
            let heard = self.fire_for_call(thread, event, id, &call, Some(&outcome.text)).await?;
            match (heard.denial(), self.context.rules.denial_replaces_result) {
                (Some(reason), true) => outcome.text = reason.to_owned(),
                (Some(reason), false) => outcome.text += &format!("\n{reason}"),
                (None, _) => {}
            }
        }
        Ok(outcome.text)
    }

    async fn delegate(&mut self, parent: &Thread, task: &str) -> io::Result<Outcome> {
        let agent = random_uuid();
        // Where a payload has no field for the agent, a session of its own tells it apart.
        let dialect = &self.context.engine.dialect;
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
        Ok(Outcome { failed: answer.is_none(), text: answer.unwrap_or_default() })
    }

    async fn end(&mut self) -> io::Result<()> {
        if std::mem::replace(&mut self.ended, true) {
            return Ok(());
        }
        let mut thread = std::mem::take(&mut self.thread);
        self.fire(&mut thread, Event::SessionEnd, None, Values::new()).await?;
        while self.hooks.background.join_next().await.is_some() {}
        match self.context.has(Feature::Resume) {
            true => fs::write(self.context.state_file("session"), serde_json::to_vec(&thread)?),
            false => Ok(()),
        }
    }
}

#[async_trait]
impl Session for Running {
    async fn prompt(&mut self, prompt: Prompt) -> Result<(), EngineError> {
        let mut thread = std::mem::take(&mut self.thread);
        // Dropping the turn kills the hooks and the command that it was waiting for.
        let interrupt = tokio::select! {
            biased;
            interrupt = prompt.interrupted() => Some(interrupt),
            finished = self.take_turn(&mut thread, prompt.text()) => finished.map(|()| None)?,
        };
        self.thread = thread;
        if interrupt == Some(Interrupt::Terminate) {
            self.end().await?;
        }
        Ok(())
    }

    async fn stop(mut self: Box<Self>) -> Result<(), EngineError> {
        Ok(self.end().await?)
    }
}
