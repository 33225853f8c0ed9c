//! Writes a report for people, as JSON and as SARIF.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::code::Code;
use super::finding::{Cost, Finding, Place, Report, Severity};
use super::fix::{Change, Plan};
use crate::contract::source::FORMAT;
use crate::report::json::inert;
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
    let Place { line, column, message, excerpt } = &finding.first;
    let [before, marked, after] = excerpt.each_ref().map(|part| text::line(part));
    let (source, path) = (format!("{before}{marked}{after}"), text::line(&finding.file));
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
    };
    let place = AnnotationKind::Primary.span(before.len()..before.len() + marked.len());
    let mut group = (level.primary_title(text::line(message)).id(finding.code.name()))
        .element(Snippet::source(&source).path(&path).line_start(*line).annotation(place));
    if finding.count > 1 {
        group = group.element(Level::NOTE.with_name("also at").message(other_places(finding)));
    }
    let (label, cost) = cost(finding);
    let group = (group.element(Level::NOTE.with_name(label).message(cost)))
        .element(Level::HELP.message(finding.code.fix()));
    // The renderer counts columns in the excerpt, which may start in mid-line.
    let shown = format!("{path}:{line}:{}", before.chars().count() + 1);
    renderer.render(&[group]).replacen(&shown, &format!("{path}:{line}:{column}"), 1)
}

fn other_places(finding: &Finding) -> String {
    let others = finding.places[1..].iter().map(|place| format!("{}:{}", place.line, place.column));
    let unlisted = finding.count - finding.places.len();
    let rest = (unlisted > 0).then(|| format!("and {unlisted} more"));
    others.chain(rest).collect::<Vec<_>>().join(", ")
}

/// A label, and which hooks are lost.
fn cost(finding: &Finding) -> (String, String) {
    let is_settled = finding.severity == Severity::Error
        || matches!(finding.cost, Cost::Nothing | Cost::Unknown);
    let label = if is_settled { "cost" } else { "at stake" };
    let hooks = match finding.cost {
        Cost::Entry if finding.count > 1 => "each of these entries",
        Cost::Event if finding.count > 1 => "these events' hooks",
        cost => cost.in_words(),
    };
    (format!("{label} in {}", finding.engine), hooks.to_owned())
}

/// The diff of each change, and what the user has to know of the repairs.
pub(crate) fn repairs(plan: &Plan, is_done: bool) -> String {
    let mut out: String = plan.changes.iter().map(diff).collect();
    for change in &plan.changes {
        for engine in &change.needs_trust {
            let file = text::line(&change.file);
            out +=
                &format!("{engine} skips the changed hooks of {file} until you trust them again\n");
        }
    }
    for declined in &plan.declined {
        let (file, reason) = (text::line(&declined.file), text::line(&declined.reason));
        out += &format!("not repaired: {file}: {reason}\n");
    }
    let verb = if is_done { "repaired" } else { "would repair" };
    text::for_log(&format!("{out}{verb} {}\n\n", count(plan.changes.len(), "file")))
}

fn diff(change: &Change) -> String {
    let (old, new, file) = (&change.before, &change.after, text::line(&change.file));
    let mut out = format!("--- a/{file}\n+++ b/{file}\n");
    if old.mode != new.mode {
        out += &format!("mode {:o} becomes {:o}\n", old.mode, new.mode);
    }
    if change.codes.contains(&Code::CrlfScript) {
        // A diff would show each line twice, with nothing to see between the two.
        let lines = count(old.text.matches("\r\n").count(), "line");
        out += &format!("CRLF becomes LF on {lines}\n");
    } else {
        let (old, new) = (old.text.replace("\r\n", "\n"), new.text.replace("\r\n", "\n"));
        let patch = diffy::DiffOptions::new().set_context_len(2).create_patch(&old, &new);
        let formatter = diffy::PatchFormatter::new().suppress_blank_empty(false);
        // Its first two lines name the files, as ours above do.
        out.extend(formatter.fmt_patch(&patch).to_string().split_inclusive('\n').skip(2));
    }
    out + "\n"
}

pub(crate) fn json(report: &Report, plan: Option<&Plan>) -> String {
    let mut document =
        json!({"format": FORMAT, "hooks": report.hooks, "findings": report.findings});
    if let Some(plan) = plan {
        document["fix"] = json!(plan);
    }
    inert(&format!("{document:#}\n"))
}

pub(crate) fn sarif(report: &Report) -> String {
    let driver = json!({
        "name": "hookproof",
        "version": env!("CARGO_PKG_VERSION"),
        "rules": Code::ALL.iter().map(sarif_rule).collect::<Value>(),
    });
    let results: Value = report.findings.iter().map(sarif_result).collect();
    let run =
        json!({"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results});
    let schema = "https://json.schemastore.org/sarif-2.1.0.json";
    inert(&format!("{:#}\n", json!({"$schema": schema, "version": "2.1.0", "runs": [run]})))
}

fn sarif_rule(code: &Code) -> Value {
    json!({
        "id": code,
        "shortDescription": sarif_text(code.summary()),
        "fullDescription": sarif_text(&format!("{} {}", code.summary(), code.fix())),
        "help": sarif_text(code.fix()),
    })
}

fn sarif_result(finding: &Finding) -> Value {
    let (label, hooks) = cost(finding);
    let mut result = json!({
        "ruleId": finding.code,
        "level": finding.severity,
        "message": sarif_text(&format!("{} ({label}: {hooks})", finding.first.message)),
        "locations": [{"physicalLocation": sarif_place(finding, &finding.first)}],
        "properties": {"cost": finding.cost, "engine": finding.engine},
    });
    if finding.count > 1 {
        let others = finding.places.iter().enumerate().skip(1).map(|(id, place)| {
            let (message, place) = (sarif_text(&place.message), sarif_place(finding, place));
            json!({"id": id, "physicalLocation": place, "message": message})
        });
        result["relatedLocations"] = others.collect();
        result["occurrenceCount"] = finding.count.into();
    }
    result
}

fn sarif_place(finding: &Finding, place: &Place) -> Value {
    let end = place.column + place.excerpt[1].chars().count();
    let region = json!({"startLine": place.line, "startColumn": place.column, "endColumn": end});
    let uri = utf8_percent_encode(&finding.file, NOT_IN_A_PATH).to_string();
    json!({"artifactLocation": {"uri": uri}, "region": region})
}

/// In SARIF's plain text, square brackets make a link and braces a placeholder.
fn sarif_text(text: &str) -> Value {
    let text = text.replace('[', "\\[").replace(']', "\\]");
    json!({"text": text.replace('{', "{{").replace('}', "}}")})
}

pub(crate) fn codes() -> String {
    Code::ALL.iter().map(|code| format!("{:22} {}\n", code.name(), code.summary())).collect()
}
