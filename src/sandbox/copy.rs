//! Copies a project, where no overlay can stand in for it.

use std::collections::BTreeSet;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::files::check_runnable;
use super::paths::{folder_of, is_executable, is_system, link_target, normalised};
use super::{SandboxError, failed_to};

/// The most bytes and entries of one tree outside the project that are copied along with it.
const OUTSIDE_BYTES: u64 = 64 << 20;
const OUTSIDE_ENTRIES: usize = 10_000;
/// A larger file is no script or config, so the project's path is not looked for in it.
const TEXT_LIMIT: u64 = 256 << 10;

/// Copies files, folders and links. A link out of the project still leads where it did.
pub(crate) fn plain(from: &Path, to: &Path) -> Result<(), SandboxError> {
    copy_tree(
        from,
        to,
        |_| false,
        |entry, target| match entry.path_is_symlink() {
            true => symlink(link_in_copy(entry.path(), from, to)?, target),
            false => fs::copy(entry.path(), target).map(drop),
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

/// A copy for hooks that nothing confines. What would lead them back to the user's real files is
/// pointed at further copies: links, git's pointers to a repository, and the project's own path.
pub(crate) struct RedirectedCopy {
    from: PathBuf,
    to: PathBuf,
    /// Holds the copy and all that is redirected.
    folder: PathBuf,
    /// The trees outside the project that have been copied.
    mirrored: BTreeSet<PathBuf>,
    /// What could not be redirected, each with why.
    pub ways_out: Vec<String>,
}

impl RedirectedCopy {
    /// `to` lies at or below a folder `copy` that is this copy's own.
    pub fn make(from: &Path, to: &Path) -> Result<Self, SandboxError> {
        let folder = to.ancestors().find(|part| part.ends_with("copy")).unwrap_or(to).to_owned();
        let (from, to) = (from.to_owned(), to.to_owned());
        let mut copy = Self { from, to, folder, mirrored: BTreeSet::new(), ways_out: Vec::new() };
        let (from, to, alias) = (copy.from.clone(), copy.to.clone(), copy.alias());
        copy.copy(&from, &to, |_| false)?;
        if alias != to {
            symlink(&to, &alias).map_err(failed_to("link", &alias))?;
        }
        Ok(copy)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// A path to the copy with no space in it, which can stand wherever the project's own did.
    fn alias(&self) -> PathBuf {
        self.folder.join("project")
    }

    /// A text with the copy's path in the place of the project's.
    pub fn respell(&self, text: &str) -> String {
        let (real, alias) = (self.from.to_string_lossy(), self.alias());
        let is_in_name = |c: char| c.is_alphanumeric() || "-_.".contains(c);
        let mut respelt = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once(&*real) {
            let is_other_path = before.ends_with(is_in_name) || after.starts_with(is_in_name);
            respelt += before;
            respelt += &if is_other_path { real.clone() } else { alias.to_string_lossy() };
            rest = after;
        }
        respelt + rest
    }

    /// The path to use in the place of a real one. That is the real one itself where it holds
    /// nothing of the user's, or where it cannot be copied.
    pub fn redirect(&mut self, path: &Path) -> Result<PathBuf, SandboxError> {
        let real = path.canonicalize().unwrap_or_else(|_| normalised(path));
        if let Ok(inside) = real.strip_prefix(&self.from) {
            return Ok(self.to.join(inside));
        }
        if is_system(&real) || is_compiled_program(&real) {
            return Ok(path.to_owned());
        }
        let mirror = self.mirror_of(&real);
        if self.mirrored.iter().any(|tree| real.starts_with(tree)) {
            return Ok(mirror);
        }
        if let Some(obstacle) = self.obstacle_to_copying(&real) {
            self.ways_out.push(format!("`{}` {obstacle}", path.display()));
            return Ok(path.to_owned());
        }
        self.mirrored.insert(real.clone());
        self.copy(&real, &mirror, |_| false)?;
        Ok(mirror)
    }

    fn mirror_of(&self, real: &Path) -> PathBuf {
        self.folder.join("outside").join(real.strip_prefix("/").unwrap_or(real))
    }

    fn obstacle_to_copying(&self, real: &Path) -> Option<&'static str> {
        if self.from.starts_with(real) || self.folder.starts_with(real) {
            return Some("holds the project or the temp folder");
        } else if real.exists() && !real.is_file() && !real.is_dir() {
            return Some("is not a file or a folder");
        }
        let entries: Vec<_> =
            WalkDir::new(real).into_iter().flatten().take(OUTSIDE_ENTRIES + 1).collect();
        let bytes: u64 =
            entries.iter().filter_map(|entry| entry.metadata().ok()).map(|file| file.len()).sum();
        (entries.len() > OUTSIDE_ENTRIES || bytes > OUTSIDE_BYTES).then_some("is too large to copy")
    }

    fn copy(
        &mut self,
        from: &Path,
        to: &Path,
        skip: impl Fn(&Path) -> bool,
    ) -> Result<(), SandboxError> {
        copy_tree(from, to, skip, |entry, target| {
            // An earlier, smaller tree may have brought it along.
            if target.symlink_metadata().is_ok() {
                Ok(())
            } else if entry.path_is_symlink() {
                self.copy_link(entry.path(), target)
            } else if entry.file_name() == ".git" {
                self.copy_git_pointer(entry.path(), target)
            } else {
                self.copy_file(entry, target)
            }
        })
    }

    fn copy_link(&mut self, link: &Path, target: &Path) -> io::Result<()> {
        let next = link_target(link)?;
        match link.starts_with(&self.from) && next.starts_with(&self.from) {
            true => symlink(link_in_copy(link, &self.from, &self.to)?, target),
            false => symlink(self.redirect(&next).map_err(io::Error::other)?, target),
        }
    }

    fn copy_file(&self, entry: &DirEntry, target: &Path) -> io::Result<()> {
        let size = fs::copy(entry.path(), target)?;
        if is_executable(entry.path()) && entry.metadata()?.mode() & 0o100 != 0 {
            check_runnable(target).map_err(io::Error::other)?;
        }
        let text = (size <= TEXT_LIMIT).then(|| fs::read_to_string(target).ok()).flatten();
        match text
            .filter(|text| text.contains(&*self.from.to_string_lossy()) && !text.contains('\0'))
        {
            Some(text) => overwrite(target, &self.respell(&text)),
            None => Ok(()),
        }
    }

    /// In a linked worktree or a submodule, `.git` is a file that names the real repository.
    fn copy_git_pointer(&mut self, pointer: &Path, target: &Path) -> io::Result<()> {
        let named = read_path(pointer, "gitdir: ").filter(|folder| folder.is_dir());
        let Some(git) = named else { return fs::copy(pointer, target).map(drop) };
        let copied = match git.strip_prefix(&self.from) {
            Ok(inside) => self.to.join(inside),
            Err(_) => self.copy_repository(&git, target)?,
        };
        fs::write(target, format!("gitdir: {}\n", copied.display()))
    }

    /// Copies a repository's refs, index and config. Its objects are only borrowed, and git writes
    /// new ones to the copy.
    fn copy_repository(&mut self, git: &Path, pointer: &Path) -> io::Result<PathBuf> {
        let common = read_path(&git.join("commondir"), "").unwrap_or_else(|| git.to_owned());
        for folder in [&common, git] {
            let left_out = ["objects", "lfs", "modules", "worktrees"].map(|name| folder.join(name));
            let mirror = self.mirror_of(folder);
            self.copy(folder, &mirror, |path| left_out.iter().any(|part| part == path))
                .map_err(io::Error::other)?;
            ["config", "config.worktree"]
                .iter()
                .try_for_each(|name| forget_worktree(&mirror.join(name)))?;
        }
        let (own, shared) = (self.mirror_of(git), self.mirror_of(&common));
        fs::create_dir_all(shared.join("objects/info"))?;
        fs::write(
            shared.join("objects/info/alternates"),
            format!("{}/objects\n", common.display()),
        )?;
        if own != shared {
            fs::write(own.join("commondir"), format!("{}\n", shared.display()))?;
            fs::write(own.join("gitdir"), format!("{}\n", pointer.display()))?;
        }
        Ok(own)
    }
}

/// The folder that one of git's small files names, after `prefix`.
fn read_path(file: &Path, prefix: &str) -> Option<PathBuf> {
    let text = fs::read_to_string(file).ok()?;
    folder_of(file).join(text.trim_end().strip_prefix(prefix)?).canonicalize().ok()
}

/// Without `core.worktree`, git works in the folder that points at the repository.
fn forget_worktree(config: &Path) -> io::Result<()> {
    let Ok(text) = fs::read_to_string(config) else { return Ok(()) };
    let kept = text.split_inclusive('\n').filter(|line| {
        !line.split('=').next().is_some_and(|key| key.trim().eq_ignore_ascii_case("worktree"))
    });
    overwrite(config, &kept.collect::<String>())
}

/// Replaces a file's text and keeps its mode, which may forbid writing.
fn overwrite(file: &Path, text: &str) -> io::Result<()> {
    let mode = file.metadata()?.permissions();
    fs::remove_file(file)?;
    fs::write(file, text)?;
    fs::set_permissions(file, mode)
}

/// Hooks run such a file and do not write to it, and a copy would lose its libraries.
fn is_compiled_program(path: &Path) -> bool {
    let mut start = Vec::new();
    is_executable(path)
        && fs::File::open(path).and_then(|file| file.take(64).read_to_end(&mut start)).is_ok()
        && start.contains(&0)
}

/// Changes with any write to the tree.
pub(crate) fn fingerprint(root: &Path) -> u64 {
    let mut hasher = DefaultHasher::new();
    for entry in WalkDir::new(root).into_iter().flatten() {
        let state = entry.metadata().map(|m| (m.len(), m.mode(), m.ctime(), m.ctime_nsec()));
        (entry.path(), state.ok()).hash(&mut hasher);
    }
    hasher.finish()
}
