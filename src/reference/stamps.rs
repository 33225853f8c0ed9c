//! Tells whether configs have changed, with no thread to watch them.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// A file's inode and size, and when it last changed in seconds and nanoseconds.
type Stamp = (u64, u64, i64, i64);

/// How some files and their folders were at the last look.
pub(super) struct Stamps(Vec<(PathBuf, Option<Stamp>)>);

impl Stamps {
    /// Like an agent's watcher, it leaves out each folder that does not exist yet.
    pub fn take(files: &[PathBuf]) -> Self {
        let mut paths = BTreeSet::new();
        for file in files {
            // The folder changes when a config is added to it.
            if let Some(folder) = file.parent().filter(|folder| folder.is_dir()) {
                paths.extend([folder, file]);
            }
        }
        Self(paths.into_iter().map(|path| (path.to_owned(), stamp(path))).collect())
    }

    /// Whether anything differs from the last look.
    pub fn have_changed(&mut self) -> bool {
        let mut changed = false;
        for (path, last) in &mut self.0 {
            let now = stamp(path);
            changed |= std::mem::replace(last, now) != now;
        }
        changed
    }

    /// Looks at these files too from now on.
    pub fn add(&mut self, files: &[PathBuf]) {
        for file in files {
            let is_watched = |path: &Path| self.0.iter().any(|(known, _)| known == path);
            if !is_watched(file) && file.parent().is_some_and(is_watched) {
                self.0.push((file.clone(), stamp(file)));
            }
        }
    }
}

fn stamp(path: &Path) -> Option<Stamp> {
    let file = path.metadata().ok()?;
    Some((file.ino(), file.size(), file.ctime(), file.ctime_nsec()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_edit_is_seen_once() {
        let folder = tempfile::tempdir().unwrap();
        let [first, later] = ["first.json", "later.json"].map(|name| folder.path().join(name));
        let mut stamps = Stamps::take(std::slice::from_ref(&first));
        assert!(!stamps.have_changed());

        std::fs::write(&first, "{}").unwrap();
        assert!(stamps.have_changed());
        assert!(!stamps.have_changed());

        std::fs::write(&later, "{}").unwrap();
        stamps.have_changed();
        stamps.add(std::slice::from_ref(&later));
        std::fs::write(&later, "{ }").unwrap();
        assert!(stamps.have_changed());
    }
}
