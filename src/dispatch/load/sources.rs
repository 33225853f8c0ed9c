//! Lists the files that an engine reads hooks from, in the order in which their hooks run.

use std::path::{Path, PathBuf};

use super::rules::{FileRule, LoadRules, Root};
use super::worktree::Worktree;
use crate::contract::Scope;
use crate::dialect::Dialect;

/// The folders in which an engine looks for hooks. A scope that has none here is left out.
#[derive(Debug, Clone, Default)]
pub(crate) struct Site {
    pub project: PathBuf,
    /// Where the engine starts: the root, or a folder below it.
    pub cwd: PathBuf,
    /// What stands for `/` in the paths of managed files.
    pub system: Option<PathBuf>,
    pub home: Option<PathBuf>,
    pub hook_dirs: Vec<PathBuf>,
    /// The roots of the plugins that are installed.
    pub plugins: Vec<PathBuf>,
}

impl Site {
    /// A project by itself, with the engine started at its root.
    pub fn project(root: &Path) -> Self {
        Self { project: root.to_owned(), cwd: root.to_owned(), ..Self::default() }
    }

    /// The folder that an engine takes for the project's root, and runs hooks in.
    pub fn root(&self, rule: Root) -> &Path {
        if rule == Root::Project { &self.project } else { &self.cwd }
    }

    /// The folders that a scope's paths start from.
    fn folders(&self, scope: Scope, rule: Root) -> &[PathBuf] {
        match scope {
            Scope::Managed => self.system.as_slice(),
            Scope::User => self.home.as_slice(),
            Scope::Project | Scope::Local if rule == Root::Start => std::slice::from_ref(&self.cwd),
            Scope::Project | Scope::Local => std::slice::from_ref(&self.project),
            Scope::Plugin => &self.plugins,
            Scope::HookDir => &self.hook_dirs,
        }
    }
}

/// One file that is or could be a config.
#[derive(Debug, Clone, Default)]
pub(crate) struct Candidate {
    pub file: PathBuf,
    pub rule: FileRule,
    /// Its path or pattern within its scope.
    pub path: String,
    /// The folder that this path starts from.
    pub base: PathBuf,
    /// Where its hooks run, unless hooks follow the shell.
    pub folder: PathBuf,
    pub gives: Gives,
    /// The main checkout's file, whose hooks take the place of this one's.
    pub replaced_by: Option<PathBuf>,
}

/// What an engine takes from a file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Gives {
    #[default]
    All,
    Hooks,
    Switches,
}

pub(super) fn list(site: &Site, own: &Dialect, rules: &LoadRules) -> Vec<Candidate> {
    let mut sources: Vec<_> =
        rules.files.iter().flat_map(|rule| candidates(rule, site, own, rules.root)).collect();
    // A switch counts even in a file that the rules do not read hooks from.
    for switch in &own.spec.config.switches {
        let rule = FileRule { path: Some(switch.file.clone()), ..FileRule::default() };
        for source in candidates(&rule, site, own, rules.root) {
            if sources.iter().all(|listed| listed.file != source.file) {
                sources.push(Candidate { gives: Gives::Switches, ..source });
            }
        }
    }
    match rules.reads_main_checkout.then(|| Worktree::around(&site.project)).flatten() {
        Some(worktree) => sources.into_iter().flat_map(|s| with_main_copy(s, &worktree)).collect(),
        None => sources,
    }
}

/// The files that one rule stands for.
fn candidates(rule: &FileRule, site: &Site, own: &Dialect, root: Root) -> Vec<Candidate> {
    let dialect = rule.dialect.as_ref().unwrap_or(own);
    let Some(path) = rule.path.as_deref().or(dialect.spec.config.path(rule.scope)) else {
        return Vec::new();
    };
    let mut found = Vec::new();
    for base in site.folders(rule.scope, root) {
        let full = base.join(path);
        let beside = full.parent().filter(|_| rule.runs_beside || rule.scope == Scope::HookDir);
        let folder = beside.unwrap_or(site.root(root));
        found.extend(expand(&full).into_iter().map(|file| Candidate {
            file,
            rule: rule.clone(),
            path: path.to_owned(),
            base: base.clone(),
            folder: folder.to_owned(),
            ..Candidate::default()
        }));
    }
    found
}

/// A linked worktree's file keeps its switches, and the main checkout's copy gives the hooks.
fn with_main_copy(own: Candidate, worktree: &Worktree) -> Vec<Candidate> {
    // The engine goes by the worktree's folders, so where one is missing it reads nothing.
    let redirected = own.rule.scope.is_in_project() && own.file.parent().is_some_and(Path::is_dir);
    let Some(file) = worktree.in_main(&own.file).filter(|_| redirected) else { return vec![own] };
    let main = Candidate { file: file.clone(), gives: Gives::Hooks, ..own.clone() };
    vec![main, Candidate { replaced_by: Some(file), ..own }]
}

/// The files that a path with a `*` in its last part stands for, by name.
fn expand(path: &Path) -> Vec<PathBuf> {
    let halves = path.file_name().and_then(|name| name.to_str()?.split_once('*'));
    let (Some((start, end)), Some(folder)) = (halves, path.parent()) else {
        return vec![path.to_owned()];
    };
    // An engine finds no file in a folder that is missing or closed to it.
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let fitting = entries.filter(|entry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        name.starts_with(start) && name.ends_with(end)
    });
    let mut files: Vec<_> = fitting.map(|entry| entry.path()).collect();
    files.sort();
    files
}
