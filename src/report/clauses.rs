//! The contract itself, as `hookproof list` writes it.

use std::collections::BTreeMap;

use serde_json::json;

use super::style::{FAINT, STRONG, paint};
use super::text;
use crate::contract::source::FORMAT;
use crate::contract::{Clause, FIRST_REVISION, Loses, Stake};

const INTRODUCTION: &str = "\
# The contract

<!-- Written by `hookproof list --format markdown`. Edit the files under suites/ instead. -->

Each clause is one rule for an engine that runs hooks. `hookproof explain CLAUSE` shows its cases, \
and `hookproof run CLAUSE --engine NAME` checks it.

| Level | Meaning |
|---|---|
| must | If it breaks, a user loses a protection or a record. |
| should | A careful engine does this. |
| varies | Engines differ for fair reasons, so the result is a value, not a pass or a fail. |

\"Loses\" is the most that a user loses where an engine breaks the clause. With a *guard*, something \
that a hook was there to stop can happen. With a *record*, a hook misses what happened, or is told \
something untrue.

★ marks the clauses that `hookproof run core` selects.
";

fn size(clauses: &[Clause]) -> String {
    let cases = clauses.iter().map(|clause| clause.cases.len()).sum();
    format!("{}, {}", text::count(clauses.len(), "clause"), text::count(cases, "case"))
}

/// What the clause's case with the most at stake loses, if any case says.
pub(crate) fn loses(clause: &Clause) -> Option<&Loses> {
    clause.cases.iter().filter_map(|case| case.loses.as_ref()).min_by_key(|loses| loses.worst())
}

/// [`loses`], unless that is nothing.
fn notable_loss(clause: &Clause) -> Option<&Loses> {
    loses(clause).filter(|loses| loses.worst() != Stake::Nothing)
}

pub(crate) fn human(clauses: &[Clause]) -> String {
    let width = clauses.iter().map(|clause| clause.id.chars().count()).max().unwrap_or_default();
    let mut out = String::new();
    for area in clauses.chunk_by(|a, b| a.area() == b.area()) {
        for clause in area {
            let id = paint(STRONG, format!("{:width$}", text::line(&clause.id)));
            let level = paint(FAINT, format!("{:6}", clause.level));
            let stake =
                notable_loss(clause).map_or(String::new(), |loses| loses.worst().to_string());
            let stake = paint(FAINT, format!("{stake:6}"));
            out += &format!("{id}  {level}  {stake}  {}\n", text::line(&clause.statement));
        }
        out.push('\n');
    }
    text::defuse(&format!("{out}{}\n", size(clauses)))
}

/// One clause of the JSON list, with each case's name, revision and stake.
fn json_entry(clause: &Clause) -> serde_json::Value {
    let cases: Vec<&str> = clause.cases.iter().map(|case| case.name.as_str()).collect();
    let revisions: BTreeMap<&str, u32> =
        clause.cases.iter().map(|case| (case.name.as_str(), case.since())).collect();
    let loses: BTreeMap<&str, &Loses> = (clause.cases.iter())
        .filter_map(|case| Some((case.name.as_str(), case.loses.as_ref()?)))
        .collect();
    json!({
        "id": clause.id,
        "level": clause.level,
        "core": clause.core,
        "statement": clause.statement,
        "why": clause.why,
        "cases": cases,
        "revisions": revisions,
        "loses": loses,
    })
}

pub(crate) fn json(clauses: &[Clause], revision: u32) -> String {
    let clauses: Vec<_> = clauses.iter().map(json_entry).collect();
    format!("{:#}\n", json!({ "format": FORMAT, "revision": revision, "clauses": clauses }))
}

/// Whether `core` selects some of the clause when no revision is asked for.
fn is_in_first_core(clause: &Clause) -> bool {
    clause.core && clause.cases.iter().any(|case| case.since() == FIRST_REVISION)
}

/// Such as "3", or "3 (1 from revision 2)".
fn case_count(clause: &Clause) -> String {
    let mut later = BTreeMap::<u32, usize>::new();
    for case in clause.cases.iter().filter(|case| case.since() > FIRST_REVISION) {
        *later.entry(case.since()).or_default() += 1;
    }
    let notes =
        later.iter().map(|(revision, count)| format!(" ({count} from revision {revision})"));
    clause.cases.len().to_string() + &notes.collect::<String>()
}

pub(crate) fn markdown(clauses: &[Clause]) -> String {
    let mut out = format!("{INTRODUCTION}\n{}.\n", size(clauses));
    for area in clauses.chunk_by(|a, b| a.area() == b.area()) {
        out += &format!("\n## {}\n\n", text::markdown(area[0].area()));
        out += "| Clause | Level | Loses | Rule | Why it matters | Cases |\n|---|---|---|---|---|--:|\n";
        for clause in area {
            out += &format!(
                "| {}{} | {} | {} | {} | {} | {} |\n",
                text::markdown_code(&clause.id),
                if is_in_first_core(clause) { " ★" } else { "" },
                clause.level,
                text::markdown_prose(&notable_loss(clause).map_or("–".into(), Loses::phrase)),
                text::markdown_prose(&clause.statement),
                text::markdown_prose(&clause.why),
                case_count(clause),
            );
        }
    }
    out
}
