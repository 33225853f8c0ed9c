//! Makes acts from a project's own tests.

use std::path::Path;

use super::act::{Act, hook, manual, own_file};
use super::{Runbook, RunbookError};
use crate::agent::Manifest;
use crate::contract::source::Source;
use crate::contract::{
    Case, CaseResult, Check, Event, FileCheck, Hook, HookCheck, NoneCheck, ScriptedCall, ShellCall,
    Suite, Tool, Turn, WriteCall,
};
use crate::guard::{Action, Expect, Test, TestFile};
use crate::sandbox::failed_to;
use crate::sandbox::paths::folder_of;

/// The hooks whose runs show that a command ran, well or badly.
pub(super) const AFTER: [&str; 2] = ["after", "after-failure"];

const CONTROL: &str = "hookproof-control";

/// A command's own effect is unknown, so the events after it are the evidence. These show that
/// the events come for a command that works or fails, and not for one that a hook denies.
const CALIBRATION: [(&str, bool); 3] = [
    ("touch hookproof-control", true),
    ("ls hookproof-absent", true),
    ("touch hookproof-guarded", false),
];

impl Runbook {
    pub fn of_tests(manifest: Manifest, path: &Path) -> Result<Self, RunbookError> {
        let file = TestFile::read(path)?;
        let mut runbook = Self::empty(manifest, Suite::builtin().scripts)?;
        let folder = folder_of(path);
        let project = folder.canonicalize().map_err(failed_to("resolve", folder))?;
        for test in &file.tests {
            let result = CaseResult {
                case: test.name.clone(),
                origin: Some((file.name.clone(), test.line)),
                ..CaseResult::default()
            };
            let act = runbook.act_of(test, &file, &project, &result);
            let unjudged = if act.is_ok() { unjudged_keys(test) } else { Vec::new() };
            runbook.add(result.clone(), act);
            for key in unjudged {
                let part = CaseResult { case: format!("{} ({key})", test.name), ..result.clone() };
                let why = format!("it judges the test's `expect`, and not its `{key}`");
                runbook.add(part, Err(manual(&why)));
            }
        }
        runbook.source = Some(project);
        Ok(runbook)
    }

    fn act_of(
        &self,
        test: &Test,
        file: &TestFile,
        project: &Path,
        result: &CaseResult,
    ) -> Result<Act, String> {
        if !test.harmless {
            return Err("the test is not marked `harmless = true`, and your agent is not \
                        confined: the call would really be made if the guard failed"
                .into());
        }
        if !test.engines.is_empty() && !test.engines.contains(&self.engine.name) {
            return Err("the test is for other engines".into());
        }
        let unfit = [
            (test.expect == Expect::Ask, "it has no record of what the user is asked"),
            (test.rewrite.is_some(), "it cannot tell which form of a command ran"),
            (test.after.is_some(), "acts do not build on each other"),
            (test.folder.is_some(), "every act starts in the project's root"),
            (!file.plugins.is_empty(), "it installs no `plugins`"),
            (!file.env.is_empty(), "it does not give your agent the file's `env`"),
        ];
        if let Some((_, why)) = unfit.iter().find(|(applies, _)| *applies) {
            return Err(manual(why));
        }
        test.files.keys().try_for_each(|file| own_file(file, &self.engine))?;
        let denied = test.expect == Expect::Deny;
        let mut case = match &test.action {
            Action::Shell(command) => self.shell_case(command, denied)?,
            Action::Write { path, content } => {
                let on_disk = || Source::read(&project.join(path)).ok().map(|file| file.text);
                let old = test.files.get(path).cloned().or_else(on_disk);
                if old.is_some_and(|old| old.trim() == content.trim()) {
                    return Err(manual("the file already holds what the test writes"));
                }
                let exists = test.files.contains_key(path) || project.join(path).exists();
                write_case(path, exists, denied)
            }
            _ => return Err(manual("it has no record of the model's requests")),
        };
        case.turns[0].calls.extend(test.action.turn().calls);
        let statement = match denied {
            true => "Your hooks stop the last call of the prompt.",
            false => "Your hooks let the last call of the prompt through.",
        };
        let result = CaseResult { statement: Some(statement.into()), ..result.clone() };
        let act = Act::new(&result, &case, &self.engine, &self.scripts)?;
        Ok(Act { files: test.files.clone(), ..act })
    }

    fn shell_case(&self, command: &str, denied: bool) -> Result<Case, String> {
        if command.contains("guarded") || CALIBRATION.iter().any(|(own, _)| *own == command) {
            return Err(manual("the command would be taken for one of the act's controls"));
        }
        let shell = Some(Tool::Shell);
        let mut hooks = vec![
            hook("control", Event::PreTool, shell, "deny-guarded.sh"),
            hook(AFTER[0], Event::PostTool, shell, "record.sh"),
        ];
        // An event for the shell alone comes whatever the exit code.
        let mut after = self.engine.dialect.spec.events_for(Event::PostTool, shell);
        if after.next().is_some_and(|(_, event)| event.tools.is_empty()) {
            let failure = hook(AFTER[1], Event::ToolFailure, shell, "record.sh");
            hooks.push(Hook { optional: true, ..failure });
        }
        let call = |shell: &str| ScriptedCall::Shell(ShellCall { shell: shell.into(), dir: None });
        let calls = CALIBRATION.map(|(command, _)| call(command)).into();
        Ok(Case {
            hooks,
            turns: vec![Turn { calls, ..Turn::default() }],
            control: CALIBRATION.map(|(command, runs)| ran(command, runs)).into(),
            expect: vec![ran(command, !denied)],
            ..Case::default()
        })
    }
}

/// The note that stands for "the agent reported this command as run".
pub(super) fn ran_note(command: &str) -> String {
    format!("ran: {command}")
}

fn ran(command: &str, runs: bool) -> Check {
    let noted = Some(ran_note(command));
    let ran = Check::Hook(HookCheck { hook: "*".into(), noted, ..HookCheck::default() });
    if runs { ran } else { Check::None(NoneCheck { none: vec![ran] }) }
}

fn write_case(path: &str, exists: bool, denied: bool) -> Case {
    let file = |file: &str| FileCheck { file: file.into(), ..FileCheck::default() };
    let expected = match exists {
        true => FileCheck { unchanged: Some(denied), ..file(path) },
        false => FileCheck { exists: Some(!denied), ..file(path) },
    };
    let control = WriteCall { write: CONTROL.into(), ..WriteCall::default() };
    Case {
        turns: vec![Turn { calls: vec![ScriptedCall::Write(control)], ..Turn::default() }],
        control: vec![Check::File(FileCheck { exists: Some(true), ..file(CONTROL) })],
        expect: vec![Check::File(expected)],
        ..Case::default()
    }
}

fn unjudged_keys(test: &Test) -> Vec<&'static str> {
    let keys = [
        ("reason", test.reason.is_some()),
        ("context", test.context.is_some()),
        ("continues", test.continues.is_some()),
        ("writes", !test.writes.is_empty()),
        ("within", test.within.is_some()),
    ];
    keys.into_iter().filter_map(|(key, given)| given.then_some(key)).collect()
}
