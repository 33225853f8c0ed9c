//! Whether results are as expected. The exit code and every format read this one answer.

use std::collections::BTreeSet;

use super::baseline::{Baseline, Entry};
use super::outcome::{Outcome, is_unstable};
use crate::contract::{CaseResult, Results, Run, Verdict};

/// How one result stands against what was expected of it.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Standing {
    AsExpected,
    /// A failure that the baseline lists.
    Known,
    /// The baseline marks the case as flaky, so any judged outcome will do.
    Flaky,
    /// The baseline has never seen the case.
    Newer,
    /// The verdict is `error`.
    Unjudged,
    /// A failure, with no baseline.
    Failed,
    /// Repetitions disagreed.
    Unstable,
    /// The baseline expects this instead.
    Differs(Outcome),
}

/// One result and its standing.
pub(crate) struct Held<'a> {
    pub run: &'a Run,
    pub result: &'a CaseResult,
    pub entry: Option<&'a Entry>,
    pub standing: Standing,
}

/// An entry of the baseline for a case that no longer exists.
pub(crate) struct Stale<'a> {
    pub dialect: &'a str,
    pub name: &'a str,
    pub line: usize,
}

/// Results, held against a baseline or against a clean pass.
pub(crate) struct Gate<'a> {
    pub results: &'a Results,
    pub baseline: Option<&'a Baseline>,
    pub cases: Vec<Held<'a>>,
    pub stale: Vec<Stale<'a>>,
    /// Something that was asked for has no result at all.
    pub incomplete: bool,
}

/// How much of what was asked for the results hold.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Coverage {
    /// Nothing was filtered or sharded out.
    pub whole: bool,
    /// An engine was missing, or the run was interrupted.
    pub unjudged: bool,
}

impl Coverage {
    /// Whether a case that has no result cannot exist.
    pub fn is_complete(self) -> bool {
        self.whole && !self.unjudged
    }
}

/// The gate's answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Decision {
    Passed,
    Failed,
    Unjudged,
}

impl<'a> Gate<'a> {
    pub fn new(results: &'a Results, baseline: Option<&'a Baseline>, coverage: Coverage) -> Self {
        let (mut cases, mut stale) = (Vec::new(), Vec::new());
        for run in &results.runs {
            cases.extend(run.results.iter().map(|result| Held::new(run, result, baseline)));
            if let Some(baseline) = baseline.filter(|_| coverage.is_complete()) {
                let ran: BTreeSet<String> = run.results.iter().map(CaseResult::name).collect();
                let gone = baseline.entries(&run.dialect).filter(|(name, _)| !ran.contains(*name));
                let dialect = &run.dialect;
                stale.extend(gone.map(|(name, entry)| Stale { dialect, name, line: entry.line }));
            }
        }
        Self { results, baseline, cases, stale, incomplete: coverage.unjudged }
    }

    pub fn of_run(&self, run: &'a Run) -> impl Iterator<Item = &Held<'a>> {
        self.cases.iter().filter(move |held| std::ptr::eq(held.run, run))
    }

    fn failures(&self) -> usize {
        self.cases.iter().filter(|held| held.fails()).count() + self.stale.len()
    }

    fn errors(&self) -> usize {
        self.cases.iter().filter(|held| held.standing == Standing::Unjudged).count()
    }

    /// A run in which no case was supported has proved nothing, unless a baseline expects that.
    fn is_empty(&self) -> bool {
        let counts = |held: &Held| held.entry.is_some() || Outcome::of(held.result).is_judged();
        !self.cases.iter().any(counts)
    }

    pub fn decision(&self) -> Decision {
        if self.failures() > 0 {
            Decision::Failed
        } else if self.errors() > 0 || self.incomplete || self.is_empty() {
            Decision::Unjudged
        } else {
            Decision::Passed
        }
    }

    /// The decision, as one sentence.
    pub fn conclusion(&self) -> String {
        use super::text::count;
        let mut parts = Vec::new();
        match (self.failures(), self.baseline) {
            (0, _) => {}
            (n, None) => parts.push(format!("{} failed", count(n, "case"))),
            (n, Some(baseline)) => {
                parts.push(format!("{} from {}", count(n, "difference"), baseline.name));
            }
        }
        if self.errors() > 0 {
            parts.push(format!("{} could not be judged", count(self.errors(), "case")));
        }
        if self.incomplete {
            parts.push("part of the run is missing".into());
        } else if parts.is_empty() && self.is_empty() {
            parts.push("no case was judged".into());
        }
        match self.baseline {
            _ if !parts.is_empty() => parts.join("; "),
            Some(baseline) => format!("no difference from {}", baseline.name),
            None => "no case failed".into(),
        }
    }
}

impl<'a> Held<'a> {
    fn new(run: &'a Run, result: &'a CaseResult, baseline: Option<&'a Baseline>) -> Self {
        let (name, outcome) = (result.name(), Outcome::of(result));
        let entry = baseline.and_then(|baseline| baseline.entry(&run.dialect, &name));
        let expected = entry.map_or(Outcome::PASS, |entry| entry.outcome.clone());
        // An upgrade brings new clauses unasked. A user's own new test is meant to hold at once.
        let newer = |baseline: &Baseline| {
            result.clause.is_some() && entry.is_none() && !baseline.has_seen(&run.dialect, &name)
        };
        let failed = result.verdict == Verdict::Fail;
        let standing = match baseline {
            _ if result.verdict == Verdict::Error => Standing::Unjudged,
            Some(baseline) if newer(baseline) => Standing::Newer,
            _ if entry.is_some_and(|entry| entry.flaky) && outcome.is_judged() => Standing::Flaky,
            _ if is_unstable(result) => Standing::Unstable,
            None if failed => Standing::Failed,
            Some(_) if outcome != expected => Standing::Differs(expected),
            _ if failed => Standing::Known,
            _ => Standing::AsExpected,
        };
        Self { run, result, entry, standing }
    }

    pub fn fails(&self) -> bool {
        matches!(self.standing, Standing::Failed | Standing::Unstable | Standing::Differs(_))
    }

    /// How the result stands and what to do about it, where the verdict alone does not say.
    pub fn advice(&self) -> Option<String> {
        let now = Outcome::of(self.result);
        let advice = match &self.standing {
            Standing::AsExpected | Standing::Failed | Standing::Unjudged => return None,
            Standing::Known => "a known failure".into(),
            Standing::Flaky => format!("marked flaky in the baseline; this time {now}"),
            Standing::Newer => {
                format!("{now}, but not in the baseline yet; record it with --bless")
            }
            Standing::Unstable => format!(
                "repetitions differ ({}); mend the cause, or mark it `flaky = true` in a baseline",
                self.result.repeats.join(", ")
            ),
            Standing::Differs(was) => match (was.verdict, now.verdict) {
                (_, Verdict::Fail) => format!(
                    "a new failure, where the baseline has {was}; mend it, or accept it with --bless"
                ),
                (_, Verdict::Unsupported) => format!(
                    "turned unsupported, where the baseline has {was}; restore the feature, or \
                     accept the loss with --bless"
                ),
                (Verdict::Fail, Verdict::Pass) => {
                    "a known failure now passes; drop its stale entry with --bless".into()
                }
                _ => format!("changed from {was} to {now}; if that is intended, run with --bless"),
            },
        };
        Some(match self.entry.and_then(|entry| entry.note.as_ref()) {
            Some(note) => format!("{advice} (note: {note})"),
            None => advice,
        })
    }

    /// The most telling line about this result.
    pub fn headline(&self) -> String {
        match (self.advice(), self.result.message.as_str()) {
            (Some(advice), "") => advice,
            (Some(advice), message) => format!("{advice}: {message}"),
            (None, "") => Outcome::of(self.result).to_string(),
            (None, message) => message.to_owned(),
        }
    }
}

impl Stale<'_> {
    pub const ADVICE: &'static str =
        "a stale entry, since no case has this name; correct the name, or drop it with --bless";
}
