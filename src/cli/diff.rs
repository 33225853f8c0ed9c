//! `hookproof diff`.

use std::path::PathBuf;

use super::Exit;
use super::format::TableFormat;
use crate::report::diff::Diff;
use crate::report::json;

const EXAMPLES: &str = "\
Example:
  hookproof run --engine codex --output old.json
  hookproof engines install codex@latest
  hookproof run --engine codex --output new.json
  hookproof diff old.json new.json

It exits with 1 if a verdict or value changed, and with 3 if some could not be compared.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The earlier result file
    old: PathBuf,
    /// The later result file
    new: PathBuf,
    /// How to write the changes
    #[arg(long, value_enum, default_value_t)]
    format: TableFormat,
}

pub(crate) fn main(args: Args) -> anyhow::Result<Exit> {
    let diff = Diff::new(&json::read(&args.old)?, &json::read(&args.new)?);
    super::print(&match args.format {
        TableFormat::Human => diff.human(),
        TableFormat::Json => diff.json()?,
        TableFormat::Markdown => diff.markdown(),
    })?;
    Ok(diff.conclusion().0.into())
}
