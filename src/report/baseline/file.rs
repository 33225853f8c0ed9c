//! A baseline's file: read before a run, and blessed after it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{Baseline, bless, can_share};
use crate::contract::source::{Source, SourceError};
use crate::contract::{Results, Run};
use crate::report::destination::{Destination, WriteError};
use crate::report::inputs::Inputs;
use crate::report::text;

/// What results are held against. By default that is a clean pass.
#[derive(Default)]
pub(crate) struct Expectations {
    pub baseline: Option<Baseline>,
    /// Where to record the results, if they are to be blessed.
    bless: Option<Destination>,
}

/// A baseline that cannot be used for this run.
#[derive(Debug, thiserror::Error)]
pub(crate) enum BaselineError {
    #[error("{}: there is no such baseline; add --bless to create it", .0.display())]
    Missing(PathBuf),
    #[error("a baseline belongs to one engine and surface; run each with a file of its own")]
    SeveralEngines,
    #[error(transparent)]
    Source(#[from] SourceError),
    #[error(transparent)]
    Write(#[from] WriteError),
}

impl Expectations {
    /// Reads the baseline, and adds it to the inputs. Only one that is to be blessed may be absent.
    pub fn open(path: &Path, blessing: bool, inputs: &mut Inputs) -> Result<Self, BaselineError> {
        let bless = blessing.then(|| Destination::with_folder("--baseline ", path, inputs));
        let (bless, baseline) = (bless.transpose()?, read(path)?);
        if baseline.is_none() && !blessing {
            return Err(BaselineError::Missing(path.into()));
        }
        inputs.add(path, "the baseline");
        Ok(Self { baseline, bless })
    }

    pub fn is_blessing(&self) -> bool {
        self.bless.is_some()
    }

    /// Fails if the baseline cannot serve these runs, which need hold no results yet.
    pub fn admit<'a>(&self, runs: impl IntoIterator<Item = &'a Run>) -> Result<(), BaselineError> {
        let mut runs: Vec<&Run> = runs.into_iter().collect();
        // Beside a run with verdicts, one of nothing but errors is never compared or recorded.
        if runs.iter().any(|run| run.has_verdict()) {
            runs.retain(|run| run.has_verdict());
        }
        let subject = |run: &Run| (run.engine.clone(), run.version.clone(), run.surface);
        let differ = runs.windows(2).any(|pair| subject(pair[0]) != subject(pair[1]));
        let share = runs.iter().all(|run| can_share(run) && run.surface == runs[0].surface)
            && runs.iter().map(|run| &run.engine).collect::<BTreeSet<_>>().len() == runs.len();
        if differ && !share && (self.baseline.is_some() || self.is_blessing()) {
            return Err(BaselineError::SeveralEngines);
        }
        if let Some(baseline) = &self.baseline {
            runs.iter().try_for_each(|run| baseline.admit(run, self.is_blessing()))?;
        }
        Ok(())
    }

    /// Blesses the baseline if that was asked for, and returns what to tell the user.
    pub fn record(&mut self, results: &Results) -> Result<String, BaselineError> {
        self.admit(&results.runs)?;
        let Some(file) = &self.bless else { return Ok(String::new()) };
        // Read again, since a person or another process may have changed it during the run.
        let _lock = file.lock();
        let (name, old) = (file.path.display().to_string(), read(&file.path)?);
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
}

fn read(path: &Path) -> Result<Option<Baseline>, SourceError> {
    if matches!(path.try_exists(), Ok(false)) {
        return Ok(None);
    }
    Baseline::parse(&Source::read(path)?).map(Some)
}
