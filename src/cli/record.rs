//! Notes in a command's results what made them, and what kept them from being whole.

use crate::contract::{Results, UnavailableEngine};
use crate::harness::INTERRUPTED;
pub(super) use crate::harness::begin;

/// A warning that cannot wait for the report. Push any other onto `results.warnings`.
pub(super) fn warn_now(results: &mut Results, warning: String) {
    super::warn(&warning);
    results.warnings.push(warning);
}

/// Says at once that an engine cannot run, and keeps the results from passing.
pub(super) fn unavailable(results: &mut Results, engine: &str, reason: String) {
    super::error(&reason);
    results.unavailable.push(UnavailableEngine { engine: engine.to_owned(), reason });
}

/// Says that a signal cut the work short, and keeps the results from passing.
pub(super) fn interrupted(results: &mut Results) {
    super::warn("interrupted; these are the results so far");
    results.gaps.push(INTERRUPTED.into());
}
