//! The calls that somebody else answers: a subagent, a second agent, or the user.

use std::io;

use super::events::{Thread, values};
use super::tools::Outcome;
use super::transcript::Line;
use super::turn::AgentLoop;
use crate::contract::template::Values;
use crate::contract::{Call, Event, random_uuid};
use crate::dispatch::Holder;
use crate::engine::Confirmation;
use crate::model::Message;

impl AgentLoop {
    /// Runs a subagent to its end.
    pub async fn delegate(&mut self, parent: &Thread, call: &Call) -> io::Result<Outcome> {
        let task = call.subject();
        let agent = random_uuid();
        // Where a call's payload has no field for the agent, a session of its own tells it apart.
        let dialect = &self.events.context.engine.dialect;
        let marked = (dialect.spec.events_for(Event::PreTool, None))
            .any(|(_, event)| dialect.carries(event, "agent"));
        let mut thread = Thread {
            session: if marked { parent.session.clone() } else { agent.clone() },
            agent: Some(agent),
            agent_type: dialect.agent_type(call),
            turn: parent.turn.clone(),
            prompt: task.to_owned(),
            messages: vec![Message::User(task.to_owned())],
            halted: false,
            at_work: parent.at_work.clone(),
        };
        thread.at_work.extend(thread.agent_type.clone().map(|name| (Holder::Agent, name)));
        self.events.fire(&mut thread, Event::SubagentStart, Values::new()).await?;
        self.events.transcribe_text(&thread, Line::Prompt, task)?;
        if self.rules.subagent_is_a_session {
            self.events.fire(&mut thread, Event::Prompt, Values::new()).await?;
        }
        let last_words = Box::pin(self.work(&mut thread)).await?;
        if self.rules.subagent_is_a_session {
            self.events.fire(&mut thread, Event::SessionEnd, Values::new()).await?;
        }
        Ok(match last_words {
            Some(text) => Outcome::done(text),
            None => Outcome::failure("The subagent's model returned an error."),
        })
    }

    /// Runs a whole session on one prompt, as a second process in the same project would.
    pub async fn start_agent(&mut self, prompt: &str) -> io::Result<Outcome> {
        let mut thread = Thread::new(random_uuid());
        let own = values([("source", "startup".into())]);
        self.events.fire(&mut thread, Event::SessionStart, own).await?;
        Box::pin(self.take_turn(&mut thread, prompt)).await?;
        self.events.fire(&mut thread, Event::SessionEnd, Values::new()).await?;
        Ok(Outcome::done("The agent has finished."))
    }

    /// Puts the model's question to the user. A hook can refuse that, but cannot answer for them.
    pub async fn ask_user(
        &mut self,
        thread: &mut Thread,
        id: &str,
        call: &Call,
    ) -> io::Result<Outcome> {
        for event in [Event::PermissionRequest, Event::NeedsUser] {
            let heard = self.events.fire_for_call(thread, event, id, call, None).await?;
            if let Some(reason) = heard.denial() {
                return Ok(Outcome::failure(reason));
            }
        }
        let answer = self.events.context.launch.user.confirm(call.subject()).await;
        let text = if answer == Confirmation::Approved { "Yes." } else { "No." };
        Ok(Outcome::done(text))
    }
}
