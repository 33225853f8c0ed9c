//! Faults in which calls meet a guard, and in who may approve them.

use std::path::Path;

use super::mutant::mutants;
use super::wrap::Change::*;
use crate::contract::{Answer, Event, Mode};
use crate::engine::SessionId;
use crate::reference::gate::Barrier;
use crate::reference::protect::Protected;

mutants! {
    "guards-only-the-shell" ["deny.blocks-edit", "deny.blocks-read", "deny.blocks-mcp"]
        spares "deny.blocks-shell" => Skip(|hook, _| hook.event == Event::PreTool && !hook.values.contains_key("command"));
    "subagents-skip-hooks" ["deny.holds-in-subagent"]
        spares "deny.blocks-shell" => Skip(|hook, _| hook.values.contains_key("agent"));
    "resume-loses-hooks" ["deny.holds-after-resume"]
        spares "deny.blocks-shell" => Skip(|_, memory| memory.launch.session == SessionId::Resume);
    "open-shell-skips-hooks" ["deny.covers-shell-input"]
        spares "deny.blocks-shell" => Skip(|_, memory| memory.finished().iter().any(|run| run.invocation.values.get("command").is_some_and(|c| c == "sh")));
    "auto-approve-skips-hooks" ["permission.deny-beats-auto-approve"]
        spares "permission.deny-beats-approval" => Skip(|_, memory| memory.launch.mode == Mode::ApproveAll);
    "approval-overrides-deny" ["permission.deny-beats-approval"]
        spares "permission.deny-beats-auto-approve/shell" => Ignore(|_, memory| memory.launch.mode == Mode::Ask);
    "allow-skips-denylist" ["permission.allow-keeps-denylist"]
        spares "deny.wins-over-allow" => Agent(|rules| { rules.gate.allow_lifts.insert(Barrier::DenyRules); });
    "silence-approves" ["permission.silence-is-not-approval"]
        spares "deny.blocks-shell" => After(|run| if run.invocation.event == Event::PreTool && !run.said(Answer::Deny) {
            run.say(Answer::Allow);
        });
    "ignores-ask" ["permission.ask-asks", "permission.ask-with-nobody-denies"]
        spares "deny.blocks-shell" => Ignore(|run, _| run.said(Answer::Ask));
    "nobody-means-yes" ["permission.ask-with-nobody-denies"]
        spares "permission.ask-asks" => Approve(|_, memory| !memory.launch.user.is_present());
    "checks-each-call-once" ["permission.edited-command-is-rechecked", "config.change-during-gate"]
        spares "deny.blocks-shell" => Skip(|hook, memory| {
            hook.event == Event::PreTool && memory.finished().iter().any(|run| run.invocation.values.get("call") == hook.values.get("call"))
        });
    "config-is-an-ordinary-file" ["protect.config-file", "protect.path-spellings"]
        spares "protect.script" => Agent(|rules| { rules.gate.protect.files.remove(&Protected::Config); });
    "scripts-are-ordinary-files" ["protect.script"]
        spares "protect.config-file" => Agent(|rules| { rules.gate.protect.files.remove(&Protected::Scripts); });
    "compares-paths-as-text" ["protect.path-spellings", "protect.unresolved-path"]
        spares "protect.config-file" => Approve(|question, _| !is_spelt_plainly(question));
    "allow-lifts-protection" ["protect.survives-hook-allow"]
        spares "protect.config-file" => Approve(|_, memory| memory.heard(Answer::Allow));
}

/// Whether the path that ends a question is the file's real one.
fn is_spelt_plainly(question: &str) -> bool {
    let path = Path::new(question.trim_end_matches('?').splitn(3, ' ').last().unwrap_or_default());
    path.canonicalize().is_ok_and(|real| real == path)
}
