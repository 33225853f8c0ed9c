//! The pieces that messages are made of.

/// The candidate closest to a misspelt name, if any is close.
pub(crate) fn nearest<'a>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let name = letters(name);
    let near = candidates.into_iter().filter(|candidate| is_close(&name, &letters(candidate)));
    near.min_by_key(|candidate| strsim::damerau_levenshtein(&name, &letters(candidate)))
}

/// A name without its letter case and separators, in which vendors differ.
fn letters(name: &str) -> String {
    name.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect()
}

/// Whether one name is the other with a slip of the keys, or cut short.
fn is_close(a: &str, b: &str) -> bool {
    let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    strsim::damerau_levenshtein(a, b) <= (long.len() / 4).max(1)
        || (short.len() >= 4 && long.starts_with(short))
        || (short.len() >= 6 && long.contains(short))
}

/// "; did you mean `x`?", or nothing when no candidate is close.
pub(crate) fn suggestion<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    nearest(name, candidates).map_or_else(String::new, |near| format!("; did you mean `{near}`?"))
}

/// serde's words for a field or variant that is not among `known`, for lists that are not fixed at
/// compile time. `source::with_suggestion` turns them into "did you mean".
pub(super) fn unknown(what: &str, name: &str, known: &[&str]) -> String {
    format!("unknown {what} `{name}`, expected one of `{}`", known.join("`, `"))
}

/// At most `limit` characters of `text`, with a note of what was cut.
pub(crate) fn clip(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}… ({} bytes in all)", &text[..end], text.len()),
        None => text.to_owned(),
    }
}

/// The start of `text`, on one line and in backticks.
pub(crate) fn quoted(text: &str) -> String {
    format!("`{}`", clip(text, 120).replace('\n', "\\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_near_name_is_suggested() {
        let known = ["PreToolUse", "PreCompact", "rewrite", "timeout", "deny.blocks-shell"];
        for (name, near) in [
            ("pre_tool_use", Some("PreToolUse")),
            ("PreTool", Some("PreToolUse")),
            ("rewirte", Some("rewrite")),
            ("timeout_ms", Some("timeout")),
            ("blocks-shell", Some("deny.blocks-shell")),
            ("preBash", None),
            ("PreCommit", None),
            ("edit", None),
        ] {
            assert_eq!(nearest(name, known), near, "{name}");
        }
    }
}
