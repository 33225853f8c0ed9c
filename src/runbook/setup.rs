//! Makes the disposable project.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::act::{Act, Config, is_witness};
use super::audit::watched;
use super::folder::{self, Folder, OWN, copy_tree};
use super::state::{Merged, Staged, State};
use super::{Runbook, RunbookError, bad_config, entries, refused, surface};
use crate::contract::source::{FILE_LIMIT, FORMAT, read_bounded};
use crate::contract::template::{self, Values};
use crate::contract::{Answer, Case, Check, HookCheck, Scope};
use crate::dialect::{HookEntry, Layout};
use crate::run::{Folders, plan};
use crate::sandbox::{Files, failed_to, quote, remove_tree, write_atomically};

/// What is not copied from a user's project.
const NOT_COPIED: [&str; 4] = [".git", OWN, "node_modules", "target"];

/// One entry of the shared config. Acts whose hooks have the same event, matcher and limit share it, so
/// that there are few entries to trust, and few idle ones beside an act's own.
struct Slot {
    event: String,
    matcher: Option<String>,
    timeout: Option<u32>,
    /// The command that it stands for, by act.
    commands: BTreeMap<usize, String>,
}

impl Slot {
    /// Its entry in the config, which starts the dispatcher with the slot's number.
    fn entry(&self, dispatcher: &Path, number: usize) -> HookEntry {
        HookEntry {
            event: self.event.clone(),
            matcher: self.matcher.clone(),
            timeout: self.timeout,
            command: format!("{} {number}", quote(&dispatcher.to_string_lossy())),
            ..HookEntry::default()
        }
    }
}

/// The index of a slot that fits a hook and that its act does not use yet. Adds one if need be.
fn free_slot(slots: &mut Vec<Slot>, wanted: Slot, act: usize) -> usize {
    let found = slots.iter().position(|slot| {
        (&slot.event, &slot.matcher, slot.timeout)
            == (&wanted.event, &wanted.matcher, wanted.timeout)
            && !slot.commands.contains_key(&act)
    });
    found.unwrap_or_else(|| {
        slots.push(wanted);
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
        let (root, existed) = claim_folder(dir)?;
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
        let mut configs = Files::default();
        match (&user_config, self.engine.dialect.spec.config.layout) {
            (None, Layout::Executables) => self.add_executables(&root, &hooks, &mut configs)?,
            _ => {
                let in_project = root.join(&self.engine.dialect.spec.config.project);
                let path = user_config.as_ref().unwrap_or(&in_project);
                let (text, merged) = self.config(path, &hooks)?;
                state.user_config = user_config.is_some().then_some(merged);
                configs.add(path, text);
            }
        }
        for path in configs.contents.keys().filter(|_| user_config.is_none()) {
            let nearest = path.ancestors().find_map(|path| path.canonicalize().ok());
            if !nearest.is_some_and(|real| real.starts_with(&root)) {
                return Err(refused(path, "is a link out of the project, so it is not written to"));
            }
        }
        // The record comes first, so that teardown knows of every entry that was merged.
        let record = serde_json::to_string_pretty(&state).expect("the state is plain data");
        write_atomically(&folder::record(&root), (record + "\n").as_bytes())?;
        match user_config {
            Some(path) => {
                folder::make_parent(&path)?;
                write_atomically(&path, &configs.contents[&path])?;
            }
            None => configs.write()?,
        }
        if self.acts.iter().any(|act| act.config != Config::Shared) {
            copy_tree(&root, &folder::fixed(&root), |path| {
                let name = path.file_name().unwrap_or_default();
                path.parent() == Some(&root)
                    && (name == OWN || !folder::is_fixed(name, &self.engine))
            })?;
        }
        Ok(())
    }

    /// Gives each entry the first of its event's files that the project does not have.
    fn add_executables(
        &self,
        root: &Path,
        hooks: &[HookEntry],
        files: &mut Files,
    ) -> Result<(), RunbookError> {
        let dialect = &self.engine.dialect;
        for hook in hooks {
            let names = (0..).map_while(|earlier| {
                dialect.spec.config.file_for(Scope::Project, &hook.event, earlier)
            });
            let mut paths = names.map(|name| root.join(name));
            let free = paths.find(|path| {
                path.symlink_metadata().is_err() && !files.contents.contains_key(path)
            });
            let cause = format!("has no room for a further hook on {}", hook.event);
            files.add(
                free.ok_or_else(|| refused(root, cause))?,
                dialect.render(std::slice::from_ref(hook)),
            );
        }
        Ok(())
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
        let case = self.case_to_stage(act, &scripts);
        let folders = Folders {
            project: root.to_owned(),
            journal: folder::journal(root, number),
            ..Folders::below(root, &case)
        };
        let mut plan = plan(&case, &self.engine, &self.scripts, folders, 1)
            .map_err(|why| refused(root, format!("was not set up: {why}")))?;
        let mut own_files = BTreeMap::new();
        plan.files.contents.retain(|path, content| {
            if path.starts_with(root.join(OWN)) || path.starts_with(root.join(".git")) {
                return true;
            }
            if let (Config::Own, Ok(name)) = (act.config, path.strip_prefix(root)) {
                own_files.insert(name.to_owned(), String::from_utf8_lossy(content).into_owned());
                return false;
            }
            !plan.scene.configs.contains(path) && self.source.is_none()
        });
        files.extend(plan.files);
        let mut events = BTreeMap::new();
        for hook in &plan.scene.case.hooks {
            let binding = &plan.scene.bindings[&hook.label()];
            events.insert(hook.label(), binding.event.clone());
            if act.config == Config::Own {
                continue;
            }
            // An executable has no matcher, and its script picks its calls.
            let has_matchers = self.engine.dialect.spec.config.layout != Layout::Executables;
            let (event, matcher) =
                (binding.event.clone(), binding.matcher.clone().filter(|_| has_matchers));
            let slot = Slot { event, matcher, timeout: hook.timeout, commands: BTreeMap::new() };
            let index = free_slot(slots, slot, number);
            let script = root.join(&scripts).join(&hook.script);
            let command = format!("{} {}", quote(&script.to_string_lossy()), quote(&hook.label()));
            slots[index].commands.insert(number, command);
        }
        Ok(Staged { act: act.clone(), values: plan.scene.values, events, own_files })
    }

    /// The act's case, with its scripts in this folder, and with a check on all that its hooks must
    /// record.
    fn case_to_stage(&self, act: &Act, scripts: &str) -> Case {
        let mut case = act.case.clone();
        for hook in &mut case.hooks {
            if act.config != Config::Own || is_witness(&hook.id()) {
                hook.folder = Some(scripts.to_owned());
            }
        }
        if self.source.is_some() {
            // They are the user's text, and no template.
            (case.turns, case.control, case.expect) = Default::default();
        }
        case.expect.extend(act.riders.iter().flat_map(|rider| rider.case.checks().cloned()));
        case.expect.extend(watched(act, &self.engine.dialect).map(|name| {
            Check::Hook(HookCheck { variable: Some(name.clone()), ..HookCheck::default() })
        }));
        case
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
        text += "esac\n";
        for (_, number) in self.acts.iter().zip(1..).filter(|(act, _)| act.config == Config::Own) {
            let mark = quote(&folder::journal(root, number).join(folder::STALE).to_string_lossy());
            let _ = writeln!(
                text,
                "# Act {number} has a config of its own, which has not been loaded."
            );
            let _ = writeln!(text, "[ \"$(cat {current})\" != {number} ] || : >{mark}");
        }
        text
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

/// Makes a new folder, or takes an empty one. Returns its real path, which is the one that hooks
/// report, and whether it was there.
pub(super) fn claim_folder(dir: &Path) -> Result<(PathBuf, bool), RunbookError> {
    let existed = match fs::read_dir(dir).map(|mut entries| entries.next().is_none()) {
        Ok(true) => true,
        Ok(false) => return Err(refused(dir, "is not empty; name a new folder")),
        Err(cause) if cause.kind() == ErrorKind::NotFound => false,
        Err(cause) => return Err(failed_to("read", dir)(cause).into()),
    };
    fs::create_dir_all(dir).map_err(failed_to("make", dir))?;
    Ok((dir.canonicalize().map_err(failed_to("resolve", dir))?, existed))
}

/// A config's text exactly as it is, if the file exists.
pub(super) fn read_config(path: &Path) -> Result<Option<String>, RunbookError> {
    match read_bounded(path, FILE_LIMIT) {
        Ok(bytes) => String::from_utf8(bytes).map(Some).map_err(|_| refused(path, "is not UTF-8")),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(failed_to("read", path)(cause).into()),
    }
}
