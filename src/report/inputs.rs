//! The files that a run reads, so that none of its outputs can overwrite one.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::sandbox::paths::normalised;

/// Paths, each with what it is to the user. A folder stands for all that it holds.
#[derive(Clone, Default)]
pub(crate) struct Inputs(pub Vec<(PathBuf, &'static str)>);

impl Inputs {
    pub fn add(&mut self, path: impl Into<PathBuf>, what: &'static str) {
        self.0.push((path.into(), what));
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

/// The absolute path with links followed, as far as it exists.
pub(crate) fn resolved(path: &Path) -> PathBuf {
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
