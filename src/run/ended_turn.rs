//! Tells when a case cannot go on because the dialect's only deny also ends the turn.

use super::bind::Bindings;
use crate::contract::{Answer, Ending, Entry, Evidence, HookRun};
use crate::dialect::recognise;

/// The reason for `unsupported`, if such a deny has kept the model from a call of the script. The
/// case then says nothing of that call, and a failure would blame the engine for a lost guard.
pub(super) fn obstacle(bindings: &Bindings, evidence: &Evidence) -> Option<String> {
    let entries = evidence.timeline.iter().rev().map(|moment| &moment.entry);
    let mut latest = entries.take_while(|entry| !matches!(entry, Entry::Reply { .. }));
    let is_cut_short = !evidence.unplayed.is_empty() && evidence.ending == Ending::Completed;
    let is_denied =
        latest.any(|entry| matches!(entry, Entry::Hook(run) if ends_turn(run, bindings)));
    (is_cut_short && is_denied)
        .then(|| "the engine does not offer a deny after which the turn goes on".into())
}

fn ends_turn(run: &HookRun, bindings: &Bindings) -> bool {
    let Ok(answer) = serde_json::from_str(&run.answer) else { return false };
    let events = bindings.values().filter_map(|hook| hook.dialect.spec.events.get(&run.event));
    let mut forms =
        events.filter(|e| e.deny_ends_turn).filter_map(|e| e.answers.get(&Answer::Deny));
    forms.any(|form| recognise(form, &run.event, &answer).is_some())
}
