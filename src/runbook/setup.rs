//! Makes the disposable project.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::folder::{self, Folder, OWN, copy_tree};
use super::state::{Merged, Staged, State};
use super::{Runbook, RunbookError, bad_config, entries, refused, surface};
use crate::contract::source::{FILE_LIMIT, FORMAT, read_bounded};
use crate::contract::template::{self, Values};
use crate::contract::{Answer, Scope};
use crate::dialect::HookEntry;
use crate::run::{Binding, Folders, plan};
use crate::sandbox::{Files, failed_to, quote, remove_tree, write_atomically};

/// What is not copied from a user's project.
const NOT_COPIED: [&str; 4] = [".git", OWN, "node_modules", "target"];

/// One entry of the shared config. Acts whose hooks have the same event and matcher share it, so
/// that there are few entries to trust, and few idle ones beside an act's own.
struct Slot {
    event: String,
    matcher: Option<String>,
    /// The command that it stands for, by act.
    commands: BTreeMap<usize, String>,
}

impl Slot {
    /// Its entry in the config, which starts the dispatcher with the slot's number.
    fn entry(&self, dispatcher: &Path, number: usize) -> HookEntry {
        HookEntry {
            event: self.event.clone(),
            matcher: self.matcher.clone(),
            command: format!("{} {number}", quote(&dispatcher.to_string_lossy())),
            ..HookEntry::default()
        }
    }
}

/// The index of a slot that fits a hook and that its act does not use yet. Adds one if need be.
fn free_slot(slots: &mut Vec<Slot>, hook: &Binding, act: usize) -> usize {
    let found = slots.iter().position(|slot| {
        slot.event == hook.event
            && slot.matcher == hook.matcher
            && !slot.commands.contains_key(&act)
    });
    found.unwrap_or_else(|| {
        let (event, matcher) = (hook.event.clone(), hook.matcher.clone());
        slots.push(Slot { event, matcher, commands: BTreeMap::new() });
        slots.len() - 1
    })
}

impl Runbook {
    /// `manifest` is what loads the manifest again. With a `home`, the entries go into the user's
    /// own config and not into the project's.
    pub fn set_up(
        &self,
        dir: &Path,
        manifest: String,
        version: String,
        home: Option<&Path>,
    ) -> Result<Folder, RunbookError> {
        let user_config = self.user_config(dir, home)?;
        let existed = match fs::read_dir(dir).map(|mut entries| entries.next().is_none()) {
            Ok(true) => true,
            Ok(false) => return Err(refused(dir, "is not empty; name a new folder")),
            Err(cause) if cause.kind() == ErrorKind::NotFound => false,
            Err(cause) => return Err(failed_to("read", dir)(cause).into()),
        };
        fs::create_dir_all(dir).map_err(failed_to("make", dir))?;
        // Hooks report their real folder, so checks need the real path.
        let root = dir.canonicalize().map_err(failed_to("resolve", dir))?;
        let state = State {
            format: FORMAT,
            root: root.clone(),
            manifest,
            version,
            surface: surface(&self.manifest),
            acts: Vec::new(),
            left_out: self.left_out.clone(),
            user_config: None,
        };
        if let Err(error) = self.fill(state, user_config) {
            // All that is in the folder is ours, and would only stand in the way of a second try.
            for entry in fs::read_dir(&root).into_iter().flatten().flatten() {
                let _ = fs::remove_file(entry.path());
                remove_tree(&entry.path());
            }
            if !existed {
                let _ = fs::remove_dir(&root);
            }
            return Err(error);
        }
        Folder::open(&root)
    }

    fn user_config(
        &self,
        dir: &Path,
        home: Option<&Path>,
    ) -> Result<Option<PathBuf>, RunbookError> {
        let dialect = &self.engine.dialect;
        let file = dialect.spec.config.user.as_ref().filter(|_| dialect.has_json_config());
        let cause = match (home, file) {
            (Some(home), Some(file)) => return Ok(Some(home.join(file))),
            (None, _) if !self.manifest.wording().user_config => return Ok(None),
            (None, _) => {
                "reads hooks only from your own config; add `--user-config` to merge the entries \
                 into it until teardown"
            }
            (Some(_), None) => "has no JSON config in your home folder; drop `--user-config`",
        };
        Err(refused(dir, format!("was not set up: {} {cause}", self.engine.name)))
    }

    fn fill(&self, mut state: State, user_config: Option<PathBuf>) -> Result<(), RunbookError> {
        let root = state.root.clone();
        self.check_path(&root)?;
        if let Some(source) = &self.source {
            copy_tree(source, &root, |path| {
                path == root || NOT_COPIED.iter().any(|name| path.ends_with(name))
            })?;
        }
        let (mut files, mut slots) = (Files::default(), Vec::new());
        for number in 1..=self.acts.len() {
            state.acts.push(self.stage(number, &root, &mut files, &mut slots)?);
        }
        let dispatcher = folder::dispatcher(&root);
        files.add(&dispatcher, self.dispatcher(&root, &slots));
        // Or an agent that shows the project's changes would list the whole journal.
        files.add(root.join(OWN).join(".gitignore"), "*\n");
        files.write()?;
        copy_tree(&root, &folder::start(&root), |path| {
            let name = path.file_name().unwrap_or_default();
            path.parent() == Some(&root) && folder::is_fixed(name, &self.engine)
        })?;

        let numbered = slots.iter().zip(1..);
        let hooks: Vec<_> =
            numbered.map(|(slot, number)| slot.entry(&dispatcher, number)).collect();
        let in_project = root.join(&self.engine.dialect.spec.config.project);
        let path = user_config.as_ref().unwrap_or(&in_project);
        let (text, merged) = self.config(path, &hooks)?;
        let folder = path.parent().unwrap_or(&root);
        let nearest = path.ancestors().find_map(|path| path.canonicalize().ok());
        if user_config.is_none() && !nearest.is_some_and(|real| real.starts_with(&root)) {
            return Err(refused(path, "is a link out of the project, so it is not written to"));
        }
        // The record comes first, so that teardown knows of every entry that was merged.
        state.user_config = user_config.is_some().then_some(merged);
        let record = serde_json::to_string_pretty(&state).expect("the state is plain data");
        write_atomically(&folder::record(&root), (record + "\n").as_bytes())?;
        fs::create_dir_all(folder).map_err(failed_to("make", folder))?;
        Ok(write_atomically(path, text.as_bytes())?)
    }

    /// A fixture looks for a word in its whole input, and the folder's path is part of that.
    fn check_path(&self, root: &Path) -> Result<(), RunbookError> {
        let path = root.to_str().filter(|path| !path.contains(char::is_control));
        let path = path.ok_or_else(|| refused(root, "has a name that no hook config can hold"))?;
        let hooks = self.acts.iter().flat_map(|act| &act.case.hooks);
        let lines = hooks.flat_map(|hook| self.scripts[&hook.script].lines());
        let mut words = lines.filter_map(|line| line.strip_prefix("only_for "));
        match words.find(|word| format!("{path}/").contains(word)) {
            Some(word) => Err(refused(
                root,
                format!("has `{word}` in its path, which a guard looks for; name another folder"),
            )),
            None => Ok(()),
        }
    }

    fn stage(
        &self,
        number: usize,
        root: &Path,
        files: &mut Files,
        slots: &mut Vec<Slot>,
    ) -> Result<Staged, RunbookError> {
        let act = &self.acts[number - 1];
        let scripts = format!("{OWN}/hooks/{number}");
        let mut case = act.case.clone();
        case.hooks.iter_mut().for_each(|hook| hook.folder = Some(scripts.clone()));
        let folders = Folders {
            project: root.to_owned(),
            journal: folder::journal(root, number),
            ..Folders::below(root, &case)
        };
        let mut plan = plan(&case, &self.engine, &self.scripts, folders, 1)
            .map_err(|why| refused(root, format!("was not set up: {why}")))?;
        plan.files.contents.retain(|path, _| {
            let ours = path.starts_with(root.join(OWN)) || path.starts_with(root.join(".git"));
            !plan.scene.configs.contains(path) && (ours || self.source.is_none())
        });
        files.extend(plan.files);
        let mut events = BTreeMap::new();
        for hook in &plan.scene.case.hooks {
            let binding = &plan.scene.bindings[&hook.label()];
            events.insert(hook.label(), binding.event.clone());
            let index = free_slot(slots, binding, number);
            let script = root.join(&scripts).join(&hook.script);
            let command = format!("{} {}", quote(&script.to_string_lossy()), quote(&hook.label()));
            slots[index].commands.insert(number, command);
        }
        Ok(Staged { act: act.clone(), values: plan.scene.values, events })
    }

    fn dispatcher(&self, root: &Path, slots: &[Slot]) -> String {
        let current = quote(&folder::current(root).to_string_lossy());
        let mut text = format!(
            "#!/bin/sh\n\
             # Becomes the current act's hook for config entry $1, or abstains if it has none.\n\
             case $(cat {current} 2>/dev/null):$1 in\n"
        );
        for (slot, number) in slots.iter().zip(1..) {
            for (act, command) in &slot.commands {
                let _ = writeln!(text, "{act}:{number}) exec {command} ;;");
            }
            let form = self.engine.dialect.spec.events[&slot.event].answers.get(&Answer::Abstain);
            let values = Values::from([("event".into(), slot.event.as_str().into())]);
            let abstain = match form.and_then(|form| template::fill(form, &values)) {
                Some(serde_json::Value::String(shell)) => format!("; {shell}"),
                Some(answer) => format!("; printf '%s\\n' {}", quote(&answer.to_string())),
                None => String::new(),
            };
            let _ = writeln!(text, "*:{number}) cat >/dev/null{abstain} ;;");
        }
        text + "esac\n"
    }

    /// The config with these hooks beside any that it has.
    fn config(&self, path: &Path, hooks: &[HookEntry]) -> Result<(String, Merged), RunbookError> {
        let dialect = &self.engine.dialect;
        let old = read_config(path)?;
        let entries = dialect.render_json(hooks, Scope::Project);
        let (text, new_keys) = match (&old, dialect.has_json_config()) {
            (Some(_), false) => return Err(refused(path, "has the name of hookproof's plugin")),
            (None, false) => (dialect.render(hooks), Vec::new()),
            (old, true) => entries::add(old.as_deref().unwrap_or_default(), &entries)
                .map_err(|cause| bad_config(path, cause))?,
        };
        Ok((text, Merged { path: path.to_owned(), entries, new_keys, new_file: old.is_none() }))
    }
}

/// A config's text exactly as it is, if the file exists.
pub(super) fn read_config(path: &Path) -> Result<Option<String>, RunbookError> {
    match read_bounded(path, FILE_LIMIT) {
        Ok(bytes) => String::from_utf8(bytes).map(Some).map_err(|_| refused(path, "is not UTF-8")),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(failed_to("read", path)(cause).into()),
    }
}
