//! The async runtime of the commands that play cases.

use anyhow::Context;

use crate::harness::runtime;
pub(super) use crate::harness::runtime::Interruptions;

pub(super) fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    runtime::for_playing().context("cannot start")?.block_on(work)
}

/// For a command that only waits for its workers.
pub(super) fn block_on_one_thread<T>(
    work: impl Future<Output = anyhow::Result<T>>,
) -> anyhow::Result<T> {
    runtime::for_waiting().context("cannot start")?.block_on(work)
}
