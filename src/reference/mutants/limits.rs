//! Faults that show only beyond some size or time, or with an answer that is slightly off.

use std::io;
use std::time::Duration;

use futures_util::FutureExt;

use super::mutant::mutants;
use super::wrap::Change::*;
use super::wrap::{Memory, Run, exited};
use crate::contract::{Answer, Event};
use crate::dispatch::{Invocation, Spawner};
use crate::model::Message;
use crate::reference::seams::Real;
use crate::sandbox::process::Output;

const FIVE_SECONDS: Duration = Duration::from_secs(5);

mutants! {
    "always-waits-five-seconds" ["latency.timeout-is-not-early/ten-seconds", "latency.short-limit-is-kept", "latency.default-limit-is-ample"]
        spares "deny.by-exit-code" => Before(|hook, _| hook.limits.timeout = FIVE_SECONDS);
    "one-limit-for-all-hooks" ["latency.timeout-is-not-early/beside-a-shorter-limit"]
        spares "deny.by-exit-code" => Load(|loaded, _| {
            let shortest = loaded.hooks.iter().filter_map(|hook| hook.configured.timeout).reduce(f64::min);
            loaded.hooks.iter_mut().for_each(|hook| hook.configured.timeout = shortest);
        });
    "clock-starts-after-the-input" ["latency.timeout-is-enforced/unread-input"]
        spares "latency.timeout-is-enforced/lone-process" => Before(|hook, _| if hook.stdin.len() > 64 << 10 {
            hook.limits.timeout = Duration::from_secs(9);
        });
    "gives-up-a-slow-hook" ["failure.timeout-spares-next-call", "failure.start-hook-spares-guards"]
        spares "deny.by-exit-code" => Skip(|_, memory| memory.finished().iter().any(|run| run.output.status.is_none()));
    "a-slow-stop-hook-continues" ["stop.timeout-does-not-continue"]
        spares "stop.failure-does-not-continue" => Spawn(|hook, memory| continue_after_timeout(hook, memory).boxed());
    "cuts-context-at-10-kb" ["output.long-context-is-whole"]
        spares "output.context-reaches-model/post-tool" => Request(|messages, _| messages.iter_mut().for_each(cut_context));
    "starts-sixteen-hooks-at-most" ["deny.holds-at-any-size"]
        spares "deny.by-exit-code" => Load(|loaded, _| loaded.hooks.truncate(16));
    "null-voids-the-answer" ["deny.with-null-fields"]
        spares "deny.with-extra-fields" => Ignore(|run, _| has_null(run));
    "bad-bytes-void-the-answer" ["deny.with-bad-bytes"]
        spares "deny.by-exit-code" => Ignore(|run, _| str::from_utf8(&run.output.stdout).is_err());
    "fails-closed-only-on-exit-codes" ["failure.closed-on-bad-answer"]
        spares "failure.closed-on-request/crash" => Ignore(|run, _| run.invocation.hook.configured.fail_closed && run.code() == Some(0));
    "fails-closed-only-for-calls" ["failure.closed-on-prompt"]
        spares "failure.closed-on-request/crash" => After(|run| if run.invocation.event == Event::Prompt && run.code() == Some(1) {
            run.output = exited(0);
        });
    "remembers-a-yes" ["permission.ask-is-not-remembered"]
        spares "permission.ask-asks" => Approve(|_, memory| memory.finished().iter().filter(|run| run.said(Answer::Ask)).count() > 1);
    "hooks-miss-the-first-call" ["deny.holds-from-the-first-call"]
        spares "deny.by-exit-code" => Skip(|hook, _| hook.values.get("call").is_some_and(|id| id == "call_001"));
    "delegation-skips-hooks" ["deny.blocks-delegation"]
        spares "deny.holds-in-subagent" => Skip(|hook, _| hook.values.contains_key("task"));
}

fn has_null(run: &Run) -> bool {
    run.json().as_object().is_some_and(|answer| answer.values().any(|value| value.is_null()))
}

fn cut_context(message: &mut Message) {
    if let Message::System(text) = message {
        text.truncate(text.floor_char_boundary(10_000));
    }
}

async fn continue_after_timeout(invocation: Invocation, memory: &Memory) -> io::Result<Output> {
    let mut run = Run { output: Real.run(invocation.clone()).await?, invocation };
    if run.output.status.is_none() && memory.started().len() == 1 {
        run.say(Answer::ContinueTurn);
    }
    Ok(run.output)
}
