//! Finds a project's hook configs, and which engine each is for.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use walkdir::WalkDir;

use crate::contract::Scope;
use crate::dispatch::ProblemKind;
use crate::dispatch::{Candidate, ConfigFile, Gives, Loaded, Site};
use crate::reference::Reference;

/// Names that people give a config in an engine's folder, by analogy with other engines.
const LOOK_ALIKES: [&str; 4] = ["hooks.json", "hook.json", "settings.json", "settings.local.json"];

/// How far below the project's root a plugin's root is looked for.
const PLUGIN_DEPTH: usize = 3;

/// A file, and an engine that reads it or that it is meant for.
pub(super) struct Found<'a> {
    pub engine: &'a Reference,
    pub file: Arc<ConfigFile>,
    /// All that the engine loads beside it. It is absent for a file that the engine never reads.
    pub loaded: Option<Arc<Loaded>>,
}

pub(super) fn configs<'a>(
    root: &Path,
    all: &'a [Reference],
    chosen: &'a [Reference],
) -> Vec<Found<'a>> {
    let plugins: Vec<_> =
        plugin_roots(root, all).into_iter().map(|plugin| (owner(&plugin, all), plugin)).collect();
    let mut found = Vec::<Found>::new();
    for engine in if chosen.is_empty() { all } else { chosen } {
        let own = plugins.iter().filter(|(owner, _)| *owner == Some(&engine.description.name));
        let plugins = own.map(|(_, plugin)| plugin.clone()).collect();
        let loaded = Arc::new(engine.survey(&Site { plugins, ..Site::project(root) }));
        let strays = look_alikes(root, engine, &loaded).map(|file| (Arc::new(file), None));
        // A linked worktree's main checkout is another folder, for another run of `doctor`.
        let read = loaded.read.iter().filter(|file| file.source.gives != Gives::Hooks);
        let read = read.map(|file| (file.clone(), Some(loaded.clone())));
        let files: Vec<_> = read.chain(strays).collect();
        // An engine that only shares other engines' files is no sign that the project uses it.
        let is_its_own = |file: &ConfigFile| {
            !file.is_foreign()
                && found.iter().all(|other| other.file.source.file != file.source.file)
        };
        if !chosen.is_empty() || files.iter().any(|(file, _)| is_its_own(file)) {
            found.extend(files.into_iter().map(|(file, loaded)| Found { engine, file, loaded }));
        }
    }
    found
}

fn look_alikes<'a>(
    root: &'a Path,
    engine: &'a Reference,
    loaded: &'a Loaded,
) -> impl Iterator<Item = ConfigFile> + 'a {
    let dialect = &engine.description.dialect;
    let folder = dialect.spec.config.project.split('/').next().unwrap_or_default();
    let paths = LOOK_ALIKES.into_iter().map(move |name| root.join(folder).join(name));
    let files = paths.filter(|path| !loaded.files.contains(path)).filter_map(move |file| {
        let (base, folder) = (root.to_owned(), root.to_owned());
        let source = Candidate { file, base, folder, ..Candidate::default() };
        engine.rules.loader(dialect).read(source)
    });
    files.filter(|file| !file.hooks.is_empty() || !file.misplaced.is_empty())
}

/// The folders that hold a file which some engine reads from a plugin.
fn plugin_roots(root: &Path, all: &[Reference]) -> Vec<PathBuf> {
    let rules = all.iter().flat_map(|engine| &engine.rules.load.files);
    let of_plugins = rules.filter(|rule| rule.scope == Scope::Plugin);
    let paths: BTreeSet<_> = of_plugins.filter_map(|rule| rule.path.as_ref()).collect();
    let walk = WalkDir::new(root).max_depth(PLUGIN_DEPTH).sort_by_file_name().into_iter();
    let folders = walk.filter_entry(|entry| {
        let name = entry.file_name().to_string_lossy();
        let skipped =
            name.starts_with('.') || ["node_modules", "target", "vendor"].contains(&&*name);
        entry.depth() == 0 || (entry.file_type().is_dir() && !skipped)
    });
    let folders = folders.flatten().map(|entry| entry.into_path());
    folders.filter(|folder| paths.iter().any(|path| folder.join(path).exists())).collect()
}

/// The engine that a plugin is most likely for: by its manifest, its root variable, then its events.
fn owner<'a>(plugin: &Path, all: &'a [Reference]) -> Option<&'a String> {
    let likelihood = |engine: &Reference| {
        let loaded =
            engine.survey(&Site { plugins: vec![plugin.to_owned()], ..Site::project(plugin) });
        let file = loaded.read.iter().find(|file| file.source.rule.scope == Scope::Plugin)?;
        let rules = &engine.rules;
        let marked =
            rules.load.plugin_manifest.as_ref().is_some_and(|name| plugin.join(name).exists());
        let named = rules.run.plugin_variables.first().is_some_and(|name| {
            [format!("${name}"), format!("${{{name}")].iter().any(|text| file.text.contains(text))
        });
        let hooks = file.hooks.len() + file.misplaced.len();
        let unknown = file.problems.iter().any(|(p, _)| p.kind == ProblemKind::UnknownEvent);
        (marked || named || hooks > 0).then_some((marked, named, !unknown, hooks))
    };
    // Of equals the first wins, and `max_by_key` gives the last.
    let rated = all.iter().rev().filter_map(|engine| Some((likelihood(engine)?, engine)));
    rated.max_by_key(|(rating, _)| *rating).map(|(_, engine)| &engine.description.name)
}
