//! How many plays may go on at once, and which of them goes first.

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};

use tokio::sync::{Semaphore, SemaphorePermit, oneshot};

use super::player::Weight;
use crate::contract::{Case, Intervention, ScriptedCall};
use crate::run::script::commands;
use crate::run::scripted_model::START_PATIENCE;
use crate::run::settings::Scripts;

/// About what one case holds open at its peak.
const FILES_PER_CASE: usize = 20;
/// The most cases that may be waiting at once.
const WAITING: usize = 48;

/// One lane for all plays, or else one for each [`Kind`].
pub(super) struct Lanes(Vec<Arc<Lane>>);

/// What a case costs the machine, as the index of its lane.
#[derive(Clone, Copy)]
enum Kind {
    Busy,
    /// It spends its time waiting, on an engine that then costs nothing.
    Waiting,
    Emulated,
    Agent,
    WaitingAgent,
    HeavyAgent,
}

impl Lanes {
    /// At most `jobs` plays at once. By default, as many as the cores and open files allow.
    pub fn new(jobs: Option<NonZeroUsize>) -> Self {
        let rooms =
            jobs.map_or_else(default_rooms, |jobs| vec![jobs.get().min(Semaphore::MAX_PERMITS)]);
        Self(rooms.into_iter().map(|rooms| Arc::new(Lane::new(rooms))).collect())
    }

    pub fn are_several(&self) -> bool {
        self.0.len() > 1
    }

    pub fn for_case(&self, weight: Weight, waits: bool) -> Arc<Lane> {
        let kind = match weight {
            Weight::InProcess if waits => Kind::Waiting,
            Weight::InProcess => Kind::Busy,
            Weight::Emulation => Kind::Emulated,
            Weight::Agent if waits => Kind::WaitingAgent,
            Weight::Agent => Kind::Agent,
            Weight::HeavyAgent => Kind::HeavyAgent,
        };
        self.0[if self.are_several() { kind as usize } else { 0 }].clone()
    }
}

/// How many cases of each [`Kind`] may run at once, or of all if open files are scarce.
fn default_rooms() -> Vec<usize> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let room = (crate::sandbox::open_file_limit() / FILES_PER_CASE).saturating_sub(1);
    // Even a busy case waits for much of its time: on a hook, on the model, or on a timer.
    let (busy, agents) = ((12 * cores).min(room / 2), 2 * cores + 1);
    if busy < cores + 1 {
        return vec![room.clamp(1, cores + 1)];
    }
    vec![busy, (room - busy).min(WAITING), cores, agents, 2 * cores, cores]
}

pub(super) struct Lane {
    rooms: Semaphore,
    /// Closes when the last lone case in line has got its room.
    last_in_line: Mutex<Option<oneshot::Receiver<()>>>,
}

/// A lone case's place in a lane's line. Dropping it lets the next case move up.
pub(super) struct Ticket {
    ahead: Option<oneshot::Receiver<()>>,
    _behind: oneshot::Sender<()>,
}

impl Lane {
    fn new(rooms: usize) -> Self {
        Self { rooms: Semaphore::new(rooms), last_in_line: Mutex::default() }
    }

    /// Waits for a room, ahead of the lone cases. A sweep plans each round from the one before, so
    /// if it queued behind them, its later rounds would be left to run on an idle machine.
    pub async fn enter_first(&self) -> SemaphorePermit<'_> {
        self.rooms.acquire().await.expect("a lane is never closed")
    }

    /// Lone cases enter in the order of their tickets, whichever thread gets to run first.
    pub fn ticket(&self) -> Ticket {
        let (behind, last) = oneshot::channel();
        let ahead = self.last_in_line.lock().expect("no holder panics").replace(last);
        Ticket { ahead, _behind: behind }
    }

    pub async fn enter(&self, mut ticket: Ticket) -> SemaphorePermit<'_> {
        if let Some(ahead) = &mut ticket.ahead {
            // Nothing is ever sent: the channel only closes.
            _ = ahead.await;
        }
        self.enter_first().await
    }
}

/// Roughly how many seconds a case spends waiting. It decides only where and when the case starts.
pub(super) fn seconds_waited(case: &Case, scripts: &Scripts) -> f64 {
    let in_hooks = case.hooks.iter().filter_map(|hook| scripts.get(&hook.script));
    let interventions = case.turns.iter().flat_map(|turn| turn.interventions());
    let observed = interventions.map(|what| match what {
        Intervention::Observe(what) => what.observe,
        _ => 0.0,
    });
    let calls = case.turns.iter().flat_map(|turn| turn.all_calls());
    let subagents = calls.filter(|call| may_not_start(call)).map(|_| START_PATIENCE.as_secs_f64());
    in_hooks.map(|script| seconds_slept(script)).chain(observed).chain(subagents).sum()
}

fn may_not_start(call: &ScriptedCall) -> bool {
    matches!(call, ScriptedCall::Subagent(call) if call.may_not_start)
}

/// A wait whose length the script does not spell out counts as a second.
fn seconds_slept(script: &str) -> f64 {
    let called = commands(script);
    if !called.contains("sleep") && !called.contains("await_files") {
        return 0.0;
    }
    let arguments = script.split("sleep ").filter_map(|rest| rest.split_whitespace().next());
    arguments.filter_map(|word| word.parse().ok()).fold(1.0, f64::max)
}

#[cfg(test)]
mod tests {
    use std::pin::pin;

    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_case_that_is_ready_first_still_waits_for_those_ahead_of_it() {
        let lane = Lane::new(1);
        let (first, second) = (lane.ticket(), lane.ticket());
        let mut second = pin!(lane.enter(second));
        assert!(second.as_mut().now_or_never().is_none());

        let room = lane.enter(first).await;
        assert!(second.as_mut().now_or_never().is_none());
        drop(room);
        assert!(second.now_or_never().is_some());
    }
}
