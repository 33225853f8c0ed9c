//! What there is to say about a run as a whole. Every format shows every notice.

use super::baseline::Baseline;
use super::hooks;
use super::matrix::title;
use crate::contract::{HookState, Results, Run, Verdict};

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
    /// A warning or an untested hook under `--strict`. It fails the gate.
    Strict,
    /// A fact about an agent, which nothing in the project can change.
    Note,
}

impl NoticeKind {
    pub fn label(self) -> &'static str {
        match self {
            Self::Difference => "difference",
            Self::Missing => "missing",
            Self::Warning => "warning",
            Self::Strict => "strict",
            Self::Note => "note",
        }
    }

    pub fn fails(self) -> bool {
        matches!(self, Self::Difference | Self::Strict)
    }
}

/// A sentence for each hook that no test has started. A part of a run cannot tell of any.
pub(super) fn untested_hooks(results: &Results) -> Vec<String> {
    let whole = results.runs.iter().filter(|run| has_all_tests(results, run));
    let hooks = whole.flat_map(|run| run.hooks.iter().map(move |hook| (run, hook)));
    let untested = hooks.filter(|(_, hook)| hook.state == HookState::NeverStarted);
    untested.map(|(run, hook)| format!("on {}, {}", run.engine, hooks::sentence(hook))).collect()
}

/// The results' own notes, and each different thing that the tests have only observed of an agent.
pub(super) fn notes(results: &Results) -> Vec<String> {
    let mut notes = results.notes.clone();
    for run in results.runs.iter().filter(|run| run.is_of_tests()) {
        for result in run.results.iter().filter(|result| result.verdict == Verdict::Observed) {
            let note = format!("on {}, {}", run.engine, result.message);
            if !notes.contains(&note) {
                notes.push(note);
            }
        }
    }
    notes
}

pub(super) fn has_all_tests(results: &Results, run: &Run) -> bool {
    run.shard.is_none_or(|(_, of)| of == 1)
        && results.provenance_of(run).is_none_or(|made| made.filter.is_empty())
        && results.gaps.is_empty()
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
