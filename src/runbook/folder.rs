//! A project that `setup` made: its layout and its removal.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use super::setup::read_config;
use super::state::{Merged, Staged, State};
use super::{RunbookError, bad_config, describe, entries, refused};
use crate::agent::Manifest;
use crate::contract::source::{FILE_LIMIT, read_bounded};
use crate::engine::Description;
use crate::sandbox::{SandboxError, failed_to, write_atomically};

/// hookproof's own folder in the project.
pub(super) const OWN: &str = ".hookproof";

/// The journal's line for a step that is no prompt.
pub(super) const STEP: &str = "step";

/// In the journal of an act with a config of its own: the agent has used the shared one.
pub(super) const STALE: &str = "stale";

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

/// The config's folder and the repository as they were set up, for acts that change them.
pub(super) fn fixed(root: &Path) -> PathBuf {
    root.join(OWN).join("fixed")
}

pub(super) fn journal(root: &Path, act: usize) -> PathBuf {
    root.join(OWN).join(format!("acts/{act}"))
}

pub(super) fn events_in(journal: &Path) -> Result<String, RunbookError> {
    let path = journal.join("events");
    let bytes = read_bounded(&path, FILE_LIMIT).map_err(failed_to("read", &path))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Whether an entry of the project's root stays in place from act to act.
pub(super) fn is_fixed(name: &OsStr, engine: &Description) -> bool {
    name == OWN
        || name == ".git"
        || Path::new(&engine.dialect.spec.config.project).starts_with(name)
}

pub(crate) struct Folder {
    pub(super) state: State,
    pub(super) manifest: Manifest,
    pub(super) engine: Description,
}

impl Folder {
    pub fn open(dir: &Path) -> Result<Self, RunbookError> {
        let state = read_state(dir)?;
        let manifest = Manifest::load(&state.manifest)?;
        let engine = describe(&manifest)?;
        Ok(Self { state, manifest, engine })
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
            paths.extend(staged.checked_files().iter().map(|name| root.join(name)));
        }
        paths
    }

    pub fn act_count(&self) -> usize {
        self.state.acts.len()
    }

    pub(super) fn staged(&self, act: usize) -> Result<&Staged, RunbookError> {
        let staged = act.checked_sub(1).and_then(|index| self.state.acts.get(index));
        staged
            .ok_or_else(|| refused(self.root(), format!("has acts 1 to {} only", self.act_count())))
    }

    /// The act with which this one's session begins.
    pub fn first_of_sequence(&self, act: usize) -> usize {
        self.state.acts[..act].iter().rposition(|staged| !staged.act.follows).map_or(1, |at| at + 1)
    }

    pub fn current_act(&self) -> Option<usize> {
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
        events_in(&journal(self.root(), act))
    }

    /// The folders of an act's earlier tries, and then those of tries yet to come.
    pub(super) fn tries(&self, act: usize) -> impl Iterator<Item = PathBuf> {
        (1..).map(move |count| self.root().join(OWN).join(format!("earlier/{act}-{count}")))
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

pub(super) fn make_parent(path: &Path) -> Result<(), SandboxError> {
    let parent = path.parent().unwrap_or(path);
    fs::create_dir_all(parent).map_err(failed_to("make", parent))
}

pub(super) fn move_to(from: &Path, to: &Path) -> Result<(), SandboxError> {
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
