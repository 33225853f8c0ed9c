//! The async runtime of the commands that play cases, and the signals that stop them.

use anyhow::Context;
use tokio::signal::unix::{SignalKind, signal};

pub(super) fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    crate::sandbox::raise_open_file_limit();
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build();
    runtime.context("cannot start")?.block_on(work)
}

/// Completes on Ctrl-C, SIGTERM or SIGHUP, none of which ends the process from this call on.
pub(super) fn interruption() -> anyhow::Result<impl Future<Output = ()> + Unpin> {
    let listen = |kind| signal(kind).context("cannot listen for signals");
    let mut interrupt = listen(SignalKind::interrupt())?;
    let mut terminate = listen(SignalKind::terminate())?;
    let mut hangup = listen(SignalKind::hangup())?;
    Ok(Box::pin(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    }))
}
