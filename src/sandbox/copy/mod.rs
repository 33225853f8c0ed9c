//! Copies a project, where no overlay can stand in for it.

mod redirected;
mod snapshot;

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

pub(crate) use redirected::{RedirectedCopy, Wanted};
pub(crate) use snapshot::Snapshot;

use super::paths::{folder_of, link_target};
use super::{SandboxError, failed_to};

/// Copies files, folders and links. A link out of the project still leads where it did.
pub(crate) fn plain(from: &Path, to: &Path) -> Result<(), SandboxError> {
    copy_tree(
        from,
        to,
        |_| false,
        |entry, target| match entry.path_is_symlink() {
            true => symlink(link_in_copy(entry.path(), from, to)?, target),
            false => copy_file(entry, target).map(drop),
        },
    )
}

/// Walks a tree, makes its folders, and has `place` make each file and link. FIFOs, sockets,
/// devices and what cannot be read are left out, and so is the run's own folder.
fn copy_tree(
    from: &Path,
    to: &Path,
    skip: impl Fn(&Path) -> bool,
    mut place: impl FnMut(&DirEntry, &Path) -> io::Result<()>,
) -> Result<(), SandboxError> {
    fs::create_dir_all(folder_of(to)).map_err(failed_to("make", folder_of(to)))?;
    let walk = WalkDir::new(from).into_iter().filter_entry(|entry| {
        let is_runs_own =
            entry.depth() > 0 && to.starts_with(entry.path()) && entry.path().join("home").is_dir();
        !is_runs_own && !skip(entry.path())
    });
    for entry in walk.flatten() {
        let kind = entry.file_type();
        let target =
            to.iter().chain(entry.path().iter().skip(from.iter().count())).collect::<PathBuf>();
        let copied = match kind.is_dir() {
            true => fs::create_dir_all(&target),
            false if kind.is_file() || kind.is_symlink() => place(&entry, &target),
            false => Ok(()),
        };
        match copied {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {}
            other => other.map_err(failed_to("copy", entry.path()))?,
        }
    }
    Ok(())
}

/// The copy keeps the file's time, so that tools which go by times see no change. Gives its size.
fn copy_file(entry: &DirEntry, target: &Path) -> io::Result<u64> {
    let size = fs::copy(entry.path(), target)?;
    File::open(target)?.set_modified(entry.metadata()?.modified()?)?;
    Ok(size)
}

/// A link into the project leads into the copy, and any other gets its full path.
fn link_in_copy(link: &Path, from: &Path, to: &Path) -> io::Result<PathBuf> {
    let (written, target) = (fs::read_link(link)?, link_target(link)?);
    Ok(match (target.strip_prefix(from), link.strip_prefix(from)) {
        (Ok(_), Ok(_)) if written.is_relative() && !written.iter().any(|part| part == "..") => {
            written
        }
        (Ok(inside), Ok(place)) => {
            let up = std::iter::repeat_n(Path::new(".."), place.components().count() - 1);
            let relative: PathBuf = up.chain([inside]).collect();
            if relative.as_os_str().is_empty() { to.to_owned() } else { relative }
        }
        _ => target,
    })
}
