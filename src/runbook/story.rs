//! Makes a runbook of a project's own tests, in the file's order.

use std::collections::BTreeSet;
use std::path::Path;

use super::act::{Act, Config, Start, manual};
use super::of_test::Place;
use super::{Runbook, RunbookError, prompt};
use crate::agent::Manifest;
use crate::contract::{CaseResult, Mode, Suite};
use crate::sandbox::failed_to;
use crate::sandbox::paths::folder_of;
use crate::testfile::{Expect, Test, TestFile, blank};

impl Runbook {
    pub fn of_tests(
        manifest: Manifest,
        path: &Path,
        in_user_config: bool,
    ) -> Result<Self, RunbookError> {
        let file = TestFile::read(path)?;
        // Of the suite, only the scripts are needed.
        let mut runbook = Self::empty(manifest, Suite::builtin_only("").scripts, in_user_config)?;
        let folder = folder_of(path);
        runbook.source = Some(folder.canonicalize().map_err(failed_to("resolve", folder))?);
        runbook.notes = file.runbook.clone();
        // The index of the test that the last act plays.
        let mut last = None;
        for (index, test) in file.tests.iter().enumerate() {
            let result = blank(&file, test, None);
            match runbook.acts_for(test, &file, last) {
                Ok(acts) => {
                    runbook.acts.extend(acts);
                    last = Some(index);
                    if test.within.is_some() {
                        let part = CaseResult { case: format!("{} (within)", test.name), ..result };
                        runbook.leave_out(part, manual("it does not time your hooks"));
                    }
                }
                Err(why) => runbook.leave_out(result, why),
            }
        }
        runbook.note_foreign_variables();
        runbook.add_restarts();
        Ok(runbook)
    }

    /// The test's act. Its history comes ahead of it, unless the acts so far have just played that.
    fn acts_for(
        &self,
        test: &Test,
        file: &TestFile,
        last: Option<usize>,
    ) -> Result<Vec<Act>, String> {
        let sequence = file.sequence(test);
        self.admit(test)?;
        if let Some(earlier) = sequence.iter().find(|earlier| !earlier.harmless) {
            return Err(format!(
                "it comes after `{}`, which is not marked `harmless = true`",
                earlier.name
            ));
        }
        let start = start_of(&sequence, file)?;
        let previous = self
            .acts
            .last()
            .filter(|act| test.after.is_some() && test.after == last && act.start == start);
        let first = if previous.is_some() { sequence.len() - 1 } else { 0 };
        let mut config = previous.map_or(Config::Shared, |act| act.config);
        let mut acts = Vec::new();
        for (position, one) in sequence.iter().enumerate().skip(first) {
            let place = Place { file, earlier: &sequence[..position], start: &start };
            let mut act = self.act_of_test(one, &place)?;
            if act.config == Config::Touched {
                config = Config::Touched;
            }
            act.config = config;
            if position + 1 < sequence.len() {
                act.auxiliary = true;
                act.title = format!("{}, again, ahead of \"{}\"", one.name, test.name);
            }
            acts.push(act);
        }
        Ok(acts)
    }

    fn admit(&self, test: &Test) -> Result<(), String> {
        if !test.harmless {
            return Err("the test is not marked `harmless = true`, and your agent is not \
                        confined: the call would really be made if the guard failed"
                .into());
        }
        if !test.engines.is_empty() && !test.engines.contains(&self.engine.name) {
            return Err("the test is for other engines".into());
        }
        Ok(())
    }

    fn note_foreign_variables(&mut self) {
        let names: BTreeSet<_> =
            self.acts.iter().flat_map(|act| act.start.env.keys().cloned()).collect();
        for Act { start, .. } in &mut self.acts {
            start.unset =
                names.iter().filter(|name| !start.env.contains_key(*name)).cloned().collect();
        }
    }
}

/// A session has the variables of all its tests, and the mode that the last one calls for.
fn start_of(sequence: &[&Test], file: &TestFile) -> Result<Start, String> {
    let mut env = file.env.clone();
    env.extend(sequence.iter().flat_map(|test| test.env.clone()));
    let folder = sequence[0].folder.clone();
    for text in env.keys().chain(env.values()).chain(&folder) {
        prompt::require_pastable(&text.replace('\n', "\r"))?;
    }
    let last = sequence[sequence.len() - 1];
    let implied = match last.expect {
        Some(Expect::Approve | Expect::Abstain) => Some(Mode::Ask),
        // A hook's own question would be lost in the agent's.
        Some(Expect::Ask) => Some(Mode::ApproveAll),
        _ => None,
    };
    let mode = last.mode.or(implied).or(sequence.iter().rev().find_map(|test| test.mode));
    Ok(Start { env, mode, folder, chores: chores(file), ..Start::default() })
}

fn chores(file: &TestFile) -> Vec<String> {
    let services = file.services.iter().map(|command| {
        format!("Keep `{command}` running in the project's folder, in a third terminal.")
    });
    let plugins = file.plugins.iter().map(|root| {
        format!("Have the agent load the plugin in `{root}`, from this copy of the project.")
    });
    let home = file
        .home
        .iter()
        .map(|home| format!("Your own home folder needs the hooks that are in `{home}`."));
    services.chain(plugins).chain(home).collect()
}
