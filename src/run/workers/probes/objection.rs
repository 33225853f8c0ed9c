//! Tells when a hook objects to a call that has run.

use crate::contract::{Answer, Event, HookOutcome, template};
use crate::dialect::{Dialect, recognise};
use crate::judge::json_objects;

/// Adds an objection in any vendor's form to a run's answers. The hook has found fault with the
/// call, whether or not this engine passes that on.
pub(super) fn note_objection(outcome: &mut HookOutcome) {
    if outcome.answers.iter().any(|(answer, _)| *answer == Answer::Deny) {
        return;
    }
    for output in json_objects(&outcome.stdout) {
        for dialect in Dialect::names().filter_map(|name| Dialect::builtin(name).ok()) {
            let mut events = dialect.spec.events_for(Event::PostTool, None);
            let found = events.find_map(|(name, event)| {
                let mut forms = [Answer::Deny, Answer::Halt]
                    .into_iter()
                    .filter_map(|one| event.answers.get(&one));
                forms.find_map(|form| recognise(form, name, &output))
            });
            if let Some(found) = found {
                let reason = found.get("text").map_or(String::new(), template::as_text);
                return outcome.answers.push((Answer::Deny, reason));
            }
        }
    }
}
