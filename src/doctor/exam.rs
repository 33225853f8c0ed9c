//! The check of one file, which collects its findings.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use super::code::Code;
use super::finding::{Finding, Severity};
use crate::dispatch::{ConfigFile, Registered, Rules};
use crate::reference::Reference;

/// How often one code is reported for one file, at each severity.
const REPEATS: usize = 50;

/// How many characters are shown on each side of a finding.
const MARGIN: usize = 70;

/// One file, as one engine reads it.
pub(super) struct Exam<'a> {
    pub root: &'a Path,
    pub engine: &'a Reference,
    /// Every emulation, to recognise what was meant for another engine.
    pub all: &'a [Reference],
    pub file: &'a ConfigFile,
    pub name: &'a str,
    pub findings: &'a mut Vec<Finding>,
    pub counts: BTreeMap<(Code, Severity), usize>,
}

impl<'a> Exam<'a> {
    pub fn engine_name(&self) -> &'a str {
        &self.engine.description.name
    }

    pub fn rules(&self, hook: &Registered) -> &'a Rules {
        self.engine.rules.of(hook)
    }

    pub fn warn(&mut self, code: Code, span: &Range<usize>, message: String) {
        self.report(code, false, span, message);
    }

    /// It is an error only if the hook surely cannot work.
    pub fn report(&mut self, code: Code, sure: bool, span: &Range<usize>, message: String) {
        // Another engine's file may serve that engine well.
        let own = !self.file.is_foreign();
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
