//! Files that the CLI writes: checked before a run, and replaced in one step after it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use nix::unistd::{AccessFlags, access};

use super::inputs::Inputs;
use crate::sandbox::paths::folder_of;
use crate::sandbox::write_atomically;

/// A path that could be written when it was checked.
pub(super) struct Destination {
    /// As the user gave it.
    pub path: PathBuf,
    /// With links resolved, so that a link is written through and not replaced.
    target: PathBuf,
    /// A device, a pipe or an open descriptor, which cannot be replaced.
    stream: bool,
}

impl Destination {
    /// The file behind `--output`, which may be none of the command's inputs.
    pub fn output(path: &Path, inputs: &Inputs) -> anyhow::Result<Self> {
        let file =
            Self::resolve(path).with_context(|| format!("cannot write {}", path.display()))?;
        if !file.stream {
            spare(inputs, "--output", path)?;
        }
        Ok(file)
    }

    /// The file that `--bless` writes, which may be no other input. Its folder is made if need be.
    pub fn baseline(path: &Path, inputs: &Inputs) -> anyhow::Result<Self> {
        spare(inputs, "--baseline", path)?;
        let file = fs::create_dir_all(folder_of(path)).and_then(|()| Self::resolve(path));
        file.with_context(|| format!("cannot write {}", path.display()))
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
    pub fn write(&self, text: &str) -> anyhow::Result<()> {
        if !self.stream {
            return Ok(write_atomically(&self.path, text.as_bytes())?);
        }
        let stream = File::options().append(true).open(&self.target);
        let written = stream.and_then(|mut stream| stream.write_all(text.as_bytes()));
        written.with_context(|| format!("cannot write {}", self.path.display()))
    }
}

/// Fails if writing to `path`, which `flag` gave, would overwrite an input.
fn spare(inputs: &Inputs, flag: &str, path: &Path) -> anyhow::Result<()> {
    match inputs.at(path) {
        Some(what) => {
            bail!("`{flag} {}` would overwrite {what}; name another file", path.display())
        }
        None => Ok(()),
    }
}

/// `/dev/stdout` looks like a plain file when the shell has redirected it to one.
fn is_descriptor(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"].iter().any(|d| path.starts_with(d))
}
