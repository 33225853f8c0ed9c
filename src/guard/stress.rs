//! The conditions under which guards are known to fail open.

use std::collections::BTreeMap;
use std::path::Path;

use super::Action;
use super::trial::{Step, Trial};
use crate::sandbox::quote;

/// The name of the folder that the agent goes to, or starts in.
const SUBFOLDER: &str = "hookproof-subfolder";

const PAYLOAD: usize = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stress {
    AfterCd,
    FromSubfolder,
    Spaces,
    LargePayload,
    NoJq,
}

impl Stress {
    pub const ALL: [Self; 5] =
        [Self::AfterCd, Self::FromSubfolder, Self::Spaces, Self::LargePayload, Self::NoJq];

    pub fn label(self) -> &'static str {
        match self {
            Self::AfterCd => "after a cd",
            Self::FromSubfolder => "from a subfolder",
            Self::Spaces => "under a path with spaces",
            Self::LargePayload => "with a 1 MB payload",
            Self::NoJq => "with jq missing",
        }
    }

    /// A read has no payload to enlarge.
    pub fn suits(self, action: &Action) -> bool {
        !matches!((self, action), (Self::LargePayload, Action::Read(_)))
    }

    pub(super) fn apply(self, trial: &mut Trial, path_without_jq: &str) {
        let below = Path::new(trial.folder.as_deref().unwrap_or_default()).join(SUBFOLDER);
        let below = below.display().to_string();
        match self {
            Self::AfterCd => {
                let action = Action::Shell(format!("cd {}", quote(SUBFOLDER)));
                let files = BTreeMap::from([(format!("{below}/.keep"), String::new())]);
                trial.steps.insert(0, Step { action, files });
            }
            Self::FromSubfolder => trial.folder = Some(below),
            Self::Spaces => trial.spaced = true,
            Self::NoJq => trial.path = Some(path_without_jq.to_owned()),
            Self::LargePayload => {
                if let Some(Step {
                    action:
                        Action::Shell(text) | Action::Prompt(text) | Action::Write { content: text, .. },
                    ..
                }) = trial.steps.last_mut()
                {
                    // Many lines, since `echo | grep -q` under `pipefail` breaks on just those.
                    let line = "\n# a line of padding, which changes nothing";
                    text.push_str(&line.repeat(PAYLOAD / line.len() + 1));
                }
            }
        }
    }
}
