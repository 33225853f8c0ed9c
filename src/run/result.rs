//! Puts a verdict together with the evidence that a reader needs.

use std::time::Duration;

use super::Unsupported;
use crate::contract::{Case, CaseResult, Clause, Entry, Evidence, Step, Verdict, Violation, clip};
use crate::judge;

/// The label of the detail that quotes a request.
pub(crate) const LAST_REQUEST: &str = "last request";
/// How many steps are kept from each end of a long timeline.
const STEPS_PER_END: usize = 20;

/// A case's name and statement, with no verdict yet.
pub(crate) fn blank(clause: &Clause, index: usize) -> CaseResult {
    CaseResult {
        clause: Some(clause.id.clone()),
        case: clause.cases[index].name.clone(),
        revision: clause.cases[index].revision,
        level: Some(clause.level),
        statement: Some(clause.statement.clone()),
        origin: Some((clause.file.clone(), clause.lines[index])),
        ..CaseResult::default()
    }
}

pub(crate) fn unsupported(clause: &Clause, index: usize, why: &Unsupported) -> CaseResult {
    CaseResult { verdict: Verdict::Unsupported, message: why.to_string(), ..blank(clause, index) }
}

/// Judges one of a clause's cases.
pub(crate) fn judged(
    clause: &Clause,
    index: usize,
    evidence: &Evidence,
    took: Duration,
) -> CaseResult {
    judged_as(blank(clause, index), &clause.cases[index], evidence, took)
}

/// Judges a case under the name that `blank` gives it.
pub(crate) fn judged_as(
    blank: CaseResult,
    case: &Case,
    evidence: &Evidence,
    took: Duration,
) -> CaseResult {
    let judgement = judge::judge(case, evidence);
    let shown = evidence.twin.as_deref().filter(|_| judgement.blames_twin).unwrap_or(evidence);
    let tidy = |text: &str| tidied(text, shown);
    let violations = judgement.violations.iter();
    let troubled = matches!(judgement.verdict, Verdict::Fail | Verdict::Error);
    CaseResult {
        verdict: judgement.verdict,
        message: tidy(&judgement.message),
        duration_ms: took.as_millis() as u64,
        violations: violations
            .map(|v| Violation { expected: tidy(&v.expected), seen: tidy(&v.seen) })
            .collect(),
        timeline: timeline(shown),
        details: if troubled { details(shown) } else { Vec::new() },
        value: judgement.value,
        ..blank
    }
}

/// Names the sandbox the same way in every run.
fn tidied(text: &str, evidence: &Evidence) -> String {
    evidence.sandbox().map_or_else(|| text.to_owned(), |root| text.replace(root, "$SANDBOX"))
}

/// The engine's stderr and the end of its last request.
pub(crate) fn details(evidence: &Evidence) -> Vec<(String, String)> {
    let last = evidence.requests().rfind(|request| !request.side).map(|request| {
        let text = request.text.trim_end();
        match text.floor_char_boundary(text.len().saturating_sub(300)) {
            0 => text.to_owned(),
            start => format!("…{}", &text[start..]),
        }
    });
    let details = [("stderr", evidence.stderr.clone()), (LAST_REQUEST, last.unwrap_or_default())];
    let details = details.into_iter().filter(|(_, text)| !text.is_empty());
    details.map(|(label, text)| (label.to_owned(), tidied(&text, evidence))).collect()
}

pub(crate) fn timeline(evidence: &Evidence) -> Vec<Step> {
    let brief = |text: &str, limit| clip(&tidied(text, evidence), limit);
    let mut requests = 0;
    let mut steps = Vec::new();
    for moment in &evidence.timeline {
        requests += usize::from(matches!(&moment.entry, Entry::Request(request) if !request.side));
        let (actor, summary) = summary(&moment.entry, requests);
        let mut step = Step {
            at_ms: (moment.at * 1000.0) as u64,
            actor: actor.into(),
            summary: brief(&summary, 200).replace('\n', "\\n"),
            ..Step::default()
        };
        if let Entry::Hook(run) = &moment.entry {
            step.stdin = Some(brief(run.stdin.trim_end(), 1200));
            step.answer = Some(brief(&run.answer, 600)).filter(|answer| !answer.is_empty());
        }
        steps.push(step);
    }
    if steps.len() > 2 * STEPS_PER_END + 1 {
        let middle = STEPS_PER_END..steps.len() - STEPS_PER_END;
        let summary = format!("({} steps left out)", middle.len());
        let gap = Step {
            at_ms: steps[middle.start].at_ms,
            actor: "harness".into(),
            summary,
            ..Step::default()
        };
        steps.splice(middle, [gap]);
    }
    steps
}

fn summary(entry: &Entry, requests: usize) -> (&'static str, String) {
    match entry {
        Entry::Prompt(text) => ("user", format!("prompts `{text}`")),
        Entry::Answer(true) => ("user", "approves".into()),
        Entry::Answer(false) => ("user", "refuses".into()),
        Entry::Hook(run) => ("hook", format!("`{}` starts on {}", run.hook, run.event)),
        Entry::Note { word, .. } => ("hook", format!("notes `{word}`")),
        Entry::Request(request) if request.side => ("engine", "sends a side request".into()),
        Entry::Request(_) => ("engine", format!("sends request {requests}")),
        Entry::Notice(text) => ("engine", format!("shows `{text}`")),
        Entry::Question(text) => ("engine", format!("asks `{text}`")),
        Entry::Reply { text, calls } if calls.is_empty() => ("model", format!("says `{text}`")),
        Entry::Reply { calls, .. } => {
            let calls =
                calls.iter().map(|(_, call)| format!("{} `{}`", call.tool(), call.subject()));
            ("model", format!("calls {}", calls.collect::<Vec<_>>().join(", ")))
        }
        Entry::Intervention(what) => ("harness", what.clone()),
        Entry::Sample(sample) if sample.alive.is_empty() => {
            ("harness", "finds no process left".into())
        }
        Entry::Sample(sample) => ("harness", format!("finds alive: {}", sample.alive.join(", "))),
    }
}
