//! Whose config a hook stands in.

use serde::{Deserialize, Serialize};

use super::Capability;

/// A place for hook configs. A dialect gives each its file, the stager writes there, and the
/// loader and `doctor` read from there.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Scope {
    /// An organisation's policy for the whole machine.
    Managed,
    User,
    #[default]
    Project,
    /// One person's additions to a project, which are not committed.
    Local,
    Plugin,
    /// A folder that is handed to the engine at its start.
    HookDir,
}

impl Scope {
    /// From the widest to the narrowest, which is the order in which the reference loads them.
    pub const ALL: [Self; 6] =
        [Self::Managed, Self::User, Self::Project, Self::Local, Self::Plugin, Self::HookDir];

    /// Its files lie in the project, so they count only once the project is trusted.
    pub fn is_in_project(self) -> bool {
        matches!(self, Self::Project | Self::Local)
    }

    /// What an engine must declare before a case puts hooks here.
    pub fn feature(self) -> Option<Capability> {
        Capability::named(match self {
            Self::Managed => "managed-hooks",
            Self::Local => "local-hooks",
            Self::Plugin => "plugins",
            Self::HookDir => "hook-dirs",
            Self::User | Self::Project => return None,
        })
    }

    /// Completes "the engine does not offer ...".
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Managed => "managed hooks in this dialect",
            Self::User => "user-level hooks",
            Self::Project => "project hooks",
            Self::Local => "local hooks beside the project's",
            Self::Plugin => "hooks from plugins in this dialect",
            Self::HookDir => "hook folders",
        }
    }
}
