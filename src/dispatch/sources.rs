//! Lists the files that an engine reads hooks from, in the order in which their hooks run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::Rules;
use super::parsed::{ProblemKind, Shape};
use super::worktree::Worktree;
use crate::contract::Place;
use crate::dialect::Dialect;

/// The folders in which an engine looks for hooks.
#[derive(Debug, Clone, Default)]
pub(crate) struct Site {
    pub project: PathBuf,
    /// Where the engine starts: the root, or a folder below it.
    pub cwd: PathBuf,
    /// Without it, the user's files are left out.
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
}

/// A config file that an engine reads.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct FileRule {
    pub under: Base,
    /// A last part such as `*.json` stands for each such file.
    pub path: String,
    /// The dialect whose layout the file has, if not the engine's own.
    pub layout: Option<String>,
    pub shape: Shape,
    /// The engine's names for the file's events and tools, where they differ.
    pub renames: BTreeMap<String, String>,
    /// In place of the engine's rule.
    pub drops_file_on: Option<BTreeSet<ProblemKind>>,
    /// An earlier file that takes over each event that both list.
    pub yields_to: Option<String>,
    /// Its switch turns off only its own hooks.
    pub disables_itself: bool,
    /// Its hooks run in the folder that holds it.
    pub runs_beside: bool,
    /// What the engine takes from it.
    pub gives: Gives,
}

/// What an engine takes from a file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Gives {
    #[default]
    All,
    Hooks,
    Switches,
}

/// The folder that a file's path starts from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Base {
    Home,
    #[default]
    Project,
    HookDir,
    Plugin,
}

/// One file that is or could be a config.
#[derive(Debug, Clone)]
pub(crate) struct Candidate {
    pub file: PathBuf,
    pub rule: FileRule,
    /// The folder that `rule.under` stands for.
    pub base: PathBuf,
    /// Where its hooks run, unless hooks follow the shell.
    pub folder: PathBuf,
    /// The main checkout's file, whose hooks take the place of this one's.
    pub replaced_by: Option<PathBuf>,
}

impl Candidate {
    pub fn place(&self) -> Place {
        match self.rule.under {
            Base::Home | Base::Plugin => Place::User,
            Base::Project => Place::Project,
            Base::HookDir => Place::HookDir,
        }
    }
}

pub(crate) fn list(site: &Site, own: &Dialect, rules: &Rules) -> Vec<Candidate> {
    let root = if rules.searches_upward { &site.project } else { &site.cwd };
    let mut sources = Vec::new();
    for rule in file_rules(own, rules) {
        let bases = match rule.under {
            Base::Home => site.home.as_slice(),
            Base::Project => std::slice::from_ref(root),
            Base::HookDir => &site.hook_dirs,
            Base::Plugin => &site.plugins,
        };
        for base in bases {
            let path = base.join(&rule.path);
            let folder = match path.parent() {
                Some(beside) if rule.runs_beside || rule.under == Base::HookDir => beside,
                _ if rules.runs_where_started => &site.cwd,
                _ => root,
            };
            sources.extend(expand(&path).into_iter().map(|file| Candidate {
                file,
                rule: rule.clone(),
                base: base.clone(),
                folder: folder.to_owned(),
                replaced_by: None,
            }));
        }
    }
    match rules.reads_main_checkout.then(|| Worktree::around(root)).flatten() {
        Some(worktree) => sources.into_iter().flat_map(|s| with_main_copy(s, &worktree)).collect(),
        None => sources,
    }
}

/// A linked worktree's file keeps its switches, and the main checkout's copy gives the hooks.
fn with_main_copy(mut own: Candidate, worktree: &Worktree) -> Vec<Candidate> {
    // The engine goes by the worktree's folders, so where one is missing it reads nothing.
    let redirected = own.rule.under == Base::Project && own.file.parent().is_some_and(Path::is_dir);
    let Some(file) = worktree.in_main(&own.file).filter(|_| redirected) else { return vec![own] };
    let mut main = Candidate { file: file.clone(), ..own.clone() };
    main.rule.gives = Gives::Hooks;
    own.replaced_by = Some(file);
    vec![main, own]
}

/// The rules' own list, or else the dialect's files.
fn file_rules(own: &Dialect, rules: &Rules) -> Vec<FileRule> {
    let mut files = rules.files.clone();
    if files.is_empty() {
        let config = &own.spec.config;
        // The user's come first, so that a project's copy of a command cannot replace theirs.
        let paths = [
            (Base::Home, config.user.as_ref()),
            (Base::Project, Some(&config.project)),
            (Base::HookDir, config.hook_dir.as_ref()),
        ];
        files.extend(paths.into_iter().filter_map(|(under, path)| {
            Some(FileRule { under, path: path?.clone(), ..FileRule::default() })
        }));
        for switch in &config.switches {
            if !files.iter().any(|file| file.under == Base::Project && file.path == switch.file) {
                let shape = Shape { toml: switch.file.ends_with(".toml"), ..Shape::default() };
                let path = switch.file.clone();
                files.push(FileRule { path, shape, gives: Gives::Switches, ..FileRule::default() });
            }
        }
    }
    let foreign = rules.foreign_dialect.iter().filter_map(|name| Dialect::builtin(name).ok());
    files.extend(foreign.map(|dialect| FileRule {
        path: dialect.spec.config.project.clone(),
        layout: Some(dialect.name().to_owned()),
        ..FileRule::default()
    }));
    files
}

fn expand(path: &Path) -> Vec<PathBuf> {
    let halves = path.file_name().and_then(|name| name.to_str()?.split_once('*'));
    let (Some((start, end)), Some(folder)) = (halves, path.parent()) else {
        return vec![path.to_owned()];
    };
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let fits = |name: &str| name.starts_with(start) && name.ends_with(end);
    let entries = entries.filter(|entry| fits(&entry.file_name().to_string_lossy()));
    let mut files: Vec<_> = entries.map(|entry| entry.path()).collect();
    files.sort();
    files
}
