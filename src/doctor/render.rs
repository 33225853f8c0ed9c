//! Writes a report for people, as JSON and as SARIF.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::code::Code;
use super::finding::{Finding, Report, Severity};
use crate::contract::source::FORMAT;
use crate::report::text::{self, count};

const NOT_IN_A_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(crate) fn human(report: &Report, colour: bool) -> String {
    let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
    let findings: String = report.findings.iter().map(|f| snippet(f, &renderer) + "\n\n").collect();
    let (hooks, files) = (count(report.hooks.len(), "hook"), count(report.files.len(), "file"));
    let errors = count(report.count(Severity::Error), "error");
    let warnings = count(report.count(Severity::Warning), "warning");
    text::defuse(&format!("{findings}{hooks} in {files}: {errors}, {warnings}\n"))
}

fn snippet(finding: &Finding, renderer: &Renderer) -> String {
    let [before, marked, after] = finding.excerpt.each_ref().map(|part| text::line(part));
    let (source, path) = (format!("{before}{marked}{after}"), text::line(&finding.file));
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
    };
    let place = AnnotationKind::Primary.span(before.len()..before.len() + marked.len());
    let group = (level.primary_title(text::line(&finding.message)).id(finding.code.name()))
        .element(Snippet::source(&source).path(&path).line_start(finding.line).annotation(place))
        .element(Level::HELP.message(finding.code.fix()));
    // The renderer counts columns in the excerpt, which may start in mid-line.
    let shown = format!("{path}:{}:{}", finding.line, before.chars().count() + 1);
    renderer.render(&[group]).replacen(
        &shown,
        &format!("{path}:{}:{}", finding.line, finding.column),
        1,
    )
}

pub(crate) fn json(report: &Report) -> String {
    format!("{:#}\n", json!({"format": FORMAT, "hooks": report.hooks, "findings": report.findings}))
}

pub(crate) fn sarif(report: &Report) -> String {
    let rule = |code: &Code| json!({"id": code, "shortDescription": {"text": code.summary()}, "help": {"text": code.fix()}});
    let result = |finding: &Finding| {
        let end = finding.column + finding.excerpt[1].chars().count();
        let region =
            json!({"startLine": finding.line, "startColumn": finding.column, "endColumn": end});
        let uri = utf8_percent_encode(&finding.file, NOT_IN_A_PATH).to_string();
        let place = json!({"artifactLocation": {"uri": uri}, "region": region});
        // In SARIF's plain text, square brackets make a link.
        let message = finding.message.replace('[', "\\[").replace(']', "\\]");
        json!({
            "ruleId": finding.code,
            "level": finding.severity,
            "message": {"text": message},
            "locations": [{"physicalLocation": place}],
        })
    };
    let driver = json!({
        "name": "hookproof",
        "version": env!("CARGO_PKG_VERSION"),
        "rules": Code::ALL.iter().map(rule).collect::<Value>(),
    });
    let results: Value = report.findings.iter().map(result).collect();
    let run =
        json!({"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results});
    let schema = "https://json.schemastore.org/sarif-2.1.0.json";
    format!("{:#}\n", json!({"$schema": schema, "version": "2.1.0", "runs": [run]}))
}

pub(crate) fn codes() -> String {
    Code::ALL.iter().map(|code| format!("{:22} {}\n", code.name(), code.summary())).collect()
}
