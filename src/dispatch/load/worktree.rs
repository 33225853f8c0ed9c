//! Finds the main checkout of a linked git worktree.

use std::path::{Path, PathBuf};

use crate::contract::source::read_bounded;
use crate::sandbox::paths::normalised;

/// A `.git` file holds one path.
const POINTER_LIMIT: u64 = 1 << 16;

/// A linked worktree.
#[derive(Debug)]
pub(crate) struct Worktree {
    pub root: PathBuf,
    main: PathBuf,
}

impl Worktree {
    /// The linked worktree that holds this folder, if one does.
    pub fn around(folder: &Path) -> Option<Self> {
        let root = folder.ancestors().find(|folder| folder.join(".git").exists())?;
        let pointer = read_bounded(&root.join(".git"), POINTER_LIMIT).ok()?;
        let target = str::from_utf8(&pointer).ok()?.trim().strip_prefix("gitdir:")?.trim();
        // It leads to MAIN/.git/worktrees/NAME. A submodule's leads into `modules`.
        let own = normalised(&root.join(target));
        let all = own.parent().filter(|all| all.ends_with("worktrees"))?;
        Some(Self { root: root.to_owned(), main: all.parent()?.parent()?.to_owned() })
    }

    /// The same path in the main checkout.
    pub fn in_main(&self, path: &Path) -> Option<PathBuf> {
        Some(self.main.join(path.strip_prefix(&self.root).ok()?))
    }
}
