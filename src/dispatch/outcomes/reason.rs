//! How much of a deny's reason an engine passes on.

use serde::Deserialize;

use super::heard::{Decision, Heard};
use crate::contract::clip;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct ReasonRules {
    /// A deny that gives no reason gets it from stderr.
    falls_back_on_stderr: bool,
    /// Of stderr, only the first line is taken.
    first_line_of_stderr: bool,
    /// How many characters are kept.
    limit: Option<usize>,
}

impl ReasonRules {
    pub(super) fn apply(&self, heard: &mut Heard, stderr: &str) {
        let Some((Decision::Deny, reason)) = &mut heard.decision else { return };
        if reason == stderr || (self.falls_back_on_stderr && reason.trim().is_empty()) {
            let first_line = stderr.lines().next().filter(|_| self.first_line_of_stderr);
            *reason = first_line.unwrap_or(stderr).to_owned();
        }
        if let Some(limit) = self.limit {
            *reason = clip(reason, limit);
        }
    }
}
