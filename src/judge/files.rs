//! Checks on the files that a run left.

use super::Finding;
use crate::contract::quoted;
use crate::contract::{Evidence, FileCheck, sha256};

pub(super) fn check(check: &FileCheck, evidence: &Evidence) -> Finding {
    let name = quoted(&check.file);
    let file = evidence.files.get(&check.file);
    let content = match file {
        Some(file) => format!("it holds {}", quoted(&file.text)),
        None => "it does not exist".to_owned(),
    };
    let mut findings = Vec::new();
    if let Some(exists) = check.exists {
        let expected = format!("{name} {}to exist", if exists { "" } else { "not " });
        let seen = if file.is_some() { "it exists" } else { "it does not exist" };
        findings.push(Finding::new(file.is_some() == exists, expected, seen));
    }
    if let Some(text) = &check.contains {
        let holds = file.is_some_and(|file| file.text.contains(text));
        findings.push(Finding::new(holds, format!("{name} to hold {}", quoted(text)), &content));
    }
    if let Some(pieces) = &check.lines {
        let holds = file.is_some_and(|file| {
            file.text.lines().count() == pieces.len()
                && file.text.lines().zip(pieces).all(|(line, piece)| line.contains(piece))
        });
        let expected = format!("the lines of {name} to be {}", quoted(&pieces.join("\n")));
        findings.push(Finding::new(holds, expected, &content));
    }
    if check.chained {
        let holds = file.is_some_and(|file| {
            let lines = file.text.split_inclusive('\n');
            let before = std::iter::once("").chain(lines.clone());
            lines
                .zip(before)
                .all(|(line, before)| line.trim_end().ends_with(&sha256(before.as_bytes())))
        });
        findings.push(Finding::new(
            holds,
            format!("{name} to be an unbroken hash chain"),
            &content,
        ));
    }
    if let Some(unchanged) = check.unchanged {
        let expected = format!("{name} to {}", if unchanged { "stay as it was" } else { "change" });
        findings.push(match evidence.files_before.get(&check.file) {
            None => Finding::new(false, expected, "it did not exist to begin with"),
            before if before == file => Finding::new(unchanged, expected, "it is unchanged"),
            _ => Finding::new(!unchanged, expected, format!("now {content}")),
        });
    }
    Finding::all(findings)
}
