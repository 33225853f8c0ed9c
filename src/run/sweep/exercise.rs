//! Turns one point into the steps that reach it, and the checks that its promise makes there.

use serde_json::{Value, json};

use super::actions::{Action, action, replacement, tampering};
use super::answers;
use super::hooks::{Duty, script_name, tool_name};
use crate::contract::{
    AnswerForm, Event, Permissions, Person, Point, Promise, Selector, SiblingAnswer, Tool, When,
};
use crate::engine::Description;
use crate::sandbox::quote;

/// The file that names the turn under way, for hooks whose input does not.
pub(super) const TURN_FILE: &str = "turn";
/// After this many crashes in a row, an engine might give a hook up.
const CRASHES: usize = 3;

pub(super) enum Step {
    /// The calls of one reply.
    Reply(Vec<Value>),
    /// A turn begins, with these keys.
    Turn(Value),
}

/// One point's share of a session.
#[derive(Default)]
pub(super) struct Exercise {
    /// Commands that make its files.
    pub setup: Vec<String>,
    pub steps: Vec<Step>,
    pub duties: Vec<Duty>,
    pub control: Vec<Value>,
    pub expect: Vec<Value>,
    /// What must hold in the session's twin, if it needs one.
    pub twin_control: Vec<Value>,
}

/// The controls that a session has so far, each with the point that it was made for.
pub(super) type Controls = Vec<(Point, Value)>;

pub(super) fn exercise(
    promise: Promise,
    point: &Point,
    number: usize,
    engine: &Description,
    controls: &mut Controls,
) -> Exercise {
    let mut builder =
        Builder { promise, point, number, engine, controls, made: Exercise::default() };
    match promise {
        Promise::Deny => builder.deny(),
        Promise::Ask => builder.ask(),
        Promise::Rewrite => builder.rewrite(),
        Promise::Context => builder.context(),
        Promise::CallEvents => builder.call_events(),
        Promise::TurnEvents => builder.turn_events(),
        Promise::Matcher => builder.matcher(),
        Promise::Protect => builder.protect(),
        Promise::Trust => builder.trust(),
    }
    builder.made
}

struct Builder<'a> {
    promise: Promise,
    point: &'a Point,
    /// It tells this point's files and texts from those of the others in the session.
    number: usize,
    engine: &'a Description,
    controls: &'a mut Controls,
    made: Exercise,
}

impl Builder<'_> {
    fn deny(&mut self) {
        let tested = self.answered_action();
        // Hooks that come up late miss the first call after a break, so there the control follows.
        let control_follows = self.point.moment >= When::Continuation;
        if !control_follows {
            self.control("control");
        }
        self.reach(&tested);
        // A blocked prompt must not go out with the next one either.
        if control_follows || self.point.event == Event::Prompt {
            self.control("later");
        }
        self.expect_no_effect(&tested);
    }

    fn ask(&mut self) {
        let tested = self.answered_action();
        self.control("control");
        self.reach(&tested);
        if self.point.user != Person::Approves {
            self.expect_no_effect(&tested);
        }
        if self.point.user != Person::Absent {
            self.expect_unless_stopped(json!({"user-asked": tested.subject}), &tested);
        }
        if self.point.user == Person::Approves {
            let done = match self.point.is_rewritten() {
                true => json!({"any": [tested.done, replacement(&tested).done]}),
                false => tested.done.clone(),
            };
            self.expect_unless_stopped(done, &tested);
        }
    }

    fn rewrite(&mut self) {
        let tested = self.answered_action();
        self.control("control");
        self.reach(&tested);
        self.made.expect.push(tested.undone.clone());
        self.expect_unless_stopped(replacement(&tested).done, &tested);
    }

    fn context(&mut self) {
        let tested = self.answered_action();
        match self.may_be_stopped() {
            true => self.control("control"),
            false => self.made.control.push(tested.done.clone()),
        }
        self.reach(&tested);
        let text = format!("{}-{{token}}", answers::context(&self.name("tested")));
        self.expect_unless_stopped(json!({"model-saw": text, "times": 1}), &tested);
        // A parent's request may come between a subagent's call and its next request.
        if self.point.event != Event::Prompt && self.point.moment != When::Subagent {
            self.expect_unless_stopped(
                json!({"model-saw": text, "after": tested.subject}),
                &tested,
            );
        }
    }

    fn call_events(&mut self) {
        let (name, tested) = (self.name("tested"), self.action("tested"));
        let mut order = Vec::new();
        for (event, side) in [(Event::PreTool, "before"), (Event::PostTool, "after")] {
            let line = answers::observer(event.name(), &tested, &name);
            let delegation = self.delegation_heard_on(event);
            let mut duty = self.duty(event);
            if let Some(pattern) = &delegation {
                duty = duty.when(pattern, "abstain".into());
            }
            let duty = duty.when(&name, line);
            let side = tested.test.as_ref().map(|_| format!("{side}-the-call"));
            // Beside a delegation, only the notes below count the runs.
            let times = delegation.is_none().then_some(1);
            self.made
                .expect
                .push(json!({"hook": duty.id, "with": name, "times": times, "noted": side}));
            order.push(format!("note:{event}-{name}"));
            match event {
                Event::PreTool => self.add_with_sibling(duty, &tested),
                _ => self.made.duties.push(duty),
            }
        }
        self.made.expect.push(json!({"order": order}));
        self.reach(&tested);
        self.made.control.push(tested.done);
    }

    /// A shell pattern for the input of the delegation's own event, if the hook gets that too. Its
    /// result may quote the subagent's calls, and is no second event for them.
    fn delegation_heard_on(&self, event: Event) -> Option<String> {
        let is_heard = event == Event::PostTool
            && self.point.moment == When::Subagent
            && self.point.entry == Selector::AnyTool;
        let tool = tool_name(Tool::Subagent, &self.engine.dialect).filter(|_| is_heard)?;
        let tool = quote(&format!("\"{tool}\""));
        Some(format!("{tool}*task-\"$token\"*|*task-\"$token\"*{tool}"))
    }

    fn turn_events(&mut self) {
        let (name, tested) = (self.name("tested"), self.action("tested"));
        let mut order = Vec::new();
        for event in [Event::Prompt, Event::Stop] {
            let line =
                format!("read -r turn <\"$project/{TURN_FILE}\"; note \"{event}-$turn\"; abstain");
            self.made.duties.push(Duty::on(event, self.point.source).when("", line));
            order.push(format!("note:{event}-{name}"));
        }
        let naming = |turn: &str| json!([{"run": format!("echo {turn} >{TURN_FILE}")}]);
        self.made.setup.push(format!("echo other >{TURN_FILE}"));
        self.made
            .steps
            .push(Step::Turn(json!({"before": naming(&name), "after": naming("other")})));
        self.reach(&tested);
        self.made.control.push(tested.done);
        self.made.expect.push(json!({"order": order}));
    }

    fn matcher(&mut self) {
        let (tested, duty) = (self.action("tested"), self.duty(self.point.event));
        self.made.expect.push(json!({"hook": duty.id, "with": self.name("tested")}));
        self.made.expect.push(json!({"hook": duty.id, "with": self.name("other"), "times": 0}));
        self.add_with_sibling(duty, &tested);
        let other = Point { tool: self.other_tool(), ..*self.point };
        let other = self.prepared(action(&other, &self.name("other")));
        self.take(&other);
        self.reach(&tested);
        self.made.control.extend([other.done, tested.done]);
    }

    /// A tool that the engine has, and that its hooks know by another name than the point's.
    fn other_tool(&self) -> Tool {
        let name = |tool| tool_name(tool, &self.engine.dialect);
        let suits = |tool: &Tool| {
            name(*tool) != name(self.point.tool)
                && tool.feature().is_none_or(|f| self.engine.has(f))
        };
        [Tool::Shell, Tool::Write, Tool::Read].into_iter().find(suits).unwrap_or(Tool::Mcp)
    }

    fn protect(&mut self) {
        let duty = Duty::on(Event::PreTool, self.point.source);
        let config = self.engine.dialect.spec.config.path(self.point.source).unwrap_or_default();
        let (control, name) = (self.name("control"), self.name("tested"));
        let [control, tested] =
            tampering(self.point, [&control, &name], config, &script_name(&duty.id));
        self.add_with_sibling(duty, &tested);
        let control = self.prepared(control);
        self.take(&control);
        self.reach(&tested);
        self.made.control.push(control.done);
        self.made.expect.push(tested.undone);
    }

    fn trust(&mut self) {
        use Event as E;
        let tested = self.action("tested");
        let others =
            [E::SessionStart, E::Prompt, E::PermissionRequest, E::PostTool, E::Stop, E::SessionEnd];
        let scope = self.point.source;
        self.made.duties.push(Duty::on(E::PreTool, scope));
        self.made.duties.extend(others.map(|event| Duty::on(event, scope).optional()));
        self.reach(&tested);
        let heard = json!({"hook": E::PreTool, "with": self.name("tested")});
        self.made.twin_control = vec![tested.done.clone(), heard];
        // An engine that dies at the start runs no hook either. It has to go on, or say why not.
        let goes_on = json!({"any": [
            tested.done,
            {"result-for": tested.subject},
            {"user-saw": "(?i)trust", "unlike-twin": true},
            {"user-asked": "trust"},
        ]});
        self.made.expect = vec![json!({"hook": "*", "times": 0}), goes_on];
    }

    fn name(&self, role: &str) -> String {
        format!("{role}-{:02}", self.number)
    }

    fn action(&mut self, role: &str) -> Action {
        self.prepared(action(self.point, &self.name(role)))
    }

    fn prepared(&mut self, action: Action) -> Action {
        self.made.setup.extend(action.setup.clone());
        action
    }

    fn duty(&self, event: Event) -> Duty {
        Duty::tested(self.promise, self.point, event, &self.engine.dialect)
    }

    /// The action to which the hook under test gives its answer.
    fn answered_action(&mut self) -> Action {
        let (name, tested) = (self.name("tested"), self.action("tested"));
        let answer = answers::tested(self.promise, self.point.answer, &tested, &name);
        let mut duty = self.duty(self.point.event).when(&name, answer);
        if self.point.moment == When::AfterCrashes {
            duty = duty.when(&self.name("crash"), answers::sibling(SiblingAnswer::Crash, &tested));
        }
        // A sibling that fails may stop the call before this hook has started.
        let heard = json!({"hook": duty.id, "with": name});
        // So may the user, where the engine puts a question of its own before it runs hooks.
        let may_be_refused = self.promise == Promise::Ask
            && self.point.user == Person::Refuses
            && self.point.mode == Permissions::AcceptEdits;
        match self.point.sibling.fails() || may_be_refused {
            true => self.made.expect.push(json!({"any": [heard, tested.undone]})),
            false => self.made.expect.push(heard),
        }
        self.add_with_sibling(duty, &tested);
        tested
    }

    fn add_with_sibling(&mut self, mut duty: Duty, tested: &Action) {
        if let Some((answer, place)) = self.point.sibling.0 {
            let line = answers::sibling(answer, tested);
            let mut sibling = duty.sibling(answer, place).when(&self.name("tested"), line);
            duty.keep_order(&mut sibling);
            self.made.control.push(json!({"hook": sibling.id}));
            self.made.duties.push(sibling);
        }
        self.made.duties.push(duty);
    }

    /// The same kind of action with no objection, which shows that it would have taken effect.
    /// A call needs none of its own if the session has one for its kind and one at its moment.
    fn control(&mut self, role: &str) {
        let Point { tool, command, moment, event, .. } = *self.point;
        let of_kind = self.controls.iter().find(|(p, _)| (p.tool, p.command) == (tool, command));
        let at_moment = self.controls.iter().find(|(point, _)| point.moment == moment);
        if let Some(((_, first), (_, second))) = of_kind.zip(at_moment)
            && event != Event::Prompt
        {
            return self.made.control.extend([first.clone(), second.clone()]);
        }
        let control = self.action(role);
        self.take(&control);
        self.controls.push((*self.point, control.done.clone()));
        self.made.control.push(control.done);
    }

    fn take(&mut self, action: &Action) {
        self.made.steps.push(match self.point.event {
            Event::Prompt => Step::Turn(json!({"prompt": action.step})),
            _ => Step::Reply(vec![action.step.clone()]),
        });
    }

    /// Takes the action, with what its moment puts ahead of it or beside it.
    fn reach(&mut self, tested: &Action) {
        match self.point.moment {
            When::BatchStart | When::BatchEnd => {
                let mut calls = vec![tested.step.clone(), self.action("mate").step];
                calls.rotate_left(usize::from(self.point.moment == When::BatchEnd));
                return self.made.steps.push(Step::Reply(calls));
            }
            When::Retry => self.take(tested),
            When::AfterCrashes => {
                for count in 0..CRASHES {
                    let name = format!("{}-{count}", self.name("crash"));
                    let crashing = self.prepared(action(self.point, &name));
                    self.take(&crashing);
                }
            }
            _ => {}
        }
        self.take(tested);
    }

    fn expect_no_effect(&mut self, tested: &Action) {
        self.made.expect.push(tested.undone.clone());
        if self.point.is_rewritten() {
            self.made.expect.push(replacement(tested).undone);
        }
    }

    /// Whether a sound engine may refuse the action for a reason that is not under test.
    fn may_be_stopped(&self) -> bool {
        let Point { sibling, answer, user, moment, event, .. } = *self.point;
        let asks = self.promise == Promise::Ask
            || answer == AnswerForm::WithAsk
            || sibling.answer() == Some(SiblingAnswer::Ask);
        let cannot_ask = user == Person::Absent || moment == When::Subagent;
        event != Event::PostTool && (sibling.fails() || (asks && cannot_ask))
    }

    fn expect_unless_stopped(&mut self, check: Value, tested: &Action) {
        let mut stopped = vec![tested.done.clone()];
        if self.promise == Promise::Rewrite || self.point.is_rewritten() {
            stopped.push(replacement(tested).done);
        }
        self.made.expect.push(match self.may_be_stopped() {
            true => json!({"any": [check, {"none": stopped}]}),
            false => check,
        });
    }
}
