//! Finds the engines that would read hooks in a project.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::dispatch::{ConfigFile, Loaded, Site};
use crate::reference::Reference;

/// Read once, since a command surveys a project several times.
static EMULATIONS: LazyLock<Vec<(&str, Reference)>> = LazyLock::new(|| {
    let read = |name| Reference::emulating(name).expect("the built-in emulations are valid");
    Reference::emulations().map(|name| (name, read(name))).collect()
});

/// An engine that would find hooks in a project.
pub(crate) struct Reader {
    pub name: &'static str,
    /// The project has a file of this engine's own, and not only one of another vendor's.
    pub configured: bool,
    pub loaded: Loaded,
}

/// The engines that the project configures, or that would load its config.
pub(crate) fn readers(project: &Path, plugins: &[String]) -> Vec<Reader> {
    let all = survey(project, plugins).into_iter();
    all.filter(|reader| {
        reader.configured
            || !reader.loaded.hooks.is_empty()
            || reader.loaded.check_limits().is_err()
    })
    .collect()
}

/// What each emulated engine finds in the project, if only the places where it looks.
pub(crate) fn survey(project: &Path, plugins: &[String]) -> Vec<Reader> {
    let readers = EMULATIONS.iter().map(|&(name, ref emulation)| {
        let loaded = emulation.survey(&site(project, plugins));
        let config = Path::new(&emulation.description.dialect.spec.config.project);
        let own_folder = config.iter().take(1).collect::<PathBuf>();
        Reader { name, configured: is_configured(&loaded, project, &own_folder), loaded }
    });
    readers.collect()
}

/// Whether a file in the engine's own folder is meant to hold hooks. One that cannot be read may
/// be, and leaving its engine out would hide the very thing to report.
fn is_configured(loaded: &Loaded, project: &Path, own_folder: &Path) -> bool {
    let mut places = loaded.files.iter().filter(|path| path.starts_with(project.join(own_folder)));
    // By its rule, since in a linked worktree the file may be the main checkout's.
    let mut files =
        loaded.read.iter().filter(|file| Path::new(&file.source.path).starts_with(own_folder));
    places.any(|path| path.is_symlink() && !path.exists())
        || files.any(|file| file.is_dropped() || speaks_of_hooks(file))
}

fn speaks_of_hooks(file: &ConfigFile) -> bool {
    let text = file.text.to_lowercase();
    !(file.hooks.is_empty() && file.misplaced.is_empty())
        || text.contains("hooks")
        || text.contains("\"hook\"")
}

fn site(project: &Path, plugins: &[String]) -> Site {
    let plugins = plugins.iter().map(|root| project.join(root)).collect();
    Site { plugins, ..Site::project(project) }
}
