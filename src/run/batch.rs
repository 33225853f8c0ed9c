//! Plays many cases at once, and hands back each result as it comes.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Instant;

use futures_util::FutureExt;
use tokio::task::JoinSet;

use super::schedule::{Lanes, waits};
use super::worker::Fenced;
use super::{Scripts, Settings, aborted, bind, gather, judged, unsupported};
use crate::contract::{Case, CaseResult, Clause, Evidence, Verdict};
use crate::engine::{Description, Engine};

/// An engine, and where it plays.
#[derive(Clone)]
pub(crate) enum Player {
    /// In this process.
    Here(Arc<dyn Engine>),
    Apart(Arc<Fenced>),
}

impl Player {
    pub fn describe(&self) -> Description {
        match self {
            Self::Here(engine) => engine.describe(),
            Self::Apart(fenced) => fenced.agent.describe(),
        }
    }

    pub async fn gather(&self, case: &Case, scripts: &Scripts, settings: &Settings) -> Evidence {
        let played = async {
            match self {
                Self::Here(engine) => gather(engine, case, scripts, settings).await,
                Self::Apart(fenced) => fenced.gather(case, scripts, settings).await,
            }
        };
        AssertUnwindSafe(played)
            .catch_unwind()
            .await
            .unwrap_or_else(|_| aborted("it panicked".into()))
    }
}

/// Cases under way, each known by a `Tag` of the caller's. Dropping it stops them.
pub(crate) struct Batch<Tag> {
    shared: Arc<(Scripts, Settings)>,
    repeat: usize,
    tasks: JoinSet<(Tag, CaseResult)>,
}

impl<Tag: Send + 'static> Batch<Tag> {
    pub fn new(scripts: Scripts, settings: Settings, repeat: usize) -> Self {
        Self { shared: Arc::new((scripts, settings)), repeat, tasks: JoinSet::new() }
    }

    /// Queues one of a clause's cases.
    pub fn add(
        &mut self,
        tag: Tag,
        player: &Player,
        lanes: &Lanes,
        clause: &Arc<Clause>,
        index: usize,
    ) {
        let case = &clause.cases[index];
        if let Err(why) = bind(case, &player.describe(), &self.shared.0) {
            self.tasks.spawn(std::future::ready((tag, unsupported(clause, index, &why))));
            return;
        }
        let waits = waits(case, &self.shared.0);
        let (player, clause, shared, repeat) =
            (player.clone(), clause.clone(), self.shared.clone(), self.repeat);
        lanes.spawn(&mut self.tasks, waits, async move {
            let (scripts, settings) = &*shared;
            let mut results = Vec::new();
            for _ in 0..repeat {
                let began = Instant::now();
                let evidence = player.gather(&clause.cases[index], scripts, settings).await;
                let mut result = judged(&clause, index, &evidence, began.elapsed());
                let kept = evidence.sandbox().filter(|_| settings.keep);
                result.details.extend(kept.map(|root| ("kept".into(), root.into())));
                results.push(result);
            }
            (tag, worst(results))
        });
    }

    pub async fn next(&mut self) -> Option<(Tag, CaseResult)> {
        match self.tasks.join_next().await? {
            Ok(finished) => Some(finished),
            Err(error) => std::panic::resume_unwind(error.into_panic()),
        }
    }

    /// Stops the cases that still run, and waits until their sandboxes are gone.
    pub async fn stop(&mut self) {
        self.tasks.shutdown().await;
    }
}

/// The worst of a case's repetitions, with all of their outcomes if they differed.
fn worst(results: Vec<CaseResult>) -> CaseResult {
    let mut repeats: Vec<String> = results.iter().map(CaseResult::outcome).collect();
    if repeats.iter().all(|outcome| *outcome == repeats[0]) {
        repeats.clear();
    }
    let badness =
        |result: &CaseResult| (result.verdict == Verdict::Fail, result.verdict == Verdict::Error);
    CaseResult { repeats, ..results.into_iter().max_by_key(badness).unwrap_or_default() }
}
