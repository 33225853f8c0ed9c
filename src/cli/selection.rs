//! The arguments that choose clauses.

use std::path::PathBuf;

use super::inputs::Inputs;
use crate::contract::{FIRST_REVISION, LATEST_REVISION, Level, Suite};

/// `--contract`.
#[derive(Clone, Copy, Default, clap::Args)]
pub(super) struct ContractArg {
    /// Use the cases of this revision of the contract [default: the latest; for `core`, 1]
    #[arg(long, value_name = "N", value_parser = known_revision)]
    pub contract: Option<u32>,
}

fn known_revision(text: &str) -> Result<u32, String> {
    let latest = LATEST_REVISION;
    match text.parse() {
        Ok(revision) if (FIRST_REVISION..=latest).contains(&revision) => Ok(revision),
        Ok(revision) if revision > latest => {
            Err(format!("the latest revision that this hookproof has is {latest}; upgrade it"))
        }
        _ => Err(format!("a revision is a whole number from {FIRST_REVISION}")),
    }
}

#[derive(Default, clap::Args)]
pub(super) struct Selection {
    /// Areas, clauses, CLAUSE/CASE names or `core` [default: everything]
    #[arg(value_name = "CLAUSE_OR_AREA")]
    pub filters: Vec<String>,
    /// Add the clauses in this folder
    #[arg(long, value_name = "DIR")]
    pub suite: Vec<PathBuf>,
    /// Keep only the clauses of this level
    #[arg(long)]
    pub level: Vec<Level>,
    #[command(flatten)]
    pub pinned: ContractArg,
}

impl Selection {
    /// The suite cut down to what was asked for. If that is nothing, it says so and gives `None`.
    pub fn load(&self) -> anyhow::Result<Option<Suite>> {
        let mut suite = Suite::builtin();
        for folder in &self.suite {
            suite.extend(folder)?;
        }
        if !self.suite.is_empty() {
            crate::run::refuse_idle_controls(&suite)?;
        }
        match suite.select_in(self.pinned.contract, &self.filters) {
            Ok(selected) => suite.clauses = selected,
            Err(nothing) => {
                super::error(&nothing.to_string());
                return Ok(None);
            }
        }
        suite.clauses.retain(|clause| self.level.is_empty() || self.level.contains(&clause.level));
        if suite.clauses.is_empty() {
            super::error("none of the selected clauses has this level; drop `--level` to see them");
            return Ok(None);
        }
        Ok(Some(suite))
    }

    /// The revision of the contract that the cases are chosen from.
    pub fn revision(&self) -> u32 {
        self.pinned.contract.unwrap_or(LATEST_REVISION)
    }

    /// The arguments that leave out cases of that revision.
    pub fn filter(&self) -> Vec<String> {
        let levels = self.level.iter().map(|level| format!("--level={level}"));
        self.filters.iter().cloned().chain(levels).collect()
    }

    /// Adds the user's own clauses and scripts.
    pub fn add_to(&self, inputs: &mut Inputs) -> anyhow::Result<()> {
        for folder in &self.suite {
            for file in Suite::files_in(folder)? {
                inputs.add(file, "a file of the suite");
            }
        }
        Ok(())
    }
}
