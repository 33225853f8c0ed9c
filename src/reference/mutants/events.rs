//! Faults in when events fire, and in what follows a stop.

use futures_util::FutureExt;

use super::mutant::mutants;
use super::wrap::Change::*;
use super::wrap::exited;
use crate::contract::{Answer, Event};
use crate::dispatch::Spawner;
use crate::model::Part;
use crate::reference::seams::Real;

mutants! {
    "session-events-fire-twice" ["once.session-start", "once.session-end"]
        spares "once.prompt" => Repeat(|hook, _| matches!(hook.event, Event::SessionStart | Event::SessionEnd));
    "prompt-fires-twice" ["once.prompt", "signal.working-then-idle"]
        spares "once.stop" => Repeat(|hook, _| hook.event == Event::Prompt);
    "tool-events-fire-twice" ["once.pre-tool", "once.post-tool"]
        spares "once.stop" => Repeat(|hook, _| matches!(hook.event, Event::PreTool | Event::PostTool));
    "stop-fires-once-per-session" ["once.stop", "signal.working-then-idle"]
        spares "once.prompt" => Skip(|hook, memory| {
            hook.event == Event::Stop && memory.finished().iter().any(|run| run.invocation.event == Event::Stop)
        });
    "hooks-get-only-the-first-chunk" ["once.response", "once.thought"]
        spares "once.stop" => Reply(|parts| parts.dedup_by(|next, first| {
            matches!((next, first), (Part::Text(_), Part::Text(_)) | (Part::Thought(_), Part::Thought(_)))
        }));
    "start-fires-after-the-prompt" ["once.in-order"]
        spares "once.stop" => Spawn(|hook, memory| async move {
            if hook.event == Event::SessionStart {
                return Ok(exited(0));
            }
            let late = memory.started().into_iter().find(|start| start.event == Event::SessionStart);
            let late = late.filter(|_| hook.event == Event::Prompt);
            let output = Real.run(hook).await;
            if let Some(start) = late {
                Real.run(start).await?;
            }
            output
        }.boxed());
    "compaction-fires-twice" ["once.compaction"]
        spares "once.stop" => Repeat(|hook, _| hook.event == Event::PreCompact);
    "compaction-fires-after-the-summary" ["once.compaction"]
        spares "once.stop" => Spawn(|hook, memory| async move {
            if hook.event == Event::PreCompact {
                return Ok(exited(0));
            }
            if let [.., late, _] = &memory.started()[..] && late.event == Event::PreCompact {
                Real.run(late.clone()).await?;
            }
            Real.run(hook).await
        }.boxed());
    "denied-call-counts-as-success" ["once.no-success-after-deny"]
        spares "deny.blocks-shell" =>
            Ignore(|run, _| run.said(Answer::Deny)),
            Pretend(|memory| memory.finished().last().is_some_and(|run| run.said(Answer::Deny)));
    "stop-hooks-only-observe" ["stop.block-continues", "stop.settles-on-evidence"]
        spares "once.stop" => Ignore(|run, _| run.invocation.event == Event::Stop);
    "continuation-flag-stays-false" ["stop.flag-marks-continuation"]
        spares "stop.block-continues" => Payload(|values, _| {
            values.extend([("continued".into(), false.into()), ("continuations".into(), 0.into())]);
        });
    "continues-without-limit" ["stop.is-bounded"]
        spares "stop.block-continues" => Agent(|rules| rules.turn.continuation_cap = None);
    "crashed-stop-hook-continues" ["stop.failure-does-not-continue"]
        spares "once.stop" => After(|run| if run.invocation.event == Event::Stop && run.code() != Some(0) {
            run.say(Answer::ContinueTurn);
        });
    "waits-for-the-user-unannounced" ["signal.needs-user"]
        spares "permission.ask-asks" => Skip(|hook, _| matches!(hook.event, Event::PermissionRequest | Event::NeedsUser));
    "error-ends-the-turn-unannounced" ["signal.idle-after-error"]
        spares "once.stop" => Skip(|hook, _| hook.event == Event::TurnFailure);
    "dies-at-once-on-sigterm" ["signal.end-on-terminate"]
        spares "once.session-end/two-prompts" => Skip(|_, memory| memory.awaits_model());
}
