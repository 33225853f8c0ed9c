//! Cases played by a person with a signed-in agent: the checklist, its project and its verdicts.
//!
//! All acts share one project and one hook config, so the agent is started and trusted once. They
//! take turns: [`Folder::begin`] puts the files back as they were and switches to one act's hooks.

mod act;
mod arrange;
mod audit;
mod begin;
mod by_hand;
mod check;
mod choices;
mod criteria;
mod criterion;
mod entries;
mod folder;
mod gather;
mod guide;
mod of_case;
mod of_test;
mod page;
mod prompt;
mod sample;
mod setup;
mod state;
mod step;
mod story;
mod test_words;

use std::path::{Path, PathBuf};

use crate::agent::{Manifest, ManifestError};
use crate::contract::source::SourceError;
use crate::contract::{CaseResult, Feature, Mode, Suite, Surface, Verdict};
use crate::engine::Description;
use crate::run::{Scripts, blank};
use crate::sandbox::SandboxError;
use crate::testfile::RunbookNotes;

use act::{Act, WITNESS_SCRIPT};
pub(crate) use choices::{default_acts, full_acts};
pub(crate) use folder::Folder;
pub(crate) use guide::Instruction;
pub(crate) use page::Shell;
pub(crate) use sample::lay_out_sample;

/// Why a runbook cannot be written, set up or judged.
#[derive(Debug, thiserror::Error)]
pub(crate) enum RunbookError {
    #[error("`{}` {cause}", path.display())]
    Refused { path: PathBuf, cause: String },
    #[error("`{}` {cause}", path.display())]
    Config { path: PathBuf, cause: entries::ConfigError },
    #[error(
        "{0} has no runbook, which needs a place for hooks in the project; `hookproof run` and \
         `hookproof test --live` need none"
    )]
    NoProjectFile(String),
    #[error("`{0}` holds a control character or a CI command, which no page can hold")]
    Unprintable(String),
    /// The step was not taken, and can be tried again.
    #[error("{0}")]
    Unanswered(String),
    #[error(transparent)]
    File(#[from] SandboxError),
    #[error(transparent)]
    Source(#[from] SourceError),
    #[error(transparent)]
    Manifest(#[from] ManifestError),
    #[error("cannot write the runbook: {0}")]
    Template(#[from] minijinja::Error),
}

fn bad_config(path: &Path, cause: entries::ConfigError) -> RunbookError {
    RunbookError::Config { path: path.to_owned(), cause }
}

fn refused(path: &Path, cause: impl Into<String>) -> RunbookError {
    RunbookError::Refused { path: path.to_owned(), cause: cause.into() }
}

/// The acts for one agent, and what was asked for but cannot be one.
pub(crate) struct Runbook {
    manifest: Manifest,
    engine: Description,
    scripts: Scripts,
    /// The user's project, whose own hooks are under test.
    source: Option<PathBuf>,
    /// What the author of those hooks adds to the page.
    notes: RunbookNotes,
    /// The entries go into the user's own config, which no act may replace.
    in_user_config: bool,
    acts: Vec<Act>,
    left_out: Vec<CaseResult>,
}

impl Runbook {
    pub fn of_suite(
        manifest: Manifest,
        suite: Suite,
        in_user_config: bool,
    ) -> Result<Self, RunbookError> {
        let mut runbook = Self::empty(manifest, suite.scripts, in_user_config)?;
        for clause in &suite.clauses {
            for (index, case) in clause.cases.iter().enumerate() {
                let result = blank(clause, index);
                let act = runbook.act_of_case(&result, case);
                match act.and_then(|act| runbook.twin_of(&act).map(|_| act)) {
                    Ok(act) => {
                        let title = choices::title(&result, clause.cases.len());
                        runbook.acts.push(Act { title, ..act });
                    }
                    Err(why) => runbook.leave_out(result, why),
                }
            }
        }
        runbook.arrange_cases();
        runbook.add_restarts();
        Ok(runbook)
    }

    fn empty(
        manifest: Manifest,
        mut scripts: Scripts,
        in_user_config: bool,
    ) -> Result<Self, RunbookError> {
        let engine = describe(&manifest)?;
        if engine.dialect.spec.config.home_only {
            return Err(RunbookError::NoProjectFile(engine.name));
        }
        scripts.insert(WITNESS_SCRIPT.into(), scripts["record.sh"].clone());
        Ok(Self {
            in_user_config: in_user_config || manifest.wording().user_config,
            manifest,
            engine,
            scripts,
            source: None,
            notes: RunbookNotes::default(),
            acts: Vec::new(),
            left_out: Vec::new(),
        })
    }

    fn leave_out(&mut self, result: CaseResult, message: String) {
        self.left_out.push(CaseResult { verdict: Verdict::Unsupported, message, ..result });
    }

    pub fn act_count(&self) -> usize {
        self.acts.len()
    }

    pub fn left_out(&self) -> &[CaseResult] {
        &self.left_out
    }
}

fn surface(manifest: &Manifest) -> Surface {
    manifest.wording().surface.unwrap_or(Surface::Terminal)
}

/// An act needs only the agent's tools, and those are the same on every surface. A person can also
/// reach each mode that the manifest describes to them.
fn describe(manifest: &Manifest) -> Result<Description, ManifestError> {
    let accepts_edits =
        manifest.wording().modes.of(Mode::AcceptEdits).map(|_| Feature::AcceptEdits);
    Ok(manifest.describe(None, None)?.with(accepts_edits))
}
