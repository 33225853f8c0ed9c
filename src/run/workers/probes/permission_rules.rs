//! Finds the rules in an agent's own settings that may stop or approve a call. No emulation applies them.

use serde_json::Value;

use crate::contract::{Call, Tool, quoted, template};
use crate::dialect::Dialect;
use crate::dispatch::ConfigFile;

/// Each rule in these lists of the file that may be about this call, with its place.
pub(super) fn bearing_on(
    call: &Call,
    file: &ConfigFile,
    lists: &[String],
    dialect: &Dialect,
) -> Vec<String> {
    let has_list = lists.iter().any(|list| {
        list.rsplit('/').next().is_some_and(|key| file.text.contains(&format!("\"{key}\"")))
    });
    // Of another vendor's file, an agent takes only the hooks.
    if !has_list || file.is_dropped() || file.source.rule.dialect.is_some() {
        return Vec::new();
    }
    let Ok(settings) = jsonc_parser::parse_to_serde_value::<Value>(&file.text, &Default::default())
    else {
        return Vec::new();
    };
    let rules = lists.iter().filter_map(|list| settings.pointer(list)).flat_map(template::strings);
    let place = |rule: &str| file.line(file.text.find(rule).unwrap_or(0));
    rules
        .filter(|rule| may_select(rule, call, dialect))
        .map(|rule| {
            format!("{}:{}: the rule {}", file.source.file.display(), place(rule), quoted(rule))
        })
        .collect()
}

/// It errs towards yes, since the price of that is only a test with no verdict.
fn may_select(rule: &str, call: &Call, dialect: &Dialect) -> bool {
    let (tool, pattern) =
        rule.strip_suffix(')').and_then(|rule| rule.split_once('(')).unwrap_or((rule, ""));
    if let Call::Named(_) = call {
        // A rule may name a whole MCP server.
        let name = dialect.spelling_of(call).map_or(String::new(), |(name, _)| name);
        let is_named = name.starts_with(tool.trim_end_matches('*'));
        return is_named
            && (pattern.is_empty() || dialect.agent_type(call).is_none_or(|kind| kind == pattern));
    }
    let kinds: &[Tool] = match call.tool() {
        // A file is read before it is changed.
        Tool::Write | Tool::Edit => &[Tool::Write, Tool::Edit, Tool::Read],
        other => &[other],
    };
    let is_named = kinds.iter().any(|kind| {
        let spelt = dialect.spec.tools.get(kind).is_some_and(|spelling| spelling.name == tool);
        spelt
            || tool.eq_ignore_ascii_case(&kind.to_string())
            || (*kind == Tool::Shell && tool == "Bash")
    });
    match call {
        Call::Shell { command, .. } if is_named => starts_a_command(pattern, command),
        // Some agents list bare commands.
        Call::Shell { command, .. } => pattern.is_empty() && starts_a_command(tool, command),
        _ => {
            is_named
                && pieces(pattern.trim_start_matches("domain:"))
                    .all(|piece| call.subject().contains(piece.trim_start_matches(['.', '~'])))
        }
    }
}

fn starts_a_command(pattern: &str, command: &str) -> bool {
    let mut words = command.split(|c: char| c.is_whitespace() || ";&|()`".contains(c));
    let program =
        pattern.split([' ', ':']).next().filter(|word| !word.is_empty() && !word.contains('*'));
    program.is_none_or(|program| words.any(|word| word == program))
        && pieces(pattern).all(|piece| command.contains(piece))
}

/// The text of a pattern between its wildcards.
fn pieces(pattern: &str) -> impl Iterator<Item = &str> {
    pattern.split(['*', '?']).map(|piece| piece.trim_matches([':', ' ', '/']))
}
