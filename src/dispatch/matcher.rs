//! Decides whether a hook selects an event.

use regex_lite::RegexBuilder;

use super::Rules;
use super::config::Registered;
use super::parsed::{Problem, ProblemKind};
use super::rules::{Names, Syntax};
use crate::contract::Call;

/// Whether the hook's matcher selects a tool's name, or whatever else its event matches on.
pub(crate) fn selects(hook: &Registered, subject: &str, rules: &Rules) -> bool {
    matches(hook, subject, rules.of(hook)) == Ok(true)
}

/// Whether a call passes the filters that an entry may have beside its matcher.
pub(crate) fn admits(hook: &Registered, tool: &str, call: &Call, rules: &Rules) -> bool {
    let options = &hook.configured.options;
    let command = match call {
        Call::Shell { command, .. } => Some(command.as_str()),
        _ => None,
    };
    let by_pattern = options.command_pattern.as_deref().zip(command);
    let by_rule = options.condition.as_deref().is_none_or(|rule| {
        let (name, glob) =
            rule.strip_suffix(')').and_then(|r| r.split_once('(')).unwrap_or((rule, "*"));
        name == tool && command.is_none_or(|command| any_part_fits(glob, command))
    });
    by_rule
        && by_pattern.is_none_or(|(pattern, command)| find(pattern, &[command], rules) == Ok(true))
}

/// What is wrong with a hook's matcher, or what about its filter is not modelled.
pub(crate) fn problem(hook: &Registered, rules: &Rules) -> Option<Problem> {
    let configured = &hook.configured;
    let shell = hook.dialect.spec.tools.get(&crate::contract::Tool::Shell)?;
    let on_paths = |rule: &&String| rule.contains('(') && !rule.starts_with(&shell.name);
    let problem = match matches(hook, "", rules.of(hook)) {
        Err(message) => {
            Problem::new(ProblemKind::BadMatcher, configured.matcher_span.clone(), message)
        }
        Ok(_) => {
            let rule = configured.options.condition.as_ref().filter(on_paths)?;
            Problem::new(
                ProblemKind::Unmodelled,
                configured.span.clone(),
                format!("the filter `{rule}`"),
            )
        }
    };
    Some(Problem { event: Some(configured.event.clone()), ..problem })
}

/// Fails for a matcher that the engine cannot use.
fn matches(hook: &Registered, subject: &str, rules: &Rules) -> Result<bool, String> {
    let matcher = hook.configured.matcher.as_deref();
    let pattern = match matcher.map(|text| if rules.trims_matcher { text.trim() } else { text }) {
        Some("") if rules.refuses_empty_matcher => return Err("the matcher is empty".into()),
        None | Some("") => return Ok(true),
        Some("*") => return Ok(rules.star_matches_all),
        Some(pattern) => pattern,
    };
    if rules.matches_exactly_on.iter().any(|on| hook.is_on(*on)) {
        return Ok(pattern == subject);
    }
    let aliases = rules.aliases.get(subject).into_iter().flatten().map(String::as_str);
    let mut subjects: Vec<&str> = std::iter::once(subject).chain(aliases).collect();
    let separates = |c| c == '|' || (c == ',' && rules.names == Names::OnlyWithCommas);
    let listed = pattern.split(separates).any(|name| subjects.contains(&name.trim()));
    let only = |also: &str| pattern.chars().all(|c| c.is_ascii_alphanumeric() || also.contains(c));
    match rules.names {
        Names::Only if only("_|") => return Ok(listed),
        Names::OnlyWithCommas if only("_|-, ") => return Ok(listed),
        Names::First if listed => return Ok(true),
        _ => {}
    }
    if !rules.patterns_see_aliases {
        subjects.truncate(1);
    }
    let anywhere = find(pattern, &subjects, rules)?;
    match rules.anchors_patterns {
        true => find(&format!("^(?:{pattern})$"), &subjects, rules),
        false => Ok(anywhere),
    }
}

fn find(pattern: &str, subjects: &[&str], rules: &Rules) -> Result<bool, String> {
    let mut subjects = subjects.iter();
    let found = match rules.pattern_syntax {
        Syntax::Rust => (RegexBuilder::new(pattern).case_insensitive(rules.ignores_case).build())
            .map(|regex| subjects.any(|subject| regex.is_match(subject)))
            .map_err(|error| error.to_string()),
        Syntax::Javascript => {
            regress::Regex::with_flags(pattern, if rules.ignores_case { "i" } else { "" })
                .map(|regex| subjects.any(|subject| regex.find(subject).is_some()))
                .map_err(|error| error.to_string().to_lowercase())
        }
    };
    found.map_err(|cause| format!("the matcher is not a regular expression: {cause}"))
}

/// A permission rule is tried on each command of a list.
fn any_part_fits(glob: &str, command: &str) -> bool {
    let (glob, tail) = match glob.strip_suffix(":*").or(glob.strip_suffix(" *")) {
        Some(prefix) => (prefix, "( .*)?"),
        None => (glob, ""),
    };
    let pieces: Vec<String> = glob.split('*').map(regex_lite::escape).collect();
    let regex = regex_lite::Regex::new(&format!("^{}{tail}$", pieces.join(".*")));
    regex.is_ok_and(|regex| {
        command.split([';', '&', '|', '\n']).any(|part| regex.is_match(part.trim()))
    })
}
