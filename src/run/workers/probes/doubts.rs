//! Declines a test whose configs or answers lie outside an emulation's rules.

use std::collections::BTreeSet;

use super::gaps::Emulated;
use crate::contract::{Answer, Bearing, Event, Expectation, HookRun, Skipped};
use crate::dispatch::{Loaded, ProblemKind, Registered};

fn declined(what: String) -> Skipped {
    Skipped { why: format!("{what}; use `--live`"), bears_on: Bearing::Verdict }
}

pub(super) fn about_answer(hook: &Registered, doubt: &str) -> Skipped {
    let place = format!("{}:{}", hook.file.display(), hook.line);
    declined(format!("the emulation does not know what the answer of {place} does: {doubt}"))
}

pub(super) fn about_configs(loaded: &Loaded) -> impl Iterator<Item = Skipped> {
    loaded.read.iter().filter(|file| !file.is_dropped()).flat_map(|file| {
        let problems = file.problems.iter().map(|(problem, _)| problem);
        problems.filter(|problem| problem.kind == ProblemKind::UnknownCost).map(|problem| {
            let problem = file.describe(problem);
            declined(format!("the emulation does not know what this costs: {problem}"))
        })
    })
}

/// For a deny beside another hook's output, where the rules do not say which of them holds.
pub(super) fn about_merge(test: &Emulated) -> Option<Skipped> {
    let denies =
        |run: &&HookRun| run.said(Answer::Deny).or(run.said(Answer::ContinueTurn)).is_some();
    let speaks = |run: &&&HookRun| {
        let mut outcome = run.outcome.iter();
        denies(run) || run.is_refused() || outcome.any(|o| !["", "{}"].contains(&o.stdout.as_str()))
    };
    let event = test.emulation.rules.merge.unknown_on.iter().find(|event| {
        let runs = test.turn.runs_on(&[**event]);
        let hooks = runs.iter().filter(speaks).flat_map(|run| &run.listed);
        let places = BTreeSet::from_iter(hooks.map(|hook| (&hook.file, hook.offset)));
        runs.iter().any(denies) && places.len() > 1
    })?;
    Some(declined(format!("the emulation does not know which of two answers on {event} holds")))
}

/// Where the agent goes by the hook that ends first or last, no emulation can tell which that is.
pub(super) fn about_race(test: &Emulated) -> Option<Skipped> {
    let merge = &test.emulation.rules.merge;
    let differ = |events: &[Event], answer| {
        let runs = test.turn.runs_on(events);
        BTreeSet::from_iter(runs.iter().filter_map(|run| run.said(answer))).len() > 1
    };
    let racers = test.turn.runs_on(&merge.quickest_on);
    let decides = |answer| racers.iter().any(|run| run.said(answer).is_some());
    let wants_reason =
        test.case.expectations().any(|one| matches!(one, Expectation::Denied { reason: Some(_) }));
    let what = if decides(Answer::Allow) && decides(Answer::Deny) {
        "the first of the hooks to end decides"
    } else if wants_reason
        && differ(&[&merge.slowest_on[..], &merge.quickest_on].concat(), Answer::Deny)
    {
        "the agent passes on the reason of only one hook, by which ends when"
    } else if differ(&merge.slowest_on, Answer::Rewrite) {
        "the last of the hooks to end rewrites the call"
    } else {
        return None;
    };
    Some(declined(format!("{what}, which an emulation cannot tell")))
}
