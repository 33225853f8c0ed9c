//! A session of the reference, from its start to its end.

use std::{fs, io};

use async_trait::async_trait;

use super::config::Config;
use super::context::Context;
use super::events::{Events, Thread, values};
use super::rules::AgentRules;
use super::seams::Seams;
use super::tools::Workspace;
use super::turn::{AgentLoop, ending};
use super::{mcp, settings_env};
use crate::contract::template::Values;
use crate::contract::{Event, Feature, random_uuid};
use crate::dispatch::RuleDispatcher;
use crate::engine::{EngineError, Interrupt, Prompt, Session, SessionId};

pub(super) struct Running {
    agent: AgentLoop,
    thread: Thread,
    ended: bool,
}

impl Running {
    pub async fn start(
        context: Context,
        rules: &AgentRules,
        seams: Seams,
    ) -> Result<Self, EngineError> {
        let launch = &context.launch;
        let (mut thread, source) = open_thread(&context)?;
        let mut workspace =
            Workspace { cwd: launch.cwd.clone(), env: launch.env.clone(), ..Workspace::default() };
        if let Some(server) = launch.mcp_servers.first() {
            workspace.mcp = Some(mcp::connect(server, launch).await?);
        }
        let mut events = Events {
            rules: rules.events.clone(),
            config: Config::open(seams.config, rules.config, &context)?,
            dispatcher: RuleDispatcher::new(context.rules.clone(), context.setting(seams.spawner)),
            workspace,
            context,
        };
        if let Some(pointer) = &rules.host.settings_env {
            events
                .dispatcher
                .set_variables(settings_env::variables(&events.config.loaded, pointer));
        }
        if source != "resume" || rules.turn.starts_on_resume {
            let own = values([("source", source.into())]);
            let heard = events.fire(&mut thread, Event::SessionStart, own).await?;
            events.dispatcher.set_variables(heard.variables);
        }
        events.workspace.exports = read_exports(&events.context)?;
        let (turn, gate) = (rules.turn.clone(), rules.gate.clone());
        let agent = AgentLoop { rules: turn, gate, events, executor: seams.executor, typing: None };
        Ok(Self { agent, thread, ended: false })
    }

    async fn end(&mut self) -> io::Result<()> {
        if std::mem::replace(&mut self.ended, true) {
            return Ok(());
        }
        // A skill's hooks are gone by now.
        self.thread.at_work.clear();
        let events = &mut self.agent.events;
        events.fire(&mut self.thread, Event::SessionEnd, Values::new()).await?;
        if self.agent.rules.stops_after_end {
            events.fire(&mut self.thread, Event::Stop, ending("shutdown", "", 0)).await?;
        }
        events.dispatcher.finish().await;
        if events.context.has(Feature::Resume) {
            fs::write(events.context.state_file("session"), serde_json::to_vec(&self.thread)?)?;
        }
        Ok(())
    }
}

/// The conversation that the launch asks for, and the start event's word for where it came from.
fn open_thread(context: &Context) -> io::Result<(Thread, &'static str)> {
    let session = match &context.launch.session {
        SessionId::New => random_uuid(),
        SessionId::Assigned(id) => id.clone(),
        SessionId::Resume => {
            let stored = fs::read(context.state_file("session"))?;
            return Ok((serde_json::from_slice(&stored)?, "resume"));
        }
    };
    Ok((Thread::new(session), "startup"))
}

/// The `export` lines that the start hooks have left. Most leave none.
fn read_exports(context: &Context) -> io::Result<String> {
    match fs::read(context.state_file("env")) {
        Ok(bytes) => Ok(String::from_utf8_lossy(&bytes).into_owned()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        Err(error) => Err(error),
    }
}

#[async_trait]
impl Session for Running {
    async fn prompt(&mut self, prompt: Prompt) -> Result<(), EngineError> {
        self.agent.typing = Some(prompt.clone());
        // Dropping the turn kills the hooks and the command that it was waiting for.
        let interrupt = tokio::select! {
            biased;
            interrupt = prompt.interrupted() => Some(interrupt),
            finished = self.agent.answer(&mut self.thread, prompt.text()) => finished.map(|()| None)?,
        };
        match interrupt {
            Some(Interrupt::Cancel) => self.agent.announce_cancel(&mut self.thread).await?,
            Some(Interrupt::Terminate) => self.end().await?,
            None => {}
        }
        Ok(())
    }

    async fn stop(mut self: Box<Self>) -> Result<(), EngineError> {
        Ok(self.end().await?)
    }
}
