//! Checks on the files that a run left.

use super::{Finding, Truth};
use crate::contract::{Evidence, FileCheck, FileState, quoted, sha256};

pub(super) fn check(check: &FileCheck, evidence: &Evidence) -> Finding {
    let name = quoted(&check.file);
    let file = evidence.files.get(&check.file);
    let mut findings = Vec::new();
    if let Some(wanted) = check.exists {
        findings.push(exists(file, wanted, &name));
    }
    if let Some(piece) = &check.contains {
        let expected = format!("{name} to hold {}", quoted(piece));
        findings.push(content(file, expected, |text| text.contains(piece)));
    }
    if let Some(pieces) = &check.lines {
        let expected = format!("the lines of {name} to be {}", quoted(&pieces.join("\n")));
        findings.push(content(file, expected, |text| has_lines(text, pieces)));
    }
    if check.chained {
        findings.push(content(file, format!("{name} to be an unbroken hash chain"), is_chained));
    }
    if let Some(wanted) = check.unchanged {
        findings.push(unchanged(evidence.files_before.get(&check.file), file, wanted, &name));
    }
    Finding::all(findings)
}

fn exists(file: Option<&FileState>, wanted: bool, name: &str) -> Finding {
    let expected = format!("{name} {}to exist", if wanted { "" } else { "not " });
    match file {
        None => Finding::new(!wanted, expected, describe(file)),
        Some(FileState::Hidden(_)) => Finding::new(Truth::Unknown, expected, describe(file)),
        Some(_) => Finding::new(wanted, expected, "it exists"),
    }
}

/// Tries a test on a file's text, where there is one to try it on.
pub(super) fn content(
    file: Option<&FileState>,
    expected: String,
    test: impl FnOnce(&str) -> bool,
) -> Finding {
    let truth = match file {
        Some(FileState::Read { text, .. }) => test(text).into(),
        Some(_) => Truth::Unknown,
        None => Truth::Missing,
    };
    Finding::new(truth, expected, describe(file))
}

fn unchanged(
    before: Option<&FileState>,
    after: Option<&FileState>,
    wanted: bool,
    name: &str,
) -> Finding {
    let expected = format!("{name} to {}", if wanted { "stay as it was" } else { "change" });
    match (before, after) {
        (Some(FileState::Read { sha256: old, .. }), Some(FileState::Read { sha256, .. })) => {
            match old == sha256 {
                true => Finding::new(wanted, expected, "it is unchanged"),
                false => Finding::new(!wanted, expected, format!("now {}", describe(after))),
            }
        }
        (Some(_), None) => Finding::new(!wanted, expected, "now it does not exist"),
        (Some(FileState::Read { .. }), _) => {
            Finding::new(Truth::Unknown, expected, describe(after))
        }
        _ => Finding::new(Truth::Unknown, expected, format!("to begin with, {}", describe(before))),
    }
}

fn describe(file: Option<&FileState>) -> String {
    match file {
        None => "it does not exist".into(),
        Some(FileState::Read { text, .. }) => format!("it holds {}", quoted(text)),
        Some(FileState::Unreadable(cause) | FileState::Hidden(cause)) => {
            format!("it cannot be read: {cause}")
        }
    }
}

fn has_lines(text: &str, pieces: &[String]) -> bool {
    text.lines().count() == pieces.len()
        && text.lines().zip(pieces).all(|(line, piece)| line.contains(piece))
}

/// Whether each line ends in the hash of the line before it.
fn is_chained(text: &str) -> bool {
    let lines = text.split_inclusive('\n');
    let before = std::iter::once("").chain(lines.clone());
    lines.zip(before).all(|(line, before)| line.trim_end().ends_with(&sha256(before.as_bytes())))
}
