//! Clauses, cases, events, evidence and verdicts, as data.

mod across;
mod call;
mod case;
mod check;
mod clause;
mod entry_options;
mod event;
mod evidence;
mod feature;
mod hook_coverage;
mod hook_run;
mod ids;
mod keyed;
mod named_call;
mod other_call;
mod point;
mod results;
mod scope;
pub(crate) mod source;
mod stake;
mod stress;
mod suite;
pub(crate) mod template;
mod tool;
mod turn;
mod user_test;
mod validate;
mod vocabulary;
mod wording;

pub use call::Call;
pub use case::Mode;
pub use clause::Level;
pub use feature::Feature;
pub use other_call::OtherCall;
pub use results::Verdict;

pub(crate) use across::{Across, Condition, PLAIN};
pub(crate) use case::{Case, Damage, Hook, Listed, Spelling, UserScript};
pub(crate) use check::*;
pub(crate) use clause::Clause;
pub(crate) use event::{Answer, Event};
pub(crate) use evidence::*;
pub(crate) use feature::Capability;
pub(crate) use hook_coverage::{HookCoverage, HookState};
pub(crate) use hook_run::{Bearing, ConfigListing, HookOutcome, HookRun, ListedHook, Skipped};
pub(crate) use ids::{random_uuid, sha256};
pub(crate) use named_call::{NamedCall, NamedKind};
pub(crate) use point::*;
pub(crate) use results::{
    CaseResult, Proof, Provenance, Results, Run, Step, Surface, UnavailableEngine, Violation,
};
pub(crate) use scope::Scope;
pub(crate) use stake::{Loses, Stake};
pub(crate) use stress::{Stress, StressGroup};
pub(crate) use suite::{FIRST_REVISION, LATEST_REVISION, NothingSelected, Suite, selects};
pub(crate) use tool::Tool;
pub(crate) use turn::*;
pub(crate) use user_test::{
    Expectation, SessionEvent, TurnScene, TwinChange, TwinName, UserProject,
};
pub(crate) use vocabulary::Effect;
pub(crate) use wording::{clip, nearest, quoted, suggestion};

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
display_as_serialized!(Answer, Feature, Level, Mode, Proof, Stake, Surface, Verdict);
display_as_serialized!(Stress, StressGroup);
