//! Where results go and what they are held against, for every command that has results.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Context;

use super::Exit;
use super::format::{Format, FormatArgs};
use super::inputs::Inputs;
use crate::contract::{Results, Run};
use crate::report::baseline::Expectations;
use crate::report::claim::NoClaim;
use crate::report::destination::Destination;
use crate::report::gate::{Decision, Gate};
use crate::report::{github, human, text};

#[derive(Debug, Clone, Default, clap::Args)]
pub(crate) struct OutputArgs {
    #[command(flatten)]
    formats: FormatArgs,
    /// Expect the verdicts in FILE, and fail on any difference
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    baseline: Option<PathBuf>,
    /// Record these verdicts in the baseline
    #[arg(long, requires = "baseline", help_heading = "Output")]
    bless: bool,
}

/// Destinations that are known to be usable.
pub(crate) struct Outputs {
    files: Vec<(Format, Destination)>,
    stdout: Vec<Format>,
    expected: Expectations,
}

impl OutputArgs {
    /// Fails on a bad baseline, or on a path that cannot be written or is one of the inputs. So
    /// call it before anything runs.
    pub(super) fn prepare(&self, mut inputs: Inputs) -> anyhow::Result<Outputs> {
        let formats = self.formats.pairs()?;
        let expected = match &self.baseline {
            Some(path) => Expectations::open(path, self.bless, &mut inputs)?,
            None => Expectations::default(),
        };
        let mut outputs = Outputs { files: vec![], stdout: vec![], expected };
        for (format, path) in formats {
            match path {
                None => outputs.stdout.push(format),
                Some(path) => {
                    outputs.files.push((format, Destination::output(&path, &inputs)?));
                    inputs.add(path, "another output");
                }
            }
        }
        Ok(outputs)
    }
}

impl Outputs {
    /// Fails if the baseline cannot serve these runs, which need hold no results yet.
    pub fn admit<'a>(&self, runs: impl IntoIterator<Item = &'a Run>) -> anyhow::Result<()> {
        Ok(self.expected.admit(runs)?)
    }

    /// For a run that will not be whole: fails if a claim is asked for.
    pub fn refuse_a_claim(&self) -> Result<(), NoClaim> {
        let mut formats = self.stdout.iter().chain(self.files.iter().map(|(format, _)| format));
        match formats.any(|format| matches!(format, Format::Claim | Format::Badge)) {
            true => Err(NoClaim::FILTERED),
            false => Ok(()),
        }
    }

    /// Prints more for a person to read, where the human report goes.
    pub fn tell(&self, text: &str) -> anyhow::Result<()> {
        if self.stdout.iter().any(|format| format.is_document()) {
            super::eprint(text);
            return Ok(());
        }
        super::print(text)
    }

    /// Writes every report and decides the exit code.
    pub fn finish(mut self, results: &Results) -> anyhow::Result<Exit> {
        // A run can take an hour, so one step that fails must not cost the others their output.
        let settled = self.expected.record(results);
        let baseline = self.expected.baseline.as_ref().filter(|_| settled.is_ok());
        let gate = Gate::new(results, baseline);
        let mut steps = Vec::new();
        for (format, file) in &self.files {
            let text = format.render(&gate).map(|text| match format {
                Format::Human => anstream::adapter::strip_str(&text).to_string(),
                _ => text,
            });
            steps.push(text.and_then(|text| Ok(file.write(&text)?)));
        }
        if self.stdout.contains(&Format::Github) || self.files.iter().any(|f| f.0 == Format::Github)
        {
            steps.push(append_step_summary(&gate));
        }
        steps.push(self.show(&gate));
        steps.push(settled.map(|news| super::eprint(&text::for_log(&news))).map_err(Into::into));
        let mut errors: Vec<_> = steps.into_iter().filter_map(Result::err).collect();
        let last = errors.pop();
        errors.iter().for_each(|error| super::error(&format!("{error:#}")));
        last.map_or(Ok(gate.decision().into()), Err)
    }

    fn show(&self, gate: &Gate) -> anyhow::Result<()> {
        if let Some(document) = self.stdout.iter().find(|format| format.is_document()) {
            super::eprint(&human::brief(gate));
            return super::print(&document.render(gate)?);
        }
        if self.stdout.contains(&Format::Github) {
            super::print(&Format::Github.render(gate)?)?;
        }
        super::print(&human::full(gate))
    }
}

fn append_step_summary(gate: &Gate) -> anyhow::Result<()> {
    let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) else {
        return Ok(());
    };
    let file = std::fs::File::options().create(true).append(true).open(&path);
    file.and_then(|mut file| file.write_all(github::summary(gate).as_bytes()))
        .with_context(|| format!("cannot write the step summary {}", path.display()))
}

impl From<Decision> for Exit {
    fn from(decision: Decision) -> Self {
        match decision {
            Decision::Passed => Self::Success,
            Decision::Failed => Self::Failure,
            Decision::Unjudged => Self::Unjudged,
        }
    }
}
