//! Finds the variables that a command expects of an engine which never sets them.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::code::Code;
use super::command;
use super::exam::Exam;
use super::steps::{Step, is_one_of};
use crate::contract::clip;
use crate::dispatch::{Registered, needed_by};
use crate::shell::{Command, Piece, Word};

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

const OF_EVERY_LOGIN: [&str; 5] = ["HOME", "PATH", "PWD", "SHELL", "USER"];

/// The operators with which a test looks at the disk.
const FILE_TESTS: [&str; 10] = ["-L", "-d", "-e", "-f", "-nt", "-ot", "-r", "-s", "-w", "-x"];

/// A variable with no fallback. One in single quotes counts, as it may be for an inner shell.
static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$(?:(\w+)|\{(\w+)\})").expect("the pattern is valid"));

pub(super) fn check(exam: &mut Exam, hook: &Registered, commands: &[Command], steps: &[Step]) {
    if exam.rules(hook).run.needs_variables {
        return check_needed(exam, hook);
    }
    let unset = unset_in(exam, hook, steps);
    let script = command::script(commands).filter(|script| script.essential);
    let start = script.as_ref().and_then(|script| script.word.0.first());
    let is_blind = !unset.is_empty() && knows_nothing_but(&unset, steps);
    for name in &unset {
        let shown = clip(name, 80);
        let mut message = format!("{} does not set `${shown}` for this hook", exam.engine_name());
        let sure = if is_anothers(exam, name) {
            let leads =
                matches!(start, Some(Piece::Expansion { name: first, .. }) if first == name);
            // Only a project's own variables were measured, and not a plugin's.
            leads && hook.plugin.is_none()
        } else if is_blind && steps.iter().any(|step| decides_by(name, step)) {
            message += ", which looks at nothing else and so gives every call the same answer";
            true
        } else {
            false
        };
        let span = &hook.configured.span;
        exam.report(Code::UnsetVariable, sure && exam.engine.measured, span, message);
    }
}

/// For an engine that runs no command with a variable that is not set.
fn check_needed(exam: &mut Exam, hook: &Registered) {
    let (entry, run) = (&hook.configured, &exam.rules(hook).run);
    let mut set = run.folder_variables(hook, exam.root);
    set.extend(run.variables.clone().into_iter().chain(entry.options.env.clone()));
    let mut names: BTreeSet<&str> = needed_by(&entry.command).collect();
    names.retain(|name| !set.contains_key(*name) && !OF_EVERY_LOGIN.contains(name));
    for name in names {
        let (engine, shown) = (exam.engine_name(), clip(name, 80));
        let message = format!(
            "{engine} skips this hook unless `${shown}` is in its environment, in whatever quotes it \
             stands; move the line into a script"
        );
        // The user's own environment may hold any name in capitals.
        let sure = is_anothers(exam, name) || !name.contains(char::is_uppercase);
        exam.report(Code::UnsetVariable, sure, &entry.span, message);
    }
}

fn unset_in<'h>(exam: &Exam, hook: &'h Registered, steps: &[Step]) -> BTreeSet<&'h str> {
    let (line, run) = (&hook.configured.command, &exam.rules(hook).run);
    let set = run.folder_variables(hook, exam.root);
    let names = VARIABLE.captures_iter(line).filter_map(|found| found.get(1).or(found.get(2)));
    let mut names: BTreeSet<&str> = names.map(|name| name.as_str()).collect();
    names.retain(|name| {
        let expected = is_anothers(exam, name) || IMAGINED.iter().any(|s| name.starts_with(s));
        let of_plugin = hook.plugin.is_some() && run.plugin_variables().any(|known| known == name);
        expected && !set.contains_key(*name) && !of_plugin && !is_given(exam, hook, name, steps)
    });
    names
}

/// Whether some engine sets it for a project or a plugin.
fn is_anothers(exam: &Exam, name: &str) -> bool {
    exam.all.iter().any(|other| {
        let of_project = &other.description.dialect.spec.variables.project;
        of_project.iter().chain(other.rules.run.plugin_variables()).any(|known| known == name)
    })
}

/// Whether the line itself sets it, or a table of variables in the config.
fn is_given(exam: &Exam, hook: &Registered, name: &str, steps: &[Step]) -> bool {
    let setters = steps.iter().filter(|step| step.runs(&["for", "read"]));
    hook.configured.command.contains(&format!("{name}="))
        || exam.file.text.contains(&format!("\"{name}\""))
        || setters.flat_map(Step::arguments).any(|word| word.literal() == Some(name))
}

/// Whether the line has no other source of facts: no input, file, program or further variable.
fn knows_nothing_but(unset: &BTreeSet<&str>, steps: &[Step]) -> bool {
    let words = steps.iter().flat_map(|step| &step.words);
    let loops = steps.iter().filter(|step| step.runs(&["for"]));
    let counters = loops.filter_map(|step| step.arguments().first()?.literal());
    let assigned: BTreeSet<&str> = words.filter_map(Word::assigns).chain(counters).collect();
    steps.iter().all(|step| {
        let is_closed = step.invocation().is_empty()
            || step.runs(&[":", "echo", "exit", "false", "for", "printf", "true"])
            || (step.is_test() && !step.words.iter().any(|word| is_one_of(word, &FILE_TESTS)))
            || (step.is_filter() && step.is_fed);
        let reads_a_file = !step.is_fed && step.words.iter().any(|w| w.text().starts_with('<'));
        let is_known = |name: &str| unset.contains(name) || assigned.contains(name);
        is_closed && !reads_a_file && variables(step).all(is_known)
    })
}

/// Whether the step uses the variable for more than a message.
fn decides_by(name: &str, step: &Step) -> bool {
    let is_message = step.runs(&["echo", "printf"]) && !step.is_captured;
    !is_message && variables(step).any(|used| used == name)
}

/// Their names, without a subscript or a pattern to cut off. One with a fallback is left whole.
fn variables(step: &Step) -> impl Iterator<Item = &str> {
    step.words.iter().flat_map(|word| &word.0).filter_map(|piece| match piece {
        Piece::Expansion { name, runs: false, .. } => name.split(['[', '#', '%']).next(),
        _ => None,
    })
}
