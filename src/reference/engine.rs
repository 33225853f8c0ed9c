//! The reference as an `Engine`.

use std::sync::Arc;

use async_trait::async_trait;

use super::config::Reload;
use super::context::Context;
use super::gate::Requests;
use super::rules::AgentRules;
use super::seams::Seams;
use super::session::Running;
use crate::contract::{Capability, Feature};
use crate::dialect::Dialect;
use crate::dispatch::{Cost, Grammar, Loaded, Rules, Site};
use crate::engine::{Description, Engine, EngineError, Launch, Session};

/// Builds one session's seams, and may change its launch.
pub(crate) type Wiring = Arc<dyn Fn(&mut Launch) -> Seams + Send + Sync>;

/// hookproof's own engine, which keeps every `must` and `should` of the contract.
#[derive(Clone)]
pub struct Reference {
    pub(crate) description: Description,
    /// How it loads, runs and reads hooks.
    pub(crate) rules: Arc<Rules>,
    /// When it fires events, and what it does with the answers.
    pub(crate) agent: Arc<AgentRules>,
    pub(crate) wiring: Wiring,
    /// What backs an emulation. The plain reference has none.
    pub(crate) remark: Option<String>,
    /// Live runs back the rules, and not only documents.
    pub(crate) measured: bool,
}

impl Reference {
    /// The dialects that between them express every clause.
    pub(crate) const DIALECTS: [&str; 2] = ["cursor", "claude-code"];

    /// The reference engine in a dialect whose hooks are commands in a JSON file.
    pub fn new(dialect: Dialect) -> Self {
        let mut rules = Rules::default();
        rules.load.grammar = Grammar::of(&dialect.spec.config);
        rules.run.skips_shell = true;
        // An answer with a wrong value is no answer, so that a guard can fail closed on it.
        let schema = &mut rules.outcomes.answers.schema;
        (schema.wrong_type, schema.null) = (Cost::Refused, Some(Cost::Ignored));
        let has_hook_dirs = dialect.spec.config.hook_dir.is_some();
        let mut description = Description::new("reference", env!("CARGO_PKG_VERSION"), dialect);
        description.features = Capability::all().collect();
        if !has_hook_dirs {
            description.features.remove(&Feature::HookDirs.into());
        }
        Self {
            description,
            rules: Arc::new(rules),
            agent: Arc::default(),
            wiring: Arc::new(|_| Seams::default()),
            remark: None,
            measured: false,
        }
    }

    /// What the engine would load there if the project were trusted. Nothing is run.
    pub(crate) fn survey(&self, site: &Site) -> Loaded {
        self.rules.loader(&self.description.dialect).load(site)
    }

    /// What a session with this launch reads.
    pub(crate) fn context(&self, launch: Launch) -> Context {
        Context {
            launch,
            engine: self.description.clone(),
            rules: self.rules.clone(),
            host: self.agent.host.clone(),
        }
    }

    /// Has the user answer only once the permission hooks have, as a person would.
    pub(crate) fn let_hooks_answer_first(&mut self) {
        if self.agent.gate.requests == Requests::BesideQuestion {
            Arc::make_mut(&mut self.agent).gate.requests = Requests::BeforeQuestion;
        }
    }

    /// Makes a session keep the hooks that it started with, so that it needs no file watcher.
    pub(crate) fn turn_reloads_off(&mut self) {
        Arc::make_mut(&mut self.agent).config.reload = Reload::Never;
    }
}

impl std::fmt::Debug for Reference {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Reference").field(&self.description.dialect).finish()
    }
}

#[async_trait]
impl Engine for Reference {
    fn describe(&self) -> Description {
        self.description.clone()
    }

    async fn start(&self, mut launch: Launch) -> Result<Box<dyn Session>, EngineError> {
        let seams = (self.wiring)(&mut launch);
        Ok(Box::new(Running::start(self.context(launch), &self.agent, seams).await?))
    }
}
