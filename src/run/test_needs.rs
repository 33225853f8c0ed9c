//! What a user's test needs of an engine, beyond the features that any case implies.

use super::bind::{Unsupported, require};
use crate::contract::{
    Capability, Case, Expectation, Feature, NamedKind, ScriptedCall, SessionEvent, Tool, Turn,
};
use crate::engine::Description;

pub(super) fn check(case: &Case, engine: &Description) -> Result<(), Unsupported> {
    if case.expectations().any(|one| matches!(one, Expectation::Notice(_))) {
        require_feature(Feature::Notices.into(), engine)?;
    }
    case.turns.iter().try_for_each(|turn| check_turn(turn, engine))
}

fn require_feature(feature: Capability, engine: &Description) -> Result<(), Unsupported> {
    engine.lack(feature).map_or(Ok(()), |why| Err(Unsupported(why)))
}

fn check_turn(turn: &Turn, engine: &Description) -> Result<(), Unsupported> {
    let spec = &engine.dialect.spec;
    if let Some(feature) = turn.scene.event.as_ref().and_then(SessionEvent::command) {
        require_feature(feature, engine)?;
        let what = format!("a command for {}", feature.entry().phrase);
        require(spec.commands.contains_key(&feature), &what)?;
    }
    for call in turn.script().iter().flat_map(|reply| &reply.calls).chain(&turn.calls) {
        let tool = call.tool();
        // Hooks see a fetch that then fails, so it is enough that the engine has the tool.
        match tool.feature() {
            Some(feature) if tool != Tool::Fetch || !spec.tools.contains_key(&tool) => {
                require_feature(feature, engine)?;
            }
            _ => {}
        }
        let ScriptedCall::Named(call) = call else { continue };
        let spelt = spec.tools.get(&tool);
        require(spelt.is_some() || tool == Tool::Unlisted, &format!("hooks on a {tool} tool"))?;
        if matches!(call.named.kind, NamedKind::Subagent { agent: Some(_) }) {
            require(spelt.is_some_and(|tool| tool.agent_key.is_some()), "types of subagent")?;
        }
    }
    Ok(())
}
