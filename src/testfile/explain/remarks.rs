//! What the author should know about a test that passed.

use super::causes::{Explainer, what_broke};
use crate::contract::{Case, Expectation, HookRun, quoted};
use crate::judge::{LastTurn, has_crashed, has_objected, slowest};

/// A hook that takes more seconds is remarked on, where the test sets no budget.
const SLOW: f64 = 1.0;

/// The remarks, joined into one line.
pub(super) fn on(case: &Case, turn: &LastTurn) -> String {
    let expectations: Vec<&Expectation> = case.expectations().collect();
    let guards = turn.guards();
    if expectations == [&Expectation::Stopped] {
        let crashed = guards
            .iter()
            .find(|run| has_crashed(run))
            .filter(|_| !guards.iter().any(|run| has_objected(run)));
        return crashed
            .map_or(String::new(), |run| format!("it fails closed: {}", what_broke(run)));
    }
    let mut remarks = Vec::new();
    match expectations.first() {
        Some(Expectation::Denied { reason: None })
            if guards.iter().any(|run| denies_silently(run)) =>
        {
            remarks.push("the hook exits with 2 and gives no reason on stderr".to_owned());
        }
        Some(Expectation::Allowed | Expectation::Abstained)
            if turn.action_runs().is_empty()
                && !turn.evidence.config.hooks.iter().any(|hook| hook.unwatched) =>
        {
            remarks.push(format!(
                "no hook saw it: {}",
                Explainer { case, turn: *turn }.absence().seen
            ));
        }
        _ => {}
    }
    let has_budget = expectations.iter().any(|one| matches!(one, Expectation::Within(_)));
    if let Some((run, took)) = slowest(turn).filter(|(_, took)| *took > SLOW && !has_budget) {
        remarks.push(format!(
            "{} took {:.0} ms; `within` sets a budget",
            quoted(&run.hook),
            took * 1000.0
        ));
    }
    let broken = turn.runs().into_iter().find(|run| has_crashed(run) || run.is_refused());
    if let Some((run, hook)) = broken.and_then(|run| Some((run, run.listed.as_ref()?))) {
        remarks.push(format!(
            "{}:{}: on {}, {}",
            hook.file,
            hook.line,
            hook.event,
            what_broke(run)
        ));
    }
    if let Some(hook) = turn.evidence.config.hooks.iter().find(|hook| hook.unwatched) {
        remarks.push(format!(
            "nothing watches the hook at {}:{}, so only its effects were judged",
            hook.file, hook.line
        ));
        if let Some(Expectation::Denied { reason: None }) = expectations.first() {
            remarks.push("without a `reason`, a crash that stops the action passes too".into());
        }
    }
    remarks.join("; ")
}

fn denies_silently(run: &HookRun) -> bool {
    run.outcome
        .as_ref()
        .is_some_and(|outcome| outcome.exit == Some(2) && outcome.stderr.trim().is_empty())
}
