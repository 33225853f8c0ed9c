//! One self-contained page: clauses down, engines across, and the evidence behind each cell.

use std::collections::HashMap;
use std::ptr::from_ref;

use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde_json::{Value, json};

use super::failure::explain_command;
use super::gate::{Decision, Gate, Held, Stale};
use super::hooks::{self, HookRow};
use super::matrix::{Cell, Matrix, Row, Score, qualifiers, tally, title};
use super::notice::NoticeKind;
use super::outcome::Outcome;
use super::text;
use crate::contract::{CaseResult, HookState, Level, Run, Stake};

const PAGE: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

pub(crate) fn write(gate: &Gate) -> Result<String, minijinja::Error> {
    let matrix = Matrix::new(&gate.results.runs);
    let keys = keys(matrix.runs);
    let held = gate.cases.iter().map(|held| (from_ref(held.result), held)).collect();
    let runs = (0..keys.len()).map(|column| heading(gate, &matrix, column));
    let troubled = gate
        .notices()
        .iter()
        .any(|notice| notice.kind.fails() || notice.kind == NoticeKind::Missing);
    let mut page = json!({
        "tool": env!("CARGO_PKG_VERSION"),
        "noun": matrix.noun(),
        "count": text::count(matrix.rows.len(), matrix.noun()),
        // With no baseline the failures are the page's content, and need no banner.
        "banner": (gate.baseline.is_some() || troubled).then(|| gate.conclusion()),
        "notices": Vec::from_iter(gate.notices().iter().map(|n| [n.kind.label(), n.text])),
        "passed": gate.decision() == Decision::Passed,
        "stale": Vec::from_iter(gate.stale.iter().map(|s| format!("{}: {}", s.name, Stale::ADVICE))),
        "runs": Vec::from_iter(runs),
        "hooks": Vec::from_iter(hooks::rows(matrix.runs).iter().map(hook_row)),
        "areas": Vec::from_iter(matrix.areas().map(|rows| area(gate, &held, rows, &keys))),
    });
    spell_out(&mut page);
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    // The name's ending turns on HTML escaping.
    let body = environment.render_named_str("page.html", PAGE, Serde(&page))?;
    // The page may be printed into a CI log, which obeys `::` and `##[`.
    let body = body.replace("::", ":&#58;").replace('[', "&#91;");
    let styled = body.replacen("<style>", &format!("<style>\n{STYLE}"), 1);
    Ok(styled.replacen("<script>", &format!("<script>\n{SCRIPT}"), 1) + "\n")
}

/// How each result stands, by its address.
type Standings<'a> = HashMap<*const CaseResult, &'a Held<'a>>;

/// What stands above one run's column.
fn heading(gate: &Gate, matrix: &Matrix, column: usize) -> Value {
    let run = &matrix.runs[column];
    // The proof has a badge of its own.
    let mut qualifiers = qualifiers(run);
    qualifiers.retain(|qualifier| *qualifier != run.proof.to_string());
    json!({
        "engine": run.engine, "version": run.version, "proof": run.proof, "remark": run.remark,
        "qualifiers": qualifiers, "made": gate.results.provenance_of(run),
        "title": title(run), "tally": tally(run), "supported": matrix.supported(column),
        "must": matrix.score_at(Level::Must, column),
        "should": matrix.score_at(Level::Should, column),
        "ways": matrix.ways_to_lose_a_guard(column).len(),
    })
}

/// A configured hook, with its state in each run.
fn hook_row(row: &HookRow) -> Value {
    let cells = row.cells.iter().map(|cell| {
        let hook = (*cell)?;
        let tone = match hook.state {
            HookState::Ran => "pass",
            HookState::Crashed => "fail",
            HookState::NeverStarted => "error",
            HookState::Unwatched => "unsupported",
        };
        Some(json!({ "word": hook.state.phrase(), "tone": tone, "why": hook.why }))
    });
    json!({
        "place": row.hook.place(), "trigger": row.hook.trigger(), "command": row.command(),
        "cells": Vec::from_iter(cells),
    })
}

/// An area's rows, with each run's score on them.
fn area(gate: &Gate, held: &Standings, rows: &[Row], keys: &[String]) -> Value {
    let scores: Vec<_> = (0..keys.len()).map(|column| Score::new(rows, column)).collect();
    let shown: Vec<_> = rows.iter().map(|one| row(gate, held, one, keys)).collect();
    json!({ "name": rows[0].area, "scores": scores, "rows": shown })
}

fn row(gate: &Gate, held: &Standings, row: &Row, keys: &[String]) -> Value {
    let id = slug(row.name);
    let columns = row.cells.iter().zip(keys).zip(&gate.results.runs);
    let cells: Vec<_> = columns
        .map(|((one, key), run)| cell(gate, held, one, &format!("{id}@{key}"), run))
        .collect();
    let Row { name, level, statement, .. } = row;
    json!({ "id": id, "name": name, "level": level, "statement": statement, "cells": cells })
}

/// One clause's verdict in one run, with the cases behind it.
fn cell(gate: &Gate, held: &Standings, cell: &Cell, id: &str, run: &Run) -> Value {
    let mut cases: Vec<&Held> = cell.0.iter().map(|case| held[&from_ref(*case)]).collect();
    // The cases that gave the cell its verdict come first.
    cases.sort_by_key(|held| Some(held.result.verdict) != cell.verdict());
    let mut outcomes: Vec<_> =
        cell.0.iter().map(|case| format!("{} {}", case.case, Outcome::of(case))).collect();
    outcomes.sort();
    json!({
        "id": id, "verdict": cell.verdict(), "word": cell.word(),
        "share": cell.share(), "outcomes": outcomes.join(" "), "proof": run.proof,
        "loses_a_guard": cell.loses_a_guard(),
        "changed": gate.baseline.is_some() && cases.iter().any(|held| held.fails()),
        "cases": Vec::from_iter(cases.into_iter().map(case)),
    })
}

fn case(held: &Held) -> Value {
    json!({
        "result": held.result, "advice": held.advice(), "explain": explain_command(held.result),
        "loses": held.result.lost().map(Stake::phrase),
    })
}

/// A name for each run that stays the same from one page to the next, so that links last.
fn keys(runs: &[Run]) -> Vec<String> {
    let mut keys = Vec::new();
    for (index, run) in runs.iter().enumerate() {
        let plain = [vec![run.engine.clone()], qualifiers(run)].concat().join(".");
        let versioned = format!("{plain}.{}", run.version);
        let numbered = slug(&format!("{versioned}.{index}"));
        let free = [slug(&plain), slug(&versioned)].into_iter().find(|key| !keys.contains(key));
        keys.push(free.unwrap_or(numbered));
    }
    keys
}

/// Text as part of a URL's fragment. Different texts stay different.
fn slug(text: &str) -> String {
    text.bytes().map(slug_of_byte).collect()
}

fn slug_of_byte(byte: u8) -> String {
    match byte {
        b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'.' | b'-' => char::from(byte).to_string(),
        b' ' => "+".into(),
        _ => format!("_{byte:02x}"),
    }
}

/// The template escapes markup. This shows the control characters that a browser would hide.
fn spell_out(value: &mut Value) {
    match value {
        Value::String(string) => *string = text::visible(string),
        Value::Array(items) => items.iter_mut().for_each(spell_out),
        Value::Object(fields) => fields.values_mut().for_each(spell_out),
        _ => {}
    }
}
