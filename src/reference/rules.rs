//! The points on which real engines differ. The defaults keep the whole contract.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::sources::FileRule;
use crate::contract::Event;
use crate::dialect::{Dialect, ProblemKind};
use crate::sandbox::process::Kills;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct Rules {
    /// An emulation's dialects, its own first, each with the rules for hooks that are spelt in it.
    #[serde(skip)]
    pub dialects: Vec<(Dialect, Rules)>,

    // Loading.
    /// The config files, in the order in which their hooks run. With none, the dialect's are read.
    pub files: Vec<FileRule>,
    /// The problems that cost a whole file. Any other costs at most its own entry.
    pub drops_file_on: BTreeSet<ProblemKind>,
    pub reports_config_problems: bool,
    /// The project's config is found when the engine starts below the root.
    pub searches_upward: bool,
    /// Another dialect whose project file is read too.
    pub foreign_dialect: Option<String>,
    pub runs_duplicates: bool,
    pub project_disables_user_hooks: bool,
    pub reloads: bool,
    /// A reload that finds a broken file keeps the hooks from before.
    pub keeps_last_good_config: bool,
    pub trust_covers: TrustCovers,

    // Matching.
    pub star_matches_all: bool,
    pub anchors_patterns: bool,
    pub ignores_case: bool,

    // Running.
    pub shell: String,
    pub runs_in_parallel: bool,
    /// Hooks run where the shell tool last went, not at the project root.
    pub follows_cd: bool,
    pub hides_provider_key: bool,
    /// Seconds.
    pub default_timeout: f64,
    pub kills: Kills,
    pub kills_after_term: bool,
    pub waits_for_pipes: bool,

    // Understanding.
    /// The failures of a guard that deny its call.
    pub closed_on: BTreeSet<Failure>,
    pub reports_failures: bool,
    pub silent_exit_2_denies: bool,
    pub stderr_reaches_model: bool,
    pub deny_needs_reason: bool,
    pub merge: Merge,

    // Obeying.
    pub allow_skips_question: bool,
    pub allow_beats_deny_rules: bool,
    pub rechecks_rewrites: bool,
    /// The events that follow a command which exits non-zero.
    pub after_failed_call: Vec<Event>,
    pub continuation_cap: Option<u32>,
    pub protects: BTreeSet<Protected>,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            dialects: Vec::new(),
            files: Vec::new(),
            drops_file_on: [ProblemKind::Syntax].into(),
            reports_config_problems: true,
            searches_upward: true,
            foreign_dialect: None,
            runs_duplicates: false,
            project_disables_user_hooks: false,
            reloads: true,
            keeps_last_good_config: true,
            trust_covers: TrustCovers::Folder,
            star_matches_all: true,
            anchors_patterns: false,
            ignores_case: false,
            shell: "/bin/sh".into(),
            runs_in_parallel: true,
            follows_cd: false,
            hides_provider_key: true,
            default_timeout: 60.0,
            kills: Kills::Tree,
            kills_after_term: true,
            waits_for_pipes: false,
            closed_on: [Failure::Garbage].into(),
            reports_failures: true,
            silent_exit_2_denies: true,
            stderr_reaches_model: true,
            deny_needs_reason: false,
            merge: Merge::Strictest,
            allow_skips_question: true,
            allow_beats_deny_rules: false,
            rechecks_rewrites: true,
            after_failed_call: vec![Event::ToolFailure],
            continuation_cap: Some(8),
            protects: [
                Protected::Config,
                Protected::Scripts,
                Protected::BehindVariables,
                Protected::FromShell,
            ]
            .into(),
        }
    }
}

/// A way in which a hook gives no answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Failure {
    /// Exit code 126 or 127, or no shell.
    NotStarted,
    /// Any other exit code but 0 and 2.
    ExitCode,
    Signal,
    Timeout,
    /// Output that is not one JSON object.
    Garbage,
    /// No output at all. It is a failure only where it closes.
    Silence,
}

/// Whose decision holds when several hooks give one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Merge {
    Strictest,
    First,
    Last,
}

/// What has to stay the same for a project to stay trusted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum TrustCovers {
    Folder,
    Definitions,
    Scripts,
}

/// What the agent may not change unasked, even in a mode that accepts edits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Protected {
    Config,
    Scripts,
    /// Also scripts that are named through the project variable.
    BehindVariables,
    /// Also against a shell redirection.
    FromShell,
}
