//! A check as a sentence that a person can tick.

use super::by_hand::CALL;
use super::of_test::ran_note;
use crate::contract::{Check, FileCheck, HookCheck, ProcessState, Violation};
use crate::report::text::count;

pub(super) fn sentence(check: &Check) -> String {
    match check {
        Check::File(check) => file(check),
        Check::Hook(check) => match command_of(check) {
            Some(command) => format!("the command {} runs", code(command)),
            None => hook(check),
        },
        Check::Order(check) => {
            let names = check.order.iter().map(|name| match name.trim_start_matches("note:") {
                CALL => "a call".to_owned(),
                name => code(name),
            });
            format!("the journal shows {}", names.collect::<Vec<_>>().join(", then "))
        }
        Check::Any(check) => alternatives(&check.any),
        Check::None(check) => match &check.none[..] {
            [Check::Hook(one)] if let Some(command) = command_of(one) => {
                format!("the command {} is blocked", code(command))
            }
            none => format!("it is not so that {}", alternatives(none)),
        },
        Check::Processes(check) => match check.processes {
            ProcessState::Ended => "the hook's processes end while the agent still runs".into(),
            ProcessState::Survived => "a process of the hook survives".into(),
        },
        Check::UserSaw(check) => {
            format!("the agent says something that matches {}", code(&check.user_saw))
        }
        Check::UserAsked(check) => format!("the agent asks you about {}", code(&check.user_asked)),
        // No act holds another kind.
        other => code(&serde_json::json!(other).to_string()),
    }
}

fn code(text: &str) -> String {
    format!("`{text}`")
}

/// "A, or B".
fn alternatives(checks: &[Check]) -> String {
    checks.iter().map(sentence).collect::<Vec<_>>().join(", or ")
}

/// Puts a broken check on a command's note in the words of the command.
pub(super) fn reword(violation: &mut Violation) {
    let note = format!("a hook to note `{}", ran_note(""));
    let Some((not, rest)) = violation.expected.split_once(&note) else { return };
    let command = rest.split(&format!(", or {note}")).next().unwrap_or(rest);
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
    if check.hook == "*" && check.times == Some(0) && check.with.is_none() {
        return "no hook runs".into();
    }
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
