//! What changed between two result files.

use std::collections::HashMap;

use anstyle::Style;
use serde::Serialize;

use super::gate::Decision;
use super::matrix::{Matrix, title};
use super::outcome::Outcome;
use super::style::{BAD, FAINT, GOOD, NOTICE, STRONG, paint};
use super::{human, json, markdown, text};
use crate::contract::source::FORMAT;
use crate::contract::{CaseResult, Results, Run, Verdict, clip};

#[derive(Serialize)]
pub(crate) struct Diff {
    format: u32,
    runs: Vec<Pair>,
    /// Runs that have no counterpart in the other file.
    unpaired: Vec<String>,
}

#[derive(Serialize)]
struct Pair {
    old: String,
    new: String,
    unchanged: usize,
    /// In the old run, and in the new.
    ways_to_lose_a_guard: [usize; 2],
    changes: Vec<Change>,
}

#[derive(Serialize)]
struct Change {
    kind: Kind,
    name: String,
    old: Option<Outcome>,
    new: Option<Outcome>,
    message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Kind {
    Broke,
    Fixed,
    Changed,
    /// One side is an `error`, so nothing is known about a change.
    Unjudged,
    Added,
    Removed,
}

impl Kind {
    fn shown(self) -> (Style, String) {
        let (style, word) = match self {
            Self::Broke => (BAD, "broke"),
            Self::Fixed => (GOOD, "fixed"),
            Self::Changed => (NOTICE, "changed"),
            Self::Unjudged => (NOTICE, "unjudged"),
            Self::Added => (FAINT, "added"),
            Self::Removed => (FAINT, "removed"),
        };
        (style, word.into())
    }
}

impl Diff {
    pub fn new(old: &Results, new: &Results) -> Self {
        let (mut olds, mut news) = (Vec::from_iter(&old.runs), Vec::from_iter(&new.runs));
        let mut runs = Vec::new();
        // Two files of one run each are compared whatever they hold, such as two engines.
        let lone = olds.len() == 1 && news.len() == 1;
        for same_proof in [true, false] {
            olds.retain(|old| {
                let found =
                    news.iter().position(|new| lone || are_counterparts(old, new, same_proof));
                runs.extend(found.map(|index| Pair::new(old, news.remove(index))));
                found.is_none()
            });
        }
        let unpaired = olds.iter().map(|run| only_in("old", run));
        let unpaired = unpaired.chain(news.iter().map(|run| only_in("new", run))).collect();
        Self { format: FORMAT, runs, unpaired }
    }

    fn count(&self, kinds: &[Kind]) -> usize {
        let changes = self.runs.iter().flat_map(|pair| &pair.changes);
        changes.filter(|change| kinds.contains(&change.kind)).count()
    }

    /// The exit status, and the sentence that says why.
    pub fn conclusion(&self) -> (Decision, String) {
        let changed = self.count(&[Kind::Broke, Kind::Fixed, Kind::Changed]);
        let unchanged: usize = self.runs.iter().map(|pair| pair.unchanged).sum();
        let unjudged = self.count(&[Kind::Unjudged]);
        let mut sentence = format!("{} changed, {unchanged} did not", text::count(changed, "case"));
        if unjudged > 0 {
            sentence += &format!(", {unjudged} could not be compared");
        }
        match self.count(&[Kind::Added, Kind::Removed]) {
            0 => {}
            alone => sentence += &format!(", {alone} in one file only"),
        }
        match changed {
            1.. => (Decision::Failed, sentence),
            _ if unchanged + unjudged == 0 => {
                (Decision::Unjudged, "the files have no case of one engine in common".into())
            }
            _ if unjudged > 0 || !self.unpaired.is_empty() => (Decision::Unjudged, sentence),
            _ => (Decision::Passed, sentence),
        }
    }

    pub fn human(&self) -> String {
        let mut out = String::new();
        for pair in &self.runs {
            let lines: Vec<_> = pair.changes.iter().map(Change::cells).collect();
            let heading = text::for_log(&text::line(&format!("{} → {}", pair.old, pair.new)));
            let (table, stakes) = (human::columns(&lines), pair.stakes().unwrap_or_default());
            out += &format!("{}\n{table}{stakes}\n", paint(STRONG, heading));
        }
        out.extend(self.unpaired.iter().map(|run| text::line(run) + "\n"));
        text::defuse(&format!("{out}{}\n", self.conclusion().1))
    }

    pub fn markdown(&self) -> String {
        let mut out = format!("# hookproof diff\n\n{}.\n", self.conclusion().1);
        let columns = ["Change", "Case", "Verdict", "What happened"].map(String::from);
        for pair in &self.runs {
            let heading =
                format!("## {} → {}", text::markdown(&pair.old), text::markdown(&pair.new));
            out += &markdown::table(
                &heading,
                &columns,
                &Vec::from_iter(pair.changes.iter().map(Change::markdown_cells)),
            );
            out.extend(pair.stakes().map(|line| format!("\n{line}")));
        }
        out.extend(self.unpaired.iter().map(|run| format!("\n- {}\n", text::markdown(run))));
        out
    }

    pub fn json(&self) -> serde_json::Result<String> {
        Ok(json::inert(&serde_json::to_string_pretty(self)?) + "\n")
    }
}

impl Pair {
    fn new(old: &Run, new: &Run) -> Self {
        let mut before: HashMap<_, _> =
            old.results.iter().map(|case| (case.name(), case)).collect();
        let mut changes: Vec<Change> = (new.results.iter())
            .filter_map(|case| Change::new(before.remove(&case.name()), Some(case)))
            .collect();
        let unchanged = new.results.len() - changes.len();
        let removed = old.results.iter().filter(|case| before.contains_key(&case.name()));
        changes.extend(removed.filter_map(|case| Change::new(Some(case), None)));
        changes.sort_by_key(|change| change.kind);
        let ways_to_lose_a_guard = [old, new]
            .map(|run| Matrix::new(std::slice::from_ref(run)).ways_to_lose_a_guard(0).len());
        Self { old: title(old), new: title(new), unchanged, ways_to_lose_a_guard, changes }
    }

    /// A line on the ways to lose a guard, if their number has changed.
    fn stakes(&self) -> Option<String> {
        let [old, new] = self.ways_to_lose_a_guard;
        (old != new).then(|| format!("Ways to lose a guard: {old} → {new}\n"))
    }
}

impl Change {
    fn new(before: Option<&CaseResult>, after: Option<&CaseResult>) -> Option<Self> {
        let (old, new) = (before.map(Outcome::of), after.map(Outcome::of));
        let kind = match (before.map(|case| case.verdict), after.map(|case| case.verdict)) {
            (None, _) => Kind::Added,
            (_, None) => Kind::Removed,
            (Some(Verdict::Error), _) | (_, Some(Verdict::Error)) => Kind::Unjudged,
            _ if old == new => return None,
            (Some(Verdict::Pass | Verdict::Observed), Some(Verdict::Fail)) => Kind::Broke,
            (Some(Verdict::Fail), Some(Verdict::Pass | Verdict::Observed)) => Kind::Fixed,
            _ => Kind::Changed,
        };
        let message = match (message_of(after), message_of(before)) {
            (Some(now), _) => now.to_owned(),
            (None, Some(then)) => format!("before: {then}"),
            (None, None) => String::new(),
        };
        Some(Self { kind, name: after.or(before)?.name(), old, new, message })
    }

    /// Its line in the table for a terminal.
    fn cells(&self) -> Vec<(Style, String)> {
        let name = (Style::new(), self.name.clone());
        vec![self.kind.shown(), name, (STRONG, self.arrow()), (FAINT, clip(&self.message, 160))]
    }

    /// Its row in the Markdown table.
    fn markdown_cells(&self) -> Vec<String> {
        let (name, arrow) = (text::markdown_code(&self.name), text::markdown(&self.arrow()));
        vec![self.kind.shown().1, name, arrow, text::markdown_prose(&clip(&self.message, 400))]
    }

    fn arrow(&self) -> String {
        let sides = [&self.old, &self.new].into_iter().flatten().map(Outcome::to_string);
        sides.collect::<Vec<_>>().join(" → ")
    }
}

/// Whether two runs played the same part of the suite on the same engine, in any version.
fn are_counterparts(a: &Run, b: &Run, same_proof: bool) -> bool {
    (&a.engine, &a.dialect, a.surface, a.shard) == (&b.engine, &b.dialect, b.surface, b.shard)
        && (a.proof == b.proof || !same_proof)
}

fn only_in(side: &str, run: &Run) -> String {
    format!("only in the {side} file: {}", title(run))
}

/// A case's message, if the file has the case and the case has one.
fn message_of(case: Option<&CaseResult>) -> Option<&str> {
    case.map(|case| case.message.as_str()).filter(|message| !message.is_empty())
}
