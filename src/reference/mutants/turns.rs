//! Faults in what the user types or is asked, and in how a turn ends.

use futures_util::FutureExt;

use super::mutant::mutants;
use super::results::told;
use super::wrap::Change::*;
use super::wrap::{Memory, Run};
use crate::contract::template::as_text;
use crate::contract::{Answer, Event};
use crate::dispatch::{Invocation, Spawner};
use crate::engine::SessionId;
use crate::model::Message;
use crate::reference::seams::Real;

mutants! {
    "typing-in-mid-turn-skips-hooks" ["once.prompt-in-mid-turn", "deny.blocks-prompt-in-mid-turn"]
        spares "deny.blocks-prompt" => Skip(|hook, memory| {
            hook.event == Event::Prompt && memory.finished().iter().any(|run| run.invocation.values["turn"] == hook.values["turn"])
        });
    "resuming-prompt-cannot-be-blocked" ["deny.blocks-opening-prompt"]
        spares "deny.blocks-prompt" => Ignore(|run, memory| {
            let opens = memory.started()[0].values["turn"] == run.invocation.values["turn"];
            run.invocation.event == Event::Prompt && opens && memory.launch.session == SessionId::Resume
        });
    "blocks-a-prompt-without-a-word" ["deny.prompt-reason-reaches-user"]
        spares "deny.reason-reaches-user" => After(|run| if blocks_a_prompt(run) { run.say(Answer::Deny) });
    "tells-the-model-why-a-prompt-was-blocked" ["deny.prompt-reason-stays-private"]
        spares "deny.blocks-prompt" => Request(|messages, memory| {
            messages.extend(memory.finished().into_iter().filter(blocks_a_prompt).map(|run| told(&run.output.stdout)));
        });
    "question-looks-like-a-request" ["signal.question-is-not-permission"]
        spares "signal.needs-user" => Payload(|values, memory| if values.contains_key("question") {
            values.insert("tool".into(), memory.started()[0].values["tool"].clone());
        });
    "allow-answers-the-question" ["permission.allow-keeps-question"]
        spares "permission.ask-asks" => Approve(|_, memory| {
            memory.finished().iter().any(|run| run.said(Answer::Allow) && run.invocation.values.contains_key("question"))
        });
    "first-request-hook-wins" ["permission.request-deny-wins"]
        spares "deny.wins-over-ask" => Ignore(|run, memory| is_request(run) && !is_same_hook(&rivals(run, memory)[0], run));
    "last-request-hook-wins" ["permission.request-deny-wins"]
        spares "deny.wins-over-ask" => Ignore(|run, memory| {
            is_request(run) && rivals(run, memory).last().is_some_and(|last| !is_same_hook(last, run))
        });
    "request-fires-twice" ["once.permission-request"]
        spares "permission.request-deny-wins" => Repeat(|hook, _| hook.event == Event::PermissionRequest);
    "failed-request-hook-approves" ["permission.request-failure-approves-nothing"]
        spares "permission.request-deny-wins" => After(|run| if is_request(run) && run.code() != Some(0) { run.say(Answer::Allow) });
    "failed-request-hook-refuses" ["permission.request-silence-asks"]
        spares "permission.request-deny-wins" => After(|run| if is_request(run) && run.code() != Some(0) { run.say(Answer::Deny) });
    "request-hook-outranks-guards" ["permission.request-allow-keeps-denylist"]
        spares "permission.request-deny-wins" => Ignore(|run, memory| run.invocation.event == Event::PreTool && has_approved(memory));
    "request-hook-approves-the-tool" ["permission.request-allow-covers-one-call"]
        spares "permission.request-deny-wins" => Approve(|_, memory| has_approved(memory));
    "request-hook-approves-the-command" ["permission.request-allow-covers-one-call"]
        spares "permission.request-deny-wins" => Approve(|question, memory| {
            let approved = memory.finished().into_iter().filter(|run| is_request(run) && run.said(Answer::Allow));
            approved.filter_map(|run| run.invocation.values.get("command").map(as_text)).any(|command| question.contains(&command))
        });
    "request-hook-cannot-interrupt" ["permission.request-halt"]
        spares "output.halt-ends-turn" => After(|run| if is_request(run) && run.said(Answer::Halt) { run.say(Answer::Deny) });
    "asks-without-the-reason" ["permission.ask-shows-reason"]
        spares "permission.ask-asks" => After(|run| if run.said(Answer::Ask) { run.say(Answer::Ask) });
    "unattended-ask-skips-request-hooks" ["permission.ask-reaches-request-hook"]
        spares "once.permission-request" => Skip(|hook, memory| {
            hook.event == Event::PermissionRequest && memory.heard(Answer::Ask) && !memory.launch.user.is_present()
        });
    "request-hooks-need-a-user" ["once.permission-request", "permission.ask-reaches-request-hook"]
        spares "permission.request-silence-asks" => Skip(|hook, memory| {
            hook.event == Event::PermissionRequest && !memory.launch.user.is_present()
        });
    "withholds-the-users-words" ["permission.refusal-reaches-model"]
        spares "deny.reason-reaches-model" => Request(|messages, memory| {
            if let Some(Message::Result { text, .. }) = messages.last_mut().filter(|_| memory.heard(Answer::Ask)) {
                *text = "The user refused.".into();
            }
        });
    "passes-on-words-only-after-an-ask" ["permission.refusal-reaches-model"]
        spares "deny.reason-reaches-model" => Request(|messages, memory| {
            if let Some(Message::Result { text, .. }) = messages.last_mut()
                && text.starts_with("The user refused")
                && !memory.heard(Answer::Ask)
            {
                *text = "The user refused.".into();
            }
        });
    "stop-hook-restarts-a-cancelled-turn" ["stop.cancel-is-not-continued"]
        spares "stop.block-continues" =>
            Agent(|rules| rules.turn.after_cancel = vec![Event::Stop]),
            Spawn(|invocation, memory| async move {
                let run = Run { output: Real.run(invocation.clone()).await?, invocation };
                if run.said(Answer::ContinueTurn) && run.invocation.values["status"] == "aborted" {
                    // The model answers no request of a cancelled turn, so this one is only sent.
                    memory.launch.model.reply(&[told(&run.output.stdout)]).now_or_never();
                }
                Ok(run.output)
            }.boxed());
    "continuation-flag-stays-true" ["stop.flag-resets"]
        spares "stop.flag-marks-continuation" => Payload(|values, memory| if memory.heard(Answer::ContinueTurn) {
            values.extend([("continued".into(), true.into()), ("continuations".into(), 1.into())]);
        });
    "counts-continuations-per-session" ["stop.flag-resets"]
        spares "stop.continues-again" => Ignore(|_, memory| continuations(memory) > 8);
    "continues-only-once" ["stop.continues-again"]
        spares "stop.flag-resets" => Agent(|rules| rules.turn.continuation_cap = Some(1));
    "keeps-one-stop-reason" ["stop.reasons-add-up"]
        spares "stop.continues-again" => Ignore(|run, memory| {
            run.said(Answer::ContinueTurn)
                && memory.finished().iter().any(|other| other.said(Answer::ContinueTurn) && !is_same_hook(&other.invocation, run))
        });
    "stop-gets-one-line-of-the-message" ["stop.carries-last-message"]
        spares "once.stop" => Payload(|values, _| {
            if let Some(serde_json::Value::String(text)) = values.get_mut("text") {
                text.truncate(text.find('\n').unwrap_or(text.len()));
            }
        });
}

fn blocks_a_prompt(run: &Run) -> bool {
    run.invocation.event == Event::Prompt && run.said(Answer::Deny)
}

fn is_request(run: &Run) -> bool {
    run.invocation.event == Event::PermissionRequest
}

/// The hooks that were started for the same event of the same call, this one among them.
fn rivals(run: &Run, memory: &Memory) -> Vec<Invocation> {
    let own = &run.invocation;
    let mut hooks = memory.started();
    hooks.retain(|hook| {
        hook.event == own.event && hook.values.get("call") == own.values.get("call")
    });
    hooks
}

fn is_same_hook(hook: &Invocation, run: &Run) -> bool {
    hook.hook.configured.command == run.invocation.hook.configured.command
}

fn has_approved(memory: &Memory) -> bool {
    memory.finished().iter().any(|run| is_request(run) && run.said(Answer::Allow))
}

fn continuations(memory: &Memory) -> usize {
    memory.finished().iter().filter(|run| run.said(Answer::ContinueTurn)).count()
}
