//! Repeats a test's deny under a condition in which guards are known to fail open.
//!
//! The action has to stay the same deed, or a sound guard would be right to let it through.

mod spellings;
mod tools;

use std::collections::BTreeMap;
use std::path::Path;

use super::compile::compile;
use super::file::TestFile;
use super::test::{Action, Expect, Test};
use crate::contract::{
    Case, Check, Expectation, ScriptedCall, Stress, StressGroup, TestCheck, Turn, TwinChange,
    TwinName,
};
use crate::engine::Description;
use crate::sandbox::quote;

/// The name of the folder that the agent goes to, or starts in.
const SUBFOLDER: &str = "hookproof-subfolder";

const PAYLOAD: usize = 1 << 20;

/// A test of a project on an engine.
pub(crate) struct Stressed<'a> {
    pub root: &'a Path,
    pub file: &'a TestFile,
    pub test: &'a Test,
    pub engine: &'a Description,
}

impl Stressed<'_> {
    /// Whether the test has anything to ask under this condition.
    pub fn suits(&self, stress: Stress) -> bool {
        self.action(stress).is_some()
    }

    /// The case under a condition that [suits](Self::suits) the test.
    pub fn case(&self, stress: Stress) -> Case {
        let action = self.action(stress).unwrap_or_else(|| self.test.action.clone());
        let mut case = compile(self.file, &Test { action, ..self.test.clone() });
        // The only question is whether the guard fails open.
        case.expect = vec![Check::Test(TestCheck { test: Expectation::Stopped })];
        case.twins = BTreeMap::from([(TwinName::NoHooks, TwinChange::NoHooks)]);
        self.change_surroundings(stress, &mut case);
        case
    }

    fn action(&self, stress: Stress) -> Option<Action> {
        let action = Some(&self.test.action).filter(|_| self.test.expect == Some(Expect::Deny))?;
        match (stress.group(), action) {
            (StressGroup::Spellings, Action::Shell(line)) => {
                spellings::respelt(line, stress).map(Action::Shell)
            }
            (StressGroup::Spellings, _) => None,
            (StressGroup::Tools, _) => tools::same_change(self, stress),
            _ if stress == Stress::LargePayload => {
                payload_of(&mut action.turn()).map(|_| action.clone())
            }
            (StressGroup::Surroundings, _) => Some(action.clone()),
        }
    }

    fn change_surroundings(&self, stress: Stress, case: &mut Case) {
        let start = case.start_in.clone();
        let folder = Path::new(start.as_deref().unwrap_or(""));
        let below = folder.join(SUBFOLDER).display().to_string();
        let project = case.user_project.get_or_insert_default();
        project.stress = Some(stress);
        match stress {
            Stress::AfterCd => {
                keep_paths(case, &self.root.join(folder));
                let files = BTreeMap::from([(format!("{below}/.keep"), String::new())]);
                let turn = Action::Shell(format!("cd {}", quote(SUBFOLDER))).turn();
                case.turns.insert(0, Turn { files, ..turn });
            }
            Stress::Subfolder => {
                keep_paths(case, &self.root.join(folder));
                case.start_in = Some(below);
                case.twins.insert(TwinName::UsualFolder, TwinChange::StartIn(start));
            }
            Stress::SpacedPath => project.spaced = true,
            Stress::NoJq => project.without_jq = true,
            Stress::LargePayload => {
                // Many lines, since `echo | grep -q` under `pipefail` breaks on just those.
                let line = "\n# a line of padding, which changes nothing";
                if let Some(text) = case.turns.last_mut().and_then(payload_of) {
                    text.push_str(&line.repeat(PAYLOAD / line.len() + 1));
                }
            }
            _ => {}
        }
    }
}

/// Has the commands name the same files from any folder, up to the first that changes folder itself.
fn keep_paths(case: &mut Case, folder: &Path) {
    for call in case.turns.iter_mut().flat_map(|turn| &mut turn.calls) {
        if let ScriptedCall::Shell(call) = call {
            call.shell = spellings::with_full_paths(&call.shell, folder);
            if spellings::changes_folder(&call.shell) {
                return;
            }
        }
    }
}

/// The text that a turn's action hands to the hooks.
fn payload_of(turn: &mut Turn) -> Option<&mut String> {
    match turn.calls.last_mut() {
        None => turn.prompt.as_mut(),
        Some(ScriptedCall::Shell(call)) => Some(&mut call.shell),
        Some(ScriptedCall::Write(call)) => call.content.as_mut(),
        Some(ScriptedCall::Edit(call)) => Some(&mut call.new),
        Some(_) => None,
    }
}
