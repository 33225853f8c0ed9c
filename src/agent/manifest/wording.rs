//! A manifest's `[runbook]` table.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::contract::{Mode, Surface};

/// What a runbook tells a person about this agent. The texts are Markdown.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Wording {
    /// The agent's name in prose. The default is `name`.
    pub title: Option<String>,
    /// The command that opens a session in the project, valid in both bash and PowerShell.
    pub start: Option<String>,
    /// The surface that the person uses. The default is `terminal`.
    pub surface: Option<Surface>,
    /// How to grant trust to the project's hooks.
    pub trust: Option<String>,
    /// The agent reads hooks only from the user's own config.
    #[serde(default)]
    pub user_config: bool,
    /// The address of the vendor's documentation.
    pub docs: Option<String>,
    /// The day on which this table was last held against the agent or its documentation.
    pub date: Option<String>,
    /// The version that it describes. The default is that of the package.
    pub version: Option<String>,
    #[serde(default)]
    pub modes: Modes,
    #[serde(default)]
    pub shows: Shows,
    /// What can go wrong with this agent, each with the next thing to check.
    #[serde(default)]
    pub symptoms: BTreeMap<String, String>,
}

/// How a person gets the agent into each permission mode.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Modes {
    ask: Option<String>,
    accept_edits: Option<String>,
    approve_all: Option<String>,
}

impl Modes {
    pub fn of(&self, mode: Mode) -> Option<&String> {
        match mode {
            Mode::Ask => self.ask.as_ref(),
            Mode::AcceptEdits => self.accept_edits.as_ref(),
            Mode::ApproveAll => self.approve_all.as_ref(),
        }
    }
}

/// The agent's own words on its screen, as plain text. `{reason}` stands for the hook's.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Shows {
    /// When a hook blocks a call.
    pub block: Option<String>,
    /// When a stop hook sends the agent on.
    pub sent_on: Option<String>,
    /// When a hook runs out of time.
    pub timeout: Option<String>,
}
