//! Plays one case, or the cases of one clause's axes, as often as the run asks.

use std::num::NonZeroUsize;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;

use super::batch::Conclude;
use super::lanes::{Lane, Ticket};
use super::player::Player;
use crate::contract::{Across, Case, CaseResult, Evidence, Verdict};
use crate::engine::Description;
use crate::judge::{Judgement, judge};
use crate::run::result::Played;
use crate::run::settings::{Scripts, Settings};
use crate::run::sweep::{Host, Sweep};

/// What all jobs of a batch have in common.
pub(super) struct Shared {
    pub scripts: Scripts,
    pub settings: Settings,
    pub repeat: NonZeroUsize,
    pub conclude: Conclude,
}

pub(super) struct Job<Tag> {
    pub shared: Arc<Shared>,
    /// Each play waits for room here.
    pub lane: Arc<Lane>,
    /// About how many seconds it spends waiting.
    pub wait: f64,
    pub player: Player,
    /// Each with the result that it starts from.
    pub cases: Vec<(Tag, Case, CaseResult)>,
}

impl<Tag> Job<Tag> {
    pub fn across(&self) -> Option<&Arc<Across>> {
        self.cases[0].1.across.as_ref()
    }

    /// Takes the job's place in line at once, not when the future is first polled.
    pub fn start(self) -> impl Future<Output = Vec<(Tag, CaseResult)>> {
        let ticket = self.across().is_none().then(|| self.lane.ticket());
        self.run(ticket)
    }

    async fn run(self, mut ticket: Option<Ticket>) -> Vec<(Tag, CaseResult)> {
        let stage = Stage { shared: &self.shared, lane: &self.lane, player: &self.player };
        let (tags, cases): (Vec<Tag>, Vec<_>) =
            self.cases.into_iter().map(|(tag, case, blank)| (tag, (case, blank))).unzip();
        let mut repeats = vec![Vec::new(); cases.len()];
        for _ in 0..self.shared.repeat.get() {
            let results = stage.results(&cases, ticket.take()).await;
            repeats.iter_mut().zip(results).for_each(|(all, result)| all.push(result));
        }
        tags.into_iter().zip(repeats.into_iter().map(worst)).collect()
    }
}

/// Where a job's plays take place.
struct Stage<'a> {
    shared: &'a Shared,
    lane: &'a Lane,
    player: &'a Player,
}

impl Stage<'_> {
    async fn results(
        &self,
        cases: &[(Case, CaseResult)],
        ticket: Option<Ticket>,
    ) -> Vec<CaseResult> {
        let ((case, blank), scripts) = (&cases[0], &self.shared.scripts);
        let Some(across) = &case.across else {
            let _room = self.lane.enter(ticket.unwrap_or_else(|| self.lane.ticket())).await;
            // Boxed, so that thousands of waiting jobs do not each hold room for a play.
            let (evidence, judgement, took) = Box::pin(self.gather(case, scripts)).await;
            return vec![
                self.conclude(blank, Played { case, evidence: &evidence, judgement, took }),
            ];
        };
        let names: Vec<&str> = cases.iter().map(|(case, _)| case.name.as_str()).collect();
        let sweep = Box::pin(Sweep::play(across, &names, self, scripts)).await;
        cases.iter().map(|(case, blank)| self.conclude(blank, sweep.verdict(case))).collect()
    }

    async fn gather(&self, case: &Case, scripts: &Scripts) -> (Evidence, Judgement, Duration) {
        let began = Instant::now();
        let gathered =
            AssertUnwindSafe(self.player.place.gather(case, scripts, &self.shared.settings));
        let (evidence, judgement) = gathered.catch_unwind().await.unwrap_or_else(|_| {
            let evidence = Evidence::aborted("it panicked");
            (evidence.clone(), judge(case, &evidence))
        });
        tracing::debug!("{} {}", judgement.verdict, judgement.message);
        (evidence, judgement, began.elapsed())
    }

    fn conclude(&self, blank: &CaseResult, played: Played) -> CaseResult {
        let kept = played.evidence.sandbox().filter(|_| self.shared.settings.keep);
        let mut result = (self.shared.conclude)(blank.clone(), played);
        result.details.extend(kept.map(|root| ("kept".into(), root.into())));
        result
    }
}

impl Host for Stage<'_> {
    fn describe(&self) -> &Description {
        self.player.describe()
    }

    async fn play(&self, case: &Case, scripts: &Scripts) -> (Evidence, Duration) {
        let _room = self.lane.enter_first().await;
        let (evidence, _, took) = self.gather(case, scripts).await;
        (evidence, took)
    }
}

/// The worst of a case's repetitions, with all of their outcomes if they differed.
fn worst(results: Vec<CaseResult>) -> CaseResult {
    let mut repeats: Vec<String> = results.iter().map(CaseResult::outcome).collect();
    if repeats.iter().all(|outcome| *outcome == repeats[0]) {
        repeats.clear();
    }
    let worst = results
        .into_iter()
        .max_by_key(|one| (one.verdict == Verdict::Fail, one.verdict == Verdict::Error));
    CaseResult { repeats, ..worst.expect("a case is played at least once") }
}
