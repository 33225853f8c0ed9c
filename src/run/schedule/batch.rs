//! Decides which cases run when, and hands back each result as it comes.

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::sync::Arc;

use tokio::task::JoinSet;
use tracing::Instrument;

use super::job::{Job, Shared};
use super::lanes::{Lanes, seconds_waited};
use super::player::{Player, Weight};
use crate::contract::{Case, CaseResult, Verdict};
use crate::run::bind::bind;
use crate::run::result::Played;
use crate::run::settings::{Scripts, Settings};

/// Fills in a result from a judged play.
pub(crate) type Conclude = fn(CaseResult, Played) -> CaseResult;

/// Cases under way, each known by a `Tag` of the caller's. Dropping it stops them.
pub(crate) struct Batch<Tag> {
    shared: Arc<Shared>,
    lanes: Lanes,
    /// Jobs that have not been started.
    queue: Vec<Job<Tag>>,
    finished: VecDeque<(Tag, CaseResult)>,
    tasks: JoinSet<Vec<(Tag, CaseResult)>>,
}

impl<Tag: Send + 'static> Batch<Tag> {
    /// At most `jobs` cases run at once. By default, as many as the cores and open files allow.
    pub fn new(
        scripts: Scripts,
        settings: Settings,
        jobs: Option<NonZeroUsize>,
        repeat: NonZeroUsize,
        conclude: Conclude,
    ) -> Self {
        Self {
            shared: Arc::new(Shared { scripts, settings, repeat, conclude }),
            lanes: Lanes::new(jobs),
            queue: Vec::new(),
            finished: VecDeque::new(),
            tasks: JoinSet::new(),
        }
    }

    /// Queues a case, whose result will start from `blank`.
    pub fn add(&mut self, tag: Tag, player: &Player, case: Case, blank: CaseResult) {
        if let Err(why) = bind(&case, player.describe(), &self.shared.scripts) {
            let message = why.to_string();
            return self
                .finished
                .push_back((tag, CaseResult { verdict: Verdict::Unsupported, message, ..blank }));
        }
        if let Some(sweep) = self.sweep_of(player, &case) {
            return sweep.cases.push((tag, case, blank));
        }
        let wait = seconds_waited(&case, &self.shared.scripts);
        let lane = self.lanes.for_case(player.place.weight(), wait > 0.0);
        let (shared, player) = (self.shared.clone(), player.clone());
        self.queue.push(Job { shared, lane, wait, player, cases: vec![(tag, case, blank)] });
    }

    /// The cases of one clause's axes are played together.
    fn sweep_of(&mut self, player: &Player, case: &Case) -> Option<&mut Job<Tag>> {
        let across = case.across.as_ref()?;
        self.queue.iter_mut().rfind(|job| {
            job.player.is(player) && job.across().is_some_and(|own| Arc::ptr_eq(own, across))
        })
    }

    pub async fn next(&mut self) -> Option<(Tag, CaseResult)> {
        // The longest waits start first, so that the rest can run beside them. In a single lane
        // they would only hold the rest up.
        if self.lanes.are_several() {
            self.queue.sort_by(|a, b| b.wait.total_cmp(&a.wait));
        }
        // A heavy agent gives up on a busy machine, so its cases wait until no other is left.
        let is_alone = self.tasks.is_empty() && self.queue.iter().all(is_heavy);
        for job in self.queue.extract_if(.., |job| is_alone || !is_heavy(job)) {
            let (engine, name) = (&job.player.describe().name, job.cases[0].2.name());
            let span = tracing::debug_span!("case", engine, name);
            self.tasks.spawn(job.start().instrument(span));
        }
        if self.finished.is_empty() {
            match self.tasks.join_next().await? {
                Ok(results) => self.finished.extend(results),
                Err(error) => std::panic::resume_unwind(error.into_panic()),
            }
        }
        self.finished.pop_front()
    }

    /// Stops the cases that still run, and waits until their sandboxes are gone.
    pub async fn stop(&mut self) {
        self.queue.clear();
        self.tasks.shutdown().await;
    }
}

fn is_heavy<Tag>(job: &Job<Tag>) -> bool {
    matches!(job.player.place.weight(), Weight::HeavyAgent)
}
