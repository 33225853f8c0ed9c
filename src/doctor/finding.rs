//! What `doctor` has found.

use serde::Serialize;

use super::code::Code;

#[derive(Debug, Default)]
pub(crate) struct Report {
    /// The files that were read, from the project's root.
    pub files: Vec<String>,
    /// The roots of the plugins that were found.
    pub plugins: Vec<std::path::PathBuf>,
    pub hooks: Vec<Listed>,
    pub findings: Vec<Finding>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Listed {
    pub engine: String,
    pub file: String,
    pub line: usize,
    pub event: String,
    pub command: String,
}

#[derive(Debug, Serialize)]
pub(crate) struct Finding {
    pub code: Code,
    pub severity: Severity,
    pub engine: String,
    pub file: String,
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

impl Report {
    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }
}
