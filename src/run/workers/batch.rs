//! Decides which cases run when, and hands back each result as it comes.

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Instant;

use futures_util::FutureExt;
use tokio::task::JoinSet;
use tracing::Instrument;

use super::player::Player;
use crate::contract::{Case, CaseResult, Evidence, Intervention, Verdict};
use crate::judge::judge;
use crate::run::bind::bind;
use crate::run::result::Played;
use crate::run::script::commands;
use crate::run::settings::{Scripts, Settings};

/// About what one case holds open at its peak.
const FILES_PER_CASE: usize = 20;
/// The most cases that may be waiting at once.
const WAITING: usize = 48;

/// Fills in a result from a judged play.
pub(crate) type Conclude = fn(CaseResult, Played) -> CaseResult;

/// Cases under way, each known by a `Tag` of the caller's. Dropping it stops them.
pub(crate) struct Batch<Tag> {
    shared: Arc<Shared>,
    /// One for all cases, or else one for each [`Kind`].
    lanes: Vec<Lane<Tag>>,
    /// Results that needed no play.
    finished: VecDeque<(Tag, CaseResult)>,
    /// Each gives its lane's index too.
    tasks: JoinSet<(usize, Tag, CaseResult)>,
}

struct Shared {
    scripts: Scripts,
    settings: Settings,
    repeat: NonZeroUsize,
    conclude: Conclude,
}

/// What a case costs the machine, as the index of its lane.
#[derive(Clone, Copy)]
enum Kind {
    Busy,
    /// It spends its time waiting, on an engine that then costs nothing.
    Waiting,
    Emulated,
    Agent,
}

struct Lane<Tag> {
    /// How many more cases may start now.
    room: usize,
    queue: VecDeque<Job<Tag>>,
}

struct Job<Tag> {
    tag: Tag,
    player: Player,
    case: Case,
    blank: CaseResult,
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
        let rooms = jobs.map_or_else(default_rooms, |jobs| vec![jobs.get()]);
        Self {
            shared: Arc::new(Shared { scripts, settings, repeat, conclude }),
            lanes: rooms.into_iter().map(|room| Lane { room, queue: VecDeque::new() }).collect(),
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
        let kind = match player.is_here() {
            true if waits(&case, &self.shared.scripts) => Kind::Waiting,
            true => Kind::Busy,
            false if player.is_emulation() => Kind::Emulated,
            false => Kind::Agent,
        };
        let lane = if self.lanes.len() == 1 { 0 } else { kind as usize };
        self.lanes[lane].queue.push_back(Job { tag, player: player.clone(), case, blank });
    }

    pub async fn next(&mut self) -> Option<(Tag, CaseResult)> {
        self.start_jobs();
        if let Some(finished) = self.finished.pop_front() {
            return Some(finished);
        }
        match self.tasks.join_next().await? {
            Ok((lane, tag, result)) => {
                self.lanes[lane].room += 1;
                Some((tag, result))
            }
            Err(error) => std::panic::resume_unwind(error.into_panic()),
        }
    }

    /// Stops the cases that still run, and waits until their sandboxes are gone.
    pub async fn stop(&mut self) {
        self.lanes.iter_mut().for_each(|lane| lane.queue.clear());
        self.tasks.shutdown().await;
    }

    fn start_jobs(&mut self) {
        for (index, lane) in self.lanes.iter_mut().enumerate() {
            while lane.room > 0
                && let Some(Job { tag, player, case, blank }) = lane.queue.pop_front()
            {
                lane.room -= 1;
                let span = tracing::debug_span!(
                    "case",
                    engine = player.describe().name,
                    name = blank.name()
                );
                let shared = self.shared.clone();
                let work = async move { (index, tag, shared.play(&player, &case, &blank).await) };
                self.tasks.spawn(work.instrument(span));
            }
        }
    }
}

impl Shared {
    async fn play(&self, player: &Player, case: &Case, blank: &CaseResult) -> CaseResult {
        let mut results = Vec::new();
        for _ in 0..self.repeat.get() {
            let began = Instant::now();
            let gathered = AssertUnwindSafe(player.gather(case, &self.scripts, &self.settings));
            let (evidence, judgement) = gathered.catch_unwind().await.unwrap_or_else(|_| {
                let evidence = Evidence::aborted("it panicked");
                (evidence.clone(), judge(case, &evidence))
            });
            tracing::debug!("{} {}", judgement.verdict, judgement.message);
            let played = Played { case, evidence: &evidence, judgement, took: began.elapsed() };
            let mut result = (self.conclude)(blank.clone(), played);
            let kept = evidence.sandbox().filter(|_| self.settings.keep);
            result.details.extend(kept.map(|root| ("kept".into(), root.into())));
            results.push(result);
        }
        worst(results)
    }
}

/// How many cases of each [`Kind`] may run at once, or of all if open files are scarce.
fn default_rooms() -> Vec<usize> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let room = (crate::sandbox::open_file_limit() / FILES_PER_CASE).saturating_sub(1);
    match room.checked_sub(2 * cores) {
        // One more agent than the cores, since an agent also waits.
        Some(spare @ 1..) => vec![2 * cores, spare.min(WAITING), cores, cores + 1],
        _ => vec![room.clamp(1, cores + 1)],
    }
}

/// Whether a case spends seconds waiting.
fn waits(case: &Case, scripts: &Scripts) -> bool {
    let mut called = case
        .hooks
        .iter()
        .filter_map(|hook| scripts.get(&hook.script))
        .flat_map(|script| commands(script));
    let mut interventions = case.turns.iter().flat_map(|turn| turn.interventions());
    called.any(|command| command == "sleep" || command == "await_files")
        || interventions.any(|what| matches!(what, Intervention::Observe(_)))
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
