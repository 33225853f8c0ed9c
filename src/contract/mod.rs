//! Clauses, cases, events, evidence and verdicts, as data.

mod call;
mod case;
mod check;
mod clause;
mod event;
mod evidence;
mod feature;
mod keyed;
mod results;
pub(crate) mod source;
pub(crate) mod template;
mod turn;
mod validate;

pub use call::Call;
pub use case::Mode;
pub use feature::Feature;

pub(crate) use call::Tool;
pub(crate) use case::{Case, Damage, Hook, Listed, Place, Spelling};
pub(crate) use check::*;
pub(crate) use clause::{Clause, Level, Suite};
pub(crate) use event::{Answer, Event};
pub(crate) use evidence::{Ending, Entry, Evidence, FileState, HookRun, Moment, Request, Sample};
pub(crate) use results::{CaseResult, Proof, Results, Run, Step, Surface, Verdict, Violation};
pub(crate) use turn::*;

/// The candidate closest to a misspelt name, if any is close.
pub(crate) fn nearest<'a>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let name = name.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&name, &candidate.to_lowercase()), candidate))
        .filter(|(likeness, _)| *likeness > 0.6)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

/// "; did you mean `x`?", or nothing when no candidate is close.
pub(crate) fn suggestion<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    nearest(name, candidates).map_or_else(String::new, |near| format!("; did you mean `{near}`?"))
}

/// At most `limit` characters of `text`, with a note of what was cut.
pub(crate) fn clip(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}… ({} bytes in all)", &text[..end], text.len()),
        None => text.to_owned(),
    }
}

/// A version 4 UUID, which some engines demand of a session id.
pub(crate) fn random_uuid() -> String {
    let hex = format!("{:032x}", fastrand::u128(..));
    format!("{}-{}-4{}-8{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
}

/// The SHA-256 of some bytes, as `sha256sum` prints it.
pub(crate) fn sha256(bytes: &[u8]) -> String {
    use sha2::Digest;
    sha2::Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Gives a fieldless enum the spelling that it has in files.
macro_rules! display_as_serialized {
    ($($name:ty),+) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                match serde_json::to_value(self) {
                    Ok(serde_json::Value::String(name)) => f.pad(&name),
                    _ => Err(std::fmt::Error),
                }
            }
        }
    )+};
}
display_as_serialized!(Answer, Event, Feature, Level, Mode, Proof, Surface, Tool, Verdict);
