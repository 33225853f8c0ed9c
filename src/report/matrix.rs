//! Results as a table: clauses down, runs across.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;

use super::outcome::Outcome;
use super::text;
use crate::contract::{CaseResult, Level, Proof, Run, Surface, Verdict};

/// The area of a user's own tests, which have no clause.
const TESTS: &str = "tests";

pub(crate) struct Matrix<'a> {
    pub runs: &'a [Run],
    pub rows: Vec<Row<'a>>,
}

/// A clause, or one of a user's tests.
pub(crate) struct Row<'a> {
    pub name: &'a str,
    pub area: &'a str,
    pub level: Option<Level>,
    pub statement: &'a str,
    /// One for each run.
    pub cells: Vec<Cell<'a>>,
}

/// The cases of one clause in one run. Empty if the run left the clause out.
#[derive(Clone, Default)]
pub(crate) struct Cell<'a>(pub Vec<&'a CaseResult>);

/// How many clauses held, of all that a run was given.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub(crate) struct Score {
    pub held: usize,
    pub of: usize,
    /// Those among them that were unsupported or gave an `error`.
    pub unjudged: usize,
}

impl<'a> Matrix<'a> {
    pub fn new(runs: &'a [Run]) -> Self {
        let (mut rows, mut index, mut areas) = (Vec::new(), HashMap::new(), Vec::new());
        for (column, run) in runs.iter().enumerate() {
            for result in &run.results {
                let name = result.clause.as_deref().unwrap_or(&result.case);
                let area = result.clause.as_ref().and_then(|id| id.split('.').next());
                let area = area.unwrap_or(TESTS);
                if !areas.contains(&area) {
                    areas.push(area);
                }
                let row = *index.entry((area, name)).or_insert_with(|| {
                    let cells = vec![Cell::default(); runs.len()];
                    rows.push(Row { name, area, level: result.level, statement: "", cells });
                    rows.len() - 1
                });
                rows[row].statement = result.statement.as_deref().unwrap_or(rows[row].statement);
                rows[row].cells[column].0.push(result);
            }
        }
        // Clauses go by id within their area, and a user's tests stay as they were written.
        rows.sort_by_cached_key(|row| {
            let rank = areas.iter().position(|area| *area == row.area);
            (rank, (row.area != TESTS).then_some(row.name))
        });
        Self { runs, rows }
    }

    pub fn areas(&self) -> impl Iterator<Item = &[Row<'a>]> {
        self.rows.chunk_by(|a, b| a.area == b.area)
    }

    /// What a row is: "clause" or "test".
    pub fn noun(&self) -> &'static str {
        if self.has_clauses() { "clause" } else { "test" }
    }

    pub fn has_clauses(&self) -> bool {
        self.rows.iter().any(|row| row.level.is_some())
    }

    /// How many of the clauses that a run was given it supports.
    pub fn supported(&self, column: usize) -> Score {
        let verdicts = || self.rows.iter().filter_map(|row| row.cells[column].verdict());
        let held = verdicts().filter(|verdict| *verdict != Verdict::Unsupported).count();
        Score { held, of: verdicts().count(), unjudged: 0 }
    }

    pub fn score_at(&self, level: Level, column: usize) -> Score {
        Score::new(self.rows.iter().filter(|row| row.level == Some(level)), column)
    }

    /// The clauses in which a run loses a guard. Each is one way, however many of its cases do.
    pub fn ways_to_lose_a_guard(&self, column: usize) -> Vec<&'a str> {
        let rows = self.rows.iter().filter(|row| row.cells[column].loses_a_guard());
        rows.map(|row| row.name).collect()
    }

    /// A run's scores as one line. A user's tests have no levels and no stakes.
    pub fn summary(&self, column: usize) -> String {
        let supported = self.supported(column);
        let total = text::count(supported.of, self.noun());
        let mut parts = vec![format!("{} of {total} supported", supported.held)];
        for level in [Level::Must, Level::Should] {
            let score = self.score_at(level, column);
            if score.of > 0 {
                parts.push(format!("{score} {level} held{}", score.remark()));
            }
        }
        if self.has_clauses() {
            parts.push(ways(self.ways_to_lose_a_guard(column).len()));
        }
        parts.join("; ")
    }
}

impl Row<'_> {
    /// The clause's level. A user's test has none, and gets an empty cell.
    pub fn level_name(&self) -> String {
        self.level.map_or_else(String::new, |level| level.to_string())
    }
}

impl Score {
    /// What was not judged is not held. A `varies` clause is neither held nor broken.
    pub fn new<'a>(rows: impl IntoIterator<Item = &'a Row<'a>>, column: usize) -> Self {
        let mut score = Self::default();
        for row in rows.into_iter().filter(|row| row.level != Some(Level::Varies)) {
            let verdict = row.cells[column].verdict();
            score.held += usize::from(verdict == Some(Verdict::Pass));
            score.of += usize::from(verdict.is_some());
            score.unjudged +=
                usize::from(matches!(verdict, Some(Verdict::Unsupported | Verdict::Error)));
        }
        score
    }

    /// Such as " (4 not judged)", or nothing if all were.
    pub fn remark(&self) -> String {
        match self.unjudged {
            0 => String::new(),
            number => format!(" ({number} not judged)"),
        }
    }
}

impl std::fmt::Display for Score {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.of {
            0 => f.pad("–"),
            of => f.pad(&format!("{}/{of}", self.held)),
        }
    }
}

impl Cell<'_> {
    /// The worst verdict among the cases that were supported.
    pub fn verdict(&self) -> Option<Verdict> {
        use Verdict::{Error, Fail, Observed, Pass, Unsupported};
        let present = |verdict: &Verdict| self.0.iter().any(|case| case.verdict == *verdict);
        [Fail, Error, Observed, Pass, Unsupported].into_iter().find(present)
    }

    pub fn loses_a_guard(&self) -> bool {
        self.0.iter().any(|case| case.loses_a_guard())
    }

    /// The verdict, or the values observed.
    pub fn word(&self) -> String {
        match self.verdict() {
            None => "not run".into(),
            Some(Verdict::Observed) => {
                let values = self.0.iter().filter_map(|case| Outcome::of(case).value);
                Vec::from_iter(values.collect::<BTreeSet<_>>()).join(", ")
            }
            Some(verdict) => verdict.to_string(),
        }
    }

    /// "2/3" when the verdict holds for only two of three cases.
    pub fn share(&self) -> Option<String> {
        let alike = self.0.iter().filter(|case| Some(case.verdict) == self.verdict()).count();
        (alike < self.0.len()).then(|| format!("{alike}/{}", self.0.len()))
    }

    pub fn label(&self) -> String {
        self.share().map_or_else(|| self.word(), |share| format!("{} {share}", self.word()))
    }
}

/// Such as "3 ways to lose a guard".
pub(super) fn ways(number: usize) -> String {
    format!("{} to lose a guard", text::count(number, "way"))
}

/// What sets a run apart from a plain one of its engine: dialect, surface, proof and shard.
pub(crate) fn qualifiers(run: &Run) -> Vec<String> {
    let usual_dialect = match run.surface {
        Surface::Sdk => format!("{}-sdk", run.engine),
        _ => run.engine.clone(),
    };
    let dialect = (run.dialect != usual_dialect).then(|| run.dialect.clone());
    let surface = (run.surface != Surface::Headless).then(|| run.surface.to_string());
    let proof = (run.proof != Proof::Live).then(|| run.proof.to_string());
    let shard = run.shard.map(|(part, of)| format!("shard {part}/{of}"));
    [dialect, surface, proof, shard].into_iter().flatten().collect()
}

/// Such as "gemini 0.30.0 (acp)".
pub(crate) fn title(run: &Run) -> String {
    let name = format!("{} {}", run.engine, run.version);
    match qualifiers(run).join(", ") {
        none if none.is_empty() => name.trim_end().to_owned(),
        qualifiers => format!("{} ({qualifiers})", name.trim_end()),
    }
}

/// Such as "12 pass, 1 fail".
pub(crate) fn tally(run: &Run) -> String {
    use Verdict::{Error, Fail, Observed, Pass, Unsupported};
    let parts = [Pass, Fail, Observed, Unsupported, Error].into_iter().filter_map(|verdict| {
        let number = run.results.iter().filter(|result| result.verdict == verdict).count();
        (number > 0 || matches!(verdict, Pass | Fail)).then(|| format!("{number} {verdict}"))
    });
    parts.collect::<Vec<_>>().join(", ")
}
