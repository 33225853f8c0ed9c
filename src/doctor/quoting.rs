//! Finds the variables for folders that break on a path with a space.

use std::collections::BTreeMap;

use super::code::Code;
use super::exam::Exam;
use super::fix::Edit;
use super::steps::is_one_of;
use crate::dispatch::Registered;
use crate::shell::{Command, Piece, Word};

pub(super) fn check(
    exam: &mut Exam,
    hook: &Registered,
    commands: &[Command],
    folders: &BTreeMap<String, String>,
) {
    let (engine, entry) = (exam.engine_name(), &hook.configured);
    let pastes_quotes = exam.rules(hook).run.pastes_quoted_variables;
    // With an argument list there is no shell to split a path.
    if entry.options.arguments.is_some() {
        return;
    }
    let mut message = None;
    for (word, is_split) in words(commands) {
        for piece in &word.0 {
            let Piece::Expansion { name, quoted, braced, runs, span } = piece else { continue };
            // A variable for the separator itself holds no space.
            if folders.get(name).is_none_or(|value| value == "/") {
                continue;
            }
            let shown = if *runs { format!("$({name})") } else { format!("${name}") };
            // With braces, the quotes are right for every engine that may share the file.
            let whole =
                if *runs { entry.command[span.clone()].into() } else { format!("${{{name}}}") };
            let (why, text) = match (pastes_quotes && !braced, quoted) {
                (true, true) => {
                    (format!("{engine} quotes `{shown}` itself, so inside quotes it"), whole)
                }
                (false, false) if is_split => {
                    (format!("`{shown}` is not quoted, so it"), format!("\"{whole}\""))
                }
                _ => continue,
            };
            message.get_or_insert(format!("{why} breaks on a path with a space"));
            let (code, range) = (Code::UnquotedPath, span.clone());
            exam.offer_edit(hook, Edit { code, range, text, needs: None });
        }
    }
    if let Some(message) = message {
        exam.warn(Code::UnquotedPath, &entry.span, message);
    }
}

/// Each word, and whether a shell splits it at blanks. It does not in an assignment, inside
/// `[[ ]]` or after `case`.
fn words(commands: &[Command]) -> Vec<(&Word, bool)> {
    let (mut words, mut in_test, mut after_case) = (Vec::new(), false, false);
    for word in commands.iter().flat_map(|command| &command.words) {
        words.push((word, !in_test && !after_case && word.assigns().is_none()));
        in_test = is_one_of(word, &["[["]) || (in_test && !is_one_of(word, &["]]"]));
        after_case = is_one_of(word, &["case"]);
    }
    words
}
