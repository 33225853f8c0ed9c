//! The values that rules choose between.

use serde::Deserialize;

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
    /// A JSON object that the engine refuses.
    Misfit,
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
    /// All that is in the folder of the project's config.
    ConfigFolder,
    Scripts,
    /// Also scripts that are named through the project variable.
    BehindVariables,
    /// Also against a shell redirection.
    FromShell,
    /// Against a shell redirection, and not against the edit tools.
    OnlyFromShell,
}

/// Which copy of a hook that is listed twice is run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Duplicates {
    FirstStays,
    LastStays,
    /// The first, and of hooks with one name in one file also only the first.
    NamesClash,
}

/// What happens in a project that is not trusted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Untrusted {
    Skips,
    SkipsSilently,
    RunsHooks,
    Exits,
}

/// When a matcher is taken for a list of exact names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Names {
    Never,
    /// When it holds only names and `|`.
    Only,
    /// When it holds only names, `|`, commas and spaces.
    OnlyWithCommas,
    /// Always at first, and then as a pattern.
    First,
}

/// Whose regular expressions a matcher is written in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Syntax {
    Rust,
    Javascript,
}

/// How exit code 2 and the output rank.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Exit2 {
    /// It denies, and stderr is the reason.
    Denies,
    /// It denies, and a deny on stdout gives the reason.
    TakesJsonReason,
    /// JSON on stdout, or else on stderr, decides in its place.
    YieldsToOutput,
    /// JSON on stderr decides in its place.
    YieldsToStderr,
}

/// What makes an engine refuse a whole answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Validation {
    Nothing,
    /// A known field with a wrong value.
    Values,
    /// Also an unknown field.
    Fields,
}

/// How a deny by exit code, or in an older form, fares against decisions in the dialect's form.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum LooseDeny {
    Merges,
    Wins,
    Loses,
}

/// What a guard's `ask` does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Ask {
    Asks,
    Ignored,
    /// With nobody to ask, the engine waits for ever.
    Hangs,
}

/// When permission hooks fire.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Requests {
    BeforeQuestion,
    /// The user is asked at the same time, and a quick answer wins.
    BesideQuestion,
    /// For every call, also in a mode that approves all.
    Always,
}
