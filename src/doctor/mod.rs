//! Finds the mistakes in a project's hook configs by the emulations' rules. It runs nothing.

mod code;
mod command;
mod discover;
mod file;
mod inline;
mod matcher;
pub(crate) mod render;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use serde::Serialize;

use crate::contract::source::SourceError;
use crate::dispatch::{ConfigFile, Registered, Rules};
use crate::reference::{EmulationError, Reference};

pub(crate) use code::Code;

/// How often one code is reported for one file, at each severity.
const REPEATS: usize = 50;

/// How many characters are shown on each side of a finding.
const MARGIN: usize = 70;

#[derive(Debug, Default)]
pub(crate) struct Report {
    /// The files that were read, from the project's root.
    pub files: Vec<String>,
    pub hooks: Vec<Listed>,
    pub findings: Vec<Finding>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Listed {
    pub engine: String,
    pub file: String,
    pub line: usize,
    pub event: String,
    pub command: String,
}

#[derive(Debug, Serialize)]
pub(crate) struct Finding {
    pub code: Code,
    pub severity: Severity,
    pub engine: String,
    pub file: String,
    pub line: usize,
    /// In characters, from 1.
    pub column: usize,
    pub message: String,
    /// The line's text before, at and after the place.
    #[serde(skip)]
    pub excerpt: [String; 3],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Severity {
    /// A hook surely cannot work.
    Error,
    Warning,
}

impl Report {
    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }
}

/// Why a project cannot be checked.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Refusal {
    #[error(transparent)]
    Engine(#[from] EmulationError),
    #[error(transparent)]
    File(#[from] SourceError),
}

/// Checks the project for these engines, or with none given for each that it configures.
pub(crate) fn examine(root: &Path, engines: &[String]) -> Result<Report, Refusal> {
    let all: Vec<_> =
        Reference::emulations().map(Reference::emulating).collect::<Result<_, _>>()?;
    let chosen: Vec<_> =
        engines.iter().map(|n| Reference::emulating(n)).collect::<Result<_, _>>()?;
    Ok(examine_for(root, &all, &chosen)?)
}

/// [`examine`], with every emulation and the chosen ones already loaded.
pub(crate) fn examine_for(
    root: &Path,
    all: &[Reference],
    chosen: &[Reference],
) -> Result<Report, SourceError> {
    let mut report = Report::default();
    for found in discover::configs(root, all, chosen) {
        found.loaded.iter().try_for_each(|loaded| loaded.check_limits())?;
        let file = &*found.file;
        let path = &file.source.file;
        let name = path.strip_prefix(root).unwrap_or(path).display().to_string();
        let mut exam = Exam {
            root,
            engine: found.engine,
            all,
            file,
            name: &name,
            findings: &mut report.findings,
            counts: BTreeMap::new(),
        };
        file::check(&mut exam, &found);
        for hook in file.hooks.iter().chain(&file.misplaced) {
            file::check_hook(&mut exam, hook);
            matcher::check(&mut exam, hook);
            command::check(&mut exam, hook);
            inline::check(&mut exam, hook);
            report.hooks.push(Listed {
                engine: found.engine.description.name.clone(),
                file: name.clone(),
                line: hook.line,
                event: hook.configured.event.clone(),
                command: hook.configured.command.clone(),
            });
        }
        report.files.push(name);
    }
    report.files.sort();
    report.files.dedup();
    report.findings.sort_by(|a, b| (&a.file, a.line, a.column).cmp(&(&b.file, b.line, b.column)));
    Ok(report)
}

/// One file, as one engine reads it.
struct Exam<'a> {
    root: &'a Path,
    engine: &'a Reference,
    /// Every emulation, to recognise what was meant for another engine.
    all: &'a [Reference],
    file: &'a ConfigFile,
    name: &'a str,
    findings: &'a mut Vec<Finding>,
    counts: BTreeMap<(Code, Severity), usize>,
}

impl<'a> Exam<'a> {
    fn engine_name(&self) -> &'a str {
        &self.engine.description.name
    }

    fn rules(&self, hook: &Registered) -> &'a Rules {
        self.engine.rules.of(hook)
    }

    fn warn(&mut self, code: Code, span: &Range<usize>, message: String) {
        self.report(code, false, span, message);
    }

    /// It is an error only if the hook surely cannot work.
    fn report(&mut self, code: Code, sure: bool, span: &Range<usize>, message: String) {
        // Another engine's file may serve that engine well.
        let own = self.file.source.rule.layout.is_none();
        let severity = if sure && own { Severity::Error } else { Severity::Warning };
        let count = self.counts.entry((code, severity)).or_default();
        *count += 1;
        if *count > REPEATS {
            return;
        }
        let text = &self.file.text;
        let start = text.floor_char_boundary(span.start);
        let before = text[..start].rsplit('\n').next().unwrap_or_default();
        let before = before.trim_start_matches('\u{feff}');
        let rest = text[start..].lines().next().unwrap_or_default();
        let (marked, after) = rest.split_at(rest.floor_char_boundary(span.len()));
        let column = before.chars().count() + 1;
        self.findings.push(Finding {
            code,
            severity,
            engine: self.engine_name().to_owned(),
            file: self.name.to_owned(),
            line: self.file.line(start),
            column,
            message,
            excerpt: [
                before.chars().skip(column.saturating_sub(MARGIN)).collect(),
                marked.chars().take(4 * MARGIN).collect(),
                after.chars().take(MARGIN).collect(),
            ],
        });
    }
}
