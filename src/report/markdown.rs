//! The report in GitHub's Markdown.

use super::gate::{Decision, Gate, Held, Stale, Standing};
use super::hooks;
use super::matrix::{Cell, Matrix, qualifiers, tally, title};
use super::outcome::Outcome;
use super::text::{self, markdown, markdown_code, markdown_prose};
use crate::contract::{HookCoverage, HookState, Level, Run, Verdict, clip};

const LEGEND: &str = "✓ passes, ✗ fails, **error** could not be judged, – is unsupported, and a word \
    is the value observed. A fraction counts the cases that got this verdict, when not all did. \
    ⚠ marks a way to lose a guard.\n";

pub(crate) fn write(gate: &Gate) -> String {
    let matrix = Matrix::new(&gate.results.runs);
    let word = match gate.decision() {
        Decision::Passed => "Passed",
        Decision::Failed => "Failed",
        Decision::Unjudged => "Not judged",
    };
    let conclusion = format!("# hookproof\n\n**{word}**: {}.\n", markdown(&gate.conclusion()));
    let tables = [
        scores(&matrix),
        attention(gate),
        hook_table(matrix.runs),
        surfaces(&matrix),
        verdicts(&matrix),
    ];
    conclusion + &notices(gate) + &tables.concat()
}

fn notices(gate: &Gate) -> String {
    let notices = gate.notices().into_iter();
    notices.map(|n| format!("\n> **{}**: {}\n", n.kind.label(), markdown_prose(n.text))).collect()
}

/// A table, or nothing if it has no rows. The cells are Markdown already.
pub(super) fn table(heading: &str, columns: &[String], rows: &[Vec<String>]) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let line = |cells: &[String]| format!("| {} |\n", cells.join(" | "));
    let body: String = rows.iter().map(|row| line(row)).collect();
    format!("\n{heading}\n\n{}|{}\n{body}", line(columns), "---|".repeat(columns.len()))
}

fn scores(matrix: &Matrix) -> String {
    let rows: Vec<_> = (0..matrix.runs.len()).map(|column| score_row(matrix, column)).collect();
    let columns = [
        "Engine",
        "Proof",
        "Must held",
        "Should held",
        "Ways to lose a guard",
        "Supported",
        "Cases",
    ];
    let remarks = matrix.runs.iter().filter_map(|run| {
        Some(format!("\nOn {}: {}\n", markdown(&title(run)), markdown(run.remark.as_ref()?)))
    });
    table("## Scores", &columns.map(String::from), &rows) + &remarks.collect::<String>()
}

/// The totals of one run.
fn score_row(matrix: &Matrix, column: usize) -> Vec<String> {
    let run = &matrix.runs[column];
    let [must, should] = [Level::Must, Level::Should].map(|level| matrix.score_at(level, column));
    let ways = matrix.ways_to_lose_a_guard(column).len();
    vec![
        markdown(&title(run)),
        run.proof.to_string(),
        format!("{must}{}", must.remark()),
        format!("{should}{}", should.remark()),
        if matrix.has_clauses() { ways.to_string() } else { "–".into() },
        matrix.supported(column).to_string(),
        tally(run),
    ]
}

/// For each run, the cases that a reader should look at.
fn attention(gate: &Gate) -> String {
    let columns = ["Case", "Verdict", "What happened"].map(String::from);
    let mut out = String::new();
    for run in &gate.results.runs {
        let mut cases: Vec<&Held> = gate.of_run(run).filter(|held| is_notable(held)).collect();
        cases.sort_by_key(|held| !held.fails());
        let rows: Vec<_> = cases.into_iter().map(case_row).collect();
        if !rows.is_empty() {
            // Many engines' failures are for look-up. A gate's differences are the news.
            let news = gate.baseline.is_some() || gate.results.runs.len() == 1;
            let open = if news && gate.decision() != Decision::Passed { " open" } else { "" };
            let summary =
                format!("<details{open}><summary>{}</summary>", text::count(rows.len(), "case"));
            let heading = format!("### On {}\n\n{summary}", markdown(&title(run)));
            out += &(table(&heading, &columns, &rows) + "\n</details>\n");
        }
    }
    out += &table(
        "### In the baseline",
        &columns,
        &gate.stale.iter().map(stale_row).collect::<Vec<_>>(),
    );
    if out.is_empty() { out } else { format!("\n## Failures and changes\n{out}") }
}

/// A case with its verdict and what happened.
fn case_row(held: &Held) -> Vec<String> {
    let outcome = Outcome::of(held.result).to_string();
    let headline = markdown_prose(&clip(&held.headline(), 400));
    vec![markdown_code(&held.result.name()), markdown(&outcome), headline]
}

fn stale_row(entry: &Stale) -> Vec<String> {
    vec![markdown_code(entry.name), "–".into(), Stale::ADVICE.into()]
}

fn is_notable(held: &Held) -> bool {
    match held.standing {
        Standing::AsExpected => false,
        Standing::Newer => held.result.verdict != Verdict::Pass,
        _ => true,
    }
}

/// Each configured hook with its state in each run.
fn hook_table(runs: &[Run]) -> String {
    let engines = runs.iter().map(|run| column_heading(run, runs));
    let columns = ["Hook", "On", "Command"].map(String::from).into_iter().chain(engines);
    let mut rows = Vec::new();
    for row in hooks::rows(runs) {
        let own = [row.hook.place(), row.hook.trigger(), row.command()];
        let states = row.cells.iter().map(|cell| cell.map_or("–".into(), hook_cell));
        rows.push(own.iter().map(|text| markdown_code(text)).chain(states).collect());
    }
    table("## Hooks", &Vec::from_iter(columns), &rows)
}

fn hook_cell(hook: &HookCoverage) -> String {
    let state = match hook.state {
        HookState::Ran => "ran".to_owned(),
        other => format!("**{}**", other.phrase()),
    };
    state
        + &hook
            .why
            .as_ref()
            .map_or(String::new(), |why| format!(": {}", markdown_prose(&clip(why, 400))))
}

/// The cases on which one engine's surfaces were both judged, and disagree.
fn surfaces(matrix: &Matrix) -> String {
    let mut rows = Vec::new();
    for (index, first) in matrix.runs.iter().enumerate() {
        let later = matrix.runs[index + 1..].iter();
        for second in later.filter(|run| differ_only_in_surface(first, run)) {
            for one in &first.results {
                let same = second.results.iter().find(|other| other.name() == one.name());
                let Some(other) = same else { continue };
                let (a, b) = (Outcome::of(one), Outcome::of(other));
                if a.is_judged() && b.is_judged() && a != b {
                    let (a, b) =
                        (format!("{}: {a}", first.surface), format!("{}: {b}", second.surface));
                    let name = markdown_code(&one.name());
                    rows.push(vec![markdown(&first.engine), name, markdown(&a), markdown(&b)]);
                }
            }
        }
    }
    let columns = ["Engine", "Case", "On one surface", "On another"].map(String::from);
    table("## Where an engine's surfaces differ", &columns, &rows)
}

fn differ_only_in_surface(a: &Run, b: &Run) -> bool {
    (&a.engine, &a.version, &a.dialect, a.proof) == (&b.engine, &b.version, &b.dialect, b.proof)
        && a.surface != b.surface
}

/// The heading of a run's column. It names the version only if the engine is there in another.
fn column_heading(run: &Run, all: &[Run]) -> String {
    let mut lines = [vec![run.engine.clone()], qualifiers(run)].concat();
    if all.iter().any(|other| other.engine == run.engine && other.version != run.version) {
        lines.push(run.version.clone());
    }
    lines.iter().map(|line| markdown(line)).collect::<Vec<_>>().join("<br>")
}

fn verdicts(matrix: &Matrix) -> String {
    let columns: Vec<String> = ["Name".into(), "Level".into()]
        .into_iter()
        .chain(matrix.runs.iter().map(|run| column_heading(run, matrix.runs)))
        .collect();
    let mut out = String::new();
    for area in matrix.areas() {
        let rows = area.iter().map(|row| {
            [markdown_code(row.name), row.level_name()]
                .into_iter()
                .chain(row.cells.iter().map(cell))
                .collect()
        });
        out += &table(&format!("### {}", markdown(area[0].area)), &columns, &Vec::from_iter(rows));
    }
    if out.is_empty() { out } else { format!("\n## Verdicts\n\n{LEGEND}{out}") }
}

fn cell(cell: &Cell) -> String {
    let word = match cell.verdict() {
        Some(Verdict::Pass) => "✓".into(),
        Some(Verdict::Fail) => "**✗**".into(),
        Some(Verdict::Error) => "**error**".into(),
        Some(Verdict::Unsupported) => "–".into(),
        Some(Verdict::Observed) | None => markdown(&cell.word()),
    };
    let label = cell.share().map_or(word.clone(), |share| format!("{word} {share}"));
    if cell.loses_a_guard() { label + " ⚠" } else { label }
}
