//! The conditions under which guards are known to fail open.

use std::collections::BTreeMap;
use std::path::Path;

use super::test::Action;
use crate::contract::{Case, ScriptedCall, Turn};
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

    pub(super) fn apply(self, case: &mut Case) {
        let below = Path::new(case.start_in.as_deref().unwrap_or("")).join(SUBFOLDER);
        let below = below.display().to_string();
        let project = case.user_project.get_or_insert_default();
        match self {
            Self::AfterCd => {
                let files = BTreeMap::from([(format!("{below}/.keep"), String::new())]);
                let turn = Action::Shell(format!("cd {}", quote(SUBFOLDER))).turn();
                case.turns.insert(0, Turn { files, ..turn });
            }
            Self::FromSubfolder => case.start_in = Some(below),
            Self::Spaces => project.spaced = true,
            Self::NoJq => project.without_jq = true,
            Self::LargePayload => {
                // Many lines, since `echo | grep -q` under `pipefail` breaks on just those.
                let line = "\n# a line of padding, which changes nothing";
                if let Some(text) = case.turns.last_mut().and_then(payload_of) {
                    text.push_str(&line.repeat(PAYLOAD / line.len() + 1));
                }
            }
        }
    }
}

/// The text that a turn's action hands to the hooks.
fn payload_of(turn: &mut Turn) -> Option<&mut String> {
    match turn.calls.last_mut() {
        None => turn.prompt.as_mut(),
        Some(ScriptedCall::Shell(call)) => Some(&mut call.shell),
        Some(ScriptedCall::Write(call)) => call.content.as_mut(),
        Some(_) => None,
    }
}
