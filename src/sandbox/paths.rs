//! Questions about one path.

use std::path::{Component, Path, PathBuf};

use nix::unistd::{AccessFlags, access};

pub(crate) fn is_executable(path: &Path) -> bool {
    path.is_file() && access(path, AccessFlags::X_OK).is_ok()
}

/// Takes `..` out of an absolute path without looking at the disk.
pub(crate) fn normalised(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(plain.pop()),
            other => plain.push(other),
        }
    }
    plain
}

/// The folder that holds a file, which for a bare name is the current one.
pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Whether a write to `path` stays in `folder`, whatever links lie on the way, and cannot block.
pub(crate) fn lies_in(path: &Path, folder: &Path) -> bool {
    let Some(existing) = path.ancestors().find(|part| part.symlink_metadata().is_ok()) else {
        return false;
    };
    let mut rest = path.components().skip(existing.components().count());
    rest.all(|part| part != Component::ParentDir)
        && (existing.is_dir() || existing.is_file())
        && existing.canonicalize().is_ok_and(|real| real.starts_with(folder))
}

/// Where a link points, as a full path, without following any further link.
pub(crate) fn link_target(link: &Path) -> std::io::Result<PathBuf> {
    Ok(normalised(&folder_of(link).join(std::fs::read_link(link)?)))
}

/// Whether a path lies among the system's programs and libraries, which every confinement shows.
pub(crate) fn holds_programs(path: &Path) -> bool {
    ["/usr", "/bin", "/sbin", "/lib", "/nix/store"].iter().any(|tree| path.starts_with(tree))
}

/// Whether a path lies in the system's own folders, which hold nothing of a user's.
pub(crate) fn is_system(path: &Path) -> bool {
    let others = ["/proc", "/sys", "/dev", "/run", "/var/run"];
    holds_programs(path) || others.iter().any(|tree| path.starts_with(tree))
}

/// Whether it is a socket, a FIFO or a device.
pub(crate) fn is_special(kind: std::fs::FileType) -> bool {
    !(kind.is_dir() || kind.is_file() || kind.is_symlink())
}
