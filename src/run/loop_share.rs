//! Which cases the loop round a dispatcher would decide, going by what each case uses.
//!
//! The dispatcher loads configs, picks hooks, runs them, and reads and merges their answers. The
//! loop decides when events fire, what their payloads hold, and all about tools, modes and
//! sessions. Only what is listed here as the dispatcher's is played. Cases and checks are taken
//! apart field by field, so a new field does not compile until it has been given to one side.

use std::collections::BTreeSet;
use std::path::Path;

use super::bind::{Bindings, Unsupported};
use super::script::commands;
use super::settings::Scripts;
use crate::contract::template::as_text;
use crate::contract::{
    Answer, Capability, Case, Check, Event, Hook, HookCheck, Intervention, Listed, Mode,
    ModelSawCheck, Reply, Scope, Tool, Turn, UserScript,
};
use crate::dialect::{Dialect, Reach};
use crate::engine::Description;

/// The features that a dispatcher can declare.
const OF_A_DISPATCHER: [&str; 12] = [
    "background-hooks",
    "hook-arguments",
    "hook-dirs",
    "hook-filters",
    "http-hooks",
    "local-hooks",
    "managed-hooks",
    "notices",
    "plugins",
    "prompt-hooks",
    "reload",
    "trust",
];

/// The features that the loop brings, so that a dispatcher's decisions can be seen.
const OF_THE_LOOP: [&str; 3] = ["approvals", "long-session", "write"];

/// The events that the loop fires, each with the answers that it can carry out in only one way.
const RELAYED: [(Event, &[Answer]); 6] = [
    (Event::SessionStart, &[Answer::AddContext, Answer::SetVariable]),
    (Event::Prompt, &[Answer::Deny, Answer::AddContext]),
    (
        Event::PreTool,
        &[Answer::Allow, Answer::Ask, Answer::Deny, Answer::Rewrite, Answer::AddContext],
    ),
    (Event::PostTool, &[Answer::AddContext]),
    (Event::Stop, &[Answer::ContinueTurn]),
    (Event::SessionEnd, &[]),
];

/// What a dispatcher and the loop round it offer together.
pub(crate) fn inside_our_loop(mut dispatcher: Description) -> Description {
    dispatcher.features.retain(|feature| OF_A_DISPATCHER.contains(&feature.name()));
    dispatcher.features.extend(Capability::all().filter(|one| OF_THE_LOOP.contains(&one.name())));
    dispatcher
}

/// Refuses a case that the loop would decide. `needs` holds the features that it uses.
pub(super) fn check(
    case: &Case,
    needs: &BTreeSet<Capability>,
    dialect: &Dialect,
    scripts: &Scripts,
) -> Result<(), Unsupported> {
    let is_offered = |name| OF_A_DISPATCHER.contains(&name) || OF_THE_LOOP.contains(&name);
    if let Some(feature) = needs.iter().find(|feature| !is_offered(feature.name())) {
        return Err(loop_decides(&format!("a case about {}", feature.entry().phrase)));
    }
    check_setting(case)?;
    case.turns.iter().try_for_each(check_turn)?;
    let mut answers = BTreeSet::new();
    for hook in &case.hooks {
        let words = scripts.get(&hook.script).map_or_else(BTreeSet::new, |script| commands(script));
        let given = answers_in(&words, hook.on);
        check_hook(hook, &given, dialect)?;
        // With a limit in its entry, the case is about that limit.
        let is_last = [Event::Stop, Event::SessionEnd].contains(&hook.on);
        let is_slow = words.contains("sleep") && hook.timeout.is_none();
        refuse_if(is_last && is_slow, "whether the agent waits for its last hooks")?;
        answers.extend(given);
    }
    refuse_if(
        !answers.is_empty() && is_about_the_tool(case),
        "whether other tools meet the hooks",
    )?;
    // What a `varies` case expects only shows that it was played, and its values are the result.
    let mut deciding = if case.values.is_empty() { vec![&case.expect] } else { Vec::new() };
    deciding.extend(case.values.values());
    deciding.into_iter().flatten().try_for_each(|one| check_claim(one, case, false))
}

/// Where a vendor has two events for one of ours, the loop fires both and merges the decisions.
pub(super) fn check_bindings(case: &Case, bindings: &Bindings) -> Result<(), Unsupported> {
    let own = case.hooks.iter().filter(|hook| hook.dialect.is_none());
    let bound: BTreeSet<_> =
        own.filter_map(|hook| Some((hook.on, &bindings.get(&hook.label())?.event))).collect();
    let events: BTreeSet<_> = bound.iter().map(|(event, _)| event).collect();
    refuse_if(bound.len() > events.len(), "how the answers to two events for one call add up")
}

fn loop_decides(what: &str) -> Unsupported {
    Unsupported(format!("hookproof's own loop, and not the dispatcher, would decide {what}"))
}

fn refuse_if(is_the_loops: bool, what: &str) -> Result<(), Unsupported> {
    if is_the_loops { Err(loop_decides(what)) } else { Ok(()) }
}

fn check_setting(case: &Case) -> Result<(), Unsupported> {
    #[rustfmt::skip]
    let Case {
        project, user_project, mode, states_mode, user, pre_approved, deny_rules, session_id,
        // These say where configs lie, and what is done to them.
        folder: _, worktree: _, links: _, start_in: _, untrusted: _, hook_dirs: _, damage: _,
        // These are looked at elsewhere, or decide nothing.
        needs: _, hooks: _, turns: _, twin: _, twins: _, control: _, ready: _, expect: _, values: _,
        may_refuse: _, name: _, revision: _, loses: _, across: _,
    } = case;
    // A user who refuses only shows whether the dispatcher has said `ask`.
    let UserScript { refuses: _, absent, says, edits, waits_for } = user;
    let has_hooks_of_its_own = project.as_ref().is_some_and(|name| name != "basic");
    refuse_if(has_hooks_of_its_own || user_project.is_some(), "how a whole project fares")?;
    refuse_if(
        *mode != Mode::ApproveAll || *states_mode || *pre_approved || !deny_rules.is_empty(),
        "how hooks and the user's permissions go together",
    )?;
    refuse_if(
        *absent || says.is_some() || !edits.is_empty() || waits_for.is_some(),
        "how the user is asked",
    )?;
    refuse_if(session_id.is_some(), "a session's id")
}

/// Tools, restarts and interrupts each need a feature, which `check` has looked at.
fn check_turn(turn: &Turn) -> Result<(), Unsupported> {
    #[rustfmt::skip]
    let Turn {
        replies,
        // Only a user's test has these, and that is refused as a whole project.
        files: _, scene: _,
        restart: _, prompt: _, calls: _, before: _, on_note: _, after: _,
    } = turn;
    for Reply { calls, error, before: _, think: _, say: _ } in replies {
        refuse_if(calls.len() > 1, "what becomes of several calls in one reply")?;
        refuse_if(*error, "what follows an error of the model")?;
    }
    turn.interventions().try_for_each(|what| match what {
        Intervention::Interrupt(_) | Intervention::Steer(_) => {
            Err(loop_decides("what a user does in mid-turn"))
        }
        Intervention::Run(_)
        | Intervention::Config(_)
        | Intervention::AwaitNote(_)
        | Intervention::Observe(_)
        | Intervention::AwaitExit(_) => Ok(()),
    })
}

/// The answers for the agent among a script's commands. A notice goes straight to the user.
fn answers_in(words: &BTreeSet<String>, on: Event) -> BTreeSet<Answer> {
    let mut answers: BTreeSet<Answer> =
        Answer::ALL.into_iter().filter(|answer| words.contains(&answer.function())).collect();
    if words.contains("exit_2") {
        answers.insert(if on == Event::Stop { Answer::ContinueTurn } else { Answer::Deny });
    }
    answers.retain(|answer| ![Answer::Abstain, Answer::Notice].contains(answer));
    answers
}

fn check_hook(hook: &Hook, given: &BTreeSet<Answer>, dialect: &Dialect) -> Result<(), Unsupported> {
    let Some((_, relayed)) = RELAYED.iter().find(|(event, _)| *event == hook.on) else {
        return refuse_if(!hook.optional, &format!("when the {} event fires", hook.on));
    };
    if let Some(answer) = given.iter().find(|answer| !relayed.contains(answer)) {
        return Err(loop_decides(&format!("what `{answer}` does on the {} event", hook.on)));
    }
    let reaches_hooks = dialect.spec.variables.reach == Some(Reach::Hooks);
    refuse_if(
        given.contains(&Answer::SetVariable) && !reaches_hooks,
        "what the shell tool is given",
    )
}

/// Whether a case writes a file for no other reason than to try that tool. A matcher needs a
/// second tool, and so does an input that is too large for a command.
fn is_about_the_tool(case: &Case) -> bool {
    let mut calls = case.turns.iter().flat_map(Turn::all_calls);
    calls.any(|call| call.tool() != Tool::Shell)
        && case.hooks.iter().all(|hook| hook.matcher.is_none())
        && !case.placeholders().iter().any(|name| name.starts_with("fill:"))
}

/// Refuses a check that the loop's own choices make true or false.
fn check_claim(check: &Check, case: &Case, negated: bool) -> Result<(), Unsupported> {
    match check {
        Check::Any(any) => any.any.iter().try_for_each(|one| check_claim(one, case, negated)),
        Check::None(none) => none.none.iter().try_for_each(|one| check_claim(one, case, !negated)),
        Check::Hook(runs) => check_runs(runs, case),
        Check::ModelSaw(ModelSawCheck { model_saw, since, times, after: _ }) => {
            refuse_if(since.is_some(), "when the model is called")?;
            let is_absent = negated != (*times == Some(0));
            refuse_if(is_absent && model_saw.contains("{reason}"), "who is told a hook's reason")
        }
        Check::UserSaw(saw) => {
            refuse_if(saw.user_saw.contains("{reason}"), "who is told a hook's reason")
        }
        Check::Order(_) => Err(loop_decides("the order of events")),
        Check::Requests(_) => Err(loop_decides("how often the model is called")),
        Check::ResultFor(_) => Err(loop_decides("what result a call gets")),
        Check::Test(_) => Err(loop_decides("how a whole project fares")),
        Check::File(_)
        | Check::UserAsked(_)
        | Check::Served(_)
        | Check::Processes(_)
        | Check::AddedTime(_) => Ok(()),
    }
}

fn check_runs(check: &HookCheck, case: &Case) -> Result<(), Unsupported> {
    #[rustfmt::skip]
    let HookCheck {
        with, times, documented, field,
        // These are about a hook's process, or compare one of the above.
        hook: _, noted: _, variable: _, equals: _, contains: _, equals_file: _, values: _, distinct: _,
    } = check;
    let reads_payload = documented.is_some() || field.as_ref().is_some_and(|name| name != "pwd");
    // A text of the script only says which event is meant.
    let searches_payload = with.as_ref().is_some_and(|text| !is_in_script(text, case));
    refuse_if(reads_payload || searches_payload, "what a payload holds")?;
    refuse_if(times.is_some() && !is_about_config(case), "how often an event fires")
}

fn is_in_script(text: &str, case: &Case) -> bool {
    let calls = case.turns.iter().flat_map(Turn::all_calls);
    let mut arguments =
        calls.flat_map(|call| call.clone().into_call(Path::new(""), "").values().into_values());
    case.turns.iter().any(|turn| turn.prompt().contains(text))
        || arguments.any(|argument| as_text(&argument).contains(text))
}

/// Whether the configs are such that loading and matching decide how often a hook runs.
fn is_about_config(case: &Case) -> bool {
    let mut interventions = case.turns.iter().flat_map(Turn::interventions);
    case.damage.is_some()
        || case.untrusted
        || !case.links.is_empty()
        || case.hooks.iter().any(is_listed_unusually)
        || interventions.any(|what| matches!(what, Intervention::Config(_)))
}

fn is_listed_unusually(hook: &Hook) -> bool {
    hook.matcher.is_some()
        || hook.entry.filter.is_some()
        || hook.scope != Scope::Project
        || hook.listed != Listed::Always
        || hook.dialect.is_some()
}
