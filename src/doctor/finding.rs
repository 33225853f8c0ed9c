//! What `doctor` has found.

use serde::Serialize;

use super::code::Code;
use super::fix::Repair;

#[derive(Debug, Default)]
pub(crate) struct Report {
    /// The files that were read, from the project's root.
    pub files: Vec<String>,
    /// The roots of the plugins that were found.
    pub plugins: Vec<std::path::PathBuf>,
    pub hooks: Vec<Listed>,
    pub findings: Vec<Finding>,
    /// What would mend some of the findings.
    pub repairs: Vec<Repair>,
    /// How many matchers took so long that they were given up on.
    pub stalled_matchers: usize,
}

#[derive(Debug, Serialize)]
pub(crate) struct Listed {
    pub engine: String,
    pub file: String,
    pub line: usize,
    pub event: String,
    pub command: String,
}

/// One mistake in one file, however often it is made there.
#[derive(Debug, Serialize)]
pub(crate) struct Finding {
    pub code: Code,
    pub severity: Severity,
    pub cost: Cost,
    pub engine: String,
    pub file: String,
    /// The first of its places.
    #[serde(flatten)]
    pub first: Place,
    /// How often the mistake is made. Only so many places are kept.
    pub count: usize,
    pub places: Vec<Place>,
}

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Place {
    pub line: usize,
    /// In characters, from 1.
    pub column: usize,
    pub message: String,
    /// The line's text before, at and after the place.
    #[serde(skip)]
    pub excerpt: [String; 3],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Severity {
    /// A hook surely cannot work.
    Error,
    Warning,
}

/// Which hooks an error takes with it, or a warning puts at stake.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Cost {
    Nothing,
    /// One item of an event's list: a hook, or a group of them.
    Entry,
    Event,
    File,
    Plugin,
    All,
    /// The rules do not know what the engine makes of it.
    Unknown,
}

impl Cost {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Nothing => "no hook",
            Self::Entry => "this entry",
            Self::Event => "this event's hooks",
            Self::File => "every hook in this file",
            Self::Plugin => "the whole plugin",
            Self::All => "all of the project's hooks",
            Self::Unknown => "not known, and perhaps every hook in this file",
        }
    }
}

impl Report {
    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }
}
