//! Players whose cases go to workers.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use tokio::sync::OnceCell;

use super::pool::Pool;
use super::protocol::EngineChoice;
use crate::agent::Agent;
use crate::contract::{Case, Evidence};
use crate::engine::{Description, Engine};
use crate::judge::Judgement;
use crate::run::gather::{Play, gather, play_twin};
use crate::run::schedule::{Place, Player, Weight};
use crate::run::settings::{Scripts, Settings};

struct InWorker {
    pool: Arc<Pool>,
    engine: EngineChoice,
    /// The twins that cases share, each played once. The key is its case.
    twins: Mutex<HashMap<String, Arc<OnceCell<Arc<Evidence>>>>>,
}

impl Player {
    /// For an agent that [`Pool::prepare`] has given back.
    pub fn agent(agent: Agent, pool: &Arc<Pool>) -> Self {
        Self::in_worker(agent.describe(), EngineChoice::Agent(Box::new(agent)), pool)
    }

    pub fn emulation(description: Description, pool: &Arc<Pool>) -> Self {
        let engine = EngineChoice::Emulation(description.name.clone());
        Self::in_worker(description, engine, pool)
    }

    fn in_worker(description: Description, engine: EngineChoice, pool: &Arc<Pool>) -> Self {
        Self::new(description, InWorker { pool: pool.clone(), engine, twins: Mutex::default() })
    }
}

#[async_trait]
impl Place for InWorker {
    async fn gather(&self, case: &Case, scripts: &Scripts, _: &Settings) -> (Evidence, Judgement) {
        gather(&Apart { place: self, scripts, keep: true }, case).await
    }

    fn weight(&self) -> Weight {
        match &self.engine {
            EngineChoice::Emulation(_) => Weight::Emulation,
            EngineChoice::Agent(agent) if agent.is_heavy() => Weight::HeavyAgent,
            EngineChoice::Agent(_) => Weight::Agent,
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

    async fn own_twin(&self, twin: &Case) -> Arc<Evidence> {
        Arc::new(play_twin(&Apart { keep: false, ..*self }, twin).await)
    }

    async fn shared_twin(&self, twin: &Case) -> Arc<Evidence> {
        let key = serde_json::to_string(twin).expect("a case is plain data");
        let cell = self
            .place
            .twins
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(key)
            .or_default()
            .clone();
        cell.get_or_init(|| self.own_twin(twin)).await.clone()
    }
}
