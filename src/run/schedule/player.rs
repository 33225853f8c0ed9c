//! An engine, and where its cases are played.

use std::sync::Arc;

use async_trait::async_trait;

use crate::contract::{Case, Evidence};
use crate::engine::{Description, Engine};
use crate::judge::Judgement;
use crate::run::gather::{Here, gather};
use crate::run::settings::{Scripts, Settings};

#[derive(Clone)]
pub(crate) struct Player {
    description: Arc<Description>,
    pub(super) place: Arc<dyn Place>,
}

/// Where one engine's cases are played.
#[async_trait]
pub(crate) trait Place: Send + Sync {
    /// Gathers all the evidence for a case, and gives the verdict on it.
    async fn gather(
        &self,
        case: &Case,
        scripts: &Scripts,
        settings: &Settings,
    ) -> (Evidence, Judgement);

    fn weight(&self) -> Weight {
        Weight::InProcess
    }
}

/// What each case has to start.
#[derive(Clone, Copy)]
pub(crate) enum Weight {
    InProcess,
    Emulation,
    Agent,
    /// An agent that needs a core to itself.
    HeavyAgent,
}

impl Player {
    pub fn new(description: Description, place: impl Place + 'static) -> Self {
        Self { description: Arc::new(description), place: Arc::new(place) }
    }

    /// Plays on the scheduler's own threads, so the engine must never block one.
    pub fn here(engine: impl Engine + 'static) -> Self {
        Self::new(engine.describe(), Inline(Arc::new(engine)))
    }

    pub fn describe(&self) -> &Description {
        &self.description
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.description, &other.description)
    }
}

struct Inline(Arc<dyn Engine>);

#[async_trait]
impl Place for Inline {
    async fn gather(
        &self,
        case: &Case,
        scripts: &Scripts,
        settings: &Settings,
    ) -> (Evidence, Judgement) {
        gather(&Here { engine: &self.0, scripts, settings }, case).await
    }
}
