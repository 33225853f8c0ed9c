//! What a user loses where an engine breaks a case.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::{CaseResult, Suite, Verdict, suggestion};

/// What a user loses, the worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub(crate) enum Stake {
    /// Something that a hook was there to stop can happen.
    Guard,
    /// A hook misses what happened, or is told something untrue.
    Record,
    /// Neither: it costs time or comfort.
    Nothing,
}

/// The key `loses` of a clause or a case.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "`guard`, `record`, `nothing`, or a table that gives one by value")]
pub(crate) enum Loses {
    /// When the case fails.
    OnFailure(Stake),
    /// With these values of a `varies` case. The others lose nothing.
    ByValue(BTreeMap<String, Stake>),
}

/// What each built-in case loses, by its name and its key `revision`. A user's case may have the
/// name of a later one, but has no such key.
static BUILTIN: LazyLock<HashMap<(String, Option<u32>), Loses>> = LazyLock::new(builtin_stakes);

fn builtin_stakes() -> HashMap<(String, Option<u32>), Loses> {
    let mut stakes = HashMap::new();
    for clause in Suite::builtin().clauses {
        for case in &clause.cases {
            let key = (clause.name_of(case), case.revision);
            stakes.extend(case.loses.clone().map(|loses| (key, loses)));
        }
    }
    stakes
}

impl Stake {
    /// Completes "the user loses ...".
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Guard => "a guard",
            Self::Record => "a record",
            Self::Nothing => "neither a guard nor a record",
        }
    }
}

impl Loses {
    /// The most that the case can lose. A `varies` case that fails shows no value, and risks that.
    pub fn worst(&self) -> Stake {
        match self {
            Self::OnFailure(stake) => *stake,
            Self::ByValue(stakes) => stakes.values().copied().min().unwrap_or(Stake::Nothing),
        }
    }

    /// What is lost with this outcome. Only a failure and a listed value lose anything.
    pub fn with(&self, verdict: Verdict, value: Option<&str>) -> Option<Stake> {
        match (verdict, self) {
            (Verdict::Fail, _) => Some(self.worst()),
            (Verdict::Observed, Self::ByValue(stakes)) => stakes.get(value?).copied(),
            _ => None,
        }
    }

    /// Refuses a table that names anything but the case's values.
    pub(super) fn check(&self, values: &[&str]) -> Result<(), String> {
        let Self::ByValue(stakes) = self else { return Ok(()) };
        if values.is_empty() {
            return Err("only a `varies` clause gives `loses` by value".into());
        }
        match stakes.keys().find(|name| !values.contains(&name.as_str())) {
            Some(name) => {
                let hint = suggestion(name, values.iter().copied());
                Err(format!("`loses` names `{name}`, which is none of the `values`{hint}"))
            }
            None => Ok(()),
        }
    }

    /// Such as "a guard", or "a guard with `open`".
    pub fn phrase(&self) -> String {
        match self {
            Self::ByValue(stakes) if !stakes.is_empty() => {
                let parts = stakes
                    .iter()
                    .map(|(value, stake)| format!("{} with `{value}`", stake.phrase()));
                parts.collect::<Vec<_>>().join(", ")
            }
            _ => self.worst().phrase().into(),
        }
    }
}

impl CaseResult {
    /// Whether this is a case of the contract, and not a user's own clause or test.
    pub fn is_builtin(&self) -> bool {
        self.clause.is_some() && BUILTIN.contains_key(&(self.name(), self.revision))
    }

    /// What this outcome costs a user. An old file does not say, so the contract is asked.
    pub fn lost(&self) -> Option<Stake> {
        if self.clause.is_none() || !matches!(self.verdict, Verdict::Fail | Verdict::Observed) {
            return None;
        }
        let key = (self.name(), self.revision);
        self.loses.or_else(|| BUILTIN.get(&key)?.with(self.verdict, self.value.as_deref()))
    }

    pub fn loses_a_guard(&self) -> bool {
        self.lost() == Some(Stake::Guard)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn open_loses_a_guard() -> Loses {
        Loses::ByValue([("open".to_owned(), Stake::Guard)].into())
    }

    #[test]
    fn every_built_in_case_says_what_it_loses() {
        let names = Suite::builtin_cases().map(|(name, _)| name);
        let silent: Vec<String> =
            names.filter(|name| !BUILTIN.keys().any(|(known, _)| known == name)).collect();
        assert!(silent.is_empty(), "give these cases a `loses`: {silent:?}");
    }

    #[test]
    fn a_table_may_name_only_the_values_of_a_case_that_varies() {
        let table = open_loses_a_guard();
        assert_eq!(table.check(&["open", "closed"]), Ok(()));
        assert!(table.check(&[]).unwrap_err().contains("only a `varies` clause"));
        assert!(table.check(&["opens", "closed"]).unwrap_err().contains("names `open`"));
    }

    #[test]
    fn only_a_failure_or_a_listed_value_loses_anything() {
        let table = open_loses_a_guard();
        assert_eq!(table.with(Verdict::Observed, Some("open")), Some(Stake::Guard));
        assert_eq!(table.with(Verdict::Observed, Some("closed")), None);
        assert_eq!(table.with(Verdict::Fail, None), Some(Stake::Guard));
        assert_eq!(table.with(Verdict::Error, None), None);
    }

    #[test]
    fn a_result_from_an_old_file_takes_its_stake_from_the_contract() {
        let old = |clause: &str| CaseResult {
            clause: Some(clause.into()),
            case: "json".into(),
            verdict: Verdict::Fail,
            ..CaseResult::default()
        };
        assert_eq!(old("deny.blocks-shell").lost(), Some(Stake::Guard));
        assert_eq!(old("mine.own-rule").lost(), None);
    }
}
