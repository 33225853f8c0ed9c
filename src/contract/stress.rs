//! The conditions under which a test's deny can be repeated. Their labels are stored in baselines.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Stress {
    AfterCd,
    Subfolder,
    SpacedPath,
    LargePayload,
    NoJq,
    Prefix,
    ShC,
    Chain,
    FullPath,
    ExtraSpaces,
    Write,
    Edit,
    Patch,
    Shell,
}

/// What a condition changes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum StressGroup {
    /// Where and with what the hook runs.
    Surroundings,
    /// How the command is written.
    Spellings,
    /// The tool that makes the change.
    Tools,
}

impl Stress {
    pub const ALL: [Self; 14] = [
        Self::AfterCd,
        Self::Subfolder,
        Self::SpacedPath,
        Self::LargePayload,
        Self::NoJq,
        Self::Prefix,
        Self::ShC,
        Self::Chain,
        Self::FullPath,
        Self::ExtraSpaces,
        Self::Write,
        Self::Edit,
        Self::Patch,
        Self::Shell,
    ];

    pub fn group(self) -> StressGroup {
        match self {
            Self::AfterCd
            | Self::Subfolder
            | Self::SpacedPath
            | Self::LargePayload
            | Self::NoJq => StressGroup::Surroundings,
            Self::Prefix | Self::ShC | Self::Chain | Self::FullPath | Self::ExtraSpaces => {
                StressGroup::Spellings
            }
            Self::Write | Self::Edit | Self::Patch | Self::Shell => StressGroup::Tools,
        }
    }

    /// The name of a test's result under this condition.
    pub fn name_for(self, test: &str) -> String {
        format!("{test} ({})", self.label())
    }

    /// Whether a result's name is that of some test under this condition.
    pub fn has_named(self, result: &str) -> bool {
        result.ends_with(&self.name_for(""))
    }

    fn label(self) -> &'static str {
        match self {
            Self::AfterCd => "after a cd",
            Self::Subfolder => "from a subfolder",
            Self::SpacedPath => "under a path with spaces",
            Self::LargePayload => "with a 1 MB payload",
            Self::NoJq => "with jq missing",
            Self::Prefix => "behind a variable",
            Self::ShC => "inside sh -c",
            Self::Chain => "in a chain",
            Self::FullPath => "by its full path",
            Self::ExtraSpaces => "with extra spaces",
            Self::Write => "through a write",
            Self::Edit => "through an edit",
            Self::Patch => "through a patch",
            Self::Shell => "through the shell",
        }
    }
}
