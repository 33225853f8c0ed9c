//! What an engine accepts in a config, beyond what its dialect writes.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::timeout::TimeoutRules;
use crate::dispatch::schema::Schema;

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
    /// A flat list may hold groups too.
    pub also_grouped: bool,
    /// How the number of a timeout is read.
    pub timeout: TimeoutRules,
    /// Settings that stand among the events.
    pub beside_events: Vec<String>,
    /// Settings elsewhere in the file that the engine checks.
    pub settings: Schema,
}

/// A type of hook, as far as loading goes.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct HookType {
    /// The keys that its entry must have, each with a string.
    pub needs: Vec<String>,
}
