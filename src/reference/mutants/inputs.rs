//! Faults in what a hook is given.

use super::mutant::mutants;
use super::wrap::Change::*;
use crate::contract::{Event, random_uuid, template};
use crate::engine::SessionId;
use crate::sandbox::OWNER_VARIABLE;

mutants! {
    "reports-the-starting-folder" ["deny.sees-current-directory"]
        spares "input.documented-fields" => Payload(|values, memory| {
            values.insert("cwd".into(), memory.launch.cwd.to_string_lossy().into());
        });
    "omits-the-session-id" ["input.documented-fields", "input.session-id-is-stable"]
        spares "deny.blocks-shell" => Payload(|values, _| { values.remove("session"); });
    "new-session-id-per-event" ["input.session-id-is-stable"]
        spares "input.documented-fields" => Payload(|values, _| { values.insert("session".into(), random_uuid().into()); });
    "ignores-the-assigned-id" ["input.session-id-can-be-assigned"]
        spares "input.session-id-is-stable" => Start(|launch| if matches!(launch.session, SessionId::Assigned(_)) {
            launch.session = SessionId::New;
        });
    "subagent-looks-like-its-parent" ["signal.subagent-is-marked"]
        spares "deny.holds-in-subagent" => Payload(|values, memory| {
            values.remove("agent");
            values.extend(memory.started()[0].values.remove_entry("session"));
        });
    "input-is-ascii-only" ["input.is-verbatim"]
        spares "input.documented-fields" => Before(|hook, _| hook.stdin.retain(u8::is_ascii));
    "cuts-input-at-64-kb" ["input.large"]
        spares "input.documented-fields" => Before(|hook, _| hook.stdin.truncate(64 << 10));
    "project-variable-follows-cd" ["input.project-dir"]
        spares "input.relative-command" => Before(|hook, _| for name in &hook.hook.dialect.spec.variables.project {
            hook.env.insert(name.clone(), template::as_text(&hook.values["cwd"]));
        });
    "hooks-follow-cd" ["input.relative-command"]
        spares "input.project-dir" => Rule(|rules| rules.run.follows_cd = true);
    "scrubs-the-environment" ["input.inherits-environment"]
        spares "deny.blocks-shell" => Start(|launch| launch.env.retain(|name, _| ["HOME", "PATH", OWNER_VARIABLE].contains(&name.as_str())));
    "start-hook-only-observes" ["input.session-variable", "output.context-reaches-model"]
        spares "once.session-start" => Ignore(|run, _| run.invocation.event == Event::SessionStart);
    "loses-the-quotes-of-a-command" ["input.path-with-spaces"]
        spares "once.pre-tool" => Before(|hook, _| hook.hook.configured.command.retain(|c| c != '"'));
}
