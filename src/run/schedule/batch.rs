//! Decides which cases run when, and hands back each result as it comes.

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::sync::Arc;

use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tracing::Instrument;

use super::job::{Job, Shared};
use super::player::{Player, Weight};
use crate::contract::{Case, CaseResult, Intervention, Verdict};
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
    /// How many plays may go on at once: one lane for all, or else one for each [`Kind`].
    lanes: Vec<Arc<Semaphore>>,
    /// Jobs that have not been started.
    queue: Vec<Job<Tag>>,
    finished: VecDeque<(Tag, CaseResult)>,
    tasks: JoinSet<Vec<(Tag, CaseResult)>>,
}

/// What a case costs the machine, as the index of its lane.
#[derive(Clone, Copy)]
enum Kind {
    Busy,
    /// It spends its time waiting, on an engine that then costs nothing.
    Waiting,
    Emulated,
    Agent,
    WaitingAgent,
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
        let rooms =
            jobs.map_or_else(default_rooms, |jobs| vec![jobs.get().min(Semaphore::MAX_PERMITS)]);
        Self {
            shared: Arc::new(Shared { scripts, settings, repeat, conclude }),
            lanes: rooms.into_iter().map(|room| Arc::new(Semaphore::new(room))).collect(),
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
        let kind = match player.place.weight() {
            Weight::InProcess if waits(&case, &self.shared.scripts) => Kind::Waiting,
            Weight::InProcess => Kind::Busy,
            Weight::Emulation => Kind::Emulated,
            Weight::Agent if waits(&case, &self.shared.scripts) => Kind::WaitingAgent,
            Weight::Agent => Kind::Agent,
        };
        let lane = self.lanes[if self.lanes.len() == 1 { 0 } else { kind as usize }].clone();
        let (shared, player) = (self.shared.clone(), player.clone());
        self.queue.push(Job { shared, lane, player, cases: vec![(tag, case, blank)] });
    }

    /// The cases of one clause's axes are played together.
    fn sweep_of(&mut self, player: &Player, case: &Case) -> Option<&mut Job<Tag>> {
        let across = case.across.as_ref()?;
        self.queue.iter_mut().rfind(|job| {
            job.player.is(player) && job.across().is_some_and(|own| Arc::ptr_eq(own, across))
        })
    }

    pub async fn next(&mut self) -> Option<(Tag, CaseResult)> {
        for job in self.queue.drain(..) {
            let (engine, name) = (&job.player.describe().name, job.cases[0].2.name());
            let span = tracing::debug_span!("case", engine, name);
            self.tasks.spawn(job.run().instrument(span));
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

/// How many cases of each [`Kind`] may run at once, or of all if open files are scarce.
fn default_rooms() -> Vec<usize> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let room = (crate::sandbox::open_file_limit() / FILES_PER_CASE).saturating_sub(1);
    match room.checked_sub(4 * cores) {
        // One more agent than the cores, since an agent also waits.
        Some(spare @ 1..) => vec![4 * cores, spare.min(WAITING), cores, cores + 1, 2 * cores],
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
