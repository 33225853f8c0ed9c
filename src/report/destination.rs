//! Files that results are written to: checked before a run, and replaced in one step after it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use nix::unistd::{AccessFlags, access};

use super::inputs::Inputs;
use crate::sandbox::paths::folder_of;
use crate::sandbox::{SandboxError, write_atomically};

/// A file that cannot be written.
#[derive(Debug, thiserror::Error)]
pub(crate) enum WriteError {
    #[error("cannot write {}: {cause}", path.display())]
    Unusable { path: PathBuf, cause: io::Error },
    #[error("`{option}{}` would overwrite {what}; name another file", path.display())]
    Overwrites { option: &'static str, path: PathBuf, what: &'static str },
    #[error(transparent)]
    Replacing(#[from] SandboxError),
}

/// A path that could be written when it was checked.
pub(crate) struct Destination {
    /// As the user gave it.
    pub path: PathBuf,
    /// With links resolved, so that a link is written through and not replaced.
    target: PathBuf,
    /// A device, a pipe or an open descriptor, which cannot be replaced.
    stream: bool,
}

impl Destination {
    /// The file behind `--output`.
    pub fn output(path: &Path, inputs: &Inputs) -> Result<Self, WriteError> {
        Self::named_by("--output ", path, inputs)
    }

    /// A file that may be none of the inputs. `option` is what the user wrote ahead of its path.
    pub fn named_by(
        option: &'static str,
        path: &Path,
        inputs: &Inputs,
    ) -> Result<Self, WriteError> {
        let file = Self::resolve(path).map_err(unusable(path))?;
        if !file.stream {
            spare(inputs, option, path)?;
        }
        Ok(file)
    }

    /// Such a file, whose folder is made if need be.
    pub fn with_folder(
        option: &'static str,
        path: &Path,
        inputs: &Inputs,
    ) -> Result<Self, WriteError> {
        spare(inputs, option, path)?;
        let file = fs::create_dir_all(folder_of(path)).and_then(|()| Self::resolve(path));
        file.map_err(unusable(path))
    }

    fn resolve(path: &Path) -> io::Result<Self> {
        let target = match fs::metadata(path) {
            Ok(found) if found.is_dir() => return Err(io::Error::other("it is a folder")),
            Ok(found) if !found.is_file() || is_descriptor(path) => {
                return Ok(Self { path: path.into(), target: path.into(), stream: true });
            }
            Ok(_) => {
                access(path, AccessFlags::W_OK)?;
                path.canonicalize()?
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let name = path.file_name().filter(|_| !path.to_string_lossy().ends_with('/'));
                let name = name.ok_or_else(|| io::Error::other("it names no file"))?;
                let folder = folder_of(path).canonicalize().map_err(|cause| {
                    io::Error::other(format!("the folder {}: {cause}", folder_of(path).display()))
                })?;
                folder.join(name)
            }
            Err(error) => return Err(error),
        };
        tempfile::tempfile_in(folder_of(&target))?;
        Ok(Self { path: path.into(), target, stream: false })
    }

    /// Keeps other hookproof processes from updating the file while the result lives.
    pub fn lock(&self) -> Option<File> {
        // The folder is locked because the file is replaced. Some file systems have no locks.
        File::open(folder_of(&self.target)).ok().filter(|folder| folder.lock().is_ok())
    }

    /// A reader sees the old text or the new, never a part.
    pub fn write(&self, text: &str) -> Result<(), WriteError> {
        if !self.stream {
            return Ok(write_atomically(&self.path, text.as_bytes())?);
        }
        let stream = File::options().append(true).open(&self.target);
        let written = stream.and_then(|mut stream| stream.write_all(text.as_bytes()));
        written.map_err(unusable(&self.path))
    }
}

fn unusable(path: &Path) -> impl FnOnce(io::Error) -> WriteError {
    move |cause| WriteError::Unusable { path: path.into(), cause }
}

/// Fails if writing to `path` would overwrite an input.
fn spare(inputs: &Inputs, option: &'static str, path: &Path) -> Result<(), WriteError> {
    match inputs.at(path) {
        Some(what) => Err(WriteError::Overwrites { option, path: path.into(), what }),
        None => Ok(()),
    }
}

/// `/dev/stdout` looks like a plain file when the shell has redirected it to one.
fn is_descriptor(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"].iter().any(|d| path.starts_with(d))
}
