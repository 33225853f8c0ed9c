//! Checks an entry's type, filter and options.

use super::code::Code;
use super::exam::Exam;
use super::finding::Cost;
use super::matcher::is_about_a_call;
use crate::contract::Event;
use crate::dispatch::Registered;

pub(super) fn check(exam: &mut Exam, hook: &Registered) {
    let (entry, engine) = (&hook.configured, exam.engine_name());
    let kind = exam.engine.rules.load.grammar.types.get(&entry.kind);
    let was_seen = kind.is_some_and(|kind| kind.never_on.contains(&entry.event));
    if was_seen || kind.is_some_and(|kind| kind.unsupported_on.contains(&entry.event)) {
        let message =
            format!("{engine} runs no hook of the type `{}` on `{}`", entry.kind, entry.event);
        exam.report(Code::WrongType, was_seen, &entry.span, message);
    }
    check_filter(exam, hook);
    if !entry.is_command() {
        return;
    }
    if entry.command.trim().is_empty() {
        let is_known = exam.file.problems.iter().all(|(problem, _)| problem.span != entry.span);
        let cost = if is_known { Cost::Entry } else { Cost::Unknown };
        exam.report_costing(cost, Code::BadEntry, true, &entry.span, "the command is empty".into());
    }
    if entry.options.background && hook.is_on(Event::PreTool) {
        let message = format!("{engine} does not wait for this hook, so it cannot deny a call");
        exam.warn(Code::BackgroundGuard, &entry.span, message);
    }
    check_timeout(exam, hook);
}

/// Checks a permission rule that a call must fit, such as `Bash(git *)`.
fn check_filter(exam: &mut Exam, hook: &Registered) {
    let (entry, engine) = (&hook.configured, exam.engine_name());
    let message = match &entry.options.condition {
        Some(rule) if rule.contains(")|") => {
            format!("{engine} reads a filter as one rule, so two with `|` between them fit no call")
        }
        Some(_) if hook.event().is_some() && !is_about_a_call(hook) => {
            format!("a filter is for calls, so {engine} never runs this hook on `{}`", entry.event)
        }
        _ => return,
    };
    exam.report(Code::BadFilter, exam.engine.measured, &entry.span, message);
}

fn check_timeout(exam: &mut Exam, hook: &Registered) {
    let (entry, engine) = (&hook.configured, exam.engine_name());
    let (Some(seconds), Some(unit)) = (entry.timeout, &hook.dialect.spec.config.timeout) else {
        return;
    };
    if unit.per_second > 1 && seconds < 1.0 {
        let message = format!("{engine} counts milliseconds, so this hook gets {seconds} s");
        exam.report(Code::TimeoutUnit, seconds <= 0.01, &entry.timeout_span, message);
    } else if unit.per_second == 1 && seconds >= 1000.0 {
        let minutes = (seconds / 60.0).round();
        let message = format!("{engine} counts seconds, so this hook gets {minutes} minutes");
        exam.report_costing(Cost::Nothing, Code::TimeoutUnit, false, &entry.timeout_span, message);
    }
}
