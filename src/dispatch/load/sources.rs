//! Lists the files that an engine reads hooks from, in the order in which their hooks run.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::plugin::PluginRules;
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
    /// The root of the plugin that it belongs to.
    pub plugin: Option<PathBuf>,
    /// That plugin's name.
    pub plugin_name: Option<String>,
    /// It is that plugin's manifest.
    pub is_manifest: bool,
    /// That plugin lacks this manifest, without which the engine does not load it.
    pub lacks: Option<String>,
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
        rules.files.iter().flat_map(|rule| candidates(rule, site, own, rules)).collect();
    // A switch counts even in a file that the rules do not read hooks from.
    for switch in &own.spec.config.switches {
        let rule = FileRule { path: Some(switch.file.clone()), ..FileRule::default() };
        for source in candidates(&rule, site, own, rules) {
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
fn candidates(rule: &FileRule, site: &Site, own: &Dialect, rules: &LoadRules) -> Vec<Candidate> {
    let dialect = rule.dialect.as_ref().unwrap_or(own);
    let Some(path) = rule.path.as_deref().or(dialect.spec.config.path(rule.scope)) else {
        return Vec::new();
    };
    let mut found = Vec::new();
    for base in site.folders(rule.scope, rules.root) {
        let full = base.join(path);
        let beside = full.parent().filter(|_| rule.runs_beside || rule.scope == Scope::HookDir);
        let usual = Candidate {
            rule: rule.clone(),
            path: path.to_owned(),
            base: base.clone(),
            folder: beside.unwrap_or(site.root(rules.root)).to_owned(),
            ..Candidate::default()
        };
        match rule.scope {
            Scope::Plugin => found.extend(of_plugin(usual, &rules.plugin)),
            _ if rule.in_plugin_folder => {
                let project = site.root(rules.root);
                found.extend(usual.files().into_iter().filter_map(|one| one.in_folder(project)));
            }
            _ => found.extend(usual.files()),
        }
    }
    found
}

impl Candidate {
    /// One for each file that its path stands for.
    fn files(&self) -> Vec<Self> {
        let mut files = expand(&self.base, &self.path);
        files.retain(|file| !(self.rule.skips_hidden && has_name(file, ".", "")));
        files.into_iter().map(|file| Self { file, ..self.clone() }).collect()
    }

    /// The file as one of the plugin that holds it. Gives nothing for a user's plugin that the
    /// project's hides.
    fn in_folder(mut self, project: &Path) -> Option<Self> {
        let below = self.path.split('/').skip_while(|part| *part != "*").count() - 1;
        let root = self.file.ancestors().nth(below)?.to_owned();
        let rival = project.join(root.strip_prefix(&self.base).ok()?);
        if rival != root && rival.is_dir() {
            return None;
        }
        self.plugin_name = root.file_name().map(|name| name.to_string_lossy().into());
        self.plugin = Some(root);
        Some(self)
    }

    fn at(&self, path: &str) -> Self {
        Self { file: self.base.join(path), path: path.to_owned(), ..self.clone() }
    }
}

/// A plugin's usual file, and what its manifest puts beside it or in its place.
fn of_plugin(mut usual: Candidate, rules: &PluginRules) -> Vec<Candidate> {
    let plugin = rules.examine(&usual.base);
    (usual.plugin, usual.plugin_name) = (Some(usual.base.clone()), Some(plugin.name));
    if plugin.manifest.is_none() && rules.needs_manifest {
        usual.lacks = rules.manifests.first().cloned();
    }
    if usual.rule.within.is_some() {
        return if plugin.refused { Vec::new() } else { usual.files() };
    }
    let mut found = Vec::new();
    if !plugin.refused {
        let preferred = rules.prefers.as_deref().map(|path| usual.at(path));
        if !plugin.replaces_usual_file {
            found = preferred.filter(|one| one.file.exists()).map_or(usual.files(), |p| vec![p]);
        }
        for named in plugin.files.iter().map(|path| usual.at(path)) {
            if found.iter().all(|listed| listed.file != named.file) {
                found.push(named);
            }
        }
    }
    let manifest = plugin.manifest.filter(|_| plugin.manifest_matters);
    found.extend(manifest.map(|file| Candidate { file, is_manifest: true, ..usual }));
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

/// The files below `base` that a path stands for, by name. One with no `*` need not exist.
pub(crate) fn expand(base: &Path, path: &str) -> Vec<PathBuf> {
    let mut found = vec![base.to_owned()];
    for part in path.split('/') {
        found = match part.split_once('*') {
            _ if part == "**" => found.iter().flat_map(|folder| with_subfolders(folder)).collect(),
            Some((start, end)) => {
                let entries = found.iter().flat_map(|folder| entries(folder));
                entries.filter(|entry| has_name(entry, start, end)).collect()
            }
            None => found.iter().map(|folder| folder.join(part)).collect(),
        };
    }
    found
}

/// An engine finds no file in a folder that is missing or closed to it.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn has_name(path: &Path, start: &str, end: &str) -> bool {
    let name = path.file_name().map(OsStr::to_string_lossy);
    name.is_some_and(|name| name.starts_with(start) && name.ends_with(end))
}

/// Links are not followed, since one may lead back up.
fn with_subfolders(folder: &Path) -> Vec<PathBuf> {
    let below = entries(folder).into_iter().filter(|path| path.is_dir() && !path.is_symlink());
    [folder.to_owned()].into_iter().chain(below.flat_map(|path| with_subfolders(&path))).collect()
}
