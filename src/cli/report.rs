//! `hookproof report`.

use std::path::PathBuf;

use super::Exit;
use super::inputs::Inputs;
use super::output::OutputArgs;
use crate::contract::{CaseResult, Verdict};
use crate::report::{json, merge};
use crate::run::LAST_REQUEST;

const EXAMPLES: &str = "\
Examples:
  hookproof report shard-*.json --baseline codex.toml --output junit.xml
  hookproof report codex.json gemini.json --output report.html

Given the same baseline, it exits as the run did, and with 3 if a shard is missing.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Files that `--format json` wrote
    #[arg(value_name = "RESULTS", required_unless_present = "schema")]
    files: Vec<PathBuf>,
    /// Make a small file to publish: evidence only for `fail` and `error`, and no request's text
    #[arg(long)]
    brief: bool,
    /// Print the JSON Schema of a result file
    #[arg(long, exclusive = true)]
    schema: bool,
    #[command(flatten)]
    output: OutputArgs,
}

pub(crate) fn main(args: Args) -> anyhow::Result<Exit> {
    if args.schema {
        return super::print(&json::schema()).map(|()| Exit::Success);
    }
    let mut inputs = Inputs::default();
    args.files.iter().for_each(|path| inputs.add(path, "a file that is being read"));
    let outputs = args.output.prepare(inputs)?;
    let mut files = Vec::new();
    for path in &args.files {
        files.push((path.display().to_string(), json::read(path)?));
    }
    let mut results = merge::merge(files)?;
    outputs.admit(&results.runs)?;
    if args.brief {
        results.runs.iter_mut().flat_map(|run| &mut run.results).for_each(abridge);
    }
    outputs.finish(&results)
}

fn abridge(result: &mut CaseResult) {
    if !matches!(result.verdict, Verdict::Fail | Verdict::Error) {
        result.timeline.clear();
        result.details.clear();
        result.origin = None;
    }
    // It is mostly the vendor's own prompt, which is not ours to publish.
    result.details.retain(|(label, _)| label != LAST_REQUEST);
}
