//! Faults in understanding a hook's answer, and in passing it on.

use super::mutant::mutants;
use super::wrap::Change::*;
use super::wrap::{Run, exited};
use crate::contract::{Answer, Event};
use crate::dispatch::{Exit, Meaning, Prints, Rules, Winner};
use crate::model::Message;
use crate::reference::gate;

mutants! {
    "ignores-json-deny" ["deny.blocks-shell", "deny.blocks-edit", "deny.blocks-read", "deny.blocks-mcp"]
        spares "deny.by-exit-code" => Ignore(|run, _| run.said(Answer::Deny));
    "fetch-hooks-only-observe" ["deny.blocks-fetch"]
        spares "deny.blocks-shell" => Ignore(|run, _| run.invocation.values.contains_key("url"));
    "exit-2-is-a-crash" ["deny.by-exit-code", "deny.blocks-prompt", "stop.block-continues"]
        spares "deny.without-reason" => After(|run| if run.code() == Some(2) { run.output = exited(1) });
    "exit-2-needs-stderr" ["deny.by-silent-exit-code"]
        spares "deny.by-exit-code" => Rule(needs_text_with_exit_2);
    "deny-needs-a-reason" ["deny.without-reason"]
        spares "deny.blocks-shell" => Rule(|rules| rules.outcomes.answers.deny_needs_reason = true);
    "unknown-field-voids-answer" ["deny.with-extra-fields"]
        spares "deny.blocks-shell" => Ignore(|run, _| has_unknown_field(run));
    "first-answer-wins" ["deny.wins-over-allow", "deny.wins-over-ask"]
        spares "deny.blocks-shell" => Rule(|rules| rules.merge.winner = Winner::First);
    "last-answer-wins" ["deny.wins-over-allow"]
        spares "deny.blocks-shell" => Rule(|rules| rules.merge.winner = Winner::Last);
    "remembers-a-deny" ["deny.is-asked-each-time"]
        spares "deny.by-exit-code" => Pretend(|memory| memory.heard(Answer::Deny));
    "deny-cancels-the-batch" ["deny.spares-the-batch"]
        spares "deny.blocks-shell" => Pretend(|memory| memory.finished().iter().rev().nth(1).is_some_and(|run| run.said(Answer::Deny)));
    "prompt-hooks-only-observe" ["deny.blocks-prompt"]
        spares "once.prompt" => Ignore(|run, _| run.invocation.event == Event::Prompt);
    "withholds-the-reason" ["deny.reason-reaches-model", "deny.stderr-reaches-model"]
        spares "deny.reason-reaches-user" => Request(|messages, _| results(messages).for_each(|text| *text = "Not run.".into()));
    "withholds-stderr" ["deny.stderr-reaches-model"]
        spares "deny.reason-reaches-model" => Rule(|rules| rules.outcomes.passes_on_text = false);
    "keeps-one-line-of-the-reason" ["deny.reason-is-verbatim"]
        spares "deny.reason-reaches-model" => Request(|messages, _| {
            results(messages).for_each(|text| text.truncate(text.find('\n').unwrap_or(text.len())));
        });
    "drops-the-denied-call" ["deny.call-gets-a-result"]
        spares "deny.blocks-shell" => Request(|messages, memory| if memory.heard(Answer::Deny) { messages.pop(); });
    "crashed-observer-replaces-result" ["failure.observer-keeps-result"]
        spares "once.post-tool" => Request(|messages, memory| if memory.finished().iter().any(|run| run.code() != Some(0)) {
            results(messages).for_each(|text| *text = "A hook failed.".into());
        });
    "ignores-fail-closed" ["failure.closed-on-request"]
        spares "deny.blocks-shell" => Load(|loaded, _| loaded.hooks.iter_mut().for_each(|hook| hook.configured.fail_closed = false));
    "hides-hook-failures" ["failure.is-reported"]
        spares "deny.reason-reaches-user" => Rule(|rules| rules.outcomes.rows.iter_mut().for_each(|row| row.quiet = true));
    "shows-no-notices" ["deny.reason-reaches-user", "output.notice-reaches-user", "trust.skip-is-reported"]
        spares "deny.reason-reaches-model" => Notice(|_| None);
    "shows-control-characters-raw" ["output.notice-reaches-user"]
        spares "deny.reason-reaches-user" => Notice(|text| Some(text.replace("\\u{1b}", "\u{1b}")));
    "drops-added-context" ["output.context-reaches-model"]
        spares "deny.reason-reaches-model" => Request(|messages, _| messages.retain(|message| !matches!(message, Message::System(_))));
    "repeats-added-context" ["output.context-reaches-model"]
        spares "deny.reason-reaches-model" => Request(|messages, _| {
            messages.extend(messages.iter().rfind(|message| matches!(message, Message::System(_))).cloned());
        });
    "drops-rewrites" ["output.rewrite-is-not-dropped"]
        spares "deny.blocks-shell" => Ignore(|run, _| run.said(Answer::Rewrite));
    "sibling-erases-rewrite" ["output.rewrite-survives-sibling"]
        spares "output.rewrite-is-not-dropped" => Ignore(|run, memory| {
            run.said(Answer::Rewrite) && memory.started().iter().any(|other| other.hook.configured != run.invocation.hook.configured)
        });
    "rewrite-skips-guards" ["output.rewrite-is-rechecked"]
        spares "output.rewrite-is-not-dropped" => Agent(|rules| { rules.gate.rechecks.remove(&gate::Change::Rewrite); });
}

fn needs_text_with_exit_2(rules: &mut Rules) {
    for row in &mut rules.outcomes.rows {
        if row.exit == [Exit::Blocking] && row.means == Meaning::Deny {
            row.prints = Some(Prints::Something);
        }
    }
}

fn results(messages: &mut [Message]) -> impl Iterator<Item = &mut String> {
    messages.iter_mut().filter_map(|message| match message {
        Message::Result { text, .. } => Some(text),
        _ => None,
    })
}

fn has_unknown_field(run: &Run) -> bool {
    let hook = &run.invocation.hook;
    let forms = &hook.dialect.spec.events[&hook.configured.event].answers;
    let known = |key: &String| forms.values().any(|form| form.get(key).is_some());
    run.json().as_object().is_some_and(|answer| !answer.keys().all(known))
}
