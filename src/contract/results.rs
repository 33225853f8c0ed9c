//! Verdicts, and the document that `--format json` writes.

use serde::{Deserialize, Serialize};

use super::Level;

/// The results of one or more runs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub(crate) struct Results {
    /// The version of this format.
    pub format: u32,
    pub runs: Vec<Run>,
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
    pub results: Vec<CaseResult>,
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
pub(crate) enum Verdict {
    Pass,
    Fail,
    /// A `varies` clause gave a value.
    Observed,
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub level: Option<Level>,
    pub verdict: Verdict,
    /// What was observed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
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
}

impl CaseResult {
    /// `clause/case`, or the name of a user's test.
    pub fn name(&self) -> String {
        match &self.clause {
            Some(clause) => format!("{clause}/{}", self.case),
            None => self.case.clone(),
        }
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
}
