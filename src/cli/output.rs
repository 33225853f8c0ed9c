//! The options that say where results go and what they are held against.

use std::path::PathBuf;

use super::Exit;
use crate::contract::{Results, Verdict};

#[derive(Debug, Clone, Default, clap::Args)]
pub(crate) struct OutputArgs {
    /// Write the results in this format
    #[arg(long)]
    format: Vec<String>,
    /// Write to this file
    #[arg(long, value_name = "FILE")]
    output: Vec<PathBuf>,
    /// Expect the verdicts in this file
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Record this run's verdicts in the baseline
    #[arg(long, requires = "baseline")]
    bless: bool,
}

/// How much of what was asked for the results hold.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Coverage {
    /// Nothing was filtered or sharded out.
    pub whole: bool,
    /// An engine was missing, or the run was interrupted.
    pub unjudged: bool,
}

/// Destinations that are known to be usable.
pub(crate) struct Outputs(OutputArgs);

impl OutputArgs {
    /// Fails on a bad baseline or an unwritable path, so call it before anything runs.
    pub fn prepare(&self) -> anyhow::Result<Outputs> {
        anyhow::ensure!(self.baseline.is_none(), "baselines are not supported yet");
        anyhow::ensure!(self.format.iter().all(|f| f == "json"), "only JSON is supported yet");
        Ok(Outputs(self.clone()))
    }
}

impl Outputs {
    /// Writes every report and decides the exit code.
    pub fn finish(self, results: &Results, coverage: Coverage) -> anyhow::Result<Exit> {
        let all = || results.runs.iter().flat_map(|run| &run.results);
        for result in all().filter(|r| matches!(r.verdict, Verdict::Fail | Verdict::Error)) {
            super::eprint(&crate::report::failure(result));
        }
        if !self.0.format.is_empty() {
            let json = serde_json::to_string(results)? + "\n";
            match self.0.output.first() {
                Some(path) => std::fs::write(path, json)?,
                None => super::print(&json)?,
            }
        }
        let any = |verdict| all().any(|result| result.verdict == verdict);
        Ok(if any(Verdict::Fail) {
            Exit::Failure
        } else if any(Verdict::Error) || coverage.unjudged || all().next().is_none() {
            Exit::Unjudged
        } else {
            Exit::Success
        })
    }
}
