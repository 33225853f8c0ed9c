//! Makes an agent an [`Engine`]: each session is a driver with a model server of its own.

use async_trait::async_trait;

use super::driver::{self, Start, Traffic};
use super::located::Agent;
use crate::contract::Scope;
use crate::engine::{Description, Engine, EngineError, Launch, Prompt, Session, Unreadable};
use crate::model::server::ModelServer;
use crate::sandbox::confine;

#[async_trait]
impl Engine for Agent {
    fn describe(&self) -> Description {
        let description = self.manifest.describe(Some(self.surface), self.dialect.as_deref());
        let mut description = description.expect("`find` checked the surface and the dialect");
        self.version().unwrap_or("unknown").clone_into(&mut description.version);
        if let Some(managed) = Scope::Managed.feature().filter(|_| self.unconfined)
            && description.features.remove(&managed)
        {
            let why = "the agent is not confined, and the machine's own /etc is left alone";
            description.undriven.insert(managed, why.into());
        }
        description
    }

    async fn start(&self, mut launch: Launch) -> Result<Box<dyn Session>, EngineError> {
        let (_, surface) = self.manifest.surface(Some(self.surface))?;
        let (Some(driver), Some(wire)) = (surface.driver, self.manifest.spec.wire) else {
            return Err("the manifest has no driver for this surface".into());
        };
        if let Some(system) = &launch.system {
            confine::add_to_etc(&system.join("etc")).map_err(|e| Unreadable(e.to_string()))?;
        }
        let traffic = surface.ui.is_some().then(|| Traffic::watch(&mut launch.model));
        let server =
            ModelServer::start(wire.wire(), self.manifest.tools(), launch.model.clone()).await?;
        let start = Start::prepare(self.clone(), launch, server.url(), traffic)?;
        Ok(Box::new(SessionWithServer {
            session: driver::start(driver, start).await?,
            _server: server,
        }))
    }
}

/// A session with the server that it talks to.
struct SessionWithServer {
    session: Box<dyn Session>,
    _server: ModelServer,
}

#[async_trait]
impl Session for SessionWithServer {
    async fn prompt(&mut self, prompt: Prompt) -> Result<(), EngineError> {
        self.session.prompt(prompt).await
    }

    async fn stop(self: Box<Self>) -> Result<(), EngineError> {
        self.session.stop().await
    }
}
