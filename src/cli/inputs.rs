//! The files that a command reads, so that none of its outputs can overwrite one.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::named_files;
use crate::agent::Manifest;
use crate::contract::source::Source;
use crate::dialect::Dialect;
use crate::dispatch::ConfigFile;
use crate::sandbox::paths::{folder_of, normalised};
use crate::testfile::{TestFile, survey};

/// Paths, each with what it is to the user. A folder stands for all that it holds.
#[derive(Clone, Default)]
pub(super) struct Inputs(Vec<(PathBuf, &'static str)>);

impl Inputs {
    pub fn add(&mut self, path: impl Into<PathBuf>, what: &'static str) {
        self.0.push((path.into(), what));
    }

    /// Adds a test file, and the hooks of the project that it tests.
    pub fn add_tests(&mut self, path: &Path, file: &TestFile) {
        self.add(path, "the test file");
        let project = folder_of(path);
        self.add_hooks(project, &file.plugins);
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
    pub fn add_hooks(&mut self, project: &Path, plugins: &[String]) {
        let mut named = BTreeSet::new();
        for reader in survey(project, plugins) {
            for file in &reader.loaded.read {
                let folders = [project, &file.source.base, &file.source.folder];
                collect_hook_files(file, &folders, &mut named);
            }
            self.0.extend(reader.loaded.files.into_iter().map(|path| (path, "a hook config")));
        }
        let dialects = Manifest::names().filter_map(|name| Dialect::builtin(name).ok());
        for dialect in dialects.filter(|dialect| !dialect.has_json_config()) {
            let plugin = project.join(&dialect.spec.config.project);
            self.add(folder_of(&plugin), "an agent's plugin");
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

    /// What writing to `path` would overwrite.
    pub fn at(&self, path: &Path) -> Option<&'static str> {
        let target = resolved(path);
        let mut inputs = self.0.iter();
        let found = inputs
            .find(|(input, _)| target.starts_with(resolved(input)) || is_same_file(input, &target));
        found.map(|(_, what)| *what)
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

/// The absolute path with links followed, as far as it exists.
fn resolved(path: &Path) -> PathBuf {
    let Ok(absolute) = std::path::absolute(path) else { return path.to_owned() };
    let real = absolute.ancestors().find_map(|start| {
        Some(start.canonicalize().ok()?.join(absolute.strip_prefix(start).ok()?))
    });
    normalised(real.as_ref().unwrap_or(&absolute))
}

/// Names that differ can be one file, as on a file system that ignores case.
fn is_same_file(a: &Path, b: &Path) -> bool {
    matches!(
        (fs::metadata(a), fs::metadata(b)),
        (Ok(a), Ok(b)) if (a.dev(), a.ino()) == (b.dev(), b.ino())
    )
}
