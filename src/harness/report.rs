//! The results of a run, for a program.

use std::{fmt, thread};

use anstream::adapter::strip_str;

use super::error::{HarnessError, in_library_terms};
use super::plan::{Manner, Plan};
use crate::contract::{Level, Results, Verdict};
use crate::report::baseline::Baseline;
use crate::report::claim::Claim;
use crate::report::gate::{Decision, Gate};
use crate::report::{human, json};

/// What [`Harness::run`](crate::Harness::run) has found. It displays as `hookproof run` prints it.
#[derive(Debug)]
pub struct Report {
    results: Results,
    baseline: Option<Baseline>,
}

/// The verdict on one case.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct CaseReport {
    /// `CLAUSE/CASE`.
    pub name: String,
    /// Its clause's level.
    pub level: Level,
    /// What the evidence shows, whatever the baseline expects.
    pub verdict: Verdict,
    /// What a `varies` case has observed, such as `open`.
    pub value: Option<String>,
    /// Why, in one line. Most passes have none.
    pub message: String,
}

impl Report {
    pub(super) fn of(plan: Plan) -> Result<Self, HarnessError> {
        let cases = plan.cases().cloned().collect();
        // On a thread of its own, since the caller may be inside a runtime.
        let played = thread::scope(|scope| {
            scope.spawn(|| plan.play(cases, Manner::default(), |_| {})).join()
        });
        let played = played.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        let results = plan.results(played, Vec::new());
        let results = Results { existing_cases: Some(plan.existing), ..results };
        Ok(Self { results, baseline: plan.expected.baseline })
    }

    fn gate(&self) -> Gate<'_> {
        Gate::new(&self.results, self.baseline.as_ref())
    }

    /// Whether all is as expected: by the baseline if there is one, and otherwise with no failure.
    /// A case that could not be judged is not, and nor is a run in which none was supported.
    pub fn passed(&self) -> bool {
        self.gate().decision() == Decision::Passed
    }

    /// Each selected case, in the contract's order.
    pub fn cases(&self) -> impl Iterator<Item = CaseReport> {
        self.results.runs.iter().flat_map(|run| &run.results).map(|result| CaseReport {
            name: result.name(),
            level: result.level.expect("a clause has a level"),
            verdict: result.verdict,
            value: result.value.clone(),
            message: result.message.clone(),
        })
    }

    /// Every result with its evidence, as `hookproof report` and `diff` read it.
    pub fn to_json(&self) -> String {
        to_json(&self.gate())
    }

    /// What can be published of this run.
    ///
    /// # Errors
    ///
    /// When any case of the contract's revision was left out.
    pub fn claim(&self) -> Result<Claim, HarnessError> {
        Ok(Claim::of(&self.results)?)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&plain(&human::full(&self.gate())))
    }
}

pub(super) fn to_json(gate: &Gate) -> String {
    json::write(&gate.to_store()).expect("results are plain data")
}

/// A part of the command line's report, without colours and with a test's advice.
pub(super) fn plain(report: &str) -> String {
    in_library_terms(&strip_str(report).to_string())
}
