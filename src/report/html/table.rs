//! The page's tables: verdicts with their evidence, and configured hooks.

use std::collections::{BTreeSet, HashMap};
use std::ptr::from_ref;

use serde::Serialize;
use serde_json::{Value, json};

use super::Page;
use super::columns::{Column, slug};
use crate::contract::{CaseResult, HookCoverage, HookState, Level, Stake, Verdict};
use crate::report::failure::explain_command;
use crate::report::gate::Held;
use crate::report::hooks::{self, HookRow};
use crate::report::matrix::{Cell, Row};
use crate::report::outcome::Outcome;

/// Clauses that held and that broke. The rest were not tested.
#[derive(Default, Serialize)]
pub(super) struct Tally {
    pub held: usize,
    pub broken: usize,
    pub of: usize,
}

/// How each result stands, by its address.
type Standings<'a> = HashMap<*const CaseResult, &'a Held<'a>>;

impl Tally {
    /// Counts out of every row of the page, so a run that was given few has a short bar.
    fn of<'a>(rows: impl Iterator<Item = &'a Row<'a>>, column: &Column) -> Self {
        let mut tally = Self::default();
        for row in rows.filter(|row| row.level != Some(Level::Varies)) {
            let verdict = column.cell(row).verdict();
            tally.held += usize::from(verdict == Some(Verdict::Pass));
            tally.broken += usize::from(verdict == Some(Verdict::Fail));
            tally.of += 1;
        }
        tally
    }
}

/// The rows above the first area, each with an entry for every column.
pub(super) fn totals(page: &Page) -> Value {
    let ways = page.columns.iter().map(|one| page.matrix.ways_to_lose_a_guard(one.index).len());
    json!({
        "must": tallies_at(page, Level::Must),
        "should": tallies_at(page, Level::Should),
        "ways": Vec::from_iter(ways),
    })
}

fn tallies_at(page: &Page, level: Level) -> Vec<Tally> {
    let rows = page.matrix.rows.iter().filter(|row| row.level == Some(level));
    page.columns.iter().map(|column| Tally::of(rows.clone(), column)).collect()
}

pub(super) fn areas(page: &Page) -> Vec<Value> {
    let standings = page.gate.cases.iter().map(|held| (from_ref(held.result), held)).collect();
    page.matrix.areas().map(|rows| area(page, &standings, rows)).collect()
}

fn area(page: &Page, standings: &Standings, rows: &[Row]) -> Value {
    let scores = page.columns.iter().map(|column| Tally::of(rows.iter(), column));
    let shown = rows.iter().map(|one| row(page, standings, one));
    json!({ "name": rows[0].area, "scores": Vec::from_iter(scores), "rows": Vec::from_iter(shown) })
}

fn row(page: &Page, standings: &Standings, row: &Row) -> Value {
    let cells = page.columns.iter().map(|column| cell(page, standings, row, column));
    json!({
        "id": slug(row.name), "name": row.name, "level": row.level, "statement": row.statement,
        "why": page.guide.clause(row).map(|clause| &clause.why),
        "way_round": page.guide.hazard_of(row).map(|place| &page.guide.hazards[place].way_round),
        "cells": Vec::from_iter(cells),
    })
}

/// One clause's verdict in one run, with the cases behind it.
fn cell(page: &Page, standings: &Standings, row: &Row, column: &Column) -> Value {
    let cell = column.cell(row);
    let mut cases: Vec<&Held> = cell.0.iter().map(|case| standings[&from_ref(*case)]).collect();
    // The cases that gave the cell its verdict come first.
    cases.sort_by_key(|held| Some(held.result.verdict) != cell.verdict());
    json!({
        "id": column.address(row), "verdict": cell.verdict(), "word": word(page, cell),
        "share": share(cell), "outcomes": outcomes(cell), "loses_a_guard": cell.loses_a_guard(),
        "changed": page.gate.baseline.is_some() && cases.iter().any(|held| held.fails()),
        "cases": Vec::from_iter(cases.into_iter().map(|held| case(page, held, column))),
    })
}

/// The verdict, or what the values observed mean.
fn word(page: &Page, cell: &Cell) -> String {
    let observed = cell.0.iter().filter(|case| case.verdict == Verdict::Observed);
    let meanings: Option<BTreeSet<&str>> = observed.map(|case| page.guide.meaning(case)).collect();
    match meanings.filter(|_| cell.verdict() == Some(Verdict::Observed)) {
        Some(meanings) => Vec::from_iter(meanings).join(", or "),
        None => cell.word(),
    }
}

/// Says so if the cell's verdict is not that of all its cases.
fn share(cell: &Cell) -> Option<String> {
    let all = cell.0.len();
    let alike = cell.0.iter().filter(|case| Some(case.verdict) == cell.verdict()).count();
    match cell.verdict()? {
        _ if alike == all => None,
        // The other cases are unsupported, or they would have given the verdict.
        Verdict::Pass | Verdict::Observed => Some("partly tested".into()),
        _ => Some(format!("in {alike} of {all} cases")),
    }
}

/// `CASE=OUTCOME` for each case that was judged. Only those can differ between engines.
fn outcomes(cell: &Cell) -> String {
    let judged = cell.0.iter().filter(|case| Outcome::of(case).is_judged());
    let pairs = judged.map(|case| format!("{}={}", slug(&case.case), slug(&case.outcome())));
    Vec::from_iter(pairs).join(" ")
}

fn case(page: &Page, held: &Held, column: &Column) -> Value {
    let result = held.result;
    // A replay that names a manifest or a program of the user's own needs no install.
    let by_name = format!("--engine {}", column.engine);
    let is_by_name = result.replay.as_ref().is_some_and(|line| {
        (line.ends_with(&by_name) || line.contains(&format!("{by_name} ")))
            && !line.contains("--bin")
    });
    json!({
        "result": result, "advice": held.advice(), "explain": explain_command(result),
        "loses": result.lost().map(Stake::phrase), "means": page.guide.meaning(result),
        "install": column.install.as_ref().filter(|_| is_by_name),
    })
}

/// Each configured hook, with its state in each run.
pub(super) fn hooks(page: &Page) -> Vec<Value> {
    hooks::rows(page.matrix.runs).iter().map(|row| hook_row(page, row)).collect()
}

fn hook_row(page: &Page, row: &HookRow) -> Value {
    let cells = page.columns.iter().map(|column| row.cells[column.index].map(hook_cell));
    json!({
        "place": row.hook.place(), "trigger": row.hook.trigger(), "command": row.command(),
        "cells": Vec::from_iter(cells),
    })
}

fn hook_cell(hook: &HookCoverage) -> Value {
    let tone = match hook.state {
        HookState::Ran => "pass",
        HookState::Crashed => "fail",
        HookState::NeverStarted => "error",
        HookState::Unwatched => "unsupported",
    };
    json!({ "word": hook.state.phrase(), "tone": tone, "why": hook.why })
}
