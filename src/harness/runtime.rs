//! The async runtime on which cases are played, and the signals that stop them.

use std::io;
use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{Signal, SignalKind, signal};

pub(crate) fn for_playing() -> io::Result<Runtime> {
    // Staging and teardown wait for the disk, which must not leave a core idle.
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    build(Builder::new_multi_thread().worker_threads(4 * cores))
}

/// For a run that only waits for its workers, where handing tasks between threads costs more than
/// they do.
pub(crate) fn for_waiting() -> io::Result<Runtime> {
    build(&mut Builder::new_current_thread())
}

fn build(runtime: &mut Builder) -> io::Result<Runtime> {
    crate::sandbox::raise_open_file_limit();
    runtime.enable_all().build()
}

/// Ctrl-C, SIGTERM and SIGHUP, none of which ends the process once this exists.
pub(crate) struct Interruptions([Signal; 3]);

impl Interruptions {
    pub fn listen() -> io::Result<Self> {
        Ok(Self([
            signal(SignalKind::interrupt())?,
            signal(SignalKind::terminate())?,
            signal(SignalKind::hangup())?,
        ]))
    }

    /// Gives nothing if a signal or a panic cuts the work short, so that the caller still tidies
    /// up and writes the results so far.
    pub async fn watch<T>(self, work: impl Future<Output = T>) -> Option<T> {
        let [mut interrupt, mut terminate, mut hangup] = self.0;
        tokio::select! {
            // The work goes first, so that results that came before the signal are kept.
            biased;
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
