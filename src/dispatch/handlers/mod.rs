//! Starts a hook in the way that its type calls for.

mod command;
mod handler;
mod process;

use super::hook::{COMMAND, Configured};
use handler::Handler;

pub(crate) use handler::{RunRules, Setting};
pub(crate) use process::{Invocation, Spawner, spawn};

/// The handler of each type. A hook of any other type is loaded, and then declined.
const HANDLERS: [(&str, &dyn Handler); 1] = [(COMMAND, &command::Command)];

/// A hook that cannot be run here, though the real engine runs it.
#[derive(Debug, thiserror::Error)]
#[error("a hook of the type `{0}`")]
pub(super) struct Declined(String);

pub(super) fn find(hook: &Configured) -> Result<&'static dyn Handler, Declined> {
    let found = HANDLERS.iter().find(|(kind, _)| *kind == hook.kind);
    found.map(|(_, handler)| *handler).ok_or_else(|| Declined(hook.kind.clone()))
}
