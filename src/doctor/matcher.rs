//! Checks that a matcher selects what it seems to be meant for.

use super::code::Code;
use super::exam::Exam;
use super::mcp;
use super::selector::Selector;
use crate::contract::{Event, Tool, clip};
use crate::dispatch::{ProblemKind, Registered};

const TOOL_EVENTS: [Event; 4] =
    [Event::PreTool, Event::PermissionRequest, Event::PostTool, Event::ToolFailure];

pub(super) fn is_about_a_call(hook: &Registered) -> bool {
    TOOL_EVENTS.iter().any(|on| hook.is_on(*on))
}

pub(super) fn check(exam: &mut Exam, hook: &Registered) {
    let (entry, engine) = (&hook.configured, exam.engine_name());
    let (Some(matcher), Some(event)) = (&entry.matcher, hook.event()) else {
        return;
    };
    let span = &entry.matcher_span;
    let mut problems = exam.file.problems.iter().map(|(problem, _)| problem);
    let refusals = [ProblemKind::BadMatcher, ProblemKind::EmptyMatcher];
    if problems.any(|p| refusals.contains(&p.kind) && p.span == *span) {
        return;
    }
    let mut selector = Selector::new(hook, &exam.engine.rules, exam.report.stalled_matchers);
    match event.subject.as_deref() {
        _ if selector.selects("") => {}
        _ if exam.rules(hook).matching.is_exact(hook) && matcher.contains(['|', '*']) => {
            let message = format!("{engine} takes this event's matcher as one exact word");
            exam.report(Code::BadMatcher, true, span, message);
        }
        Some("{command}") if hook.is_on(Event::PreTool) => {
            let message = "the matcher is tried on the command's text, so the same command in \
                           another spelling never reaches this guard";
            exam.warn(Code::CommandFilter, span, message.into());
        }
        None if is_about_a_call(hook) && matcher == "*" => {
            let message = format!("`*` is no pattern for {engine} here, so the hook is skipped");
            exam.report(Code::BadMatcher, true, span, message);
        }
        None if is_about_a_call(hook) => {
            if let Some((sure, message)) = miss(exam, hook, matcher, &mut selector) {
                let message = format!("`{}` {message}", clip(matcher, 80));
                exam.report(Code::WrongTool, sure && exam.engine.measured, span, message);
            }
        }
        _ => {}
    }
    if selector.has_given_up() {
        exam.report.stalled_matchers += 1;
        let message = format!(
            "the matcher backtracks too much to be checked, and may stall {engine} on a tool's name"
        );
        exam.warn(Code::BadMatcher, span, message);
    }
}

/// What a matcher for tools fails to select, and whether it surely selects nothing at all.
fn miss(
    exam: &Exam,
    hook: &Registered,
    matcher: &str,
    selector: &mut Selector,
) -> Option<(bool, String)> {
    let (engine, tools) = (exam.engine_name(), &hook.dialect.spec.tools);
    let own = tools.iter().filter(|(kind, _)| **kind != Tool::Mcp).map(|(_, tool)| &tool.name);
    let known = own.chain(&exam.rules(hook).matching.other_tools).map(String::as_str);
    let (selected, passed): (Vec<&str>, Vec<&str>) = known.partition(|name| selector.selects(name));
    // An MCP tool's name is its server's to choose.
    let maybe_mcp = ["mcp", "-", "__"].iter().any(|mark| {
        matcher.split('(').next().is_some_and(|names| names.to_lowercase().contains(mark))
    });
    let parts = matcher.split(['|', ',']).map(|part| {
        let part = part.trim().trim_matches(['^', '$']).trim_start_matches('(');
        part.split(['(', ')']).next().unwrap_or_default()
    });
    let meant: Vec<_> = parts.map(|part| tools.get(&meaning(exam, part)?)).collect();
    if let Some(tool) = meant.iter().flatten().find(|tool| passed.contains(&tool.name.as_str())) {
        let sure = selected.is_empty() && meant.iter().all(Option::is_some);
        return Some((sure, format!("does not select `{}` in {engine}", tool.name)));
    }
    let choices = choices(matcher);
    if let Some((all, message)) = mcp::miss(exam, hook, &choices, selector) {
        return Some((all && selected.is_empty(), message));
    }
    for name in choices.into_iter().filter(|name| is_name(name) && !is_a_tool(exam, name)) {
        if let Some(tool) = passed.iter().find(|tool| is_misspelt(name, tool)) {
            return Some((
                false,
                format!("has `{name}`, which is no tool; did you mean `{tool}`?"),
            ));
        }
        if let Some(message) = mcp::bare_name(exam, hook, name, selector) {
            return Some((false, message));
        }
    }
    let selects_none = selected.is_empty() && !maybe_mcp && !mcp::selects_any(hook, selector);
    selects_none.then(|| (false, format!("selects no known tool of {engine}")))
}

/// The alternatives of a matcher, or none if it has groups inside it.
fn choices(matcher: &str) -> Vec<&str> {
    let bare = matcher.trim().trim_matches(['^', '$']);
    let bare = bare.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).unwrap_or(bare);
    if bare.contains(['(', '[', '{', '\\']) {
        return Vec::new();
    }
    bare.split(['|', ',']).map(|part| part.trim().trim_matches(['^', '$'])).collect()
}

pub(super) fn is_name(text: &str) -> bool {
    (1..=80).contains(&text.len())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

fn is_misspelt(name: &str, tool: &str) -> bool {
    tool.len() >= 4 && strsim::damerau_levenshtein(name, tool) == 1
}

/// Whether some engine has a tool of this name, in any letter case. A config for several engines
/// lists the names of each.
fn is_a_tool(exam: &Exam, name: &str) -> bool {
    exam.all.iter().any(|engine| {
        let (dialects, matching) = (engine.rules.dialects.iter(), &engine.rules.matching);
        let tools = dialects.flat_map(|(dialect, _)| dialect.spec.tools.values());
        let others = matching.other_tools.iter().chain(matching.aliases.values().flatten());
        tools.map(|tool| &tool.name).chain(others).any(|tool| tool.eq_ignore_ascii_case(name))
    })
}

/// The kind of tool that some engine calls by this name, in any letter case.
fn meaning(exam: &Exam, name: &str) -> Option<Tool> {
    let engines = std::iter::once(exam.engine).chain(exam.all);
    let mut tools = engines.flat_map(|engine| &engine.description.dialect.spec.tools);
    let basic = [Tool::Shell, Tool::Read, Tool::Write, Tool::Edit];
    let found =
        tools.find(|(kind, tool)| basic.contains(kind) && tool.name.eq_ignore_ascii_case(name));
    // A patch tool is an engine's own business: most have one for some models only.
    found.filter(|(_, tool)| !tool.name.contains("patch")).map(|(kind, _)| *kind)
}
