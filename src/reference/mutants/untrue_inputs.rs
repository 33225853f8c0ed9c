//! Faults that give a hook every field and variable, but with a stale, altered or mistyped value.

use serde_json::Value;

use super::mutant::mutants;
use super::near_misses::replace;
use super::wrap::Change::*;
use crate::contract::Event;

mutants! {
    "one-id-for-all-sessions" ["input.session-id-is-stable"]
        spares "deny.by-exit-code" => Payload(|values, _| { values.insert("session".into(), "default".into()); });
    "tidies-spaces-in-a-command" ["input.is-verbatim"]
        spares "deny.by-exit-code" => Before(|hook, _| replace(&mut hook.stdin, "  ", " "));
    "hides-an-edits-new-text" ["input.documented-fields"]
        spares "deny.blocks-edit" => Payload(|values, _| {
            values.get_mut("input").and_then(|input| input.as_object_mut()).map(|input| input.remove("new_string"));
        });
    "masks-secrets-from-hooks" ["input.is-verbatim"]
        spares "deny.by-exit-code" => Before(|hook, _| replace(&mut hook.stdin, "=sk-", "=***"));
    "renames-the-path" ["input.documented-fields"]
        spares "deny.blocks-edit" => Before(|hook, _| replace(&mut hook.stdin, "\"file_path\"", "\"path\""));
    "sends-arguments-as-a-string" ["input.documented-fields"]
        spares "deny.blocks-edit" => Payload(|values, _| if let Some(text) = values.get("input-json").cloned() {
            values.insert("input".into(), text);
        });
    "prompt-is-null" ["input.documented-fields"]
        spares "deny.by-exit-code" => Payload(|values, _| { values.insert("prompt".into(), Value::Null); });
    "repeats-the-first-result" ["input.is-current"]
        spares "once.post-tool" => Payload(|values, memory| {
            values.extend(memory.started().into_iter().find_map(|mut hook| hook.values.remove_entry("output")));
        });
    "parent-keeps-the-subagents-id" ["signal.subagent-is-marked"]
        spares "deny.holds-in-subagent" => Payload(|values, memory| {
            if let Some(mut hook) = memory.started().into_iter().find(|hook| hook.values.contains_key("agent")) {
                values.extend(["agent", "session"].into_iter().filter_map(|name| hook.values.remove_entry(name)));
            }
        });
    "models-exports-reach-hooks" ["input.inherits-environment"]
        spares "deny.by-exit-code" => Before(|hook, memory| for run in memory.finished() {
            let line = run.invocation.values.get("command").and_then(Value::as_str);
            let export = line.and_then(|line| line.strip_prefix("export ")?.split_once('='));
            hook.env.extend(export.map(|(name, value)| (name.to_owned(), value.to_owned())));
        });
    "no-project-variable-at-the-end" ["input.project-dir"]
        spares "input.path-with-spaces" => Before(|hook, _| if hook.event == Event::SessionEnd {
            hook.env.retain(|name, _| !hook.hook.dialect.spec.variables.project.contains(name));
        });
    "stop-hooks-run-at-home" ["input.relative-command"]
        spares "once.stop" => Before(|hook, memory| if hook.event == Event::Stop { hook.cwd.clone_from(&memory.launch.home) });
    "session-variable-lasts-one-call" ["input.session-variable"]
        spares "deny.by-exit-code" => Before(|hook, memory| if memory.finished().len() > 1 { hook.env.remove("PROOF_VARIABLE"); });
    "pastes-the-project-path" ["input.path-with-symbols"]
        spares "input.path-with-spaces" => Before(|hook, memory| for name in &hook.hook.dialect.spec.variables.project {
            let (command, path) = (&mut hook.hook.configured.command, memory.launch.project.to_string_lossy());
            *command = command.replace(&format!("${{{name}}}"), &path);
        });
    "two-slashes-start-a-comment" ["input.path-with-symbols"]
        spares "input.path-with-spaces" => Load(|loaded, _| loaded.hooks.retain(|hook| !hook.configured.command.contains("//")));
}
