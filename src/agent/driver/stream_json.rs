//! Claude Code's `stream-json`: one process, with prompts, approvals and interrupts as JSON lines.

use std::collections::HashMap;

use async_trait::async_trait;
use serde_json::{Value, json};
use tokio::task::AbortHandle;

use super::start::Start;
use crate::agent::process::Process;
use crate::engine::{Confirmation, EngineError, Interrupt, Prompt, Session, User};

pub(super) struct StreamJson {
    start: Start,
    process: Process,
    /// The answers that the user has yet to give, by the id of the request.
    questions: HashMap<String, AbortHandle>,
}

impl StreamJson {
    pub async fn start(start: Start) -> Result<Self, EngineError> {
        let mut session = Self { process: start.spawn()?, start, questions: HashMap::new() };
        // The handshake tells the agent that a host will answer its questions.
        if session.start.launch.user.is_present() {
            session.request("initialize");
            while session.process.next().await?["type"] != "control_response" {}
        }
        Ok(session)
    }

    fn request(&self, subtype: &str) {
        let request = json!({"subtype": subtype});
        self.process
            .send(&json!({"type": "control_request", "request_id": subtype, "request": request}));
    }

    fn type_in(&self, text: &str) {
        let message = json!({"role": "user", "content": text});
        self.process.send(&json!({"type": "user", "message": message, "parent_tool_use_id": null}));
    }

    fn answer(&mut self, message: Value) {
        let user = self.start.launch.user.clone();
        let id = message["request_id"].to_string();
        let answer = self.process.send_later(async move {
            let (id, request) = (&message["request_id"], &message["request"]);
            let response = if request["subtype"] == "can_use_tool" {
                let answer = ask(&user, request).await;
                json!({"subtype": "success", "request_id": id, "response": answer})
            } else {
                json!({"subtype": "error", "request_id": id, "error": "not supported"})
            };
            json!({"type": "control_response", "response": response})
        });
        self.questions.insert(id, answer);
    }

    fn finish(&self, result: &Value) -> Result<(), EngineError> {
        if result["is_error"] == true {
            let cause = result["result"].as_str().or(result["error"]["message"].as_str());
            let line = format!("the turn failed: {}\n", cause.unwrap_or("no cause given"));
            self.start.launch.stderr.push(line.as_bytes());
        }
        result["session_id"].as_str().map_or(Ok(()), |id| self.start.remember(id))
    }
}

/// What the user is asked about a call: its tool, what it acts on, and any reason.
fn question(request: &Value) -> String {
    let input = &request["input"];
    let subject = ["command", "file_path"].iter().find_map(|key| input[key].as_str());
    let mut text = subject.map_or_else(|| input.to_string(), str::to_owned);
    if let Some(tool) = request["tool_name"].as_str() {
        text = format!("{tool}: {text}");
    }
    if let Some(reason) = request["decision_reason"].as_str() {
        text = format!("{text}\n{reason}");
    }
    text
}

async fn ask(user: &User, request: &Value) -> Value {
    match user.confirm(question(request).trim_end()).await {
        Confirmation::Approved => json!({"behavior": "allow"}),
        Confirmation::Refused => json!({"behavior": "deny", "message": "The user said no."}),
        Confirmation::RefusedWith(words) => json!({"behavior": "deny", "message": words}),
        Confirmation::Edited(command) => {
            let mut input = request["input"].clone();
            if let Some(input) = input.as_object_mut() {
                input.insert("command".into(), command.into());
            }
            json!({"behavior": "allow", "updatedInput": input})
        }
    }
}

#[async_trait]
impl Session for StreamJson {
    async fn prompt(&mut self, prompt: Prompt) -> Result<(), EngineError> {
        self.type_in(prompt.text());
        let mut cancelled = false;
        loop {
            let message = tokio::select! {
                message = self.process.next() => message?,
                text = prompt.steered() => {
                    self.type_in(&text);
                    continue;
                }
                interrupt = prompt.interrupted(), if !cancelled => {
                    if interrupt == Interrupt::Terminate {
                        return self.process.terminate().await;
                    }
                    self.request("interrupt");
                    cancelled = true;
                    continue;
                }
            };
            match message["type"].as_str() {
                Some("control_request") => self.answer(message),
                // A hook has answered in the user's place.
                Some("control_cancel_request") => {
                    let answer = self.questions.remove(&message["request_id"].to_string());
                    answer.inspect(AbortHandle::abort);
                }
                // A prompt that was typed too late to join the turn gets one of its own.
                Some("result") if message["queued_turn_count"].as_u64() > Some(0) => {}
                Some("result") => return self.finish(&message),
                _ => {}
            }
        }
    }

    async fn stop(mut self: Box<Self>) -> Result<(), EngineError> {
        self.process.quit().await
    }
}
