//! Which cases a run plays.

use std::path::PathBuf;

use crate::contract::source::SourceError;
use crate::contract::{FIRST_REVISION, LATEST_REVISION, Level, NothingSelected, Suite, selects};
use crate::report::inputs::Inputs;
use crate::run::refuse_idle_controls;

#[derive(Debug, Clone, Default)]
pub(crate) struct Selection {
    /// Areas, clauses, `CLAUSE/CASE` names or `core`. With none, everything.
    pub filters: Vec<String>,
    /// Such names to leave out again.
    pub skipped: Vec<String>,
    pub levels: Vec<Level>,
    /// Folders of the user's own clauses.
    pub suites: Vec<PathBuf>,
    /// The revision of the contract that was asked for.
    pub pinned: Option<u32>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum SelectionError {
    #[error(transparent)]
    Clause(#[from] SourceError),
    #[error("{0}")]
    Revision(String),
    #[error(transparent)]
    Unknown(#[from] NothingSelected),
    #[error("none of the selected clauses has this level")]
    NoneOfLevel,
    #[error("every selected case is skipped")]
    AllSkipped,
    #[error("no trial matches {0}; `--list` shows their names")]
    NoTrial(String),
}

impl SelectionError {
    /// Whether the input was sound, and only leaves nothing to judge.
    pub fn is_empty_selection(&self) -> bool {
        !matches!(self, Self::Clause(_) | Self::Revision(_))
    }
}

pub(crate) fn known_revision(revision: u32) -> Result<u32, String> {
    match revision {
        FIRST_REVISION..=LATEST_REVISION => Ok(revision),
        0 => Err(format!("a revision is a whole number from {FIRST_REVISION}")),
        _ => Err(format!(
            "the latest revision that this hookproof has is {LATEST_REVISION}; upgrade it"
        )),
    }
}

impl Selection {
    /// The contract and the user's clauses, cut down to what was asked for.
    pub fn load(&self) -> Result<Suite, SelectionError> {
        self.choose_from(self.with_own_clauses(Suite::builtin())?)
    }

    pub(super) fn with_own_clauses(&self, mut suite: Suite) -> Result<Suite, SourceError> {
        for folder in &self.suites {
            suite.extend(folder)?;
        }
        if !self.suites.is_empty() {
            refuse_idle_controls(&suite)?;
        }
        Ok(suite)
    }

    /// Fails if any one name matches nothing, since a typo must not pass for a clean run.
    pub(super) fn choose_from(&self, suite: Suite) -> Result<Suite, SelectionError> {
        self.pinned.map(known_revision).transpose().map_err(SelectionError::Revision)?;
        suite.require_matches(self.pinned, &self.filters)?;
        suite.require_matches(None, &self.skipped)?;
        self.narrow(suite)
    }

    /// The same for a part of the suite, in which most names match nothing.
    pub(super) fn narrow(&self, suite: Suite) -> Result<Suite, SelectionError> {
        let mut clauses = suite.named_by(self.pinned, &self.filters);
        clauses.retain(|clause| self.levels.is_empty() || self.levels.contains(&clause.level));
        if clauses.is_empty() {
            return Err(SelectionError::NoneOfLevel);
        }
        if !self.skipped.is_empty() {
            let kept = clauses.iter().filter_map(|clause| {
                clause.narrowed(|case| {
                    !self.skipped.iter().any(|name| selects(name, self.pinned, clause, case))
                })
            });
            clauses = kept.collect();
        }
        if clauses.is_empty() {
            return Err(SelectionError::AllSkipped);
        }
        Ok(Suite { clauses, ..suite })
    }

    /// The revision of the contract that the cases are chosen from.
    pub fn revision(&self) -> u32 {
        self.pinned.unwrap_or(LATEST_REVISION)
    }

    /// What leaves out cases of that revision, as arguments.
    pub fn filter(&self) -> Vec<String> {
        let levels = self.levels.iter().map(|level| format!("--level={level}"));
        let skipped = self.skipped.iter().map(|name| format!("--skip={name}"));
        self.filters.iter().cloned().chain(levels).chain(skipped).collect()
    }

    /// A warning for each clause of the contract that one of the user's keeps from being played.
    pub fn warnings(&self, chosen: &Suite) -> Vec<String> {
        if self.suites.is_empty() {
            return Vec::new();
        }
        let warnings = chosen.displaced_up_to(self.revision()).map(|(own, revision)| {
            format!(
                "your clause `{}` is played in place of the one that revision {revision} of the \
                 contract gives this id; rename {} to have both",
                own.id, own.file
            )
        });
        warnings.collect()
    }

    /// Adds the user's own clauses and scripts.
    pub fn add_to(&self, inputs: &mut Inputs) -> Result<(), SourceError> {
        for folder in &self.suites {
            for file in Suite::files_in(folder)? {
                inputs.add(file, "a file of the suite");
            }
        }
        Ok(())
    }
}
