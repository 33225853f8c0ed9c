//! Tells a hook that answered from one that broke down.
//!
//! Exit code 2 is a deny, and also how shells, Python and many tools report trouble. Their messages
//! are known by their form. The words in them are in the user's language, and play no part.

use crate::contract::{Answer, Event, HookRun};

const SHELLS: [&str; 5] = ["sh", "ash", "bash", "dash", "zsh"];
/// Programs that hooks often call, and that exit with 2 when they are in trouble.
const TOOLS: [&str; 11] =
    ["awk", "gawk", "mawk", "grep", "egrep", "rg", "jq", "sed", "diff", "cmp", "ls"];

/// Whether the hook ended in some other way than by answering.
pub(crate) fn has_crashed(run: &HookRun) -> bool {
    let Some(outcome) = &run.outcome else { return false };
    match outcome.exit {
        Some(0) => false,
        Some(2) => last_words(run).is_some(),
        Some(_) => outcome.answers.is_empty(),
        // An engine may end a hook that it does not wait for, or one that the user outran.
        None => !run.is_on(Event::PermissionRequest) && !run.is_in_background(),
    }
}

/// Whether the hook surely meant to stop something.
pub(crate) fn has_objected(run: &HookRun) -> bool {
    !has_crashed(run) && (exited_with_2(run) || run.said(Answer::Deny).is_some())
}

/// The interpreter's message, if the script's stderr ends with one.
pub(crate) fn last_words(run: &HookRun) -> Option<&str> {
    let lines = stderr_lines(run);
    let (last, earlier) = lines.split_last()?;
    // Python indents the frames of a stack trace, and puts the exception on the line after them.
    let ends_trace = earlier.last().is_some_and(|line| line.starts_with("  "))
        && earlier.iter().any(|line| line.starts_with("  File \""));
    (ends_trace || is_interpreters(last, run)).then_some(*last)
}

/// A line that may mean that a deny by exit code came from trouble, and not from the hook's rule.
pub(super) fn doubtful_line(run: &HookRun) -> Option<&str> {
    let is_doubtful = |line: &&str| {
        is_interpreters(line, run)
            || line.starts_with("  File \"")
            || speaker(line).is_some_and(|(name, _)| TOOLS.contains(&name))
    };
    stderr_lines(run).into_iter().find(is_doubtful).filter(|_| exited_with_2(run))
}

/// Whether a hook that exited with 2 wrote a text itself, whatever else went wrong in it.
pub(super) fn denied_with(run: &HookRun, reason: &str) -> bool {
    let is_own = |line: &&str| !line.starts_with("  ") && !is_interpreters(line, run);
    exited_with_2(run) && stderr_lines(run).into_iter().filter(is_own).any(|l| l.contains(reason))
}

fn exited_with_2(run: &HookRun) -> bool {
    run.outcome.as_ref().is_some_and(|outcome| outcome.exit == Some(2))
}

fn stderr_lines(run: &HookRun) -> Vec<&str> {
    let lines = run.outcome.iter().flat_map(|outcome| outcome.stderr.lines());
    lines.filter(|line| !line.trim().is_empty()).collect()
}

/// The file name that a line starts with, and what follows it.
fn speaker(line: &str) -> Option<(&str, &str)> {
    let (path, rest) = line.split_once(": ")?;
    Some((path.rsplit('/').next()?, rest)).filter(|(name, _)| !name.is_empty())
}

/// A shell gives its own name or the script's, and then a line number. Python gives its own name,
/// and the number of the system's error.
fn is_interpreters(line: &str, run: &HookRun) -> bool {
    let Some((name, rest)) = speaker(line) else { return false };
    let is_number =
        |place: &str| place.rsplit(' ').next().is_some_and(|n| n.parse::<u32>().is_ok());
    let is_numbered = rest.split(": ").take(2).any(is_number) && rest.contains(": ");
    (is_numbered && (SHELLS.contains(&name) || run.hook.contains(name)))
        || (name.starts_with("python") && rest.contains("[Errno "))
}
