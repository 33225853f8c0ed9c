//! Checks on what the user was shown.

use regex_lite::Regex;

use super::{Finding, Truth};
use crate::contract::quoted;
use crate::contract::{Ending, Entry, Evidence, UserSawCheck, template};

/// What the user was shown. The error with which an engine refuses to start is shown too.
fn notices(evidence: &Evidence) -> impl Iterator<Item = &str> {
    let shown = evidence.entries().filter_map(|entry| match entry {
        Entry::Notice(text) => Some(text.as_str()),
        _ => None,
    });
    let refusal = match &evidence.ending {
        Ending::Exited(cause) if evidence.requests().next().is_none() => Some(cause.as_str()),
        _ => None,
    };
    shown.chain(refusal)
}

/// A line without what differs from run to run: paths, scripts, markers, and numbers other
/// than an exit code.
fn gist(line: &str, evidence: &Evidence) -> String {
    // A screen may give a file a line of its own, of which nothing else would be left.
    let own_path = evidence.sandbox().and_then(|root| line.strip_prefix(root));
    if let Some(path) = own_path.filter(|path| !path.contains(' ')) {
        return path.to_owned();
    }
    let token = evidence.values.get("token").map(template::as_text);
    let varies = |word: &&str| {
        word.contains('/')
            || word.contains(".sh")
            || token.as_ref().is_some_and(|t| word.contains(t))
    };
    let words = line.split_whitespace().filter(|word| !varies(word));
    let code = line.split("exit ").nth(1).unwrap_or("").chars().take_while(char::is_ascii_digit);
    words.flat_map(str::chars).filter(|c| !c.is_ascii_digit()).chain(code).collect()
}

pub(super) fn saw(check: &UserSawCheck, evidence: &Evidence) -> Finding {
    let mut expected = format!("a notice that matches {}", quoted(&check.user_saw));
    let Ok(pattern) = Regex::new(&check.user_saw) else {
        return Finding::new(Truth::Unknown, expected, "that is not a regular expression");
    };
    if check.unlike_twin && evidence.control().is_none() {
        return Finding::new(Truth::Unknown, expected, "there is no control run to compare with");
    }
    let mut shown: Vec<&str> = notices(evidence).collect();
    if let Some(twin) = evidence.control().filter(|_| check.unlike_twin) {
        expected.push_str(" and that the control run did not give");
        let usual: Vec<String> =
            notices(twin).flat_map(str::lines).map(|line| gist(line, twin)).collect();
        let lines = shown.into_iter().flat_map(str::lines);
        shown = lines.filter(|line| !usual.contains(&gist(line, evidence))).collect();
    }
    // The sandbox's own name must not be what matches.
    let root = evidence.sandbox();
    let bare = |notice: &str| root.map_or(notice.to_owned(), |root| notice.replace(root, ""));
    match shown.iter().find(|notice| pattern.is_match(&bare(notice))) {
        Some(notice) => Finding::new(true, expected, format!("the user saw {}", quoted(notice))),
        None if evidence.overflowed => Finding::new(Truth::Unknown, expected, super::OVERFLOW),
        None if shown.is_empty() => Finding::new(false, expected, "the user was shown none"),
        None => Finding::new(
            false,
            expected,
            format!("the user saw only {}", quoted(&shown.join("\n"))),
        ),
    }
}

pub(super) fn asked(about: &str, evidence: &Evidence) -> Finding {
    let asked = evidence
        .entries()
        .any(|entry| matches!(entry, Entry::Question { text, .. } if text.contains(about)));
    let seen = if asked { "they were asked" } else { "they were not" };
    Finding::new(asked, format!("the user to be asked about {}", quoted(about)), seen)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::contract::{Moment, TwinName};

    fn showing(sandbox: &str, file: &str) -> Evidence {
        Evidence {
            values: [("sandbox".to_owned(), sandbox.into())].into(),
            timeline: vec![Moment { at: 0.0, entry: Entry::Notice(format!("{sandbox}/{file}")) }],
            ..Evidence::default()
        }
    }

    #[test]
    fn an_exit_code_tells_two_lines_apart_and_a_duration_does_not() {
        let gist = |line| gist(line, &Evidence::default());
        assert_eq!(gist("exit 0 (40ms)"), gist("exit 0 (7ms)"));
        assert_ne!(gist("exit 0 (40ms)"), gist("exit 1 (40ms)"));
    }

    #[test]
    fn a_line_that_is_only_a_path_is_new_unless_the_twin_showed_the_same_file() {
        let check = UserSawCheck { user_saw: "hooks.json".into(), unlike_twin: true };
        let beside = |file| {
            let twins = [(TwinName::Control, showing("/b", file).into())].into();
            saw(&check, &Evidence { twins, ..showing("/a", "hooks.json") }).holds()
        };
        assert!(beside("project"));
        assert!(!beside("hooks.json"));
    }
}
