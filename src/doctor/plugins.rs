//! Finds the plugins in a project, and the engines that each is meant for.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::contract::Scope;
use crate::dispatch::{Node, Outline, ProblemKind, Site};
use crate::reference::Reference;

/// How far below the project's root a plugin's root is looked for.
const DEPTH: usize = 3;

/// A plugin that has hooks, or is meant to.
pub(crate) struct Plugin {
    pub root: PathBuf,
    pub engines: Vec<String>,
}

/// How well a plugin suits one engine. The fields are in the order of their weight.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    /// The plugin has the engine's own manifest.
    marked: bool,
    /// Its hooks use no variable that only other engines' plugins get.
    spoken: bool,
    knows_events: bool,
    /// The engine takes it for a plugin.
    loads: bool,
    hooks: usize,
}

pub(crate) fn plugins_in(project: &Path, all: &[&Reference]) -> Vec<Plugin> {
    let walk = WalkDir::new(project).max_depth(DEPTH).sort_by_file_name().into_iter();
    let folders = walk.filter_entry(may_hold_plugins).flatten().map(DirEntry::into_path);
    let roots = folders.filter(|folder| all.iter().any(|engine| looks_like_one(folder, engine)));
    let plugins = roots.map(|root| Plugin { engines: meant_for(&root, all), root });
    plugins.filter(|plugin| !plugin.engines.is_empty()).collect()
}

fn may_hold_plugins(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let skipped = name.starts_with('.') || ["node_modules", "target", "vendor"].contains(&&*name);
    entry.depth() == 0 || (entry.file_type().is_dir() && !skipped)
}

fn looks_like_one(folder: &Path, engine: &Reference) -> bool {
    let rules = &engine.rules.load;
    let files = rules.files.iter().filter(|rule| rule.scope == Scope::Plugin);
    let mut paths = files.filter_map(|rule| rule.path.as_ref()).chain(&rules.plugin.manifests);
    paths.any(|path| folder.join(path).exists())
}

/// Each engine whose manifest it has and whose variables it uses, or else the likeliest one.
fn meant_for(root: &Path, all: &[&Reference]) -> Vec<String> {
    let mut rated: Vec<_> = (all.iter())
        .filter_map(|engine| Some((fit(root, engine, all)?, engine.description.name.clone())))
        .collect();
    // The sort is stable, so of equals the first wins.
    rated.sort_by(|(a, _), (b, _)| b.cmp(a));
    let sure = rated.iter().take_while(|(fit, _)| fit.marked && fit.spoken).count();
    rated.into_iter().take(sure.max(1)).map(|(_, name)| name).collect()
}

/// Nothing, if the engine sees no trace of a hook in it.
fn fit(root: &Path, engine: &Reference, all: &[&Reference]) -> Option<Fit> {
    let loaded = engine.survey(&Site { plugins: vec![root.to_owned()], ..Site::project(root) });
    let files = loaded.read.iter().filter(|file| file.source.rule.scope == Scope::Plugin);
    let own: Vec<_> = engine.rules.run.plugin_variables().collect();
    let others = all.iter().flat_map(|other| other.rules.run.plugin_variables());
    let foreign: Vec<_> = others.filter(|name| !own.contains(name)).collect();
    let marked = engine.rules.load.plugin.marks(root);
    if engine.rules.load.counts_only_with_own_files && !marked {
        return None;
    }
    let mut fit = Fit { marked, spoken: true, loads: true, knows_events: true, hooks: 0 };
    let mut flawed = false;
    for file in files {
        let mut kinds = file.problems.iter().map(|(problem, _)| problem.kind);
        fit.spoken &= !foreign.iter().any(|name| uses(&file.text, name));
        fit.loads &= file.source.lacks.is_none();
        fit.knows_events &= !kinds.any(|kind| kind == ProblemKind::UnknownEvent);
        fit.hooks += file.hooks.len() + file.misplaced.len();
        // A flawed manifest matters only in a plugin that has to do with hooks.
        let has_hooks = file.text.contains("hooks") || root.join("hooks").exists();
        flawed |= has_hooks && !file.problems.is_empty();
    }
    (fit.hooks > 0 || (marked && flawed)).then_some(fit)
}

fn uses(text: &str, variable: &str) -> bool {
    text.contains(&format!("${variable}")) || text.contains(&format!("${{{variable}}}"))
}

/// The names of the MCP servers that a plugin brings.
pub(super) fn servers_of(root: &Path, manifests: &[String]) -> Vec<String> {
    let files = manifests.iter().map(String::as_str).chain([".mcp.json"]);
    let outlines: Vec<_> = files.filter_map(|file| Outline::read(&root.join(file)).ok()?).collect();
    let tables = outlines.iter().filter_map(|outline| outline.tree.get("mcpServers"));
    tables.flat_map(Node::members).map(|member| member.key.clone()).collect()
}
