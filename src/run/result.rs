//! Puts a verdict together with the evidence that a reader needs.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::contract::{
    Case, CaseResult, Clause, Entry, Evidence, HookRun, Step, Verdict, Violation, clip,
};
use crate::judge::Judgement;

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

/// One judged play of a case.
pub(crate) struct Played<'a> {
    pub case: &'a Case,
    pub evidence: &'a Evidence,
    pub judgement: Judgement,
    pub took: Duration,
}

/// The result that `blank` names, with its verdict and evidence.
pub(crate) fn concluded(blank: CaseResult, played: Played) -> CaseResult {
    let Played { case, evidence, judgement, took } = played;
    let shown = evidence.control().filter(|_| judgement.blames_twin).unwrap_or(evidence);
    let tidy = |text: &str| tidied(text, shown);
    let violations = judgement.violations.iter();
    let troubled = matches!(judgement.verdict, Verdict::Fail | Verdict::Error);
    let value = judgement.value.as_deref();
    CaseResult {
        verdict: judgement.verdict,
        loses: case.loses.as_ref().and_then(|loses| loses.with(judgement.verdict, value)),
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

/// How the hooks were set up and what they said, the engine's stderr, and the end of its last
/// request.
fn details(evidence: &Evidence) -> Vec<(String, String)> {
    let last = evidence.requests().rfind(|request| !request.side).map(|request| {
        let text = request.text.trim_end();
        match text.floor_char_boundary(text.len().saturating_sub(300)) {
            0 => text.to_owned(),
            start => format!("…{}", &text[start..]),
        }
    });
    let details = [("stderr", evidence.stderr.clone()), (LAST_REQUEST, last.unwrap_or_default())];
    let details = exchanges(evidence).into_iter().chain(details);
    let details = details.map(|(label, text)| (label.to_owned(), text));
    let details =
        evidence.setup.iter().cloned().chain(details).filter(|(_, text)| !text.is_empty());
    details.map(|(label, text)| (label, tidied(&text, evidence))).collect()
}

/// The last input of a fixture's hook, and the last answer of each. A user's hooks have an
/// explanation of their own.
fn exchanges(evidence: &Evidence) -> Vec<(&'static str, String)> {
    let runs = || evidence.hook_runs().filter(|run| run.listed.is_none());
    let mut answers = BTreeMap::new();
    for run in runs().filter(|run| !["", "{}"].contains(&run.answer.as_str())) {
        answers.insert(&run.hook, format!("`{}` gave {}", run.hook, clip(&run.answer, 300)));
    }
    let input = runs().rfind(|run| !run.input_unseen);
    let input = input.map(|run| {
        format!("`{}` last got {}", run.hook, clip(&tidied(run.stdin.trim_end(), evidence), 1200))
    });
    let answers = Vec::from_iter(answers.into_values()).join("\n");
    vec![("input", input.unwrap_or_default()), ("answer", answers)]
}

fn timeline(evidence: &Evidence) -> Vec<Step> {
    let mut requests = 0;
    let mut steps = Vec::new();
    for moment in &evidence.timeline {
        requests += usize::from(matches!(&moment.entry, Entry::Request(request) if !request.side));
        let (actor, summary) = summary(&moment.entry, requests);
        let mut step = Step {
            at_ms: (moment.at * 1000.0) as u64,
            actor: actor.into(),
            summary: clip(&tidied(&summary, evidence), 200).replace('\n', "\\n"),
            ..Step::default()
        };
        if let Entry::Hook(run) = &moment.entry {
            add_hook(&mut step, run, evidence);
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

/// Adds what a hook got, and what is known of how it ended.
fn add_hook(step: &mut Step, run: &HookRun, evidence: &Evidence) {
    let brief = |text: &str, limit| {
        Some(clip(&tidied(text.trim_end(), evidence), limit)).filter(|text| !text.is_empty())
    };
    step.stdin = Some(clip(&tidied(run.stdin.trim_end(), evidence), 1200));
    step.answer = brief(&run.answer, 600);
    if let Some(outcome) = &run.outcome {
        step.answer = brief(&outcome.stdout, 600);
        step.stderr = brief(&outcome.stderr, 600);
        step.exit = outcome.exit;
        step.took_ms = Some((outcome.seconds * 1000.0) as u64);
    }
}

/// An entry as a line of the log.
pub(super) fn in_words(entry: &Entry) -> String {
    let (actor, what) = match entry {
        Entry::Request(request) if !request.side => ("engine", "sends a request".into()),
        other => summary(other, 0),
    };
    format!("{actor} {}", clip(&what, 300))
}

fn hook_summary(run: &HookRun) -> String {
    let start = format!("`{}` starts on {}", clip(&run.hook, 80), run.event);
    let Some(outcome) = &run.outcome else { return start };
    let end = outcome.exit.map_or("is ended".into(), |code| format!("exits with {code}"));
    format!("{start}, and {end} after {:.0} ms", outcome.seconds * 1000.0)
}

fn summary(entry: &Entry, requests: usize) -> (&'static str, String) {
    match entry {
        Entry::Prompt(text) => ("user", format!("prompts `{text}`")),
        Entry::Answer(true) => ("user", "approves".into()),
        Entry::Answer(false) => ("user", "refuses".into()),
        Entry::Hook(run) => ("hook", hook_summary(run)),
        Entry::Note { word, .. } => ("hook", format!("notes `{word}`")),
        Entry::Request(request) if request.side => ("engine", "sends a side request".into()),
        Entry::Request(_) => ("engine", format!("sends request {requests}")),
        Entry::Notice(text) => ("engine", format!("shows `{text}`")),
        Entry::Question { text, .. } => ("engine", format!("asks `{text}`")),
        Entry::Ran { command: Some(command), .. } => ("engine", format!("runs `{command}`")),
        Entry::Ran { .. } => ("engine", "carries the call out".into()),
        Entry::Served(path) => ("harness", format!("serves the page `{path}`")),
        Entry::Seen(call) => ("harness", format!("sees the call {call}")),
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
