//! Copies a checkout for hooks that nothing confines, and points what leads out of it at copies.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::{copy_file, copy_tree, link_in_copy};
use crate::sandbox::files::check_runnable;
use crate::sandbox::git::{self, Repository};
use crate::sandbox::paths::{is_executable, is_system, link_target, normalised};
use crate::sandbox::{SandboxError, failed_to};

/// The most bytes and entries of one tree outside the project that are copied along with it.
const OUTSIDE_BYTES: u64 = 64 << 20;
const OUTSIDE_ENTRIES: usize = 10_000;
/// A larger file is no script or config, so the project's path is not looked for in it.
const TEXT_LIMIT: u64 = 256 << 10;

/// What a workspace installs above its packages, and git ignores.
const INSTALLED: [&str; 2] = ["node_modules", ".venv"];

/// The part of a checkout that is copied: all of the project, and of the rest what git lists.
pub(crate) struct Wanted {
    trees: BTreeSet<PathBuf>,
    /// The folders on the way to those.
    above: BTreeSet<PathBuf>,
}

impl Wanted {
    pub fn of(project: &Path, checkout: &Path, search_path: &str) -> Self {
        let mut trees = BTreeSet::from([project.to_owned(), checkout.join(".git")]);
        if project != checkout {
            trees.extend(git::listed_files(checkout, search_path));
            for folder in project.ancestors().take_while(|folder| folder.starts_with(checkout)) {
                trees.extend(INSTALLED.map(|name| folder.join(name)));
            }
        }
        let above = trees.iter().flat_map(|tree| tree.ancestors().skip(1));
        Self { above: above.map(Path::to_owned).collect(), trees }
    }

    fn holds(&self, path: &Path) -> bool {
        self.above.contains(path) || path.ancestors().any(|tree| self.trees.contains(tree))
    }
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
    /// `to` lies at or below a folder `copy` that is this copy's own. Files that are there stay,
    /// so a second call only puts back what has been removed.
    pub fn make(from: &Path, to: &Path, wanted: &Wanted) -> Result<Self, SandboxError> {
        let folder = to.ancestors().find(|part| part.ends_with("copy")).unwrap_or(to).to_owned();
        let (from, to) = (from.to_owned(), to.to_owned());
        let mut copy = Self { from, to, folder, mirrored: BTreeSet::new(), ways_out: Vec::new() };
        let (from, to, alias) = (copy.from.clone(), copy.to.clone(), copy.alias());
        let git = from.join(".git");
        let has_own_objects = !git.is_symlink() && git.join("objects").is_dir();
        let objects = has_own_objects.then(|| git.join("objects"));
        copy.copy(&from, &to, |path| !wanted.holds(path) || objects.as_deref() == Some(path))?;
        if has_own_objects {
            borrow_objects(&git, &to.join(".git")).map_err(failed_to("copy", &git))?;
        }
        if alias != to && !alias.is_symlink() {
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
            if entry.path_is_symlink() {
                self.copy_link(entry.path(), target)
            } else if entry.file_name() == ".git" {
                self.copy_git_pointer(entry.path(), target)
            } else if target.symlink_metadata().is_ok() {
                // An earlier call has brought it.
                Ok(())
            } else {
                self.copy_file(entry, target)
            }
        })
    }

    fn copy_link(&mut self, link: &Path, target: &Path) -> io::Result<()> {
        let next = link_target(link)?;
        let leads_to = match link.starts_with(&self.from) && next.starts_with(&self.from) {
            true => link_in_copy(link, &self.from, &self.to)?,
            false => self.redirect(&next).map_err(io::Error::other)?,
        };
        if target.symlink_metadata().is_ok() { Ok(()) } else { symlink(leads_to, target) }
    }

    fn copy_file(&self, entry: &DirEntry, target: &Path) -> io::Result<()> {
        let size = copy_file(entry, target)?;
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
        let Some(repository) = Repository::at(pointer) else {
            return fs::copy(pointer, target).map(drop);
        };
        let copied = match repository.own.strip_prefix(&self.from) {
            Ok(inside) => self.to.join(inside),
            Err(_) => self.copy_repository(&repository, target)?,
        };
        fs::write(target, format!("gitdir: {}\n", copied.display()))
    }

    /// Copies a repository's refs, index and config.
    fn copy_repository(&mut self, repository: &Repository, pointer: &Path) -> io::Result<PathBuf> {
        let Repository { own: git, common } = repository;
        for folder in [common, git] {
            let left_out = ["objects", "lfs", "modules", "worktrees"].map(|name| folder.join(name));
            let mirror = self.mirror_of(folder);
            self.copy(folder, &mirror, |path| left_out.iter().any(|part| part == path))
                .map_err(io::Error::other)?;
            ["config", "config.worktree"]
                .iter()
                .try_for_each(|name| forget_worktree(&mirror.join(name)))?;
        }
        let (own, shared) = (self.mirror_of(git), self.mirror_of(common));
        borrow_objects(common, &shared)?;
        if own != shared {
            fs::write(own.join("commondir"), format!("{}\n", shared.display()))?;
            fs::write(own.join("gitdir"), format!("{}\n", pointer.display()))?;
        }
        Ok(own)
    }
}

/// Lets a copied repository read the real one's objects. Git writes new ones to the copy.
fn borrow_objects(real: &Path, copied: &Path) -> io::Result<()> {
    fs::create_dir_all(copied.join("objects/info"))?;
    fs::write(copied.join("objects/info/alternates"), format!("{}/objects\n", real.display()))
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
