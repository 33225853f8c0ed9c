//! Finds the engines that would read hooks in a project.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::file::TestFile;
use crate::contract::Scope;
use crate::dispatch::{ConfigFile, Loaded, Site};
use crate::doctor::look_alikes;
use crate::reference::Reference;
use crate::sandbox::paths::normalised;

/// Read once, since a command surveys a project several times.
static EMULATIONS: LazyLock<Vec<(&str, Reference)>> = LazyLock::new(|| {
    let read = |name| Reference::emulating(name).expect("the built-in emulations are valid");
    Reference::emulations().map(|name| (name, read(name))).collect()
});

pub(super) fn emulations() -> impl Iterator<Item = &'static Reference> {
    EMULATIONS.iter().map(|(_, emulation)| emulation)
}

/// An engine that would find hooks in a project.
pub(crate) struct Reader {
    pub name: &'static str,
    /// The project has a file of this engine's own, and not only one of another vendor's.
    pub configured: bool,
    pub loaded: Loaded,
    /// Files that are meant for it, and that it never reads.
    pub strays: Vec<ConfigFile>,
    pub emulation: &'static Reference,
}

impl Reader {
    /// Whether a file is meant for this engine, and is not merely one that it reads too.
    pub(super) fn owns(&self, file: &ConfigFile) -> bool {
        let source = &file.source;
        match source.rule.scope {
            Scope::Plugin => source.lacks.is_none(),
            _ => !file.is_foreign() && source.replaced_by.is_none(),
        }
    }
}

/// The engines that the project configures, that would load its config, or that the file names.
pub(crate) fn readers(project: &Path, file: &TestFile) -> Vec<Reader> {
    let all = survey(&file.site(project)).into_iter();
    all.filter(|reader| {
        reader.configured
            || file.engines.iter().any(|name| name == reader.name)
            || (!reader.emulation.rules.load.counts_only_with_own_files
                && (!reader.loaded.hooks.is_empty() || reader.loaded.check_limits().is_err()))
    })
    .collect()
}

/// What each emulated engine finds in the project, if only the places where it looks.
pub(crate) fn survey(site: &Site) -> Vec<Reader> {
    let readers = EMULATIONS.iter().map(|&(name, ref emulation)| {
        let loaded = emulation.survey(site);
        let config = Path::new(&emulation.description.dialect.spec.config.project);
        let own_folder = config.iter().take(1).collect::<PathBuf>();
        let configured = is_configured(&loaded, &site.project, &own_folder)
            || loaded.read.iter().any(|file| is_own_elsewhere(file, emulation));
        let strays = look_alikes(&site.project, emulation, &loaded).collect();
        Reader { name, configured, loaded, strays, emulation }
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

/// Whether a file in HOME or in a plugin is meant to hold this engine's hooks.
fn is_own_elsewhere(file: &ConfigFile, emulation: &Reference) -> bool {
    let is_own = match file.source.rule.scope {
        Scope::User => !file.is_foreign(),
        Scope::Plugin => emulation.rules.load.plugin.marks(&file.source.base),
        _ => false,
    };
    is_own && (file.is_dropped() || speaks_of_hooks(file))
}

impl TestFile {
    /// Where engines look for the hooks that this file tests.
    pub fn site(&self, project: &Path) -> Site {
        let folder = |path: &String| match path.strip_prefix("~/").zip(std::env::home_dir()) {
            Some((rest, home)) => home.join(rest),
            None => normalised(&project.join(path)),
        };
        Site {
            plugins: self.plugins.iter().map(folder).collect(),
            home: self.home.as_ref().map(folder),
            ..Site::project(project)
        }
    }
}
