//! The variables in a command's text, as an engine finds them that does not parse the shell.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

/// `$NAME` or `${NAME}`. One with a fallback is left to the shell.
static USE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$(?:[A-Za-z_]\w*|\{\w+\})").expect("the pattern is valid"));

/// `NAME=` or `read NAME...` at the start of a statement.
static SETTING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:^|[;&|\n({])[ \t]*(?:(\w+)=|read[ \t]([-\w \t]*))")
        .expect("the pattern is valid")
});

fn name_in(usage: &str) -> &str {
    usage.trim_matches(['$', '{', '}'])
}

/// The variables that a line uses, in whatever quotes, and does not plainly set itself.
pub(crate) fn needed_by(line: &str) -> impl Iterator<Item = &str> {
    let settings = SETTING.captures_iter(line).filter_map(|found| found.get(1).or(found.get(2)));
    let own: Vec<&str> = settings.flat_map(|names| names.as_str().split_whitespace()).collect();
    USE.find_iter(line).map(|usage| name_in(usage.as_str())).filter(move |name| !own.contains(name))
}

/// The line with each variable that has a value replaced by it.
pub(super) fn fill<'a>(line: &str, value_of: impl Fn(&str) -> Option<&'a String>) -> String {
    let filled = USE.replace_all(line, |found: &Captures| {
        value_of(name_in(&found[0])).map_or(found[0].to_owned(), String::clone)
    });
    filled.into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_assignment_or_a_read_that_starts_a_statement_sets_a_variable() {
        for (line, needed) in [
            ("a=1; read -r b c; echo $a $b ${c} ${d:-x} $1 $?", ""),
            ("for f in x; do echo $f; done", "f"),
            ("export a=1; awk '{print $NF}' ${a}", "NF a"),
            ("while read x; do y=$x; done", "x"),
        ] {
            assert_eq!(Vec::from_iter(needed_by(line)).join(" "), needed, "{line}");
        }
    }
}
