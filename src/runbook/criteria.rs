//! A check as a Markdown sentence that a person can tick.

use super::own::ran_note;
use crate::contract::{Check, FileCheck, HookCheck, Violation};
use crate::report::text::{count, markdown_code as code};

pub(super) fn sentence(check: &Check) -> String {
    match check {
        Check::File(check) => file(check),
        Check::Hook(check) => match command_of(check) {
            Some(command) => format!("the command {} runs", code(command)),
            None => hook(check),
        },
        Check::Order(check) => {
            let names = check.order.iter().map(|name| code(name.trim_start_matches("note:")));
            format!("the journal shows {}", names.collect::<Vec<_>>().join(", then "))
        }
        Check::Any(check) => alternatives(&check.any),
        Check::None(check) => match &check.none[..] {
            [Check::Hook(one)] if let Some(command) = command_of(one) => {
                format!("the command {} is blocked", code(command))
            }
            none => format!("it is not so that {}", alternatives(none)),
        },
        // No act holds another kind.
        other => code(&serde_json::json!(other).to_string()),
    }
}

/// "A, or B".
fn alternatives(checks: &[Check]) -> String {
    checks.iter().map(sentence).collect::<Vec<_>>().join(", or ")
}

/// Puts a broken check on a command's note in the words of the command.
pub(super) fn reword(violation: &mut Violation) {
    let note = format!("a hook to note `{}", ran_note(""));
    let Some((not, command)) = violation.expected.split_once(&note) else { return };
    let seen = if not.is_empty() { "the agent never reported it as run" } else { "it ran" };
    *violation = Violation { expected: format!("`{command} {not}to run"), seen: seen.into() };
}

fn command_of(check: &HookCheck) -> Option<&str> {
    check.noted.as_deref()?.strip_prefix(&ran_note(""))
}

fn file(check: &FileCheck) -> String {
    let parts = [
        check.exists.map(|exists| if exists { "exists" } else { "does not exist" }.into()),
        check.unchanged.map(|same| if same { "is unchanged" } else { "has changed" }.into()),
        check.contains.as_ref().map(|text| format!("holds {}", code(text))),
        check.lines.as_deref().map(has_lines),
        check.chained.then(|| "each line ends in the SHA-256 of the line before it".into()),
    ];
    format!("{} {}", code(&check.file), parts.into_iter().flatten().collect::<Vec<_>>().join("; "))
}

fn has_lines(lines: &[String]) -> String {
    let pieces: Vec<_> = lines.iter().map(|line| code(line)).collect();
    format!("has {}: {}", count(lines.len(), "line"), pieces.join(", "))
}

fn hook(check: &HookCheck) -> String {
    let mut text = match check.hook.as_str() {
        "*" => "a hook".to_owned(),
        id => format!("the hook {}", code(id)),
    };
    text += &match check.times {
        None => " runs".to_owned(),
        Some(0) => " does not run".to_owned(),
        Some(times) => format!(" runs {}", count(times, "time")),
    };
    text.extend(check.with.as_ref().map(|with| format!(" with {} in its input", code(with))));
    text.extend(check.noted.as_ref().map(|word| format!(" and notes {}", code(word))));
    text.extend(check.documented.map(|_| " and gets the documented fields"));
    let subject = check.field.as_ref().or(check.variable.as_ref());
    text.extend(subject.map(|name| format!(" and gets the right {}", code(name))));
    text
}
