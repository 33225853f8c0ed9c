//! `hookproof report`.

use std::collections::HashSet;
use std::path::PathBuf;

use super::Exit;
use super::output::{Coverage, OutputArgs};
use crate::contract::{CaseResult, Run, Suite, Verdict};
use crate::report::{json, merge};
use crate::run::LAST_REQUEST;

const EXAMPLES: &str = "\
Examples:
  hookproof report shard-*.json --baseline codex.toml --output junit.xml
  hookproof report codex.json gemini.json --output report.html

It exits as the run itself would have, and with 3 if a shard is missing.";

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
    let outputs = args.output.prepare()?;
    let mut files = Vec::new();
    for path in &args.files {
        outputs.spare(path, "a file that is being read")?;
        files.push((path.display().to_string(), json::read(path)?));
    }
    let merge::Merged { mut results, gaps } = merge::merge(files)?;
    outputs.admit(&results.runs)?;
    gaps.iter().for_each(|gap| super::warn(gap));
    if args.brief {
        results.runs.iter_mut().flat_map(|run| &mut run.results).for_each(abridge);
    }
    let suite = Suite::builtin();
    let whole = results.runs.iter().all(|run| covers(run, &suite));
    outputs.finish(&results, Coverage { whole, unjudged: !gaps.is_empty() })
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

/// A file does not say how its run was filtered, so a run is whole if it has every built-in case.
fn covers(run: &Run, suite: &Suite) -> bool {
    let ran: HashSet<String> = run.results.iter().map(CaseResult::name).collect();
    suite.clauses.iter().all(|clause| {
        clause.cases.iter().all(|case| ran.contains(&format!("{}/{}", clause.id, case.name)))
    })
}
