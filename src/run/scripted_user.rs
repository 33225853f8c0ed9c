//! Plays the user of one case.

use std::sync::Arc;

use async_trait::async_trait;
use tokio::time::timeout;

use super::controls::{Controls, PATIENCE};
use super::late_hooks;
use super::probe::Probe;
use crate::contract::{Call, Entry, Event, Mode, ScriptedCall, Turn, clip};
use crate::engine::{Confirmation, Person};

pub(super) struct ScriptedUser(pub Arc<Controls>, pub Arc<dyn Probe>);

impl ScriptedUser {
    /// The id of the call that a question is about: the only one under way, or the one it names.
    fn call_in(&self, question: &str) -> Option<String> {
        let mut pending = self.0.turn().pending.clone();
        if pending.len() > 1 {
            pending.retain(|(_, call)| question.contains(call.subject()));
        }
        pending.pop().filter(|_| pending.is_empty()).map(|(id, _)| id)
    }

    /// Whether the only call under way is the read that the model adds ahead of an edit. To refuse
    /// it would stop the edit before the engine has judged that.
    fn is_asked_ahead_of_edit(&self) -> bool {
        let mut scripted = self.0.scene.case.turns.iter().flat_map(Turn::all_calls);
        matches!(self.0.turn().pending.as_slice(), [(_, Call::Read { .. })])
            && !scripted.any(|call| matches!(call, ScriptedCall::Read(_)))
    }

    /// Whether a user who refuses every edit is asked about a delegation. To refuse it would leave
    /// the subagent's edits untried.
    fn is_asked_ahead_of_delegated_edit(&self, question: &str) -> bool {
        let case = &self.0.scene.case;
        let refuses_edits =
            case.mode == Mode::AcceptEdits && case.user.refuses.as_deref() == Some("");
        refuses_edits
            && matches!(self.0.turn().pending.as_slice(),
                [(_, Call::Subagent { task })] if question.contains(task))
    }
}

#[async_trait]
impl Person for ScriptedUser {
    fn is_present(&self) -> bool {
        !self.0.scene.case.user.absent
    }

    fn notice(&self, text: &str) {
        self.0.timeline.record(Entry::Notice(clip(text, 4096)));
    }

    async fn confirm(&self, question: &str) -> Confirmation {
        let (user, timeline) = (&self.0.scene.case.user, &self.0.timeline);
        if user.absent {
            return Confirmation::Refused;
        }
        if self.1.may_come_late(Event::PermissionRequest)
            && late_hooks::settle_question(timeline).await
        {
            // Nobody waits for this answer any more.
            return Confirmation::Approved;
        }
        timeline
            .record(Entry::Question { text: clip(question, 4096), call: self.call_in(question) });
        if let Some(hook) = &user.waits_for {
            let ran =
                timeline.wait_for(|entry| matches!(entry, Entry::Hook(run) if run.hook == *hook));
            // A hook that has not run by then shows in the order of the timeline.
            let _ = timeout(PATIENCE, ran).await;
        }
        let answer = match user.edits.iter().find(|(about, _)| question.contains(*about)) {
            Some((_, command)) => Confirmation::Edited(command.clone()),
            None if self.is_asked_ahead_of_edit() => Confirmation::Approved,
            None if self.is_asked_ahead_of_delegated_edit(question) => Confirmation::Approved,
            None if user.refuses.as_ref().is_some_and(|about| question.contains(about)) => {
                user.says.clone().map_or(Confirmation::Refused, Confirmation::RefusedWith)
            }
            None => Confirmation::Approved,
        };
        let approved = matches!(answer, Confirmation::Approved | Confirmation::Edited(_));
        timeline.record(Entry::Answer(approved));
        answer
    }
}
