//! Reads the value of an entry's timeout as an engine does.

use serde::Deserialize;
use serde_json::Value;

use super::problem::ProblemKind;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct TimeoutRules {
    /// A timeout of this or more is taken for milliseconds.
    pub milliseconds_from: Option<f64>,
    /// Text such as `"30"` counts as its number.
    pub reads_text: bool,
    /// A number with a decimal point counts as a value of the wrong type.
    pub whole_only: bool,
    /// What becomes of a value that is no number.
    pub wrong_type: Limit,
    /// What becomes of 0.
    pub zero: Limit,
    /// What becomes of a number below 0.
    pub negative: Limit,
}

/// What an engine makes of a timeout.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Limit {
    /// The entry does not load.
    #[default]
    Refused,
    /// The hook gets the default limit.
    Ignored,
    /// The hook gets this limit.
    Seconds(f64),
}

impl TimeoutRules {
    /// The limit, and what is wrong with the value if it is no plain number above 0.
    pub(super) fn read(&self, value: &Value, per_second: u32) -> (Limit, Option<ProblemKind>) {
        match self.number(value) {
            None => (self.wrong_type, Some(ProblemKind::BadValue)),
            Some(0.0) => (self.zero, Some(ProblemKind::BadTimeout)),
            Some(..0.0) => (self.negative, Some(ProblemKind::BadTimeout)),
            Some(units) => {
                let in_milliseconds = self.milliseconds_from.is_some_and(|least| units >= least);
                let per_second = if in_milliseconds { 1000 } else { per_second };
                let flaw = value.is_string().then_some(ProblemKind::BadValue);
                (Limit::Seconds(units / f64::from(per_second)), flaw)
            }
        }
    }

    /// Completes "the timeout must be ...".
    pub(super) fn wanted(&self) -> &'static str {
        if self.whole_only { "a whole number above 0" } else { "a number above 0" }
    }

    fn number(&self, value: &Value) -> Option<f64> {
        let number = match value {
            Value::String(text) if self.reads_text => text.trim().parse().ok()?,
            other => other.as_f64()?,
        };
        (number.is_finite() && !(self.whole_only && (value.is_f64() || number.fract() != 0.0)))
            .then_some(number)
    }
}
