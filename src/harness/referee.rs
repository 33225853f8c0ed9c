//! Turns the gate's word on some cases into the outcome of their trial.

use libtest_mimic::{Completion, Failed};

use super::plan::Plan;
use super::report::plain;
use super::round::{Chosen, is_unplayed};
use crate::contract::{CaseResult, Results, Run, Verdict};
use crate::report::baseline::Baseline;
use crate::report::gate::{Gate, Held, Standing};
use crate::report::{human, text};

/// What a trial needs in order to hold its cases against the baseline.
pub(super) struct Referee {
    run: Run,
    baseline: Option<Baseline>,
    blessing: bool,
}

impl Referee {
    pub fn of(plan: &Plan) -> Self {
        let (baseline, blessing) = (plan.expected.baseline.clone(), plan.expected.is_blessing());
        Self { run: plan.run.clone(), baseline, blessing }
    }

    fn hold<'a>(&'a self, result: &'a CaseResult) -> Held<'a> {
        Held::new(&self.run, result, self.baseline.as_ref())
    }

    pub fn expects_unsupported(&self, cases: &[Chosen]) -> bool {
        let mut results =
            cases.iter().map(|case| CaseResult { verdict: Verdict::Unsupported, ..case.blank() });
        results.all(|result| !self.hold(&result).fails())
    }

    pub fn decide(&self, results: &[CaseResult]) -> Result<Completion, Failed> {
        if results.iter().any(is_unplayed) {
            // The exit code says so once, in place of a failure for each.
            return Ok(Completion::ignored_with("not played"));
        }
        let troubled = results
            .iter()
            .map(|result| self.hold(result))
            .filter(|held| held.standing == Standing::Unjudged || (held.fails() && !self.blessing));
        let failures: Vec<String> = troubled.map(|held| human::explained(&held, false)).collect();
        if !failures.is_empty() {
            return Err(plain(&failures.join("\n")).into());
        }
        Ok(match self.why_no_pass(results) {
            Some(why) => Completion::ignored_with(text::line(&plain(&why))),
            None => Completion::Completed,
        })
    }

    /// A trial that fails nothing is still no pass if it was not played, or is excused.
    fn why_no_pass(&self, results: &[CaseResult]) -> Option<String> {
        if results.iter().all(|result| result.verdict == Verdict::Unsupported) {
            return Some(results[0].message.clone());
        }
        let failed: Vec<_> = results.iter().filter(|one| one.verdict == Verdict::Fail).collect();
        let first = self.hold(failed.first()?);
        let excuse = match self.blessing {
            true => "recorded as a known failure".to_owned(),
            false => first.advice()?,
        };
        Some(match results.len() {
            1 => excuse,
            all => format!("{} of {all} cases: {excuse}", failed.len()),
        })
    }
}

/// What to say of the baseline's entries that name no case. Blessing drops them.
pub(super) fn stale_entries(plan: &Plan) -> Option<String> {
    let existing_cases = Some(plan.existing.clone());
    let results = Results { existing_cases, ..plan.results(Vec::new(), Vec::new()) };
    let gate = Gate::new(&results, plan.expected.baseline.as_ref());
    let is_due = !gate.stale.is_empty() && !plan.expected.is_blessing();
    is_due.then(|| plain(&human::stale_entries(&gate)))
}
