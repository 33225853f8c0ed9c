//! `hookproof list`.

use std::path::PathBuf;

use super::Exit;
use crate::contract::{Level, Suite};
use crate::report::clauses;

const EXAMPLES: &str = "\
Examples:
  hookproof list deny orphans
  hookproof list core --level must
  hookproof list --format json";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Areas, clauses, CLAUSE/CASE names or `core` [default: everything]
    #[arg(value_name = "CLAUSE_OR_AREA")]
    filters: Vec<String>,
    /// Add the clauses in this folder
    #[arg(long, value_name = "DIR")]
    suite: Vec<PathBuf>,
    /// Keep only the clauses of this level
    #[arg(long)]
    level: Vec<Level>,
    /// How to write the list
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Human,
    Json,
    Markdown,
}

pub(crate) fn main(args: Args) -> anyhow::Result<Exit> {
    let mut suite = Suite::builtin();
    for folder in &args.suite {
        suite.extend(folder)?;
    }
    let mut selected = match suite.select(&args.filters) {
        Ok(selected) => selected,
        Err(nothing) => {
            super::error(&nothing.to_string());
            return Ok(Exit::Unjudged);
        }
    };
    selected.retain(|clause| args.level.is_empty() || args.level.contains(&clause.level));
    if selected.is_empty() {
        super::error("none of the selected clauses has this level; drop `--level` to see them");
        return Ok(Exit::Unjudged);
    }
    super::print(&match args.format {
        Format::Human => clauses::human(&selected),
        Format::Json => clauses::json(&selected),
        Format::Markdown => clauses::markdown(&selected),
    })?;
    Ok(Exit::Success)
}
