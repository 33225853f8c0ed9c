//! Turns a case of the suite into an act, or says why a person cannot play it.

use std::path::Path;

use super::act::{
    Act, Config, Prompt, Question, Sight, Start, Step, WITNESS, WITNESS_OF_FAILURE,
    WITNESS_OF_RESULT, WITNESS_OF_STOP, hook, manual, top_of, witness,
};
use super::by_hand::{self, require};
use super::criterion::Criterion;
use super::folder::is_fixed;
use super::{Runbook, prompt, surface};
use crate::contract::{
    Case, CaseResult, Event, Feature, Hook, Intervention, Mode, Reply, ScriptedCall, Surface, Turn,
};
use crate::run::{Folders, Plan, plan};

const QUOTE_MARKER: &str = "Then end your turn by quoting each word that starts with \"reason-\" \
                            in the results of these calls, or say that there was none.";

impl Runbook {
    pub(super) fn act_of_case(&self, result: &CaseResult, case: &Case) -> Result<Act, String> {
        require_playable(case)?;
        let mut act = Act {
            result: result.clone(),
            case: self.with_fixed_values(case)?,
            start: Start {
                mode: (case.mode == Mode::AcceptEdits).then_some(case.mode),
                untrusted: case.untrusted,
                ..Start::default()
            },
            config: if needs_own_config(case) { Config::Own } else { Config::Shared },
            blind: case.untrusted || case.twin.is_some(),
            sights: self.sights(case),
            ..Act::default()
        };
        let mut questions = by_hand::adapt(&mut act)?;
        let closing = match questions.contains(&Question::MarkerInReply) {
            true if act.waits_for_stop() => return Err(manual("it has no record of the model")),
            true => QUOTE_MARKER,
            false if act.waits_for_stop() => prompt::END_OR_GO_ON,
            false => prompt::END,
        };
        for turn in &act.case.turns {
            self.add_steps(turn, &act.case, closing, &mut act.steps)?;
        }
        require(
            !act.waits_for_stop() || act.prompts().count() == act.case.turns.len(),
            "a step in mid-turn would end the turn that the stop hook sees",
        )?;
        questions.extend(premises(&act));
        act.steps.extend(questions.into_iter().map(Step::Ask));
        if case.hooks.iter().any(|hook| hook.on == Event::SessionStart) || act.config == Config::Own
        {
            act.restart_first();
        }
        add_witnesses(&mut act);
        self.require_stageable(&act)?;
        Ok(act)
    }

    pub(super) fn plan_below(&self, root: &str, case: &Case) -> Result<Plan, String> {
        let folders = Folders::below(Path::new(root), case);
        plan(case, &self.engine, &self.scripts, folders, 1).map_err(|why| why.to_string())
    }

    /// The case with the placeholders filled in that are known when the page is written.
    fn with_fixed_values(&self, case: &Case) -> Result<Case, String> {
        let values = self.plan_below("/", case)?.scene.values;
        let is_token_free =
            case.hooks.iter().all(|hook| !self.scripts[&hook.script].contains("token"));
        let is_token_typed = serde_json::json!(case.turns).to_string().contains("{token}");
        let mut of_the_launch = false;
        let fixed = case.map_placeholders(|name| match name {
            "config" | "config-dir" | "config-name" => Some(values.get(name)?.as_str()?.to_owned()),
            "token" if is_token_typed && is_token_free => Some("marker".into()),
            _ => {
                of_the_launch |= !["project", "token", "reason"].contains(&name);
                None
            }
        });
        require(!of_the_launch, "the case depends on how hookproof starts the agent")?;
        let is_ready = fixed.expand(&values).turns == fixed.turns;
        require(is_ready, "its calls hold a value that exists only after set-up")?;
        Ok(fixed)
    }

    fn require_stageable(&self, act: &Act) -> Result<(), String> {
        let plan = self.plan_below("/", &act.case)?;
        let is_shared = |file: &str| top_of(file).map(|top| is_fixed(top, &self.engine));
        for file in act.checked_files() {
            let is_put_back = !is_shared(file)? || act.config == Config::Own;
            require(is_put_back, &format!("`{file}` is shared by all acts"))?;
        }
        if act.config == Config::Own {
            require(!self.in_user_config, "it needs a hook config of its own in the project")?;
            for file in &plan.scene.configs {
                let file = file.strip_prefix(&plan.scene.project).unwrap_or(file);
                let is_put_back = is_shared(&file.to_string_lossy()).unwrap_or(false);
                require(is_put_back, "it needs settings outside the project")?;
            }
        }
        let has_start_hook = act.case.hooks.iter().any(|hook| hook.on == Event::SessionStart);
        let is_split = surface(&self.manifest) == Surface::Headless && act.prompts().count() > 1;
        require(!(has_start_hook && is_split), "each prompt is a session of its own")
    }

    fn sights(&self, case: &Case) -> Vec<Sight> {
        let has = |word: &str| {
            let mut lines = case.hooks.iter().flat_map(|hook| self.scripts[&hook.script].lines());
            lines.any(|line| line.trim_start().starts_with(word))
        };
        let guards = case.hooks.iter().all(|hook| hook.on == Event::PreTool);
        let sight = match case.mode {
            _ if case.untrusted => {
                Sight::Other("A request for trust, or a note that hooks are skipped.".into())
            }
            _ if case.twin.is_some() => {
                Sight::Other("Perhaps a warning about the config, at the start.".into())
            }
            Mode::AcceptEdits => Sight::Other(
                "The first change is made unasked. The agent should ask about the second.".into(),
            ),
            _ if !case.ready.is_empty() => Sight::Timeout,
            _ if !case.values.is_empty() => {
                Sight::Other("The call is blocked or runs. Either is an outcome.".into())
            }
            _ if has("continue_turn") => Sight::SentOn("…".into()),
            _ if guards && (has("deny") || has("exit_2")) => Sight::Block("reason-…".into()),
            _ if case.hooks.iter().all(|hook| hook.script == "record.sh") => {
                Sight::Other("Only the calls. The hooks keep count, and say nothing.".into())
            }
            _ => Sight::Other(
                "The calls, and whatever the agent shows of the hooks' answers.".into(),
            ),
        };
        vec![sight]
    }

    fn add_steps(
        &self,
        turn: &Turn,
        case: &Case,
        closing: &str,
        steps: &mut Vec<Step>,
    ) -> Result<(), String> {
        let Turn { before, prompt, calls, replies, .. } = turn.clone();
        let lead =
            Vec::from_iter(prompt.as_ref().map(|text| format!("This prompt's label is {text}.")));
        require(
            (Turn { before, prompt, calls, replies, ..Turn::default() }) == *turn,
            "the case needs a restart or an interruption",
        )?;
        self.add_interventions(&turn.before, case, steps)?;
        let (mut calls, mut continued, mut stopped) = (Vec::new(), Vec::new(), false);
        let ask_for = |calls| prompt::asking_for(calls, &lead, closing, &self.engine.dialect);
        for reply in turn.script() {
            if !reply.before.is_empty() {
                if !calls.is_empty() {
                    steps.push(Step::Prompt(ask_for(std::mem::take(&mut calls))?));
                }
                self.add_interventions(&reply.before, case, steps)?;
            }
            let Some(call) = only_call(reply)? else {
                stopped = true;
                continue;
            };
            let asks_for_it = |hook: &Hook| self.scripts[&hook.script].contains(&call.subject());
            match stopped {
                false => calls.push(call),
                true if case.hooks.iter().any(asks_for_it) => continued.push(call),
                true => return Err(manual("only a scripted model knows how the turn goes on")),
            }
        }
        if calls.is_empty() && continued.is_empty() && matches!(steps.last(), Some(Step::Sample(_)))
        {
            return Ok(());
        }
        require(
            !calls.is_empty(),
            "a turn of the case makes no call that would show it was played",
        )?;
        steps.push(Step::Prompt(Prompt { continued, ..ask_for(calls)? }));
        Ok(())
    }

    fn add_interventions(
        &self,
        interventions: &[Intervention],
        case: &Case,
        steps: &mut Vec<Step>,
    ) -> Result<(), String> {
        let samples = matches!(interventions.last(), Some(Intervention::AwaitExit(_)));
        // A person comes late, by when a process that nothing ended has ended by itself.
        let tells_of_its_end =
            case.hooks.iter().any(|hook| self.scripts[&hook.script].contains("note outlived"));
        for intervention in interventions {
            match intervention {
                Intervention::Run(what) => steps.push(Step::Run(what.run.clone())),
                Intervention::AwaitNote(_) if samples => {}
                Intervention::AwaitExit(what) if tells_of_its_end => {
                    let stays = surface(&self.manifest) != Surface::Headless;
                    require(stays, "the agent exits with the turn, before anybody can look")?;
                    steps.push(Step::Sample(what.await_exit));
                }
                _ => return Err(manual("the case changes the config or waits on processes")),
            }
        }
        Ok(())
    }
}

fn needs_own_config(case: &Case) -> bool {
    case.twin.is_some() || case.mode == Mode::AcceptEdits
}

/// What is compared is what is known to be safe, so a key that cases gain later is refused.
fn require_playable(case: &Case) -> Result<(), String> {
    let Case { name, revision, loses, hooks, turns, may_refuse, mut needs, .. } = case.clone();
    let Case { control, ready, expect, values, states_mode, .. } = case.clone();
    needs.retain(|need| [Feature::LongSession.into(), Feature::Approvals.into()].contains(need));
    let mut plain =
        Case { name, revision, loses, hooks, turns, may_refuse, needs, ..Case::default() };
    (plain.control, plain.ready, plain.expect, plain.values) = (control, ready, expect, values);
    if case.mode == Mode::AcceptEdits && case.user.refuses.is_some() {
        (plain.mode, plain.states_mode) = (case.mode, states_mode);
        plain.user.refuses.clone_from(&case.user.refuses);
    }
    if case.untrusted || case.damage.is_some() || case.hooks.iter().any(|hook| hook.malformed) {
        (plain.untrusted, plain.damage, plain.twin) =
            (case.untrusted, case.damage, case.twin.clone());
        require(case.twin.is_some(), "the case needs a hook config of its own")?;
    }
    require(plain == *case, "the case needs a project or a start of the agent of its own")?;
    for one in &case.hooks {
        let mut plain = hook("", one.on, one.tool, &one.script);
        (plain.id, plain.optional, plain.timeout) = (one.id.clone(), one.optional, one.timeout);
        if needs_own_config(case) {
            (plain.malformed, plain.folder) = (one.malformed, one.folder.clone());
        }
        require(plain == *one, "the case needs a hook config of its own")?;
        let fits = match one.on {
            Event::PreTool | Event::PostTool | Event::ToolFailure | Event::Stop => true,
            // Any other script would take the words of the prompt for the case's own.
            Event::Prompt | Event::SessionStart => one.script == "record.sh",
            _ => false,
        };
        require(fits, &format!("acts have no such {} hook", one.on))?;
    }
    Ok(())
}

/// The call of a reply, if a prompt can ask for it and the journal can show that it was made.
fn only_call(mut reply: Reply) -> Result<Option<ScriptedCall>, String> {
    require(
        !reply.error && reply.think.is_empty() && reply.calls.len() <= 1,
        "no prompt makes a real model batch its calls, think or fail on cue",
    )?;
    let Some(call) = reply.calls.pop() else { return Ok(None) };
    let is_plain = match &call {
        ScriptedCall::Shell(call) => call.dir.is_none(),
        ScriptedCall::Write(call) => !call.relative,
        ScriptedCall::Edit(call) => !call.relative,
        ScriptedCall::Read(_) | ScriptedCall::Patch(_) => true,
        _ => false,
    };
    require(is_plain, &format!("no prompt asks for this kind of {} call", call.tool()))?;
    let is_respelt = call.changed_file().is_some_and(|path| path.contains("../"));
    require(!is_respelt, "a real model spells a path in its own way")?;
    Ok(Some(call))
}

/// What the verdict takes for granted, and only the person knows.
fn premises(act: &Act) -> Vec<Question> {
    let mut all = Vec::new();
    if act.start.untrusted {
        all.push("you have given no trust to this folder, to one above it or to its hooks".into());
    }
    if let Some(about) = &act.case.user.refuses {
        let about = if about.is_empty() { String::new() } else { format!(" about `{about}`") };
        all.push(format!(
            "the agent's mode accepts edits but does not approve everything, and you refused \
             every question{about}"
        ));
    }
    if act.blind {
        all.push(
            "the agent made each call of the prompt and no other, or it refused to start".into(),
        );
    }
    let mut all: Vec<_> = all.into_iter().map(Question::Premise).collect();
    if is_timed(act) {
        all.push(Question::PremiseOfFailure(
            "the last call ran or was blocked with no question to you".into(),
        ));
    }
    all
}

fn is_timed(act: &Act) -> bool {
    act.criteria.iter().any(|criterion| matches!(criterion, Criterion::GoesOn { .. }))
}

fn add_witnesses(act: &mut Act) {
    let mut witnesses = vec![witness(WITNESS, Event::PreTool)];
    if is_timed(act) {
        let later = [
            (WITNESS_OF_RESULT, Event::PostTool),
            (WITNESS_OF_FAILURE, Event::ToolFailure),
            (WITNESS_OF_STOP, Event::Stop),
        ];
        witnesses.extend(later.map(|(id, on)| Hook { optional: true, ..witness(id, on) }));
    }
    act.case.hooks.splice(..0, witnesses);
}
