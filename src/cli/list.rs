//! `hookproof list`.

use super::Exit;
use super::format::TableFormat;
use super::selection::Selection;
use crate::contract::Suite;
use crate::report::clauses;

const EXAMPLES: &str = "\
Examples:
  hookproof list deny orphans
  hookproof list core --level must
  hookproof list --format json";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    #[command(flatten)]
    selection: Selection,
    /// How to write the list
    #[arg(long, value_enum, default_value_t)]
    format: TableFormat,
}

pub(crate) fn main(args: Args) -> anyhow::Result<Exit> {
    let Some(Suite { clauses: selected, .. }) = args.selection.load()? else {
        return Ok(Exit::Unjudged);
    };
    super::print(&match args.format {
        TableFormat::Human => clauses::human(&selected),
        TableFormat::Json => clauses::json(&selected, args.selection.chosen().revision()),
        TableFormat::Markdown => clauses::markdown(&selected),
    })?;
    Ok(Exit::Success)
}
