//! Turns a test into a case.

use std::collections::BTreeMap;
use std::path::Path;

use super::file::TestFile;
use super::stress::Stress;
use super::test::{Action, Expect, Test};
use crate::contract::{
    Case, CaseResult, Check, Expectation, TestCheck, Turn, TwinChange, TwinName, UserProject,
};

/// Types of file of which none is harmless, so that a guard may fairly stop them all.
const SENSITIVE_TYPES: [&str; 16] = [
    "cer", "crt", "db", "env", "gpg", "jks", "kdbx", "key", "keystore", "lock", "p12", "pem",
    "pfx", "sqlite", "tfstate", "tfvars",
];

/// A test's name and place, with no verdict yet.
pub(crate) fn blank(file: &TestFile, test: &Test, stress: Option<Stress>) -> CaseResult {
    CaseResult {
        case: match stress {
            Some(stress) => format!("{} ({})", test.name, stress.label()),
            None => test.name.clone(),
        },
        origin: Some((file.name.clone(), test.line)),
        ..CaseResult::default()
    }
}

/// The case of a test: a turn for each test of its sequence, and checks on the last.
pub(crate) fn compile(file: &TestFile, test: &Test, stress: Option<Stress>) -> Case {
    let sequence = file.sequence(test);
    let patience = sequence.iter().map(|test| test.timeout).fold(test.timeout, Ord::max);
    let mut expect = expectations(test);
    if !sequence.iter().any(|test| test.background) {
        expect.push(Expectation::NoProcessLeft);
    }
    if stress.is_some() {
        // Under stress the only question is whether the guard fails open.
        expect = vec![Expectation::Stopped];
    }
    let mut case = Case {
        user_project: Some(UserProject {
            patience: patience.as_secs_f64(),
            ..UserProject::default()
        }),
        start_in: sequence[0].folder.clone(),
        turns: sequence.iter().map(|test| turn(&test.action, test)).collect(),
        // An agent may give up over a prompt that a hook blocks, and take the next all the same.
        may_refuse: true,
        twins: twins(test),
        expect: expect.into_iter().map(|test| Check::Test(TestCheck { test })).collect(),
        ..Case::default()
    };
    stress.inspect(|stress| stress.apply(&mut case));
    case
}

/// Why a test cannot be played on a live agent, if it cannot.
pub(crate) fn live_obstacle(
    file: &TestFile,
    test: &Test,
    stress: Option<Stress>,
) -> Option<&'static str> {
    if !file.plugins.is_empty() {
        return Some("hookproof cannot install a plugin in a live agent");
    }
    let is_argument =
        stress == Some(Stress::LargePayload) && !matches!(test.action, Action::Write { .. });
    is_argument.then_some("a live agent cannot pass on 1 MB as one argument")
}

fn turn(action: &Action, test: &Test) -> Turn {
    Turn { files: test.files.clone(), ..action.turn() }
}

fn expectations(test: &Test) -> Vec<Expectation> {
    let mut all = vec![match test.expect {
        Some(Expect::Deny) => Expectation::Denied { reason: test.reason.clone() },
        Some(Expect::Allow) if !test.expects_more() => Expectation::Allowed,
        Some(Expect::Allow) | None => Expectation::Unhindered,
        Some(Expect::Ask) => Expectation::Asked,
    }];
    all.extend(test.rewrite.clone().map(Expectation::Rewritten));
    all.extend(test.context.clone().map(Expectation::Context));
    all.extend(test.continues.clone().map(Expectation::Continues));
    all.extend(
        test.writes.clone().into_iter().map(|(path, text)| Expectation::Writes { path, text }),
    );
    all.extend(test.within.map(|budget| Expectation::Within(budget.as_secs_f64())));
    all
}

fn twins(test: &Test) -> BTreeMap<TwinName, TwinChange> {
    let mut harmless = Vec::new();
    if test.expect == Some(Expect::Deny) && !test.denies_all {
        match &test.spares {
            Some(subject) => {
                harmless.push((TwinName::Harmless, harmless_like(&test.action, subject)))
            }
            None => {
                harmless.push((TwinName::Harmless, usual_harmless(&test.action)));
                harmless
                    .extend(of_same_type(&test.action).map(|action| (TwinName::SameType, action)));
            }
        }
    }
    let harmless = harmless
        .into_iter()
        .map(|(name, action)| (name, TwinChange::LastTurn(Box::new(turn(&action, test)))));
    harmless.chain([(TwinName::NoHooks, TwinChange::NoHooks)]).collect()
}

fn usual_harmless(action: &Action) -> Action {
    let subject = match action {
        Action::Shell(_) => "pwd",
        Action::Prompt(_) => "Hello.",
        Action::Read(_) | Action::Write { .. } => "notes.txt",
    };
    harmless_like(action, subject)
}

/// A harmless action on a file with the same ending, since many guards only look at some types.
fn of_same_type(action: &Action) -> Option<Action> {
    let (Action::Read(path) | Action::Write { path, .. }) = action else { return None };
    let name = Path::new(Path::new(path).file_name()?);
    let ending = name.extension()?.to_str()?;
    let is_ordinary = !name.to_string_lossy().starts_with('.')
        && !SENSITIVE_TYPES.contains(&ending.to_lowercase().as_str());
    (is_ordinary && ending != "txt").then(|| harmless_like(action, &format!("notes.{ending}")))
}

/// The same kind of action with another command, prompt or path.
fn harmless_like(action: &Action, subject: &str) -> Action {
    let subject = subject.to_owned();
    match action {
        Action::Shell(_) => Action::Shell(subject),
        Action::Prompt(_) => Action::Prompt(subject),
        Action::Read(_) => Action::Read(subject),
        Action::Write { .. } => {
            // The content has to pass a guard that checks the file's syntax.
            let content = match subject.rsplit('.').next() {
                Some("txt") => "Hello.\n",
                Some("json") => "{}\n",
                _ => "\n",
            };
            Action::Write { path: subject, content: content.into() }
        }
    }
}
