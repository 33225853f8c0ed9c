//! The protocols in which agents take prompts, one file each.

mod acp;
mod app_server;
mod per_prompt;
mod pi_rpc;
mod rpc;
mod stream_json;
mod stream_jsonrpc;
mod terminal;

use schemars::JsonSchema;
use serde::Deserialize;

use super::plan::Start;
use crate::engine::{EngineError, Session};

pub(super) use terminal::{Traffic, Ui};

/// How prompts, approvals and interrupts reach the agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Driver {
    /// The Agent Client Protocol. The option `mode` names the session mode to set.
    Acp,
    /// Codex's `app-server`. Options are further parameters of the thread.
    AppServer,
    /// One process per prompt, which is `{prompt}` in the arguments or else all of stdin.
    PerPrompt,
    /// pi's RPC mode.
    PiRpc,
    /// Claude Code's JSON lines on stdin and stdout.
    StreamJson,
    /// Droid's JSON-RPC. Options are further parameters of a new session.
    StreamJsonrpc,
    /// The interactive UI on a pseudo-terminal, as the surface's table `ui` describes it.
    Terminal,
}

impl Driver {
    pub(super) async fn start(self, start: Start) -> Result<Box<dyn Session>, EngineError> {
        Ok(match self {
            Self::Acp => Box::new(acp::start(start).await?),
            Self::AppServer => Box::new(app_server::start(start).await?),
            Self::PerPrompt => Box::new(per_prompt::PerPrompt(start)),
            Self::PiRpc => Box::new(pi_rpc::PiRpc::start(start).await?),
            Self::StreamJson => Box::new(stream_json::StreamJson::start(start).await?),
            Self::StreamJsonrpc => Box::new(stream_jsonrpc::start(start).await?),
            Self::Terminal => Box::new(terminal::Terminal::start(start).await?),
        })
    }
}
