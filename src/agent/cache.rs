//! hookproof's own folder of installed agents, and of what they unpack on a first start.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::manifest::{Manifest, Npm};
use super::platform;

/// Links to the version of an agent that was installed last.
pub(super) const CURRENT: &str = "current";

#[derive(Debug, Clone)]
pub(crate) struct Cache(PathBuf);

impl Cache {
    /// `$HOOKPROOF_CACHE`, else `hookproof` in the user's cache folder.
    pub fn from_env() -> Option<Self> {
        path_in("HOOKPROOF_CACHE")
            .or_else(|| Some(path_in("XDG_CACHE_HOME")?.join("hookproof")))
            .or_else(|| Some(path_in("HOME")?.join(".cache/hookproof")))
            .map(Self)
    }

    /// Holds one folder per installed version.
    pub(super) fn installs(&self, engine: &str) -> PathBuf {
        self.0.join("engines").join(engine)
    }

    /// A package manager's own cache, for a user who has not chosen a place for it.
    pub(super) fn downloads(&self, manager: &str) -> PathBuf {
        self.0.join(manager)
    }

    /// The installed program, in the version asked for or else the one installed last.
    pub(super) fn program(&self, manifest: &Manifest) -> Option<PathBuf> {
        let version = manifest.asked_version().unwrap_or(CURRENT);
        program_in(&self.installs(&manifest.install_name()).join(version), manifest)
    }

    /// The folder behind `{cache}`, which differs for each build of the program.
    pub(super) fn warm(&self, engine: &str, program: &Path) -> PathBuf {
        let mut hasher = DefaultHasher::new();
        (program, program.metadata().ok().map(|file| (file.len(), file.mtime()))).hash(&mut hasher);
        self.0.join("warm").join(format!("{engine}-{:016x}", hasher.finish()))
    }
}

/// The path in an environment variable, unless that is unset or empty.
fn path_in(variable: &str) -> Option<PathBuf> {
    std::path::absolute(std::env::var_os(variable)?).ok()
}

/// The program below a folder in which the manifest's package is installed.
pub(super) fn program_in(prefix: &Path, manifest: &Manifest) -> Option<PathBuf> {
    let program = manifest.program();
    if program.pypi.is_some() {
        let mut scripts = program.names.iter().map(|name| prefix.join("bin").join(name));
        return scripts.find(|path| path.is_file());
    }
    let modules = prefix.join("node_modules");
    let linked = program.names.iter().map(|name| modules.join(".bin").join(name));
    let named = named_file(prefix, program.npm.as_ref()?);
    named.into_iter().chain(linked).find(|path| path.is_file())
}

/// Where the manifest says that the program lies in its package.
pub(super) fn named_file(prefix: &Path, npm: &Npm) -> Option<PathBuf> {
    Some(prefix.join("node_modules").join(platform::fill(&npm.package)).join(npm.file.as_ref()?))
}
