//! pi's RPC mode: one process, with commands and events as JSON lines.

use async_trait::async_trait;
use serde_json::{Value, json};

use super::start::Start;
use crate::agent::manifest::Request;
use crate::agent::process::Process;
use crate::engine::{EngineError, Interrupt, Prompt, Session};

/// The id of a prompt that is typed while a turn runs. Its response does not end that turn.
const STEER: &str = "steer";

pub(super) struct PiRpc {
    start: Start,
    process: Process,
}

impl PiRpc {
    pub async fn start(start: Start) -> Result<Self, EngineError> {
        let mut process = start.spawn()?;
        // pi reads commands once its extensions have loaded, so any answer means that it is ready.
        process.send(&json!({"type": "get_state"}));
        while process.next().await?["type"] != "response" {}
        Ok(Self { start, process })
    }

    /// Sends what the manifest puts in place of a prompt, and waits for the response.
    async fn carry_out(&mut self, request: Request) -> Result<(), EngineError> {
        let Request { method, mut params, .. } = request;
        params.insert("type".into(), method.as_str().into());
        self.process.send(&params.into());
        loop {
            let message = self.process.next().await?;
            if message["type"] == "response" && message["command"] == method.as_str() {
                return match message["success"] == true {
                    true => Ok(()),
                    false => Err(format!("`{method}` failed: {}", message["error"]).into()),
                };
            }
        }
    }
}

/// Whether pi has nothing more to do for the prompt.
fn ends_turn(message: &Value) -> Result<bool, EngineError> {
    if message["type"] != "response" || message["command"] != "prompt" {
        // `agent_end` comes earlier, and a continuation may follow it.
        return Ok(message["type"] == "agent_settled");
    }
    if message["success"] != true {
        return Err(format!("the agent refused the prompt: {}", message["error"]).into());
    }
    // A prompt that an extension took starts no run.
    Ok(message["data"]["disposition"] == "handled" && message["id"] != STEER)
}

#[async_trait]
impl Session for PiRpc {
    async fn prompt(&mut self, prompt: Prompt) -> Result<(), EngineError> {
        if let Some(request) = self.start.request_for(prompt.text())? {
            return self.carry_out(request).await;
        }
        let process = &mut self.process;
        process.send(&json!({"type": "prompt", "message": prompt.text()}));
        let mut cancelled = false;
        loop {
            tokio::select! {
                message = process.next() => if ends_turn(&message?)? {
                    return Ok(());
                },
                text = prompt.steered() => process.send(&json!({
                    "type": "prompt", "id": STEER, "message": text, "streamingBehavior": "steer",
                })),
                interrupt = prompt.interrupted(), if !cancelled => {
                    if interrupt == Interrupt::Terminate {
                        return process.terminate().await;
                    }
                    process.send(&json!({"type": "abort"}));
                    cancelled = true;
                }
            }
        }
    }

    async fn stop(mut self: Box<Self>) -> Result<(), EngineError> {
        self.process.quit().await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_turn_ends_when_pi_settles_or_an_extension_takes_the_prompt() {
        let accepted = |disposition| {
            let data = json!({"disposition": disposition});
            json!({"type": "response", "command": "prompt", "success": true, "data": data})
        };
        let messages = [
            accepted("started"),
            json!({"type": "agent_end"}),
            json!({"type": "agent_settled"}),
            accepted("handled"),
        ];
        assert_eq!(messages.map(|m| ends_turn(&m).unwrap()), [false, false, true, true]);
    }

    #[test]
    fn a_refused_prompt_is_an_error_with_its_cause() {
        let refusal =
            json!({"type": "response", "command": "prompt", "success": false, "error": "no model"});
        assert!(ends_turn(&refusal).unwrap_err().to_string().contains("no model"));
    }
}
