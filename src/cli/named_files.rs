//! Finds the files that a command line names, and those that its scripts name in turn.
//!
//! Nothing is run, so this goes by the words of the text. It misses a path that a program computes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::contract::source::read_bounded;
use crate::sandbox::paths::folder_of;

/// A larger file is taken for a program or a bundle, and is not searched.
const SCRIPT_LIMIT: u64 = 256 << 10;

const SCRIPT_ENDINGS: [&str; 12] =
    ["bash", "cjs", "js", "mjs", "mts", "php", "pl", "ps1", "py", "rb", "sh", "ts"];

/// What stands next to a path in shell, JSON, TOML and most scripts.
const PUNCTUATION: &str = "\"'`;|&<>(){}[]=,\\";

/// Adds the files that `text` leads to. A relative path may start from any of `folders`.
pub(super) fn collect(text: &str, folders: &[&Path], found: &mut BTreeSet<PathBuf>) {
    let mut unread = add_named(text, folders, found);
    while let Some(file) = unread.pop() {
        if let Some(script) = script_text(&file) {
            unread.extend(add_named(&script, &[folders, &[folder_of(&file)]].concat(), found));
        }
    }
}

/// Adds the files that the text itself names, and returns those that are new.
fn add_named(text: &str, folders: &[&Path], found: &mut BTreeSet<PathBuf>) -> Vec<PathBuf> {
    let mut new = Vec::new();
    for word in words(text) {
        // What follows a variable is a path from one of the folders.
        let relative = match word.rsplit_once('$').and_then(|(_, rest)| rest.split_once('/')) {
            Some((_, path)) => path,
            None => word.trim_start_matches('/'),
        };
        let absolute = word.starts_with('/').then(|| PathBuf::from(&word));
        for path in folders.iter().map(|folder| folder.join(relative)).chain(absolute) {
            if path.is_file()
                && let Ok(file) = path.canonicalize()
                && found.insert(file.clone())
            {
                new.push(file);
            }
        }
    }
    new
}

/// Each piece of the text that could be a path, outside comments.
fn words(text: &str) -> BTreeSet<String> {
    let mut words = BTreeSet::new();
    for line in text.lines().map(str::trim_start) {
        if line.starts_with('#') || line.starts_with("//") {
            continue;
        }
        // A path with a space is whole only as a shell splits the line, or between its quotes.
        words.extend(shlex::split(line).into_iter().flatten());
        for piece in line.split(|c| PUNCTUATION.contains(c)) {
            words.extend(piece.split_whitespace().chain([piece]).map(str::to_owned));
        }
    }
    words
}

/// Only scripts are searched, since a page of docs may well name the report that is being written.
fn script_text(file: &Path) -> Option<String> {
    let bytes = read_bounded(file, SCRIPT_LIMIT).ok()?;
    let by_ending = file.extension().is_some_and(|own| SCRIPT_ENDINGS.iter().any(|e| own == *e));
    (by_ending || bytes.starts_with(b"#!")).then(|| String::from_utf8_lossy(&bytes).into_owned())
}
