//! Checks that a matcher selects what it seems to be meant for.

use super::code::Code;
use super::exam::Exam;
use super::plugins::servers_of;
use crate::contract::{Event, Tool, clip};
use crate::dispatch::ProblemKind;
use crate::dispatch::{Registered, selects};

const TOOL_EVENTS: [Event; 4] =
    [Event::PreTool, Event::PermissionRequest, Event::PostTool, Event::ToolFailure];

pub(super) fn check(exam: &mut Exam, hook: &Registered) {
    let (entry, engine, rules) = (&hook.configured, exam.engine_name(), exam.rules(hook));
    let (Some(matcher), Some(event)) = (&entry.matcher, hook.event()) else {
        return;
    };
    let span = &entry.matcher_span;
    let mut problems = exam.file.problems.iter().map(|(problem, _)| problem);
    if selects(hook, "", rules)
        || problems.any(|p| p.kind == ProblemKind::BadMatcher && p.span == *span)
    {
        return;
    }
    let shown = clip(matcher, 80);
    let exact = rules.matching.is_exact(hook);
    match event.subject.as_deref() {
        _ if exact && matcher.contains(['|', '*']) => {
            let message = format!("{engine} takes this event's matcher as one exact word");
            exam.report(Code::BadMatcher, true, span, message);
        }
        Some("{command}") if hook.is_on(Event::PreTool) => {
            let message = "the matcher is tried on the command's text, so the same command in \
                           another spelling never reaches this guard";
            exam.warn(Code::CommandFilter, span, message.into());
        }
        None if TOOL_EVENTS.iter().any(|on| hook.is_on(*on)) => match matcher.as_str() {
            "*" => {
                let message =
                    format!("`*` is no pattern for {engine} here, so the hook is skipped");
                exam.report(Code::BadMatcher, true, span, message);
            }
            _ => check_tools(exam, hook, matcher, &shown),
        },
        _ => {}
    }
}

fn check_tools(exam: &mut Exam, hook: &Registered, matcher: &str, shown: &str) {
    let (engine, rules, tools) = (exam.engine_name(), exam.rules(hook), &hook.dialect.spec.tools);
    let mut known = tools.values().map(|tool| &tool.name).chain(&rules.matching.other_tools);
    // An MCP tool's name is its server's to choose.
    let maybe_mcp = ["mcp", "-", "__"].iter().any(|mark| {
        matcher.split('(').next().is_some_and(|names| names.to_lowercase().contains(mark))
    });
    let selects_none = !maybe_mcp && !known.any(|name| selects(hook, name, rules));
    let parts = matcher.split(['|', ',']).map(|part| {
        let part = part.trim().trim_matches(['^', '$']).trim_start_matches('(');
        part.split(['(', ')']).next().unwrap_or_default()
    });
    let meant: Vec<_> = parts.map(|part| tools.get(&meaning(exam, part)?)).collect();
    let missed = meant.iter().flatten().find(|tool| !selects(hook, &tool.name, rules));
    let span = &hook.configured.matcher_span;
    match missed {
        None if maybe_mcp => check_plugin_servers(exam, hook, matcher, shown),
        Some(tool) => {
            let sure = selects_none && meant.iter().all(Option::is_some) && exam.engine.measured;
            let message = format!("`{shown}` does not select `{}` in {engine}", tool.name);
            exam.report(Code::WrongTool, sure, span, message);
        }
        None if selects_none => {
            exam.warn(Code::WrongTool, span, format!("`{shown}` selects no known tool of {engine}"))
        }
        None => {}
    }
}

/// Some engines put a plugin's name into the names of its own servers' tools.
fn check_plugin_servers(exam: &mut Exam, hook: &Registered, matcher: &str, shown: &str) {
    let rules = exam.rules(hook);
    let Some(((root, plugin), naming)) = (hook.plugin.as_ref().zip(hook.plugin_name.as_ref()))
        .zip(exam.engine.rules.load.plugin.server_tools.as_ref())
    else {
        return;
    };
    for server in servers_of(root, &exam.engine.rules.load.plugin.manifests) {
        let Some((_, rest)) = matcher.split_once(&format!("mcp__{server}__")) else { continue };
        let tool: String = rest.chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect();
        let start = naming.replace("{plugin}", plugin).replace("{server}", &server);
        if !matcher.contains(&start) && !selects(hook, &format!("{start}{tool}"), rules) {
            let message = format!(
                "`{shown}` does not select the tools of this plugin's server `{server}`, whose \
                 names start with `{start}` in {}",
                exam.engine_name()
            );
            exam.warn(Code::WrongTool, &hook.configured.matcher_span, message);
        }
    }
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
