//! Copies a project, where no overlay can stand in for it.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::reach::link_target;
use crate::sandbox::{SandboxError, failed_to};

/// Copies files, folders and links, and follows no link. FIFOs, sockets, devices and what cannot
/// be read are left out, and so is the run's own folder, which holds `temp`.
pub(super) fn copy(from: &Path, to: &Path, temp: &Path) -> Result<(), SandboxError> {
    let ours = |path: &Path| path != from && temp.starts_with(path) && path.join("home").is_dir();
    for entry in WalkDir::new(from).into_iter().filter_entry(|e| !ours(e.path())).flatten() {
        let (source, kind) = (entry.path(), entry.file_type());
        let target = to.join(source.strip_prefix(from).unwrap_or(source));
        let copied = if kind.is_dir() {
            fs::create_dir_all(&target)
        } else if kind.is_symlink() {
            relinked(source, from, to).and_then(|link| symlink(link, &target))
        } else if kind.is_file() {
            fs::copy(source, &target).map(drop)
        } else {
            Ok(())
        };
        match copied {
            Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => {}
            other => other.map_err(failed_to("copy", source))?,
        }
    }
    Ok(())
}

/// A link into the project leads into the copy, and any other still leads where it did.
fn relinked(link: &Path, from: &Path, to: &Path) -> std::io::Result<PathBuf> {
    let (written, target) = (fs::read_link(link)?, link_target(link)?);
    Ok(match target.strip_prefix(from) {
        Ok(_) if written.is_relative() && !written.starts_with("..") => written,
        Ok(inside) => {
            let depth = link.strip_prefix(from).map_or(0, |path| path.components().count() - 1);
            let relative: PathBuf =
                std::iter::repeat_n(Path::new(".."), depth).chain([inside]).collect();
            if relative.as_os_str().is_empty() { to.to_owned() } else { relative }
        }
        Err(_) => target,
    })
}

/// Changes with any write to the tree.
pub(super) fn fingerprint(root: &Path) -> u64 {
    let mut hasher = DefaultHasher::new();
    for entry in WalkDir::new(root).into_iter().flatten() {
        let state = entry.metadata().map(|m| (m.len(), m.mode(), m.ctime(), m.ctime_nsec()));
        (entry.path(), state.ok()).hash(&mut hasher);
    }
    hasher.finish()
}
