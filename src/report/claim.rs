//! What a vendor can publish of a whole run: a short summary, and a badge.

use std::fmt;

use super::coverage::{covers, is_whole};
use super::matrix::{Matrix, Row, ways};
use super::text;
use crate::contract::{Level, Proof, Results, Run, Verdict};

const BADGE_HEIGHT: usize = 20;
/// Pixels for each letter of a badge, and round each text. `textLength` makes any font fit.
const LETTER_WIDTH: f64 = 6.2;
const PADDING: usize = 6;

/// What one whole run shows about an engine, for its README or release notes. It displays as a
/// short summary.
///
/// It counts only the contract's own clauses, and a failure counts whatever a baseline excuses.
#[derive(Debug, Clone)]
pub struct Claim(Vec<Standing>);

/// Why results make no claim.
#[derive(Debug, thiserror::Error)]
#[error("there is no claim, because {0}")]
pub(crate) struct NoClaim(pub &'static str);

impl NoClaim {
    pub const FILTERED: Self = Self("the run was filtered or is only one shard");
}

/// One run's figures.
#[derive(Debug, Clone)]
struct Standing {
    /// The engine's name and version.
    engine: String,
    /// The surface, with the proof unless that is live.
    surface: String,
    dialect: String,
    revision: u32,
    clauses: usize,
    supported: usize,
    /// Clauses whose worst verdict is `error`. They are not among the supported.
    unjudged: usize,
    must: Held,
    should: Held,
    ways_to_lose_a_guard: usize,
    /// Which hookproof found this, and when.
    source: Option<String>,
    remark: Option<String>,
}

/// Of the supported clauses of one level.
#[derive(Debug, Clone, Copy)]
struct Held {
    held: usize,
    of: usize,
}

impl Claim {
    pub(crate) fn of(results: &Results) -> Result<Self, NoClaim> {
        if results.is_incomplete() || results.runs.is_empty() {
            return Err(NoClaim("part of the run is missing"));
        }
        results
            .runs
            .iter()
            .map(|run| Standing::of(results, run))
            .collect::<Result<_, _>>()
            .map(Self)
    }

    /// An SVG image that names the revision, the engine's version and surface, and how many
    /// clauses it supports. It is green if every `must` among those held, and else orange.
    pub fn badge(&self) -> String {
        let (mut width, mut rows) = (0, String::new());
        for (number, standing) in self.0.iter().enumerate() {
            let (top, (label, message)) = (number * BADGE_HEIGHT, standing.badge_texts());
            let is_clean = standing.must.held == standing.must.of && standing.unjudged == 0;
            let middle = badge_field(&mut rows, (0, top), "#555", &label);
            let colour = if is_clean { "#2e7d32" } else { "#b45309" };
            width = width.max(badge_field(&mut rows, (middle, top), colour, &message));
        }
        let (height, title) = (self.0.len() * BADGE_HEIGHT, xml(self.to_string().trim_end()));
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
             role=\"img\" font-family=\"Verdana,DejaVu Sans,sans-serif\" font-size=\"11\">\n\
             <title>{title}</title>\n{rows}</svg>\n"
        )
    }
}

impl fmt::Display for Claim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let summaries: Vec<String> = self.0.iter().map(Standing::summary).collect();
        f.write_str(&text::defuse(&summaries.join("\n")))
    }
}

impl Standing {
    fn of(results: &Results, run: &Run) -> Result<Self, NoClaim> {
        let revision = results.revision_of(run);
        if !is_whole(results, run) {
            return Err(NoClaim::FILTERED);
        }
        if !covers(run, revision) {
            return Err(NoClaim("some cases of the contract have no result"));
        }
        let of_contract = run.results.iter().filter(|result| result.is_builtin()).cloned();
        let contract_only = [Run { results: of_contract.collect(), ..Run::default() }];
        let matrix = Matrix::new(&contract_only);
        let verdict = |row: &Row| row.cells[0].verdict();
        let supported: Vec<&Row> = (matrix.rows.iter())
            .filter(|row| !matches!(verdict(row), Some(Verdict::Unsupported | Verdict::Error)))
            .collect();
        if supported.is_empty() {
            return Err(NoClaim("no clause was judged"));
        }
        let source = results.provenance_of(run);
        Ok(Self {
            engine: text::line(format!("{} {}", run.engine, run.version).trim_end()),
            surface: match run.proof {
                Proof::Live => run.surface.to_string(),
                other => format!("{}, {other}", run.surface),
            },
            dialect: text::line(&run.dialect),
            revision,
            clauses: matrix.rows.len(),
            supported: supported.len(),
            unjudged: matrix.rows.iter().filter(|row| verdict(row) == Some(Verdict::Error)).count(),
            must: Held::among(&supported, Level::Must),
            should: Held::among(&supported, Level::Should),
            ways_to_lose_a_guard: matrix.ways_to_lose_a_guard(0).len(),
            source: source.map(|made| text::line(&format!("{} on {}", made.hookproof, made.date))),
            remark: run.remark.as_deref().map(text::line),
        })
    }

    fn summary(&self) -> String {
        let Self { engine, surface, dialect, revision, clauses, supported, must, should, .. } =
            self;
        let mut lines = vec![
            format!(
                "{engine} ({surface}; dialect {dialect}) supports {supported} of the {clauses} \
                 clauses in revision {revision} of the hookproof contract."
            ),
            format!(
                "Of those it holds {} of {} must and {} of {} should, with {}.",
                must.held,
                must.of,
                should.held,
                should.of,
                ways(self.ways_to_lose_a_guard)
            ),
        ];
        if self.unjudged > 0 {
            lines.push(format!(
                "{} could not be judged.",
                text::count(self.unjudged, "more clause")
            ));
        }
        lines.extend(self.remark.clone());
        lines.extend(self.source.iter().map(|source| format!("Checked by hookproof {source}.")));
        lines.join("\n") + "\n"
    }

    fn badge_texts(&self) -> (String, String) {
        let Self { engine, surface, revision, clauses, supported, must, .. } = self;
        let message = format!(
            "{engine} ({surface}): {supported}/{clauses} clauses supported, {}/{} must held",
            must.held, must.of
        );
        (format!("hookproof revision {revision}"), message)
    }
}

impl Held {
    fn among(supported: &[&Row], level: Level) -> Self {
        let rows = || supported.iter().filter(|row| row.level == Some(level));
        let held = rows().filter(|row| row.cells[0].verdict() == Some(Verdict::Pass)).count();
        Self { held, of: rows().count() }
    }
}

/// Draws a text on a field of colour, and gives the place where that ends.
fn badge_field(svg: &mut String, (left, top): (usize, usize), colour: &str, words: &str) -> usize {
    let length = (words.chars().count() as f64 * LETTER_WIDTH) as usize;
    let (width, x, y, words) = (length + 2 * PADDING, left + PADDING, top + 14, xml(words));
    *svg += &format!(
        "<rect x=\"{left}\" y=\"{top}\" width=\"{width}\" height=\"{BADGE_HEIGHT}\" fill=\"{colour}\"/>\n\
         <text x=\"{x}\" y=\"{y}\" textLength=\"{length}\" fill=\"#fff\">{words}</text>\n"
    );
    left + width
}

/// For the text of an element, whose control characters are already spelt out.
fn xml(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
