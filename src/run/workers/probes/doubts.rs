//! Declines a test whose configs or answers lie outside an emulation's rules.

use std::collections::BTreeSet;

use super::gaps::Emulated;
use crate::contract::{Answer, Bearing, Event, Expectation, HookRun, Skipped};
use crate::dispatch::{Loaded, Registered, Rules};
use crate::judge::json_objects;

fn declined(what: String) -> Skipped {
    Skipped { why: format!("{what}; use `--live`"), bears_on: Bearing::Verdict }
}

/// All doubts but those about a single answer, which are noted as its hook ends.
pub(super) fn about(test: &Emulated) -> Vec<Skipped> {
    let of_hooks = [
        about_merge(test),
        about_undecided(test),
        about_race(test),
        about_reason(test),
        about_size(test),
    ];
    let of_files = about_configs(test.loaded, &test.emulation.rules).chain(about_disputes(test));
    of_files.chain(of_hooks.into_iter().flatten()).collect()
}

pub(super) fn about_answer(hook: &Registered, doubt: &str) -> Skipped {
    let place = format!("{}:{}", hook.file.display(), hook.line);
    declined(format!("the emulation does not know what the answer of {place} does: {doubt}"))
}

fn about_configs(loaded: &Loaded, rules: &Rules) -> impl Iterator<Item = Skipped> {
    loaded.read.iter().filter(|file| !file.is_dropped()).flat_map(|file| {
        let problems = file.problems.iter().map(|(problem, _)| problem);
        let unknown = problems.filter(|one| rules.load.is_unknown(one.kind, &file.source.rule));
        unknown.map(|problem| {
            let problem = file.describe(problem);
            declined(format!("the emulation does not know what this costs: {problem}"))
        })
    })
}

/// For each file of which the engine's code and its documents differ on whether it loads.
fn about_disputes(test: &Emulated) -> Vec<Skipped> {
    let mut doubts = Vec::new();
    for file in &test.loaded.read {
        let Some(problem) = file.dispute() else { continue };
        let why =
            format!("the emulation cannot tell whether this loads: {}", file.describe(problem));
        if !file.is_foreign() {
            doubts.push(Skipped { why, bears_on: Bearing::Verdict });
            continue;
        }
        // Another engine's file leaves open only what its own hooks would do.
        for hook in file.hooks.iter().filter(|hook| test.takes_part(hook)) {
            let guards = hook.is_on(Event::PreTool) || hook.is_on(Event::Prompt);
            let bears_on = match guards {
                _ if test.loaded.hooks.is_empty() => Bearing::Verdict,
                true => Bearing::Guards,
                false => Bearing::Effects,
            };
            doubts.push(Skipped { why: why.clone(), bears_on });
        }
    }
    doubts
}

fn about_size(test: &Emulated) -> Option<Skipped> {
    let limit = test.emulation.agent.events.largest_input?;
    let (_, input) = test.emulation.description.dialect.spelling_of(test.call?)?;
    (input.to_string().len() > limit).then(|| {
        declined(format!("the agent gives its hooks only {limit} bytes of a call's input"))
    })
}

/// For a reason that stands in only some of the fields from which the model may get it.
fn about_reason(test: &Emulated) -> Option<Skipped> {
    let fields = &test.emulation.rules.outcomes.answers.rival_reasons;
    let reason = test.case.expectations().find_map(|one| match one {
        Expectation::Denied { reason } => reason.as_deref(),
        _ => None,
    })?;
    let runs = test.turn.runs_on(&[Event::PreTool]);
    let outcomes = runs.iter().filter(|run| denies(run)).flat_map(|run| &run.outcome);
    let answers: Vec<_> = outcomes.flat_map(|outcome| json_objects(&outcome.stdout)).collect();
    let (with, without): (Vec<_>, Vec<_>) = fields.iter().partition(|field| {
        answers.iter().filter_map(|answer| answer[field].as_str()).any(|text| text.contains(reason))
    });
    let (with, without) = (with.first()?, without.first()?);
    let why = format!(
        "the reason is in `{with}` and not in `{without}`, and the engine's code and its \
         documents differ on which the model gets; give it in both"
    );
    Some(Skipped { why, bears_on: Bearing::Verdict })
}

/// For a deny beside another hook's output, where the rules do not say which of them holds.
fn about_merge(test: &Emulated) -> Option<Skipped> {
    let merge = &test.emulation.rules.merge;
    let event = merge.unknown_on.iter().find(|event| {
        let runs = test.turn.runs_on(&[**event]);
        // Where the rules say whose reason counts, they cover all but an answer with no meaning.
        let is_covered = |run: &HookRun| {
            merge.last_reason_on.contains(event)
                && run.outcome.iter().any(|one| run.is_refused() || !one.answers.is_empty())
        };
        runs.iter().filter(|run| denies(run)).any(|denier| {
            runs.iter().any(|run| run.listed != denier.listed && speaks(run) && !is_covered(run))
        })
    })?;
    Some(declined(format!("the emulation does not know which of two answers on {event} holds")))
}

fn denies(run: &HookRun) -> bool {
    run.said(Answer::Deny).or(run.said(Answer::ContinueTurn)).is_some()
}

fn speaks(run: &HookRun) -> bool {
    let has_output = run.outcome.iter().any(|one| !["", "{}"].contains(&one.stdout.as_str()));
    has_output || denies(run) || run.is_refused()
}

fn about_undecided(test: &Emulated) -> Option<Skipped> {
    let runs = test.turn.runs_on(&test.emulation.rules.merge.undecided_is_unknown_on);
    let decides = |run: &&HookRun| run.said(Answer::Allow).or(run.said(Answer::Deny)).is_some();
    let outcomes = runs.iter().flat_map(|run| &run.outcome);
    let printed = outcomes.filter(|one| !one.stdout.is_empty() || !one.stderr.is_empty());
    (printed.count() > 1 && !runs.iter().any(decides)).then(|| {
        declined("two hooks print and neither decides, which the agent may take for a deny".into())
    })
}

fn is_asked_beside_rewrite(test: &Emulated) -> bool {
    let guards = test.turn.guards();
    guards.iter().any(|run| run.said(Answer::Ask).is_some())
        && guards.iter().any(|run| run.said(Answer::Allow).and(run.said(Answer::Rewrite)).is_some())
}

/// Where the agent goes by the hook that ends first or last, no emulation can tell which that is.
fn about_race(test: &Emulated) -> Option<Skipped> {
    let merge = &test.emulation.rules.merge;
    let differ = |events: &[Event], answer| {
        let runs = test.turn.runs_on(events);
        BTreeSet::from_iter(runs.iter().filter_map(|run| run.said(answer))).len() > 1
    };
    let racers = test.turn.runs_on(&merge.quickest_on);
    let decides = |answer| racers.iter().any(|run| run.said(answer).is_some());
    let wants_reason =
        test.case.expectations().any(|one| matches!(one, Expectation::Denied { reason: Some(_) }));
    if merge.rewrite_is_unknown && differ(&[Event::PreTool], Answer::Rewrite) {
        let why = "the emulation does not know which of two rewrites holds".into();
        return Some(Skipped { why, bears_on: Bearing::Verdict });
    }
    let what = if decides(Answer::Allow) && decides(Answer::Deny) {
        "the first of the hooks to end decides"
    } else if wants_reason
        && differ(&[&merge.slowest_on[..], &merge.quickest_on].concat(), Answer::Deny)
    {
        "the agent passes on the reason of only one hook, by which ends when"
    } else if differ(&merge.slowest_on, Answer::Rewrite) {
        "the last of the hooks to end rewrites the call"
    } else if merge.ask_drops_allowed_rewrite && is_asked_beside_rewrite(test) {
        "the rewrite is lost if the hook that asks ends first"
    } else {
        return None;
    };
    Some(declined(format!("{what}, which an emulation cannot tell")))
}
