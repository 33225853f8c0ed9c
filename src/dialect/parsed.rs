//! What a config file is read with, and what is found in it.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Deserialize;
use serde_json::{Map, Value};

/// What an engine accepts in a config, beyond what its dialect writes.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct Grammar {
    /// Further keys that hold the command.
    pub commands: Vec<String>,
    /// Keys that hold a command for another system, and are enough for an entry.
    pub other_commands: Vec<String>,
    /// Further keys that hold the timeout.
    pub timeouts: Vec<String>,
    /// A timeout of this or more is taken for milliseconds.
    pub milliseconds_from: Option<f64>,
    /// Further keys of a group or an entry. Only these are given their meaning.
    pub keys: Vec<String>,
    pub type_is_optional: bool,
    /// A matcher or a timeout of `null` counts as left out.
    pub null_is_absent: bool,
    /// The types of hook that are not commands.
    pub other_types: Vec<String>,
    /// A flat list may hold groups too.
    pub also_grouped: bool,
    /// Settings that stand among the events.
    pub beside_events: Vec<String>,
    /// Settings that the engine checks, by dotted path, each with a value of the type it demands.
    pub typed: BTreeMap<String, Value>,
}

/// How one file departs from its dialect's.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct Shape {
    pub toml: bool,
    /// The key that holds the events.
    pub root: Option<String>,
    /// The only keys that may stand at the top.
    pub only_keys: Option<Vec<String>>,
    /// Keys that switch hooks off.
    pub disable: Option<Map<String, Value>>,
    /// Events of the engine's other dialects.
    #[serde(skip)]
    pub events: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Parsed {
    pub hooks: Vec<Configured>,
    /// Hooks that stand where the engine does not look.
    pub misplaced: Vec<Configured>,
    pub problems: Vec<Problem>,
    /// Where the file switches hooks off.
    pub disabled: Option<Range<usize>>,
}

/// A hook as a config file lists it.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Configured {
    pub event: String,
    pub matcher: Option<String>,
    pub command: String,
    /// Seconds.
    pub timeout: Option<f64>,
    pub fail_closed: bool,
    pub options: Options,
    /// The bytes of its command in the file.
    pub span: Range<usize>,
    pub matcher_span: Range<usize>,
    pub timeout_span: Range<usize>,
}

/// What only some engines let an entry say.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Options {
    pub name: Option<String>,
    /// Nothing waits for its answer.
    pub background: bool,
    /// With these, the command is a program and no shell is used.
    pub arguments: Option<Vec<String>>,
    /// A pattern that a shell command must match.
    pub command_pattern: Option<String>,
    /// A permission rule such as `Bash(git *)` that a call must match.
    pub condition: Option<String>,
    pub folder: Option<String>,
    pub env: BTreeMap<String, String>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Problem {
    pub kind: ProblemKind,
    pub span: Range<usize>,
    pub message: String,
    /// The event that it stands under.
    pub event: Option<String>,
}

impl Problem {
    pub fn new(kind: ProblemKind, span: Range<usize>, message: impl Into<String>) -> Self {
        Self { kind, span, message: message.into(), event: None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ProblemKind {
    /// The file cannot be opened, is no regular file, or is too large.
    Unreadable,
    /// Nothing could be parsed.
    Syntax,
    Bom,
    Utf16,
    NotUtf8,
    Comment,
    /// The events stand inside a wrapper that the engine does not expect, or outside its own.
    Misplaced,
    /// A top-level key that the engine refuses, or a setting of the wrong type.
    BadSetting,
    MissingSetting,
    UnknownEvent,
    UnknownKey,
    RepeatedKey,
    /// A list, group or entry of the wrong shape.
    BadEntry,
    /// A value of the wrong type.
    BadValue,
    /// A timeout of 0 or less.
    BadTimeout,
    BadMatcher,
    /// A bad entry or value in a place where the engine does not look.
    Latent,
    /// No fault of the file: the engine acts on something that hookproof does not model.
    Unmodelled,
}
