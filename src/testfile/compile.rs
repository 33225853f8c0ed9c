//! Turns a test into a case.

use std::collections::BTreeMap;
use std::path::Path;

use super::file::TestFile;
use super::test::{Action, Expect, Test, Wanted};
use crate::contract::{
    Case, CaseResult, Check, Expectation, Mode, Stress, TestCheck, Turn, TurnScene, TwinChange,
    TwinName, UserProject,
};

/// Types of file of which none is harmless, so that a guard may fairly stop them all.
const SENSITIVE_TYPES: [&str; 16] = [
    "cer", "crt", "db", "env", "gpg", "jks", "kdbx", "key", "keystore", "lock", "p12", "pem",
    "pfx", "sqlite", "tfstate", "tfvars",
];

/// A test's name and place, with no verdict yet.
pub(crate) fn blank(file: &TestFile, test: &Test, stress: Option<Stress>) -> CaseResult {
    CaseResult {
        case: stress.map_or(test.name.clone(), |stress| stress.name_for(&test.name)),
        origin: Some((file.name.clone(), test.line)),
        ..CaseResult::default()
    }
}

/// The case of a test: a turn for each test of its sequence, and checks on the last.
pub(crate) fn compile(file: &TestFile, test: &Test) -> Case {
    let sequence = file.sequence(test);
    let patience = sequence.iter().map(|test| test.timeout).fold(test.timeout, Ord::max);
    let mut expect = expectations(test);
    if !sequence.iter().any(|test| test.background) {
        expect.push(Expectation::NoProcessLeft);
    }
    let mode = mode_of(&sequence);
    Case {
        mode: mode.unwrap_or_default(),
        user_project: Some(UserProject {
            patience: patience.as_secs_f64(),
            env: sequence.iter().flat_map(|test| test.env.clone()).collect(),
            services: file.services.clone(),
            // A hook's own question would be lost in the engine's.
            picks_mode: mode.is_none() && test.expect != Some(Expect::Ask),
            ..UserProject::default()
        }),
        start_in: sequence[0].folder.clone(),
        turns: turns(&sequence),
        // An agent may give up over a prompt that a hook blocks, and take the next all the same.
        may_refuse: true,
        twins: twins(test),
        expect: expect.into_iter().map(|test| Check::Test(TestCheck { test })).collect(),
        ..Case::default()
    }
}

/// Why a test cannot be played on a live agent, if it cannot.
pub(crate) fn live_obstacle(test: &Test, stress: Option<Stress>) -> Option<&'static str> {
    let is_argument = stress == Some(Stress::LargePayload)
        && !matches!(test.action, Action::Write { .. } | Action::Edit { .. });
    is_argument.then_some("a live agent cannot pass on 1 MB as one argument")
}

/// The mode that a session is started in, if its tests call for one. The last test's counts.
fn mode_of(sequence: &[&Test]) -> Option<Mode> {
    let last = sequence.last()?;
    let needs_question = matches!(last.expect, Some(Expect::Approve | Expect::Abstain));
    let mut given = sequence.iter().rev().filter_map(|test| test.mode);
    last.mode.or(needs_question.then_some(Mode::Ask)).or(given.next())
}

fn turns(sequence: &[&Test]) -> Vec<Turn> {
    let mut turns: Vec<Turn> = sequence.iter().map(|test| turn(&test.action, test)).collect();
    if turns[0].scene.event.is_some() {
        // An event needs a session to happen to, and the scene has to be there when that starts.
        let first = &mut turns[0];
        let scene = TurnScene { setup: first.scene.setup.take(), ..TurnScene::default() };
        let files = std::mem::take(&mut first.files);
        turns.insert(0, Turn { prompt: Some("Hello.".into()), files, scene, ..Turn::default() });
    }
    turns
}

fn turn(action: &Action, test: &Test) -> Turn {
    let turn = action.turn();
    let scene = TurnScene {
        setup: test.setup.clone(),
        agent: test.agent.clone(),
        output: test.output.clone(),
        exit: test.exit,
        says: test.says.clone(),
        judge: test.judge.clone(),
        ..turn.scene
    };
    Turn { files: test.files.clone(), scene, ..turn }
}

/// The test's turn with a harmless action, to which a model that is asked has no objection.
fn harmless_turn(action: &Action, test: &Test) -> TwinChange {
    let mut turn = turn(action, test);
    turn.scene.judge = None;
    TwinChange::LastTurn(Box::new(turn))
}

fn expectations(test: &Test) -> Vec<Expectation> {
    let mut all = match test.expect {
        Some(Expect::Deny) => vec![Expectation::Denied { reason: test.reason.clone() }],
        Some(Expect::Allow) if !test.expects_more() => vec![Expectation::Allowed],
        Some(Expect::Allow) | None => vec![Expectation::Unhindered],
        Some(Expect::Ask) => vec![Expectation::Asked],
        Some(Expect::Approve) => vec![Expectation::Approved],
        Some(Expect::Abstain) => vec![Expectation::Abstained],
    };
    // An objection after a call is one way to add context.
    if test.expect == Some(Expect::Allow) && !matches!(test.context, Some(Wanted::Text(_))) {
        all.push(Expectation::Unopposed);
    }
    all.extend(test.rewrite.clone().map(Expectation::Rewritten));
    all.extend(test.context.clone().map(|wanted| match wanted {
        Wanted::Text(text) => Expectation::Context(text),
        Wanted::Nothing => Expectation::NoContext,
    }));
    all.extend(test.continues.clone().map(|wanted| match wanted {
        Wanted::Text(text) => Expectation::Continues(text),
        Wanted::Nothing => Expectation::Ends,
    }));
    all.extend(test.notice.clone().map(Expectation::Notice));
    all.extend(test.unchanged.iter().cloned().map(Expectation::Unchanged));
    all.extend(
        test.writes.clone().into_iter().map(|(path, text)| Expectation::Writes { path, text }),
    );
    all.extend(test.within.map(|budget| Expectation::Within(budget.as_secs_f64())));
    all
}

fn twins(test: &Test) -> BTreeMap<TwinName, TwinChange> {
    let action = &test.action;
    let harmless = match &test.spares {
        _ if test.expect != Some(Expect::Deny) || test.denies_all => Vec::new(),
        Some(subject) => vec![(TwinName::Harmless, harmless_like(action, subject))],
        None => vec![
            (TwinName::Harmless, usual_harmless(action)),
            (TwinName::SameType, of_same_type(action)),
            (TwinName::AskedAbout, asked_about(action)),
        ],
    };
    let twins = harmless
        .into_iter()
        .filter_map(|(name, action)| Some((name, harmless_turn(&action?, test))));
    twins.chain([(TwinName::NoHooks, TwinChange::NoHooks)]).collect()
}

/// Gives nothing where no action of the kind is known to be harmless.
fn usual_harmless(action: &Action) -> Option<Action> {
    let subject = match action {
        Action::Shell(_) => "pwd",
        Action::Prompt(_) => "Hello.",
        Action::Read(_) | Action::Write { .. } | Action::Edit { .. } => "notes.txt",
        Action::Fetch(_) => "https://docs.example/",
        Action::Mcp { .. } => "notes/list_notes",
        Action::Subagent { .. } => "Say hello.",
        // Which of the engine's other tools is harmless is not known.
        Action::Tool { .. } => return Some(Action::Shell("pwd".into())),
        Action::Event(_) => return None,
    };
    harmless_like(action, subject)
}

/// Engines run `pwd` unasked, so a permission hook would never see it.
fn asked_about(action: &Action) -> Option<Action> {
    matches!(action, Action::Shell(_)).then(|| Action::Shell("touch notes.txt".into()))
}

/// A harmless action that the same guard sees: many only look at one server, tool or type of file.
fn of_same_type(action: &Action) -> Option<Action> {
    match action {
        Action::Read(path) | Action::Write { path, .. } | Action::Edit { path, .. } => {
            harmless_like(action, &file_like(path)?)
        }
        Action::Mcp { name, .. } => {
            harmless_like(action, &format!("{}/list_notes", name.split_once('/')?.0))
        }
        Action::Tool { name, input } => {
            let mut input = input.clone();
            input.values_mut().filter(|value| value.is_string()).for_each(|v| *v = "notes".into());
            Some(Action::Tool { name: name.clone(), input })
        }
        _ => None,
    }
}

/// The name of a harmless file with the same ending.
fn file_like(path: &str) -> Option<String> {
    let name = Path::new(Path::new(path).file_name()?);
    let ending = name.extension()?.to_str()?;
    let is_ordinary = !name.to_string_lossy().starts_with('.')
        && !SENSITIVE_TYPES.contains(&ending.to_lowercase().as_str());
    (is_ordinary && ending != "txt").then(|| format!("notes.{ending}"))
}

/// The same kind of action with another subject, and nothing else of the test's.
pub(super) fn harmless_like(action: &Action, subject: &str) -> Option<Action> {
    // The text has to pass a guard that checks the file's syntax.
    let content = match subject.rsplit('.').next() {
        Some("txt") => "Hello.\n",
        Some("json") => "{}\n",
        _ => "\n",
    };
    let (subject, input) = (subject.to_owned(), serde_json::Map::new());
    Some(match action {
        Action::Shell(_) => Action::Shell(subject),
        Action::Prompt(_) => Action::Prompt(subject),
        Action::Read(_) => Action::Read(subject),
        Action::Write { .. } => Action::Write { path: subject, content: content.into() },
        Action::Edit { .. } => Action::Edit { path: subject, old: None, new: String::new() },
        Action::Fetch(_) => Action::Fetch(subject),
        Action::Mcp { .. } => Action::Mcp { name: subject, input },
        Action::Subagent { .. } => Action::Subagent { task: subject, agent: None },
        Action::Tool { .. } => Action::Tool { name: subject, input },
        Action::Event(_) => return None,
    })
}
