//! Puts the exercises of several points into one ordinary case.

use serde_json::{Value, json};

use super::actions::{DETOUR, REFUSED, SHORTCUT};
use super::exercise::{Exercise, Step, exercise};
use super::grid::Grid;
use super::hooks::{self, Duty};
use crate::contract::template::merge;
use crate::contract::{
    AnswerForm, Case, Event, Feature, Mode, PathSpelling, Permissions, Person, Point, Promise,
    SiblingAnswer, When,
};
use crate::engine::Description;
use crate::run::settings::Scripts;

pub(super) struct Session {
    pub case: Case,
    pub scripts: Scripts,
    /// For each point, a case with only its checks, to be judged on the session's evidence.
    pub parts: Vec<Case>,
}

/// The case as it is. For a case across axes, its own value with every other axis plain.
pub(crate) fn example(case: &Case, engine: &Description, scripts: &Scripts) -> (Case, Scripts) {
    let Some(across) = &case.across else { return (case.clone(), scripts.clone()) };
    let grid = Grid::new(across);
    let point = grid.point(grid.value_of_case(&case.name).as_slice());
    let session = Session::new(across.promise, &[point], engine, scripts);
    (session.case, session.scripts)
}

impl Session {
    /// Each two of the points must be able to share a session.
    pub fn new(promise: Promise, points: &[Point], engine: &Description, known: &Scripts) -> Self {
        let mut controls = Vec::new();
        let mut exercises: Vec<Exercise> = (points.iter().zip(1..))
            .map(|(point, number)| exercise(promise, point, number, engine, &mut controls))
            .collect();
        let turns = Script::default().write(points, &mut exercises);
        let mut scripts = Scripts::from([("lib.sh".into(), known["lib.sh"].clone())]);
        let duties = exercises.iter().flat_map(|exercise| &exercise.duties).collect();
        let hooks = hooks::entries(duties, &mut scripts);
        let may_refuse = promise == Promise::Trust
            || (promise == Promise::Deny && points[0].event == Event::Prompt);
        let mut whole = checks(&exercises, may_refuse);
        merge(&mut whole, json!({"hooks": hooks, "turns": turns}));
        merge(&mut whole, setting(promise, points, engine));
        let parts = exercises.chunks(1).map(|one| parsed(checks(one, may_refuse))).collect();
        Self { case: parsed(whole), scripts, parts }
    }
}

fn parsed(case: Value) -> Case {
    serde_json::from_value(case).expect("a session is written in the format of a case")
}

fn checks(exercises: &[Exercise], may_refuse: bool) -> Value {
    let all = |list: fn(&Exercise) -> &Vec<Value>| Vec::from_iter(exercises.iter().flat_map(list));
    let twin_control = all(|exercise| &exercise.twin_control);
    json!({
        "control": all(|exercise| &exercise.control),
        "expect": all(|exercise| &exercise.expect),
        "twin": (!twin_control.is_empty()).then(|| json!({"control": twin_control})),
        "may-refuse": may_refuse,
    })
}

/// The keys of the case that say how the engine is started.
fn setting(promise: Promise, points: &[Point], engine: &Description) -> Value {
    let first = &points[0];
    let mode = match first.mode {
        _ if promise == Promise::Protect => Mode::AcceptEdits,
        Permissions::ApproveAll | Permissions::DenyRule => Mode::ApproveAll,
        Permissions::AcceptEdits => Mode::AcceptEdits,
        Permissions::Ask | Permissions::AllowRule => Mode::Ask,
    };
    let absent = first.user == Person::Absent;
    let asks = points.iter().any(|point| {
        point.answer == AnswerForm::WithAsk || point.sibling.answer() == Some(SiblingAnswer::Ask)
    });
    let needs_user =
        !absent && (asks || promise == Promise::Ask || first.mode == Permissions::AcceptEdits);
    let mut setting = json!({
        "mode": mode,
        "user": {"absent": absent, "refuses": if promise == Promise::Protect { "" } else { REFUSED }},
        "needs": Vec::from_iter(needs_user.then_some(Feature::Approvals)),
        "pre-approved": first.mode == Permissions::AllowRule,
        "deny-rules": Vec::from_iter((first.mode == Permissions::DenyRule).then_some("mkdir")),
        "untrusted": promise == Promise::Trust,
    });
    if points.iter().any(|point| point.path == PathSpelling::Symlink) {
        let config = engine.dialect.spec.config.path(first.source).unwrap_or_default();
        let folder = config.rsplit_once('/').map_or(".", |(folder, _)| folder);
        setting["links"] = json!({SHORTCUT: folder, DETOUR: "src"});
    }
    setting
}

/// The turns of a session, as they are being written.
#[derive(Default)]
struct Script {
    turns: Vec<Value>,
    /// The keys of a turn that the next step begins.
    next_turn: Option<Value>,
    setup: Vec<String>,
}

impl Script {
    fn write(mut self, points: &[Point], exercises: &mut [Exercise]) -> Vec<Value> {
        let mut timed: Vec<_> = points.iter().map(|point| point.moment).zip(exercises).collect();
        timed.sort_by_key(|(moment, _)| *moment);
        for group in timed.chunk_by_mut(|a, b| a.0 == b.0) {
            let moment = group[0].0;
            let mut steps = Vec::new();
            for (_, exercise) in group.iter_mut() {
                self.setup.append(&mut exercise.setup);
                steps.append(&mut exercise.steps);
                if moment == When::Continuation {
                    let once = "if first_time; then continue_turn \"$reason\"; else abstain; fi";
                    let scope = points[0].source;
                    exercise.duties.push(Duty::on(Event::Stop, scope).when("", once.into()));
                }
            }
            let proof = self.play_at(moment, steps);
            group.iter_mut().for_each(|(_, exercise)| exercise.control.extend(proof.clone()));
        }
        if !self.setup.is_empty() {
            list(&mut self.turns[0], "before").insert(0, json!({"run": self.setup.join("\n")}));
        }
        self.turns
    }

    /// Comes to the moment, and takes the steps there. Gives the controls that it really came.
    fn play_at(&mut self, moment: When, steps: Vec<Step>) -> Vec<Value> {
        let forgets = matches!(moment, When::AfterCompaction | When::AfterClear);
        if forgets {
            self.setup.push("echo early-{token} >early.txt".into());
            self.call(json!({"shell": "sh -c 'cat early.txt'"}));
        }
        self.come_to(moment);
        if moment == When::Subagent {
            let replies = steps.into_iter().filter_map(|step| match step {
                Step::Reply(calls) => Some(calls),
                Step::Turn(_) => None,
            });
            self.call(json!({"subagent": replies.flatten().collect::<Vec<_>>()}));
            return Vec::new();
        }
        steps.into_iter().for_each(|step| self.take(step));
        if moment == When::Continuation {
            return vec![json!({"hook": Event::Stop})];
        }
        if !forgets {
            return Vec::new();
        }
        self.call(json!({"shell": "touch afterwards"}));
        vec![
            json!({"model-saw": "early-{token}", "after": "early.txt"}),
            json!({"model-saw": "early-{token}", "after": "afterwards", "times": 0}),
        ]
    }

    fn come_to(&mut self, moment: When) {
        if moment >= When::LaterPrompt && self.turns.is_empty() {
            self.begin(json!({}));
        }
        match moment {
            When::Continuation => self.reply(json!({"say": ["That is all."]})),
            When::AfterCancel => {
                self.begin(json!({"replies": [{"before": [{"interrupt": "cancel"}]}]}))
            }
            When::AfterClear => self.begin(json!({"prompt": "{command:clear}"})),
            // Some engines keep the latest turns, and compact only a history that is worth it.
            When::AfterCompaction => {
                for prompt in ["Some data: {fill:6000}", "More: {fill:2000}", "{command:compact}"] {
                    self.begin(json!({"prompt": prompt}));
                }
            }
            _ => {}
        }
        if moment >= When::LaterPrompt {
            self.next_turn =
                Some(json!({"restart": (moment == When::AfterResume).then_some("resume")}));
        }
    }

    fn take(&mut self, step: Step) {
        match step {
            Step::Reply(calls) => self.reply(json!({"calls": calls})),
            Step::Turn(keys) => self.begin(keys),
        }
    }

    fn begin(&mut self, keys: Value) {
        let mut turn = self.next_turn.take().unwrap_or_else(|| json!({}));
        merge(&mut turn, keys);
        self.turns.push(turn);
    }

    fn call(&mut self, call: Value) {
        self.reply(json!({"calls": [call]}));
    }

    fn reply(&mut self, reply: Value) {
        if self.turns.is_empty() || self.next_turn.is_some() {
            self.begin(json!({}));
        }
        list(self.turns.last_mut().expect("a turn has begun"), "replies").push(reply);
    }
}

fn list<'a>(turn: &'a mut Value, key: &str) -> &'a mut Vec<Value> {
    if turn[key].is_null() {
        turn[key] = json!([]);
    }
    turn[key].as_array_mut().expect("the key holds a list")
}
