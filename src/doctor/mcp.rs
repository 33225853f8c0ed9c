//! Checks that a matcher names an MCP tool as its engine does.

use super::exam::Exam;
use super::matcher::is_name;
use super::plugins::servers_of;
use super::selector::Selector;
use crate::contract::Tool;
use crate::dispatch::Registered;

/// How most engines start an MCP tool's name, and so how people write it for all of them.
const USUAL_START: &str = "mcp__";

/// What stands for any server and any tool, in a trial and in a message.
const SERVER: &str = "SERVER";
const TOOL: &str = "TOOL";

/// The name that hooks see for a server's tool, if the dialect has MCP tools.
fn full_name(hook: &Registered, server: &str, tool: &str) -> Option<String> {
    let spec = hook.dialect.spec.tools.get(&Tool::Mcp)?;
    // The dialect spells out the tool `touch` of the server `proof`.
    let (start, end) = spec.name.rsplit_once("touch")?;
    let name = format!("{}{tool}{end}", start.replace("proof", server));
    Some(spec.dash_becomes.as_ref().map_or(name.clone(), |sign| name.replace('-', sign)))
}

pub(super) fn selects_any(hook: &Registered, selector: &mut Selector) -> bool {
    full_name(hook, "server", "tool").is_some_and(|name| selector.selects(&name))
}

/// An MCP tool that one of the matcher's choices is meant for and misses, and whether all miss.
pub(super) fn miss(
    exam: &Exam,
    hook: &Registered,
    choices: &[&str],
    selector: &mut Selector,
) -> Option<(bool, String)> {
    if let Some(message) = miss_in_plugin(exam, hook, selector) {
        return Some((false, message));
    }
    // An engine may translate the names in another's file.
    if exam.file.is_foreign() {
        return None;
    }
    let meant = choices.iter().filter_map(|choice| server_and_tool(choice));
    let names = meant.filter_map(|(server, tool)| full_name(hook, server, &tool));
    let missed: Vec<String> = names.filter(|name| !selector.selects(name)).collect();
    let message = format!(
        "does not select the MCP tool `{}`, as {} names it",
        missed.first()?,
        exam.engine_name()
    );
    Some((missed.len() == choices.len(), message))
}

/// What a choice such as `mcp__db`, `mcp__db__.*` or `mcp__.*__drop` is meant for.
fn server_and_tool(choice: &str) -> Option<(&str, String)> {
    let rest = choice.strip_prefix(USUAL_START)?;
    let closed = [".*", ".+", "*"].iter().find_map(|end| rest.strip_suffix(end));
    let names = closed.unwrap_or(rest);
    let (server, tool) = names.split_once("__").unwrap_or((names, ""));
    let server = if ["", ".*", ".+"].contains(&server) { SERVER } else { server };
    let is_open = closed.is_some() || tool.is_empty();
    let tool = if is_open { format!("{tool}{TOOL}") } else { tool.to_owned() };
    (is_name(server) && is_name(&tool)).then_some((server, tool))
}

/// Some engines put a plugin's name into the names of its own servers' tools.
fn miss_in_plugin(exam: &Exam, hook: &Registered, selector: &mut Selector) -> Option<String> {
    let (rules, matcher) = (&exam.engine.rules.load.plugin, hook.configured.matcher.as_ref()?);
    let (plugin, naming) = hook.plugin_name.as_ref().zip(rules.server_tools.as_ref())?;
    servers_of(hook.plugin.as_ref()?, &rules.manifests).into_iter().find_map(|server| {
        let (_, rest) = matcher.split_once(&format!("{USUAL_START}{server}__"))?;
        let tool: String = rest.chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect();
        let start = naming.replace("{plugin}", plugin).replace("{server}", &server);
        (!matcher.contains(&start) && !selector.selects(&format!("{start}{tool}"))).then(|| {
            format!(
                "does not select the tools of this plugin's server `{server}`, whose names start \
                 with `{start}` in {}",
                exam.engine_name()
            )
        })
    })
}

/// Complains of a name that is no engine's own tool, if it seems to be a server's without its start.
pub(super) fn bare_name(
    exam: &Exam,
    hook: &Registered,
    name: &str,
    selector: &mut Selector,
) -> Option<String> {
    let full = full_name(hook, SERVER, name)?;
    let joins_with_dash = full.contains(&format!("{SERVER}-"));
    let is_whole =
        name.starts_with("mcp") || name.contains("__") || (joins_with_dash && name.contains('-'));
    if is_whole || !starts_small(name) || exam.file.is_foreign() || selector.selects(&full) {
        return None;
    }
    // Where the engine's own tools are spelt alike, it may be one that the rules do not know.
    let mut own = hook.dialect.spec.tools.iter().filter(|(kind, _)| **kind != Tool::Mcp);
    let is_unlike = !own.any(|(_, tool)| starts_small(&tool.name));
    (is_unlike || !servers_of(exam.root, &[]).is_empty()).then(|| {
        let engine = exam.engine_name();
        format!("has `{name}`, which is no tool of {engine}; an MCP tool's name is `{full}`")
    })
}

fn starts_small(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_lowercase())
}
