//! Starts a hook in the way that its type calls for.

mod command;
mod handler;
mod http;
mod plugin;
mod process;
mod prompt;
mod variables;

use super::hook::Configured;
use handler::Handler;

pub(crate) use handler::{RunRules, Setting};
pub(crate) use process::{Invocation, Remote, Spawner, spawn};
pub(crate) use prompt::model_verdict;
pub(crate) use variables::needed_by;

/// The handlers of hooks that are no command, each with the part of an entry that it needs. Only
/// the plain reference reads those parts as it loads, and a user's test where it can run the hook.
const HANDLERS: [(&str, &dyn Handler); 2] = [("url", &http::Http), ("question", &prompt::Prompt)];

/// A hook that cannot be run here, though the real engine runs it.
#[derive(Debug, thiserror::Error)]
#[error("a hook of the type `{0}`")]
pub(super) struct Declined(String);

pub(super) fn find(hook: &Configured) -> Result<&'static dyn Handler, Declined> {
    if hook.is_command() {
        return Ok(&command::Command);
    }
    let found = HANDLERS.iter().find(|(part, _)| hook.parts.contains_key(*part));
    found.map(|(_, handler)| *handler).ok_or_else(|| Declined(hook.kind.clone()))
}
