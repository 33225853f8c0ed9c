//! Decides whether a hook's matcher and filters select an event.

use std::collections::BTreeMap;

use regex_lite::RegexBuilder;
use serde::Deserialize;

use super::hook::Registered;
use super::load::ProblemKind;
use crate::contract::{Call, Event, Tool};
use crate::shell::{self, Word};

/// How an engine reads a matcher. By default it is an unanchored regular expression.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct MatchRules {
    /// The matchers that select everything. Where `*` is not among them, it selects nothing.
    pub wildcards: Vec<String>,
    /// An empty matcher is an error, and does not select everything.
    pub refuses_empty: bool,
    /// A `*` that is no wildcard is an error, which the user hears of.
    pub refuses_star: bool,
    /// A wildcard also counts as one of several names with `|` between them.
    pub wildcards_in_lists: bool,
    /// Blanks round a matcher are dropped.
    pub trims: bool,
    /// When a matcher is a list of exact names.
    pub names: Names,
    /// Whose regular expressions it is written in otherwise.
    pub patterns: Patterns,
    /// A pattern must cover the whole name.
    pub anchors: bool,
    /// A pattern matches in any letter case.
    pub ignores_case: bool,
    /// The events on which a matcher is one exact word.
    pub exact_on: Vec<Event>,
    /// The events on which a matcher has no effect.
    pub ignored_on: Vec<Event>,
    /// Further names that select a tool in a list of names, by the tool's own.
    pub aliases: BTreeMap<String, Vec<String>>,
    /// Patterns are tried on the aliases too.
    pub patterns_see_aliases: bool,
    /// Tools that the engine has and its dialect does not name.
    pub other_tools: Vec<String>,
}

impl Default for MatchRules {
    fn default() -> Self {
        Self {
            wildcards: vec!["*".into()],
            refuses_empty: false,
            refuses_star: false,
            wildcards_in_lists: false,
            trims: false,
            names: Names::Never,
            patterns: Patterns::Rust,
            anchors: false,
            ignores_case: false,
            exact_on: Vec::new(),
            ignored_on: Vec::new(),
            aliases: BTreeMap::new(),
            patterns_see_aliases: false,
            other_tools: Vec::new(),
        }
    }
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

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Patterns {
    Rust,
    Javascript,
}

/// A matcher that the engine cannot use.
#[derive(Debug, thiserror::Error)]
pub(super) enum BadMatcher {
    #[error("the matcher is empty")]
    Empty,
    #[error("the matcher is not a regular expression: {0}")]
    Rust(#[from] regex_lite::Error),
    #[error("the matcher is not a regular expression: {}", .0.to_string().to_lowercase())]
    Javascript(#[from] regress::Error),
}

impl BadMatcher {
    pub fn kind(&self) -> ProblemKind {
        match self {
            Self::Empty => ProblemKind::EmptyMatcher,
            Self::Rust(_) | Self::Javascript(_) => ProblemKind::BadMatcher,
        }
    }
}

impl MatchRules {
    /// Whether the hook's matcher selects a tool's name, or whatever else its event matches on.
    pub(super) fn selects(&self, hook: &Registered, subject: &str) -> Result<bool, BadMatcher> {
        self.try_on(hook, Some(subject))
    }

    /// Only compiles the matcher, since some patterns backtrack for ever even on the empty text.
    pub(super) fn check(&self, hook: &Registered) -> Result<(), BadMatcher> {
        self.try_on(hook, None).map(drop)
    }

    fn try_on(&self, hook: &Registered, subject: Option<&str>) -> Result<bool, BadMatcher> {
        let ignored = self.ignored_on.iter().any(|on| hook.is_on(*on));
        let matcher = hook.configured.matcher.as_deref().filter(|_| !ignored);
        let prefix = hook.dialect.spec.config.regex_prefix.as_deref().unwrap_or_default();
        let matcher = matcher.map(|text| text.strip_prefix(prefix).unwrap_or(text));
        let pattern = match matcher.map(|text| if self.trims { text.trim() } else { text }) {
            Some("") if self.refuses_empty => return Err(BadMatcher::Empty),
            None | Some("") => return Ok(true),
            Some(text) if self.has_wildcard(text) => return Ok(true),
            Some("*") if !self.refuses_star => return Ok(false),
            Some(pattern) => pattern,
        };
        if self.is_exact(hook) {
            return Ok(Some(pattern) == subject);
        }
        let aliases = subject.and_then(|name| self.aliases.get(name)).into_iter().flatten();
        let mut subjects: Vec<&str> =
            subject.into_iter().chain(aliases.map(String::as_str)).collect();
        if let Some(listed) = self.names.decide(pattern, &subjects) {
            return Ok(listed);
        }
        if !self.patterns_see_aliases {
            subjects.truncate(1);
        }
        // The bare pattern is compiled in any case, since brackets round it could hide an error.
        let anywhere = self.find(pattern, &subjects)?;
        if self.anchors { self.find(&format!("^(?:{pattern})$"), &subjects) } else { Ok(anywhere) }
    }

    fn has_wildcard(&self, matcher: &str) -> bool {
        let mut names = matcher.split('|').map(str::trim);
        let is_wildcard = |name: &str| self.wildcards.iter().any(|all| all == name);
        is_wildcard(matcher) || (self.wildcards_in_lists && names.any(is_wildcard))
    }

    /// Whether this hook's matcher is one exact word.
    pub fn is_exact(&self, hook: &Registered) -> bool {
        self.exact_on.iter().any(|on| hook.is_on(*on))
    }

    /// Whether a call passes the filters that an entry may have beside its matcher.
    pub(super) fn admits(&self, hook: &Registered, tool: &str, call: &Call) -> bool {
        let options = &hook.configured.options;
        let command = match call {
            Call::Shell { command, .. } => Some(command.as_str()),
            _ => None,
        };
        let by_rule = options.condition.as_deref().is_none_or(|rule| {
            let (name, glob) = split_rule(rule).unwrap_or((rule, "*"));
            !joins_rules(rule)
                && name == tool
                && command.is_none_or(|command| any_command_fits(glob, command))
                && (command.is_some() || name_fits(glob, call.subject()).unwrap_or(true))
        });
        let by_pattern = (options.command_pattern.as_deref().zip(command))
            .is_none_or(|(pattern, command)| matches!(self.find(pattern, &[command]), Ok(true)));
        by_rule && by_pattern
    }

    fn find(&self, pattern: &str, subjects: &[&str]) -> Result<bool, BadMatcher> {
        Ok(match self.patterns {
            Patterns::Rust => {
                let regex =
                    RegexBuilder::new(pattern).case_insensitive(self.ignores_case).build()?;
                subjects.iter().any(|subject| regex.is_match(subject))
            }
            Patterns::Javascript => {
                let flags = if self.ignores_case { "i" } else { "" };
                let regex = regress::Regex::with_flags(pattern, flags)?;
                subjects.iter().any(|subject| regex.find(subject).is_some())
            }
        })
    }
}

impl Names {
    /// Whether the matcher lists one of the subjects, or nothing if it is to be tried as a pattern.
    fn decide(self, matcher: &str, subjects: &[&str]) -> Option<bool> {
        let separators: &[char] = if self == Self::OnlyWithCommas { &['|', ','] } else { &['|'] };
        let listed = matcher.split(separators).any(|name| subjects.contains(&name.trim()));
        let is_list = match self {
            Self::Never => false,
            Self::Only => holds_only_names_and("_|", matcher),
            Self::OnlyWithCommas => holds_only_names_and("_|-, ", matcher),
            Self::First => listed,
        };
        is_list.then_some(listed)
    }
}

/// Whether the entry has a filter for calls, which nothing else passes.
pub(super) fn has_filter(hook: &Registered) -> bool {
    let options = &hook.configured.options;
    options.condition.is_some() || options.command_pattern.is_some()
}

fn holds_only_names_and(punctuation: &str, matcher: &str) -> bool {
    matcher.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

/// The hook's permission rule, if it is about more than a file's name, which `admits` lets through
/// unchecked.
pub(super) fn unmodelled_filter(hook: &Registered) -> Option<String> {
    let rule = hook.configured.options.condition.as_deref()?;
    let shell = hook.dialect.spec.tools.get(&Tool::Shell)?;
    let is_modelled = split_rule(rule).is_some_and(|(_, glob)| name_fits(glob, "").is_some());
    (rule.contains('(') && !rule.starts_with(&shell.name) && !joins_rules(rule) && !is_modelled)
        .then(|| format!("the filter `{rule}`"))
}

/// Whether a path fits a pattern such as `*.ts`. Gives nothing for a pattern of any other form.
fn name_fits(glob: &str, path: &str) -> Option<bool> {
    let ending = glob.trim_start_matches("**/").strip_prefix('*')?;
    holds_only_names_and("._-", ending).then(|| path.ends_with(ending))
}

/// Two rules with a bar between them are read as one, whose pattern fits nothing.
fn joins_rules(rule: &str) -> bool {
    rule.contains(")|")
}

/// The tool and the pattern of a permission rule such as `Bash(git *)`.
fn split_rule(rule: &str) -> Option<(&str, &str)> {
    rule.strip_suffix(')')?.split_once('(')
}

/// A permission rule is tried on each command that a line runs.
fn any_command_fits(glob: &str, line: &str) -> bool {
    let (glob, tail) = match glob.strip_suffix(":*").or(glob.strip_suffix(" *")) {
        Some(prefix) => (prefix, "( .*)?"),
        None => (glob, ""),
    };
    // The commands' words have lost their quotes, so the rule loses its own.
    let glob = glob.replace(['"', '\''], "");
    let pieces: Vec<String> = glob.split('*').map(regex_lite::escape).collect();
    let regex = regex_lite::Regex::new(&format!("(?s)^{}{tail}$", pieces.join(".*")));
    regex.is_ok_and(|regex| {
        shell::all_commands(line).iter().any(|command| {
            let words: Vec<String> = command.invocation().iter().map(Word::text).collect();
            regex.is_match(&words.join(" "))
        })
    })
}
