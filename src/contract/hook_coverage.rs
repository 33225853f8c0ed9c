//! What a run of a user's tests shows about each configured hook.

use serde::{Deserialize, Serialize};

/// One configured hook, and what became of it over all of a run's tests.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub(crate) struct HookCoverage {
    /// The config that lists it.
    pub file: String,
    pub line: usize,
    /// The byte of that file at which it stands, which tells it from others on its line.
    pub offset: usize,
    /// In the engine's spelling.
    pub event: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub matcher: Option<String>,
    /// Its `if`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub filter: Option<String>,
    /// Its command, or its type if it has none.
    pub command: String,
    pub state: HookState,
    /// How often it was seen to start.
    pub starts: u64,
    /// How it first crashed, or what keeps it from starting or from being watched.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
}

/// Of two states from different tests, the later in this list holds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub(crate) enum HookState {
    #[default]
    NeverStarted,
    /// It may have run. Nothing shows whether it did.
    Unwatched,
    Ran,
    /// At least once it broke down, or gave an answer that the engine refuses.
    Crashed,
}

impl HookState {
    pub fn phrase(self) -> &'static str {
        match self {
            Self::NeverStarted => "never started",
            Self::Unwatched => "unwatched",
            Self::Ran => "ran",
            Self::Crashed => "crashed",
        }
    }
}

impl HookCoverage {
    pub fn place(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }

    /// When it is due, such as `PreToolUse Bash, if Bash(git *)`.
    pub fn trigger(&self) -> String {
        let mut text = self.event.clone();
        text.extend(self.matcher.iter().filter(|m| !m.is_empty()).map(|m| format!(" {m}")));
        text.extend(self.filter.iter().map(|filter| format!(", if {filter}")));
        text
    }

    /// Whether both stand for one entry of one file.
    pub fn is(&self, other: &Self) -> bool {
        (&self.file, self.offset) == (&other.file, other.offset)
    }

    /// Takes in what a further test or shard has shown.
    pub fn note(&mut self, state: HookState, why: Option<String>) {
        if state > self.state {
            (self.state, self.why) = (state, why);
        }
    }
}
