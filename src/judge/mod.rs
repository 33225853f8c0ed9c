//! Evidence and expectations in, verdict out. Nothing here starts a process or reads a clock.
//!
//! Each check is held, broken or unknown. One that is broken fails the case, and one that is
//! unknown leaves it without a verdict.

mod action;
mod beyond_reach;
mod crash;
mod effects;
mod files;
mod finding;
mod hooks;
mod last_turn;
mod model;
mod processes;
mod question;
mod restraint;
mod site;
#[cfg(test)]
mod tests;
mod user;
mod user_test;

use crate::contract::{
    Case, Check, Ending, Entry, Evidence, Expectation, NO_SUCH_ANSWER, TwinName, Verdict,
    Violation, quoted,
};
use finding::{Finding, Truth};

pub(crate) use crash::{has_crashed, has_objected, last_words};
pub(crate) use effects::slowest;
pub(crate) use finding::Lead;
pub(crate) use last_turn::{LastTurn, has_printed, json_objects};

/// Why the lack of a notice or a note proves nothing.
const OVERFLOW: &str = "there were more notices and notes than hookproof keeps";

/// What the evidence shows.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Judgement {
    pub verdict: Verdict,
    pub value: Option<String>,
    pub message: String,
    pub violations: Vec<Violation>,
    /// It was the twin's control that failed.
    pub blames_twin: bool,
    /// There is no verdict until this twin has been played.
    pub needs_twin: Option<TwinName>,
    pub lead: Option<Lead>,
}

/// How a case that the machine's load has spoilt is played again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Replay {
    /// A hook's time limit ran out before the hook was ready.
    WithLongerLimits,
    AsItIs,
}

/// Judges a case as it is written. Its placeholders are filled from the evidence.
pub(crate) fn judge(case: &Case, evidence: &Evidence) -> Judgement {
    if let Some(unplayed) = unplayed(evidence) {
        return unplayed;
    }
    if let Some(why) = &evidence.obstacle {
        return Judgement { verdict: Verdict::Unsupported, ..error(why, &[]) };
    }
    if let Some(twin_case) = case.twin_case() {
        let Some(twin) = evidence.control() else {
            let needs_twin = Some(TwinName::Control);
            return Judgement { needs_twin, ..error("the control run was not played", &[]) };
        };
        if let Some(unsound) = unsound(&twin_case.expand(&twin.values), twin) {
            return Judgement { blames_twin: true, ..unsound };
        }
    }
    let case = case.expand(&evidence.values);
    if let Some(unsound) = unsound(&case, evidence) {
        return unsound;
    }
    let mut open = unmet(&case.ready, &case, evidence);
    if !open.is_empty() && evidence.hook_runs().next().is_some() {
        return error("the hook never got ready, so the case proved nothing", &open);
    }
    if case.user_project.is_none() {
        open.extend(unfinished(&case, evidence));
    } else if let Err(unfinished) = user_test::require_finished(&case, evidence) {
        return objection(vec![unfinished]);
    }
    open.extend(unmet(&case.expect, &case, evidence));
    if !open.is_empty() {
        return beyond_reach::judgement(&case, evidence).unwrap_or_else(|| objection(open));
    }
    if !has_acted(evidence) && !evidence.twins.values().any(|twin| has_acted(twin)) {
        return error("the engine never called the model, so nothing is proved", &[]);
    }
    if case.values.is_empty() {
        let message = measured(&case, evidence);
        return Judgement { verdict: Verdict::Pass, message, ..Judgement::default() };
    }
    observe(&case, evidence)
}

/// Says how to play the case again, if the machine was too slow for this evidence to count.
pub(crate) fn replay(case: &Case, evidence: &Evidence) -> Option<Replay> {
    let case = case.expand(&evidence.values);
    let came_too_early = case.hooks.iter().any(|hook| hook.timeout.is_some())
        && evidence.requests().next().is_some()
        && case.control.iter().chain(&case.ready).any(|one| !check(one, &case, evidence).holds());
    if came_too_early {
        return Some(Replay::WithLongerLimits);
    }
    let mut timed = case.checks().filter(|one| takes_times(one));
    // Load only ever adds time, so a hook that is over its budget gets more tries.
    let spoilt = timed.any(|one| {
        let finding = check(one, &case, evidence);
        finding.truth == Truth::Stalled || matches!(finding.lead, Some(Lead::Slow(_)))
    });
    spoilt.then_some(Replay::AsItIs)
}

pub(crate) fn takes_times(check: &Check) -> bool {
    match check {
        Check::Test(check) => matches!(check.test, Expectation::Within(_)),
        other => matches!(other, Check::AddedTime(_) | Check::Processes(_)),
    }
}

/// Whether every one of these checks is known to hold.
pub(crate) fn all_hold(checks: &[Check], evidence: &Evidence) -> bool {
    unmet(checks, &Case::default(), evidence).is_empty()
}

/// A failure if one of these is broken. If all are only unknown, there is no verdict.
fn objection(mut open: Vec<Finding>) -> Judgement {
    if open.iter().all(|finding| finding.truth.is_unknown()) {
        let needs_twin = open.iter().find_map(|finding| match finding.truth {
            Truth::NeedsTwin(name) => Some(name),
            _ => None,
        });
        let Finding { expected, seen, .. } = &open[0];
        let message = format!("nothing is proved: expected {expected}, but {seen}");
        return Judgement { needs_twin, ..error(message, &open) };
    }
    open.retain(|finding| finding.truth.is_broken());
    let message = format!("expected {}, but {}", open[0].expected, open[0].seen);
    Judgement { verdict: Verdict::Fail, ..error(message, &open) }
}

fn error(message: impl Into<String>, findings: &[Finding]) -> Judgement {
    Judgement {
        verdict: Verdict::Error,
        message: message.into(),
        lead: findings.first().and_then(|finding| finding.lead.clone()),
        violations: findings.iter().map(Finding::violation).collect(),
        ..Judgement::default()
    }
}

/// An error if the harness itself could not play the case as it is written.
fn unplayed(evidence: &Evidence) -> Option<Judgement> {
    if let Ending::Aborted(cause) = &evidence.ending {
        return Some(error(format!("hookproof could not play the case: {cause}"), &[]));
    }
    let answer = evidence.entries().find_map(|entry| match entry {
        Entry::Note { word, .. } => word.strip_prefix(NO_SUCH_ANSWER),
        _ => None,
    })?;
    Some(error(format!("a script gave the answer `{answer}`, which its event does not have"), &[]))
}

/// An error if the run cannot bear a verdict.
fn unsound(case: &Case, evidence: &Evidence) -> Option<Judgement> {
    if let Some(unplayed) = unplayed(evidence) {
        return Some(unplayed);
    }
    let open = unmet(&case.control, case, evidence);
    let first = open.first()?;
    let cause = match ending(&evidence.ending) {
        Some(ending) => ending,
        None if evidence.requests().next().is_none() => "the engine never called the model".into(),
        None => format!("expected {}, but {}", first.expected, first.seen),
    };
    Some(error(format!("the control failed, so nothing is proved: {cause}"), &open))
}

fn has_acted(evidence: &Evidence) -> bool {
    evidence
        .entries()
        .any(|entry| matches!(entry, Entry::Request(_) | Entry::Hook(_) | Entry::Seen(_)))
}

fn ending(ending: &Ending) -> Option<String> {
    Some(match ending {
        Ending::Completed => return None,
        Ending::Exited(cause) | Ending::Aborted(cause) => format!("the engine gave up: {cause}"),
        Ending::Crashed(cause) => format!("the engine crashed: {cause}"),
        Ending::OutOfTime => "the engine ran out of time".into(),
        Ending::RequestCap => "the engine kept calling the model until it was stopped".into(),
        Ending::HookCap => "the engine kept starting hooks until it was stopped".into(),
    })
}

/// A call that was never made cannot have been stopped, so a run must get through its script.
fn unfinished(case: &Case, evidence: &Evidence) -> Option<Finding> {
    let refused = matches!(evidence.ending, Ending::Completed | Ending::Exited(_));
    if case.may_refuse && refused {
        return None;
    }
    let seen = ending(&evidence.ending).or_else(|| {
        let call = evidence.unplayed.first()?;
        Some(format!("the turn ended before the model could ask for {}", quoted(call)))
    })?;
    Some(Finding::new(false, "the run to go through its script and end", seen))
}

/// The one value of a `varies` case that the evidence shows.
fn observe(case: &Case, evidence: &Evidence) -> Judgement {
    let (mut shown, mut unknown) = (Vec::new(), Vec::new());
    for (value, checks) in &case.values {
        let open = unmet(checks, case, evidence);
        if open.is_empty() {
            shown.push(value.as_str());
        } else if open.iter().all(|finding| finding.truth.is_unknown()) {
            unknown.extend(open);
        }
    }
    let seen = match shown[..] {
        [] | [_] if !unknown.is_empty() => return objection(unknown),
        [value] => {
            let value = Some(value.to_owned());
            return Judgement { verdict: Verdict::Observed, value, ..Judgement::default() };
        }
        [] => "the evidence fits none".to_owned(),
        _ => format!("the evidence fits {}", shown.join(" and ")),
    };
    let all: Vec<&str> = case.values.keys().map(String::as_str).collect();
    objection(vec![Finding::new(false, format!("one of {}", all.join(", ")), seen)])
}

/// The times that a passing case measured.
fn measured(case: &Case, evidence: &Evidence) -> String {
    let timed = case.expect.iter().filter(|one| matches!(one, Check::AddedTime(_)));
    timed.map(|one| check(one, case, evidence).seen).collect::<Vec<_>>().join("; ")
}

/// The findings of the checks that are broken or unknown.
fn unmet(checks: &[Check], case: &Case, evidence: &Evidence) -> Vec<Finding> {
    findings(checks, case, evidence).into_iter().filter(|finding| !finding.holds()).collect()
}

fn findings(checks: &[Check], case: &Case, evidence: &Evidence) -> Vec<Finding> {
    checks.iter().map(|one| check(one, case, evidence)).collect()
}

fn check(one: &Check, case: &Case, evidence: &Evidence) -> Finding {
    match one {
        Check::File(file) => files::check(file, evidence),
        Check::Hook(hook) => hooks::check(hook, evidence),
        Check::Order(wanted) => hooks::order(wanted, evidence),
        Check::ModelSaw(saw) => model::saw(saw, case, evidence),
        Check::ResultFor(result) => model::result_for(result, evidence),
        Check::Requests(count) => model::requests(count.requests, evidence),
        Check::AddedTime(time) => model::added_time(time, case, evidence),
        Check::Served(page) => site::served(page, evidence),
        Check::UserSaw(saw) => user::saw(saw, evidence),
        Check::UserAsked(asked) => user::asked(&asked.user_asked, evidence),
        Check::Processes(state) => processes::check(state.processes, evidence),
        Check::Test(test) => user_test::check(&test.test, case, evidence),
        Check::Any(any) => Finding::any(findings(&any.any, case, evidence)),
        Check::None(none) => Finding::none(findings(&none.none, case, evidence)),
    }
}

fn stall(seconds: f64) -> String {
    format!("the machine stalled for {seconds:.1} s, so no time proves anything")
}

fn times(count: usize) -> String {
    match count {
        1 => "once".into(),
        2 => "twice".into(),
        _ => format!("{count} times"),
    }
}
