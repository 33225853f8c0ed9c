//! One engine's rules for every stage. The defaults keep the whole contract.

use std::collections::BTreeMap;
use std::io;

use serde::Deserialize;

use super::amendment::Amendment;
use super::handlers::RunRules;
use super::hook::Registered;
use super::load::{LoadRules, Loader};
use super::matching::MatchRules;
use super::merge::MergeRules;
use super::outcomes::{OutcomeRules, Reading};
use crate::contract::Event;
use crate::dialect::Dialect;
use crate::sandbox::process::Output;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct Rules {
    /// The dialects that the engine reads from its files, its own first, each with the rules for
    /// hooks that are spelt in it where those differ. It is empty for the plain reference.
    #[serde(skip)]
    pub dialects: Vec<(Dialect, Option<Rules>)>,
    /// How the hooks of one event take turns.
    pub order: Order,
    /// Hooks under this name go first. The others on their event see their rewrite, and do not
    /// follow their deny.
    pub first: Option<String>,
    pub load: LoadRules,
    #[serde(rename = "match")]
    pub matching: MatchRules,
    /// Changes to the dialect's payloads, in this order.
    pub payloads: Vec<Amendment>,
    /// Further names under which each of these fields of a payload stands.
    pub copies: BTreeMap<String, String>,
    pub run: RunRules,
    pub outcomes: OutcomeRules,
    pub merge: MergeRules,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Order {
    /// All start at once.
    #[default]
    Parallel,
    /// One after another, each on the original call.
    Sequential,
    /// The same, and none follows a deny.
    UntilDeny,
    /// One after another. Each sees the rewrites so far, and none follows a deny.
    Chained,
}

impl Rules {
    /// The rules for a hook, which depend on the dialect that it is spelt in.
    pub fn of(&self, hook: &Registered) -> &Self {
        let mut dialects = self.dialects.iter();
        let spoken = dialects.find(|(dialect, _)| dialect.name() == hook.dialect.name());
        spoken.and_then(|(_, rules)| rules.as_ref()).unwrap_or(self)
    }

    /// What reads the configs of an engine that has these rules and this dialect.
    pub fn loader<'a>(&'a self, own: &'a Dialect) -> Loader<'a> {
        let spoken = (self.dialects.iter())
            .map(|(dialect, rules)| (dialect, &rules.as_ref().unwrap_or(self).matching));
        Loader { own, rules: &self.load, matching: &self.matching, spoken: spoken.collect() }
    }
}

/// Whether the hook's matcher selects a tool's name, or whatever else its event matches on.
pub(crate) fn selects(hook: &Registered, subject: &str, rules: &Rules) -> bool {
    matches!(rules.of(hook).matching.selects(hook, subject), Ok(true))
}

/// What an engine with these rules makes of one run of a hook.
pub(crate) fn understand(
    hook: &Registered,
    event: Event,
    output: &io::Result<Output>,
    rules: &Rules,
) -> Reading {
    rules.of(hook).outcomes.read(hook, event, output)
}
