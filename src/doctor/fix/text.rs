//! Edits a string where it stands in JSON, TOML or YAML, and leaves every other byte alone.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use super::Edit;
use crate::dispatch::{Kind, Node, Outline, is_markdown};

/// A string's new spelling.
pub(super) struct Replacement {
    span: Range<usize>,
    spelling: String,
    /// What that must read as.
    value: String,
}

/// Makes the edits, which are in order, in the string `value` that stands at `span`.
pub(super) fn replacement(
    path: &Path,
    text: &str,
    span: &Range<usize>,
    value: &str,
    edits: &[&Edit],
) -> Option<Replacement> {
    let old = text.get(span.clone())?;
    let escapes = old.starts_with('"');
    let (mut spelling, mut new_value) = (old.to_owned(), value.to_owned());
    for edit in edits.iter().rev() {
        let new = if escapes { edit.text.replace('"', "\\\"") } else { edit.text.clone() };
        spelling.replace_range(find(old, value, &edit.range)?, &new);
        new_value.replace_range(edit.range.clone(), &edit.text);
    }
    // Bare YAML cannot start with a quote, and inside brackets it cannot hold a brace.
    if is_markdown(path) && !old.starts_with(['"', '\'', '|', '>']) {
        spelling = format!("'{}'", spelling.replace('\'', "''"));
    }
    Some(Replacement { span: span.clone(), spelling, value: new_value })
}

/// Where a part of a string stands in its spelling, in which escapes have moved it.
fn find(spelling: &str, value: &str, part: &Range<usize>) -> Option<Range<usize>> {
    let wanted = &value[part.clone()];
    let in_value: Vec<usize> = value.match_indices(wanted).map(|(at, _)| at).collect();
    let rank = in_value.iter().position(|at| *at == part.start)?;
    // Some writers of JSON escape each slash.
    [wanted.to_owned(), wanted.replace('/', "\\/")].iter().find_map(|wanted| {
        let found: Vec<usize> = spelling.match_indices(wanted).map(|(at, _)| at).collect();
        (found.len() == in_value.len()).then(|| found[rank]..found[rank] + wanted.len())
    })
}

/// The file's new text, if it reads as the old one but for these strings, which are in order.
pub(super) fn replace(path: &Path, old: &str, replacements: &[Replacement]) -> Option<String> {
    let (mut new, mut done) = (String::new(), 0);
    for Replacement { span, spelling, .. } in replacements {
        new += old.get(done..span.start)?;
        new += spelling;
        done = span.end;
    }
    new += &old[done..];
    let values = replacements.iter().map(|one| (one.span.start, one.value.as_str())).collect();
    let before = Outline::parse(path, old.to_owned()).ok()??;
    let after = Outline::parse(path, new.clone()).ok()??;
    reads_alike(&before.tree, &after.tree, &values).then_some(new)
}

/// `changed` has the strings that are meant to differ, by where they stood.
fn reads_alike(old: &Node, new: &Node, changed: &BTreeMap<usize, &str>) -> bool {
    match (&old.kind, &new.kind) {
        (Kind::Object(old), Kind::Object(new)) => {
            let mut pairs = old.iter().zip(new);
            old.len() == new.len()
                && pairs.all(|(a, b)| a.key == b.key && reads_alike(&a.value, &b.value, changed))
        }
        (Kind::List(old), Kind::List(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(a, b)| reads_alike(a, b, changed))
        }
        (Kind::Scalar(value), Kind::Scalar(new)) => match changed.get(&old.span.start) {
            Some(wanted) => new == wanted,
            None => new == value,
        },
        _ => false,
    }
}
