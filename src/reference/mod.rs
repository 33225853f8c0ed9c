//! The reference engine: a real hook engine that keeps the whole contract. It uses only the
//! public trait, and knows nothing of cases.

mod config;
mod emulation;
mod gate;
mod hooks;
mod invocation;
mod mcp;
#[cfg(feature = "cli")]
pub(crate) mod mutants;
mod protect;
mod seams;
mod session;
#[cfg(test)]
mod tests;
mod tools;
mod trust;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;

use crate::contract::Feature;
use crate::dialect::Dialect;
use crate::dispatch::{Loaded, Rules, Site, Worktree, survey};
use crate::engine::{Description, Engine, EngineError, Launch, Session};

pub(crate) use seams::Seams;
#[cfg(feature = "cli")]
pub(crate) use {
    emulation::EmulationError,
    invocation::folder_variables,
    seams::{Executor, Invocation, Real, Spawner},
    tools::{Outcome, Workspace},
};

const FEATURES: [Feature; 23] = [
    Feature::Read,
    Feature::Write,
    Feature::Edit,
    Feature::Patch,
    Feature::Mcp,
    Feature::Subagent,
    Feature::ShellInput,
    Feature::CallFolder,
    Feature::RelativePaths,
    Feature::LongSession,
    Feature::Resume,
    Feature::AssignedSession,
    Feature::Cancel,
    Feature::Terminate,
    Feature::Approvals,
    Feature::EditedApprovals,
    Feature::Unattended,
    Feature::AcceptEdits,
    Feature::DenyRules,
    Feature::Notices,
    Feature::Trust,
    Feature::Reload,
    Feature::ProviderKey,
];

/// Builds one session's seams, and may change its launch.
pub(crate) type Wiring = Arc<dyn Fn(&mut Launch) -> Seams + Send + Sync>;

/// hookproof's own engine, which keeps every `must` and `should` of the contract.
#[derive(Clone)]
pub struct Reference {
    pub(crate) description: Description,
    pub(crate) rules: Arc<Rules>,
    pub(crate) wiring: Wiring,
    /// What backs an emulation. The plain reference has none.
    pub(crate) remark: Option<String>,
    /// Live runs back the rules, and not only documents.
    pub(crate) measured: bool,
    /// The roots of installed plugins, each absolute or from the project's root.
    pub(crate) plugins: Vec<PathBuf>,
}

impl Reference {
    /// The dialects that between them express every clause.
    pub(crate) const DIALECTS: [&str; 2] = ["cursor", "claude-code"];

    /// The reference engine in a dialect whose hooks are commands in a JSON file.
    pub fn new(dialect: Dialect) -> Self {
        let hook_dirs = dialect.spec.config.hook_dir.as_ref().map(|_| Feature::HookDirs);
        let description = Description::new("reference", env!("CARGO_PKG_VERSION"), dialect);
        Self {
            description: description.with(FEATURES).with(hook_dirs),
            rules: Arc::default(),
            wiring: Arc::new(|_| Seams::default()),
            remark: None,
            measured: false,
            plugins: Vec::new(),
        }
    }

    /// What the engine would load there if the project were trusted. Nothing is run.
    pub(crate) fn survey(&self, site: &Site) -> Loaded {
        survey(site, &self.description.dialect, &self.rules)
    }

    /// The files outside a linked worktree that decide which hooks some agent loads in it.
    pub(crate) fn main_checkout_files(project: &Path) -> Vec<PathBuf> {
        let Some(worktree) = Worktree::around(project) else { return Vec::new() };
        let emulations = Self::emulations().filter_map(|name| Self::emulating(name).ok());
        let files = emulations.flat_map(|agent| agent.survey(&Site::project(project)).files);
        files.chain([worktree.root.join(".git")]).filter(|f| !f.starts_with(project)).collect()
    }
}

impl std::fmt::Debug for Reference {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Reference").field(&self.description.dialect).finish()
    }
}

#[async_trait]
impl Engine for Reference {
    fn describe(&self) -> Description {
        self.description.clone()
    }

    async fn start(&self, mut launch: Launch) -> Result<Box<dyn Session>, EngineError> {
        let seams = (self.wiring)(&mut launch);
        let context = Context {
            launch,
            engine: self.description.clone(),
            rules: self.rules.clone(),
            plugins: self.plugins.clone(),
        };
        Ok(Box::new(session::Running::start(context, seams).await?))
    }
}

/// What every part of a session reads.
#[derive(Debug, Clone)]
pub(crate) struct Context {
    pub launch: Launch,
    pub engine: Description,
    pub rules: Arc<Rules>,
    pub plugins: Vec<PathBuf>,
}

impl Context {
    fn has(&self, feature: Feature) -> bool {
        self.engine.features.contains(&feature)
    }

    /// Shows text that a hook may have written, so it must not be able to drive the terminal.
    fn notice(&self, text: &str) {
        let shown = crate::contract::clip(text, 2000);
        let escapes = |c: char| c.is_control() && c != '\n' && self.rules.escapes_notices;
        let safe = shown.chars().flat_map(|c| match escapes(c) {
            true => c.escape_default().collect::<Vec<_>>(),
            false => vec![c],
        });
        self.launch.user.notice(&safe.collect::<String>());
    }

    /// Where the engine keeps something between starts.
    fn state_file(&self, name: &str) -> PathBuf {
        self.launch.home.join(format!(".reference-{name}"))
    }
}
