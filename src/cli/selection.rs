//! The arguments that choose clauses.

use std::path::PathBuf;

use crate::contract::{Level, Suite};

#[derive(clap::Args)]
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
        match suite.select(&self.filters) {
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

    pub fn is_whole(&self) -> bool {
        self.filters.is_empty() && self.level.is_empty()
    }
}
