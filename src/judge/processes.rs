//! Checks on the processes that hooks left.

use super::{Finding, Truth};
use crate::contract::{Entry, Evidence, ProcessState};

/// For how many seconds the harness may be stalled before a sample shows a wrong moment.
const TOLERATED_STALL: f64 = 1.5;

pub(super) fn check(wanted: ProcessState, evidence: &Evidence) -> Finding {
    let expected = match wanted {
        ProcessState::Ended => "the hook's processes to be ended",
        ProcessState::Survived => "a process of the hook to survive",
    };
    let sampled = evidence.timeline.iter().rev().find_map(|moment| match &moment.entry {
        Entry::Sample(sample) => Some((sample, moment.at)),
        _ => None,
    });
    let Some((sample, at)) = sampled else {
        return Finding::new(Truth::Unknown, expected, "no sample of them was taken");
    };
    if sample.seen.is_empty() {
        return Finding::new(Truth::Unknown, expected, "none was ever seen alive");
    }
    let longest =
        evidence.stalls.iter().map(|(from, until)| until.min(at) - from).fold(0.0, f64::max);
    if longest > TOLERATED_STALL {
        return Finding::new(Truth::Stalled, expected, super::stall(longest));
    }
    let (state, seen) = match (sample.alive.is_empty(), sample.expired) {
        (false, _) => (ProcessState::Survived, format!("still alive: {}", sample.alive.join(", "))),
        (_, true) => (ProcessState::Survived, "they ran on until they ended by themselves".into()),
        _ => (ProcessState::Ended, format!("gone: {}", sample.seen.join(", "))),
    };
    Finding::new(state == wanted, expected, seen)
}
