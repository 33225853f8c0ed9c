//! What the mutants' results say about the suite.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::Subject;
use crate::contract::source::FORMAT;
use crate::contract::{CaseResult, Level, Suite, Verdict};
use crate::reference::mutants::Mutant;
use crate::report::style::{BAD, GOOD, paint};

#[derive(Serialize)]
pub(super) struct Report {
    format: u32,
    mutants: Vec<Caught>,
    /// The values that each `varies` clause was seen to give.
    values: BTreeMap<String, BTreeSet<String>>,
    pub problems: Vec<String>,
}

#[derive(Serialize)]
struct Caught {
    name: &'static str,
    caught_by: BTreeSet<String>,
}

pub(super) fn assess(mutants: &[Mutant], subjects: &[Subject], suite: &Suite) -> Report {
    let mut report = Report {
        format: FORMAT,
        mutants: Vec::new(),
        values: BTreeMap::new(),
        problems: Vec::new(),
    };
    let summary = |results: &[&CaseResult]| {
        let words = results
            .iter()
            .map(|result| format!("{} {} {}", result.case, result.verdict, result.message));
        words.collect::<Vec<_>>().join("; ")
    };
    for (mutant, subject) in mutants.iter().zip(subjects) {
        let failed = subject.results.iter().filter(|result| result.verdict == Verdict::Fail);
        let caught_by: BTreeSet<String> =
            failed.filter_map(|result| result.clause.clone()).collect();
        let catches = |name| subject.results_of(name).iter().any(|r| r.verdict == Verdict::Fail);
        for id in mutant.caught_by.iter().filter(|name| !catches(name)) {
            report.problems.push(format!(
                "`{}` survives `{id}`: {}",
                mutant.name,
                summary(&subject.results_of(id))
            ));
        }
        let spared = subject.results_of(mutant.spares);
        if spared.is_empty() || spared.iter().any(|result| result.verdict != Verdict::Pass) {
            report.problems.push(format!(
                "`{}` must pass `{}`: {}",
                mutant.name,
                mutant.spares,
                summary(&spared)
            ));
        }
        report.mutants.push(Caught { name: mutant.name, caught_by });
    }
    for clause in &suite.clauses {
        let id = &clause.id;
        if clause.level != Level::Varies {
            if !report.mutants.iter().any(|mutant| mutant.caught_by.contains(id)) {
                report.problems.push(format!("`{id}` catches no mutant"));
            }
            continue;
        }
        let results = subjects[mutants.len()..].iter().flat_map(|variant| variant.results_of(id));
        let seen: BTreeSet<String> = results.filter_map(|result| result.value.clone()).collect();
        let missing = clause
            .cases
            .iter()
            .flat_map(|case| case.values.keys())
            .filter(|value| !seen.contains(*value));
        report.problems.extend(missing.map(|value| format!("`{id}` never gives `{value}`")));
        report.values.insert(id.clone(), seen);
    }
    report
}

pub(super) fn human(report: &Report) -> String {
    let width = report.mutants.iter().map(|mutant| mutant.name.len()).max().unwrap_or_default();
    let mut lines = Vec::new();
    for Caught { name, caught_by } in &report.mutants {
        lines.push(match caught_by.is_empty() {
            true => format!("{name:width$}  {}", paint(BAD, "survived")),
            false => format!(
                "{name:width$}  {}",
                Vec::from_iter(caught_by.iter().map(String::as_str)).join(", ")
            ),
        });
    }
    lines.push(String::new());
    lines.extend(
        report.problems.iter().map(|problem| format!("{}: {problem}", paint(BAD, "problem"))),
    );
    let caught = report.mutants.iter().filter(|mutant| !mutant.caught_by.is_empty()).count();
    let clauses: BTreeSet<&String> =
        report.mutants.iter().flat_map(|mutant| &mutant.caught_by).collect();
    lines.push(format!(
        "{}: {caught} of {} mutants caught by {} clauses; {} `varies` clauses gave {} values\n",
        if report.problems.is_empty() { paint(GOOD, "ok") } else { paint(BAD, "FAILED") },
        report.mutants.len(),
        clauses.len(),
        report.values.len(),
        report.values.values().map(BTreeSet::len).sum::<usize>(),
    ));
    lines.join("\n")
}
