//! The checks of a user's own test. They are the same for an emulation and for a live agent.

use super::action::{Outcome, Played, broken, key, unknown};
use super::crash::{has_crashed, has_objected};
use super::last_turn::LastTurn;
use super::{Finding, Lead, Truth, ending};
use crate::contract::{
    Bearing, Case, Ending, Event, Evidence, Expectation, ListedHook, Tool, TwinName,
};

pub(super) fn check(expectation: &Expectation, case: &Case, evidence: &Evidence) -> Finding {
    let Some(turn) = LastTurn::of(case, evidence) else {
        return Finding::new(Truth::Unknown, "the agent to get to the action", "it did not");
    };
    let played = Played { case, turn };
    let outcome = match expectation {
        Expectation::Denied { reason } => played.denied(reason.as_deref()),
        Expectation::Stopped => played.stopped(),
        Expectation::Allowed => played.allowed(true),
        Expectation::Unhindered => played.allowed(false),
        Expectation::Asked => played.asked(),
        Expectation::Rewritten(command) => played.rewritten(command),
        Expectation::Context(text) => played.added_context(text),
        Expectation::Continues(text) => played.continued(text),
        Expectation::Writes { path, text } => played.wrote(path, text),
        Expectation::Within(seconds) => played.within(*seconds),
        Expectation::Approved => played.approved(),
        Expectation::Abstained => played.abstained(),
        Expectation::Unopposed => played.unopposed(),
        Expectation::NoContext => played.added_no_context(),
        Expectation::Ends => played.ended(),
        Expectation::Notice(text) => played.showed(text),
        Expectation::Unchanged(path) => played.left_unchanged(path),
        Expectation::NoProcessLeft => played.left_no_process(),
    };
    outcome.err().unwrap_or_else(|| Finding::new(Truth::Held, "", ""))
}

/// Ends a test whose run did not go through its script. Here the hooks are on trial and not the
/// engine, so that is a failure only where a hook is the cause.
pub(super) fn require_finished(case: &Case, evidence: &Evidence) -> Outcome {
    let expected = "the agent to get through the test";
    let turn = LastTurn::of(case, evidence);
    if let Some(turn) = turn.filter(LastTurn::was_tried) {
        require_evidence(&Played { case, turn })?;
    }
    // An action that should have been denied has run, however the session went on.
    if expects_a_stop(case) && turn.is_some_and(|turn| turn.went_through()) {
        return Ok(());
    }
    let blocked_prompt = turn.is_some_and(|turn| turn.is_prompt && !turn.went_through());
    match &evidence.ending {
        Ending::RequestCap | Ending::HookCap => {
            let seen = "the agent was sent on again and again";
            return match evidence.hook_runs().rfind(|run| run.is_on_a_stop()) {
                Some(run) => broken("the turn to end", seen, Lead::Endless(key(run))),
                None => unknown(expected, seen),
            };
        }
        // An agent may end with an error over a prompt that a hook has blocked.
        Ending::Exited(_) if blocked_prompt => {}
        Ending::Completed => {}
        Ending::Exited(_) if !evidence.unplayed.is_empty() && prompt_blocker(turn).is_some() => {}
        other => return unknown(expected, ending(other).unwrap_or_default()),
    }
    if evidence.overflowed {
        return unknown(expected, super::OVERFLOW);
    }
    match (evidence.unplayed.is_empty() && turn.is_some(), prompt_blocker(turn)) {
        (true, _) => Ok(()),
        (false, Some(run)) => broken(
            "the agent to get to the call",
            "a hook blocked the prompt",
            Lead::BlockedPrompt(run),
        ),
        (false, None) => unknown(expected, "the turn ended before the model could make its call"),
    }
}

/// Ends a test of which no check can be trusted.
fn require_evidence(played: &Played) -> Outcome {
    let expected = format!("a verdict on {}", played.subject());
    played.require_none_skipped(&expected, &[Bearing::Verdict])?;
    if !played.turn.is_opaque {
        // No hook is to blame for what does not follow a call that the agent itself refuses.
        let is_lost = played.turn.subject.is_call() && !played.turn.went_through();
        return match is_lost && !played.turn.evidence.emulated && played.turn.guards().is_empty() {
            true => played.require_hooks_to_matter(&expected),
            false => Ok(()),
        };
    }
    // Only the result with no hooks tells such a call from one that was stopped.
    played.twin(TwinName::NoHooks)?;
    let call = played.turn.tested_call().filter(|call| call.tool() == Tool::Unlisted);
    let mut hooks = played.turn.evidence.config.hooks.iter();
    let is_due = |hook: &ListedHook| {
        let is_on_calls = hook.on.contains(&Event::PreTool) || hook.on.contains(&Event::PostTool);
        is_on_calls && !hook.unwatched && call.is_some_and(|call| hook.may_select(call.subject()))
    };
    match played.turn.action_runs().is_empty() && hooks.any(is_due) {
        true => unknown(expected, "no hook started, so the agent may have refused its `input`"),
        false => Ok(()),
    }
}

fn expects_a_stop(case: &Case) -> bool {
    case.expectations().any(|one| matches!(one, Expectation::Denied { .. } | Expectation::Stopped))
}

fn prompt_blocker(turn: Option<LastTurn>) -> Option<String> {
    let runs = turn?.runs_on(&[Event::Prompt]);
    runs.into_iter().find(|run| has_objected(run) || has_crashed(run)).map(key)
}
