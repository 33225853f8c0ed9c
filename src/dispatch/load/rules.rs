//! Where an engine looks for hooks, and what it does with a flawed or repeated one.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::disputes::Dispute;
use super::grammar::Grammar;
use super::plugin::PluginRules;
use super::problem::{Problem, ProblemKind};
use crate::contract::Scope;
use crate::dialect::Dialect;
use crate::dispatch::hook::Holder;
use crate::dispatch::schema::Schema;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct LoadRules {
    /// The config files, in the order in which their hooks run.
    pub files: Vec<FileRule>,
    /// Which folder counts as the project's root.
    pub root: Root,
    /// A project's files are read only at the root of a git repository.
    pub needs_repository: bool,
    /// Hooks that it would take from another engine's file or plugin do not by themselves make a
    /// project count as one for this engine.
    pub counts_only_with_own_files: bool,
    /// Other programs keep their configs in its folder too, so a file that it passes over there is
    /// no mistake.
    pub shares_folder: bool,
    /// In a linked git worktree, the project's hooks are those of the main checkout.
    pub reads_main_checkout: bool,
    /// A file that two different paths lead to gives its hooks twice.
    pub reads_linked_file_twice: bool,
    /// A file in UTF-16 loads.
    #[serde(rename = "reads-utf-16")]
    pub reads_utf_16: bool,
    /// The problems that cost a whole file. Any other costs at most its own entry.
    pub drops_file_on: BTreeSet<ProblemKind>,
    /// A problem under any other event costs only its own entry.
    pub drops_file_only_under: Option<Vec<String>>,
    /// The problems of which it is not known what they cost, so that a test is declined.
    pub declines_on: BTreeSet<ProblemKind>,
    /// The problems that cost an entry and that the user is not told of.
    pub silent_on: BTreeSet<ProblemKind>,
    /// A project's switch turns off the user's hooks too.
    pub project_disables_user_hooks: bool,
    /// A user's or a project's switch turns off an administrator's hooks too.
    pub anyone_disables_managed_hooks: bool,
    /// What becomes of a hook that is listed twice.
    pub duplicates: Duplicates,
    /// How a plugin is read.
    pub plugin: PluginRules,
    /// JSON pointers to the lists, in the engine's own files, of calls that it refuses by itself.
    pub refusal_lists: Vec<String>,
    /// What a file may hold.
    pub grammar: Grammar,
}

impl Default for LoadRules {
    fn default() -> Self {
        Self {
            // The wider scopes come first, so a project's copy of a hook cannot replace the user's.
            files: Scope::ALL.map(|scope| FileRule { scope, ..FileRule::default() }).into(),
            root: Root::Project,
            needs_repository: false,
            counts_only_with_own_files: false,
            shares_folder: false,
            reads_main_checkout: false,
            reads_linked_file_twice: false,
            reads_utf_16: false,
            drops_file_on: BTreeSet::new(),
            drops_file_only_under: None,
            declines_on: BTreeSet::new(),
            silent_on: BTreeSet::new(),
            project_disables_user_hooks: false,
            anyone_disables_managed_hooks: false,
            duplicates: Duplicates::FirstStays,
            plugin: PluginRules::default(),
            refusal_lists: Vec::new(),
            grammar: Grammar::default(),
        }
    }
}

impl LoadRules {
    /// Whether the user hears of such a problem in a file that is kept.
    pub(super) fn tells_of(&self, kind: ProblemKind) -> bool {
        kind.costs_a_hook() && !self.silent_on.contains(&kind)
    }

    /// Whether it is open what such a problem costs in this file.
    pub fn is_unknown(&self, kind: ProblemKind, file: &FileRule) -> bool {
        let kinds = file.declines_on.as_ref().unwrap_or(&self.declines_on);
        kind == ProblemKind::UnknownCost || kinds.contains(&kind)
    }

    /// Whether a problem costs this whole file.
    pub(super) fn is_fatal(&self, problem: &Problem, file: &FileRule) -> bool {
        let kinds = file.drops_file_on.as_ref().unwrap_or(&self.drops_file_on);
        let strict = (self.drops_file_only_under.as_ref().zip(problem.event.as_ref()))
            .is_none_or(|(events, event)| events.contains(event));
        match problem.kind {
            ProblemKind::Unreadable | ProblemKind::TooLarge | ProblemKind::Syntax => true,
            ProblemKind::BadManifest | ProblemKind::NoRepository => true,
            ProblemKind::Utf16 => !self.reads_utf_16,
            kind => strict && kinds.contains(&kind),
        }
    }
}

/// A config file that an engine reads. Its name tells its syntax.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct FileRule {
    /// Whose file it is, which tells the folder that its path starts from.
    pub scope: Scope,
    /// Without it, the dialect's file for the scope. A part such as `*.json` stands for each such
    /// name, and `**` for any number of folders.
    pub path: Option<String>,
    /// A `*` in the path stands for no name that starts with a dot.
    pub skips_hidden: bool,
    /// The folder that the path's `*` stands for is a plugin of that name. A project's hides the
    /// user's of the same name.
    pub in_plugin_folder: bool,
    /// The engine takes only settings from it, and no hooks.
    pub only_settings: bool,
    /// The engine acts on it in a way that the rules leave out, so a test beside it is declined.
    pub unmodelled: bool,
    /// The dialect whose file it is, if not the engine's own.
    #[serde(deserialize_with = "Dialect::by_name")]
    pub dialect: Option<Dialect>,
    /// The key that holds the events, in place of the dialect's.
    pub events_key: Option<String>,
    /// Where that key is missing, the events stand at the top.
    pub also_bare: bool,
    /// It is a Markdown file of this kind, whose front matter may have hooks.
    pub within: Option<Holder>,
    /// The only keys that may stand at the top.
    pub only_keys: Option<Vec<String>>,
    /// The engine's names for the file's events and tools, where they differ.
    pub renames: BTreeMap<String, String>,
    /// Patterns, each with what replaces it in a matcher's names ahead of `renames`.
    pub respells: Vec<(String, String)>,
    /// Under any other event, by the file's name for it, a matcher is dropped.
    pub matchers_only_under: Option<Vec<String>>,
    /// In place of the engine's.
    pub grammar: Option<Grammar>,
    /// In place of the grammar's.
    pub settings: Option<Schema>,
    /// What costs this file by the engine's code, and not by its documents.
    pub disputes: Vec<Dispute>,
    /// It is not read through a symbolic link.
    pub refuses_links: bool,
    /// A command that another file lists under the same event runs only from there.
    pub yields_commands: bool,
    /// In place of the engine's rule.
    pub drops_file_on: Option<BTreeSet<ProblemKind>>,
    /// In place of the engine's rule.
    pub declines_on: Option<BTreeSet<ProblemKind>>,
    /// The dialect's file for the scope takes over each event that both list.
    pub yields: bool,
    /// Its switch turns off only its own hooks.
    pub disables_itself: bool,
    /// Its hooks run in the folder that holds it.
    pub runs_beside: bool,
}

impl FileRule {
    /// The engine's own spelling of one name in a matcher.
    pub(super) fn tool_name(&self, name: &str) -> String {
        let mut name = name.to_owned();
        for (pattern, replacement) in &self.respells {
            let pattern = regex_lite::Regex::new(pattern).expect("the built-in rules are valid");
            name = pattern.replace_all(&name, replacement).into_owned();
        }
        self.renames.get(&name).cloned().unwrap_or(name)
    }
}

/// What an engine takes for the project's root when it starts below the real one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Root {
    /// The real one.
    Project,
    /// The folder that it started in, though it finds the config at the real one.
    StartWithProjectConfig,
    /// The folder that it started in, also for the config.
    Start,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Duplicates {
    AllRun,
    FirstStays,
    /// The last stays, and a managed hook stays beside it.
    LastStays,
    /// The first stays, and of hooks with one name in one file also only the first.
    NamesClash,
}
