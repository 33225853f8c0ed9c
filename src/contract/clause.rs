//! One rule of the contract.

use serde::{Deserialize, Serialize};

use super::{Case, FIRST_REVISION};

/// How much a clause binds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema, clap::ValueEnum))]
#[non_exhaustive]
pub enum Level {
    /// If it breaks, a user loses a protection or a record.
    Must,
    /// A careful engine does this.
    Should,
    /// Engines differ for fair reasons, so the result is a value.
    Varies,
}

/// One rule of the contract.
#[derive(Debug, Clone)]
pub(crate) struct Clause {
    pub id: String,
    pub level: Level,
    pub core: bool,
    pub statement: String,
    /// Why a user cares.
    pub why: String,
    pub cases: Vec<Case>,
    pub file: String,
    /// The line on which each case starts.
    pub lines: Vec<usize>,
    /// Each case as the file writes it.
    pub texts: Vec<String>,
}

impl Clause {
    pub fn area(&self) -> &str {
        self.id.split('.').next().unwrap_or_default()
    }

    /// The first revision of the contract that selects any of its cases.
    pub fn since(&self) -> u32 {
        self.cases.iter().map(Case::since).min().unwrap_or(FIRST_REVISION)
    }

    /// `clause/case`.
    pub fn name_of(&self, case: &Case) -> String {
        format!("{}/{}", self.id, case.name)
    }

    /// The clause with only the cases that are wanted, if there are any.
    pub fn narrowed(&self, wanted: impl Fn(&Case) -> bool) -> Option<Self> {
        let kept: Vec<usize> = (0..self.cases.len()).filter(|i| wanted(&self.cases[*i])).collect();
        (!kept.is_empty()).then(|| Self {
            cases: kept.iter().map(|i| self.cases[*i].clone()).collect(),
            lines: kept.iter().map(|i| self.lines[*i]).collect(),
            texts: kept.iter().map(|i| self.texts[*i].clone()).collect(),
            ..self.clone()
        })
    }
}

impl Case {
    /// The first revision of the contract that selects the case. Every revision selects a user's.
    pub fn since(&self) -> u32 {
        self.revision.unwrap_or(FIRST_REVISION)
    }
}
