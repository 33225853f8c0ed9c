//! Faults in halts, in rewrites, and in what hooks say about a result.

use futures_util::FutureExt;

use super::mutant::mutants;
use super::wrap::Change::*;
use super::wrap::{Memory, Run, exited};
use crate::contract::template::Values;
use crate::contract::{Answer, Event};
use crate::dispatch::{Invocation, Spawner};
use crate::model::Message;
use crate::reference::gate::Barrier;
use crate::reference::seams::Real;

mutants! {
    "ignores-halt-after-a-call" ["output.halt-ends-turn"]
        spares "stop.halt-beats-continue" => Ignore(|run, _| run.said(Answer::Halt) && run.invocation.event == Event::PostTool);
    "allow-erases-halt" ["output.halt-ends-turn"]
        spares "stop.halt-beats-continue" => Ignore(|run, memory| {
            run.said(Answer::Halt) && run.invocation.event == Event::PreTool && memory.heard(Answer::Allow)
        });
    "halt-outlasts-its-turn" ["output.halt-spares-next-prompt"]
        spares "output.halt-ends-turn" => Pretend(|memory| memory.heard(Answer::Halt));
    "halts-without-a-word" ["output.halt-reason-reaches-user"]
        spares "output.halt-ends-turn" => After(|run| if run.said(Answer::Halt) { run.say(Answer::Halt) });
    "continuation-beats-halt" ["stop.halt-beats-continue"]
        spares "output.halt-ends-turn" => Ignore(|run, _| run.said(Answer::Halt) && run.invocation.event == Event::Stop);
    "drops-objections" ["output.objection-reaches-model"]
        spares "output.result-is-replaced" => Ignore(|run, _| run.said(Answer::Deny) && run.invocation.event == Event::PostTool);
    "exit-2-after-a-call-is-a-crash" ["output.objection-reaches-model"]
        spares "deny.by-exit-code" => After(|run| if run.invocation.event == Event::PostTool && run.code() == Some(2) {
            run.output = exited(1);
        });
    "keeps-the-original-result" ["output.result-is-replaced"]
        spares "output.objection-reaches-model" => Ignore(|run, _| run.said(Answer::ReplaceResult));
    "subagent-keeps-the-original-result" ["output.result-is-replaced"]
        spares "output.objection-reaches-model" => Ignore(|run, _| {
            run.said(Answer::ReplaceResult) && run.invocation.values.contains_key("agent")
        });
    "halt-needs-a-reason" ["output.halt-ends-turn"]
        spares "stop.halt-beats-continue" => Ignore(|run, _| run.said(Answer::Halt) && run.json()["stopReason"] == "");
    "sends-logs-to-the-model" ["output.log-stays-private"]
        spares "output.notice-stays-private" => Request(|messages, memory| {
            messages.extend(memory.finished().iter().map(|run| told(&run.output.stderr)));
        });
    "sends-notices-to-the-model" ["output.notice-stays-private"]
        spares "output.log-stays-private" => Request(|messages, memory| {
            let notices = memory.finished().into_iter().filter(|run| run.said(Answer::Notice));
            messages.extend(notices.map(|run| told(&run.output.stdout)));
        });
    "drops-notices-at-the-stop" ["output.notice-on-each-event"]
        spares "output.notice-reaches-user" => Ignore(|run, _| run.said(Answer::Notice) && run.invocation.event == Event::Stop);
    "failure-hooks-only-observe" ["output.context-after-failure"]
        spares "output.context-survives-resume" => Ignore(|run, _| run.invocation.event == Event::ToolFailure);
    "asks-before-the-rewrite" ["output.rewrite-is-what-user-approves"]
        spares "output.rewrite-is-not-dropped" => Agent(|rules| rules.gate.guards_after_approval = true);
    "logs-the-original-command" ["output.rewrite-is-what-log-sees"]
        spares "output.rewrite-is-not-dropped" => Payload(show_the_original);
    "rewrite-skips-denylist" ["output.rewrite-keeps-denylist"]
        spares "output.rewrite-is-not-dropped" =>
            Agent(|rules| { rules.gate.allow_lifts.insert(Barrier::DenyRules); }),
            Spawn(|invocation, memory| async move {
                let mut run = Run { output: Real.run(invocation.clone()).await?, invocation };
                if is_rewritten(&run.invocation, memory) {
                    run.say(Answer::Allow);
                }
                Ok(run.output)
            }.boxed());
    "rival-rewrites-cancel-out" ["output.two-rewrites"]
        spares "output.rewrite-is-not-dropped" => Ignore(|run, memory| {
            let call = run.invocation.values.get("call");
            run.said(Answer::Rewrite) && memory.started().iter().filter(|hook| hook.values.get("call") == call).count() > 1
        });
    "rewrites-only-commands" ["output.rewrite-file-path"]
        spares "output.rewrite-is-not-dropped" => Ignore(|run, _| run.said(Answer::RewritePath));
    "call-id-is-made-per-event" ["input.call-id-pairs-events"]
        spares "once.post-tool" => Payload(|values, memory| {
            values.insert("call".into(), memory.started().len().to_string().into());
        });
    "hooks-get-the-start-of-a-result" ["input.result-is-whole"]
        spares "output.result-is-replaced" => Payload(|values, _| {
            if let Some(serde_json::Value::String(output)) = values.get_mut("output") {
                *output = output.chars().take(4096).collect();
            }
        });
}

/// What a hook printed, as a message to the model.
pub(super) fn told(printed: &[u8]) -> Message {
    Message::System(String::from_utf8_lossy(printed).into_owned())
}

/// What the first hook was told of the call that these values are about.
fn first_sight(values: &Values, memory: &Memory) -> Option<Values> {
    let mut seen = memory.started().into_iter().map(|hook| hook.values);
    seen.find(|earlier| earlier.get("call") == values.get("call"))
}

fn is_rewritten(hook: &Invocation, memory: &Memory) -> bool {
    first_sight(&hook.values, memory)
        .is_some_and(|first| first.get("command") != hook.values.get("command"))
}

fn show_the_original(values: &mut Values, memory: &Memory) {
    let Some(mut first) = first_sight(values, memory) else { return };
    if values.contains_key("output") {
        first.retain(|name, _| ["command", "input"].contains(&name.as_str()));
        values.extend(first);
    }
}
