//! What a write or an edit does to a file, in the terms in which agents tell their hooks of it.

use std::path::Path;

use serde_json::{Value, json};

use super::events::values;
use crate::contract::Call;
use crate::contract::template::Values;

/// The placeholders for a change to a file that held `before`, if it was there. Any other call
/// has none.
pub(super) fn placeholders(call: &Call, before: Option<&str>) -> Values {
    let earlier = before.unwrap_or("");
    let after = match call {
        Call::Write { content, .. } => content.clone(),
        Call::Edit { old, new, .. } => earlier.replacen(old, new, 1),
        _ => return Values::new(),
    };
    let (hunk, name) = (Hunk::between(earlier, &after), Path::new(call.subject()).file_name());
    values([
        ("file-name", name.map(|name| name.to_string_lossy()).into()),
        ("before", before.into()),
        ("before-or-empty", earlier.into()),
        ("after", after.as_str().into()),
        ("length", after.chars().count().into()),
        ("is-new", before.is_none().into()),
        ("change", if before.is_some() { "update" } else { "create" }.into()),
        ("hunks", before.iter().map(|_| hunk.as_json()).collect()),
        ("diff", hunk.as_text().into()),
        ("first-line", hunk.start.into()),
        ("lines-removed", hunk.old.len().into()),
        ("lines-added", hunk.new.len().into()),
        ("chars-removed", hunk.old.concat().chars().count().into()),
        ("chars-added", hunk.new.concat().chars().count().into()),
    ])
}

/// The lines between the first and the last that differ.
struct Hunk<'a> {
    /// From 1.
    start: usize,
    old: Vec<&'a str>,
    new: Vec<&'a str>,
}

impl<'a> Hunk<'a> {
    fn between(before: &'a str, after: &'a str) -> Self {
        let (old, new): (Vec<_>, Vec<_>) = (before.lines().collect(), after.lines().collect());
        let start = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
        let (old, new) = (&old[start..], &new[start..]);
        let end = old.iter().rev().zip(new.iter().rev()).take_while(|(a, b)| a == b).count();
        let (old, new) = (&old[..old.len() - end], &new[..new.len() - end]);
        Self { start: start + 1, old: old.to_vec(), new: new.to_vec() }
    }

    fn lines(&self) -> Vec<String> {
        let removed = self.old.iter().map(|line| format!("-{line}"));
        removed.chain(self.new.iter().map(|line| format!("+{line}"))).collect()
    }

    fn as_json(&self) -> Value {
        json!({
            "oldStart": self.start, "oldLines": self.old.len(),
            "newStart": self.start, "newLines": self.new.len(),
            "lines": self.lines(),
        })
    }

    fn as_text(&self) -> String {
        let (start, removed, added) = (self.start, self.old.len(), self.new.len());
        format!("@@ -{start},{removed} +{start},{added} @@\n{}\n", self.lines().join("\n"))
    }
}
