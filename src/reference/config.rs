//! The hooks of a session: loaded once trusted, and watched for edits.

use std::sync::Arc;

use serde::Deserialize;

use super::context::Context;
use super::stamps::Stamps;
use super::trust::{self, TrustCovers};
use crate::contract::Scope;
use crate::dispatch::{Loaded, Registered};
use crate::engine::{EngineError, Unreadable};

/// When an agent takes in a config, and what it says about one.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct ConfigRules {
    /// What a problem in a config leads to, beside the loss of hooks.
    pub on_problem: OnProblem,
    /// What an edit during a session does.
    pub reload: Reload,
    /// What has to stay the same for a project to stay trusted.
    pub trust_covers: TrustCovers,
    /// What happens in a project that is not trusted.
    pub untrusted: Untrusted,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum OnProblem {
    #[default]
    Reports,
    SaysNothing,
    /// It reports, and does not start if it has dropped a whole file.
    Exits,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Reload {
    /// The edit counts, but a file that it breaks keeps the hooks from before.
    #[default]
    KeepsLastGood,
    Always,
    Never,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Untrusted {
    #[default]
    Skips,
    SkipsSilently,
    RunsHooks,
    Exits,
}

/// The seam through which a session loads its hooks.
pub(crate) trait ConfigSource: Send + Sync {
    fn load(&self, context: &Context) -> Loaded;
}

/// The hooks of a running session.
pub(super) struct Config {
    pub loaded: Loaded,
    rules: ConfigRules,
    source: Arc<dyn ConfigSource>,
    trusted: bool,
    stamps: Stamps,
}

impl Config {
    /// Fails where the agent would refuse to start.
    pub fn open(
        source: Arc<dyn ConfigSource>,
        rules: ConfigRules,
        context: &Context,
    ) -> Result<Self, EngineError> {
        let loaded = source.load(context);
        loaded.check_limits().map_err(|limit| Unreadable(limit.to_string()))?;
        let trusted = trust::check(&loaded.hooks, rules.trust_covers, context)?
            || rules.untrusted == Untrusted::RunsHooks;
        if let Some(refusal) = rules.refusal(&loaded, trusted) {
            context.notice(&refusal);
            return Err(refusal.into());
        }
        let has_hooks = loaded.hooks.iter().any(|hook| hook.scope.is_in_project());
        if !trusted && has_hooks && rules.untrusted == Untrusted::Skips {
            context.notice("this project is not trusted, so its hooks are skipped");
        }
        let stamps = Stamps::take(&loaded.files);
        let mut config = Self { loaded: Loaded::default(), rules, source, trusted, stamps };
        config.adopt(loaded, context);
        Ok(config)
    }

    /// Takes in edits to the files, and says whether the hooks are now others.
    pub fn refresh(&mut self, context: &Context) -> bool {
        if self.rules.reload == Reload::Never || !self.stamps.have_changed() {
            return false;
        }
        let mut fresh = self.source.load(context);
        self.stamps.add(&fresh.files);
        let before = std::mem::take(&mut self.loaded.hooks);
        if self.rules.reload == Reload::KeepsLastGood {
            let kept = before.iter().filter(|hook| fresh.broken.contains(&hook.file));
            fresh.hooks.extend(kept.cloned());
        }
        self.adopt(fresh, context);
        !are_same(&before, &self.loaded.hooks)
    }

    fn adopt(&mut self, mut fresh: Loaded, context: &Context) {
        fresh.hooks.retain(|hook| self.trusted || !hook.scope.is_in_project());
        if self.rules.on_problem != OnProblem::SaysNothing {
            for problem in fresh.problems.iter().filter(|new| !self.loaded.problems.contains(new)) {
                context.notice(&format!("hook config problem: {problem}"));
            }
        }
        self.loaded = fresh;
    }
}

impl ConfigRules {
    /// Why the agent does not start, if it does not.
    fn refusal(&self, loaded: &Loaded, trusted: bool) -> Option<String> {
        // A broken plugin costs only itself.
        let mut own = loaded.read.iter().filter(|file| file.source.rule.scope != Scope::Plugin);
        if self.on_problem == OnProblem::Exits && own.any(|file| file.is_dropped()) {
            return Some(format!("a config cannot be read: {}", loaded.problems.join("; ")));
        }
        (self.untrusted == Untrusted::Exits && !trusted)
            .then(|| "this folder is not trusted".into())
    }
}

fn are_same(old: &[Registered], new: &[Registered]) -> bool {
    old.iter().map(|hook| &hook.configured).eq(new.iter().map(|hook| &hook.configured))
}
