//! Takes the tap's place on a system that has no mount namespaces to put it in.

use std::io;
use std::sync::Arc;

use super::command_log::CommandLog;
use super::tapped_hooks::TappedHooks;

pub(super) fn install(_: Arc<TappedHooks>) -> io::Result<CommandLog> {
    Err(io::Error::other("hooks can be watched only on Linux"))
}

pub(crate) fn stand_in_for_shell() -> io::Result<()> {
    Ok(())
}
