//! The points on which real engines differ. The defaults keep the whole contract.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

pub(crate) use super::choices::*;
use super::config::Registered;
use super::forms::Accepted;
use super::parsed::{Grammar, ProblemKind};
use super::sources::FileRule;
use crate::contract::{Answer, Event, Tool};
use crate::dialect::Dialect;
use crate::sandbox::process::Kills;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct Rules {
    /// An emulation's dialects, its own first, with other rules for hooks that are spelt in one.
    #[serde(skip)]
    pub dialects: Vec<(Dialect, Option<Rules>)>,

    // Loading.
    /// The config files, in the order in which their hooks run. With none, the dialect's are read.
    pub files: Vec<FileRule>,
    /// The problems that cost a whole file. Any other costs at most its own entry.
    pub drops_file_on: BTreeSet<ProblemKind>,
    pub reports_config_problems: bool,
    /// The project's config is found when the engine starts below the root.
    pub searches_upward: bool,
    /// In a linked git worktree, the project's hooks are those of the main checkout.
    pub reads_main_checkout: bool,
    /// Another dialect whose project file is read too.
    pub foreign_dialect: Option<String>,
    pub runs_duplicates: bool,
    pub project_disables_user_hooks: bool,
    pub reloads: bool,
    /// A reload that finds a broken file keeps the hooks from before.
    pub keeps_last_good_config: bool,
    pub trust_covers: TrustCovers,
    pub untrusted: Untrusted,
    pub grammar: Grammar,
    /// A problem under any other event costs only its own entry.
    pub drops_file_only_under: Option<Vec<String>>,
    pub exits_on_broken_file: bool,
    #[serde(rename = "reads-utf-16")]
    pub reads_utf_16: bool,
    pub reads_linked_file_twice: bool,
    pub duplicates: Duplicates,
    /// The file that marks a folder as one of this engine's plugins.
    pub plugin_manifest: Option<String>,

    // Matching.
    pub star_matches_all: bool,
    pub anchors_patterns: bool,
    pub ignores_case: bool,
    pub names: Names,
    pub pattern_syntax: Syntax,
    pub trims_matcher: bool,
    pub refuses_empty_matcher: bool,
    /// The events on which a matcher is one exact word.
    pub matches_exactly_on: Vec<Event>,
    /// Further names that select a tool, by the tool's own.
    pub aliases: BTreeMap<String, Vec<String>>,
    pub patterns_see_aliases: bool,
    /// Tools that the engine has and its dialect does not name.
    pub other_tools: Vec<String>,
    /// The tools for which no hook fires.
    pub unguarded_tools: Vec<Tool>,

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
    /// The events that have another default, in seconds.
    pub default_timeouts: BTreeMap<Event, f64>,
    /// How many seconds the engine waits for a hook that it has told to end.
    pub wait_after_term: Option<f64>,
    /// How many bytes of each output are kept.
    pub output_limit: Option<usize>,
    /// Of hooks that run in turn, each sees the rewrites so far and none follows a deny.
    pub chains_hooks: bool,
    /// The folder that the engine started in counts as the project's root.
    pub runs_where_started: bool,
    /// A `cd` lasts until the next shell call.
    pub keeps_cd: bool,
    /// Further variables, with a payload's placeholders.
    pub variables: BTreeMap<String, String>,
    /// The variables that name a plugin's root.
    pub plugin_variables: Vec<String>,
    /// The payload's top-level strings are variables too.
    pub exports_payload: bool,
    /// A project variable without braces is replaced in the command's text by the quoted path.
    pub pastes_quoted_variables: bool,
    pub makes_script_executable: bool,

    // Understanding.
    /// The failures of a guard that deny its call.
    pub closed_on: BTreeSet<Failure>,
    pub reports_failures: bool,
    pub silent_exit_2_denies: bool,
    pub stderr_reaches_model: bool,
    pub deny_needs_reason: bool,
    pub merge: Merge,
    pub loose_deny: LooseDeny,
    /// The failures that do not close even an entry which asks for that.
    pub stays_open_on: BTreeSet<Failure>,
    pub unreported: BTreeSet<Failure>,
    /// The failures after which a deny that was printed still counts.
    pub reads_output_despite: BTreeSet<Failure>,
    pub exit_2: Exit2,
    /// Events on which exit code 2 counts, beside the dialect's.
    pub exit_2_also_on: Vec<Event>,
    pub text_denies_above_exit_2: bool,
    /// A guard's exit code that ends the turn.
    pub halting_exit_code: Option<i32>,
    /// With nothing on stdout, stderr is read in its place.
    pub answers_on_stderr: bool,
    pub skips_answer_bom: bool,
    pub plain_text_is_context_on: Vec<Event>,
    /// The events on which plain text is reported, even if garbage is not.
    pub plain_text_fails_on: Vec<Event>,
    pub accepts: Vec<Accepted>,
    /// Answers of the dialect that have no effect.
    pub ignores: BTreeMap<Event, Vec<Answer>>,
    /// An answer must name its event where its form does.
    pub needs_event_name: bool,
    pub validates: Validation,
    /// Fields that an answer may have beside those of its forms, by dotted path.
    pub other_fields: Vec<String>,

    // Obeying.
    pub allow_skips_question: bool,
    pub allow_beats_deny_rules: bool,
    pub rechecks_rewrites: bool,
    /// The events that follow a command which exits non-zero.
    pub after_failed_call: Vec<Event>,
    /// In a file, `false` is no cap.
    #[serde(deserialize_with = "number_or_false")]
    pub continuation_cap: Option<u32>,
    pub protects: BTreeSet<Protected>,
    pub allow_beats_protection: bool,
    pub ask: Ask,
    pub requests: Requests,
    /// Guards run once the user has approved, and not before.
    pub guards_after_approval: bool,
    /// Guards see a command that the user edited while approving it.
    pub rechecks_edits: bool,
    pub rechecks_after_reload: bool,
    /// A deny after a call takes the place of its result, and is not added to it.
    pub denial_replaces_result: bool,
    pub never_fires: Vec<Event>,
    pub prompt_fires_after_calls: bool,
    pub prompt_fires_on_continuation: bool,
    pub reports_denials: bool,
    /// Control characters in a hook's text are spelt out.
    pub escapes_notices: bool,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            dialects: Vec::new(),
            files: Vec::new(),
            drops_file_on: [ProblemKind::Syntax].into(),
            reports_config_problems: true,
            searches_upward: true,
            reads_main_checkout: false,
            foreign_dialect: None,
            runs_duplicates: false,
            project_disables_user_hooks: false,
            reloads: true,
            keeps_last_good_config: true,
            trust_covers: TrustCovers::Folder,
            untrusted: Untrusted::Skips,
            grammar: Grammar::default(),
            drops_file_only_under: None,
            exits_on_broken_file: false,
            reads_utf_16: false,
            reads_linked_file_twice: false,
            duplicates: Duplicates::FirstStays,
            plugin_manifest: None,
            star_matches_all: true,
            anchors_patterns: false,
            ignores_case: false,
            names: Names::Never,
            pattern_syntax: Syntax::Rust,
            trims_matcher: false,
            refuses_empty_matcher: false,
            matches_exactly_on: Vec::new(),
            aliases: BTreeMap::new(),
            patterns_see_aliases: false,
            other_tools: Vec::new(),
            unguarded_tools: Vec::new(),
            shell: "/bin/sh".into(),
            runs_in_parallel: true,
            follows_cd: false,
            hides_provider_key: true,
            default_timeout: 60.0,
            kills: Kills::Tree,
            kills_after_term: true,
            waits_for_pipes: false,
            default_timeouts: BTreeMap::new(),
            wait_after_term: None,
            output_limit: None,
            chains_hooks: false,
            runs_where_started: false,
            keeps_cd: true,
            variables: BTreeMap::new(),
            plugin_variables: Vec::new(),
            exports_payload: false,
            pastes_quoted_variables: false,
            makes_script_executable: false,
            closed_on: [Failure::Garbage].into(),
            reports_failures: true,
            silent_exit_2_denies: true,
            stderr_reaches_model: true,
            deny_needs_reason: false,
            merge: Merge::Strictest,
            loose_deny: LooseDeny::Merges,
            stays_open_on: [Failure::Silence].into(),
            unreported: [Failure::Silence].into(),
            reads_output_despite: BTreeSet::new(),
            exit_2: Exit2::Denies,
            exit_2_also_on: Vec::new(),
            text_denies_above_exit_2: false,
            halting_exit_code: None,
            answers_on_stderr: false,
            skips_answer_bom: false,
            plain_text_is_context_on: Vec::new(),
            plain_text_fails_on: Vec::new(),
            accepts: Vec::new(),
            ignores: BTreeMap::new(),
            needs_event_name: true,
            validates: Validation::Nothing,
            other_fields: Vec::new(),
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
            allow_beats_protection: false,
            ask: Ask::Asks,
            requests: Requests::BeforeQuestion,
            guards_after_approval: false,
            rechecks_edits: true,
            rechecks_after_reload: true,
            denial_replaces_result: false,
            never_fires: Vec::new(),
            prompt_fires_after_calls: false,
            prompt_fires_on_continuation: false,
            reports_denials: true,
            escapes_notices: true,
        }
    }
}

impl Rules {
    /// The rules for a hook, which depend on the dialect that it is spelt in.
    pub fn of(&self, hook: &Registered) -> &Self {
        let spoken =
            self.dialects.iter().find(|(dialect, _)| dialect.name() == hook.dialect.name());
        spoken.and_then(|(_, rules)| rules.as_ref()).unwrap_or(self)
    }
}

fn number_or_false<'de, D: Deserializer<'de>>(input: D) -> Result<Option<u32>, D::Error> {
    match Value::deserialize(input)? {
        Value::Bool(false) => Ok(None),
        other => u32::deserialize(other).map(Some).map_err(D::Error::custom),
    }
}
