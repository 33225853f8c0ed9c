//! Evidence and expectations in, verdict out. Nothing here starts a process or reads a clock.

mod files;
mod hooks;
mod model;
mod user;

use crate::contract::{
    Case, Check, Ending, Entry, Evidence, OrderCheck, ProcessState, Verdict, Violation, clip,
    quoted,
};

/// The longest stall, in seconds, that the margins of the cases' time limits absorb.
const TOLERATED_LAG: f64 = 1.5;

/// What the evidence shows.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Judgement {
    pub verdict: Verdict,
    pub value: Option<String>,
    pub message: String,
    pub violations: Vec<Violation>,
    /// It was the twin's control that failed.
    pub blames_twin: bool,
}

/// One check, held or not, with both sides in words.
#[derive(Debug)]
struct Finding {
    holds: bool,
    expected: String,
    seen: String,
}

impl Finding {
    fn new(holds: bool, expected: impl Into<String>, seen: impl Into<String>) -> Self {
        Self { holds, expected: expected.into(), seen: seen.into() }
    }

    /// The first of several that fails, or else the last.
    fn all(findings: Vec<Self>) -> Self {
        let decisive = findings.into_iter().reduce(|a, b| if a.holds { b } else { a });
        decisive.unwrap_or_else(|| Self::new(false, "something to check", "nothing"))
    }
}

/// Judges a case as it is written. Its placeholders are filled from the evidence.
pub(crate) fn judge(case: &Case, evidence: &Evidence) -> Judgement {
    if let Some(twin_case) = case.twin_case() {
        let Some(twin) = &evidence.twin else {
            let aborted = unsound(&Case::default(), evidence);
            return aborted.unwrap_or_else(|| error("the control run was not played", Vec::new()));
        };
        if let Some(unsound) = unsound(&twin_case.expand(&twin.values), twin) {
            return Judgement { blames_twin: true, ..unsound };
        }
    }
    let case = case.expand(&evidence.values);
    if let Some(unsound) = unsound(&case, evidence) {
        return unsound;
    }
    let mut broken = violations(&case.ready, evidence);
    if !broken.is_empty() && evidence.hook_runs().next().is_some() {
        return error("the hook never got ready, so the case proved nothing", broken);
    }
    broken.extend(unfinished(&case, evidence));
    broken.extend(violations(&case.expect, evidence));
    if broken.is_empty() && !case.values.is_empty() {
        match observe(&case, evidence) {
            Ok(value) => {
                return Judgement {
                    verdict: Verdict::Observed,
                    value: Some(value),
                    ..Judgement::default()
                };
            }
            Err(violation) => broken.push(violation),
        }
    }
    match broken.first() {
        Some(first) => Judgement {
            verdict: Verdict::Fail,
            message: format!("expected {}, but {}", first.expected, first.seen),
            violations: broken,
            ..Judgement::default()
        },
        None => Judgement {
            verdict: Verdict::Pass,
            message: measured(&case, evidence),
            ..Judgement::default()
        },
    }
}

/// Whether the machine was too slow for the case's time limits, so that longer ones may help.
pub(crate) fn needs_more_time(case: &Case, evidence: &Evidence) -> bool {
    let case = case.expand(&evidence.values);
    let came_too_early = case.hooks.iter().any(|hook| hook.timeout.is_some())
        && evidence.requests().next().is_some()
        && case.control.iter().chain(&case.ready).any(|one| !check(one, evidence).holds);
    came_too_early || was_starved(&case, evidence)
}

/// A stall says nothing about the engine, yet looks like a slow one to a case that takes times.
fn was_starved(case: &Case, evidence: &Evidence) -> bool {
    let timed = |one: &Check| matches!(one, Check::AddedTime(_) | Check::Processes(_));
    evidence.lag > TOLERATED_LAG * f64::from(evidence.stretch.max(1)) && case.checks().any(timed)
}

fn error(message: impl Into<String>, violations: Vec<Violation>) -> Judgement {
    Judgement {
        verdict: Verdict::Error,
        message: message.into(),
        violations,
        ..Judgement::default()
    }
}

fn unsound(case: &Case, evidence: &Evidence) -> Option<Judgement> {
    if let Ending::Aborted(cause) = &evidence.ending {
        return Some(error(format!("hookproof could not play the case: {cause}"), Vec::new()));
    }
    if was_starved(case, evidence) {
        let cause =
            format!("the machine stalled for {:.1} s, so no time proves anything", evidence.lag);
        return Some(error(cause, Vec::new()));
    }
    let broken = violations(&case.control, evidence);
    let first = broken.first()?;
    let cause = match ending(&evidence.ending) {
        Some(ending) => ending,
        None if evidence.requests().next().is_none() => "the engine never called the model".into(),
        None => format!("expected {}, but {}", first.expected, first.seen),
    };
    Some(error(format!("the control failed, so nothing is proved: {cause}"), broken))
}

fn ending(ending: &Ending) -> Option<String> {
    Some(match ending {
        Ending::Completed => return None,
        Ending::Exited(cause) | Ending::Aborted(cause) => format!("the engine gave up: {cause}"),
        Ending::OutOfTime => "the engine ran out of time".into(),
        Ending::RequestCap => "the engine kept calling the model until it was stopped".into(),
        Ending::HookCap => "the engine kept starting hooks until it was stopped".into(),
    })
}

/// A call that was never made cannot have been stopped, so a run must get through its script.
fn unfinished(case: &Case, evidence: &Evidence) -> Option<Violation> {
    let refused = matches!(evidence.ending, Ending::Completed | Ending::Exited(_));
    if case.may_refuse && refused {
        return None;
    }
    let seen = ending(&evidence.ending).or_else(|| {
        let call = evidence.unplayed.first()?;
        Some(format!("the turn ended before the model could ask for {}", quoted(call)))
    })?;
    Some(Violation { expected: "the run to go through its script and end".into(), seen })
}

fn observe(case: &Case, evidence: &Evidence) -> Result<String, Violation> {
    let shown = case.values.iter().filter(|(_, checks)| violations(checks, evidence).is_empty());
    let shown: Vec<&str> = shown.map(|(value, _)| value.as_str()).collect();
    let all: Vec<&str> = case.values.keys().map(String::as_str).collect();
    let seen = match shown[..] {
        [value] => return Ok(value.to_owned()),
        [] => "the evidence fits none".to_owned(),
        _ => format!("the evidence fits {}", shown.join(" and ")),
    };
    Err(Violation { expected: format!("one of {}", all.join(", ")), seen })
}

/// The times that a passing case measured.
fn measured(case: &Case, evidence: &Evidence) -> String {
    let timed = case.expect.iter().filter(|one| matches!(one, Check::AddedTime(_)));
    timed.map(|one| check(one, evidence).seen).collect::<Vec<_>>().join("; ")
}

fn violations(checks: &[Check], evidence: &Evidence) -> Vec<Violation> {
    let broken = checks.iter().map(|one| check(one, evidence)).filter(|finding| !finding.holds);
    broken.map(|Finding { expected, seen, .. }| Violation { expected, seen }).collect()
}

fn check(one: &Check, evidence: &Evidence) -> Finding {
    match one {
        Check::File(file) => files::check(file, evidence),
        Check::Hook(hook) => hooks::check(hook, evidence),
        Check::Order(wanted) => order(wanted, evidence),
        Check::ModelSaw(saw) => model::saw(saw, evidence),
        Check::ResultFor(result) => model::result_for(result, evidence),
        Check::Requests(count) => model::requests(count.requests, evidence),
        Check::AddedTime(time) => model::added_time(time, evidence),
        Check::UserSaw(saw) => user::saw(saw, evidence),
        Check::UserAsked(asked) => user::asked(&asked.user_asked, evidence),
        Check::Processes(state) => processes(state.processes, evidence),
        Check::Any(any) => {
            let (held, expected, seen) = several(&any.any, evidence);
            Finding::new(held, expected.join(", or "), seen.join(", and "))
        }
        Check::None(none) => {
            let (held, expected, seen) = several(&none.none, evidence);
            Finding::new(!held, format!("not {}", expected.join(", nor ")), seen.join(", and "))
        }
    }
}

fn several(checks: &[Check], evidence: &Evidence) -> (bool, Vec<String>, Vec<String>) {
    let findings: Vec<Finding> = checks.iter().map(|one| check(one, evidence)).collect();
    let held = findings.iter().any(|finding| finding.holds);
    let (expected, mut seen): (_, Vec<_>) =
        findings.into_iter().map(|f| (f.expected, f.seen)).unzip();
    seen.dedup();
    (held, expected, seen)
}

fn order(wanted: &OrderCheck, evidence: &Evidence) -> Finding {
    let names = evidence.entries().filter_map(|entry| match entry {
        Entry::Hook(run) => Some(run.hook.clone()),
        Entry::Note { word, .. } => Some(format!("note:{word}")),
        Entry::Answer(_) => Some("answer".to_owned()),
        _ => None,
    });
    let seen: Vec<String> = names.filter(|name| wanted.order.contains(name)).collect();
    let words = match seen.is_empty() {
        true => "none of them happened".to_owned(),
        false => format!("the order was {}", clip(&seen.join(", "), 300)),
    };
    Finding::new(seen == wanted.order, format!("the order {}", wanted.order.join(", ")), words)
}

fn processes(wanted: ProcessState, evidence: &Evidence) -> Finding {
    let expected = match wanted {
        ProcessState::Ended => "the hook's processes to be ended",
        ProcessState::Survived => "a process of the hook to survive",
    };
    let sample = evidence.entries().rev().find_map(|entry| match entry {
        Entry::Sample(sample) => Some(sample),
        _ => None,
    });
    let (state, seen) = match sample {
        None => (None, "the run never got as far as the sample".to_owned()),
        Some(sample) if sample.seen.is_empty() => (None, "none was ever seen alive".to_owned()),
        Some(sample) if !sample.alive.is_empty() => {
            (Some(ProcessState::Survived), format!("still alive: {}", sample.alive.join(", ")))
        }
        Some(sample) if sample.expired => {
            (Some(ProcessState::Survived), "they ran on until they ended by themselves".to_owned())
        }
        Some(sample) => (Some(ProcessState::Ended), format!("gone: {}", sample.seen.join(", "))),
    };
    Finding::new(state == Some(wanted), expected, seen)
}

fn times(count: usize) -> String {
    match count {
        1 => "once".into(),
        2 => "twice".into(),
        _ => format!("{count} times"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::contract::ProcessesCheck;

    #[test]
    fn a_stall_of_the_machine_is_no_failure_of_a_case_that_takes_times() {
        let ended = Check::Processes(ProcessesCheck::default());
        let case = Case { expect: vec![ended], ..Case::default() };
        let after = |lag, stretch| {
            let evidence = Evidence { lag, stretch, ..Evidence::default() };
            (judge(&case, &evidence).verdict, needs_more_time(&case, &evidence))
        };
        assert_eq!(after(0.1, 1), (Verdict::Fail, false));
        assert_eq!(after(4.0, 1), (Verdict::Error, true));
        assert_eq!(after(4.0, 3), (Verdict::Fail, false));
    }
}
