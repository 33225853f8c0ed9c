//! Verdicts, and the document that `--format json` writes.

use std::collections::HashSet;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::source::FORMAT;
use super::{Evidence, FIRST_REVISION, HookCoverage, Level, Stake};

/// The results of one or more runs, with all else that decides the exit code.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub(crate) struct Results {
    /// The version of this format.
    pub format: u32,
    /// What made the runs. Absent from old files, and where merged runs each have their own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provenance: Option<Provenance>,
    /// The engines that were asked for and could not run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unavailable: Vec<UnavailableEngine>,
    /// Other reasons why results are missing, such as an interruption.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<String>,
    /// What a reader should know. A warning changes the exit code only under `strict`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// Facts about an agent, which nothing in the project can change. They never fail a run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The tests were run with `--strict`: a warning fails, and so does a hook that none started.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub strict: bool,
    /// The differences from the run's baseline that the verdicts alone do not show.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub differences: Vec<String>,
    /// Found by a merge, and not stored: a later merge may bring the shards that are missing.
    #[serde(skip)]
    pub missing_shards: Vec<String>,
    /// The name of every case that exists, where a run that is not whole knows them. Not stored.
    #[serde(skip)]
    pub existing_cases: Option<HashSet<String>>,
    pub runs: Vec<Run>,
}

impl Default for Results {
    fn default() -> Self {
        Self {
            format: FORMAT,
            provenance: None,
            unavailable: Vec::new(),
            gaps: Vec::new(),
            warnings: Vec::new(),
            notes: Vec::new(),
            strict: false,
            differences: Vec::new(),
            missing_shards: Vec::new(),
            existing_cases: None,
            runs: Vec::new(),
        }
    }
}

impl Results {
    /// What made one of these runs, if that was recorded.
    pub fn provenance_of<'a>(&'a self, run: &'a Run) -> Option<&'a Provenance> {
        run.provenance.as_ref().or(self.provenance.as_ref())
    }

    /// The revision of the contract that one of these runs was held to.
    pub fn revision_of(&self, run: &Run) -> u32 {
        self.provenance_of(run).map_or(FIRST_REVISION, |provenance| provenance.revision)
    }

    /// Whether something that was asked for has no result at all.
    pub fn is_incomplete(&self) -> bool {
        !(self.unavailable.is_empty() && self.gaps.is_empty() && self.missing_shards.is_empty())
    }
}

/// What made a run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub(crate) struct Provenance {
    /// hookproof's version.
    pub hookproof: String,
    /// The revision of the contract: the one asked for, or else the latest that hookproof had.
    pub revision: u32,
    /// The day on which the run began, in UTC, as YYYY-MM-DD.
    pub date: String,
    /// The arguments that left cases out. Empty if all were selected.
    pub filter: Vec<String>,
}

/// An engine that was asked for and could not run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub(crate) struct UnavailableEngine {
    pub engine: String,
    /// A sentence that names the engine.
    pub reason: String,
}

/// The results of one engine, in one dialect, on one surface.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub(crate) struct Run {
    pub engine: String,
    pub version: String,
    pub dialect: String,
    pub surface: Surface,
    pub proof: Proof,
    /// What a reader should know about the whole run, such as what backs an emulation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
    /// This run is part I of N.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<(usize, usize)>,
    /// What made this run, in a file merged from runs that differ in it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provenance: Option<Provenance>,
    /// For a user's own tests: each configured hook, and what became of it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hooks: Vec<HookCoverage>,
    pub results: Vec<CaseResult>,
    /// A user's tests are about to be played. Not stored, since their results show it.
    #[serde(skip)]
    pub awaits_tests: bool,
}

impl Run {
    /// Whether it is a run of a user's tests, and not of clauses.
    pub fn is_of_tests(&self) -> bool {
        self.results.first().map_or(self.awaits_tests, |result| result.clause.is_none())
    }

    /// Whether any result says something about the engine.
    pub fn has_verdict(&self) -> bool {
        self.results.iter().any(|result| result.verdict != Verdict::Error)
    }
}

/// How an engine is run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema, clap::ValueEnum))]
pub(crate) enum Surface {
    #[default]
    Headless,
    Acp,
    Terminal,
    Sdk,
    // A hook library in Rust, inside hookproof's own loop. No program has this surface.
    #[cfg_attr(feature = "cli", value(skip))]
    Dispatcher,
}

/// How a result was obtained.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub(crate) enum Proof {
    /// The engine itself ran.
    #[default]
    Live,
    /// The reference ran with the engine's dialect and rules.
    Emulated,
    /// A person ran the engine.
    Manual,
}

/// What the judge made of a case.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub enum Verdict {
    /// The rule held.
    Pass,
    /// The rule was broken.
    Fail,
    /// A `varies` clause gave a value.
    Observed,
    /// The engine lacks something that the case needs.
    Unsupported,
    /// Nothing was proved either way.
    #[default]
    Error,
}

/// The verdict on one case, with what a reader needs in order to believe it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub(crate) struct CaseResult {
    /// Absent for a user's own test.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clause: Option<String>,
    pub case: String,
    /// The revision of the contract that the case came in. Absent for the first, and for a user's
    /// own clause or test.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub level: Option<Level>,
    pub verdict: Verdict,
    /// What was observed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// What a user loses by this failure or value. Absent for other outcomes, and where the case
    /// does not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub loses: Option<Stake>,
    pub message: String,
    pub duration_ms: u64,
    /// The rule that the case checks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub statement: Option<String>,
    /// The file and line that the verdict points to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<(String, usize)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub violations: Vec<Violation>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub timeline: Vec<Step>,
    /// Further evidence and advice, each with a label such as "stderr" or "fix".
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<(String, String)>,
    /// The command that plays this case again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replay: Option<String>,
    /// The verdict or value of each repetition, when they differed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub repeats: Vec<String>,
    /// For a user's test: all that was seen, on its way to the command that asked for it.
    #[serde(skip)]
    pub evidence: Option<Arc<Evidence>>,
}

impl CaseResult {
    /// `clause/case`, or the name of a user's test.
    pub fn name(&self) -> String {
        match &self.clause {
            Some(clause) => format!("{clause}/{}", self.case),
            None => self.case.clone(),
        }
    }

    /// Whether the case joined the contract after this revision.
    pub fn is_later_than(&self, revision: u32) -> bool {
        self.revision.is_some_and(|own| own > revision)
    }

    /// The observed value, or else the verdict.
    pub fn outcome(&self) -> String {
        self.value.clone().unwrap_or_else(|| self.verdict.to_string())
    }
}

/// A check that did not hold.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub(crate) struct Violation {
    pub expected: String,
    pub seen: String,
}

/// One line of a timeline.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub(crate) struct Step {
    pub at_ms: u64,
    /// Who acted: `user`, `model`, `hook`, `engine` or `harness`.
    pub actor: String,
    pub summary: String,
    /// A hook's input, cut to a few kilobytes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stdin: Option<String>,
    /// A hook's answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer: Option<String>,
    /// A watched hook's error output.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stderr: Option<String>,
    /// A watched hook's exit code. Absent if it did not exit by itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit: Option<i32>,
    /// How long a watched hook ran.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub took_ms: Option<u64>,
}
