//! A project that `setup` made: its layout, the switch from act to act, and its removal.

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::setup::read_config;
use super::state::{Merged, State};
use super::{RunbookError, bad_config, describe, entries, refused};
use crate::agent::Manifest;
use crate::contract::Check;
use crate::contract::source::{FILE_LIMIT, read_bounded};
use crate::engine::Description;
use crate::sandbox::{SandboxError, failed_to, write_atomically};

/// hookproof's own folder in the project.
pub(super) const OWN: &str = ".hookproof";

/// The journal's line for a command of the second terminal.
pub(super) const STEP: &str = "step";

pub(super) fn record(root: &Path) -> PathBuf {
    root.join(OWN).join("runbook.json")
}

pub(super) fn dispatcher(root: &Path) -> PathBuf {
    root.join(OWN).join("hooks/dispatch.sh")
}

/// Holds the number of the act whose hooks are on.
pub(super) fn current(root: &Path) -> PathBuf {
    root.join(OWN).join("current")
}

/// The files that each act starts with.
pub(super) fn start(root: &Path) -> PathBuf {
    root.join(OWN).join("start")
}

pub(super) fn journal(root: &Path, act: usize) -> PathBuf {
    root.join(OWN).join(format!("acts/{act}"))
}

/// Whether an entry of the project's root stays in place from act to act.
pub(super) fn is_fixed(name: &OsStr, engine: &Description) -> bool {
    name == OWN
        || name == ".git"
        || Path::new(&engine.dialect.spec.config.project).starts_with(name)
}

pub(crate) struct Folder {
    pub(super) state: State,
    pub(super) engine: Description,
}

impl Folder {
    pub fn open(dir: &Path) -> Result<Self, RunbookError> {
        let state = read_state(dir)?;
        let engine = describe(&Manifest::load(&state.manifest)?)?;
        Ok(Self { state, engine })
    }

    pub fn root(&self) -> &Path {
        &self.state.root
    }

    /// The user's own config, if entries were merged into it.
    pub fn user_config(&self) -> Option<&Path> {
        self.state.user_config.as_ref().map(|merged| merged.path.as_path())
    }

    /// A built-in agent's name, or a manifest's path.
    pub fn manifest(&self) -> &str {
        &self.state.manifest
    }

    /// The files and folders that the acts are played from and judged by.
    pub fn evidence(&self) -> Vec<PathBuf> {
        let root = self.root();
        let mut paths = vec![root.join(OWN), root.join(&self.engine.dialect.spec.config.project)];
        paths.extend(self.user_config().map(Path::to_owned));
        let start = start(root);
        let first_files = walkdir::WalkDir::new(&start).into_iter().flatten();
        for file in first_files.filter(|entry| !entry.file_type().is_dir()) {
            paths.extend(file.path().strip_prefix(&start).map(|name| root.join(name)));
        }
        for staged in &self.state.acts {
            paths.extend(staged.act.files.keys().map(|name| root.join(name)));
            for check in staged.act.case.expand(&staged.values).checks() {
                if let Check::File(check) = check {
                    paths.push(root.join(&check.file));
                }
            }
        }
        paths
    }

    pub(super) fn current_act(&self) -> Option<usize> {
        let number = fs::read_to_string(current(self.root())).ok()?.trim().parse().ok();
        number.filter(|number| (1..=self.state.acts.len()).contains(number))
    }

    /// Where an act's files are: in the project until another act begins.
    pub(super) fn files_of(&self, act: usize) -> PathBuf {
        match self.current_act() == Some(act) {
            true => self.root().to_owned(),
            false => journal(self.root(), act).join("files"),
        }
    }

    pub(super) fn events(&self, act: usize) -> Result<String, RunbookError> {
        let path = journal(self.root(), act).join("events");
        let bytes = read_bounded(&path, FILE_LIMIT).map_err(failed_to("read", &path))?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The folders of an act's earlier tries, and then those of tries yet to come.
    pub(super) fn tries(&self, act: usize) -> impl Iterator<Item = PathBuf> {
        (1..).map(move |count| self.root().join(OWN).join(format!("earlier/{act}-{count}")))
    }

    /// Where the next attempt at an act that is set aside will go.
    fn next_try(&self, act: usize) -> PathBuf {
        self.tries(act).find(|path| !path.exists()).expect("`tries` never ends")
    }

    /// Ends the current act, and gives this one fresh files and an empty journal. Nothing is
    /// deleted. Returns the act's name.
    pub fn begin(&self, act: usize) -> Result<String, RunbookError> {
        let (root, count) = (self.root(), self.state.acts.len());
        let staged = act.checked_sub(1).and_then(|index| self.state.acts.get(index));
        let staged = staged.ok_or_else(|| refused(root, format!("has acts 1 to {count} only")))?;
        let shelf = match self.current_act() {
            Some(ended) => journal(root, ended).join("files"),
            None => self.next_try(0),
        };
        write_atomically(&current(root), b"")?;
        for entry in fs::read_dir(root).map_err(failed_to("read", root))? {
            let name = entry.map_err(failed_to("read", root))?.file_name();
            if !is_fixed(&name, &self.engine) {
                move_to(&root.join(&name), &shelf.join(&name))?;
            }
        }
        let journal = journal(root, act);
        if journal.exists() {
            move_to(&journal, &self.next_try(act))?;
        }
        copy_tree(&start(root), root, |_| false)?;
        let files = staged.act.files.iter().map(|(name, text)| (root.join(name), text.as_str()));
        for (path, text) in files.chain([(journal.join("events"), "")]) {
            make_parent(&path)?;
            if path.ancestors().take_while(|path| *path != root).any(Path::is_symlink) {
                return Err(refused(&path, "lies behind a link, so it is not written to"));
            }
            fs::write(&path, text).map_err(failed_to("write", &path))?;
        }
        write_atomically(&current(root), format!("{act}\n").as_bytes())?;
        Ok(staged.act.result.name())
    }

    /// Runs the current act's next command and notes that in its journal. Returns the command.
    pub fn step(&self) -> Result<&str, RunbookError> {
        let root = self.root();
        let act = self.current_act();
        let act = act.ok_or_else(|| refused(root, "has no current act; run `runbook begin`"))?;
        let taken = self.events(act)?.lines().filter(|line| *line == STEP).count();
        let command = self.state.acts[act - 1].act.commands().nth(taken);
        let command =
            command.ok_or_else(|| refused(root, format!("has no step left in act {act}")))?;
        let status = Command::new("/bin/sh").args(["-c", command]).current_dir(root).status();
        if !status.map_err(failed_to("start a shell in", root))?.success() {
            return Err(refused(root, format!("is as it was: `{command}` failed")));
        }
        let path = journal(root, act).join("events");
        let events = fs::File::options().append(true).open(&path);
        events.and_then(|mut file| writeln!(file, "{STEP}")).map_err(failed_to("write", &path))?;
        Ok(command)
    }

    /// Removes the entries that `setup` merged, then the folder. Returns the config it changed.
    pub fn tear_down(dir: &Path) -> Result<Option<PathBuf>, RunbookError> {
        let State { root, user_config, .. } = read_state(dir)?;
        if let Some(merged) = &user_config {
            unmerge(merged, &root)?;
        }
        fs::remove_dir_all(&root).map_err(failed_to("remove", &root))?;
        Ok(user_config.map(|merged| merged.path))
    }
}

fn read_state(dir: &Path) -> Result<State, RunbookError> {
    if !record(dir).exists() {
        return Err(refused(dir, "is not a folder that `hookproof runbook setup` made"));
    }
    let state = State::read(&record(dir))?;
    if dir.canonicalize().map_err(failed_to("resolve", dir))? != state.root {
        let root = state.root.display();
        return Err(refused(dir, format!("was set up as `{root}`, where its hooks point")));
    }
    Ok(state)
}

fn unmerge(merged: &Merged, root: &Path) -> Result<(), RunbookError> {
    let Merged { path, entries, new_keys, new_file } = merged;
    let Some(old) = read_config(path)? else { return Ok(()) };
    let text = entries::remove(&old, entries, new_keys).map_err(|cause| bad_config(path, cause))?;
    let ours = serde_json::Value::from(crate::sandbox::quote(&dispatcher(root).to_string_lossy()));
    if text.contains(ours.to_string().trim_matches('"')) {
        let cause = "holds an entry of this runbook that was edited; remove it, and try again";
        return Err(refused(path, cause));
    }
    if !*new_file {
        return Ok(write_atomically(path, text.as_bytes())?);
    }
    if text.split_whitespace().collect::<String>() == "{}" {
        return Ok(fs::remove_file(path).map_err(failed_to("remove", path))?);
    }
    // The user has added to our file, and a key such as `version` now serves their hooks too.
    let mut containers = new_keys.clone();
    containers
        .retain(|key| key.len() > 1 || entries[&key[0]].is_object() || entries[&key[0]].is_array());
    let text =
        entries::remove(&old, entries, &containers).map_err(|cause| bad_config(path, cause))?;
    Ok(write_atomically(path, text.as_bytes())?)
}

fn make_parent(path: &Path) -> Result<(), SandboxError> {
    let parent = path.parent().unwrap_or(path);
    fs::create_dir_all(parent).map_err(failed_to("make", parent))
}

fn move_to(from: &Path, to: &Path) -> Result<(), SandboxError> {
    make_parent(to)?;
    fs::rename(from, to).map_err(failed_to("move", from))
}

/// Copies files with their modes, and links as links.
pub(super) fn copy_tree(
    from: &Path,
    to: &Path,
    skip: impl Fn(&Path) -> bool,
) -> Result<(), SandboxError> {
    let walk = walkdir::WalkDir::new(from).into_iter();
    for entry in walk.filter_entry(|entry| entry.depth() == 0 || !skip(entry.path())) {
        let entry = entry.map_err(|cause| failed_to("read", from)(cause.into()))?;
        let (path, kind) = (entry.path(), entry.file_type());
        let target = to.join(path.strip_prefix(from).unwrap_or(path));
        let copied = if kind.is_dir() {
            fs::create_dir_all(&target)
        } else if kind.is_symlink() {
            fs::read_link(path).and_then(|link| std::os::unix::fs::symlink(link, &target))
        } else if kind.is_file() {
            fs::copy(path, &target).map(drop)
        } else {
            continue;
        };
        copied.map_err(failed_to("copy", path))?;
    }
    Ok(())
}
