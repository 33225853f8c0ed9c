//! The switch from one act to the next. Nothing is ever deleted.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use nix::sys::stat::Mode;

use super::act::{Act, Config, Step};
use super::folder::{self, Folder, OWN, copy_tree, current, is_fixed, journal, move_to};
use super::state::Staged;
use super::step::LIFELINES;
use super::{RunbookError, refused};
use crate::contract::{Case, Check, FileCheck, FileState};
use crate::run::Scene;
use crate::sandbox::{Files, failed_to, write_atomically};

/// In an act's journal: its checked files ahead of the action.
pub(super) const BEFORE: &str = "before.json";
/// The same files when the next act went on with them.
pub(super) const AFTER: &str = "after.json";

impl Folder {
    /// Ends the current act, and gives this one its files and an empty journal. Returns its name.
    pub fn begin(&self, act: usize) -> Result<String, RunbookError> {
        let (root, staged) = (self.root(), self.staged(act)?);
        self.require_its_turn(staged, act)?;
        let ended = self.current_act();
        if staged.act.follows {
            self.note_files(act - 1, AFTER)?;
        }
        write_atomically(&current(root), b"")?;
        if !staged.act.follows {
            self.renew_files(ended, staged)?;
        }
        let journal = journal(root, act);
        if journal.exists() {
            move_to(&journal, &self.next_try(act))?;
        }
        self.write_files(staged, &journal)?;
        if staged.act.steps.iter().any(|step| matches!(step, Step::Sample(_))) {
            for name in LIFELINES {
                let path = journal.join(format!("alive-{name}"));
                let made = nix::unistd::mkfifo(&path, Mode::S_IRUSR | Mode::S_IWUSR);
                made.map_err(|cause| failed_to("make", &path)(cause.into()))?;
            }
        }
        self.note_files(act, BEFORE)?;
        write_atomically(&current(root), format!("{act}\n").as_bytes())?;
        Ok(staged.act.result.name())
    }

    fn require_its_turn(&self, staged: &Staged, act: usize) -> Result<(), RunbookError> {
        if staged.act.follows {
            let (earlier, first) = (act - 1, self.first_of_sequence(act));
            let why = match self.current_act() == Some(earlier) {
                true => self.unsoundness(earlier)?.map(|why| format!("proves nothing: {why}")),
                false => Some("is not the current one".to_owned()),
            };
            if let Some(why) = why {
                let cause = format!(
                    "cannot begin act {act}, which goes on from act {earlier}. That act {why}. \
                     Finish it, or begin act {first} again"
                );
                return Err(refused(self.root(), cause));
            }
        }
        if staged.act.start.untrusted {
            let mut trusted =
                (1..).zip(&self.state.acts).filter(|(_, other)| !other.act.start.untrusted);
            if let Some((number, _)) =
                trusted.find(|(number, _)| journal(self.root(), *number).exists())
            {
                let cause = format!(
                    "was trusted for act {number}, and act {act} needs a folder that never was; \
                     set one up under another name"
                );
                return Err(refused(self.root(), cause));
            }
        }
        Ok(())
    }

    /// Where the next attempt at an act that is set aside will go.
    fn next_try(&self, act: usize) -> PathBuf {
        self.tries(act).find(|path| !path.exists()).expect("`tries` never ends")
    }

    /// Shelves the project's files, and puts fresh ones in their place.
    fn renew_files(&self, ended: Option<usize>, next: &Staged) -> Result<(), RunbookError> {
        let root = self.root();
        let shelf =
            ended.map_or_else(|| self.next_try(0), |ended| journal(root, ended).join("files"));
        let was_changed = match ended {
            Some(ended) => self.staged(ended)?.act.config != Config::Shared,
            // A `begin` that failed halfway has left anything.
            None => current(root).with_file_name("acts").exists() && folder::fixed(root).exists(),
        };
        let renews_all = was_changed || next.act.config == Config::Own;
        for entry in fs::read_dir(root).map_err(failed_to("read", root))? {
            let name = entry.map_err(failed_to("read", root))?.file_name();
            if name != OWN && (renews_all || !is_fixed(&name, &self.engine)) {
                move_to(&root.join(&name), &shelf.join(&name))?;
            }
        }
        copy_tree(&folder::start(root), root, |_| false)?;
        if renews_all {
            let fixed = folder::fixed(root);
            let is_replaced = |path: &Path| {
                next.act.config == Config::Own && !path.starts_with(fixed.join(".git"))
            };
            copy_tree(&fixed, root, is_replaced)?;
        }
        Ok(())
    }

    fn write_files(&self, staged: &Staged, journal: &Path) -> Result<(), RunbookError> {
        let (root, act) = (self.root(), &staged.act);
        // After a `setup`, which may make these files itself, the step sees to them.
        let has_setup = act.steps.iter().any(|step| matches!(step, Step::Setup(_)));
        let mut files = if has_setup { Files::default() } else { self.missing_seeds(act) };
        staged.own_files.iter().for_each(|(name, text)| files.add(root.join(name), text.as_str()));
        act.files.iter().for_each(|(name, text)| files.add(root.join(name), text.as_str()));
        files.add(journal.join("events"), "");
        act.start.folder.iter().for_each(|folder| files.add_folder(root.join(folder)));
        self.write_inside(&files)
    }

    pub(super) fn missing_seeds(&self, act: &Act) -> Files {
        let mut files = Files::default();
        for (name, text) in &act.seeds {
            if self.root().join(name).symlink_metadata().is_err() {
                files.add(self.root().join(name), text.as_str());
            }
        }
        files
    }

    pub(super) fn write_inside(&self, files: &Files) -> Result<(), RunbookError> {
        for path in files.contents.keys() {
            if path.ancestors().take_while(|path| *path != self.root()).any(Path::is_symlink) {
                return Err(refused(path, "lies behind a link, so it is not written to"));
            }
        }
        Ok(files.write()?)
    }

    /// Saves the state of an act's checked files in its journal.
    pub(super) fn note_files(&self, act: usize, name: &str) -> Result<(), RunbookError> {
        let states = file_states(self.root(), &self.staged(act)?.checked_files());
        let text = serde_json::to_vec(&states).expect("a file's state is plain data");
        Ok(write_atomically(&journal(self.root(), act).join(name), &text)?)
    }
}

pub(super) fn file_states(project: &Path, names: &[String]) -> BTreeMap<String, FileState> {
    let check =
        |name: &String| Check::File(FileCheck { file: name.clone(), ..FileCheck::default() });
    let case = Case { expect: names.iter().map(check).collect(), ..Case::default() };
    Scene { case, project: project.to_owned(), ..Scene::default() }.files()
}
