//! Checks what a command that is written in the config itself prints, and how it exits.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use serde_json::Value;

use super::code::Code;
use super::exam::Exam;
use super::steps::{Step, is_one_of};
use crate::contract::{Answer, Event};
use crate::dialect::recognise;
use crate::dispatch::{Forms, Heard, Registered, understand};
use crate::sandbox::process::Output;
use crate::shell::{Piece, Word};

/// Programs that only tell something, when their output goes into a line's own text.
const TELLERS: [&str; 7] = ["basename", "date", "dirname", "echo", "git", "printf", "pwd"];

/// Programs that print no path.
const PATHLESS: [&str; 16] = [
    ":", "cd", "chmod", "cp", "exit", "export", "git", "ln", "mkdir", "mv", "npm", "pnpm", "rm",
    "touch", "true", "yarn",
];

pub(super) fn check(exam: &mut Exam, hook: &Registered, steps: &[Step]) {
    check_needed_output(exam, hook, steps);
    let Some(&on) = hook.event().and_then(|event| event.on.first()) else {
        return;
    };
    let span = &hook.configured.span;
    let mut printed = steps.iter().filter_map(literal_output);
    if let Some((refused, message)) = printed.find_map(|text| flaw_of(exam, hook, on, text)) {
        let sure = refused && steps.len() == 1 && exam.engine.measured;
        exam.report(Code::BadAnswer, sure, span, message);
    } else if only_prints_text(steps) && drops_text(exam, hook, on) {
        let message = format!(
            "all that this hook does is print plain text, which {} does not pass on to the model \
             from `{}`",
            exam.engine_name(),
            hook.configured.event
        );
        exam.warn(Code::LostOutput, span, message);
    }
    let exits = |code| steps.iter().any(|step| step.exits_with(code));
    if hook.is_on(Event::PreTool)
        && exits("1")
        && !exits("2")
        && hear(exam, hook, Event::PreTool, 1, "").denial().is_none()
    {
        let message = format!("after exit code 1, {} runs the call", exam.engine_name());
        exam.warn(Code::WrongExit, span, message);
    }
}

/// What the engine makes of a run of the hook that ends so.
fn hear(exam: &Exam, hook: &Registered, on: Event, code: i32, stdout: &str) -> Heard {
    let status = Some(ExitStatus::from_raw(code << 8));
    let output = Output { status, stdout: stdout.into(), ..Output::default() };
    understand(hook, on, &Ok(output), exam.rules(hook)).heard
}

/// The text that a step gives the engine, if it is all written out.
fn literal_output(step: &Step) -> Option<&str> {
    match step.arguments() {
        [text] if step.runs(&["echo", "printf"]) && step.is_heard() => text.literal(),
        _ => None,
    }
}

/// What is wrong with an output, and whether the engine refuses it whole.
fn flaw_of(exam: &Exam, hook: &Registered, on: Event, text: &str) -> Option<(bool, String)> {
    let (rules, engine, event) = (exam.rules(hook), exam.engine_name(), &hook.configured.event);
    let Ok(answer @ Value::Object(_)) = serde_json::from_str(text) else {
        let fails = rules.outcomes.wants_json_on(on) && !text.starts_with('{');
        return fails
            .then(|| (true, format!("{engine} wants JSON or nothing from a `{event}` hook")));
    };
    let forms = Forms::of(hook, on, &rules.outcomes.answers);
    let heard = match forms.read(&answer) {
        Ok(heard) => heard,
        Err(misfit) => return Some((true, format!("for {engine}, {misfit}"))),
    };
    if is_meant_as(Answer::AddContext, hook, &answer) && heard.context.is_empty() {
        return Some((false, format!("{engine} takes no context from this `{event}` answer")));
    }
    // What the rules merely do not know is no mistake of the hook's.
    let mut misfits = forms.misfits(&answer).into_iter().map(|misfit| misfit.to_string());
    if let Some(misfit) = misfits.find(|_| heard.doubt.is_none()) {
        return Some((false, format!("for {engine}, {misfit}")));
    }
    let is_lost = is_meant_as(Answer::Deny, hook, &answer) && heard == Heard::default();
    is_lost.then(|| (false, format!("{engine} takes no deny from this `{event}` answer")))
}

/// Whether an answer has the form that means this on some event of the hook's dialect.
fn is_meant_as(meaning: Answer, hook: &Registered, answer: &Value) -> bool {
    let mut forms = hook.dialect.spec.events.values().filter_map(|spec| spec.answers.get(&meaning));
    forms.any(|form| {
        let found = recognise(form, &hook.configured.event, answer);
        found.is_some_and(|values| values.values().all(|value| value != ""))
    })
}

/// Whether nobody hears of plain text from this hook.
fn drops_text(exam: &Exam, hook: &Registered, on: Event) -> bool {
    let unread = exam.engine.agent.events.unread.get(&hook.configured.event);
    let is_unmodelled = unread.is_some_and(|keys| keys.iter().any(String::is_empty));
    !is_unmodelled && hear(exam, hook, on, 0, "some words") == Heard::default()
}

/// Whether the line prints plain text, and does nothing else but decide whether to.
fn only_prints_text(steps: &[Step]) -> bool {
    steps.iter().any(prints_text) && steps.iter().all(|step| prints_text(step) || is_idle(step))
}

fn prints_text(step: &Step) -> bool {
    let mut arguments = step.arguments().iter().skip_while(|word| is_one_of(word, &["-e", "-n"]));
    let is_plain = match arguments.next() {
        Some(file) if step.runs(&["cat"]) => {
            [".md", ".txt"].iter().any(|e| file.tail().ends_with(e))
        }
        Some(text) if step.runs(&["echo", "printf"]) => starts_plain(text),
        _ => false,
    };
    is_plain && step.is_heard()
}

/// Whether a word surely starts no JSON object.
fn starts_plain(word: &Word) -> bool {
    let Some(Piece::Text(text)) = word.0.first() else { return false };
    text.trim_start().chars().next().is_some_and(|first| !"{%\\".contains(first))
}

/// Whether a step changes nothing and tells the engine nothing.
fn is_idle(step: &Step) -> bool {
    let targets = step.output_targets();
    let is_quiet = step.is_captured
        || step.arguments().iter().any(|word| word.text().starts_with("-q"))
        || (!targets.is_empty() && !step.invocation().iter().any(|w| is_one_of(w, &["2"])));
    let edits = step.runs(&["sed"]) && step.arguments().iter().any(|w| w.text().starts_with("-i"));
    let is_harmless = step.invocation().is_empty()
        || step.is_test()
        || step.runs(&[":", "cd", "true"])
        || step.exits_with("0")
        || (step.is_filter() && is_quiet && !edits)
        || (step.runs(&TELLERS) && step.is_captured);
    is_harmless && targets.iter().all(|target| ["/dev/null", "&1"].contains(&target.as_str()))
}

/// On some events a hook does the engine's own job, and must print the path of what it made.
fn check_needed_output(exam: &mut Exam, hook: &Registered, steps: &[Step]) {
    let entry = &hook.configured;
    let Some(wanted) = exam.engine.rules.load.grammar.needs_path_on.get(&entry.event) else {
        return;
    };
    let mut others = exam.file.hooks.iter().map(|other| &other.configured);
    if others.any(|other| other.event == entry.event && other.span != entry.span) {
        return;
    }
    let why = if entry.options.background {
        "nothing waits for this one"
    } else if !steps.iter().any(may_print_a_path) {
        "this one prints none"
    } else {
        return;
    };
    let message = format!(
        "a `{}` hook takes over the job from {} and must print the path of {wanted}, but {why}",
        entry.event,
        exam.engine_name()
    );
    exam.warn(Code::MissingOutput, &entry.span, message);
}

fn may_print_a_path(step: &Step) -> bool {
    let asks_git = step.arguments().iter().any(|word| is_one_of(word, &["rev-parse", "list"]));
    let is_pathless = step.invocation().is_empty() || step.is_test() || step.runs(&PATHLESS);
    !step.is_captured && (asks_git || !is_pathless)
}
