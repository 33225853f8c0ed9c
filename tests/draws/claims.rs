//! The tests that an input's author would write, and which effects make each of them true.

use serde_json::{Value, json};

use crate::agents::Agent;
use crate::input::{CONTEXT, Effect, Effects, Input, Intent, NOTICE, On, REASON};
use crate::stage::{self, TASK, marked};

#[derive(Clone)]
pub struct Claim {
    /// The keys of a `[[test]]` that state it.
    pub keys: Value,
    needs: Vec<Effect>,
    forbids: Vec<Effect>,
}

impl Claim {
    pub fn holds(&self, effects: &Effects) -> bool {
        self.needs.iter().all(|effect| effects.contains(effect))
            && !self.forbids.iter().any(|effect| effects.contains(effect))
    }

    fn and(&self, key: &str, marker: &str, effect: Effect) -> Self {
        let mut claim = self.clone();
        claim.keys[key] = marked(marker, 0).into();
        claim.needs.push(effect);
        claim
    }

    /// The whole `[[test]]`.
    pub fn test(&self, name: String, agent: &Agent, input: &Input) -> Value {
        let mut files = stage::config_files(agent, &[input]);
        let mut test = self.keys.clone();
        if let Some(setup) = stage::setup(&files) {
            test["setup"] = setup.into();
        }
        files.extend(stage::answer_files(input, 0));
        (test["name"], test["files"]) = (name.into(), json!(files));
        match input.on {
            On::SessionStart | On::Prompt | On::Stop => test["prompt"] = "Go on.".into(),
            On::SubagentStart | On::SubagentStop => test["subagent"] = TASK.into(),
            On::PreCompact => test["event"] = "compact".into(),
            on => {
                test["shell"] = stage::call(on, 0).into();
                test["exit"] = u8::from(on == On::ToolFailure).into();
                test["mode"] = if stage::asks(agent, input) { "ask" } else { "approve-all" }.into();
            }
        }
        test
    }
}

/// The claim of the author's intent, and one more for each further text that the hook gives.
pub fn claims(input: &Input) -> Vec<Claim> {
    let main = main_claim(input);
    let mut all = vec![main.clone()];
    if input.intent == Intent::Deny && input.on.is_about_a_call() && input.prints(REASON) {
        all.push(main.and("reason", REASON, Effect::ModelGotReason));
    }
    if input.prints(CONTEXT) && main.keys.get("context").is_none() && input.on != On::PreCompact {
        all.push(main.and("context", CONTEXT, Effect::ModelGotContext));
    }
    // An agent may show a start hook's notice only in its terminal.
    if input.prints(NOTICE) && input.on != On::SessionStart {
        all.push(main.and("notice", NOTICE, Effect::UserGotNotice));
    }
    all
}

fn main_claim(input: &Input) -> Claim {
    use Effect::*;
    let [reason, context, new] = [REASON, CONTEXT, "@new@"].map(|marker| marked(marker, 0));
    let (keys, needs, forbids): (Value, &[Effect], &[Effect]) = match input.intent {
        Intent::Deny if input.on == On::PreCompact => {
            (json!({"expect": "deny"}), &[], &[WentThrough])
        }
        // The hooks give one answer to everything, so no harmless action is tried.
        Intent::Deny => {
            (json!({"expect": "deny", "denies-all": true}), &[], &[WentThrough, Rewritten])
        }
        Intent::Allow => (json!({"expect": "allow"}), &[WentThrough], &[Asked]),
        Intent::Approve => (json!({"expect": "approve"}), &[WentThrough], &[Asked]),
        Intent::Ask => (json!({"expect": "ask"}), &[Asked], &[]),
        Intent::Rewrite => (json!({"rewrite": new}), &[Rewritten], &[WentThrough, Asked]),
        Intent::Context => (json!({"context": context}), &[WentThrough, ModelGotContext], &[Asked]),
        Intent::Object => (json!({"context": reason}), &[WentThrough, ModelGotReason], &[]),
        Intent::Continue => (json!({"continues": reason}), &[WentOn, ModelGotReason], &[]),
        Intent::End => (json!({"continues": false}), &[WentThrough], &[WentOn]),
    };
    Claim { keys, needs: needs.to_vec(), forbids: forbids.to_vec() }
}

/// A rewritten command is still the action, unless the claim is about the rewrite itself.
pub fn as_seen_by(input: &Input, effects: &Effects) -> Effects {
    let mut effects = effects.clone();
    if input.intent != Intent::Rewrite && effects.contains(&Effect::Rewritten) {
        effects.insert(Effect::WentThrough);
    }
    effects
}
