//! How much of the contract a run holds. That decides whether a baseline's entry with no result is
//! stale, or was only left out.

use std::collections::HashSet;

use super::baseline::Baseline;
use crate::contract::{CaseResult, FIRST_REVISION, LATEST_REVISION, Results, Run, Stress, Suite};

/// Whether the run has a result for each built-in case of this revision.
pub(super) fn covers(run: &Run, revision: u32) -> bool {
    let of_contract = run.results.iter().filter(|result| result.is_builtin());
    let ran: HashSet<String> = of_contract.map(CaseResult::name).collect();
    Suite::builtin_cases().all(|(name, since)| since > revision || ran.contains(&name))
}

/// Whether nothing was filtered out, dealt to another shard or cut short.
pub(super) fn is_whole(results: &Results, run: &Run) -> bool {
    let unfiltered = match results.provenance_of(run) {
        Some(provenance) => provenance.filter.is_empty(),
        // An old file does not say how its run was filtered.
        None => covers(run, FIRST_REVISION),
    };
    unfiltered && run.shard.is_none() && !results.is_incomplete()
}

/// The names that the baseline may keep for this run's dialect, or `None` if the run cannot tell
/// that any case is gone.
pub(super) fn existing_cases(
    results: &Results,
    run: &Run,
    baseline: &Baseline,
) -> Option<HashSet<String>> {
    let revision = results.revision_of(run);
    // A baseline from a later hookproof holds cases that this one has never heard of.
    let known = baseline.revision <= revision.max(LATEST_REVISION);
    if known && results.existing_cases.is_some() {
        return results.existing_cases.clone();
    }
    if !known || !run.has_verdict() || !is_whole(results, run) {
        return None;
    }
    if run.is_of_tests() {
        return Some(existing_tests(run));
    }
    // A user's clause may have the id of a later one, and then that one has no cases to keep.
    let own = run.results.iter().filter(|result| !result.is_builtin());
    let own: HashSet<&str> = own.filter_map(|result| result.clause.as_deref()).collect();
    let is_displaced = |name: &str| name.split_once('/').is_some_and(|(id, _)| own.contains(id));
    let later =
        Suite::builtin_cases().filter(|(name, since)| *since > revision && !is_displaced(name));
    Some(run.results.iter().map(CaseResult::name).chain(later.map(|(name, _)| name)).collect())
}

/// A condition of stress that the run did not play may still exist for each of its tests.
fn existing_tests(run: &Run) -> HashSet<String> {
    let played: Vec<String> = run.results.iter().map(CaseResult::name).collect();
    let was_played = |stress: &Stress| played.iter().any(|name| stress.has_named(name));
    let left_out = Stress::ALL.into_iter().filter(|stress| !was_played(stress));
    let unplayed = left_out.flat_map(|stress| played.iter().map(move |name| stress.name_for(name)));
    unplayed.chain(played.iter().cloned()).collect()
}
