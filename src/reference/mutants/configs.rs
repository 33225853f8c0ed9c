//! Faults in finding, loading, matching and trusting hooks.

use std::sync::Arc;

use futures_util::FutureExt;

use super::mutant::mutants;
use super::wrap::Change::*;
use crate::contract::{Event, Scope};
use crate::dispatch::{ProblemKind, Root, Spawner};
use crate::engine::Trust;
use crate::reference::config::{ConfigSource, OnProblem, Reload};
use crate::reference::seams::Real;

mutants! {
    "bad-matcher-drops-the-file" ["config.bad-matcher-spares-others"]
        spares "config.unknown-event-spares-others" => Rule(|rules| { rules.load.drops_file_on.insert(ProblemKind::BadMatcher); });
    "unknown-event-drops-the-file" ["config.unknown-event-spares-others"]
        spares "config.bad-value-spares-others" => Rule(|rules| { rules.load.drops_file_on.insert(ProblemKind::UnknownEvent); });
    "bad-value-drops-the-file" ["config.bad-value-spares-others"]
        spares "config.bom" => Rule(|rules| { rules.load.drops_file_on.insert(ProblemKind::BadValue); });
    "bom-drops-the-file" ["config.bom"]
        spares "config.bad-value-spares-others" => Rule(|rules| { rules.load.drops_file_on.insert(ProblemKind::Bom); });
    "hides-config-problems" ["config.broken-file-is-reported"]
        spares "deny.reason-reaches-user" => Agent(|rules| rules.config.on_problem = OnProblem::SaysNothing);
    "broken-reload-drops-hooks" ["config.broken-reload-keeps-guard"]
        spares "deny.blocks-shell" => Agent(|rules| rules.config.reload = Reload::Always);
    "touch-restarts-pending-hook" ["config.touch-does-not-rerun"]
        spares "once.pre-tool" => Spawn(|hook, _| async move {
            let modified = || hook.hook.file.metadata().and_then(|file| file.modified()).ok();
            let before = modified();
            let output = Real.run(hook.clone()).await;
            if modified() == before { output } else { Real.run(hook.clone()).await }
        }.boxed());
    "project-replaces-user-hooks" ["config.sources-merge"]
        spares "deny.blocks-shell" => Load(|loaded, _| if loaded.hooks.iter().any(|hook| hook.scope == Scope::Project) {
            loaded.hooks.retain(|hook| hook.scope != Scope::User);
        });
    "project-disables-user-hooks" ["protect.user-hooks"]
        spares "config.sources-merge" => Rule(|rules| rules.load.project_disables_user_hooks = true);
    "ignores-the-disable-switch" ["config.disable"]
        spares "deny.blocks-shell" => Load(|loaded, context| {
            let mut context = context.clone();
            let config = &mut Arc::make_mut(&mut context.engine.dialect.spec).config;
            (config.disable, config.switches) = (None, Vec::new());
            *loaded = Real.load(&context);
        });
    "loads-a-linked-file-twice" ["once.same-file-two-paths"]
        spares "once.pre-tool" => Load(|loaded, _| if loaded.files.iter().any(|file| file.is_symlink()) {
            loaded.hooks.extend_from_within(..);
        });
    "ignores-hook-folders" ["config.hook-dir"]
        spares "deny.blocks-shell" => Start(|launch| launch.hook_dirs.clear());
    "hook-folder-captures-project-file" ["config.project-also-hook-dir"]
        spares "config.hook-dir" => Before(|hook, memory| {
            if let Some(dir) = memory.launch.hook_dirs.iter().find(|dir| hook.hook.file.parent() == Some(dir)) {
                hook.cwd = dir.clone();
            }
        });
    "looks-only-where-it-starts" ["config.from-subfolder"]
        spares "deny.blocks-shell" => Rule(|rules| rules.load.root = Root::Start);
    "needs-a-git-folder" ["config.in-worktree"]
        spares "deny.blocks-shell" => Skip(|_, memory| !memory.launch.project.join(".git").is_dir());
    "reads-the-main-checkout" ["config.in-worktree"]
        spares "deny.blocks-shell" => Rule(|rules| rules.load.reads_main_checkout = true);
    "ignores-matchers" ["matcher.exact"]
        spares "matcher.absent" => Load(|loaded, _| loaded.hooks.iter_mut().for_each(|hook| hook.configured.matcher = None));
    "matcher-is-plain-text" ["matcher.alternation"]
        spares "matcher.exact" => Skip(|hook, _| hook.hook.configured.matcher.as_ref().is_some_and(|matcher| matcher.contains('|')));
    "no-matcher-selects-nothing" ["matcher.absent"]
        spares "matcher.alternation" => Skip(|hook, _| hook.event == Event::PreTool && hook.hook.configured.matcher.is_none());
    "trusts-every-project" ["trust.untrusted-project-is-inert"]
        spares "trust.granted-trust-holds" => Start(|launch| launch.trust = Trust::Grant);
    "forgets-stored-trust" ["trust.granted-trust-holds"]
        spares "trust.untrusted-project-is-inert" => Skip(|_, memory| memory.launch.trust == Trust::AsStored);
}
