//! Reads `vocabulary.toml`, which lists the vendor-neutral tools, events and features.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;

use serde::Deserialize;
use serde::de::{Error, Visitor};

use super::wording::unknown;

pub(super) static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| {
    toml::from_str(include_str!("../../vocabulary.toml"))
        .unwrap_or_else(|error| panic!("vocabulary.toml is invalid: {error}"))
});

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Vocabulary {
    pub tool: Vec<ToolEntry>,
    pub event: Vec<EventEntry>,
    pub feature: Vec<FeatureEntry>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ToolEntry {
    pub name: String,
    /// Each is a placeholder in the tool's `input`, and a field that a check can name.
    pub arguments: Vec<String>,
    /// The argument that a call is about.
    pub subject: String,
    /// The arguments that a case gives from the project's root.
    #[serde(default)]
    pub paths: Vec<String>,
    /// What an engine must declare. Only the shell has none.
    pub feature: Option<String>,
    #[serde(default)]
    pub effect: Effect,
}

/// What a tool's calls do, which decides whether a permission mode asks about them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Effect {
    /// Nothing by itself, as when a task is handed on.
    None,
    /// Reads the file that is its subject.
    ReadsFile,
    /// Changes the file that is its subject.
    ChangesFile,
    /// May do anything, in the project or outside it.
    #[default]
    Any,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct EventEntry {
    pub name: String,
    /// When it happens, as a sentence.
    #[cfg_attr(
        not(test),
        expect(dead_code, reason = "it is for readers, and a test keeps the manual to it")
    )]
    pub meaning: String,
    /// Placeholders that only this event's payload has, each with a typical value.
    #[serde(default)]
    pub fields: BTreeMap<String, String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct FeatureEntry {
    pub name: String,
    /// Completes "the engine does not offer ...".
    pub phrase: String,
}

/// Reads one of these names. A wrong one is refused here, where the parser still knows its place.
pub(super) struct OneOf(pub Vec<&'static str>);

impl Visitor<'_> for OneOf {
    type Value = &'static str;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "one of `{}`", self.0.join("`, `"))
    }

    fn visit_str<E: Error>(self, name: &str) -> Result<Self::Value, E> {
        let known = self.0.iter().copied().find(|known| *known == name);
        known.ok_or_else(|| E::custom(unknown("variant", name, &self.0)))
    }
}

/// Declares a type whose values are the names in one list of the vocabulary. It is read, written
/// and sorted as an enum with those variants would be.
macro_rules! listed_name {
    ($(#[$doc:meta])* $name:ident, $entry:ty, $list:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
        pub(crate) struct $name(&'static str);

        impl $name {
            pub fn all() -> impl Iterator<Item = Self> {
                super::vocabulary::VOCABULARY.$list.iter().map(|entry| Self(&entry.name))
            }

            #[allow(dead_code, reason = "not every list is looked up by name")]
            pub fn named(name: &str) -> Option<Self> {
                Self::all().find(|one| one.0 == name)
            }

            pub fn name(self) -> &'static str {
                self.0
            }

            /// What the vocabulary says of it.
            pub fn entry(self) -> &'static $entry {
                let position = self.position().expect("the vocabulary lists every constant");
                &super::vocabulary::VOCABULARY.$list[position]
            }

            fn position(self) -> Option<usize> {
                Self::all().position(|one| one == self)
            }
        }

        impl Ord for $name {
            fn cmp(&self, other: &Self) -> std::cmp::Ordering {
                self.position().cmp(&other.position())
            }
        }

        impl PartialOrd for $name {
            fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
                Some(self.cmp(other))
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.0)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                let names = Self::all().map(Self::name).collect();
                input.deserialize_str(super::vocabulary::OneOf(names)).map(Self)
            }
        }

        #[cfg(feature = "cli")]
        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($list).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                let names: Vec<_> = Self::all().map(Self::name).collect();
                schemars::json_schema!({"type": "string", "enum": names})
            }
        }
    };
}
pub(super) use listed_name;

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::contract::{Capability, Event, Tool};

    #[test]
    fn no_name_is_listed_twice() {
        assert_eq!(BTreeSet::from_iter(Tool::all()).len(), VOCABULARY.tool.len());
        assert_eq!(BTreeSet::from_iter(Event::all()).len(), VOCABULARY.event.len());
        assert_eq!(BTreeSet::from_iter(Capability::all()).len(), VOCABULARY.feature.len());
    }

    #[test]
    fn each_tool_names_its_own_arguments_and_needs_a_feature() {
        for tool in Tool::all() {
            let ToolEntry { arguments, subject, paths, effect, .. } = tool.entry();
            assert!(paths.iter().chain([subject]).all(|name| arguments.contains(name)), "{tool}");
            let is_about_a_file = matches!(effect, Effect::ReadsFile | Effect::ChangesFile);
            assert!(!is_about_a_file || paths.contains(subject), "{tool}");
            // Without one, engines that were written before the tool would be given its calls.
            assert_eq!(tool.feature().is_none(), tool == Tool::Shell, "{tool}");
            // A case's call is told by the one key that is a tool's name.
            assert!(arguments.iter().all(|name| Tool::named(name).is_none()), "{tool}");
        }
    }

    #[test]
    fn the_manual_has_a_row_for_each_tool_event_and_feature() {
        let tools = Tool::all()
            .map(|tool| format!("| `{tool}` | `{}`", tool.entry().arguments.join("`, `")));
        let events = Event::all().map(|event| format!("| `{event}` | {}", event.entry().meaning));
        for row in tools.chain(events) {
            assert!(include_str!("../../docs/vocabulary.md").contains(&row), "{row}");
        }
        for feature in Capability::all() {
            let named = format!("`{feature}`");
            assert!(include_str!("../../docs/manifests.md").contains(&named), "{named}");
        }
    }
}
