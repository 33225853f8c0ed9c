//! Notes how a tree stands, and later removes what has been written to since.

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::sandbox::{SandboxError, failed_to, remove_tree};

pub(crate) struct Snapshot {
    root: PathBuf,
    stamps: HashMap<PathBuf, [i64; 7]>,
}

/// A folder's times change with its entries, and those have stamps of their own.
fn stamp(entry: &Metadata) -> [i64; 7] {
    let (mode, inode, size) = (entry.mode().into(), entry.ino() as i64, entry.len() as i64);
    match entry.is_dir() {
        true => [mode, inode, 0, 0, 0, 0, 0],
        false => [
            mode,
            inode,
            size,
            entry.mtime(),
            entry.mtime_nsec(),
            entry.ctime(),
            entry.ctime_nsec(),
        ],
    }
}

impl Snapshot {
    pub fn of(root: &Path) -> Self {
        let mut stamps = HashMap::new();
        for entry in WalkDir::new(root).into_iter().flatten() {
            if let Ok(metadata) = entry.metadata() {
                stamps.insert(entry.into_path(), stamp(&metadata));
            }
        }
        Self { root: root.to_owned(), stamps }
    }

    /// Removes each entry that is new or has changed. Says whether the tree is still whole.
    pub fn remove_changes(&self) -> Result<bool, SandboxError> {
        let (mut walk, mut unchanged) = (WalkDir::new(&self.root).into_iter(), 0);
        while let Some(entry) = walk.next() {
            let entry = entry.map_err(|cause| failed_to("read", &self.root)(cause.into()))?;
            let now = entry.metadata().ok().map(|metadata| stamp(&metadata));
            if now.is_some() && now.as_ref() == self.stamps.get(entry.path()) {
                unchanged += 1;
            } else if entry.file_type().is_dir() {
                walk.skip_current_dir();
                remove_tree(entry.path());
                if entry.path().exists() {
                    fs::remove_dir(entry.path()).map_err(failed_to("remove", entry.path()))?;
                }
            } else {
                fs::remove_file(entry.path()).map_err(failed_to("remove", entry.path()))?;
            }
        }
        Ok(unchanged == self.stamps.len())
    }
}
