//! Puts acts in the order in which they are played, with no two alike.

use serde_json::{Value, json};

use super::Runbook;
use super::act::{Act, Config, Start, Step};
use crate::contract::CaseResult;

impl Runbook {
    /// Trust cannot be taken back, so the acts without it come first. Those that need a start of
    /// their own come last.
    pub(super) fn arrange_cases(&mut self) {
        let mut acts = std::mem::take(&mut self.acts);
        acts.sort_by_key(|act| (!act.start.untrusted, act.config == Config::Own));
        let (late, early): (Vec<_>, Vec<_>) =
            acts.into_iter().partition(|act| act.config == Config::Own && !act.start.untrusted);
        let twins: Vec<_> =
            early.iter().chain(&late).filter_map(|act| self.twin_of(act).ok()?).collect();
        let mut plays = Vec::new();
        for act in early.into_iter().chain(twins).chain(late) {
            self.add_or_merge(act, &mut plays);
        }
        let mut acts = std::mem::take(&mut self.acts);
        for act in &mut acts {
            act.twin = self.number_of_twin(act, &plays);
            for rider in &mut act.riders {
                rider.twin = self.number_of_twin(rider, &plays);
            }
        }
        self.acts = acts;
    }

    /// The act that plays a case's control run, if the case has one.
    pub(super) fn twin_of(&self, act: &Act) -> Result<Option<Act>, String> {
        let Some(mut case) = act.case.twin_case() else { return Ok(None) };
        case.hooks.retain(|hook| !super::act::is_witness(&hook.id()));
        let result = CaseResult { statement: None, ..act.result.clone() };
        let title = "The hooks run when their config is sound and trusted".into();
        Ok(Some(Act { auxiliary: true, title, ..self.act_of_case(&result, &case)? }))
    }

    fn number_of_twin(&self, act: &Act, plays: &[Value]) -> Option<usize> {
        let play = self.play_of(&self.twin_of(act).ok()??);
        Some(plays.iter().position(|other| *other == play)? + 1)
    }

    /// Of two acts that are played alike, the one with more questions at its end stands for both.
    /// `plays` has the play of each act so far.
    fn add_or_merge(&mut self, mut act: Act, plays: &mut Vec<Value>) {
        let (play, asked) = (self.play_of(&act), questions(&act));
        let alike = self.acts.iter().zip(&*plays).position(|(other, its_play)| {
            let others = questions(other);
            *its_play == play && (others.starts_with(asked) || asked.starts_with(others))
        });
        let Some(index) = alike else {
            plays.push(play);
            return self.acts.push(act);
        };
        let host = &mut self.acts[index];
        if questions(&act).len() > questions(host).len() {
            act.riders = std::mem::take(&mut host.riders);
            std::mem::swap(host, &mut act);
        }
        if !act.auxiliary {
            host.riders.push(act);
        }
    }

    /// All that the person does and that the agent meets, but for the closing questions.
    fn play_of(&self, act: &Act) -> Value {
        let played = &act.steps[..act.steps.len() - questions(act).len()];
        let steps = played.iter().map(|step| match step {
            Step::Prompt(prompt) => json!(prompt.text),
            other => json!(other),
        });
        let bindings = self.plan_below("/", &act.case).map(|plan| plan.scene.bindings);
        let bindings =
            bindings.iter().flatten().map(|(label, hook)| json!([label, hook.event, hook.matcher]));
        let hooks = act.case.hooks.iter();
        let hooks =
            hooks.map(|hook| json!([hook.script, hook.timeout, hook.malformed, hook.folder]));
        json!([
            Value::from_iter(steps),
            Value::from_iter(bindings),
            Value::from_iter(hooks),
            json!([act.start, act.config, act.case.damage]),
        ])
    }

    /// An act must not inherit the variables, the mode or the config of the one before it.
    pub(super) fn add_restarts(&mut self) {
        let mut before = (Start::default(), Config::Shared);
        for act in &mut self.acts {
            let start = Start { unset: Vec::new(), ..act.start.clone() };
            if !act.follows && (start != before.0 || before.1 != Config::Shared) {
                act.restart_first();
            }
            before = (start, act.config);
        }
    }
}

fn questions(act: &Act) -> &[Step] {
    let last_deed = act.steps.iter().rposition(|step| !matches!(step, Step::Ask(_)));
    &act.steps[last_deed.map_or(0, |at| at + 1)..]
}
