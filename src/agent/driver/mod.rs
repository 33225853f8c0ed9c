//! The protocols in which agents take prompts, one file each.

mod acp;
mod app_server;
mod per_prompt;
mod pi_rpc;
mod rpc;
mod start;
mod stream_json;
mod stream_jsonrpc;
mod terminal;
mod traffic;

use super::manifest::Driver;
use crate::engine::{EngineError, Session};

pub(super) use start::Start;
pub(super) use traffic::Traffic;

/// Starts the agent, and returns once it is ready for a prompt.
pub(super) async fn start(driver: Driver, start: Start) -> Result<Box<dyn Session>, EngineError> {
    Ok(match driver {
        Driver::Acp => Box::new(acp::start(start).await?),
        Driver::AppServer => Box::new(app_server::start(start).await?),
        Driver::PerPrompt => Box::new(per_prompt::PerPrompt(start)),
        Driver::PiRpc => Box::new(pi_rpc::PiRpc::start(start).await?),
        Driver::StreamJson => Box::new(stream_json::StreamJson::start(start).await?),
        Driver::StreamJsonrpc => Box::new(stream_jsonrpc::start(start).await?),
        Driver::Terminal => Box::new(terminal::Terminal::start(start).await?),
    })
}
