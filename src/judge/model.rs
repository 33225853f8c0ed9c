//! Checks on the model's record.

use std::cmp::Reverse;

use super::{Finding, Truth, times};
use crate::contract::{
    AddedTimeCheck, Case, Entry, Evidence, ModelSawCheck, Request, ResultForCheck, quoted, template,
};

/// A call that the model made, and the request that followed.
struct Exchange<'a> {
    id: &'a str,
    made_at: f64,
    /// The request, and when it came.
    next: Option<(&'a Request, f64)>,
}

fn exchanges<'a>(about: &str, evidence: &'a Evidence) -> Vec<Exchange<'a>> {
    let mut found = Vec::new();
    for (index, moment) in evidence.timeline.iter().enumerate() {
        let Entry::Reply { calls, .. } = &moment.entry else { continue };
        let next = evidence.timeline[index..].iter().find_map(|later| match &later.entry {
            Entry::Request(request) if !request.side => Some((request, later.at)),
            _ => None,
        });
        let calls = calls.iter().filter(|(_, call)| mentions(call.subject(), about, evidence));
        found.extend(calls.map(|(id, _)| Exchange { id, made_at: moment.at, next }));
    }
    found
}

/// The project's own path is in every file call, so it does not count.
fn mentions(subject: &str, about: &str, evidence: &Evidence) -> bool {
    let project = evidence.values.get("project").and_then(|project| project.as_str());
    subject.strip_prefix(project.unwrap_or_default()).unwrap_or(subject).contains(about)
}

/// The requests that a check looks at, and what to call them.
fn requests_for<'a>(check: &ModelSawCheck, evidence: &'a Evidence) -> (String, Vec<&'a Request>) {
    if let Some(call) = &check.after {
        let next = exchanges(call, evidence).pop().and_then(|exchange| exchange.next);
        let place = format!("the request after {}", quoted(call));
        return (place, Vec::from_iter(next.map(|next| next.0)));
    }
    let Some(hook) = &check.since else {
        return ("a request to the model".to_owned(), evidence.requests().collect());
    };
    let later = evidence
        .entries()
        .skip_while(|entry| !matches!(entry, Entry::Hook(run) if hook == "*" || run.hook == *hook));
    let requests = later.filter_map(|entry| match entry {
        Entry::Request(request) => Some(request),
        _ => None,
    });
    (format!("a request after the hook `{hook}` started"), requests.collect())
}

/// What the model itself said, thought or passed to a tool, where that holds this text. The longest
/// comes first, since it may hold a shorter one.
fn own_words(with: &str, case: &Case, evidence: &Evidence) -> Vec<String> {
    let replies = case.turns.iter().flat_map(|turn| &turn.replies);
    let mut words: Vec<String> = replies.map(|reply| reply.think.concat()).collect();
    for entry in evidence.entries() {
        if let Entry::Reply { text, calls } = entry {
            let arguments = calls.iter().flat_map(|(_, call)| call.values().into_values());
            words.extend(arguments.map(|argument| template::as_text(&argument)));
            words.push(text.clone());
        }
    }
    words.retain(|word| word.contains(with));
    words.sort_by_key(|word| Reverse(word.len()));
    words
}

/// How often a request holds a text. An engine sends the model's own words back to it, and those
/// neither deliver a message nor leak a secret.
fn occurrences(text: &str, request: &Request, own_words: &[String]) -> usize {
    match request.text.matches(text).count() {
        0 => {
            let foreign =
                own_words.iter().fold(request.other.clone(), |rest, own| rest.replace(own, "\n"));
            foreign.matches(text).count()
        }
        count => count,
    }
}

pub(super) fn saw(check: &ModelSawCheck, case: &Case, evidence: &Evidence) -> Finding {
    let text = quoted(&check.model_saw);
    let (place, requests) = requests_for(check, evidence);
    // A secret leaks through any request, but a message only counts in the conversation. What
    // follows a hook, such as the request for a summary, may be no part of that.
    let sides_count = check.times == Some(0) || check.since.is_some();
    let counted = requests.iter().filter(|request| !request.side || sides_count);
    let own_words = own_words(&check.model_saw, case, evidence);
    let count_in = |request: &&Request| occurrences(&check.model_saw, request, &own_words);
    let most = counted.map(count_in).max();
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
    let truth = match (most, check.times) {
        (None, Some(0)) => Truth::Unknown,
        (None, _) => Truth::Missing,
        // Only a side request holds it. That is no delivery, but `none` must not call it unsent.
        (Some(0), None) if requests.iter().any(|request| count_in(request) > 0) => Truth::Missing,
        (Some(most), wanted) => wanted.map_or(most > 0, |wanted| most == wanted).into(),
    };
    Finding::new(truth, expected, seen)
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
        None if id.is_none() => Finding::new(Truth::Missing, expected, "it never made that call"),
        None if check.contains.is_some() => Finding::new(Truth::Missing, expected, "it got none"),
        None => Finding::new(false, expected, "it got none"),
    }
}

pub(super) fn requests(wanted: usize, evidence: &Evidence) -> Finding {
    let count = evidence.requests().filter(|request| !request.side).count();
    let expected = format!("the model to be called {}", times(wanted));
    Finding::new(count == wanted, expected, format!("it was called {}", times(count)))
}

/// How long the quickest of some calls took. Load only ever adds time, so that one is the truest.
#[derive(Clone, Copy)]
struct Quickest {
    measured: f64,
    /// The least that it could have been, had the harness not been kept waiting meanwhile.
    at_least: f64,
}

fn quickest(about: &str, evidence: &Evidence) -> Option<Quickest> {
    let times = exchanges(about, evidence).into_iter().filter_map(|exchange| {
        let (from, until) = (exchange.made_at, exchange.next?.1);
        let measured = until - from;
        Some(Quickest { measured, at_least: measured - evidence.stalled_between(from, until) })
    });
    times.reduce(|a, b| Quickest {
        measured: a.measured.min(b.measured),
        at_least: a.at_least.min(b.at_least),
    })
}

/// The bound as it is written. A replay that lengthens a time limit within it keeps the margin.
fn bound(check: &AddedTimeCheck, case: &Case, stretch: u32) -> f64 {
    let limits = case.hooks.iter().filter_map(|hook| hook.timeout).map(f64::from);
    let longest = limits.filter(|limit| *limit < check.under).fold(0.0, f64::max);
    check.under + longest * f64::from(stretch.saturating_sub(1))
}

pub(super) fn added_time(check: &AddedTimeCheck, case: &Case, evidence: &Evidence) -> Finding {
    let bound = bound(check, case, evidence.stretch);
    let expected = format!("the hook to add under {bound} s to {}", quoted(&check.added_time));
    let control = match &check.beside {
        Some(beside) => quickest(beside, evidence),
        None => evidence.control().and_then(|twin| quickest(&check.added_time, twin)),
    };
    let Some(timed) = quickest(&check.added_time, evidence) else {
        return Finding::new(Truth::Missing, expected, "the model never heard back from the call");
    };
    let Some(control) = control else {
        return Finding::new(Truth::Unknown, expected, "there is no call to compare it with");
    };
    let (least, most) = (timed.at_least - control.measured, timed.measured - control.at_least);
    if least < bound && bound <= most {
        return Finding::new(Truth::Stalled, expected, super::stall(most - least));
    }
    let added = (timed.measured - control.measured).max(0.0);
    Finding::new(most < bound, expected, format!("the hook added {:.0} ms", added * 1000.0))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::contract::{Call, Moment};

    /// Whether the check holds after the model has run `echo secret`, and was then sent `other`.
    fn holds(times: Option<usize>, other: &str) -> bool {
        let call = Call::Shell { command: "echo secret".into(), dir: None };
        let reply = Entry::Reply { text: String::new(), calls: vec![("1".into(), call)] };
        let request = Entry::Request(Request { other: other.into(), ..Request::default() });
        let timeline = [reply, request].map(|entry| Moment { at: 0.0, entry }).into();
        let check = ModelSawCheck { model_saw: "secret".into(), after: None, since: None, times };
        saw(&check, &Case::default(), &Evidence { timeline, ..Evidence::default() }).holds()
    }

    #[test]
    fn the_models_own_words_neither_deliver_a_text_nor_leak_it() {
        assert!(!holds(None, "echo secret"));
        assert!(holds(Some(0), "echo secret"));
    }

    #[test]
    fn a_text_that_the_engine_puts_beside_the_models_words_has_leaked() {
        assert!(!holds(Some(0), "echo secret\nThe file says: secret"));
    }
}
