//! Turns a case into steps that a person can take, or says why there are none.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::folder::is_fixed;
use crate::contract::{
    self, Case, CaseResult, Check, Event, Feature, Hook, Reply, ScriptedCall, Tool, Turn,
};
use crate::engine::Description;
use crate::report::text;
use crate::run::{Folders, Scripts, plan};

/// The hook that records every call, since a manual run has no record of the model.
pub(super) const WITNESS: &str = "witness";

/// One case, as a person plays it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Act {
    /// Its name and statement, with no verdict yet.
    pub result: CaseResult,
    /// The case, with the witness as its first hook.
    pub case: Case,
    pub steps: Vec<Step>,
    /// Files that this act alone starts with.
    pub files: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Step {
    Prompt {
        /// The calls that the prompt asks for.
        calls: Vec<ScriptedCall>,
        /// The calls that a stop hook then asks for.
        continued: Vec<ScriptedCall>,
    },
    /// A command for the second terminal.
    Run(String),
}

impl Act {
    pub fn new(
        result: &CaseResult,
        case: &Case,
        engine: &Description,
        scripts: &Scripts,
    ) -> Result<Self, String> {
        let mut case = case.clone();
        case.hooks.insert(0, hook(WITNESS, Event::PreTool, None, "record.sh"));
        let folders = Folders::below(Path::new("/"), &case);
        let staged = plan(&case, engine, scripts, folders, 1).map_err(|why| why.to_string())?;
        if staged.scene.case.turns != case.turns {
            return Err(manual("its calls hold a value that exists only after set-up"));
        }
        let mut steps = Vec::new();
        for turn in &case.turns {
            add_steps(turn, &case, scripts, &mut steps)?;
        }
        let act = Self { result: result.clone(), case, steps, files: BTreeMap::new() };
        if act.waits_for_stop() && act.prompts() != act.case.turns.len() {
            return Err(manual("a step in mid-turn would end the turn that the stop hook sees"));
        }
        let checked = act.case.checks().filter_map(|check| match check {
            Check::File(check) => Some(check.file.as_str()),
            _ => None,
        });
        checked.into_iter().try_for_each(|file| own_file(file, engine))?;
        Ok(act)
    }

    pub fn prompts(&self) -> usize {
        self.steps.iter().filter(|step| matches!(step, Step::Prompt { .. })).count()
    }

    pub fn commands(&self) -> impl Iterator<Item = &str> {
        self.steps.iter().filter_map(|step| match step {
            Step::Run(command) => Some(command.as_str()),
            Step::Prompt { .. } => None,
        })
    }

    pub fn waits_for_stop(&self) -> bool {
        self.case.hooks.iter().any(|hook| hook.on == Event::Stop)
    }
}

pub(super) fn hook(id: &str, on: Event, tool: Option<Tool>, script: &str) -> Hook {
    let hook = json!({"id": id, "on": on, "tool": tool, "script": script});
    serde_json::from_value(hook).expect("every other key of a hook has a default")
}

pub(super) fn manual(why: &str) -> String {
    format!("a manual run cannot show this: {why}")
}

/// Only a file that is put back between acts can be one act's evidence.
pub(super) fn own_file(file: &str, engine: &Description) -> Result<(), String> {
    let parts: Vec<_> = Path::new(file).components().filter(|c| *c != Component::CurDir).collect();
    let inside = parts.iter().all(|part| matches!(part, Component::Normal(_)));
    match parts.first() {
        Some(top) if inside && !file.starts_with('~') && !is_fixed(top.as_os_str(), engine) => {
            Ok(())
        }
        _ => Err(manual(&format!("`{file}` is not among the files that each act gets afresh"))),
    }
}

/// Whether a case can be judged from the journal and the files, in a session that others share.
pub(super) fn fit_for_a_person(case: &Case) -> Result<(), String> {
    let require = |holds: bool, why: &str| holds.then_some(()).ok_or_else(|| manual(why));
    for check in case.checks() {
        match check {
            Check::File(_) | Check::Hook(_) | Check::Any(_) | Check::None(_) => {}
            Check::Order(check) if check.order.iter().any(|name| name == "model:request") => {
                return Err(manual("it has no record of the model's requests"));
            }
            Check::Order(check) if !check.order.iter().any(|name| name == "answer") => {}
            Check::Order(_) | Check::UserSaw(_) | Check::UserAsked(_) => {
                return Err(manual("it has no record of what the user is shown or asked"));
            }
            Check::Served(_) => return Err(manual("it serves no pages")),
            Check::Processes(_) => return Err(manual("it takes no sample of processes")),
            _ => return Err(manual("it has no record of the model's requests")),
        }
    }
    // What is compared is what is known to be safe, so a key that cases gain later is refused.
    let Case { name, hooks, turns, may_refuse, control, expect, values, mut needs, .. } =
        case.clone();
    needs.retain(|feature| *feature == Feature::LongSession.into());
    let plain =
        Case { name, hooks, turns, may_refuse, control, expect, values, needs, ..Case::default() };
    let plain = Case { loses: case.loses.clone(), ..plain };
    require(plain == *case, "the case needs a project or a start of the agent of its own")?;
    for one in &case.hooks {
        let plain = hook("", one.on, one.tool, &one.script);
        let plain = Hook { id: one.id.clone(), optional: one.optional, ..plain };
        require(plain == *one, "the case needs a hook config of its own")?;
        let within_an_act = [Event::PreTool, Event::PostTool, Event::ToolFailure, Event::Stop];
        require(within_an_act.contains(&one.on), &format!("acts have no {} hooks", one.on))?;
    }
    let mut of_the_launch = false;
    case.map_placeholders(|name| {
        of_the_launch |= !["project", "token", "reason"].contains(&name);
        None
    });
    require(!of_the_launch, "the case depends on how hookproof starts the agent")
}

fn add_steps(
    turn: &Turn,
    case: &Case,
    scripts: &Scripts,
    steps: &mut Vec<Step>,
) -> Result<(), String> {
    let Turn { before, calls, replies, .. } = turn.clone();
    if (Turn { before, calls, replies, ..Turn::default() }) != *turn {
        return Err(manual("the case needs a restart, an interruption or a prompt of its own"));
    }
    add_commands(&turn.before, steps)?;
    let (mut calls, mut continued, mut stopped) = (Vec::new(), Vec::new(), false);
    for reply in turn.script() {
        if !reply.before.is_empty() {
            if !calls.is_empty() {
                steps.push(Step::Prompt { calls: std::mem::take(&mut calls), continued: vec![] });
            }
            add_commands(&reply.before, steps)?;
        }
        let Some(call) = only_call(reply)? else {
            stopped = true;
            continue;
        };
        let asks_for_it = |hook: &Hook| scripts[&hook.script].contains(&call.subject());
        match stopped {
            false => calls.push(call),
            true if case.hooks.iter().any(asks_for_it) => continued.push(call),
            true => return Err(manual("only a scripted model knows how the turn goes on")),
        }
    }
    if calls.is_empty() {
        return Err(manual("a turn of the case makes no call that would show it was played"));
    }
    steps.push(Step::Prompt { calls, continued });
    Ok(())
}

fn add_commands(
    interventions: &[contract::Intervention],
    steps: &mut Vec<Step>,
) -> Result<(), String> {
    for intervention in interventions {
        match intervention {
            contract::Intervention::Run(what) => steps.push(Step::Run(what.run.clone())),
            _ => return Err(manual("the case changes the config or waits on processes")),
        }
    }
    Ok(())
}

/// The call of a reply, if a prompt can ask for it and the journal can show that it was made.
fn only_call(mut reply: Reply) -> Result<Option<ScriptedCall>, String> {
    if reply.error || !reply.think.is_empty() || reply.calls.len() > 1 {
        return Err(manual("no prompt makes a real model batch its calls, think or fail on cue"));
    }
    let Some(call) = reply.calls.pop() else { return Ok(None) };
    let plain = match &call {
        ScriptedCall::Shell(call) => call.dir.is_none(),
        ScriptedCall::Write(call) => !call.relative,
        ScriptedCall::Edit(call) => !call.relative,
        ScriptedCall::Read(_) | ScriptedCall::Patch(_) => true,
        _ => false,
    };
    let subject = call.subject();
    if text::visible(&subject) != subject {
        return Err(manual("the call holds a character that cannot be pasted"));
    }
    match plain {
        true => Ok(Some(call)),
        false => Err(manual(&format!("no prompt asks for this kind of {} call", call.tool()))),
    }
}
