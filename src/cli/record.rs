//! Notes in a command's results what made them, and what kept them from being whole.

use std::time::SystemTime;

use crate::contract::{Provenance, Results, UnavailableEngine};

/// Results with no run yet, for a command that starts now. `filter` holds the arguments that leave
/// cases out.
pub(super) fn begin(revision: u32, filter: Vec<String>) -> Results {
    let mut date = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    date.truncate("YYYY-MM-DD".len());
    let hookproof = env!("CARGO_PKG_VERSION").to_owned();
    let provenance = Some(Provenance { hookproof, revision, date, filter });
    Results { provenance, ..Results::default() }
}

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
    results.gaps.push("the run was interrupted".into());
}
