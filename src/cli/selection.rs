//! The arguments that choose clauses.

use std::path::PathBuf;

use crate::contract::{Level, Suite};
use crate::harness::{self, SelectionError};

/// `--contract`.
#[derive(Clone, Copy, Default, clap::Args)]
pub(super) struct ContractArg {
    /// Use the cases of this revision of the contract [default: the latest; for `core`, 1]
    #[arg(long, value_name = "N", value_parser = known_revision)]
    pub contract: Option<u32>,
}

fn known_revision(text: &str) -> Result<u32, String> {
    // What is no number gets the same advice as 0.
    harness::known_revision(text.parse().unwrap_or(0))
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
    pub fn chosen(&self) -> harness::Selection {
        harness::Selection {
            filters: self.filters.clone(),
            levels: self.level.clone(),
            suites: self.suite.clone(),
            pinned: self.pinned.contract,
            skipped: Vec::new(),
        }
    }

    /// The suite cut down to what was asked for. If that is nothing, it says so and gives `None`.
    pub fn load(&self) -> anyhow::Result<Option<Suite>> {
        match self.chosen().load() {
            Ok(suite) => return Ok(Some(suite)),
            Err(error @ SelectionError::NoneOfLevel) => {
                super::error(&format!("{error}; drop `--level` to see them"));
            }
            Err(error) if error.is_empty_selection() => super::error(&error.to_string()),
            Err(error) => return Err(error.into()),
        }
        Ok(None)
    }
}
