//! A card for each agent: how much was tested, and its ways to lose a guard.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::Page;
use super::columns::Column;
use super::guide::can_lose_a_guard;
use super::table::Tally;
use crate::contract::{Level, Verdict};
use crate::report::matrix::{Cell, Row};
use crate::report::outcome::Outcome;

#[derive(Serialize)]
pub(super) struct Card<'a> {
    engine: &'a str,
    runs: Vec<TestedRun<'a>>,
    /// How many clauses lose a guard in any of the runs.
    ways: usize,
    hazards: Vec<CardHazard<'a>>,
}

#[derive(Serialize)]
struct TestedRun<'a> {
    column: &'a Column<'a>,
    /// Of the clauses that can lose a guard.
    guards: Tally,
}

/// One thing that goes wrong, with the cells that show it.
#[derive(Serialize)]
struct CardHazard<'a> {
    what: &'a str,
    way_round: Option<&'a str>,
    breaks_a_must: bool,
    /// The runs that it was seen in, unless the agent has only one.
    seen_in: Vec<&'a str>,
    /// Each clause, with the address of its first cell.
    clauses: BTreeMap<&'a str, String>,
}

/// The agent with the most guards seen to hold comes first, so that testing little earns nothing.
pub(super) fn cards<'a>(page: &'a Page) -> Vec<Card<'a>> {
    let agents = page.columns.chunk_by(|a, b| a.engine == b.engine);
    let mut cards = Vec::from_iter(agents.map(|columns| card(page, columns)));
    cards.sort_by_key(|card| Reverse(card.runs.iter().map(|run| run.guards.held).max()));
    cards
}

fn card<'a>(page: &'a Page, columns: &'a [Column]) -> Card<'a> {
    let is_way = |row: &&Row| columns.iter().any(|column| column.cell(row).loses_a_guard());
    let runs = columns.iter().map(|column| TestedRun { column, guards: guards(page, column) });
    Card {
        engine: columns[0].engine,
        runs: runs.collect(),
        ways: page.matrix.rows.iter().filter(is_way).count(),
        hazards: hazards(page, columns),
    }
}

/// Counts out of the whole contract, whatever the run was given.
fn guards(page: &Page, column: &Column) -> Tally {
    let mut tally = Tally { of: page.guide.guard_clauses().count(), ..Tally::default() };
    for row in &page.matrix.rows {
        let (cell, clause) = (column.cell(row), page.guide.clause(row));
        if cell.loses_a_guard() {
            tally.broken += 1;
            tally.of += usize::from(clause.is_none());
        } else if let Some(clause) = clause {
            let mut at_stake = clause.cases.iter().filter(|case| can_lose_a_guard(case));
            let is_held = cell.verdict() != Some(Verdict::Error)
                && at_stake.any(|case| was_judged(cell, &case.name));
            tally.held += usize::from(is_held);
        }
    }
    tally
}

fn was_judged(cell: &Cell, case: &str) -> bool {
    cell.0.iter().any(|result| result.case == case && Outcome::of(result).is_judged())
}

fn hazards<'a>(page: &'a Page, columns: &'a [Column]) -> Vec<CardHazard<'a>> {
    // A user's own clause is in no group, so it is one by itself, after the contract's.
    let mut found = BTreeMap::<usize, CardHazard>::new();
    for column in columns {
        let no_guard_holds = breaks_the_first_hazard(page, column);
        for (number, row) in page.matrix.rows.iter().enumerate() {
            if !column.cell(row).loses_a_guard() {
                continue;
            }
            let group = if no_guard_holds { Some(0) } else { page.guide.hazard_of(row) };
            let known = group.map(|place| &page.guide.hazards[place]);
            let place = group.unwrap_or(page.guide.hazards.len() + number);
            let hazard = found.entry(place).or_insert_with(|| CardHazard {
                what: known.map_or(row.statement, |known| &known.what),
                way_round: known.map(|known| known.way_round.as_str()),
                breaks_a_must: false,
                seen_in: Vec::new(),
                clauses: BTreeMap::new(),
            });
            hazard.breaks_a_must |= row.level == Some(Level::Must);
            hazard.clauses.entry(row.name).or_insert_with(|| column.address(row));
            if columns.len() > 1 && !hazard.seen_in.contains(&column.label.as_str()) {
                hazard.seen_in.push(&column.label);
            }
        }
    }
    let mut hazards = Vec::from_iter(found.into_values());
    hazards.sort_by_key(|hazard| !hazard.breaks_a_must);
    hazards
}

/// Whether the plainest deny fails in every form that was judged. Any other advice would mislead.
fn breaks_the_first_hazard(page: &Page, column: &Column) -> bool {
    let rows = page.matrix.rows.iter().filter(|row| page.guide.hazard_of(row) == Some(0));
    let verdicts = Vec::from_iter(rows.flat_map(|row| &column.cell(row).0).map(|one| one.verdict));
    verdicts.contains(&Verdict::Fail) && !verdicts.contains(&Verdict::Pass)
}
