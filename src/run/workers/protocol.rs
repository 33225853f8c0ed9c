//! What a pool and its workers send each other, as one line of JSON each: a [`Setup`] that is
//! answered by [`Ready`], then any number of [`Job`]s that are each answered by a [`Reply`].

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::agent::Agent;
use crate::contract::{Case, Evidence};
use crate::logging::Verbosity;
use crate::run::settings::{Scripts, Settings};
use crate::sandbox::confine::Confinement;

/// The hidden subcommand that a worker is started with.
pub(crate) const SUBCOMMAND: &str = "__worker";

#[derive(Serialize, Deserialize)]
pub(super) struct Setup {
    /// Absent where the machine has no namespaces.
    pub confinement: Option<Confinement>,
    /// With the folder in which this worker makes its sandboxes.
    pub settings: Settings,
    /// The user's project as it really is, and where this worker finds the stand-in for its checkout.
    pub project: Option<(ProjectView, PathBuf)>,
    pub verbosity: Verbosity,
}

/// A user's project, and what its hooks need beside it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct ProjectView {
    pub root: PathBuf,
    /// The git checkout that holds the project, or else the project itself.
    pub checkout: PathBuf,
    /// The folders outside the checkout that git writes to.
    pub repository: Vec<PathBuf>,
    /// Some of these belong to another user or group.
    pub has_others_files: bool,
    /// The roots of plugins to install, absolute or from the project's root.
    pub plugins: Vec<PathBuf>,
    /// The folder that is laid over each test's HOME, from the project's root.
    pub home: Option<PathBuf>,
    pub env: BTreeMap<String, String>,
    pub path: String,
    pub path_without_jq: Option<String>,
    /// What confined hooks may read outside the project.
    pub readable: Vec<PathBuf>,
    /// What they may also write to there, under a throw-away layer.
    pub layered: Vec<PathBuf>,
    /// Links to make in each HOME, with their targets.
    pub home_links: Vec<(PathBuf, PathBuf)>,
    /// More such links, to installed programs. Those are never copied.
    pub tool_links: Vec<(PathBuf, PathBuf)>,
    /// The files outside a linked worktree that decide which hooks an agent loads in it.
    pub main_checkout_files: Vec<PathBuf>,
}

impl ProjectView {
    /// The checkout, and then the rest of its repository.
    pub fn trees(&self) -> impl Iterator<Item = &Path> {
        std::iter::once(&self.checkout).chain(&self.repository).map(PathBuf::as_path)
    }

    /// The same project, where its checkout is at `place`.
    pub(super) fn moved_to(&self, place: &Path) -> Self {
        let inside = self.root.iter().skip(self.checkout.iter().count());
        let root = place.iter().chain(inside).collect();
        Self { root, checkout: place.to_owned(), ..self.clone() }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Ready {
    /// For an unconfined copy: the ways out of it that could not be redirected.
    pub ways_out: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "only one is held at a time")]
pub(super) enum Job<'a> {
    Play {
        engine: Cow<'a, EngineChoice>,
        case: Cow<'a, Case>,
        scripts: Scripts,
        stretch: u32,
    },
    /// Runs a program in a sandbox, for what it prints.
    Run(Vec<String>),
}

/// An engine that a worker can make for itself.
#[derive(Clone, Serialize, Deserialize)]
pub(super) enum EngineChoice {
    Emulation(String),
    Agent(Box<Agent>),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Reply {
    pub answer: Answer,
    /// The worker is no longer clean, and ends.
    pub spent: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Answer {
    Evidence(Box<Evidence>),
    Output(String),
}
