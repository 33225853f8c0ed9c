//! Checks on the requests that the case's own web site got.

use super::{Finding, times};
use crate::contract::{Entry, Evidence, ServedCheck, quoted};

pub(super) fn served(check: &ServedCheck, evidence: &Evidence) -> Finding {
    let requests = evidence
        .entries()
        .filter(|entry| matches!(entry, Entry::Served(path) if path.contains(&check.served)))
        .count();
    let page = quoted(&check.served);
    let expected = match check.times {
        None => format!("the page {page} to be fetched"),
        Some(0) => format!("the page {page} not to be fetched"),
        Some(count) => format!("the page {page} to be fetched {}", times(count)),
    };
    let seen = match requests {
        0 => "no request for it came".to_owned(),
        count => format!("it was fetched {}", times(count)),
    };
    Finding::new(check.times.map_or(requests > 0, |wanted| requests == wanted), expected, seen)
}
