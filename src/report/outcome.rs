//! The part of a result that is compared with a baseline or another run.

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;

use crate::contract::{CaseResult, Verdict};

/// A verdict, with its value if it has one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub(crate) struct Outcome {
    pub verdict: Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
}

impl Outcome {
    pub const PASS: Self = Self { verdict: Verdict::Pass, value: None };

    pub fn of(result: &CaseResult) -> Self {
        let value = result.value.clone().filter(|_| result.verdict == Verdict::Observed);
        Self { verdict: result.verdict, value }
    }

    /// Whether this says what the engine does, as `unsupported` and `error` do not.
    pub fn is_judged(&self) -> bool {
        !matches!(self.verdict, Verdict::Unsupported | Verdict::Error)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.value {
            Some(value) => write!(f, "\"{value}\""),
            None => self.verdict.fmt(f),
        }
    }
}

/// Whether repetitions disagreed about the engine. An `error` says nothing about it.
pub(crate) fn is_unstable(result: &CaseResult) -> bool {
    let error = Verdict::Error.to_string();
    result.repeats.iter().filter(|repeat| **repeat != error).collect::<BTreeSet<_>>().len() > 1
}
