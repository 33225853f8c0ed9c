//! The contract itself, as `hookproof list` writes it.

use std::collections::BTreeMap;

use serde_json::json;

use super::style::{FAINT, STRONG, paint};
use super::text;
use crate::contract::source::FORMAT;
use crate::contract::{Clause, FIRST_REVISION};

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

★ marks the clauses that `hookproof run core` selects.
";

fn size(clauses: &[Clause]) -> String {
    let cases = clauses.iter().map(|clause| clause.cases.len()).sum();
    format!("{}, {}", text::count(clauses.len(), "clause"), text::count(cases, "case"))
}

pub(crate) fn human(clauses: &[Clause]) -> String {
    let width = clauses.iter().map(|clause| clause.id.chars().count()).max().unwrap_or_default();
    let mut out = String::new();
    for area in clauses.chunk_by(|a, b| a.area() == b.area()) {
        for clause in area {
            let id = paint(STRONG, format!("{:width$}", text::line(&clause.id)));
            let level = paint(FAINT, format!("{:6}", clause.level));
            out += &format!("{id}  {level}  {}\n", text::line(&clause.statement));
        }
        out.push('\n');
    }
    text::defuse(&format!("{out}{}\n", size(clauses)))
}

/// One clause of the JSON list, with each case's name and revision.
fn json_entry(clause: &Clause) -> serde_json::Value {
    let cases: Vec<&str> = clause.cases.iter().map(|case| case.name.as_str()).collect();
    let revisions: BTreeMap<&str, u32> =
        clause.cases.iter().map(|case| (case.name.as_str(), case.since())).collect();
    json!({
        "id": clause.id,
        "level": clause.level,
        "core": clause.core,
        "statement": clause.statement,
        "why": clause.why,
        "cases": cases,
        "revisions": revisions,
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
        out += "| Clause | Level | Rule | Why it matters | Cases |\n|---|---|---|---|--:|\n";
        for clause in area {
            out += &format!(
                "| {}{} | {} | {} | {} | {} |\n",
                text::markdown_code(&clause.id),
                if is_in_first_core(clause) { " ★" } else { "" },
                clause.level,
                text::markdown_prose(&clause.statement),
                text::markdown_prose(&clause.why),
                case_count(clause),
            );
        }
    }
    out
}
