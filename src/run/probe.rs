//! Lets something outside the engine watch a case whose hooks and calls do not report themselves.

use std::io;

use super::scene::Scene;
use crate::contract::{Call, Evidence, Turn};
use crate::model::Message;

/// Each method is told of one moment of the play. A probe records what it sees in the timeline.
pub(super) trait Probe: Send + Sync {
    /// A turn's files are in place, and its prompt has not been given yet.
    fn begin_turn(&self, _scene: &Scene, _turn: &Turn) -> io::Result<()> {
        Ok(())
    }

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
