//! An engine, and where its cases are played.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use tokio::sync::OnceCell;

use super::pool::Pool;
use super::protocol::EngineChoice;
use crate::agent::Agent;
use crate::contract::{Case, Evidence, TwinName};
use crate::engine::{Description, Engine};
use crate::judge::Judgement;
use crate::run::gather::{Here, Play, gather, play_twin};
use crate::run::settings::{Scripts, Settings};

#[derive(Clone)]
pub(crate) struct Player {
    description: Arc<Description>,
    place: Place,
}

#[derive(Clone)]
enum Place {
    Here(Arc<dyn Engine>),
    Worker(Arc<InWorker>),
}

struct InWorker {
    pool: Arc<Pool>,
    engine: EngineChoice,
    /// Most tests have the same harmless twin, so each is played once. The key is its case.
    twins: Mutex<HashMap<String, Arc<OnceCell<Arc<Evidence>>>>>,
}

impl Player {
    /// Plays in this process, which is only for fixture cases on our own engines.
    pub fn here(engine: impl Engine + 'static) -> Self {
        Self { description: Arc::new(engine.describe()), place: Place::Here(Arc::new(engine)) }
    }

    /// For an agent that [`Pool::prepare`] has given back.
    pub fn agent(agent: Agent, pool: &Arc<Pool>) -> Self {
        Self::in_worker(agent.describe(), EngineChoice::Agent(Box::new(agent)), pool)
    }

    pub fn emulation(description: Description, pool: &Arc<Pool>) -> Self {
        let engine = EngineChoice::Emulation(description.name.clone());
        Self::in_worker(description, engine, pool)
    }

    fn in_worker(description: Description, engine: EngineChoice, pool: &Arc<Pool>) -> Self {
        let place = InWorker { pool: pool.clone(), engine, twins: Mutex::default() };
        Self { description: Arc::new(description), place: Place::Worker(Arc::new(place)) }
    }

    pub fn describe(&self) -> &Description {
        &self.description
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.description, &other.description)
    }

    pub(super) fn is_here(&self) -> bool {
        matches!(self.place, Place::Here(_))
    }

    pub(super) fn is_emulation(&self) -> bool {
        let Place::Worker(place) = &self.place else { return false };
        matches!(place.engine, EngineChoice::Emulation(_))
    }

    pub(super) async fn gather(
        &self,
        case: &Case,
        scripts: &Scripts,
        settings: &Settings,
    ) -> (Evidence, Judgement) {
        match &self.place {
            Place::Here(engine) => gather(&Here { engine, scripts, settings }, case).await,
            Place::Worker(place) => gather(&Apart { place, scripts, keep: true }, case).await,
        }
    }
}

/// Plays in workers.
struct Apart<'a> {
    place: &'a InWorker,
    scripts: &'a Scripts,
    keep: bool,
}

impl Play for Apart<'_> {
    async fn once(&self, case: &Case, stretch: u32) -> Evidence {
        self.place.pool.play(&self.place.engine, case, self.scripts, stretch, self.keep).await
    }

    async fn twin(&self, name: TwinName, twin: &Case) -> Arc<Evidence> {
        let player = Apart { keep: false, ..*self };
        if !matches!(name, TwinName::Harmless | TwinName::SameType) {
            return Arc::new(play_twin(&player, twin).await);
        }
        let key = serde_json::to_string(twin).expect("a case is plain data");
        let cell = self
            .place
            .twins
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(key)
            .or_default()
            .clone();
        cell.get_or_init(|| async { Arc::new(play_twin(&player, twin).await) }).await.clone()
    }
}
