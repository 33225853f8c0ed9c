//! Puts files into a sandbox, and takes the folder away again.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::paths::{folder_of, is_executable};
use super::{SandboxError, failed_to};

/// Files to write, by path. Those that start with `#!` become executable.
#[derive(Debug, Default)]
pub(crate) struct Files {
    pub contents: BTreeMap<PathBuf, Vec<u8>>,
    folders: Vec<PathBuf>,
}

impl Files {
    pub fn add(&mut self, path: impl Into<PathBuf>, content: impl Into<Vec<u8>>) {
        self.contents.insert(path.into(), content.into());
    }

    pub fn add_folder(&mut self, path: PathBuf) {
        self.folders.push(path);
    }

    #[cfg(feature = "cli")]
    pub fn extend(&mut self, more: Self) {
        self.contents.extend(more.contents);
        self.folders.extend(more.folders);
    }

    pub fn write(&self) -> Result<(), SandboxError> {
        for folder in &self.folders {
            fs::create_dir_all(folder).map_err(failed_to("make", folder))?;
        }
        for (path, content) in &self.contents {
            let folder = folder_of(path);
            fs::create_dir_all(folder).map_err(failed_to("make", folder))?;
            if content.starts_with(b"#!") {
                write_script(path, content).map_err(failed_to("write", path))?;
                check_runnable(path)?;
            } else {
                fs::write(path, content).map_err(failed_to("write", path))?;
            }
        }
        Ok(())
    }
}

/// A script fails to start with "Text file busy" while a fork in another thread still holds the
/// descriptor that it was written through. The lock goes with the last copy of that descriptor.
fn write_script(path: &Path, content: &[u8]) -> std::io::Result<()> {
    let mut file = fs::File::create(path)?;
    file.write_all(content)?;
    file.set_permissions(fs::Permissions::from_mode(0o755))?;
    file.lock()?;
    drop(file);
    fs::File::open(path)?.lock_shared()
}

/// Fails for a script of ours that the system will not start, which no engine could mend.
pub(crate) fn check_runnable(script: &Path) -> Result<(), SandboxError> {
    if is_executable(script) {
        return Ok(());
    }
    let cause = "its file system is mounted `noexec`; set TMPDIR to a folder where programs run";
    Err(failed_to("run", script)(std::io::Error::other(cause)))
}

/// Replaces a file in one step, so that a full disk or a crash leaves the old one whole.
pub(crate) fn write_atomically(path: &Path, content: &[u8]) -> Result<(), SandboxError> {
    let write = || {
        // Replace a link's target, not the link.
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let mut file = tempfile::Builder::new()
            .prefix(".hookproof-")
            .permissions(fs::Permissions::from_mode(0o666))
            .tempfile_in(folder_of(&path))?;
        if let Ok(old) = fs::metadata(&path) {
            file.as_file().set_permissions(old.permissions())?;
        }
        file.as_file_mut().write_all(content)?;
        file.as_file().sync_all()?;
        file.persist(path).map(drop).map_err(|error| error.error)
    };
    write().map_err(failed_to("write", path))
}

/// Removes a folder, also one in which a hook has taken away the write bits.
pub(crate) fn remove_tree(root: &Path) {
    fn open_up(folder: &Path) {
        // What cannot be opened cannot be removed either, and there is nobody to tell.
        let _ = fs::set_permissions(folder, fs::Permissions::from_mode(0o700));
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                open_up(&entry.path());
            }
        }
    }
    if fs::remove_dir_all(root).is_err()
        && fs::symlink_metadata(root).is_ok_and(|root| root.is_dir())
    {
        open_up(root);
        let _ = fs::remove_dir_all(root);
    }
}
