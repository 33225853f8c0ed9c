//! The `runbook` tables of a test file.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

/// What the page of a runbook says about these hooks.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct RunbookNotes {
    /// What the page calls the hooks.
    pub title: Option<String>,
    /// A paragraph for the top of the page.
    pub about: Option<String>,
    /// What the hooks do not guard against.
    #[serde(default)]
    pub not_covered: Vec<String>,
    /// What can go wrong, each with the next thing to check.
    #[serde(default)]
    pub symptoms: BTreeMap<String, String>,
}

/// What a runbook adds to this test's act.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct ActNotes {
    /// A command that the person runs after the action. The act fails unless it exits with 0.
    pub verify: Option<String>,
    /// What the person will see.
    pub sees: Option<String>,
    /// `hookproof test` does not play it, as for a test that switches the hooks off.
    #[serde(default)]
    pub only: bool,
}
