//! Plays the chosen cases on some engines, and keeps the results in the suite's order.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use crate::contract::{Case, CaseResult, Clause, Provenance, Results, Run, Verdict};
use crate::run::blank;
use crate::run::schedule::{Batch, Player};

/// The gap in the results of a run that a signal has cut short.
pub(crate) const INTERRUPTED: &str = "the run was interrupted";

/// One case of a clause.
#[derive(Clone)]
pub(crate) struct Chosen {
    pub clause: Arc<Clause>,
    index: usize,
}

impl Chosen {
    pub fn case(&self) -> &Case {
        &self.clause.cases[self.index]
    }

    pub fn name(&self) -> String {
        self.clause.name_of(self.case())
    }

    pub fn blank(&self) -> CaseResult {
        blank(&self.clause, self.index)
    }
}

/// The cases, each in a group of its own. Those of one clause's axes share their sessions, and so
/// make one group.
pub(crate) fn groups(clauses: Vec<Clause>) -> Vec<Vec<Chosen>> {
    let mut groups = Vec::new();
    for clause in clauses.into_iter().map(Arc::new) {
        let cases = (0..clause.cases.len()).map(|index| Chosen { clause: clause.clone(), index });
        let (across, plain): (Vec<_>, Vec<_>) = cases.partition(|one| one.case().across.is_some());
        groups.extend(plain.into_iter().map(|one| vec![one]));
        groups.extend((!across.is_empty()).then_some(across));
    }
    groups
}

/// Some cases, and the engines that are to play them.
pub(crate) struct Round {
    cases: Vec<Chosen>,
    columns: Vec<Column>,
}

/// An engine, with the results that have come in by their place among the cases.
struct Column {
    run: Run,
    player: Player,
    results: BTreeMap<usize, CaseResult>,
}

impl Round {
    pub fn new(cases: Vec<Chosen>) -> Self {
        Self { cases, columns: Vec::new() }
    }

    /// Adds an engine. `run` names it, and has no results yet.
    pub fn enter(&mut self, run: Run, player: Player) {
        self.columns.push(Column { run, player, results: BTreeMap::new() });
    }

    /// How many results there are to come.
    pub fn size(&self) -> usize {
        self.cases.len() * self.columns.len()
    }

    /// Shows each result to `finished` as it comes, with its engine's number and run. Dropping the
    /// future keeps the results so far.
    pub async fn play(
        &mut self,
        batch: &mut Batch<(usize, usize)>,
        mut finished: impl FnMut(usize, &Run, &mut CaseResult),
    ) {
        for (place, chosen) in self.cases.iter().enumerate() {
            for (number, column) in self.columns.iter().enumerate() {
                batch.add((number, place), &column.player, chosen.case().clone(), chosen.blank());
            }
        }
        while let Some(((number, place), mut result)) = batch.next().await {
            let column = &mut self.columns[number];
            finished(number, &column.run, &mut result);
            column.results.insert(place, result);
        }
    }

    /// One run for each engine, with a result for every case.
    pub fn into_runs(self) -> Vec<Run> {
        let mut runs = Vec::new();
        for Column { run, mut results, .. } in self.columns {
            let all = self.cases.iter().enumerate().map(|(place, chosen)| {
                results.remove(&place).unwrap_or_else(|| unplayed(chosen.blank()))
            });
            runs.push(Run { results: all.collect(), ..run });
        }
        runs
    }
}

/// Results with no run yet, for a run that starts now. `filter` holds the arguments that leave
/// cases out.
pub(crate) fn begin(revision: u32, filter: Vec<String>) -> Results {
    let mut date = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    date.truncate("YYYY-MM-DD".len());
    let hookproof = env!("CARGO_PKG_VERSION").to_owned();
    let provenance = Some(Provenance { hookproof, revision, date, filter });
    Results { provenance, ..Results::default() }
}

/// For a case that an interrupted run never got to, so that its results cannot pass for whole.
pub(crate) fn unplayed(blank: CaseResult) -> CaseResult {
    let message = format!("hookproof could not play the case: {INTERRUPTED}");
    CaseResult { verdict: Verdict::Error, message, ..blank }
}

pub(super) fn is_unplayed(result: &CaseResult) -> bool {
    result.verdict == Verdict::Error && result.message.ends_with(INTERRUPTED)
}
