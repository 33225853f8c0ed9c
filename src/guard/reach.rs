//! Works out what confined hooks must be able to read outside their project: the user's
//! interpreters, installed dependencies, and what the config and the project's links name.

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use walkdir::WalkDir;

use crate::sandbox::paths::{folder_of, is_executable, normalised};

/// What a `bin` or `shims` folder needs beside it. The rest of a prefix such as `~/.local` or
/// `~/.cargo` may hold logins, and stays out.
const BESIDE_PROGRAMS: [&str; 8] =
    ["lib", "lib64", "libexec", "pyvenv.cfg", "version", "versions", "installs", "plugins"];

/// Always visible, or never to be.
const SYSTEM: [&str; 10] =
    ["/usr", "/bin", "/sbin", "/lib", "/nix/store", "/proc", "/sys", "/dev", "/run", "/var/run"];

pub(super) struct Reach<'a> {
    project: &'a Path,
    home: Option<PathBuf>,
    paths: BTreeSet<PathBuf>,
}

impl<'a> Reach<'a> {
    pub fn new(project: &'a Path, home: Option<PathBuf>) -> Self {
        Self { project, home, paths: BTreeSet::new() }
    }

    pub fn into_paths(self) -> Vec<PathBuf> {
        self.paths.into_iter().collect()
    }

    /// Adds a file or folder, unless it is so wide that it would undo the confinement.
    pub fn add(&mut self, path: &Path) {
        let Ok(real) = path.canonicalize() else { return };
        let holds = |inner: &Path| inner.starts_with(&real);
        let wide = holds(self.project)
            || holds(&std::env::temp_dir())
            || holds(Path::new("/tmp"))
            || holds(Path::new("/var/run"))
            || self.home.as_deref().is_some_and(holds);
        let given = real.starts_with(self.project) || is_system(&real);
        // A socket would be a way out.
        if !wide && !given && (real.is_file() || real.is_dir()) && path.to_str().is_some() {
            self.paths.insert(path.to_owned());
        }
    }

    /// Adds a program or script, with what it is likely to load.
    pub fn add_program(&mut self, path: &Path) {
        let Ok(real) = path.canonicalize() else { return };
        for path in [path, &real] {
            self.add_around(if real.is_dir() { path } else { path.parent().unwrap_or(path) });
        }
        self.add(path);
    }

    fn add_around(&mut self, folder: &Path) {
        let modules = folder.ancestors().filter(|part| part.ends_with("node_modules")).last();
        self.add(modules.unwrap_or(folder));
        if folder.ends_with("bin") || folder.ends_with("shims") {
            BESIDE_PROGRAMS.iter().for_each(|name| self.add(&folder.with_file_name(name)));
        }
    }

    pub fn add_search_path(&mut self, path: &str) {
        for folder in path.split(':').map(Path::new).filter(|folder| !is_system(folder)) {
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

    /// Adds the targets of the project's links, a workspace's packages and a worktree's repository.
    pub fn add_project(&mut self) {
        let walk = WalkDir::new(self.project).into_iter().filter_entry(|e| e.file_name() != ".git");
        for link in walk.flatten().filter(walkdir::DirEntry::path_is_symlink) {
            match link_target(link.path()) {
                Ok(target) if target.starts_with(self.project) => {}
                Ok(target) if is_executable(&target) => self.add_program(&target),
                Ok(target) => self.add(&target),
                Err(_) => {}
            }
        }
        self.project.ancestors().skip(1).for_each(|above| self.add(&above.join("node_modules")));
        crate::reference::Reference::main_checkout_files(self.project)
            .iter()
            .for_each(|file| self.add(file));
        let pointer = crate::contract::source::read_bounded(&self.project.join(".git"), 1 << 16);
        let pointer = String::from_utf8(pointer.unwrap_or_default()).unwrap_or_default();
        if let Some(git) = pointer.trim().strip_prefix("gitdir: ").map(|p| self.project.join(p)) {
            self.add(git.ancestors().find(|part| part.ends_with(".git")).unwrap_or(&git));
        }
    }
}

fn is_system(path: &Path) -> bool {
    SYSTEM.iter().any(|tree| path.starts_with(tree))
}

/// Where a link points, as a full path, without following any further link.
pub(super) fn link_target(link: &Path) -> io::Result<PathBuf> {
    Ok(normalised(&folder_of(link).join(fs::read_link(link)?)))
}

/// A PATH with everything but one program. Each folder that holds it is replaced by a folder of
/// links below `scratch`.
pub(super) fn path_without(program: &str, path: &str, scratch: &Path) -> io::Result<String> {
    let mut folders = Vec::new();
    for (index, folder) in path.split(':').enumerate() {
        if !Path::new(folder).join(program).exists() {
            folders.push(folder.to_owned());
            continue;
        }
        let stand_in = scratch.join(index.to_string());
        fs::create_dir_all(&stand_in)?;
        for entry in fs::read_dir(folder)?.flatten().filter(|entry| entry.file_name() != program) {
            symlink(entry.path(), stand_in.join(entry.file_name()))?;
        }
        folders.push(stand_in.display().to_string());
    }
    Ok(folders.join(":"))
}
