//! The async runtime of the commands that play cases, and the signals that stop them.

use std::panic::AssertUnwindSafe;

use anyhow::Context;
use futures_util::FutureExt;
use tokio::runtime::Builder;
use tokio::signal::unix::{Signal, SignalKind, signal};

pub(super) fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    // Staging and teardown wait for the disk, which must not leave a core idle.
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let mut runtime = Builder::new_multi_thread();
    runtime.worker_threads(4 * cores);
    run_on(runtime, work)
}

/// For a command that only waits for its workers, where handing tasks between threads costs more
/// than they do.
pub(super) fn block_on_one_thread<T>(
    work: impl Future<Output = anyhow::Result<T>>,
) -> anyhow::Result<T> {
    run_on(Builder::new_current_thread(), work)
}

fn run_on<T>(
    mut runtime: Builder,
    work: impl Future<Output = anyhow::Result<T>>,
) -> anyhow::Result<T> {
    crate::sandbox::raise_open_file_limit();
    runtime.enable_all().build().context("cannot start")?.block_on(work)
}

/// Ctrl-C, SIGTERM and SIGHUP, none of which ends the process once this exists.
pub(super) struct Interruptions([Signal; 3]);

impl Interruptions {
    pub fn listen() -> anyhow::Result<Self> {
        let listen = |kind| signal(kind).context("cannot listen for signals");
        Ok(Self([
            listen(SignalKind::interrupt())?,
            listen(SignalKind::terminate())?,
            listen(SignalKind::hangup())?,
        ]))
    }

    /// Gives nothing if a signal or a panic cuts the work short, so that the caller still tidies
    /// up and writes the results so far.
    pub async fn watch<T>(self, work: impl Future<Output = T>) -> Option<T> {
        let [mut interrupt, mut terminate, mut hangup] = self.0;
        tokio::select! {
            done = AssertUnwindSafe(work).catch_unwind() => done.ok(),
            _ = interrupt.recv() => None,
            _ = terminate.recv() => None,
            _ = hangup.recv() => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_panic_cuts_the_work_short_and_keeps_what_it_had_done() {
        let mut results = Vec::new();
        let work = async {
            results.push("first");
            panic!("a bug");
        };
        assert_eq!(Interruptions::listen().unwrap().watch::<()>(work).await, None);
        assert_eq!(results, ["first"]);
    }
}
