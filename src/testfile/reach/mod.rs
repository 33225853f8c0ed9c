//! Works out what confined hooks must be able to read outside their project: the user's
//! interpreters, installed dependencies, and what the config and the project's links name.

mod survey;
mod tools;

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use walkdir::{DirEntry, WalkDir};

use super::file::TestFile;
use super::readers::Reader;
use crate::contract::source::SourceError;
use crate::reference::Reference;
use crate::run::workers::ProjectView;
use crate::sandbox::git::{self, Repository};
use crate::sandbox::paths::{is_executable, is_special, is_system, normalised};
use crate::shell;
use survey::{Survey, is_anothers, is_too_wide};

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

    let checkout = checkout_of(project);
    let mut survey = Survey::new(checkout);
    survey.add_search_path(&path);
    survey.add_project(project);
    main_checkout_files.iter().for_each(|file| survey.add(file));
    commands(readers).chain(own_commands(file)).for_each(|command| survey.add_command(command));
    let mut view = ProjectView {
        root: project.to_owned(),
        checkout: checkout.to_owned(),
        has_others_files: survey.found_others_files,
        env: file.env.clone(),
        tool_links: home.as_deref().map_or(Vec::new(), tools::in_home),
        main_checkout_files,
        ..ProjectView::default()
    };
    view.tool_links.retain(|(_, real)| !is_too_wide(real));
    view.layered.extend(view.tool_links.iter().map(|(_, real)| real.clone()));
    add_repository(&mut view, &mut survey);
    for (key, given) in [("readable", &file.readable), ("plugins", &file.plugins)] {
        for text in given {
            let real = add_named(&mut view, text, home.as_deref())
                .map_err(|cause| error(format!("`{key}` names `{text}`: {cause}")))?;
            let programs = [real.clone(), real.join("bin/python")];
            programs.iter().filter(|path| is_executable(path)).for_each(|p| survey.add_program(p));
            view.plugins.extend((key == "plugins").then_some(real));
        }
    }
    view.home_links.sort();
    view.readable.extend(survey.into_paths());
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

/// The git checkout round a project, unless that is as wide as a HOME that is kept in git.
fn checkout_of(project: &Path) -> &Path {
    git::checkout_around(project).filter(|checkout| !is_too_wide(checkout)).unwrap_or(project)
}

/// Adds what git needs outside the checkout, as in a linked worktree, a submodule or a shared clone.
fn add_repository(view: &mut ProjectView, survey: &mut Survey) {
    let dot_git = view.checkout.join(".git");
    let Some(repository) = Repository::at(&dot_git) else { return };
    repository.borrowed_objects().iter().for_each(|objects| survey.add(objects));
    let Repository { own, common } = repository;
    for path in [&view.checkout, &dot_git, &own, &common] {
        view.has_others_files |= path.metadata().is_ok_and(|entry| is_anothers(path, &entry));
    }
    for folder in [common, own] {
        if !view.trees().any(|tree| folder.starts_with(tree)) && !is_too_wide(&folder) {
            view.repository.push(folder);
        }
    }
}

/// Shows what the test file names, and gives its real path.
fn add_named(view: &mut ProjectView, text: &str, home: Option<&Path>) -> io::Result<PathBuf> {
    let in_home = text.strip_prefix("~/").or((text == "~").then_some("")).zip(home);
    let full = in_home.map_or_else(|| view.root.join(text), |(rest, home)| home.join(rest));
    let real = full.canonicalize()?;
    if let Some((rest, home)) = in_home {
        if home.starts_with(normalised(&full)) {
            return Err(io::Error::other(
                "that is all of your HOME, with its logins; name what hooks need in it",
            ));
        }
        view.home_links.push((Path::new(rest).components().collect(), real.clone()));
    }
    if !real.starts_with(&view.checkout) {
        view.layered.extend((real.is_dir() || real.is_file()).then(|| real.clone()));
        // A layer would cut these off from the programs at their other end.
        let entries = WalkDir::new(&real).into_iter().flatten();
        let special = entries.filter(|entry| is_special(entry.file_type()));
        view.readable.extend(special.map(DirEntry::into_path));
    }
    Ok(real)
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
    let checkout = checkout_of(project);
    let is_outside = |path: &&str| {
        let path = Path::new(path);
        // A pattern such as `/secret/` is no path, and its folder does not exist.
        let is_real = path.ancestors().take(2).any(|part| part.parent().is_some() && part.exists());
        path.is_absolute() && is_real && !path.starts_with(checkout) && !is_system(path)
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
