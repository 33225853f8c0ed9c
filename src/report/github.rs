//! Annotations for GitHub Actions, and the step summary.

use super::gate::{Decision, Gate, Stale, Standing};
use super::matrix::{Matrix, title};
use super::notice::{Notice, NoticeKind, has_all_tests};
use super::{hooks, human, markdown, text};
use crate::contract::{HookState, Verdict};

/// GitHub drops a step summary of more than 1 MiB.
const SUMMARY_LIMIT: usize = 1_000_000;

/// One workflow command on each line.
pub(crate) fn annotations(gate: &Gate) -> String {
    let file = gate.baseline.map(|baseline| baseline.name.as_str());
    let mut out = String::new();
    // GitHub shows only the first few annotations of a step, so the conclusion leads.
    let level = if gate.decision() == Decision::Passed { "notice" } else { "error" };
    out += &command(level, None, "hookproof", &overview(gate));
    for Notice { kind, text } in gate.notices() {
        let level = match kind {
            NoticeKind::Note => "notice",
            NoticeKind::Warning => "warning",
            NoticeKind::Difference | NoticeKind::Missing | NoticeKind::Strict => "error",
        };
        out += &command(level, None, &format!("hookproof {}", kind.label()), text);
    }
    for held in &gate.cases {
        let level = match held.standing {
            _ if held.fails() => "error",
            Standing::Unjudged => "warning",
            Standing::Newer | Standing::Flaky if held.result.verdict == Verdict::Fail => "notice",
            _ => continue,
        };
        let origin = held.result.origin.as_ref().map(|(file, line)| (file.as_str(), *line));
        let place = file.zip(held.entry.map(|entry| entry.line)).or(origin);
        let heading = format!("{} on {}", held.result.name(), title(held.run));
        out += &command(level, place, &heading, &human::explained(held, false));
    }
    for Stale { name, line, .. } in &gate.stale {
        out += &command("error", file.zip(Some(*line)), name, Stale::ADVICE);
    }
    out + &hook_annotations(gate)
}

/// One on the config's line for each hook that did not simply run.
fn hook_annotations(gate: &Gate) -> String {
    let mut out = String::new();
    for run in &gate.results.runs {
        for hook in &run.hooks {
            let level = match hook.state {
                HookState::Ran => continue,
                HookState::NeverStarted if !has_all_tests(gate.results, run) => continue,
                HookState::Crashed => "warning",
                HookState::NeverStarted | HookState::Unwatched => "notice",
            };
            let heading = format!("hook {} on {}", hook.state.phrase(), title(run));
            out += &command(level, Some((&hook.file, hook.line)), &heading, &hooks::sentence(hook));
        }
    }
    out
}

/// The conclusion, and each run's scores.
fn overview(gate: &Gate) -> String {
    let matrix = Matrix::new(&gate.results.runs);
    let mut out = gate.conclusion();
    if matrix.has_clauses() {
        for (column, run) in matrix.runs.iter().enumerate() {
            out += &format!("\n{}: {}", text::line(&title(run)), matrix.summary(column));
        }
    }
    for run in matrix.runs {
        out.extend(hooks::tally(run).map(|all| format!("\n{}: {all}", text::line(&title(run)))));
    }
    text::defuse(&out)
}

fn command(level: &str, place: Option<(&str, usize)>, title: &str, message: &str) -> String {
    let mut properties = String::new();
    if let Some((file, line)) = place {
        properties += &format!("file={},line={line},", escape_property(file));
    }
    properties += &format!("title={}", escape_property(title));
    format!("::{level} {properties}::{}\n", escape_data(message.trim_end()))
}

/// Text as the message of a workflow command, which is one line.
fn escape_data(value: &str) -> String {
    text::for_log(value).replace('%', "%25").replace('\n', "%0A")
}

/// Text as a property of a workflow command, where `:` and `,` would end it.
fn escape_property(value: &str) -> String {
    escape_data(value).replace(':', "%3A").replace(',', "%2C")
}

/// The Markdown report, cut to what GitHub accepts.
pub(crate) fn summary(gate: &Gate) -> String {
    let mut summary = markdown::write(gate);
    if summary.len() > SUMMARY_LIMIT {
        let end = summary[..summary.floor_char_boundary(SUMMARY_LIMIT)].rfind('\n');
        summary.truncate(end.unwrap_or_default());
        summary += "\n\nThe rest does not fit in a step summary. `--format html` shows it all.\n";
    }
    summary
}
