//! The check of one file, which collects its findings and groups their repeats.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use super::code::Code;
use super::finding::{Cost, Finding, Place, Report, Severity};
use super::fix::{Edit, Repair};
use super::layout::Layout;
use crate::dispatch::{ConfigFile, Registered, Rules};
use crate::reference::Reference;

/// How many findings of one code and severity a file gets. All further ones become one.
const FINDINGS: usize = 50;

/// How many of one finding's places are kept.
const PLACES: usize = 100;

/// How many characters are shown on each side of a finding.
const MARGIN: usize = 70;

/// What the repeats of a mistake have in common, beside their code and severity.
type Likeness = (Cost, Option<String>);

/// One file, as one engine reads it.
pub(super) struct Exam<'a> {
    pub root: &'a Path,
    pub engine: &'a Reference,
    /// Every emulation, to recognise what was meant for another engine.
    pub all: &'a [Reference],
    pub file: &'a ConfigFile,
    pub layout: Layout,
    pub name: &'a str,
    pub report: &'a mut Report,
    /// Where in the report each of the file's findings stands.
    pub groups: BTreeMap<(Code, Severity), BTreeMap<Likeness, usize>>,
}

impl<'a> Exam<'a> {
    pub fn engine_name(&self) -> &'a str {
        &self.engine.description.name
    }

    pub fn rules(&self, hook: &Registered) -> &'a Rules {
        self.engine.rules.of(hook)
    }

    /// Reports a doubt about one entry.
    pub fn warn(&mut self, code: Code, span: &Range<usize>, message: String) {
        self.report(code, false, span, message);
    }

    /// Reports a mistake that costs one entry.
    pub fn report(&mut self, code: Code, sure: bool, span: &Range<usize>, message: String) {
        self.report_costing(Cost::Entry, code, sure, span, message);
    }

    /// It is an error only if the hook surely cannot work.
    pub fn report_costing(
        &mut self,
        cost: Cost,
        code: Code,
        sure: bool,
        span: &Range<usize>,
        message: String,
    ) {
        // Another engine's file may serve that engine well.
        let own = !self.file.is_foreign();
        let severity = if sure && own { Severity::Error } else { Severity::Warning };
        let groups = self.groups.entry((code, severity)).or_default();
        let has_room = groups.len() < FINDINGS && !code.is_a_habit();
        let mut likeness = (cost, Some(message.clone()));
        if !has_room && !groups.contains_key(&likeness) {
            likeness.1 = None;
        }
        let findings = &mut self.report.findings;
        let index = *groups.entry(likeness).or_insert(findings.len());
        if let Some(finding) = findings.get_mut(index) {
            finding.count += 1;
            if finding.places.len() < PLACES {
                finding.places.push(place(self.file, span, message));
            }
            return;
        }
        let first = place(self.file, span, message);
        findings.push(Finding {
            code,
            severity,
            cost,
            engine: self.engine.description.name.clone(),
            file: self.name.to_owned(),
            count: 1,
            places: vec![first.clone()],
            first,
        });
    }

    /// Notes what `--fix` can do. A file is mended for the engine whose own it is.
    pub fn offer(&mut self, repair: Repair) {
        if !self.file.is_foreign() {
            self.report.repairs.push(repair);
        }
    }

    /// Notes an edit of a hook's command line, unless the line may not mean what it seems to.
    pub fn offer_edit(&mut self, hook: &Registered, edit: Edit) {
        let entry = &hook.configured;
        if entry.options.arguments.is_none() && super::steps::is_read_exactly(&entry.command) {
            let (file, span) = (hook.file.clone(), entry.span.clone());
            self.offer(Repair::Command { file, span, command: entry.command.clone(), edit });
        }
    }
}

fn place(file: &ConfigFile, span: &Range<usize>, message: String) -> Place {
    let text = &file.text;
    let start = text.floor_char_boundary(span.start);
    let before = text[..start].rsplit('\n').next().unwrap_or_default();
    let rest = text[start..].lines().next().unwrap_or_default();
    let (marked, after) = rest.split_at(rest.floor_char_boundary(span.len()));
    let margin = before.char_indices().rev().take(MARGIN - 1).last().map_or(0, |(at, _)| at);
    Place {
        line: file.line(start),
        column: before.chars().count() + 1,
        message,
        excerpt: [
            before[margin..].to_owned(),
            marked.chars().take(4 * MARGIN).collect(),
            after.chars().take(MARGIN).collect(),
        ],
    }
}
