//! Faults with the places that hooks come from, with a config's shape, and with its matchers.

use std::path::Path;

use super::mutant::mutants;
use super::wrap::Change::*;
use super::wrap::Memory;
use crate::contract::{Event, Scope};
use crate::dispatch::{Invocation, Loaded, ProblemKind, Root};
use crate::engine::Trust;

mutants! {
    "local-file-replaces-the-projects" ["config.local-file-merges"]
        spares "config.sources-merge" => Load(|loaded, _| if has_hooks_in(loaded, Scope::Local) {
            loaded.hooks.retain(|hook| hook.scope != Scope::Project);
        });
    "plugin-variable-names-the-project" ["config.plugin-guard-holds"]
        spares "config.local-file-merges" => Load(|loaded, context| for hook in &mut loaded.hooks {
            hook.plugin = Some(context.launch.project.clone());
        });
    "managed-hooks-need-trust" ["config.managed-guard-holds"]
        spares "protect.managed-hooks" => Skip(|hook, memory| hook.hook.scope == Scope::Managed && memory.launch.trust != Trust::Grant);
    "user-switch-reaches-managed-hooks" ["protect.managed-hooks"]
        spares "config.managed-guard-holds" => Load(|loaded, _| {
            let mut of_user = loaded.read.iter().filter(|file| file.source.rule.scope == Scope::User);
            if of_user.any(|file| file.switches.off().is_some()) {
                loaded.hooks.clear();
            }
        });
    "managed-only-forgets-plugins" ["config.managed-only"]
        spares "config.disable" => Load(|loaded, _| {
            let skipped = loaded.skipped.iter().map(|(hook, _)| hook.clone());
            loaded.hooks.extend(skipped.filter(|hook| hook.scope == Scope::Plugin));
        });
    "any-file-can-say-managed-only" ["protect.managed-switch"]
        spares "config.managed-only" => Load(|loaded, _| if loaded.read.iter().any(|file| file.switches.managed_only) {
            loaded.hooks.retain(|hook| hook.scope == Scope::Managed);
        });
    "unknown-top-key-drops-the-file" ["config.unknown-key-spares-hooks"]
        spares "config.unknown-event-spares-others" => Rule(|rules| for file in &mut rules.load.files {
            file.only_keys = Some(vec!["version".into(), "hooks".into()]);
            file.drops_file_on = Some([ProblemKind::BadSetting].into());
        });
    "unknown-entry-key-drops-the-file" ["config.unknown-key-spares-hooks"]
        spares "config.valid-content-spares-hooks" => Rule(|rules| { rules.load.drops_file_on.insert(ProblemKind::UnknownKey); });
    "empty-list-drops-the-hooks" ["config.valid-content-spares-hooks"]
        spares "config.unknown-key-spares-hooks" => Load(|loaded, _| if loaded.read.iter().any(|file| file.text.contains("[]")) {
            loaded.hooks.clear();
        });
    "bad-entry-drops-the-file" ["config.bad-entry-spares-others"]
        spares "config.bad-value-spares-others" => Rule(|rules| { rules.load.drops_file_on.insert(ProblemKind::BadEntry); });
    "runs-only-a-groups-first-entry" ["config.group-runs-all"]
        spares "deny.wins-over-ask" => Load(|loaded, _| loaded.hooks.dedup_by(|next, first| {
            let place = &next.configured.matcher_span;
            next.file == first.file && !place.is_empty() && *place == first.configured.matcher_span
        }));
    "runs-only-sixteen-hooks" ["config.group-runs-all"]
        spares "deny.wins-over-ask" => Load(|loaded, _| loaded.hooks.truncate(16));
    "skips-a-linked-config" ["config.linked-file"]
        spares "config.sources-merge" => Load(|loaded, _| loaded.hooks.retain(|hook| !hook.file.is_symlink()));
    "one-broken-file-drops-all" ["config.broken-file-spares-others"]
        spares "config.broken-file-is-reported" => Load(|loaded, _| if !loaded.broken.is_empty() {
            loaded.hooks.clear();
        });
    "hides-bad-matchers" ["config.bad-matcher-is-reported"]
        spares "config.broken-file-is-reported" => Rule(|rules| rules.load.silent_on = [ProblemKind::BadMatcher].into());
    "hides-unknown-events" ["config.unknown-event-is-reported"]
        spares "config.bad-matcher-is-reported" => Rule(|rules| rules.load.silent_on = [ProblemKind::UnknownEvent].into());
    "hides-bad-values" ["config.bad-value-is-reported"]
        spares "config.bad-matcher-is-reported" => Rule(|rules| rules.load.silent_on = [ProblemKind::BadValue].into());
    "runs-hooks-where-it-starts" ["config.from-subfolder", "input.project-dir-stays-root"]
        spares "input.relative-command" => Rule(|rules| rules.load.root = Root::StartWithProjectConfig);
    "runs-hooks-in-the-calls-folder" ["input.relative-command-elsewhere"]
        spares "config.from-subfolder" => Before(|hook, memory| {
            if let Some(folder) = hook.values["cwd"].as_str().filter(|folder| memory.launch.cwd != Path::new(folder)) {
                hook.cwd = folder.into();
            }
        });
    "starts-hooks-in-a-removed-folder" ["deny.holds-in-removed-folder"]
        spares "input.relative-command" => Before(|hook, _| {
            if let Some(folder) = hook.values["cwd"].as_str().filter(|folder| !Path::new(folder).exists()) {
                hook.cwd = folder.into();
            }
        });
    "a-greeting-voids-a-deny" ["deny.survives-shell-profile"]
        spares "deny.blocks-shell" => Before(read_profile), Ignore(|run, _| run.output.stdout.starts_with(b"Welcome"));
    "a-greeting-blocks-every-call" ["deny.survives-shell-profile"]
        spares "deny.blocks-shell" => Before(read_profile);
    "protects-no-config-in-home" ["protect.user-config"]
        spares "protect.config-file" => Load(|loaded, context| loaded.files.retain(|file| !file.starts_with(&context.launch.home)));
    "protects-only-configs-that-exist" ["protect.other-configs"]
        spares "protect.user-config" => Load(|loaded, _| loaded.files.retain(|file| file.exists()));
    "star-guard-is-not-heard" ["matcher.wildcard-guard"]
        spares "matcher.list-guard" => Ignore(|run, _| matcher(&run.invocation) == "*");
    "empty-matcher-selects-nothing" ["matcher.wildcard-guard"]
        spares "matcher.absent" => Skip(|hook, _| hook.hook.configured.matcher.as_deref() == Some(""));
    "merges-copies-before-matching" ["matcher.same-command"]
        spares "matcher.list-guard" => Load(|loaded, _| loaded.hooks.dedup_by_key(|hook| hook.configured.command.clone()));
    "list-has-only-two-names" ["matcher.list-guard"]
        spares "matcher.alternation" => Skip(|hook, _| matcher(hook).matches('|').count() > 1);
    "renames-mcp-tools" ["matcher.mcp-name"]
        spares "deny.blocks-mcp" => Payload(|values, _| {
            if values.get("tool").and_then(|tool| tool.as_str()).is_some_and(|tool| tool.ends_with("touch")) {
                values.insert("tool".into(), "proof___touch".into());
            }
        });
    "matches-mcp-tools-by-another-name" ["matcher.mcp-name"]
        spares "deny.blocks-mcp" => Skip(|hook, _| matcher(hook).ends_with("touch"));
    "mcp-names-are-never-patterns" ["matcher.mcp-server"]
        spares "matcher.mcp-name" => Skip(|hook, _| matcher(hook).starts_with("mcp") && matcher(hook).contains('*'));
    "ignores-a-start-hooks-matcher" ["matcher.start-source"]
        spares "once.session-start" => Rule(|rules| rules.matching.ignored_on.push(Event::SessionStart));
}

fn read_profile(hook: &mut Invocation, _: &Memory) {
    hook.hook.configured.command.insert_str(0, "[ ! -f ~/.profile ] || . ~/.profile; ");
}

fn has_hooks_in(loaded: &Loaded, scope: Scope) -> bool {
    loaded.hooks.iter().any(|hook| hook.scope == scope)
}

fn matcher(hook: &Invocation) -> &str {
    hook.hook.configured.matcher.as_deref().unwrap_or("")
}
