//! The commands that the user types in place of a prompt.

use std::io;

use super::events::{Thread, values};
use super::turn::AgentLoop;
use crate::contract::template::Values;
use crate::contract::{Event, random_uuid};
use crate::dispatch::Particulars;
use crate::model::{Message, Part};

impl AgentLoop {
    /// Carries out the prompt if it is one of the dialect's commands, and says whether it was.
    pub async fn obey_command(&mut self, thread: &mut Thread, prompt: &str) -> io::Result<bool> {
        let mut commands = self.events.context.engine.dialect.spec.commands.iter();
        let typed = commands.find(|(_, command)| *command == prompt);
        match typed.map(|(feature, _)| feature.name()) {
            Some("compact") => self.compact(thread).await?,
            Some("clear") => self.clear(thread).await?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Replaces the conversation by the model's summary of it.
    async fn compact(&mut self, thread: &mut Thread) -> io::Result<()> {
        let own = values([("trigger", self.rules.compaction_trigger.as_str().into())]);
        if let Some(reason) = self.events.fire(thread, Event::PreCompact, own).await?.denial() {
            self.events.context.notice(&format!("A hook blocked the compaction. {reason}"));
            return Ok(());
        }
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
        let summary: String = chunks.collect();
        thread.messages = vec![Message::System(summary.clone())];
        if self.rules.starts_after_compaction {
            self.start_again(thread, "compact").await?;
        }
        if let Some(name) = self.rules.after_compaction.clone() {
            let fields =
                values([("trigger", "manual".into()), ("compact_summary", summary.into())]);
            self.events.fire_named(thread, &name, fields.into_iter().collect()).await?;
        }
        Ok(())
    }

    /// Ends the session, and begins an empty one.
    async fn clear(&mut self, thread: &mut Thread) -> io::Result<()> {
        if self.rules.ends_on_clear {
            let updates = [("reason".to_owned(), "clear".into())].into_iter().collect();
            let particulars = Particulars { updates, ..Particulars::default() };
            self.events
                .dispatch(thread, Event::SessionEnd, None, Values::new(), particulars)
                .await?;
        }
        *thread = Thread::new(random_uuid());
        self.start_again(thread, "clear").await
    }

    async fn start_again(&mut self, thread: &mut Thread, source: &str) -> io::Result<()> {
        let own = values([("source", source.into())]);
        self.events.fire(thread, Event::SessionStart, own).await.map(drop)
    }
}
