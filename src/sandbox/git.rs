//! Where the parts of a project's git repository lie.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::paths::folder_of;
use crate::contract::source::{decode, read_bounded};

/// Each of git's small files holds a few paths.
const POINTER_LIMIT: u64 = 1 << 16;

/// The root of the checkout that holds this folder.
pub(crate) fn checkout_around(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|above| above.join(".git").exists())
}

/// The folders that git writes to: a checkout's own, and the one that its worktrees share.
pub(crate) struct Repository {
    pub own: PathBuf,
    pub common: PathBuf,
}

impl Repository {
    /// `dot_git` is a checkout's `.git`. In a linked worktree or a submodule, that is a file.
    pub fn at(dot_git: &Path) -> Option<Self> {
        let own = match dot_git.is_dir() {
            true => dot_git.canonicalize().ok()?,
            false => paths_in(dot_git, "gitdir: ", folder_of(dot_git)).pop()?,
        };
        let common = paths_in(&own.join("commondir"), "", &own).pop().unwrap_or(own.clone());
        Some(Self { own, common })
    }

    /// The objects of other repositories that this one uses, as after `git clone --shared`.
    pub fn borrowed_objects(&self) -> BTreeSet<PathBuf> {
        let (mut found, mut open) = (BTreeSet::new(), vec![self.common.join("objects")]);
        while let Some(objects) = open.pop() {
            let lenders = paths_in(&objects.join("info/alternates"), "", &objects);
            open.extend(lenders.into_iter().filter(|lender| found.insert(lender.clone())));
        }
        found
    }
}

/// The folders that a file names, one on each line after `prefix`, starting from `base`.
fn paths_in(file: &Path, prefix: &str, base: &Path) -> Vec<PathBuf> {
    let Ok(bytes) = read_bounded(file, POINTER_LIMIT) else { return Vec::new() };
    let (text, _) = decode(&bytes);
    let names = text.lines().filter_map(|line| line.trim_end().strip_prefix(prefix));
    let paths = names.filter_map(|name| base.join(name).canonicalize().ok());
    paths.filter(|path| path.is_dir()).collect()
}

/// The files of a checkout that git does not ignore. Without git there are none.
pub(super) fn listed_files(checkout: &Path, search_path: &str) -> BTreeSet<PathBuf> {
    let mut git = Command::new("git");
    git.args(["-c", "core.fsmonitor=false", "-c", "safe.directory=*"]);
    git.args(["ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
    let output = git.env("PATH", search_path).current_dir(checkout).stdin(Stdio::null()).output();
    let names = output.iter().flat_map(|output| output.stdout.split(|byte| *byte == 0));
    names
        .filter(|name| !name.is_empty())
        .map(|name| checkout.join(OsStr::from_bytes(name)))
        .collect()
}
