//! A case's temp folder, with its project copy, HOME, PATH and every process started in it.

mod files;
mod os;
pub(crate) mod process;
mod tail;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

pub(crate) use files::{Files, write_atomically};
pub(crate) use tail::Tail;

/// Names the sandbox in the environment of each of its processes, so that teardown finds those
/// that left their group.
pub(crate) const OWNER_VARIABLE: &str = "HOOKPROOF_SANDBOX";

/// A file operation that failed.
#[derive(Debug, thiserror::Error)]
#[error("could not {action} `{}`: {cause}", path.display())]
pub(crate) struct SandboxError {
    action: &'static str,
    path: PathBuf,
    cause: io::Error,
}

/// For `map_err`: says what was being done to which path.
pub(crate) fn failed_to(
    action: &'static str,
    path: &Path,
) -> impl FnOnce(io::Error) -> SandboxError {
    move |cause| SandboxError { action, path: path.to_owned(), cause }
}

/// Dropping it ends its processes and removes the folder.
#[derive(Debug)]
pub(crate) struct Sandbox {
    root: PathBuf,
    keep: bool,
}

impl Sandbox {
    /// Makes a new sandbox below `parent`.
    pub fn create(parent: &Path, keep: bool) -> Result<Self, SandboxError> {
        let folder = tempfile::Builder::new().prefix("hookproof-").tempdir_in(parent);
        let folder = folder.map_err(failed_to("make a folder in", parent))?;
        // Hooks report their real folder, so checks need the real path.
        let root = folder.path().canonicalize().map_err(failed_to("resolve", folder.path()))?;
        let _ = folder.keep();
        let sandbox = Self { root, keep };
        for folder in [sandbox.home(), sandbox.bin(), sandbox.root.join("tmp")] {
            std::fs::create_dir(&folder).map_err(failed_to("make", &folder))?;
        }
        Ok(sandbox)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn home(&self) -> PathBuf {
        self.root.join("home")
    }

    /// The first folder on the sandbox's PATH.
    pub fn bin(&self) -> PathBuf {
        self.root.join("bin")
    }

    pub fn env(&self) -> BTreeMap<String, String> {
        let text = |path: &Path| path.display().to_string();
        [
            ("HOME", text(&self.home())),
            ("PATH", format!("{}:/usr/bin:/bin", text(&self.bin()))),
            ("TMPDIR", text(&self.root.join("tmp"))),
            ("LANG", "C.UTF-8".to_owned()),
            (OWNER_VARIABLE, text(&self.root)),
        ]
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value))
        .collect()
    }

    /// Kills every process that was started in this sandbox.
    pub fn end_processes(&self) {
        os::kill_marked(format!("{OWNER_VARIABLE}={}", self.root.display()).as_bytes());
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.end_processes();
        if !self.keep {
            files::remove_tree(&self.root);
        }
    }
}

/// Builds every child: from an empty environment, in a process group of its own.
pub(crate) fn command(
    program: impl AsRef<OsStr>,
    cwd: &Path,
    env: &BTreeMap<String, String>,
) -> tokio::process::Command {
    let mut command = tokio::process::Command::new(program);
    command.env_clear().envs(env).current_dir(cwd).process_group(0).kill_on_drop(true);
    command
}

/// Quotes text as one shell word.
pub(crate) fn quote(text: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "/._-:@+,".contains(c);
    match !text.is_empty() && text.chars().all(plain) {
        true => text.to_owned(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}
