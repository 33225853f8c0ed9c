//! The fixes for a hook that did what its test forbids.

use crate::contract::Answer;

pub(super) const CHANGED: &str =
    "see which files the hooks write, or take this one out of `unchanged`";
pub(super) const IDLE: &str = "list the hook under the event that it is for, or drop the key";

pub(super) fn fix_for(answer: Answer) -> &'static str {
    match answer {
        Answer::Allow => {
            "print nothing where the hook has no opinion, since `allow` skips the question"
        }
        Answer::AddContext => {
            "have the hook print nothing here; to leave out a hook of the session's start, \
             play the test `after` another"
        }
        Answer::ContinueTurn => "let the agent stop here; `says` gives its last words",
        _ => "mend what the hook objects to, or expect its words as `context`",
    }
}
