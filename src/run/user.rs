//! Plays the user of one case.

use async_trait::async_trait;
use tokio::time::timeout;

use super::director::{Director, PATIENCE};
use crate::contract::{Entry, clip};
use crate::engine::{Confirmation, Person};

#[async_trait]
impl Person for Director {
    fn is_present(&self) -> bool {
        !self.scene.case.user.absent
    }

    fn notice(&self, text: &str) {
        self.timeline.record(Entry::Notice(clip(text, 4096)));
    }

    async fn confirm(&self, question: &str) -> Confirmation {
        let user = &self.scene.case.user;
        if user.absent {
            return Confirmation::Refused;
        }
        self.timeline.record(Entry::Question(clip(question, 4096)));
        if let Some(hook) = &user.waits_for {
            let ran = self
                .timeline
                .wait_for(|entry| matches!(entry, Entry::Hook(run) if run.hook == *hook));
            // A hook that has not run by then shows in the order of the timeline.
            let _ = timeout(PATIENCE, ran).await;
        }
        let answer = match user.edits.iter().find(|(about, _)| question.contains(*about)) {
            Some((_, command)) => Confirmation::Edited(command.clone()),
            None if user.refuses.as_ref().is_some_and(|about| question.contains(about)) => {
                Confirmation::Refused
            }
            None => Confirmation::Approved,
        };
        self.timeline.record(Entry::Answer(answer != Confirmation::Refused));
        answer
    }
}
