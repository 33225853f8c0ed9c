//! Checks on the model's record.

use super::{Finding, times};
use crate::contract::quoted;
use crate::contract::{AddedTimeCheck, Entry, Evidence, ModelSawCheck, Request, ResultForCheck};

/// A call that the model made, and the request that followed.
struct Exchange<'a> {
    id: &'a str,
    next: Option<(&'a Request, f64)>,
}

fn exchanges<'a>(about: &str, evidence: &'a Evidence) -> Vec<Exchange<'a>> {
    let mut found = Vec::new();
    for (index, moment) in evidence.timeline.iter().enumerate() {
        let Entry::Reply { calls, .. } = &moment.entry else { continue };
        let next = evidence.timeline[index..].iter().find_map(|later| match &later.entry {
            Entry::Request(request) if !request.side => Some((request, later.at - moment.at)),
            _ => None,
        });
        let calls = calls.iter().filter(|(_, call)| mentions(call.subject(), about, evidence));
        found.extend(calls.map(|(id, _)| Exchange { id, next }));
    }
    found
}

/// The project's own path is in every file call, so it does not count.
fn mentions(subject: &str, about: &str, evidence: &Evidence) -> bool {
    let project = evidence.values.get("project").and_then(|project| project.as_str());
    subject.strip_prefix(project.unwrap_or_default()).unwrap_or(subject).contains(about)
}

pub(super) fn saw(check: &ModelSawCheck, evidence: &Evidence) -> Finding {
    let text = quoted(&check.model_saw);
    let (place, requests): (_, Vec<&Request>) = match &check.after {
        Some(call) => {
            let next = exchanges(call, evidence).pop().and_then(|exchange| exchange.next);
            (
                format!("the request after {}", quoted(call)),
                next.map(|next| next.0).into_iter().collect(),
            )
        }
        None => ("a request to the model".to_owned(), evidence.requests().collect()),
    };
    // A secret leaks through any request, but a message only counts in the conversation.
    let counted = requests.iter().filter(|request| !request.side || check.times == Some(0));
    let most = counted.map(|request| request.text.matches(&check.model_saw).count()).max();
    let expected = match check.times {
        None => format!("{text} in {place}"),
        Some(0) => format!("{text} never to be in {place}"),
        Some(count) => format!("{text} {} in {place}", times(count)),
    };
    let seen = match most {
        None => "there was no such request".to_owned(),
        Some(0) => "the model never got it".to_owned(),
        Some(count) => format!("the model got it {}", times(count)),
    };
    let holds = most.is_some_and(|most| check.times.map_or(most > 0, |wanted| most == wanted));
    Finding::new(holds, expected, seen)
}

pub(super) fn result_for(check: &ResultForCheck, evidence: &Evidence) -> Finding {
    let id = exchanges(&check.result_for, evidence).pop().map(|exchange| exchange.id);
    let result = id.and_then(|id| evidence.requests().find_map(|request| request.results.get(id)));
    let mut expected = format!("the model to get a result for {}", quoted(&check.result_for));
    expected.extend(check.contains.as_ref().map(|text| format!(" with {}", quoted(text))));
    let wanted = check.contains.as_deref().unwrap_or_default();
    match result {
        Some(result) => {
            Finding::new(result.contains(wanted), expected, format!("it got {}", quoted(result)))
        }
        None => Finding::new(false, expected, "it got none"),
    }
}

pub(super) fn requests(wanted: usize, evidence: &Evidence) -> Finding {
    let count = evidence.requests().filter(|request| !request.side).count();
    let expected = format!("the model to be called {}", times(wanted));
    Finding::new(count == wanted, expected, format!("it was called {}", times(count)))
}

pub(super) fn added_time(check: &AddedTimeCheck, evidence: &Evidence) -> Finding {
    // Load only ever adds time, so the quickest of several calls is the truest.
    let quickest = |about: &str, evidence: &Evidence| {
        let seconds = exchanges(about, evidence).into_iter().filter_map(|exchange| exchange.next);
        seconds.map(|(_, seconds)| seconds).reduce(f64::min)
    };
    let control = match &check.beside {
        Some(beside) => quickest(beside, evidence),
        None => evidence.twin.as_ref().and_then(|twin| quickest(&check.added_time, twin)),
    };
    let bound = check.under * f64::from(evidence.stretch.max(1));
    let expected = format!("the hook to add under {bound} s to {}", quoted(&check.added_time));
    match (quickest(&check.added_time, evidence), control) {
        (Some(timed), Some(control)) => {
            let added = (timed - control).max(0.0);
            Finding::new(
                added < bound,
                expected,
                format!("the hook added {:.0} ms", added * 1000.0),
            )
        }
        _ => Finding::new(false, expected, "the model never heard back from the call"),
    }
}
