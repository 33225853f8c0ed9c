//! The protocols in which agents take prompts, one file each.

mod per_prompt;
mod pi_rpc;
mod stream_json;

use schemars::JsonSchema;
use serde::Deserialize;

use super::plan::Start;
use crate::engine::{EngineError, Session};

/// How prompts, approvals and interrupts reach the agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Driver {
    /// One process per prompt, which is `{prompt}` in the arguments or else all of stdin.
    PerPrompt,
    /// pi's RPC mode.
    PiRpc,
    /// Claude Code's JSON lines on stdin and stdout.
    StreamJson,
}

impl Driver {
    pub(super) async fn start(self, start: Start) -> Result<Box<dyn Session>, EngineError> {
        Ok(match self {
            Self::PerPrompt => Box::new(per_prompt::PerPrompt(start)),
            Self::PiRpc => Box::new(pi_rpc::PiRpc::start(start).await?),
            Self::StreamJson => Box::new(stream_json::StreamJson::start(start).await?),
        })
    }
}
