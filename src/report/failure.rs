//! One case's verdict, laid out like a compiler's error.

use super::text;
use crate::contract::{CaseResult, Stake, Step, Verdict, clip};

/// How many steps are shown from each end of a long timeline.
const TIMELINE_ENDS: usize = 6;
const LINES_PER_FIELD: usize = 12;
const LINE_LIMIT: usize = 400;
/// Details whose one line is a whole JSON document, and is of no use when cut.
const DOCUMENTS: [&str; 2] = ["config", "input"];
const DOCUMENT_LIMIT: usize = 2000;

/// The clause, what was expected and seen, a short timeline, and how to replay the case.
pub(crate) fn failure(result: &CaseResult) -> String {
    let title = result.statement.as_deref().unwrap_or(&result.message);
    let level = result.level.map(|level| format!(" ({level})")).unwrap_or_default();
    let name = text::line(&result.name());
    let first = text::line(title.lines().next().unwrap_or_default());
    let mut out = format!("{}[{name}]{level}: {first}\n", result.verdict);
    if let Some((file, line)) = &result.origin {
        out += &format!("  --> {}:{line}\n", text::line(file));
    }
    out += "   |\n";
    let repeated = result.violations.iter().any(|v| result.message.contains(&v.seen))
        && result.violations.iter().any(|v| result.message.contains(&v.expected))
        && result.verdict == Verdict::Fail;
    if !result.message.is_empty() && !repeated && first != result.message {
        field(&mut out, "|", "cause", &result.message);
    }
    for violation in &result.violations {
        field(&mut out, "|", "expected", &violation.expected);
        field(&mut out, "|", "seen", &violation.seen);
    }
    if let Some(stake) = result.lost().filter(|stake| *stake != Stake::Nothing) {
        field(&mut out, "|", "loses", stake.phrase());
    }
    if !result.repeats.is_empty() {
        field(&mut out, "|", "repeats", &result.repeats.join(", "));
    }
    timeline(&mut out, &result.timeline);
    if !out.ends_with("   |\n") {
        out += "   |\n";
    }
    for (label, detail) in &result.details {
        field(&mut out, "=", label, detail);
    }
    if let Some(replay) = &result.replay {
        out += &format!("   =   replay: {}\n", text::line(replay));
    }
    if let Some(command) = explain_command(result) {
        field(&mut out, "=", "explain", &command);
    }
    text::defuse(&out)
}

/// The command that shows what a built-in case asks of the engine that did not pass it. It names
/// the engine as the replay does, so that it shows that vendor's config, payload and answer.
pub(super) fn explain_command(result: &CaseResult) -> Option<String> {
    let troubled = matches!(result.verdict, Verdict::Fail | Verdict::Error);
    if !troubled || !result.is_builtin() {
        return None;
    }
    let name = result.name();
    let replayed = result.replay.as_deref().and_then(|line| line.strip_prefix("hookproof run "));
    // Only `run` takes this option, and a replay gives it last.
    let arguments = replayed.and_then(|line| line.split(" --hook-shell ").next());
    Some(format!("hookproof explain {}", arguments.unwrap_or(&name)))
}

/// Every line gets a gutter, so quoted text cannot pass for a line of hookproof's own.
fn field(out: &mut String, gutter: &str, label: &str, value: &str) {
    let limit = if DOCUMENTS.contains(&label) { DOCUMENT_LIMIT } else { LINE_LIMIT };
    let label = format!("{:>8}:", text::line(label));
    let lines: Vec<&str> = value.trim_end().split('\n').collect();
    let indent = " ".repeat(label.chars().count());
    for (index, line) in lines.iter().take(LINES_PER_FIELD).enumerate() {
        let (gutter, label) = if index == 0 { (gutter, &label) } else { ("|", &indent) };
        *out += format!("   {gutter} {label} {}", text::visible(&clip(line, limit))).trim_end();
        out.push('\n');
    }
    if lines.len() > LINES_PER_FIELD {
        let more = text::count(lines.len() - LINES_PER_FIELD, "more line");
        *out += &format!("   | {indent} … {more}\n");
    }
}

fn timeline(out: &mut String, steps: &[Step]) {
    if !steps.is_empty() && !out.ends_with("   |\n") {
        *out += "   |\n";
    }
    let cut = match steps.len() > 2 * TIMELINE_ENDS + 1 {
        true => TIMELINE_ENDS..steps.len() - TIMELINE_ENDS,
        false => 0..0,
    };
    for (index, step) in steps.iter().enumerate() {
        if !cut.contains(&index) {
            let (actor, summary) = (text::line(&step.actor), text::line(&clip(&step.summary, 160)));
            *out += &format!("   | {:>6} ms {actor:<7} {summary}\n", step.at_ms);
        } else if index == cut.start {
            *out += &format!("   | {:>9} {}\n", "…", text::count(cut.len(), "more step"));
        }
    }
}
