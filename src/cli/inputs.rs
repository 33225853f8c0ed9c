//! Finds the files that a command reads: configs, scripts and manifests.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::named_files;
use crate::agent::Manifest;
use crate::contract::source::Source;
use crate::dialect::{Dialect, Layout};
use crate::dispatch::{ConfigFile, Site};
pub(super) use crate::report::inputs::Inputs;
use crate::report::inputs::resolved;
use crate::sandbox::paths::folder_of;
use crate::testfile::{TestFile, survey};

impl Inputs {
    /// Adds a test file, and the hooks of the project that it tests.
    pub fn add_tests(&mut self, path: &Path, file: &TestFile) {
        self.add(path, "the test file");
        let project = folder_of(path);
        self.add_hooks(&file.site(&resolved(project)));
        for readable in &file.readable {
            let path = match readable.strip_prefix("~/").zip(std::env::home_dir()) {
                Some((rest, home)) => home.join(rest),
                None => project.join(readable),
            };
            // A readable folder may be as wide as the one that holds the project.
            if path.is_file() {
                self.add(path, "a file that hooks read");
            }
        }
    }

    /// Adds each place where any engine looks for the project's hooks, and what those hooks name.
    pub fn add_hooks(&mut self, site: &Site) {
        let project = site.project.as_path();
        let mut named = BTreeSet::new();
        for reader in survey(site) {
            for file in &reader.loaded.read {
                let folders = [project, &file.source.base, &file.source.folder];
                collect_hook_files(file, &folders, &mut named);
            }
            self.0.extend(reader.loaded.files.into_iter().map(|path| (path, "a hook config")));
        }
        let dialects = Manifest::names().filter_map(|name| Dialect::builtin(name).ok());
        for dialect in dialects {
            let file = project.join(&dialect.spec.config.project);
            match dialect.spec.config.layout {
                Layout::Plugin => self.add(folder_of(&file), "an agent's plugin"),
                Layout::Executables => self.add(folder_of(&file), "a hook"),
                _ => self.add(file, "a hook config"),
            }
        }
        self.0.extend(named.into_iter().map(|path| (path, "a file that a hook uses")));
    }

    /// Adds the files that a hook's command names, from one of these folders.
    pub fn add_command(&mut self, command: &str, folders: &[&Path]) {
        let mut named = BTreeSet::new();
        named_files::collect(command, folders, &mut named);
        self.0.extend(named.into_iter().map(|path| (path, "a file that a hook uses")));
    }

    /// Adds the manifest behind an `--engine`, if it is a file, and the files that it names.
    pub fn add_engine(&mut self, engine: &str) -> anyhow::Result<()> {
        if !is_manifest_path(engine) {
            return Ok(());
        }
        self.add(engine, "the manifest");
        let text = Source::read(Path::new(engine))?.text;
        let mut named = BTreeSet::new();
        named_files::collect(&text, &[folder_of(&resolved(Path::new(engine)))], &mut named);
        self.0.extend(named.into_iter().map(|path| (path, "a file that the agent uses")));
        Ok(())
    }
}

/// Whether an `--engine` is a file, and not the name of a built-in engine.
pub(super) fn is_manifest_path(engine: &str) -> bool {
    engine.contains('/') || engine.ends_with(".toml")
}

/// Adds what the hooks of one config name.
fn collect_hook_files(file: &ConfigFile, folders: &[&Path], named: &mut BTreeSet<PathBuf>) {
    // A config that does not parse lists no hook, yet its scripts are as dear to the user.
    if file.hooks.is_empty() && file.is_dropped() {
        named_files::collect(&file.text, folders, named);
    }
    for hook in file.hooks.iter().chain(&file.misplaced) {
        let (command, options) = (&hook.configured.command, &hook.configured.options);
        let mut own_folder = hook.folder.clone();
        own_folder.extend(&options.folder);
        for text in options.arguments.iter().flatten().chain([command]) {
            named_files::collect(text, &[folders, &[own_folder.as_path()]].concat(), named);
        }
    }
}
