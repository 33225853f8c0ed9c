//! What an engine accepts in a config, beyond what its dialect writes.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::timeout::TimeoutRules;
use crate::contract::template;
use crate::dialect::Config;
use crate::dispatch::schema::{Cost, Field, Role, Schema};

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct Grammar {
    /// Further keys of a group or an entry. Its rule for `null` holds for a matcher and a timeout
    /// too.
    pub entry: Schema,
    /// The types of hook beside commands.
    pub types: BTreeMap<String, HookType>,
    /// An entry with no `type` is a command.
    pub type_is_optional: bool,
    /// What makes a group or an entry idle, and not flawed.
    pub idle: Vec<Idle>,
    /// The keys of an idle entry are checked all the same.
    pub checks_idle_entries: bool,
    /// Further names for events, each with the dialect's.
    pub event_aliases: BTreeMap<String, String>,
    /// What an empty command costs.
    pub empty_command: Cost,
    /// A list may hold both groups and entries.
    pub also_grouped: bool,
    /// A group that stands in place of an event's list counts as a list of one.
    pub takes_lone_group: bool,
    /// How the number of a timeout is read.
    pub timeout: TimeoutRules,
    /// The events whose hook does the engine's own job, each with what it must print the path of.
    /// Only `doctor` reads this.
    pub needs_path_on: BTreeMap<String, String>,
    /// Any other key among the events counts as an unknown event, even with no hook under it.
    pub only_events: bool,
    /// The vendor's names of the events under which a list or `null` in place of a matcher does
    /// no harm.
    pub passes_over_lists_under: Vec<String>,
    /// The vendor's names of the events on which no hook of any file runs, once a matcher there is
    /// no string.
    pub odd_matcher_stops: Vec<String>,
    /// After how many continuations a stop hook no longer runs, unless its entry says.
    pub loop_limit: Option<u64>,
    /// Settings that stand among the events.
    pub beside_events: Vec<String>,
    /// Settings elsewhere in the file that the engine checks.
    pub settings: Schema,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Idle {
    /// A group has no `hooks`.
    NoHooks,
    /// An entry names a type that the engine does not know.
    UnknownType,
    /// An entry lacks its command, or what its type needs in place of one.
    NothingToRun,
}

/// A type of hook, as far as loading goes.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct HookType {
    /// The keys that its entry must have, each with a string.
    pub needs: Vec<String>,
    /// Its `url` is not checked until the hook runs.
    pub takes_any_url: bool,
    /// The events on which it was seen to load and never run. Only `doctor` reads this.
    pub never_on: Vec<String>,
    /// Further ones, on which the vendor's documents rule it out.
    pub unsupported_on: Vec<String>,
    /// For a type that is run: the key that holds each part of an entry, by the part's name. No
    /// `rules.toml` can set this.
    #[serde(skip)]
    pub parts: BTreeMap<String, String>,
}

impl Grammar {
    /// Accepts, and gives a meaning to, every kind of entry that the dialect can write.
    pub fn of(config: &Config) -> Self {
        let (mut grammar, entries) = (Self::default(), &config.entries);
        for (template, role) in [
            (&entries.background, Role::Background),
            (&entries.filter, Role::Condition),
            (&entries.arguments, Role::Arguments),
        ] {
            for (key, value) in template.iter().flatten() {
                let means = if value == "{program}" { Role::Command } else { role };
                if !config.entry.contains_key(key) {
                    let field = Field { means: Some(means), ..Field::default() };
                    grammar.entry.fields.insert(key.clone(), field);
                }
            }
        }
        let prompt = entries.prompt.as_ref().map(|prompt| &prompt.entry);
        grammar.types.extend(entries.http.iter().chain(prompt).filter_map(HookType::of));
        grammar
    }
}

impl HookType {
    /// The type that a dialect's template writes, and its name.
    fn of(entry: &Map<String, Value>) -> Option<(String, Self)> {
        let mut parts = BTreeMap::new();
        for (key, value) in entry {
            template::expand_with(value.as_str().unwrap_or(""), |name| {
                parts.insert(name.to_owned(), key.clone());
                None
            });
        }
        let needs = ["url", "question"].iter().filter_map(|part| parts.get(*part)).cloned();
        let kind = Self { needs: needs.collect(), parts, ..Self::default() };
        Some((entry.get("type")?.as_str()?.to_owned(), kind))
    }
}
