//! Cases played by a person with a signed-in agent: the checklist, its project and its verdicts.
//!
//! All acts share one project and one hook config, so the agent is started and trusted once. They
//! take turns: [`Folder::begin`] puts the files back as they were and switches to one act's hooks.

mod act;
mod audit;
mod check;
mod criteria;
mod entries;
mod folder;
mod own;
mod page;
mod setup;
mod state;

use std::path::{Path, PathBuf};

use crate::agent::{Manifest, ManifestError};
use crate::contract::source::SourceError;
use crate::contract::{CaseResult, Suite, Surface, Verdict};
use crate::dialect::Layout;
use crate::engine::Description;
use crate::run::{Scripts, blank};
use crate::sandbox::SandboxError;

use act::Act;
pub(crate) use folder::Folder;
pub(crate) use page::Shell;

/// What a runbook holds when no clause is chosen.
pub(crate) const DEFAULT_ACTS: [&str; 6] = [
    "deny.blocks-shell/json",
    "deny.blocks-edit/edit",
    "deny.blocks-edit/patch",
    "deny.blocks-edit/write",
    "deny.is-asked-each-time/approved-once",
    "stop.settles-on-evidence",
];

/// Why a runbook cannot be written, set up or judged.
#[derive(Debug, thiserror::Error)]
pub(crate) enum RunbookError {
    #[error("`{}` {cause}", path.display())]
    Refused { path: PathBuf, cause: String },
    #[error("`{}` {cause}", path.display())]
    Config { path: PathBuf, cause: entries::ConfigError },
    #[error(
        "{0} has no runbook, which needs one file for a project's hooks; `hookproof run` and \
         `hookproof test --live` need none"
    )]
    NoProjectFile(String),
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
    acts: Vec<Act>,
    left_out: Vec<CaseResult>,
}

impl Runbook {
    pub fn of_suite(manifest: Manifest, suite: Suite) -> Result<Self, RunbookError> {
        let mut runbook = Self::empty(manifest, suite.scripts)?;
        for clause in &suite.clauses {
            for (index, case) in clause.cases.iter().enumerate() {
                let result = blank(clause, index);
                let act = act::fit_for_a_person(case)
                    .and_then(|()| Act::new(&result, case, &runbook.engine, &runbook.scripts));
                runbook.add(result, act);
            }
        }
        Ok(runbook)
    }

    fn empty(manifest: Manifest, scripts: Scripts) -> Result<Self, RunbookError> {
        let engine = describe(&manifest)?;
        let config = &engine.dialect.spec.config;
        if config.home_only || config.layout == Layout::Executables {
            return Err(RunbookError::NoProjectFile(engine.name));
        }
        Ok(Self { manifest, engine, scripts, source: None, acts: vec![], left_out: vec![] })
    }

    fn add(&mut self, result: CaseResult, act: Result<Act, String>) {
        match act {
            Ok(act) => self.acts.push(act),
            Err(message) => {
                self.left_out.push(CaseResult { verdict: Verdict::Unsupported, message, ..result });
            }
        }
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

/// An act needs only the agent's tools, and those are the same on every surface.
fn describe(manifest: &Manifest) -> Result<Description, ManifestError> {
    manifest.describe(None, None)
}
