//! Where results go and what they are held against, for every command that has results.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};

use super::Exit;
use super::destination::Destination;
use super::format::{Format, FormatArgs};
use super::inputs::Inputs;
use crate::contract::source::Source;
use crate::contract::{Results, Run};
use crate::report::baseline::{Baseline, bless};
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
    baseline: Option<Baseline>,
    bless: Option<Destination>,
}

impl OutputArgs {
    /// Fails on a bad baseline, or on a path that cannot be written or is one of the inputs. So
    /// call it before anything runs.
    pub(super) fn prepare(&self, mut inputs: Inputs) -> anyhow::Result<Outputs> {
        let mut outputs = Outputs { files: vec![], stdout: vec![], baseline: None, bless: None };
        let formats = self.formats.pairs()?;
        if let Some(path) = &self.baseline {
            if self.bless {
                outputs.bless = Some(Destination::baseline(path, &inputs)?);
            }
            outputs.baseline = read_baseline(path)?;
            if outputs.baseline.is_none() && !self.bless {
                bail!("{}: there is no such baseline; add --bless to create it", path.display());
            }
            inputs.add(path, "the baseline");
        }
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

fn read_baseline(path: &Path) -> anyhow::Result<Option<Baseline>> {
    if matches!(path.try_exists(), Ok(false)) {
        return Ok(None);
    }
    Ok(Some(Baseline::parse(&Source::read(path)?)?))
}

impl Outputs {
    /// Fails if the baseline cannot serve these runs, which need hold no results yet.
    pub fn admit<'a>(&self, runs: impl IntoIterator<Item = &'a Run>) -> anyhow::Result<()> {
        let mut runs: Vec<&Run> = runs.into_iter().collect();
        // Beside a run with verdicts, one of nothing but errors is never compared or recorded.
        if runs.iter().any(|run| run.has_verdict()) {
            runs.retain(|run| run.has_verdict());
        }
        if self.baseline.is_some() || self.bless.is_some() {
            let subject = |run: &Run| (run.engine.clone(), run.version.clone(), run.surface);
            ensure!(
                runs.windows(2).all(|pair| subject(pair[0]) == subject(pair[1])),
                "a baseline belongs to one engine and surface; run each with a file of its own"
            );
        }
        if let Some(baseline) = &self.baseline {
            runs.iter().try_for_each(|run| baseline.admit(run, self.bless.is_some()))?;
        }
        Ok(())
    }

    /// Writes every report and decides the exit code.
    pub fn finish(mut self, results: &Results) -> anyhow::Result<Exit> {
        // A run can take an hour, so one step that fails must not cost the others their output.
        let settled = self.admit(&results.runs).and_then(|()| self.record(results));
        let baseline = self.baseline.as_ref().filter(|_| settled.is_ok());
        let gate = Gate::new(results, baseline);
        let mut steps = Vec::new();
        for (format, file) in &self.files {
            let text = format.render(&gate).map(|text| match format {
                Format::Human => anstream::adapter::strip_str(&text).to_string(),
                _ => text,
            });
            steps.push(text.and_then(|text| file.write(&text)));
        }
        if self.stdout.contains(&Format::Github) || self.files.iter().any(|f| f.0 == Format::Github)
        {
            steps.push(append_step_summary(&gate));
        }
        steps.push(self.show(&gate));
        steps.push(settled.map(|news| super::eprint(&text::for_log(&news))));
        let mut errors: Vec<_> = steps.into_iter().filter_map(Result::err).collect();
        let last = errors.pop();
        errors.iter().for_each(|error| super::error(&format!("{error:#}")));
        last.map_or(Ok(gate.decision().into()), Err)
    }

    /// Blesses the baseline if asked to, and returns what to tell the user.
    fn record(&mut self, results: &Results) -> anyhow::Result<String> {
        let Some(file) = &self.bless else { return Ok(String::new()) };
        // Read again, since a person or another shard may have changed it during the run.
        let _lock = file.lock();
        let (name, old) = (file.path.display().to_string(), read_baseline(&file.path)?);
        let Some(blessed) = bless(&name, old.as_ref(), results)? else {
            return Ok(format!("nothing was judged, so nothing is recorded in {name}\n"));
        };
        self.baseline = Some(Baseline::parse(&blessed.source)?);
        file.write(&blessed.source.text)?;
        let changes = text::count(blessed.changes.len(), "change");
        let listed = blessed.changes.iter().filter(|_| old.is_some());
        let lines: String = listed.map(|change| format!("  {}\n", text::line(change))).collect();
        Ok(format!("blessed {name}: {changes}\n{lines}"))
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
