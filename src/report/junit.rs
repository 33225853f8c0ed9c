//! JUnit XML. A test case fails exactly when it fails the gate.

use std::time::Duration;

use quick_junit::{NonSuccessKind, Report, SerializeError, TestCase, TestCaseStatus, TestSuite};

use super::gate::{Decision, Gate, Held, Stale, Standing};
use super::matrix::{Matrix, title};
use super::notice::{Notice, NoticeKind};
use super::outcome::Outcome;
use super::{hooks, human, text};
use crate::contract::{HookCoverage, HookState, Run, Verdict, clip};

pub(crate) fn write(gate: &Gate) -> Result<String, SerializeError> {
    let mut report = Report::new("hookproof");
    let matrix = Matrix::new(&gate.results.runs);
    for (column, run) in matrix.runs.iter().enumerate() {
        let mut suite = TestSuite::new(line(&title(run)));
        suite.add_properties(
            [
                ("engine", line(&run.engine)),
                ("version", line(&run.version)),
                ("dialect", line(&run.dialect)),
                ("surface", run.surface.to_string()),
                ("proof", run.proof.to_string()),
            ]
            .iter()
            .map(|(name, value)| (*name, value.as_str())),
        );
        if let Some(made) = gate.results.provenance_of(run) {
            suite.add_property(("hookproof", line(&made.hookproof).as_str()));
            suite.add_property(("revision", made.revision.to_string().as_str()));
            suite.add_property(("date", line(&made.date).as_str()));
            suite.add_property(("filter", line(&made.filter.join(" ")).as_str()));
        }
        if matrix.has_clauses() {
            let ways = matrix.ways_to_lose_a_guard(column).len().to_string();
            suite.add_property(("scores", matrix.summary(column).as_str()));
            suite.add_property(("ways-to-lose-a-guard", ways.as_str()));
        }
        let total =
            run.results.iter().map(|result| result.duration_ms).fold(0, u64::saturating_add);
        suite.set_time(Duration::from_millis(total));
        suite.add_test_cases(gate.of_run(run).map(test_case));
        report.add_test_suite(suite);
        if !run.hooks.is_empty() {
            let mut suite = TestSuite::new(line(&format!("hooks on {}", title(run))));
            suite.add_test_cases(run.hooks.iter().map(|hook| hook_case(run, hook)));
            report.add_test_suite(suite);
        }
    }
    // What fails the gate without being a result must still turn a dashboard red.
    let mut suite = TestSuite::new("hookproof");
    for Stale { dialect, name, .. } in &gate.stale {
        let name = format!("{name} ({dialect})");
        suite.add_test_case(own_case(&name, failure(), Stale::ADVICE));
    }
    let explained = gate.cases.iter().any(|held| held.standing == Standing::Unjudged);
    if gate.results.is_incomplete() || (gate.decision() == Decision::Unjudged && !explained) {
        suite.add_test_case(own_case("the whole run", error(), &gate.conclusion()));
    }
    for Notice { kind, text } in gate.notices() {
        let status = match kind {
            NoticeKind::Difference | NoticeKind::Strict => failure(),
            NoticeKind::Missing => error(),
            // JUnit has no warning. Dashboards show a skipped case, and stay green.
            NoticeKind::Warning | NoticeKind::Note => TestCaseStatus::skipped(),
        };
        suite.add_test_case(own_case(&format!("{}: {text}", kind.label()), status, text));
    }
    if !suite.test_cases.is_empty() {
        report.add_test_suite(suite);
    }
    report.to_string()
}

fn line(text: &str) -> String {
    text::defuse(&text::line(text))
}

fn failure() -> TestCaseStatus {
    TestCaseStatus::non_success(NonSuccessKind::Failure)
}

fn error() -> TestCaseStatus {
    TestCaseStatus::non_success(NonSuccessKind::Error)
}

/// A test case that stands for no result of an engine.
fn own_case(name: &str, mut status: TestCaseStatus, message: &str) -> TestCase {
    status.set_message(line(message));
    let mut case = TestCase::new(line(name), status);
    case.set_classname("hookproof");
    case
}

/// A hook's state fails nothing by itself: a test does, or a notice under `--strict`.
fn hook_case(run: &Run, hook: &HookCoverage) -> TestCase {
    let mut status = match hook.state {
        HookState::Ran => TestCaseStatus::success(),
        _ => TestCaseStatus::skipped(),
    };
    status.set_message(line(&hooks::sentence(hook)));
    let name = format!("{} {}: {}", hook.place(), hook.trigger(), clip(&hook.command, 200));
    let mut case = TestCase::new(line(&name), status);
    case.set_classname(line(&format!("{}.hooks", class_of(run))));
    case.add_property(("state", hook.state.phrase()));
    case
}

/// Dashboards follow a test by class and name, so the version stays out of both.
fn class_of(run: &Run) -> String {
    format!("{}.{}.{}.{}", run.engine, run.dialect, run.surface, run.proof)
}

fn test_case(held: &Held) -> TestCase {
    let Held { run, result, .. } = held;
    let mut status = match result.verdict {
        _ if held.fails() => failure(),
        Verdict::Error => error(),
        // An excused failure is no pass.
        Verdict::Fail | Verdict::Unsupported => TestCaseStatus::skipped(),
        Verdict::Pass | Verdict::Observed => TestCaseStatus::success(),
    };
    status.set_message(line(&held.headline())).set_type(result.verdict.to_string());
    if held.fails() || result.verdict != Verdict::Unsupported {
        // The writer would drop tabs.
        status.set_description(human::explained(held, false).replace('\t', "\\t"));
    }
    let mut case = TestCase::new(line(&result.name()), status);
    case.set_classname(line(&class_of(run))).set_time(Duration::from_millis(result.duration_ms));
    if let Some(value) = Outcome::of(result).value {
        case.add_property(("value", line(&value).as_str()));
        case.set_system_out(format!("observed: {}", line(&value)));
    }
    if let Some(stake) = result.lost() {
        case.add_property(("loses", stake.to_string().as_str()));
    }
    case
}
