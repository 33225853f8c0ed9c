//! Checks the shell that is written in the config itself: its variables, answers and exit codes.

use std::collections::BTreeSet;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

use super::code::Code;
use super::command::{self, SHELLS};
use super::exam::Exam;
use crate::contract::{Event, clip};
use crate::dispatch::{Forms, Registered, Rules, understand};
use crate::sandbox::process::Output;
use crate::shell::{self, Command, Piece, Word};

/// The starts of variables that people expect and that no engine sets.
const IMAGINED: [&str; 7] = [
    "CLAUDE_FILE_",
    "CLAUDE_TOOL_",
    "TOOL_INPUT",
    "TOOL_NAME",
    "TOOL_OUTPUT",
    "workspaceFolder",
    "workspaceRoot",
];

/// A variable with no fallback. One in single quotes counts, as it may be for an inner shell.
static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$(?:(\w+)|\{(\w+)\})").expect("the pattern is valid"));

pub(super) fn check(exam: &mut Exam, hook: &Registered) {
    let (rules, engine, span) = (exam.rules(hook), exam.engine_name(), &hook.configured.span);
    let mut commands = command::commands(hook);
    check_variables(exam, hook, &commands);
    let uses_bash =
        commands.iter().flat_map(|c| c.words.iter().take(2)).any(|w| w.literal() == Some("[["));
    if uses_bash && rules.run.shell.ends_with("/sh") && exam.engine.measured {
        let message = format!("{engine} runs commands with sh, and dash has no `[[`");
        exam.warn(Code::Bashism, span, message);
    }
    let alone = commands.len() == 1;
    let inner = commands.iter().filter_map(|command| match literals(command).as_slice() {
        [Some(shell), Some("-c"), Some(line), ..] if SHELLS.contains(shell) => {
            Some(shell::split(line))
        }
        _ => None,
    });
    let inner: Vec<_> = inner.flatten().collect();
    let alone = alone && inner.len() <= 1;
    commands.extend(inner);
    check_answers(exam, hook, &commands, alone);

    let exits = |code| commands.iter().any(|c| literals(c).ends_with(&[Some("exit"), Some(code)]));
    if hook.is_on(Event::PreTool) && exits("1") && !exits("2") && !exit_1_denies(hook, rules) {
        exam.warn(Code::WrongExit, span, format!("after exit code 1, {engine} runs the call"));
    }
}

fn exit_1_denies(hook: &Registered, rules: &Rules) -> bool {
    let output = Output { status: Some(ExitStatus::from_raw(1 << 8)), ..Output::default() };
    understand(hook, Event::PreTool, &Ok(output), rules).heard.denial().is_some()
}

fn literals(command: &Command) -> Vec<Option<&str>> {
    let words = command.words.iter().map(Word::literal);
    words.skip_while(|word| matches!(word, Some("then" | "else" | "do" | "{"))).collect()
}

fn check_variables(exam: &mut Exam, hook: &Registered, commands: &[Command]) {
    let (line, engine) = (&hook.configured.command, exam.engine_name());
    let run = &exam.rules(hook).run;
    let set = run.folder_variables(hook, exam.root);
    let anothers = |name: &str| {
        exam.all.iter().any(|other| {
            let of_project = &other.description.dialect.spec.variables.project;
            of_project.iter().chain(other.rules.run.plugin_variables()).any(|known| known == name)
        })
    };
    let names = VARIABLE.captures_iter(line).filter_map(|found| found.get(1).or(found.get(2)));
    let names: BTreeSet<&str> = names.map(|name| name.as_str()).collect();
    let unset = names.into_iter().map(|name| (name, anothers(name))).filter(|(name, foreign)| {
        let expected = *foreign || IMAGINED.iter().any(|start| name.starts_with(start));
        let given = || {
            line.contains(&format!("{name}=")) || exam.file.text.contains(&format!("\"{name}\""))
        };
        let of_plugin = hook.plugin.is_some() && run.plugin_variables().any(|known| known == name);
        expected && !set.contains_key(*name) && !of_plugin && !given()
    });
    let unset: Vec<_> = unset.collect();
    let script = command::script(commands).filter(|script| script.essential);
    for (name, foreign) in unset {
        let start = script.as_ref().and_then(|script| script.word.0.first());
        let leads = matches!(start, Some(Piece::Expansion { name: first, .. }) if first == name);
        // Only a project's own variables were measured, and not a plugin's.
        let sure = leads && foreign && exam.engine.measured && hook.plugin.is_none();
        let message = format!("{engine} does not set `${}` for this hook", clip(name, 80));
        exam.report(Code::UnsetVariable, sure, &hook.configured.span, message);
    }
}

fn check_answers(exam: &mut Exam, hook: &Registered, commands: &[Command], alone: bool) {
    let (rules, engine, entry) = (exam.rules(hook), exam.engine_name(), &hook.configured);
    let Some(&on) = hook.event().and_then(|event| event.on.first()) else {
        return;
    };
    let printed =
        commands.iter().filter(|command| command.then != "|").filter_map(|command| match literals(
            command,
        )
        .as_slice()
        {
            [Some("echo" | "printf"), Some(text)] => Some(*text),
            _ => None,
        });
    let forms = Forms::of(hook, on, &rules.outcomes.answers);
    for text in printed {
        let (sure, message) = match serde_json::from_str(text) {
            Ok(answer @ Value::Object(_)) => match forms.misfits(&answer).first() {
                Some(misfit) => {
                    (alone && forms.read(&answer).is_err(), format!("for {engine}, {misfit}"))
                }
                None => continue,
            },
            _ if rules.outcomes.wants_json_on(on) && !text.starts_with('{') => {
                (alone, format!("{engine} wants JSON or nothing from a `{}` hook", entry.event))
            }
            _ => continue,
        };
        return exam.report(Code::BadAnswer, sure && exam.engine.measured, &entry.span, message);
    }
}
