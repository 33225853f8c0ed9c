//! Finds a project's hook configs, and which engine each is for.

use std::path::Path;
use std::sync::Arc;

use super::plugins::Plugin;
use crate::dispatch::{Candidate, ConfigFile, Gives, Loaded, Site};
use crate::reference::Reference;

/// Names that people give a config in an engine's folder, by analogy with other engines.
const LOOK_ALIKES: [&str; 4] = ["hooks.json", "hook.json", "settings.json", "settings.local.json"];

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
    plugins: &[Plugin],
) -> Vec<Found<'a>> {
    let mut found = Vec::<Found>::new();
    for engine in if chosen.is_empty() { all } else { chosen } {
        let own = plugins.iter().filter(|plugin| plugin.engines.contains(&engine.description.name));
        let plugins = own.map(|plugin| plugin.root.clone()).collect();
        let loaded = Arc::new(engine.survey(&Site { plugins, ..Site::project(root) }));
        let strays = look_alikes(root, engine, &loaded).map(|file| (Arc::new(file), None));
        // A linked worktree's main checkout is another folder, for another run of `doctor`.
        let read = loaded.read.iter().filter(|file| file.source.gives != Gives::Hooks);
        let read = read.map(|file| (file.clone(), Some(loaded.clone())));
        let files: Vec<_> = read.chain(strays).collect();
        // An engine that only shares other engines' files is no sign that the project uses it.
        let is_its_own = |file: &ConfigFile| {
            !file.is_foreign()
                && (file.source.plugin_name.is_some()
                    || found.iter().all(|other| other.file.source.file != file.source.file))
        };
        if !chosen.is_empty() || files.iter().any(|(file, _)| is_its_own(file)) {
            found.extend(files.into_iter().map(|(file, loaded)| Found { engine, file, loaded }));
        }
    }
    found
}

/// The files with hooks in an engine's folder that it never reads.
pub(crate) fn look_alikes<'a>(
    root: &'a Path,
    engine: &'a Reference,
    loaded: &'a Loaded,
) -> impl Iterator<Item = ConfigFile> + 'a {
    let dialect = &engine.description.dialect;
    let folder = dialect.spec.config.project.split('/').next().unwrap_or_default();
    let names = LOOK_ALIKES.into_iter().filter(|_| !engine.rules.load.shares_folder);
    let paths = names.map(move |name| root.join(folder).join(name));
    let files = paths.filter(|path| !loaded.files.contains(path)).filter_map(move |file| {
        let (base, folder) = (root.to_owned(), root.to_owned());
        let source = Candidate { file, base, folder, ..Candidate::default() };
        engine.rules.loader(dialect).read(source)
    });
    files.filter(|file| !file.hooks.is_empty() || !file.misplaced.is_empty())
}
