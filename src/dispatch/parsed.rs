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
    /// What becomes of a timeout that is no number above 0.
    pub odd_timeouts: OddTimeouts,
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

/// What an engine makes of each kind of timeout that is no number above 0.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct OddTimeouts {
    /// Text such as `"30"` counts as its number.
    pub reads_text: bool,
    /// A fraction counts as a value of the wrong type.
    pub whole_only: bool,
    pub wrong_type: OddTimeout,
    pub zero: OddTimeout,
    pub negative: OddTimeout,
}

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum OddTimeout {
    /// The entry does not load.
    #[default]
    Refused,
    /// The hook gets the default limit.
    Ignored,
    /// The hook gets this limit.
    Seconds(f64),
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
    /// The sets of keys that switch hooks off. The first that the file sets decides.
    #[serde(skip)]
    pub switches: Vec<Map<String, Value>>,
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
    /// It switches hooks on, which outranks a wider scope's switch.
    pub enabled: bool,
    /// The names or commands of single hooks that it switches off, and where it lists them.
    pub disabled_hooks: Option<(Vec<String>, Range<usize>)>,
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

impl Configured {
    /// Whether two entries say the same, wherever they stand.
    pub fn runs_like(&self, other: &Self) -> bool {
        (&self.event, &self.matcher, &self.command, self.timeout, &self.options)
            == (&other.event, &other.matcher, &other.command, other.timeout, &other.options)
    }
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
    /// The file cannot be opened, or is no regular file.
    Unreadable,
    /// No fault of the file: it is larger than hookproof reads, so nothing can be said of it.
    TooLarge,
    /// A linked worktree has this hook, and the engine reads the main checkout's, which lack it.
    NotInMainCheckout,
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
    /// A bad entry or value that the engine puts up with, or never looks at.
    Latent,
    /// No fault of the file: the engine acts on something that hookproof does not model.
    Unmodelled,
}
