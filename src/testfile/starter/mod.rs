//! The test file that `hookproof init` writes: a test for each hook, with what it does today.
//!
//! `ways` proposes actions for each hook. `explore` plays them until each hook is reached, and
//! drafts a test from what it sees. `confirm` plays the drafts as `hookproof test` will, and `page`
//! lays them out.

mod confirm;
mod draft;
mod examples;
mod explore;
mod page;
mod ways;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::coverage::Coverage;
use super::file::TestFile;
use super::readers::{Reader, survey};
use crate::contract::{CaseResult, HookCoverage};
use crate::dispatch::{Registered, Site};
use crate::doctor::plugins_in;
use crate::reference::Reference;
pub(crate) use draft::{Draft, Way};
pub(crate) use page::Page;

/// The settings of a project that has no test file: its plugins, and the engines that it is for.
pub(crate) fn settings_for(project: &Path, home: Option<PathBuf>) -> TestFile {
    let emulations: Vec<&Reference> = super::readers::emulations().collect();
    let plugins = plugins_in(project, &emulations);
    let roots = plugins.iter().map(|plugin| match plugin.root.strip_prefix(project) {
        Ok(inside) if inside != Path::new("") => inside.display().to_string(),
        _ => ".".to_owned(),
    });
    let mut own = survey(&Site { home, ..Site::project(project) });
    own.retain(|reader| reader.configured || !reader.strays.is_empty());
    // An engine that shares an earlier one's file is no sign that the project uses it.
    let mut files = BTreeSet::new();
    own.retain(|reader| files.insert(&reader.emulation.description.dialect.spec.config.project));
    let mut meant: Vec<String> = own.iter().map(|reader| reader.name.to_owned()).collect();
    meant.extend(plugins.iter().flat_map(|plugin| plugin.engines.clone()));
    meant.sort();
    meant.dedup();
    let name = super::FILE_NAME.into();
    TestFile { name, plugins: roots.collect(), engines: meant, ..TestFile::default() }
}

/// Plays the last test of each file on the engine of that index, and gives the results in order.
pub(crate) trait Stage {
    async fn play(&mut self, tests: &[(usize, TestFile)]) -> Vec<CaseResult>;
}

/// One engine's hooks, each of which needs a test.
struct Subject<'a> {
    reader: &'a Reader,
    /// In the same order as `coverage`, each with why it is not loaded if it is not.
    hooks: Vec<(&'a Registered, Option<String>)>,
    coverage: Coverage,
}

/// A draft for one engine, with what a reader should know about it.
struct Planned {
    engine: usize,
    draft: Draft,
    /// The hooks that it is for, by their places in the engine's list.
    hooks: Vec<usize>,
    /// What the author has to decide.
    todo: Option<&'static str>,
    /// Why it does not pass today.
    failure: Option<String>,
    /// Why no emulation can judge it, so that it is written as a comment.
    unjudged: Option<String>,
}

impl Planned {
    fn new(engine: usize, draft: Draft, hooks: Vec<usize>) -> Self {
        Self { engine, draft, hooks, todo: None, failure: None, unjudged: None }
    }
}

/// Writes the tests of one project.
pub(crate) struct Starter<'a> {
    project: &'a Path,
    settings: &'a TestFile,
    subjects: Vec<Subject<'a>>,
}

impl<'a> Starter<'a> {
    pub fn new(project: &'a Path, settings: &'a TestFile, engines: &[&'a Reader]) -> Self {
        let subjects = engines.iter().map(|reader| Subject {
            reader,
            hooks: reader.configured_hooks(),
            coverage: Coverage::of(reader, project),
        });
        Self { project, settings, subjects: subjects.collect() }
    }

    /// Runs the hooks, and writes down what they do.
    pub async fn observe(mut self, stage: &mut impl Stage) -> Page {
        let mut planned = self.explore(stage).await;
        self.add_fallbacks(&mut planned);
        self.confirm(&mut planned, stage).await;
        Page::new(&self, &planned, true)
    }

    /// Runs nothing, so each test only says how its hook is reached.
    pub fn without_running(self) -> Page {
        let mut planned = Vec::new();
        for (engine, subject) in self.subjects.iter().enumerate() {
            for at in 0..subject.hooks.len() {
                planned.extend(self.first_way(engine, at));
            }
        }
        self.add_fallbacks(&mut planned);
        planned.iter_mut().for_each(|one| one.todo = Some("say what should happen here."));
        Page::new(&self, &planned, false)
    }

    /// A test that should reach a hook, though that has not been seen.
    fn first_way(&self, engine: usize, at: usize) -> Option<Planned> {
        let subject = &self.subjects[engine];
        let ways = ways::to(subject.hooks[at].0, subject.reader.emulation);
        let mut drafts = ways.iter().map(Draft::allowing);
        let draft = drafts.find(|draft| draft.file(self.settings).is_ok())?;
        Some(Planned::new(engine, draft, vec![at]))
    }

    /// An engine with no test would be left out of every run, however broken its config is.
    fn add_fallbacks(&self, planned: &mut Vec<Planned>) {
        for engine in 0..self.subjects.len() {
            if planned.iter().all(|one| one.engine != engine) {
                let draft = Draft::allowing(&Way::new("shell", "git status"));
                planned.push(Planned::new(engine, draft, Vec::new()));
            }
        }
    }

    /// The file is for every checkout, so its comments name no path of this one.
    fn without_root(&self, text: &str) -> String {
        text.replace(&format!("{}/", self.project.display()), "")
    }

    fn hook(&self, engine: usize, at: usize) -> &HookCoverage {
        &self.subjects[engine].coverage.hooks[at]
    }
}
