//! Refuses a case whose calls the engine would turn down whatever its hooks say.

use std::collections::BTreeSet;

use super::bind::{Unsupported, require};
use crate::contract::template::Values;
use crate::contract::{Case, ScriptedCall, Tool, Turn};
use crate::dialect::Dialect;

pub(super) fn check(case: &Case, dialect: &Dialect) -> Result<(), Unsupported> {
    let tools = &dialect.spec.tools;
    for call in case.turns.iter().flat_map(Turn::all_calls) {
        let ScriptedCall::Subagent(delegation) = call else { continue };
        for tool in delegation.subagent.iter().map(ScriptedCall::tool) {
            let is_withheld = tools.get(&tool).is_some_and(|spec| spec.parent_only);
            require(!is_withheld, &format!("the tool `{tool}` to a subagent"))?;
        }
    }
    if tools.get(&Tool::Edit).is_some_and(|spec| spec.no_dot_dot) {
        let mut calls = case.turns.iter().flat_map(Turn::all_calls);
        require(!calls.any(edits_through_parent), "an edit of a path with `..` in it")?;
    }
    if tools.get(&Tool::Shell).is_some_and(|spec| spec.no_sleep) {
        let mut calls = case.turns.iter().flat_map(Turn::all_calls);
        require(!calls.any(sleeps), "a shell command that runs `sleep`")?;
    }
    if tools.get(&Tool::Shell).is_some_and(|spec| spec.no_repeats) {
        let mut replies = case.turns.iter().flat_map(|turn| &turn.replies);
        let repeats = replies.any(|reply| repeats_a_command(&reply.calls));
        require(!repeats, "one command twice in one reply")?;
    }
    match tools.get(&Tool::Write).and_then(|spec| spec.longest) {
        Some(limit) => {
            require(longest_write(case) <= limit, &format!("a write of over {limit} bytes"))
        }
        None => Ok(()),
    }
}

fn edits_through_parent(call: &ScriptedCall) -> bool {
    matches!(call, ScriptedCall::Edit(call) if call.edit.split('/').any(|part| part == ".."))
}

fn sleeps(call: &ScriptedCall) -> bool {
    matches!(call, ScriptedCall::Shell(call) if call.shell.contains("sleep "))
}

fn repeats_a_command(calls: &[ScriptedCall]) -> bool {
    let mut seen = BTreeSet::new();
    calls.iter().any(|call| matches!(call, ScriptedCall::Shell(call) if !seen.insert(&call.shell)))
}

fn longest_write(case: &Case) -> usize {
    let filled = case.expand(&Values::new());
    let sizes = filled.turns.iter().flat_map(Turn::all_calls).filter_map(|call| match call {
        ScriptedCall::Write(write) => write.content.as_ref().map(String::len),
        _ => None,
    });
    sizes.max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::contract::Suite;

    fn obstacle(case: &Case, dialect: &str) -> Option<String> {
        check(case, &Dialect::builtin(dialect).unwrap()).err().map(|why| why.to_string())
    }

    fn case(name: &str) -> Case {
        Suite::builtin().select(&[name.into()]).unwrap()[0].cases[0].clone()
    }

    #[test]
    fn a_write_is_refused_only_where_it_is_over_the_dialects_limit() {
        let (large, small) = (case("input.large/write"), case("deny.blocks-edit/write"));
        let why = "the engine does not offer a write of over 6000 bytes";
        assert_eq!(obstacle(&large, "cline").as_deref(), Some(why));
        assert_eq!((obstacle(&small, "cline"), obstacle(&large, "kimi")), (None, None));
    }

    #[test]
    fn an_edit_through_a_parent_is_refused_only_where_the_tool_refuses_it() {
        let [parent, link] =
            ["dot-dot", "symlink"].map(|name| case(&format!("protect.path-spellings/{name}")));
        assert!(obstacle(&parent, "deepagents").is_some());
        assert_eq!((obstacle(&link, "deepagents"), obstacle(&parent, "kimi")), (None, None));
    }

    #[test]
    fn a_command_that_sleeps_is_refused_only_where_the_shell_refuses_it() {
        let (sleeping, plain) = (case("once.in-order/one-call"), case("deny.blocks-shell/json"));
        assert!(obstacle(&sleeping, "letta").is_some());
        assert_eq!((obstacle(&plain, "letta"), obstacle(&sleeping, "kimi")), (None, None));
    }

    #[test]
    fn equal_commands_in_one_reply_are_refused_only_where_the_engine_drops_one() {
        let equal = case("input.call-id-pairs-events/one-reply");
        let unequal = case("once.pre-tool/alone-and-in-batch");
        assert!(obstacle(&equal, "hermes").is_some());
        assert_eq!((obstacle(&unequal, "hermes"), obstacle(&equal, "kimi")), (None, None));
    }

    #[test]
    fn a_tool_that_only_the_parent_has_is_refused_only_in_a_subagent() {
        let mut delegated = case("deny.holds-in-subagent/shell");
        let direct = case("deny.blocks-mcp/stdio");
        assert_eq!((obstacle(&delegated, "cline"), obstacle(&direct, "cline")), (None, None));
        let ScriptedCall::Subagent(call) = &mut delegated.turns[0].calls[0] else { panic!() };
        call.subagent.clone_from(&direct.turns[0].calls);
        let why = "the engine does not offer the tool `mcp` to a subagent";
        assert_eq!(obstacle(&delegated, "cline").as_deref(), Some(why));
        assert_eq!(obstacle(&delegated, "kimi"), None);
    }
}
