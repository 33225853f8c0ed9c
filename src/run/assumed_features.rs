//! Refuses a case that would run into the lack of a feature which is taken for granted.
//!
//! An engine is taken to have these features unless it lists them as undriven.

use super::bind::{Unsupported, calls, demands_a_question};
use super::script::commands;
use super::settings::Scripts;
use crate::contract::{Capability, Case, Mode, Tool};
use crate::engine::Description;

pub(super) fn check(
    case: &Case,
    engine: &Description,
    scripts: &Scripts,
) -> Result<(), Unsupported> {
    if let Some(why) = undriven(engine, "subagent-approvals")
        && calls(case, Tool::Subagent)
        && (engine_may_ask(case) || a_hook_asks(case, scripts))
    {
        return Err(why);
    }
    // A case that expects the question is still played, and fails.
    if let Some(why) = undriven(engine, "hook-questions")
        && a_hook_asks(case, scripts)
        && !case.expect.iter().any(demands_a_question)
    {
        return Err(why);
    }
    // Trust is granted at the first start only, so a later one would have no hooks.
    if let Some(why) = undriven(engine, "stored-trust")
        && !case.untrusted
        && case.turns.iter().any(|turn| turn.restart.is_some())
    {
        return Err(why);
    }
    Ok(())
}

fn undriven(engine: &Description, name: &str) -> Option<Unsupported> {
    let feature =
        Capability::named(name).filter(|feature| engine.undriven.contains_key(feature))?;
    engine.lack(feature).map(Unsupported)
}

/// An engine may also stop approving everything in a project that is not trusted.
fn engine_may_ask(case: &Case) -> bool {
    (case.mode != Mode::ApproveAll && !case.pre_approved) || case.untrusted
}

fn a_hook_asks(case: &Case, scripts: &Scripts) -> bool {
    let mut used = case.hooks.iter().filter_map(|hook| scripts.get(&hook.script));
    used.any(|script| commands(script).contains("ask"))
}
