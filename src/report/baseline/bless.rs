//! Records a run in a baseline, editing the old text so that notes and comments survive.

use std::collections::{BTreeMap, BTreeSet};

use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, TableLike, Value};

use super::{Baseline, Entry, fingerprint};
use crate::contract::source::{FORMAT, Source, SourceError};
use crate::contract::{CaseResult, Results, Run, Verdict};
use crate::report::coverage::{existing_cases, is_whole};
use crate::report::outcome::{Outcome, is_unstable};

const HEADER: &str = "\
# The verdicts that this engine is known to get. A case with no entry must pass.
# Add `note = \"why\"` or `flaky = true` to an entry: `--bless` keeps both.
";

const FOOTER: &str = "
# Written by `--bless`: a fingerprint of each case recorded, to tell new cases from new failures.
[seen]
cases = []
";

const FINGERPRINTS_PER_LINE: usize = 8;

/// A baseline's new text, and a line about each change to an entry.
pub(crate) struct Blessed {
    pub source: Source,
    pub changes: Vec<String>,
}

/// Returns nothing if the runs hold no verdict to record.
pub(crate) fn bless(
    name: &str,
    old: Option<&Baseline>,
    results: &Results,
) -> Result<Option<Blessed>, SourceError> {
    let runs: Vec<&Run> = results.runs.iter().filter(|run| run.has_verdict()).collect();
    let Some(first) = runs.first() else { return Ok(None) };
    let error = |cause: String| SourceError { file: name.into(), place: None, cause };
    let blank = Baseline::parse(&Source::new(name, &blank(first, results.revision_of(first))))?;
    let old = old.unwrap_or(&blank);
    let mut document: DocumentMut = old.text.parse().map_err(|cause| error(format!("{cause}")))?;
    let revision = revision_after(old, results, &runs);
    let (mut seen, mut changes) = (old.seen.clone(), Vec::new());
    for run in &runs {
        old.admit(run, true)?;
        let dialect = &run.dialect;
        let table = entries_of(&mut document, dialect)
            .ok_or_else(|| error("`expect` must hold one table for each dialect".into()))?;
        let seen = seen.entry(dialect.clone()).or_default();
        for result in &run.results {
            let (name, proved) = (result.name(), result.verdict != Verdict::Error);
            // An `error` records no verdict, but the case is no longer new, and must gate.
            if proved || result.is_later_than(revision) {
                seen.insert(fingerprint(&name));
            }
            if proved && let Some(change) = record(table, result, old.entry(dialect, &name)) {
                changes.push(format!("{name} ({dialect}): {change}"));
            }
        }
        if let Some(existing) = existing_cases(results, run, old) {
            for (name, entry) in old.entries(dialect).filter(|(name, _)| !existing.contains(*name))
            {
                table.remove(name);
                changes.push(format!("{name} ({dialect}): no such case{}", dropped_note(entry)));
            }
            let prints: BTreeSet<String> = existing.iter().map(|name| fingerprint(name)).collect();
            seen.retain(|print| prints.contains(print));
        }
        table.sort_values();
    }
    // After a partial run, most verdicts still come from the version that is named.
    if let Some(own) = runs.iter().find(|run| run.engine == old.engine)
        && runs.iter().all(|run| is_whole(results, run))
    {
        set(document.as_table_mut(), "version", own.version.as_str());
    }
    let mut others = old.other_engines.clone();
    others.extend(runs.iter().map(|run| run.engine.clone()).filter(|name| *name != old.engine));
    if others != old.other_engines {
        set(document.as_table_mut(), "other-engines", Value::from_iter(others));
    }
    if revision != old.revision {
        set(document.as_table_mut(), "revision", i64::from(revision));
    }
    write_seen(&mut document, &seen);
    Ok(Some(Blessed { source: Source::new(name, &document.to_string()), changes }))
}

/// The baseline's revision once these runs are recorded.
///
/// It rises only when each dialect has had a whole run, or new cases that nobody has run would
/// start to gate. It never falls, or cases that gate today would pass for new.
fn revision_after(old: &Baseline, results: &Results, runs: &[&Run]) -> u32 {
    let dialects = old.seen.keys().chain(runs.iter().map(|run| &run.dialect));
    let reached = dialects.map(|dialect| {
        let whole = runs.iter().find(|run| run.dialect == *dialect && is_whole(results, run));
        whole.map_or(old.revision, |run| results.revision_of(run))
    });
    reached.min().map_or(old.revision, |reached| reached.max(old.revision))
}

fn blank(run: &Run, revision: u32) -> String {
    let (engine, version) = (Value::from(&run.engine), Value::from(&run.version));
    format!(
        "{HEADER}format = {FORMAT}\nengine = {engine}\nversion = {version}\n\
         surface = \"{}\"\nproof = \"{}\"\nrevision = {revision}\n{FOOTER}",
        run.surface, run.proof
    )
}

fn entries_of<'a>(document: &'a mut DocumentMut, dialect: &str) -> Option<&'a mut dyn TableLike> {
    let mut parent = Table::new();
    parent.set_implicit(true);
    let expect = document.entry("expect").or_insert(parent.into()).as_table_like_mut()?;
    if !expect.contains_key(dialect) {
        expect.insert(dialect, toml_edit::table());
    }
    expect.get_mut(dialect)?.as_table_like_mut()
}

/// Brings one entry up to date, and says what changed.
fn record(table: &mut dyn TableLike, result: &CaseResult, old: Option<&Entry>) -> Option<String> {
    let (name, now, unstable) = (result.name(), Outcome::of(result), is_unstable(result));
    let unchanged = match old {
        Some(old) if old.flaky && now.is_judged() => true,
        Some(old) => old.outcome == now && !unstable,
        None => now == Outcome::PASS && !unstable,
    };
    if unchanged {
        return None;
    }
    let change = old.map_or_else(|| now.to_string(), |old| format!("{} → {now}", old.outcome));
    if let Some(old) = old.filter(|_| now == Outcome::PASS && !unstable) {
        table.remove(&name);
        return Some(change + &dropped_note(old));
    }
    let item = table.entry(&name).or_insert(toml_edit::value(InlineTable::new()));
    let entry = item.as_table_like_mut()?;
    set(entry, "verdict", now.verdict.to_string());
    match &now.value {
        Some(value) => set(entry, "value", value),
        None => drop(entry.remove("value")),
    }
    if unstable {
        set(entry, "flaky", true);
    }
    if let Some(inline) = item.as_inline_table_mut() {
        inline.fmt();
    }
    Some(if unstable {
        format!("{change}, marked flaky as its repetitions differ")
    } else {
        change
    })
}

fn dropped_note(entry: &Entry) -> String {
    entry.note.as_ref().map(|note| format!("; dropped with its note: {note}")).unwrap_or_default()
}

/// Sets a key, keeping the comments around it.
fn set(table: &mut dyn TableLike, key: &str, value: impl Into<Value>) {
    let mut value = value.into();
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => drop(table.insert(key, Item::Value(value))),
    }
}

fn write_seen(document: &mut DocumentMut, seen: &BTreeMap<String, BTreeSet<String>>) {
    let mut lines = Array::new();
    for (dialect, prints) in seen {
        let prints: Vec<&str> = prints.iter().map(String::as_str).collect();
        for chunk in prints.chunks(FINGERPRINTS_PER_LINE) {
            let line = Value::from_iter([dialect.clone(), chunk.join(" ")]);
            lines.push_formatted(line.decorated("\n  ", ""));
        }
    }
    lines.set_trailing_comma(true);
    lines.set_trailing("\n");
    document["seen"]["cases"] = toml_edit::value(lines);
    // Last both in key order and by position, or a new table would be written after it.
    if let Some(mut last) = document.remove("seen") {
        last.as_table_mut().into_iter().for_each(|table| table.set_position(Some(isize::MAX)));
        document.insert("seen", last);
    }
}
