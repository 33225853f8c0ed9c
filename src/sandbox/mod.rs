//! A case's temp folder, with its project copy, HOME, PATH and every process started in it.

#[cfg(feature = "cli")]
pub(crate) mod confine;
#[cfg(feature = "cli")]
pub(crate) mod copy;
mod files;
#[cfg(feature = "cli")]
pub(crate) mod git;
#[cfg(feature = "cli")]
pub(crate) mod orphans;
mod os;
pub(crate) mod paths;
pub(crate) mod process;
mod run_folder;
mod tail;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

#[cfg(feature = "cli")]
pub(crate) use files::remove_tree;
pub(crate) use files::{Files, write_atomically};
pub(crate) use run_folder::RunFolder;
pub(crate) use tail::Tail;

/// Names the sandbox in the environment of each of its processes, so that teardown finds those
/// that left their group.
pub(crate) const OWNER_VARIABLE: &str = "HOOKPROOF_SANDBOX";

/// Starts the name of each folder that is made in the system's temp folder.
const PREFIX: &str = "hookproof-";

/// What must be free on a sandbox's disk. It leaves room for the cases beside this one.
const ROOM_BYTES: u128 = 64 << 20;
const ROOM_FILES: u128 = 1000;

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
    older_processes: os::Census,
}

impl Sandbox {
    /// Makes a new sandbox below `parent`.
    pub fn create(parent: &Path, keep: bool) -> Result<Self, SandboxError> {
        // Short names further down leave room for the sockets that agents make.
        let is_shared = parent == std::env::temp_dir() || parent == Path::new(run_folder::MEMORY);
        let prefix = if is_shared { PREFIX } else { "" };
        let folder = tempfile::Builder::new().prefix(prefix).tempdir_in(parent);
        let folder = folder.map_err(failed_to("make a folder in", parent))?;
        // Hooks report their real folder, so checks need the real path.
        let root = folder.path().canonicalize().map_err(failed_to("resolve", folder.path()))?;
        if root.to_str().is_none() {
            // Configs, payloads and calls are text, so each would name another folder.
            let cause = io::Error::other("its path is not UTF-8; set TMPDIR to one that is");
            return Err(failed_to("make a folder in", parent)(cause));
        }
        let _ = folder.keep();
        let sandbox = Self { root, keep, older_processes: os::Census::take() };
        for folder in [sandbox.home(), sandbox.bin(), sandbox.root.join("tmp")] {
            std::fs::create_dir(&folder).map_err(failed_to("make", &folder))?;
        }
        Ok(sandbox)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Fails when the disk is so full that a hook's record or a command's effect could be lost.
    pub fn check_room(&self) -> Result<(), SandboxError> {
        check_room_in(&self.root, "free some space, or set TMPDIR")
            .map_err(failed_to("work in", self.root.parent().unwrap_or(&self.root)))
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

    /// Kills every process that was started in this sandbox, or in one below it.
    pub fn end_processes(&self) {
        let mark = format!("{OWNER_VARIABLE}={}", self.root.display());
        os::kill_marked(mark.as_bytes(), &self.older_processes);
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

pub(crate) fn check_room_in(folder: &Path, advice: &str) -> io::Result<()> {
    let disk = nix::sys::statvfs::statvfs(folder)?;
    let bytes = u128::from(disk.blocks_available()) * u128::from(disk.fragment_size());
    // A file system that sets no limit reports a total of 0.
    let short = (disk.blocks() > 0 && bytes < ROOM_BYTES)
        || (disk.files() > 0 && u128::from(disk.files_available()) < ROOM_FILES);
    match short {
        true => Err(io::Error::other(format!("the disk is full or nearly so; {advice}"))),
        false => Ok(()),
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

/// Whether a shell would only split this line at its spaces.
pub(crate) fn is_plain_words(line: &str) -> bool {
    line.split(' ').all(|word| quote(word) == word)
}

/// A command line that a shell reads as these words.
pub(crate) fn command_line(start: &str, words: &[String]) -> String {
    words.iter().fold(start.to_owned(), |line, word| format!("{line} {}", quote(word)))
}

/// Whether an error means that the machine is out of files, space, memory or processes, which is
/// no fault of an engine or a hook.
pub(crate) fn is_exhaustion(error: &(dyn std::error::Error + 'static)) -> bool {
    use nix::libc::{EAGAIN, EDQUOT, EMFILE, ENFILE, ENOMEM, ENOSPC};
    let causes = std::iter::successors(Some(error), |error| error.source());
    let mut codes = causes.filter_map(|cause| cause.downcast_ref::<io::Error>()?.raw_os_error());
    codes.any(|code| [EAGAIN, EDQUOT, EMFILE, ENFILE, ENOMEM, ENOSPC].contains(&code))
}

pub(crate) fn open_file_limit() -> usize {
    use nix::sys::resource::{Resource, getrlimit};
    getrlimit(Resource::RLIMIT_NOFILE).map_or(256, |(soft, _)| soft.min(1 << 20) as usize)
}

/// Makes room for many cases at once, as far as the hard limit allows.
pub(crate) fn raise_open_file_limit() {
    use nix::sys::resource::{Resource, getrlimit, setrlimit};
    if let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_NOFILE) {
        // Under the old limit fewer cases run at once, and that is all.
        let _ = setrlimit(Resource::RLIMIT_NOFILE, soft.max(hard.min(4096)), hard);
    }
}
