//! What can be wrong with a config. What a problem costs is for an engine's rules to say.

use std::ops::Range;

use serde::Deserialize;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Problem {
    pub kind: ProblemKind,
    /// Its bytes in the file.
    pub span: Range<usize>,
    pub message: String,
    /// The event that it stands under.
    pub event: Option<String>,
}

impl Problem {
    pub(super) fn new(kind: ProblemKind, span: &Range<usize>, message: impl Into<String>) -> Self {
        Self { kind, span: span.clone(), message: message.into(), event: None }
    }

    pub(super) fn under(self, event: &str) -> Self {
        Self { event: Some(event.to_owned()), ..self }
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
    /// The engine reads a project's hooks only at the root of a git repository, and this is none.
    NoRepository,
    /// Nothing could be parsed.
    Syntax,
    /// A byte order mark ahead of JSON.
    Bom,
    Utf16,
    NotUtf8,
    /// A comment in JSON.
    Comment,
    /// The events stand inside a wrapper that the engine does not expect, or outside its own.
    Misplaced,
    /// A top-level key that the engine refuses, or a setting of the wrong type.
    BadSetting,
    /// A top-level key that the dialect writes is missing.
    MissingSetting,
    /// A plugin's manifest is missing or flawed, so that the plugin does not load.
    BadManifest,
    /// A plugin's manifest gives or names hooks that the engine passes over.
    UnreadHooks,
    UnknownEvent,
    UnknownKey,
    /// A later key of the same name replaces this one.
    RepeatedKey,
    /// A list, group or entry of the wrong shape.
    BadEntry,
    /// A group or an entry with nothing to run, which the engine passes over.
    IdleEntry,
    /// A value of the wrong type.
    BadValue,
    /// A timeout of 0 or less.
    BadTimeout,
    BadMatcher,
    /// A matcher that is no string, at which the engine gives up the whole event.
    StopsEvent,
    /// An empty matcher, on an engine that refuses one.
    EmptyMatcher,
    /// A bad entry or value that the engine puts up with, or never looks at.
    Latent,
    /// No fault of the file: the engine acts on something that hookproof does not model.
    Unmodelled,
    /// A value of the wrong type, of which the rules do not know what it costs.
    UnknownCost,
    /// It costs the whole file by the engine's code, and nothing by its documents. The file gives
    /// no hooks, and a verdict that could turn on them is unknown.
    Disputed,
}

impl ProblemKind {
    /// Whether it costs a hook even where the engine keeps the file.
    pub(super) fn costs_a_hook(self) -> bool {
        use ProblemKind::*;
        let is_of_form = matches!(self, Bom | Utf16 | NotUtf8 | Comment | MissingSetting);
        !is_of_form && !matches!(self, UnknownKey | Unmodelled | UnknownCost | Disputed | Latent)
    }
}
