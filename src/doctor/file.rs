//! Checks a file as a whole, and says what each of the loader's problems costs.

use std::collections::BTreeMap;

use super::code::Code;
use super::discover::Found;
use super::exam::Exam;
use super::finding::Cost;
use crate::contract::{Scope, clip};
use crate::dispatch::{Gives, Loaded, Registered, Skip};
use crate::dispatch::{Problem, ProblemKind};
use crate::reference::OnProblem;

pub(super) fn check(exam: &mut Exam, found: &Found) {
    let (file, engine) = (exam.file, exam.engine_name());
    let Some(loaded) = &found.loaded else {
        let wanted = &exam.engine.description.dialect.spec.config.project;
        let message =
            format!("{engine} never reads `{}`; it takes hooks from `{wanted}`", exam.name);
        return exam.report_costing(Cost::File, Code::UnreadFile, true, &(0..0), message);
    };
    for (problem, fatal) in &file.problems {
        report_problem(exam, problem, *fatal);
    }
    if let Some((_, span)) = &file.switches.named {
        exam.warn(Code::HooksDisabled, span, format!("this switches some of {engine}'s hooks off"));
    }
    if let Some(span) = file.switches.off() {
        let cost = if file.source.rule.disables_itself { Cost::File } else { Cost::All };
        let message = format!("this switches {engine}'s hooks off");
        exam.report_costing(cost, Code::HooksDisabled, false, span, message);
    } else if !loaded.hooks.is_empty() && !file.is_dropped() {
        check_company(exam, loaded);
    }
}

fn report_problem(exam: &mut Exam, problem: &Problem, fatal: bool) {
    use ProblemKind::*;
    let (file, engine) = (exam.file, exam.engine_name());
    let (code, sure) = match problem.kind {
        Unmodelled | TooLarge => return,
        // An empty command has a finding of its own.
        UnknownCost if file.hooks.iter().any(|hook| is_empty_at(hook, problem)) => return,
        UnknownCost if problem.event.is_some() => (Code::BadEntry, false),
        UnknownCost => (Code::BadSetting, false),
        NotInMainCheckout | NoRepository => (Code::UnreadFile, true),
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
        Disputed => (Code::BadSetting, false),
        UnknownKey => (Code::UnknownKey, false),
        RepeatedKey => (Code::ReplacedHooks, true),
        BadEntry | IdleEntry | StopsEvent => (Code::BadEntry, true),
        BadValue | BadTimeout => (Code::BadEntry, exam.engine.measured),
        Latent => (Code::BadEntry, false),
        BadMatcher | EmptyMatcher => (Code::BadMatcher, true),
    };
    let cost = cost_of(exam, problem, fatal);
    let outcome = match cost {
        Cost::Plugin => format!("; {engine} does not load the plugin"),
        Cost::All => format!("; {engine} refuses to start"),
        Cost::File if fatal && !matches!(problem.kind, Unreadable | NoRepository) => {
            format!("; {engine} drops the whole file")
        }
        _ => String::new(),
    };
    // A file that never mentions a hook loses none.
    let has_hooks = ["hooks", "command"].iter().any(|word| file.text.contains(word));
    let message = format!("{}{outcome}", problem.message);
    exam.report_costing(cost, code, sure || (fatal && has_hooks), &problem.span, message);
}

fn is_empty_at(hook: &Registered, problem: &Problem) -> bool {
    let entry = &hook.configured;
    entry.span == problem.span && entry.is_command() && entry.command.is_empty()
}

fn cost_of(exam: &Exam, problem: &Problem, fatal: bool) -> Cost {
    use ProblemKind::*;
    let (file, span) = (exam.file, &problem.span);
    let in_plugin = file.source.rule.scope == Scope::Plugin;
    let exits = exam.engine.agent.config.on_problem == OnProblem::Exits && !in_plugin;
    match problem.kind {
        BadManifest => Cost::Plugin,
        Unreadable | UnreadHooks | Disputed => Cost::File,
        _ if fatal && exits => Cost::All,
        _ if fatal => Cost::File,
        UnknownCost => Cost::Unknown,
        // An engine that was not run may be stricter than its documents.
        Bom | Utf16 | NotUtf8 | Comment | MissingSetting | BadSetting if !exam.engine.measured => {
            Cost::Unknown
        }
        Bom | Utf16 | NotUtf8 | Comment | MissingSetting | BadSetting => Cost::Nothing,
        UnknownKey | Latent => Cost::Nothing,
        Misplaced if file.hooks.is_empty() => Cost::File,
        Misplaced | UnknownEvent | StopsEvent => Cost::Event,
        RepeatedKey if exam.layout.key_at(span).is_some_and(|key| is_event(exam, key)) => {
            Cost::Event
        }
        RepeatedKey => Cost::File,
        _ if problem.event.is_none() => Cost::File,
        BadEntry if exam.layout.holder_of(span) == problem.event.as_deref() => Cost::Event,
        _ => Cost::Entry,
    }
}

fn is_event(exam: &Exam, name: &str) -> bool {
    let mut specs = exam.engine.rules.dialects.iter().map(|(dialect, _)| &dialect.spec);
    specs.any(|spec| spec.events.keys().chain(&spec.other_events).any(|event| event == name))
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
            exam.report_costing(Cost::Nothing, Code::DuplicateHook, false, span, message);
            continue;
        }
        let (cost, rival) = match skipped.get(&span.start) {
            Some(Skip::Yields(path)) => (Cost::Event, format!("`{path}` lists the same event")),
            Some(Skip::NameTaken) => (Cost::Entry, "an earlier hook has the same name".to_owned()),
            Some(Skip::SwitchedOff | Skip::Duplicate | Skip::EventStopped) | None => continue,
        };
        let message = format!("{engine} skips this hook, as {rival}");
        exam.report_costing(cost, Code::ReplacedHooks, true, span, message);
    }
}
