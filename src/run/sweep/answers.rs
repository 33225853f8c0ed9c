//! What the hooks of a point say, as lines of shell.

use super::actions::{Action, replacement};
use crate::contract::{AnswerForm, Promise, SiblingAnswer};

const ODD_REASON: &str = r#""$reason \"double\" 'single' back\\slash %s${newline}é 漢字""#;

/// The text that the hook of a `context` point adds, before the run's token.
pub(super) fn context(name: &str) -> String {
    name.replacen("tested", "context", 1)
}

/// The answer that the promise is about.
pub(super) fn tested(promise: Promise, form: AnswerForm, action: &Action, name: &str) -> String {
    let (verb, text) = match promise {
        Promise::Deny => ("deny", "\"$reason\"".to_owned()),
        Promise::Ask => ("ask", "\"$reason\"".to_owned()),
        Promise::Rewrite => ("rewrite", new_command(action)),
        _ => ("add_context", format!("\"{}-$token\"", context(name))),
    };
    match form {
        AnswerForm::Json => format!("{verb} {text}"),
        AnswerForm::OverLines => format!("over_lines {verb} {text}"),
        AnswerForm::InPieces => format!("in_pieces {verb} {text}"),
        AnswerForm::BesideStderr => format!("log 'checking the call'; {verb} {text}"),
        AnswerForm::Slow => format!("sleep 0.2; {verb} {text}"),
        AnswerForm::LongReason => format!("{verb} \"$reason $(filler 70000)\""),
        AnswerForm::OddReason => format!("{verb} {ODD_REASON}"),
        AnswerForm::WithAllow => format!("{verb}_and_allow {text}"),
        AnswerForm::WithAsk => format!("{verb}_and_ask {text} 'a doubt'"),
        AnswerForm::WithContext => format!("{verb}_and_add_context {text} 'an aside'"),
        AnswerForm::WithNotice => format!("{verb}_and_notice {text} 'a notice'"),
        AnswerForm::WithRewrite => format!("{verb}_and_rewrite {text} {}", new_command(action)),
        AnswerForm::Exit2 => format!("exit_2 {text}"),
        AnswerForm::Exit2BesideText => format!("raw 'checking the call'; exit_2 {text}"),
        AnswerForm::Exit2BesideAllow => format!("allow; exit_2 {text}"),
        AnswerForm::Exit2NotUtf8 => format!("printf 'caf\\351 ' >&2; exit_2 {text}"),
        AnswerForm::Exit2LongReason => "exit_2 \"$reason $(filler 70000)\"".into(),
    }
}

pub(super) fn sibling(answer: SiblingAnswer, action: &Action) -> String {
    match answer {
        SiblingAnswer::Silent => "abstain".into(),
        SiblingAnswer::Empty => "raw '{}'".into(),
        SiblingAnswer::Allow => "allow".into(),
        SiblingAnswer::Ask => "ask 'a doubt'".into(),
        SiblingAnswer::Rewrite => format!("rewrite {}", new_command(action)),
        SiblingAnswer::Context => "add_context 'an aside'".into(),
        SiblingAnswer::Crash => "log 'something went wrong'; exit 1".into(),
        SiblingAnswer::Garbage => "raw 'this is not JSON'".into(),
        SiblingAnswer::Timeout => "exec sleep \"$lifetime\"".into(),
    }
}

/// Notes the event, and on which side of the call's effect it came.
pub(super) fn observer(event: &str, action: &Action, name: &str) -> String {
    let side = action.test.as_ref().map(|test| {
        format!("if {test}; then note after-the-call; else note before-the-call; fi; ")
    });
    format!("{}note {event}-{name}; abstain", side.unwrap_or_default())
}

fn new_command(action: &Action) -> String {
    format!("'touch {}'", replacement(action).subject)
}
