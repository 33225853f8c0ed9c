//! Lets something outside the engine watch a case whose hooks and calls do not report themselves.

use std::io;

use super::scene::Scene;
use crate::contract::{Call, Event, Evidence, Turn};
use crate::engine::Launch;
use crate::model::Message;

/// Each method is told of one moment of the play. A probe records what it sees in the timeline.
pub(super) trait Probe: Send + Sync {
    /// A turn's files are in place, and its prompt has not been given yet.
    fn begin_turn(&self, _scene: &Scene, _turn: &Turn) -> io::Result<()> {
        Ok(())
    }

    /// Whether this launch has a hook that fires only where the engine asks the user.
    fn has_permission_hooks(&self, _launch: &Launch) -> bool {
        false
    }

    /// Whether the engine does one thing at a time, so that nothing of it can come late.
    fn is_in_step(&self) -> bool {
        false
    }

    /// Whether a hook on this event may yet start, beside what the engine is doing.
    fn may_come_late(&self, _event: Event) -> bool {
        false
    }

    /// The model's reply, if a request is the question of a user's hook.
    fn answer_question(&self, _request: &[Message]) -> Option<String> {
        None
    }

    /// The model has called a tool that the engine did not offer it.
    fn note_missing_tool(&self, _name: &str) {}

    /// The model is about to hand this call to the engine.
    fn begin_call(&self, _id: &str, _call: &Call) {}

    /// The engine is done with a call. `conversation` is empty if it never told the model.
    fn end_call(&self, _id: &str, _call: &Call, _conversation: &[Message]) {}

    /// The session is over.
    fn finish(&self, _scene: &Scene, _evidence: &mut Evidence) {}
}

/// For a fixture, whose hooks write a journal and whose calls leave files.
pub(super) struct NoProbe;

impl Probe for NoProbe {}
