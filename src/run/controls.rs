//! What the scripted model, the scripted user and the interventions share while a case is played.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::{mpsc, watch};

use super::scene::Scene;
use super::timeline::Timeline;
use crate::contract::{Call, Ending};
use crate::engine::Interrupt;

/// How long the user waits for a hook, or the parent's reply for its subagent.
pub(super) const PATIENCE: Duration = Duration::from_secs(8);

#[derive(Debug)]
pub(super) struct Controls {
    pub scene: Scene,
    pub timeline: Arc<Timeline>,
    turn: Mutex<TurnState>,
    cut_short: watch::Sender<Option<Ending>>,
}

#[derive(Debug, Default)]
pub(super) struct TurnState {
    /// Present during a turn.
    pub interrupt: Option<watch::Sender<Option<Interrupt>>>,
    /// Takes what the user types during the turn.
    pub keyboard: Option<mpsc::UnboundedSender<String>>,
    /// The calls, with their ids, that the model has made and not yet heard back from.
    pub pending: Vec<(String, Call)>,
}

impl Controls {
    pub fn new(scene: Scene, timeline: Arc<Timeline>) -> Self {
        Self { scene, timeline, turn: Mutex::default(), cut_short: watch::Sender::default() }
    }

    pub fn turn(&self) -> MutexGuard<'_, TurnState> {
        self.turn.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn interrupt(&self, how: Interrupt) {
        if let Some(sender) = &self.turn().interrupt {
            sender.send_replace(Some(how));
        }
    }

    pub fn steer(&self, text: &str) -> io::Result<()> {
        let sent = self.turn().keyboard.as_ref().is_some_and(|keys| keys.send(text.into()).is_ok());
        sent.then_some(()).ok_or_else(|| io::Error::other("no turn was running to `steer`"))
    }

    pub fn end_with(&self, ending: Ending) {
        self.cut_short.send_replace(Some(ending));
    }

    /// Completes if the run has to be stopped.
    pub async fn cut_short(&self) -> Ending {
        let ending = self.cut_short.subscribe().wait_for(Option::is_some).await.map(|e| e.clone());
        ending.ok().flatten().expect("the sender is `self`, so the channel cannot close")
    }
}
