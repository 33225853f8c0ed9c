//! The checks of a user's own test. They are the same for an emulation and for a live agent.

use super::action::{Outcome, Played, broken, key, unknown};
use super::crash::{has_crashed, has_objected};
use super::last_turn::LastTurn;
use super::{Finding, Lead, Truth, ending};
use crate::contract::{Case, Ending, Event, Evidence, Expectation};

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
        Expectation::Unopposed => Ok(()),
        Expectation::Approved
        | Expectation::Abstained
        | Expectation::NoContext
        | Expectation::Ends
        | Expectation::Notice(_)
        | Expectation::Unchanged(_) => unknown("a check for each key", "one has none yet"),
        Expectation::NoProcessLeft => played.left_no_process(),
    };
    outcome.err().unwrap_or_else(|| Finding::new(Truth::Held, "", ""))
}

/// Ends a test whose run did not go through its script. Here the hooks are on trial and not the
/// engine, so that is a failure only where a hook is the cause.
pub(super) fn require_finished(case: &Case, evidence: &Evidence) -> Outcome {
    let expected = "the agent to get through the test";
    let turn = LastTurn::of(case, evidence);
    // An action that should have been denied has run, however the session went on.
    if expects_a_stop(case) && turn.is_some_and(|turn| turn.went_through()) {
        return Ok(());
    }
    let blocked_prompt = turn.is_some_and(|turn| turn.is_prompt && !turn.went_through());
    match &evidence.ending {
        Ending::RequestCap | Ending::HookCap => {
            let seen = "the agent was sent on again and again";
            return match evidence.hook_runs().rfind(|run| run.is_on(Event::Stop)) {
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

fn expects_a_stop(case: &Case) -> bool {
    case.expectations().any(|one| matches!(one, Expectation::Denied { .. } | Expectation::Stopped))
}

fn prompt_blocker(turn: Option<LastTurn>) -> Option<String> {
    let runs = turn?.runs_on(&[Event::Prompt]);
    runs.into_iter().find(|run| has_objected(run) || has_crashed(run)).map(key)
}
