//! Decides which cases run when.

use std::sync::Arc;

use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use super::Scripts;
use super::script::commands;
use crate::contract::{Case, Intervention};

/// How many cases may run at once.
#[derive(Debug, Clone)]
pub(crate) struct Lanes {
    busy: Arc<Semaphore>,
    /// For cases that spend their time waiting.
    waiting: Arc<Semaphore>,
}

impl Lanes {
    /// Never more than `jobs` at once.
    pub fn strict(jobs: usize) -> Self {
        let lane = Arc::new(Semaphore::new(jobs));
        Self { busy: lane.clone(), waiting: lane }
    }

    /// For an engine that costs nothing while it waits: as many as the cores and open files allow.
    pub fn overlapping() -> Self {
        // About what one case holds open at its peak.
        const FILES_PER_CASE: usize = 20;
        let room = (crate::sandbox::open_file_limit() / FILES_PER_CASE).saturating_sub(1);
        let busy = 2 * cores();
        if room <= busy {
            return Self::strict(room.max(1));
        }
        Self {
            busy: Arc::new(Semaphore::new(busy)),
            waiting: Arc::new(Semaphore::new((room - busy).min(48))),
        }
    }

    /// Runs `work` once its lane has room. Lanes are entered in the order of these calls.
    pub fn spawn<T: Send + 'static>(
        &self,
        tasks: &mut JoinSet<T>,
        waits: bool,
        work: impl Future<Output = T> + Send + 'static,
    ) {
        let lane = if waits { &self.waiting } else { &self.busy };
        let mut turn = Box::pin(tokio::task::unconstrained(lane.clone().acquire_owned()));
        // The first poll takes the place in the queue.
        let early = futures_util::FutureExt::now_or_never(&mut turn);
        tasks.spawn(async move {
            let _permit = match early {
                Some(permit) => permit,
                None => turn.await,
            };
            work.await
        });
    }
}

pub(crate) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Whether a case spends seconds waiting.
pub(crate) fn waits(case: &Case, scripts: &Scripts) -> bool {
    let sleeps = |script: &String| {
        ["sleep", "await_files"].iter().any(|word| commands(script).contains(*word))
    };
    case.hooks.iter().filter_map(|hook| scripts.get(&hook.script)).any(sleeps)
        || case
            .turns
            .iter()
            .flat_map(|turn| turn.interventions())
            .any(|what| matches!(what, Intervention::Observe(_)))
}

/// The Ith of N equal parts of a suite.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Shard {
    index: usize,
    count: usize,
}

impl Default for Shard {
    fn default() -> Self {
        Self { index: 1, count: 1 }
    }
}

impl std::str::FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.split_once('/').and_then(|(i, n)| i.parse().ok().zip(n.parse().ok()));
        match numbers {
            Some((index @ 1.., count)) if index <= count => Ok(Self { index, count }),
            _ => Err("write it as I/N with I from 1 to N, such as 2/3"),
        }
    }
}

impl Shard {
    /// Deals in turn, so that the slow areas are shared out.
    pub fn deal<T>(self, all: impl Iterator<Item = T>) -> Vec<T> {
        all.skip(self.index - 1).step_by(self.count).collect()
    }

    pub fn numbers(self) -> (usize, usize) {
        (self.index, self.count)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn shards_hold_every_case_once_and_are_even(cases in 0..300_usize, count in 1..40_usize) {
            let deal = |index| format!("{index}/{count}").parse::<Shard>().unwrap().deal(0..cases);
            let shards: Vec<Vec<usize>> = (1..=count).map(deal).collect();
            prop_assert!(shards.iter().all(|shard| shard.len().abs_diff(shards[0].len()) <= 1));
            let mut all = shards.concat();
            all.sort_unstable();
            prop_assert_eq!(all, Vec::from_iter(0..cases));
        }
    }
}
