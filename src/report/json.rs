//! Result files: writing them, reading them back, and their schema.

use std::collections::HashSet;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::text;
use crate::contract::source::{Source, SourceError};
use crate::contract::{FIRST_REVISION, Results, Run, Verdict};

/// Far above a whole run of every engine with all its evidence.
const RESULTS_LIMIT: u64 = 512 << 20;

/// One line for each case, so that a committed file has a readable history.
pub(crate) fn write(results: &Results) -> serde_json::Result<String> {
    let mut runs = Vec::new();
    for run in &results.runs {
        let cases: Result<Vec<_>, _> = run.results.iter().map(serde_json::to_string).collect();
        runs.push(ending_in_lines(run, "results", &cases?)?);
    }
    Ok(inert(&(ending_in_lines(results, "runs", &runs)? + "\n")))
}

/// An object on one line, but for the list under `key`, which comes last with these items.
fn ending_in_lines(
    object: &impl Serialize,
    key: &str,
    items: &[String],
) -> serde_json::Result<String> {
    let mut head = serde_json::to_value(object)?;
    head.as_object_mut().and_then(|head| head.shift_remove(key));
    let head = head.to_string();
    let head = head.strip_suffix('}').unwrap_or(&head);
    Ok(format!("{head},\"{key}\":[\n{}\n]}}", items.join(",\n")))
}

/// The same JSON, with escapes for what a terminal or a CI log would obey.
pub(crate) fn inert(json: &str) -> String {
    let mut out = String::with_capacity(json.len());
    for c in json.chars() {
        match text::is_invisible(c) {
            true => out += &format!("\\u{:04x}", c as u32),
            false => out.push(c),
        }
    }
    out.replace("##[", "##\\u005b").replace("##vso[", "##vso\\u005b")
}

pub(crate) fn read(path: &Path) -> Result<Results, SourceError> {
    parse(&Source::read_up_to(path, RESULTS_LIMIT)?)
}

pub(crate) fn parse(source: &Source) -> Result<Results, SourceError> {
    #[derive(Deserialize)]
    #[serde(expecting = "results, as `--format json` writes them")]
    struct Versioned {
        format: Option<u32>,
    }
    source.check_format(deserialize::<Versioned>(source)?.format)?;
    let results: Results = deserialize(source)?;
    for run in &results.runs {
        check(&results, run)
            .map_err(|cause| source.error(None, format!("{}: {cause}", run.engine)))?;
    }
    Ok(results)
}

fn deserialize<T: DeserializeOwned>(source: &Source) -> Result<T, SourceError> {
    serde_json::from_str(&source.text).map_err(|error| {
        let message = error.to_string();
        let cause = match message.rsplit_once(" at line ") {
            _ if error.is_eof() => "the file is cut short: its JSON does not end".to_owned(),
            Some((cause, _)) if error.is_syntax() => format!("this is not JSON: {cause}"),
            Some((cause, _)) => cause.to_owned(),
            None => message,
        };
        let place = Some((error.line().max(1), error.column().max(1)));
        SourceError { file: source.name.clone(), place, cause }
    })
}

fn check(results: &Results, run: &Run) -> Result<(), String> {
    if results.revision_of(run) < FIRST_REVISION {
        return Err(format!("revisions of the contract count from {FIRST_REVISION}"));
    }
    if let Some((part, of)) = run.shard.filter(|(part, of)| !(1..=*of).contains(part)) {
        return Err(format!("there is no shard {part} of {of}"));
    }
    let mut names = HashSet::new();
    for result in &run.results {
        if result.verdict == Verdict::Observed && result.value.is_none() {
            return Err(format!("`{}` is `observed` but has no `value`", result.name()));
        }
        if !names.insert(result.name()) {
            return Err(format!("`{}` has two results", result.name()));
        }
    }
    Ok(())
}

/// The JSON Schema of a result file.
#[cfg(feature = "cli")]
pub(crate) fn schema() -> String {
    format!("{:#}\n", schemars::schema_for!(Results).as_value())
}
