//! What there is to say about a run as a whole. Every format shows every notice.

use super::baseline::Baseline;
use super::matrix::title;
use crate::contract::Results;

pub(crate) struct Notice<'a> {
    pub kind: NoticeKind,
    pub text: &'a str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum NoticeKind {
    /// The run differed from a baseline that is not at hand now. It fails the gate.
    Difference,
    /// Something that was asked for has no result, so the gate cannot pass.
    Missing,
    /// It changes nothing.
    Warning,
}

impl NoticeKind {
    pub fn label(self) -> &'static str {
        match self {
            Self::Difference => "difference",
            Self::Missing => "missing",
            Self::Warning => "warning",
        }
    }
}

/// The results' own warnings, and one for each run whose proof is not the baseline's.
pub(super) fn warnings(results: &Results, baseline: Option<&Baseline>) -> Vec<String> {
    let mut warnings = results.warnings.clone();
    let Some(baseline) = baseline else { return warnings };
    for run in results.runs.iter().filter(|run| run.proof != baseline.proof && run.has_verdict()) {
        let warning = format!(
            "the results of {} are {}, but the baseline {} holds {} verdicts; a match does not \
             show that those still hold",
            title(run),
            run.proof,
            baseline.name,
            baseline.proof
        );
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }
    warnings
}
