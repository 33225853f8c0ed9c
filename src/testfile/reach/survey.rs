//! Collects the programs and files outside a checkout that its hooks are likely to load.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use nix::unistd::{AccessFlags, access, getegid, geteuid};
use walkdir::WalkDir;

use crate::sandbox::paths::{folder_of, holds_programs, is_executable, is_system, link_target};

/// What a `bin` or `shims` folder needs beside it. The rest of a prefix such as `~/.local` or
/// `~/.cargo` may hold logins, and stays out.
const BESIDE_PROGRAMS: [&str; 10] = [
    "lib",
    "lib64",
    "libexec",
    "pyvenv.cfg",
    "version",
    "versions",
    "installs",
    "plugins",
    "opt",
    "Cellar",
];

/// The most links that are followed from one program.
const HOPS: usize = 16;

pub(super) struct Survey<'a> {
    checkout: &'a Path,
    paths: BTreeSet<PathBuf>,
    /// The folders whose surroundings have been added.
    visited: BTreeSet<PathBuf>,
    /// Something in the project is writable, but has another user or group.
    pub found_others_files: bool,
}

/// Whether showing this folder would undo the confinement.
pub(super) fn is_too_wide(real: &Path) -> bool {
    let private = [std::env::temp_dir(), "/tmp".into(), "/var/run".into()];
    let mut private = private.into_iter().chain(std::env::home_dir());
    private.any(|inner| inner.canonicalize().unwrap_or(inner).starts_with(real))
}

/// A confinement knows one user and one group. There, git distrusts a folder of any other user,
/// and nothing of another user or group can be written.
pub(super) fn is_anothers(path: &Path, entry: &fs::Metadata) -> bool {
    let is_ours = entry.uid() == geteuid().as_raw() && entry.gid() == getegid().as_raw();
    !is_ours && (path.ends_with(".git") || access(path, AccessFlags::W_OK).is_ok())
}

impl<'a> Survey<'a> {
    pub fn new(checkout: &'a Path) -> Self {
        Self {
            checkout,
            paths: BTreeSet::new(),
            visited: BTreeSet::new(),
            found_others_files: false,
        }
    }

    pub fn into_paths(self) -> Vec<PathBuf> {
        self.paths.into_iter().collect()
    }

    /// Adds a file or folder, unless it is so wide that it would undo the confinement.
    pub fn add(&mut self, path: &Path) {
        let Ok(real) = path.canonicalize() else { return };
        let is_wanted = match is_system(&real) {
            // A link into the system's folders, as a Nix profile is, has to be made again.
            true => holds_programs(&real) && !holds_programs(path),
            false => {
                !real.starts_with(self.checkout)
                    && !self.checkout.starts_with(&real)
                    && !is_too_wide(&real)
            }
        };
        // A socket would be a way out.
        if is_wanted && (real.is_file() || real.is_dir()) && path.to_str().is_some() {
            self.paths.insert(path.to_owned());
        }
    }

    /// Adds a program or script, with what it is likely to load.
    pub fn add_program(&mut self, path: &Path) {
        let Ok(real) = path.canonicalize() else { return };
        let hops = std::iter::successors(Some(path.to_owned()), |hop| link_target(hop).ok());
        for hop in hops.take(HOPS).chain([real.clone()]) {
            self.add_around(if real.is_dir() { &hop } else { folder_of(&hop) });
        }
        self.add(path);
    }

    fn add_around(&mut self, folder: &Path) {
        if holds_programs(folder) || !self.visited.insert(folder.to_owned()) {
            return;
        }
        let modules = folder.ancestors().filter(|part| part.ends_with("node_modules")).last();
        self.add(modules.unwrap_or(folder));
        if folder.ends_with("bin") || folder.ends_with("shims") {
            BESIDE_PROGRAMS.iter().for_each(|name| self.add(&folder.with_file_name(name)));
        }
        // A virtual environment, such as uv and pipx make for each tool, borrows its Python.
        if folder.with_file_name("pyvenv.cfg").exists() {
            self.add_program(&folder.join("python"));
        }
    }

    pub fn add_search_path(&mut self, path: &str) {
        for folder in path.split(':').map(Path::new) {
            if holds_programs(folder) && !folder.starts_with("/usr/local") {
                continue;
            }
            self.add_around(folder);
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                if entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
                    self.add_program(&entry.path());
                }
            }
        }
    }

    /// Adds the files that a hook's command line names in full.
    pub fn add_command(&mut self, command: &str) {
        let words = shlex::split(command).unwrap_or_default();
        for path in words.iter().map(Path::new).filter(|path| path.is_absolute() && path.is_file())
        {
            self.add_program(path);
        }
    }

    /// Adds the targets of the project's links, and what a workspace has installed above it.
    pub fn add_project(&mut self, project: &Path) {
        let walk = WalkDir::new(project).into_iter().filter_entry(|e| e.file_name() != ".git");
        for entry in walk.flatten() {
            if entry.path_is_symlink() {
                self.add_target_of(entry.path());
            } else if !self.found_others_files {
                self.found_others_files =
                    entry.metadata().is_ok_and(|metadata| is_anothers(entry.path(), &metadata));
            }
        }
        for above in project.ancestors().skip(1) {
            self.add(&above.join("node_modules"));
            if above.starts_with(self.checkout) {
                self.add_program(&above.join(".venv/bin/python"));
            }
        }
    }

    fn add_target_of(&mut self, link: &Path) {
        match link_target(link) {
            Ok(target) if target.starts_with(self.checkout) => {}
            Ok(target) if is_executable(&target) => self.add_program(&target),
            Ok(target) => self.add(&target),
            Err(_) => {}
        }
    }
}
