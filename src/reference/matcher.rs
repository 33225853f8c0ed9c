//! Decides whether a hook's matcher selects an event.

use regex_lite::RegexBuilder;

use super::Rules;

/// Fails for a pattern that does not compile.
pub(super) fn matches(matcher: Option<&str>, subject: &str, rules: &Rules) -> Result<bool, String> {
    let pattern = match matcher {
        None | Some("") => return Ok(true),
        Some("*") => return Ok(rules.star_matches_all),
        Some(pattern) => pattern,
    };
    let compile = |pattern: &str| {
        let compiled = RegexBuilder::new(pattern).case_insensitive(rules.ignores_case).build();
        compiled.map_err(|error| format!("the matcher is not a regular expression: {error}"))
    };
    let regex = compile(pattern)?;
    Ok(match rules.anchors_patterns {
        true => compile(&format!("^(?:{pattern})$"))?.is_match(subject),
        false => regex.is_match(subject),
    })
}
