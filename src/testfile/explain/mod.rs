//! Explains a test's verdict to the author of the hooks. It never changes one.
//!
//! All that is said comes from the evidence of the run that was judged.

mod absence;
mod answers;
mod cause;
mod causes;
mod hidden;
mod remarks;
mod stress;
mod unwanted;

use crate::contract::{CaseResult, Verdict, Violation, clip};
use crate::judge::LastTurn;
use crate::run::{Played, concluded};
use cause::Cause;
use causes::Explainer;
pub(crate) use causes::what_broke;
pub(crate) use hidden::Hidden;

/// How many characters of a hook's input and of each output are shown.
const EXCERPT: usize = 4000;

/// The result that `blank` names, with a failure's cause and fix, or the remarks on a pass.
pub(crate) fn explained(blank: CaseResult, played: Played) -> CaseResult {
    let (case, evidence, lead) = (played.case, played.evidence, played.judgement.lead.clone());
    let turn = LastTurn::of(case, evidence);
    if played.judgement.verdict == Verdict::Pass && evidence.emulated {
        // Thousands of tests may pass, and an emulation's timeline shows nothing new.
        let message = turn.map_or(String::new(), |turn| remarks::on(case, &turn));
        return CaseResult {
            verdict: Verdict::Pass,
            message,
            duration_ms: played.took.as_millis() as u64,
            ..blank
        };
    }
    let result = concluded(blank, played);
    let Some(turn) = turn else { return result };
    let explainer = Explainer { case, turn };
    match (result.verdict, lead, result.violations.first().cloned()) {
        (Verdict::Pass, ..) => CaseResult { message: remarks::on(case, &turn), ..result },
        (Verdict::Fail, Some(lead), Some(violation)) => {
            failure(result, &violation, explainer.cause(&lead, &violation.seen))
        }
        (_, Some(lead), Some(violation)) => {
            CaseResult { details: details(&explainer.cause(&lead, &violation.seen)), ..result }
        }
        _ => result,
    }
}

fn failure(result: CaseResult, violation: &Violation, cause: Cause) -> CaseResult {
    let (expected, step) = (violation.expected.clone(), cause.step.name());
    let mut details = details(&cause);
    // The hook's own stderr has taken that label.
    let of_engine = result.details.iter().filter(|(label, _)| label == "stderr");
    details.extend(of_engine.map(|(_, text)| ("agent".to_owned(), text.clone())));
    CaseResult {
        message: format!("expected {expected}, but {} (step: {step})", cause.seen),
        statement: Some(format!("the chain broke at the step \"{step}\"")),
        violations: vec![Violation { expected, seen: cause.seen }],
        details,
        ..result
    }
}

fn details(cause: &Cause) -> Vec<(String, String)> {
    let mut details = vec![("step", cause.step.name().to_owned())];
    if let Some(hook) = cause.hook {
        details.push(("config", format!("{}:{}", hook.file, hook.line)));
        details.push(("hook", hook.command.clone()));
    }
    if let Some((run, outcome)) = cause.run.and_then(|run| Some((run, run.outcome.as_ref()?))) {
        let streams =
            [("stdin", &run.stdin), ("stdout", &outcome.stdout), ("stderr", &outcome.stderr)];
        details.extend(streams.map(|(label, text)| (label, clip(text.trim_end(), EXCERPT))));
        let exit =
            outcome.exit.map_or("none; it did not end by itself".into(), |code| code.to_string());
        details.push(("exit", exit));
    }
    details.push(("fix", cause.fix.clone()));
    details.retain(|(_, text)| !text.is_empty());
    details.into_iter().map(|(label, text)| (label.to_owned(), text)).collect()
}
