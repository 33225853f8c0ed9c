//! Works out what confined hooks must be able to read outside their project: the user's
//! interpreters, installed dependencies, and what the config and the project's links name.

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use walkdir::WalkDir;

use super::file::TestFile;
use super::readers::Reader;
use crate::contract::source::SourceError;
use crate::reference::Reference;
use crate::run::workers::ProjectView;
use crate::sandbox::paths::{is_executable, is_system, link_target};
use crate::shell;

/// What a `bin` or `shims` folder needs beside it. The rest of a prefix such as `~/.local` or
/// `~/.cargo` may hold logins, and stays out.
const BESIDE_PROGRAMS: [&str; 8] =
    ["lib", "lib64", "libexec", "pyvenv.cfg", "version", "versions", "installs", "plugins"];

/// Finds out what a project's hooks need. With `stress_folder`, it makes a PATH without `jq` there.
pub(crate) fn view_of(
    project: &Path,
    file: &TestFile,
    readers: &[Reader],
    stress_folder: Option<&Path>,
) -> Result<ProjectView, SourceError> {
    let error = |cause: String| SourceError { file: file.name.clone(), place: None, cause };
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    let path = std::env::var("PATH").unwrap_or_else(|_| "/usr/bin:/bin".into());
    let path =
        path.split(':').filter(|folder| folder.starts_with('/')).collect::<Vec<_>>().join(":");
    let main_checkout_files = Reference::main_checkout_files(project);

    let mut reach = Reach::new(project, home.clone());
    reach.add_search_path(&path);
    reach.add_project();
    main_checkout_files.iter().for_each(|file| reach.add(file));
    commands(readers).chain(own_commands(file)).for_each(|command| reach.add_command(command));
    let mut view = ProjectView {
        root: project.to_owned(),
        env: file.env.clone(),
        readable: reach.into_paths(),
        main_checkout_files,
        ..ProjectView::default()
    };
    for (key, given) in [("readable", &file.readable), ("plugins", &file.plugins)] {
        for text in given {
            let in_home = text.strip_prefix("~/").zip(home.as_ref());
            let full = in_home.map_or_else(|| project.join(text), |(rest, home)| home.join(rest));
            let real = full
                .canonicalize()
                .map_err(|cause| error(format!("`{key}` names `{text}`: {cause}")))?;
            view.home_links.extend(in_home.map(|(rest, _)| (rest.into(), real.clone())));
            view.plugins.extend((key == "plugins").then(|| real.clone()));
            view.readable.extend(Some(real).filter(|real| !real.starts_with(project)));
        }
    }
    for plugin in &mut view.plugins {
        if !plugin.is_dir() {
            return Err(error(format!(
                "`plugins` names `{}`, which is no folder",
                plugin.display()
            )));
        }
        *plugin = plugin.strip_prefix(project).unwrap_or(plugin).to_owned();
    }
    view.home =
        file.home.as_ref().map(|text| home_folder(project, text)).transpose().map_err(error)?;
    if let Some(folder) = stress_folder {
        let without_jq = path_without("jq", &path, folder);
        view.path_without_jq =
            Some(without_jq.map_err(|cause| error(format!("cannot hide jq: {cause}")))?);
        view.readable.push(folder.to_owned());
    }
    Ok(ProjectView { path, ..view })
}

/// The folder that `home` names, from the project's root. One outside could hold the user's logins.
fn home_folder(project: &Path, text: &str) -> Result<PathBuf, String> {
    let real = project.join(text).canonicalize();
    let real = real.map_err(|cause| format!("`home` names `{text}`: {cause}"))?;
    match real.strip_prefix(project) {
        Ok(inside) if real.is_dir() => Ok(inside.to_owned()),
        _ => Err(format!("`home` names `{text}`, which is no folder of the project")),
    }
}

/// The user's files outside the project that a hook or the test file names in full. Where nothing
/// confines the hooks, no copy can stand in for those.
pub(crate) fn named_ways_out(project: &Path, file: &TestFile, readers: &[Reader]) -> Vec<String> {
    let is_outside = |path: &&str| {
        let path = Path::new(path);
        // A pattern such as `/secret/` is no path, and its folder does not exist.
        let is_real = path.ancestors().take(2).any(|part| part.parent().is_some() && part.exists());
        path.is_absolute() && is_real && !path.starts_with(project) && !is_system(path)
    };
    let mut ways = BTreeSet::new();
    for path in file.readable.iter().map(String::as_str).filter(is_outside) {
        ways.insert(format!("`readable` lists `{path}`"));
    }
    for command in commands(readers).flat_map(shell::split) {
        let words = command.words.iter().filter_map(shell::Word::literal);
        let paths = words.map(|word| word.rsplit(['=', '>', '<']).next().unwrap_or(word));
        ways.extend(paths.filter(is_outside).map(|path| format!("a hook names `{path}`")));
    }
    for command in own_commands(file).flat_map(shell::split) {
        let paths = command.words.iter().filter_map(shell::Word::literal).filter(is_outside);
        ways.extend(paths.map(|path| format!("a `setup` or a service names `{path}`")));
    }
    ways.into_iter().collect()
}

fn commands(readers: &[Reader]) -> impl Iterator<Item = &str> {
    let hooks = readers.iter().flat_map(|reader| &reader.loaded.hooks);
    hooks.map(|hook| hook.configured.command.as_str())
}

/// The commands of the test file that really run.
fn own_commands(file: &TestFile) -> impl Iterator<Item = &str> {
    let setups = file.tests.iter().filter_map(|test| test.setup.as_ref());
    file.services.iter().chain(setups).map(String::as_str)
}

struct Reach<'a> {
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
        let pointer = crate::contract::source::read_bounded(&self.project.join(".git"), 1 << 16);
        let pointer = String::from_utf8(pointer.unwrap_or_default()).unwrap_or_default();
        if let Some(git) = pointer.trim().strip_prefix("gitdir: ").map(|p| self.project.join(p)) {
            self.add(git.ancestors().find(|part| part.ends_with(".git")).unwrap_or(&git));
        }
    }
}

/// A PATH with everything but one program. Each folder that holds it is replaced by a folder of
/// links below `scratch`.
fn path_without(program: &str, path: &str, scratch: &Path) -> io::Result<String> {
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
