//! Puts a case's checks in terms of what a person's run records.

use super::act::{Act, Question, manual};
use super::criterion::Criterion;
use crate::contract::{
    AddedTimeCheck, Case, Check, Event, HookCheck, ModelSawCheck, OrderCheck, Turn,
};

/// The note that stands for one of the act's calls.
pub(super) const CALL: &str = "call";
const REQUEST: &str = "model:request";
const MARKER: &str = "{reason}";
const NO_RECORD: &str = "it has no record of the model's requests";

pub(super) fn require(holds: bool, why: &str) -> Result<(), String> {
    holds.then_some(()).ok_or_else(|| manual(why))
}

/// Returns the questions that take the place of checks.
pub(super) fn adapt(act: &mut Act) -> Result<Vec<Question>, String> {
    let mut questions = Vec::new();
    for check in std::mem::take(&mut act.case.expect) {
        match check {
            Check::UserSaw(saw) if saw.user_saw == MARKER => {
                questions.push(Question::MarkerOnScreen)
            }
            Check::ModelSaw(saw) if is_about_a_result(&saw) => {
                questions.push(Question::MarkerInReply)
            }
            Check::AddedTime(time) => act.criteria.push(time_limit(&time, &act.case)?),
            // With one way to hold gone, its failure shows nothing.
            Check::Any(mut any) if act.blind && any.any.iter().any(is_result) => {
                any.any.retain(|one| !is_result(one));
                act.case.control.push(Check::Any(any));
            }
            other => act.case.expect.push(other),
        }
    }
    let turns = act.case.turns.clone();
    act.case.expect.iter_mut().try_for_each(|check| order_by_calls(check, &turns))?;
    for check in act.case.checks() {
        match check {
            Check::File(_) | Check::Any(_) | Check::None(_) | Check::Processes(_) => {}
            Check::Hook(check) => require_own_words(check, &act.case)?,
            Check::Order(check) if check.order.iter().any(|name| name == REQUEST) => {
                return Err(manual(NO_RECORD));
            }
            Check::Order(check) if !check.order.iter().any(|name| name == "answer") => {}
            Check::UserSaw(_) | Check::UserAsked(_) if act.blind => {
                questions.push(Question::Warning)
            }
            Check::Order(_) | Check::UserSaw(_) | Check::UserAsked(_) => {
                return Err(manual("it has no record of what the user is shown or asked"));
            }
            Check::Served(_) => return Err(manual("it serves no pages")),
            _ => return Err(manual(NO_RECORD)),
        }
    }
    questions.dedup();
    Ok(questions)
}

fn is_result(check: &Check) -> bool {
    matches!(check, Check::ResultFor(_))
}

/// A model repeats what a call's result says. It may keep other text to itself.
fn is_about_a_result(saw: &ModelSawCheck) -> bool {
    saw.model_saw == MARKER && saw.after.is_some() && saw.times.is_none()
}

fn time_limit(check: &AddedTimeCheck, case: &Case) -> Result<Criterion, String> {
    let hanging = case.hooks.iter().find(|hook| hook.timeout.is_some() && !case.ready.is_empty());
    match hanging.filter(|hook| [Event::PreTool, Event::PostTool].contains(&hook.on)) {
        Some(hook) if check.beside.is_some() => Ok(Criterion::GoesOn {
            hook: hook.id(),
            about: check.added_time.clone(),
            under: check.under,
            after_the_call: hook.on == Event::PostTool,
        }),
        _ => Err(manual("a real model's own time would hide the hook's")),
    }
}

/// In an order that names every request, the call that a request leads to takes its place.
fn order_by_calls(check: &mut Check, turns: &[Turn]) -> Result<(), String> {
    match check {
        Check::Any(any) => any.any.iter_mut().try_for_each(|one| order_by_calls(one, turns)),
        Check::Order(OrderCheck { order }) if order.iter().any(|name| name == REQUEST) => {
            let leads_to_call =
                turns.iter().flat_map(|turn| turn.calls.iter().map(|_| true).chain([false]));
            let leads_to_call: Vec<bool> = leads_to_call.collect();
            let requests = order.iter().filter(|name| *name == REQUEST).count();
            let is_plain = turns.iter().all(|turn| turn.replies.is_empty());
            // Nothing says which of two hooks on one call starts first.
            let is_about_turns = order
                .iter()
                .all(|name| [REQUEST, "prompt", "stop", "session-start"].contains(&name.as_str()));
            require(is_plain && is_about_turns && requests == leads_to_call.len(), NO_RECORD)?;
            let mut leads_to_call = leads_to_call.into_iter();
            order.retain(|name| name != REQUEST || leads_to_call.next() == Some(true));
            order
                .iter_mut()
                .filter(|name| *name == REQUEST)
                .for_each(|name| *name = format!("note:{CALL}"));
            Ok(())
        }
        _ => Ok(()),
    }
}

/// A pasted prompt says more than the case's, so a hook on it can only be counted.
fn require_own_words(check: &HookCheck, case: &Case) -> Result<(), String> {
    let mut concerned =
        case.hooks.iter().filter(|hook| check.hook == "*" || hook.id() == check.hook);
    if !concerned.any(|hook| [Event::Prompt, Event::SessionStart].contains(&hook.on)) {
        return Ok(());
    }
    let is_label = |text: &String| case.turns.iter().any(|turn| turn.prompt.as_ref() == Some(text));
    let with = check.with.clone().filter(is_label);
    let counting =
        HookCheck { hook: check.hook.clone(), with, times: check.times, ..HookCheck::default() };
    require(*check == counting, "its prompts and its start are not the case's own")
}
