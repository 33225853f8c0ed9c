//! What the page says of the contract's clauses beyond their verdicts: why each matters, what its
//! values mean, and the way round a lost guard.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;

use crate::contract::{Case, CaseResult, Clause, Stake, Suite};
use crate::report::matrix::Row;

pub(super) struct Guide {
    clauses: HashMap<String, Clause>,
    values: Vec<Meanings>,
    /// The most serious first.
    pub hazards: Vec<Hazard>,
}

#[derive(Deserialize)]
struct ValuesFile {
    clauses: Vec<Meanings>,
}

#[derive(Deserialize)]
struct Meanings {
    ids: Vec<String>,
    means: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct WaysFile {
    hazards: Vec<Hazard>,
}

/// Clauses that lose a guard in much the same way.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Hazard {
    pub what: String,
    pub way_round: String,
    pub clauses: Vec<String>,
}

impl Guide {
    pub fn load() -> Self {
        let values: ValuesFile = toml::from_str(include_str!("values.toml")).expect("tested");
        let ways: WaysFile = toml::from_str(include_str!("ways.toml")).expect("tested");
        let clauses = Suite::builtin().clauses.into_iter();
        Self {
            clauses: clauses.map(|clause| (clause.id.clone(), clause)).collect(),
            values: values.clauses,
            hazards: ways.hazards,
        }
    }

    /// The contract's clause in this row. A user's own clause may have the same id.
    pub fn clause(&self, row: &Row) -> Option<&Clause> {
        let is_builtin = row.cells.iter().flat_map(|cell| &cell.0).any(|case| case.is_builtin());
        self.clauses.get(row.name).filter(|_| is_builtin)
    }

    /// What the value that a case observed means, such as "the call runs anyway".
    pub fn meaning(&self, result: &CaseResult) -> Option<&str> {
        let id = result.clause.as_ref().filter(|_| result.is_builtin())?;
        self.meanings(id)?.get(result.value.as_ref()?).map(String::as_str)
    }

    fn meanings(&self, id: &String) -> Option<&BTreeMap<String, String>> {
        self.values.iter().find(|entry| entry.ids.contains(id)).map(|entry| &entry.means)
    }

    /// The place in `hazards` of the one that a row belongs to.
    pub fn hazard_of(&self, row: &Row) -> Option<usize> {
        let id = &self.clause(row)?.id;
        self.hazards.iter().position(|hazard| hazard.clauses.contains(id))
    }

    /// The clauses of the contract that can lose a guard.
    pub fn guard_clauses(&self) -> impl Iterator<Item = &Clause> {
        self.clauses.values().filter(|clause| clause.cases.iter().any(can_lose_a_guard))
    }
}

pub(super) fn can_lose_a_guard(case: &Case) -> bool {
    case.loses.as_ref().is_some_and(|loses| loses.worst() == Stake::Guard)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn every_value_of_the_contract_has_a_meaning_and_no_other_has() {
        let guide = Guide::load();
        let mut observable = BTreeSet::new();
        for clause in guide.clauses.values() {
            let values = clause.cases.iter().flat_map(|case| case.values.keys());
            observable.extend(values.map(|value| (&clause.id, value)));
        }
        let mut explained = BTreeSet::new();
        for entry in &guide.values {
            for id in &entry.ids {
                explained.extend(entry.means.keys().map(|value| (id, value)));
            }
        }
        pretty_assertions::assert_eq!(observable, explained, "see values.toml");
    }

    #[test]
    fn every_clause_that_can_lose_a_guard_has_one_way_round() {
        let guide = Guide::load();
        let mut at_stake = Vec::from_iter(guide.guard_clauses().map(|clause| &clause.id));
        let mut listed = Vec::from_iter(guide.hazards.iter().flat_map(|hazard| &hazard.clauses));
        at_stake.sort();
        listed.sort();
        pretty_assertions::assert_eq!(at_stake, listed, "see ways.toml");
    }
}
