//! Faults in subagents, and where a conversation is compacted, cleared or resumed.

use std::fs;

use super::mutant::mutants;
use super::wrap::Change::*;
use super::wrap::Memory;
use crate::contract::Event;
use crate::engine::SessionId;
use crate::model::Message;

mutants! {
    "only-the-first-subagent-stops" ["once.subagent-start-and-stop"]
        spares "output.subagent-context" => Skip(|hook, memory| {
            hook.event == Event::SubagentStop && memory.finished().iter().any(|run| run.invocation.event == hook.event)
        });
    "subagents-share-an-id" ["once.subagent-start-and-stop"]
        spares "signal.subagent-is-marked" => Payload(|values, _| {
            values.entry("agent".into()).and_modify(|id| *id = "subagent".into());
        });
    "subagent-stop-hooks-only-observe" ["stop.subagent-block-continues"]
        spares "once.subagent-start-and-stop" => Ignore(|run, _| run.invocation.event == Event::SubagentStop);
    "subagent-fires-the-turns-stop" ["once.stop-ignores-subagent"]
        spares "once.stop" => Agent(|rules| rules.turn.after_subagent.insert(0, Event::Stop));
    "subagent-start-hooks-only-observe" ["output.subagent-context"]
        spares "once.subagent-start-and-stop" => Ignore(|run, _| run.invocation.event == Event::SubagentStart);
    "nested-agent-inherits-the-session-id" ["signal.nested-agent-is-marked"]
        spares "input.session-id-is-stable" => Payload(|values, memory| {
            values.insert("session".into(), memory.started()[0].values["session"].clone());
        });
    "new-history-loses-hooks" ["deny.holds-after-compaction", "deny.holds-after-clear"]
        spares "deny.holds-after-resume" => Skip(|hook, memory| memory.has_begun_anew() && !hook.values.contains_key("agent"));
    "compaction-hooks-only-observe" ["deny.blocks-compaction"]
        spares "once.compaction" => Ignore(|run, _| run.invocation.event == Event::PreCompact);
    "no-start-after-compaction" ["output.context-after-compaction"]
        spares "once.compaction" => Agent(|rules| rules.turn.starts_after_compaction = false);
    "no-start-after-clear" ["once.start-after-clear"]
        spares "deny.holds-after-clear" => Skip(|hook, _| hook.values.get("source").is_some_and(|source| source == "clear"));
    "no-start-on-resume" ["once.start-on-resume"]
        spares "once.end-on-resume" => Skip(|hook, memory| hook.event == Event::SessionStart && is_resumed(memory));
    "resume-looks-like-a-new-session" ["input.resume-is-marked"]
        spares "once.session-start" => Payload(|values, _| {
            values.insert("source".into(), "startup".into());
        });
    "no-end-on-resume" ["once.end-on-resume"]
        spares "once.start-on-resume" => Skip(|hook, memory| hook.event == Event::SessionEnd && is_resumed(memory));
    "only-the-first-resume-is-announced" ["once.start-on-resume", "once.end-on-resume"]
        spares "once.session-start" => Skip(|hook, memory| {
            is_resumed(memory) && fs::create_dir(memory.launch.home.join(format!(".fired-{}", hook.event))).is_err()
                && matches!(hook.event, Event::SessionStart | Event::SessionEnd)
        });
    "resume-loses-context" ["output.context-survives-resume"]
        spares "deny.holds-after-resume" => Request(|messages, memory| if is_resumed(memory) {
            messages.retain(|message| !matches!(message, Message::System(_)));
        });
    "stores-a-prompt-ahead-of-its-guard" ["deny.prompt-stays-out-after-resume"]
        spares "deny.blocks-prompt" =>
            Before(|hook, memory| if hook.event == Event::Prompt && !is_resumed(memory) {
                // If this fails, the mutant survives and is reported.
                let _ = fs::write(memory.launch.home.join(LAST_PROMPT), &hook.stdin);
            }),
            Request(|messages, memory| if is_resumed(memory) {
                messages.extend(fs::read_to_string(memory.launch.home.join(LAST_PROMPT)).map(Message::User));
            });
    "resume-names-no-transcript" ["input.transcript-is-readable"]
        spares "once.stop" => Payload(|values, memory| if is_resumed(memory) {
            values.insert("transcript".into(), memory.launch.home.join("unwritten").to_string_lossy().into());
        });
}

const LAST_PROMPT: &str = ".last-prompt";

fn is_resumed(memory: &Memory) -> bool {
    memory.launch.session == SessionId::Resume
}
