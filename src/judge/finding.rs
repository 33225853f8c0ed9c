//! The outcome of one check: held, broken or unknown.

use crate::contract::{Answer, TwinName, Violation};

/// In rising order of weight: among several checks that must all hold, the highest decides.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Truth {
    Held,
    /// The evidence does not say. It never becomes a pass.
    Unknown,
    /// Unknown because the machine stalled, so another play may tell.
    Stalled,
    /// Unknown until this twin has been played.
    NeedsTwin(TwinName),
    /// Broken because its subject is missing. Its negation is unknown: nothing was looked at.
    Missing,
    Broken,
}

impl Truth {
    pub fn is_broken(self) -> bool {
        self >= Self::Missing
    }

    pub fn is_unknown(self) -> bool {
        matches!(self, Self::Unknown | Self::Stalled | Self::NeedsTwin(_))
    }

    pub fn negated(self) -> Self {
        match self {
            Self::Held => Self::Broken,
            Self::Broken => Self::Held,
            Self::Unknown | Self::Missing => Self::Unknown,
            Self::Stalled | Self::NeedsTwin(_) => self,
        }
    }
}

impl From<bool> for Truth {
    fn from(holds: bool) -> Self {
        if holds { Self::Held } else { Self::Broken }
    }
}

/// One check's outcome, with both sides in words.
#[derive(Debug, Clone)]
pub(super) struct Finding {
    pub truth: Truth,
    pub expected: String,
    pub seen: String,
    pub lead: Option<Lead>,
}

/// Where an explanation of a user's test should look. A `String` alone is the key of a hook's run.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Lead {
    /// The guards did not bring this answer about.
    NoAnswer(Answer),
    /// No hook got this text to the model by this answer.
    NoText(Answer, String),
    NoGuard,
    Crashed(String),
    /// The engine stopped the action because a hook gave no answer.
    FailedClosed(Option<String>),
    Objected(Option<String>),
    DeniesAll(Option<String>),
    /// With the reason that was wanted.
    ReasonLost(Option<String>, String),
    BlockedPrompt(String),
    /// A hook gave an answer that the test forbids.
    Unwanted(Answer, Option<String>),
    /// No hook had the chance to give it.
    Idle,
    Changed,
    NotWritten,
    Slow(String),
    Endless(String),
    LeftProcess,
}

impl Finding {
    pub fn new(
        truth: impl Into<Truth>,
        expected: impl Into<String>,
        seen: impl Into<String>,
    ) -> Self {
        Self { truth: truth.into(), expected: expected.into(), seen: seen.into(), lead: None }
    }

    pub fn holds(&self) -> bool {
        self.truth == Truth::Held
    }

    /// The first of several that is broken, else the first that is unknown, else the last.
    pub fn all(findings: Vec<Self>) -> Self {
        let decisive = findings.into_iter().reduce(|first, next| {
            let yields = first.holds() || (first.truth.is_unknown() && next.truth.is_broken());
            if yields { next } else { first }
        });
        decisive.unwrap_or_else(|| Self::new(Truth::Unknown, "something to check", "nothing"))
    }

    /// Holds if one of several does.
    pub fn any(findings: Vec<Self>) -> Self {
        let truth = findings.iter().map(|finding| finding.truth).min().unwrap_or(Truth::Broken);
        let (expected, mut seen): (Vec<_>, Vec<_>) =
            findings.into_iter().map(|finding| (finding.expected, finding.seen)).unzip();
        seen.dedup();
        Self::new(truth, expected.join(", or "), seen.join(", and "))
    }

    /// Holds if each of several is known to be broken.
    pub fn none(findings: Vec<Self>) -> Self {
        let expected: Vec<String> = findings.iter().map(|one| one.expected.clone()).collect();
        let any = Self::any(findings);
        Self::new(any.truth.negated(), format!("not {}", expected.join(", nor ")), any.seen)
    }

    pub fn violation(&self) -> Violation {
        Violation { expected: self.expected.clone(), seen: self.seen.clone() }
    }
}
