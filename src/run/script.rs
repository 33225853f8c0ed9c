//! Reads a hook script for the commands that it calls, which show what it needs of an engine.

use std::collections::BTreeSet;

use crate::contract::Answer;
use crate::shell::{self, Piece, Word};

/// Words after which a command's name follows.
const LEAD_INS: [&str; 15] = [
    "!",
    "{",
    "command",
    "do",
    "elif",
    "else",
    "env",
    "exec",
    "if",
    "in_pieces",
    "over_lines",
    "then",
    "until",
    "while",
    "with_extra_field",
];

/// The commands that a script calls and the variables that it sets. Arguments, quoted text,
/// comments and here-documents are only text.
pub(super) fn commands(script: &str) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    collect(&without_here_documents(script), &mut found);
    let parts = found.iter().filter_map(|word| two_answers(word)).flatten();
    let parts: Vec<String> = parts.map(Answer::function).collect();
    found.extend(parts);
    found
}

/// The answers that a command such as `deny_and_notice` gives in one object.
pub(super) fn two_answers(command: &str) -> Option<[Answer; 2]> {
    let named = |name| Answer::ALL.into_iter().find(|answer| answer.function() == name);
    let (first, second) = command.split_once("_and_")?;
    Some([named(first)?, named(second)?])
}

/// Whether a script denies outside any block, and has a further line to run after that.
pub(super) fn goes_on_after_deny(script: &str) -> bool {
    let lines = script.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.skip_while(|line| line.split(' ').next() != Some("deny")).count() > 1
}

fn collect(code: &str, found: &mut BTreeSet<String>) {
    let commands = shell::split(code);
    for (index, command) in commands.iter().enumerate() {
        for piece in command.words.iter().flat_map(|word| &word.0) {
            // A name with a space in it is a command substitution.
            if let Piece::Expansion { name, .. } = piece
                && name.contains(' ')
            {
                collect(name, found);
            }
        }
        if !is_case_pattern(&commands[index..]) {
            collect_name(&command.words, found);
        }
    }
}

/// Whether these commands start with something like `ask | deny)`.
fn is_case_pattern(commands: &[shell::Command]) -> bool {
    let mut lone_words = commands.iter().take_while(|command| command.words.len() == 1);
    lone_words.find(|command| command.then != "|").is_some_and(|last| last.then == ")")
}

fn collect_name(words: &[Word], found: &mut BTreeSet<String>) {
    for word in words {
        let Some(name) = word.assigns().or(word.literal()) else { return };
        found.insert(name.to_owned());
        if word.assigns().is_none() && !LEAD_INS.contains(&name) {
            return;
        }
    }
}

fn without_here_documents(script: &str) -> String {
    let mut code = String::new();
    let mut lines = script.lines();
    while let Some(line) = lines.next() {
        code.extend([line, "\n"]);
        let Some((_, rest)) = line.split_once("<<") else { continue };
        let end = rest.trim_start_matches('-').split_whitespace().next();
        let end = end.map(|word| word.trim_matches(['\'', '"', '\\']));
        // With no such line, the `<<` was something else.
        if let Some(length) = lines.clone().position(|line| Some(line.trim()) == end) {
            lines.nth(length);
        }
    }
    code
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_word_in_the_place_of_a_command_counts() {
        for (script, asks) in [
            ("deny 'please ask a maintainer'", false),
            ("deny please ask # or ask", false),
            ("only_for ask\necho \"a\nask\"", false),
            ("cat <<'END'\nask first, it's best\nEND\ndeny no", false),
            ("case $input in\nask | no) deny no ;;\nesac", false),
            ("if true; then X=1 ask why; fi", true),
            ("case $input in *x*) ask why ;; esac", true),
            ("with_extra_field ask why", true),
            ("answer=\"$(ask why)\"", true),
            ("cat <<END\nit's\nEND\nfalse || ask why", true),
        ] {
            assert_eq!(commands(script).contains("ask"), asks, "{script}");
        }
    }
}
