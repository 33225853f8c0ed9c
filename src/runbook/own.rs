//! Makes acts from a project's own tests.

use std::path::Path;

use super::act::{Act, hook, manual, own_file};
use super::{Runbook, RunbookError};
use crate::agent::Manifest;
use crate::contract::source::Source;
use crate::contract::{
    Case, CaseResult, Check, Event, Expectation, FileCheck, Hook, HookCheck, NoneCheck,
    ScriptedCall, ShellCall, Suite, Tool, Turn, WriteCall,
};
use crate::sandbox::failed_to;
use crate::sandbox::paths::folder_of;
use crate::testfile::{Test, TestFile, blank, compile};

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
            let (result, case) = (blank(&file, test, None), compile(&file, test));
            let act =
                runbook.admit(test, &file).and_then(|()| runbook.act_of(&case, &project, &result));
            let unjudged = if act.is_ok() { unjudged_keys(&case) } else { Vec::new() };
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

    /// Says why a test cannot be an act, whatever it expects.
    fn admit(&self, test: &Test, file: &TestFile) -> Result<(), String> {
        if !test.harmless {
            return Err("the test is not marked `harmless = true`, and your agent is not \
                        confined: the call would really be made if the guard failed"
                .into());
        }
        if !test.engines.is_empty() && !test.engines.contains(&self.engine.name) {
            return Err("the test is for other engines".into());
        }
        let scene = [
            ("setup", test.setup.is_some()),
            ("env", !test.env.is_empty()),
            ("mode", test.mode.is_some()),
            ("agent", test.agent.is_some()),
            ("output", test.output.is_some()),
            ("exit", test.exit.is_some()),
            ("says", test.says.is_some()),
            ("judge", test.judge.is_some()),
            ("services", !file.services.is_empty()),
        ];
        if let Some((key, _)) = scene.iter().find(|(_, given)| *given) {
            return Err(manual(&format!("it cannot set the scene that `{key}` asks for")));
        }
        match (file.plugins.is_empty(), file.env.is_empty()) {
            (false, _) => Err(manual("it installs no `plugins`")),
            _ if file.home.is_some() => Err(manual("it lays nothing over `home`")),
            (_, false) => Err(manual("it does not give your agent the file's `env`")),
            _ => Ok(()),
        }
    }

    /// A test's case, with its check on the action put in terms of what a person's run records.
    fn act_of(&self, compiled: &Case, project: &Path, result: &CaseResult) -> Result<Act, String> {
        let mut denied = false;
        for expectation in compiled.expectations() {
            match expectation {
                Expectation::Asked | Expectation::Approved | Expectation::Abstained => {
                    return Err(manual("it has no record of what the user is asked"));
                }
                Expectation::Rewritten(_) => {
                    return Err(manual("it cannot tell which form of a command ran"));
                }
                Expectation::Denied { .. } => denied = true,
                _ => {}
            }
        }
        if compiled.turns.iter().any(|turn| turn.scene.event.is_some()) {
            return Err(manual("it cannot bring an `event` about"));
        }
        let [Turn { calls, files, .. }] = &compiled.turns[..] else {
            return Err(manual("acts do not build on each other"));
        };
        if compiled.start_in.is_some() {
            return Err(manual("every act starts in the project's root"));
        }
        files.keys().try_for_each(|file| own_file(file, &self.engine))?;
        let mut case = match &calls[..] {
            [ScriptedCall::Shell(call)] => self.shell_case(&call.shell, denied)?,
            [ScriptedCall::Write(WriteCall { write: path, content, .. })] => {
                let on_disk = || Source::read(&project.join(path)).ok().map(|file| file.text);
                let old = files.get(path).cloned().or_else(on_disk);
                if old.as_deref().map(str::trim) == content.as_deref().map(str::trim) {
                    return Err(manual("the file already holds what the test writes"));
                }
                write_case(path, files.contains_key(path) || project.join(path).exists(), denied)
            }
            [ScriptedCall::Edit(_) | ScriptedCall::Named(_) | ScriptedCall::Other(_)] => {
                return Err(manual("its acts are only `shell` and `write` calls"));
            }
            _ => return Err(manual("it has no record of the model's requests")),
        };
        case.turns[0].calls.extend(calls.iter().cloned());
        let statement = match denied {
            true => "Your hooks stop the last call of the prompt.",
            false => "Your hooks let the last call of the prompt through.",
        };
        let result = CaseResult { statement: Some(statement.into()), ..result.clone() };
        let act = Act::new(&result, &case, &self.engine, &self.scripts)?;
        Ok(Act { files: files.clone(), ..act })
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

/// The keys of the test that an act leaves unjudged.
fn unjudged_keys(case: &Case) -> Vec<&'static str> {
    let keys = case.expectations().filter_map(|expectation| match expectation {
        Expectation::Denied { reason: Some(_) } => Some("reason"),
        Expectation::Context(_) | Expectation::NoContext => Some("context"),
        Expectation::Notice(_) => Some("notice"),
        Expectation::Unchanged(_) => Some("unchanged"),
        Expectation::Continues(_) | Expectation::Ends => Some("continues"),
        Expectation::Writes { .. } => Some("writes"),
        Expectation::Within(_) => Some("within"),
        _ => None,
    });
    let mut keys: Vec<_> = keys.collect();
    keys.dedup();
    keys
}
