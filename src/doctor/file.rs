//! Checks a file as a whole, and each entry's options.

use std::collections::BTreeMap;

use super::code::Code;
use super::discover::Found;
use super::exam::Exam;
use crate::contract::{Event, Scope, clip};
use crate::dispatch::{Gives, Loaded, Registered, Skip};
use crate::dispatch::{Problem, ProblemKind};
use crate::reference::OnProblem;

pub(super) fn check(exam: &mut Exam, found: &Found) {
    let (file, engine) = (exam.file, exam.engine_name());
    let Some(loaded) = &found.loaded else {
        let wanted = &exam.engine.description.dialect.spec.config.project;
        let message =
            format!("{engine} never reads `{}`; it takes hooks from `{wanted}`", exam.name);
        return exam.report(Code::UnreadFile, true, &(0..0), message);
    };
    for (problem, fatal) in &file.problems {
        report_problem(exam, problem, *fatal);
    }
    if let Some((_, span)) = &file.switches.named {
        exam.warn(Code::HooksDisabled, span, format!("this switches some of {engine}'s hooks off"));
    }
    if let Some(span) = file.switches.off() {
        exam.warn(Code::HooksDisabled, span, format!("this switches {engine}'s hooks off"));
    } else if !loaded.hooks.is_empty() && !file.is_dropped() {
        check_company(exam, loaded);
    }
}

fn report_problem(exam: &mut Exam, problem: &Problem, fatal: bool) {
    use ProblemKind::*;
    let (file, engine) = (exam.file, exam.engine_name());
    let (code, sure) = match problem.kind {
        Unmodelled | UnknownCost | TooLarge => return,
        NotInMainCheckout => (Code::UnreadFile, true),
        // The engine was seen to load such a file, or the key is not the file's own engine's.
        Bom | Utf16 | Comment | MissingSetting if !fatal && exam.engine.measured => return,
        UnknownKey | UnknownEvent | MissingSetting if file.is_foreign() => return,
        Unreadable => (Code::UnreadableFile, true),
        Syntax => (Code::InvalidSyntax, false),
        Bom | Utf16 | NotUtf8 => (Code::WrongEncoding, false),
        Comment => (Code::Comment, false),
        Misplaced => (Code::MisplacedEvents, true),
        BadManifest => (Code::BadManifest, true),
        UnreadHooks => (Code::BadManifest, exam.engine.measured),
        BadSetting | MissingSetting => (Code::BadSetting, false),
        UnknownEvent => (Code::UnknownEvent, is_surely_no_event(exam, problem)),
        UnknownKey => (Code::UnknownKey, false),
        RepeatedKey => (Code::ReplacedHooks, true),
        BadEntry => (Code::BadEntry, true),
        BadValue | BadTimeout | Latent => (Code::BadEntry, false),
        BadMatcher => (Code::BadMatcher, true),
    };
    let in_plugin = file.source.rule.scope == Scope::Plugin;
    let exits = exam.engine.agent.config.on_problem == OnProblem::Exits && !in_plugin;
    let cost = match (fatal, exits) {
        _ if problem.kind == BadManifest => format!("; {engine} does not load the plugin"),
        _ if problem.kind == Unreadable => String::new(),
        (true, true) => format!("; {engine} refuses to start"),
        (true, false) => format!("; {engine} drops the whole file"),
        (false, _) => String::new(),
    };
    // A file that never mentions a hook loses none.
    let has_hooks = ["hooks", "command"].iter().any(|word| file.text.contains(word));
    let message = format!("{}{cost}", problem.message);
    exam.report(code, sure || (fatal && has_hooks), &problem.span, message);
}

/// Engines add events, so only a slip of the pen or another engine's name is surely wrong.
fn is_surely_no_event(exam: &Exam, problem: &Problem) -> bool {
    let name = exam.file.text.get(problem.span.clone()).unwrap_or_default().trim_matches('"');
    let dialects = exam.all.iter().flat_map(|engine| &engine.rules.dialects);
    let mut theirs = dialects.flat_map(|(dialect, _)| dialect.spec.events.keys());
    let mut own =
        exam.engine.rules.dialects.iter().flat_map(|(dialect, _)| dialect.spec.events.keys());
    let lower = clip(name, 80).to_lowercase();
    theirs.any(|event| event == name)
        || own.any(|event| strsim::levenshtein(&lower, &event.to_lowercase()) <= 2)
}

/// What makes two command hooks the same to a reader.
fn identity(hook: &Registered) -> impl Ord {
    let (entry, options) = (&hook.configured, &hook.configured.options);
    (
        &entry.event,
        &entry.matcher,
        &entry.command,
        &options.arguments,
        &options.condition,
        &hook.plugin,
        &hook.within,
    )
}

/// Finds hooks that are listed twice, or that lose their place to others.
fn check_company(exam: &mut Exam, loaded: &Loaded) {
    let (file, engine) = (exam.file, exam.engine_name());
    let own =
        loaded.read.iter().filter(|file| !file.is_dropped() && file.source.gives != Gives::Hooks);
    let mut first = BTreeMap::new();
    for hook in own.flat_map(|file| &file.hooks) {
        first.entry(identity(hook)).or_insert(hook);
    }
    let skipped: BTreeMap<usize, &Skip> = (loaded.skipped.iter())
        .filter(|(hook, _)| hook.file == file.source.file)
        .map(|(hook, why)| (hook.configured.span.start, why))
        .collect();
    for hook in &file.hooks {
        let span = &hook.configured.span;
        let earlier = first.get(&identity(hook)).filter(|earlier| !std::ptr::eq(**earlier, hook));
        if let Some(earlier) = earlier.filter(|_| hook.configured.is_command()) {
            let path = earlier.file.strip_prefix(exam.root).unwrap_or(&earlier.file).display();
            let message = format!("this hook is also listed at {path}:{}", earlier.line);
            exam.warn(Code::DuplicateHook, span, message);
            continue;
        }
        let rival = match skipped.get(&span.start) {
            Some(Skip::Yields(path)) => format!("`{path}` lists the same event"),
            Some(Skip::NameTaken) => "an earlier hook has the same name".to_owned(),
            Some(Skip::SwitchedOff | Skip::Duplicate) | None => continue,
        };
        exam.report(
            Code::ReplacedHooks,
            true,
            span,
            format!("{engine} skips this hook, as {rival}"),
        );
    }
}

pub(super) fn check_hook(exam: &mut Exam, hook: &Registered) {
    let (entry, engine) = (&hook.configured, exam.engine_name());
    if entry.command.trim().is_empty() {
        exam.report(Code::BadEntry, true, &entry.span, "the command is empty".into());
    }
    if entry.options.background && hook.is_on(Event::PreTool) {
        let message = format!("{engine} does not wait for this hook, so it cannot deny a call");
        exam.warn(Code::BackgroundGuard, &entry.span, message);
    }
    let (Some(seconds), Some(unit)) = (entry.timeout, &hook.dialect.spec.config.timeout) else {
        return;
    };
    if unit.per_second > 1 && seconds < 1.0 {
        let message = format!("{engine} counts milliseconds, so this hook gets {seconds} s");
        exam.report(Code::TimeoutUnit, seconds <= 0.01, &entry.timeout_span, message);
    } else if unit.per_second == 1 && seconds >= 1000.0 {
        let minutes = (seconds / 60.0).round();
        let message = format!("{engine} counts seconds, so this hook gets {minutes} minutes");
        exam.warn(Code::TimeoutUnit, &entry.timeout_span, message);
    }
}
