//! Whether results are as expected. The exit code and every format read this one answer.

use super::baseline::{Baseline, Entry};
use super::coverage::existing_cases;
use super::notice::{self, Notice, NoticeKind};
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
    /// The case joined the contract after the baseline's revision, and was never recorded.
    Newer,
    /// No pass, for a case that the baseline could have recorded and did not. As with no baseline,
    /// a `fail` fails the gate.
    Unrecorded,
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
    warnings: Vec<String>,
    /// Under `--strict`, a sentence for each hook that no test has started.
    untested: Vec<String>,
    notes: Vec<String>,
}

/// The gate's answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Decision {
    Passed,
    Failed,
    Unjudged,
}

impl<'a> Gate<'a> {
    pub fn new(results: &'a Results, baseline: Option<&'a Baseline>) -> Self {
        let (mut cases, mut stale) = (Vec::new(), Vec::new());
        for run in &results.runs {
            cases.extend(run.results.iter().map(|result| Held::new(run, result, baseline)));
            if let Some(baseline) = baseline
                && let Some(existing) = existing_cases(results, run, baseline)
            {
                let dialect = &run.dialect;
                let gone = baseline.entries(dialect).filter(|(name, _)| !existing.contains(*name));
                stale.extend(gone.map(|(name, entry)| Stale { dialect, name, line: entry.line }));
            }
        }
        let warnings = notice::warnings(results, baseline);
        let untested = if results.strict { notice::untested_hooks(results) } else { Vec::new() };
        Self { results, baseline, cases, stale, warnings, untested, notes: notice::notes(results) }
    }

    /// What every format must say besides the cases, gravest first.
    pub fn notices(&self) -> Vec<Notice<'_>> {
        let Results { unavailable, gaps, missing_shards, .. } = self.results;
        let missing = unavailable.iter().map(|engine| &engine.reason);
        let missing = missing.chain(gaps).chain(missing_shards);
        let differences = self.earlier_differences().iter();
        let kind = if self.results.strict { NoticeKind::Strict } else { NoticeKind::Warning };
        (differences.map(|text| Notice { kind: NoticeKind::Difference, text }))
            .chain(missing.map(|text| Notice { kind: NoticeKind::Missing, text }))
            .chain(self.untested.iter().chain(&self.warnings).map(|text| Notice { kind, text }))
            .chain(self.notes.iter().map(|text| Notice { kind: NoticeKind::Note, text }))
            .collect()
    }

    /// The results as a file stores them: with what the baseline showed, so that a report of the
    /// file is never greener than the run.
    pub fn to_store(&self) -> Results {
        let mut stored = Results { warnings: self.warnings.clone(), ..self.results.clone() };
        if let Some(Baseline { name: file, .. }) = self.baseline {
            let hidden = self.cases.iter().filter(|held| held.fails_only_the_baseline());
            let changed =
                hidden.map(|held| (held.result.name(), &*held.run.dialect, held.headline()));
            let stale = self.stale.iter().map(|s| (s.name.into(), s.dialect, Stale::ADVICE.into()));
            stored.differences = (changed.chain(stale))
                .map(|(name, dialect, advice)| format!("{file}: {name} ({dialect}): {advice}"))
                .collect();
        }
        stored
    }

    /// What the run's own baseline showed. A baseline that is given now takes its place.
    fn earlier_differences(&self) -> &[String] {
        if self.baseline.is_some() { &[] } else { &self.results.differences }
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
        if self.failures() > 0 || self.notices().iter().any(|notice| notice.kind.fails()) {
            Decision::Failed
        } else if self.errors() > 0 || self.results.is_incomplete() || self.is_empty() {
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
        if let earlier @ 1.. = self.earlier_differences().len() {
            parts.push(format!("{} from the run's baseline", count(earlier, "difference")));
        }
        for (all, noun) in [(&self.untested, "untested hook"), (&self.warnings, "warning")] {
            if self.results.strict && !all.is_empty() {
                parts.push(format!("{} under --strict", count(all.len(), noun)));
            }
        }
        if self.errors() > 0 {
            parts.push(format!("{} could not be judged", count(self.errors(), "case")));
        }
        if self.results.is_incomplete() {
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
    pub fn new(run: &'a Run, result: &'a CaseResult, baseline: Option<&'a Baseline>) -> Self {
        let (name, outcome) = (result.name(), Outcome::of(result));
        let entry = baseline.and_then(|baseline| baseline.entry(&run.dialect, &name));
        let expected = entry.map_or(Outcome::PASS, |entry| entry.outcome.clone());
        let unseen = baseline.filter(|b| entry.is_none() && !b.has_seen(&run.dialect, &name));
        // Only an upgrade brings cases unasked. Any other was left out, or is the user's own.
        let newer = unseen.is_some_and(|baseline| result.is_later_than(baseline.revision));
        let failed = result.verdict == Verdict::Fail;
        let standing = match baseline {
            _ if result.verdict == Verdict::Error => Standing::Unjudged,
            _ if newer => Standing::Newer,
            _ if entry.is_some_and(|entry| entry.flaky) && outcome.is_judged() => Standing::Flaky,
            _ if is_unstable(result) => Standing::Unstable,
            None if failed => Standing::Failed,
            _ if unseen.is_some() && outcome != expected => Standing::Unrecorded,
            Some(_) if outcome != expected => Standing::Differs(expected),
            _ if failed => Standing::Known,
            _ => Standing::AsExpected,
        };
        Self { run, result, entry, standing }
    }

    pub fn fails(&self) -> bool {
        match self.standing {
            Standing::Failed | Standing::Unstable | Standing::Differs(_) => true,
            Standing::Unrecorded => self.result.verdict == Verdict::Fail,
            _ => false,
        }
    }

    /// Whether it fails now, and would not with no baseline.
    fn fails_only_the_baseline(&self) -> bool {
        self.fails() && !Self::new(self.run, self.result, None).fails()
    }

    /// How the result stands and what to do about it, where the verdict alone does not say.
    pub fn advice(&self) -> Option<String> {
        let now = Outcome::of(self.result);
        let advice = match &self.standing {
            Standing::AsExpected | Standing::Failed | Standing::Unjudged => return None,
            Standing::Known => "a known failure".into(),
            Standing::Flaky => format!("marked flaky in the baseline; this time {now}"),
            Standing::Unrecorded if self.fails() => {
                "a failure, and the baseline has no verdict for \
                                                     it; mend it, or accept it with --bless"
                    .into()
            }
            Standing::Newer | Standing::Unrecorded => {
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
