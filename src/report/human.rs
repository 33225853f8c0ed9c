//! The report for a terminal or a log.

use std::collections::HashMap;

use anstyle::Style;

use super::gate::{Decision, Gate, Held, Stale, Standing};
use super::matrix::{Cell, Matrix, Row, qualifiers, tally, title};
use super::notice::Notice;
use super::style::{BAD, FAINT, GOOD, NOTICE, STRONG, VALUE, paint};
use super::{failure, hooks, text};
use crate::contract::{HookCoverage, HookState, Run, Verdict, clip};

/// After this many cases with one and the same `error`, the rest are only counted.
const ERRORS_ALIKE: usize = 2;

/// The tables of every clause and every hook, then `brief`.
pub(crate) fn full(gate: &Gate) -> String {
    let runs = &gate.results.runs;
    text::defuse(&(table(&Matrix::new(runs)) + &hook_table(runs))) + &brief(gate)
}

/// What needs attention, then the totals.
pub(crate) fn brief(gate: &Gate) -> String {
    text::defuse(&problems(gate)) + &closing(gate)
}

/// All of `brief` but the failures, for a test runner that has shown those itself.
pub(crate) fn closing(gate: &Gate) -> String {
    text::defuse(&[remarks(gate), notices(gate), totals(gate)].concat())
}

pub(super) fn style(verdict: Option<Verdict>) -> Style {
    match verdict {
        Some(Verdict::Pass) => GOOD,
        Some(Verdict::Fail) => BAD,
        Some(Verdict::Error) => NOTICE,
        Some(Verdict::Observed) => VALUE,
        Some(Verdict::Unsupported) | None => FAINT,
    }
}

fn table(matrix: &Matrix) -> String {
    if matrix.rows.is_empty() {
        return String::new();
    }
    let mut lines: Vec<Vec<(Style, String)>> = Vec::new();
    if matrix.runs.len() > 1 {
        let engines = matrix.runs.iter().map(|run| (STRONG, run.engine.clone()));
        let heading = [(STRONG, matrix.noun().to_owned()), (FAINT, String::new())];
        lines.push(heading.into_iter().chain(engines).collect());
        let subtitles = matrix.runs.iter().map(|run| match qualifiers(run).join(", ") {
            none if none.is_empty() => (FAINT, run.version.clone()),
            qualifiers => (FAINT, qualifiers),
        });
        lines.push(std::iter::repeat_n((FAINT, String::new()), 2).chain(subtitles).collect());
    }
    for row in &matrix.rows {
        let mut line = vec![(Style::new(), row.name.to_owned()), (FAINT, row.level_name())];
        line.extend(row.cells.iter().map(|cell| (style(cell.verdict()), marked(cell))));
        line.extend(why_unsupported(row).map(|reason| (FAINT, clip(reason, 120))));
        lines.push(line);
    }
    let has_marks = matrix.rows.iter().flat_map(|row| &row.cells).any(Cell::loses_a_guard);
    columns(&lines) + if has_marks { "\n! loses a guard\n\n" } else { "\n" }
}

/// Each configured hook with its state in each run, and under that what explains the states.
fn hook_table(runs: &[Run]) -> String {
    let rows = hooks::rows(runs);
    if rows.is_empty() {
        return String::new();
    }
    let engines = runs.iter().map(|run| if runs.len() > 1 { &run.engine } else { "" });
    let heading = ["hook", "on"].into_iter().chain(engines).map(|word| (STRONG, word.to_owned()));
    let (mut lines, mut reasons) = (vec![heading.collect::<Vec<_>>()], String::new());
    for row in &rows {
        let mut line =
            vec![(Style::new(), row.hook.place()), (FAINT, clip(&row.hook.trigger(), 60))];
        line.extend(row.cells.iter().map(|cell| hook_cell(*cell)));
        line.push((FAINT, row.command()));
        lines.push(line);
        for why in row.reasons() {
            reasons += &format!("  {}\n", text::line(&format!("{}: {why}", row.hook.place())));
        }
    }
    columns(&lines) + &reasons + "\n"
}

fn hook_cell(hook: Option<&HookCoverage>) -> (Style, String) {
    let Some(hook) = hook else { return (FAINT, "-".into()) };
    let style = match hook.state {
        HookState::Ran => GOOD,
        HookState::Crashed => BAD,
        HookState::NeverStarted | HookState::Unwatched => NOTICE,
    };
    (style, hook.state.phrase().into())
}

fn marked(cell: &Cell) -> String {
    cell.label() + if cell.loses_a_guard() { " !" } else { "" }
}

fn why_unsupported<'a>(row: &Row<'a>) -> Option<&'a str> {
    let unsupported = |cell: &Cell| cell.verdict() == Some(Verdict::Unsupported);
    let first = row.cells.first()?.0.first()?;
    row.cells.iter().all(unsupported).then_some(first.message.as_str())
}

/// Lines of cells, padded so that they align.
pub(super) fn columns(lines: &[Vec<(Style, String)>]) -> String {
    let widths = column_widths(lines);
    let mut out = String::new();
    for line in lines {
        let mut shown = String::new();
        for ((style, cell), width) in line.iter().zip(&widths).filter(|(_, width)| **width > 0) {
            let cell = text::line(cell);
            let padding = " ".repeat(width - cell.chars().count() + 2);
            if !cell.is_empty() {
                // Defused here, because a colour code in front would hide a leading `::`.
                shown += &paint(*style, text::defuse(&cell));
            }
            shown += &padding;
        }
        out += shown.trim_end();
        out.push('\n');
    }
    out
}

/// The length of the longest cell in each column.
fn column_widths(lines: &[Vec<(Style, String)>]) -> Vec<usize> {
    let mut widths = Vec::new();
    for line in lines {
        widths.resize(widths.len().max(line.len()), 0);
        for (width, (_, cell)) in widths.iter_mut().zip(line) {
            *width = text::line(cell).chars().count().max(*width);
        }
    }
    widths
}

fn problems(gate: &Gate) -> String {
    let mut out = String::new();
    for run in &gate.results.runs {
        let mut alike = HashMap::<&str, usize>::new();
        for held in gate.of_run(run) {
            if held.standing == Standing::Unjudged {
                let number = alike.entry(&held.result.message).or_default();
                *number += 1;
                if *number <= ERRORS_ALIKE {
                    out += &problem(held, gate.results.runs.len() > 1);
                }
            } else if held.fails() {
                out += &problem(held, gate.results.runs.len() > 1);
            }
        }
        let mut alike: Vec<_> = alike.into_iter().filter(|(_, n)| *n > ERRORS_ALIKE).collect();
        alike.sort();
        for (message, number) in alike {
            let more = text::count(number - ERRORS_ALIKE, "more case");
            let line = text::line(&format!("{more} on {}: {}", title(run), clip(message, 300)));
            out += &format!("{}: {line}\n\n", paint(NOTICE, "error"));
        }
    }
    out + &stale_entries(gate)
}

/// The entries of the baseline that name no case.
pub(crate) fn stale_entries(gate: &Gate) -> String {
    let Some(baseline) = gate.baseline else { return String::new() };
    let (file, mut out) = (text::line(&baseline.name), String::new());
    for Stale { name, line, .. } in &gate.stale {
        let heading = paint(BAD, format!("stale[{}]", text::line(name)));
        out += &format!("{heading}: {}\n  --> {file}:{line}\n\n", Stale::ADVICE);
    }
    out
}

fn problem(held: &Held, name_the_run: bool) -> String {
    let block = explained(held, name_the_run);
    let (heading, rest) = block.split_once('\n').unwrap_or((&block, ""));
    let style = if held.fails() { BAD } else { NOTICE };
    format!("{}\n{rest}\n", paint(style, heading))
}

/// `failure`, with the run and what to do.
pub(crate) fn explained(held: &Held, name_the_run: bool) -> String {
    let mut block = failure(held.result);
    if name_the_run {
        block += &format!("   =   engine: {}\n", text::line(&title(held.run)));
    }
    if let Some(advice) = held.advice() {
        block += &format!("   =     help: {}\n", text::line(&advice));
    }
    text::defuse(&block)
}

/// Results that fail nothing but should not go unseen.
fn remarks(gate: &Gate) -> String {
    let mut out = String::new();
    for held in &gate.cases {
        let label = match held.standing {
            Standing::Newer if held.result.verdict != Verdict::Pass => "new",
            Standing::Unrecorded if !held.fails() => "unrecorded",
            Standing::Flaky => "flaky",
            Standing::Known | Standing::Unjudged if !held.result.repeats.is_empty() => "repeats",
            _ => continue,
        };
        let mut line = format!("{} on {}", held.result.name(), title(held.run));
        line.extend(held.advice().map(|advice| format!(": {advice}")));
        if !held.result.repeats.is_empty() {
            line += &format!("; repetitions: {}", held.result.repeats.join(", "));
        }
        out += &format!("{}: {}\n", paint(NOTICE, label), text::line(&line));
    }
    if out.is_empty() { out } else { out + "\n" }
}

fn notices(gate: &Gate) -> String {
    let mut out = String::new();
    for Notice { kind, text } in gate.notices() {
        let style = if kind.fails() { BAD } else { NOTICE };
        out += &format!("{}: {}\n", paint(style, kind.label()), text::line(text));
    }
    if out.is_empty() { out } else { out + "\n" }
}

fn totals(gate: &Gate) -> String {
    let matrix = Matrix::new(&gate.results.runs);
    let mut out = String::new();
    for (column, run) in matrix.runs.iter().enumerate() {
        let mut parts = vec![tally(run)];
        let standing = |wanted| gate.of_run(run).filter(|held| held.standing == wanted).count();
        match standing(Standing::Known) {
            0 => {}
            known => parts.push(text::count(known, "known failure")),
        }
        match standing(Standing::Newer) {
            0 => {}
            newer => parts.push(format!("{newer} newer than the baseline, to record with --bless")),
        }
        let name = paint(STRONG, text::for_log(&text::line(&title(run))));
        out += &format!("{name}: {}\n", parts.join("; "));
        out += &format!("  {}\n", matrix.summary(column));
        out.extend(hooks::tally(run).map(|tally| format!("  {tally}\n")));
        out.extend(run.remark.iter().map(|remark| format!("  note: {}\n", text::line(remark))));
    }
    let word = match gate.decision() {
        Decision::Passed => paint(GOOD, "ok"),
        Decision::Failed => paint(BAD, "FAILED"),
        Decision::Unjudged => paint(NOTICE, "NOT JUDGED"),
    };
    format!("{out}{word}: {}\n", text::line(&gate.conclusion()))
}
