//! What a user loses where an engine breaks a case.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// What a user loses.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub(crate) enum Stake {
    /// Something that a hook was there to stop can happen.
    Guard,
    /// A hook misses what happened, or is told something untrue.
    Record,
    /// Neither: it costs time or comfort.
    Nothing,
}

/// The key `loses` of a clause or a case.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "`guard`, `record`, `nothing`, or a table that gives one by value")]
pub(crate) enum Loses {
    /// When the case fails.
    OnFailure(Stake),
    /// With these values of a `varies` case. The others lose nothing.
    ByValue(BTreeMap<String, Stake>),
}
