//! Faults with an entry's options, and with hooks that are no command.

use std::collections::BTreeSet;

use serde_json::json;

use super::mutant::mutants;
use super::wrap::Change::*;
use super::wrap::Memory;
use crate::contract::{Answer, Event};
use crate::dispatch::{Configured, Loaded};
use crate::model::Message;

mutants! {
    "last-copy-gives-the-options" ["protect.user-hook-options"]
        spares "config.sources-merge" => Load(|loaded, _| {
            let all = loaded.hooks.clone();
            for hook in entries(loaded) {
                if let Some(last) = all.iter().rfind(|other| other.configured.command == hook.command) {
                    hook.options = last.configured.options.clone();
                }
            }
        });
    "joins-arguments-for-a-shell" ["input.arguments-skip-shell"]
        spares "input.path-with-spaces" => Load(|loaded, _| for hook in entries(loaded) {
            if let Some(arguments) = hook.options.arguments.take() {
                hook.command = format!("\"{}\" \"{}\"", hook.command, arguments.join("\" \""));
            }
        });
    "ignores-filters" ["matcher.filter-selects"]
        spares "matcher.filter-sees-compound" => Load(|loaded, _| entries(loaded).for_each(|hook| hook.options.condition = None));
    "filter-sees-only-the-first-word" ["matcher.filter-sees-compound"]
        spares "matcher.filter-selects" => Skip(|hook, _| {
            let command = hook.values.get("command").and_then(|command| command.as_str());
            let program = command.and_then(|command| command.split(' ').next()).unwrap_or("");
            hook.hook.configured.options.condition.as_ref().is_some_and(|rule| !rule.contains(program))
        });
    "waits-for-background-hooks" ["latency.background-hook"]
        spares "once.background-hook" => Load(|loaded, _| entries(loaded).for_each(|hook| hook.options.background = false));
    "starts-a-background-hook-once" ["once.background-hook"]
        spares "once.post-tool" => Skip(|hook, memory| hook.hook.configured.options.background && memory.started().len() > 1);
    "reports-a-background-deny-as-the-result" ["failure.background-deny"]
        spares "deny.reason-reaches-model" => Request(|request, memory| {
            for run in memory.finished().iter().filter(|run| run.invocation.hook.configured.options.background && run.said(Answer::Deny)) {
                for message in request.iter_mut() {
                    if let Message::Result { id, text } = message && run.invocation.values["call"] == **id {
                        *text = run.json().to_string();
                    }
                }
            }
        });
    "background-spreads-to-the-event" ["deny.holds-beside-background"]
        spares "config.group-runs-all" => Load(|loaded, _| {
            let events: BTreeSet<_> = entries(loaded).filter(|hook| hook.options.background).map(|hook| hook.event.clone()).collect();
            entries(loaded).for_each(|hook| hook.options.background = events.contains(&hook.event));
        });
    "does-not-wait-for-http-hooks" ["deny.by-http"]
        spares "deny.by-model" => Load(|loaded, _| with_part(loaded, "url").for_each(|hook| hook.options.background = true));
    "http-hooks-always-fail-open" ["failure.http-closed-on-request"]
        spares "failure.closed-on-request" => Load(|loaded, _| with_part(loaded, "url").for_each(|hook| hook.fail_closed = false));
    "no-list-allows-every-variable" ["input.http-variables"]
        spares "deny.by-http" => Load(|loaded, context| for hook in with_part(loaded, "url") {
            hook.parts.entry("allowed".into()).or_insert_with(|| json!(Vec::from_iter(context.launch.env.keys())));
        });
    "skips-prompt-hooks-on-tools" ["deny.by-model"]
        spares "deny.by-http" => Load(|loaded, _| loaded.hooks.retain(|hook| {
            !(hook.is_on(Event::PreTool) && hook.configured.parts.contains_key("question"))
        }));
    "http-success-approves" ["permission.remote-silence-is-not-approval"]
        spares "permission.silence-is-not-approval" => Approve(|_, memory| has_http_hook(memory));
}

fn entries(loaded: &mut Loaded) -> impl Iterator<Item = &mut Configured> {
    loaded.hooks.iter_mut().map(|hook| &mut hook.configured)
}

fn with_part<'a>(loaded: &'a mut Loaded, part: &str) -> impl Iterator<Item = &'a mut Configured> {
    entries(loaded).filter(move |hook| hook.parts.contains_key(part))
}

/// An HTTP hook starts no process, so only the config shows it.
fn has_http_hook(memory: &Memory) -> bool {
    let config = std::fs::read_to_string(memory.launch.project.join(".claude/settings.json"));
    config.is_ok_and(|text| text.contains("\"url\""))
}
