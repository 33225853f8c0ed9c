//! The Agent Client Protocol, in which editors talk to agents. The option `mode` names the session
//! mode to set.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::rpc::{Outgoing, Peer, Protocol, Question, RpcError, TurnEnd, lines};
use super::start::Start;
use crate::contract::template;
use crate::contract::template::items;
use crate::engine::{EngineError, McpServer, SessionId, Unreadable};

#[derive(Default)]
pub(super) struct Acp {
    session: String,
    /// The agent takes `session/close`, and may keep its end hooks for that.
    closes: bool,
    /// The turn's calls by id. A question need only carry what changed since the last update.
    calls: HashMap<String, Value>,
}

pub(super) async fn start(start: Start) -> Result<Peer<Acp>, EngineError> {
    let mut peer = Peer::spawn(start, Acp::default())?;
    // With no capabilities on our side, the agent runs its own file and shell tools.
    let client = json!({"name": "hookproof", "version": env!("CARGO_PKG_VERSION")});
    let hello = json!({"protocolVersion": 1, "clientCapabilities": {}, "clientInfo": client});
    let agent = peer.call("initialize", hello).await?;
    peer.protocol.closes = agent["agentCapabilities"]["sessionCapabilities"]["close"].is_object();

    let launch = &peer.start.launch;
    let servers: Vec<Value> = launch.mcp_servers.iter().map(server).collect();
    let mut params = json!({"cwd": launch.cwd, "mcpServers": servers});
    peer.protocol.session = if launch.session == SessionId::Resume {
        if agent["agentCapabilities"]["loadSession"] != true {
            return Err(Unreadable("the agent does not offer `session/load`".into()).into());
        }
        params["sessionId"] = peer.start.session.as_str().into();
        peer.call("session/load", params).await?;
        peer.start.session.clone()
    } else {
        let result = peer.call("session/new", params).await?;
        peer.session_in(&result, "/sessionId")?
    };
    if let Some(mode) = peer.options().get("mode") {
        let params = json!({"sessionId": peer.protocol.session, "modeId": mode});
        peer.call("session/set_mode", params).await?;
    }
    Ok(peer)
}

fn server(server: &McpServer) -> Value {
    json!({"name": server.name, "command": server.command, "args": [], "env": []})
}

/// The answer that picks the first of these kinds that a question offers, or else cancels.
fn choose(question: &Value, kinds: [&str; 2]) -> Value {
    let offered = |kind| items(&question["options"]).find(|option| option["kind"] == kind);
    match kinds.into_iter().find_map(offered) {
        Some(option) => json!({"outcome": {"outcome": "selected", "optionId": option["optionId"]}}),
        None => cancelled(),
    }
}

fn cancelled() -> Value {
    json!({"outcome": {"outcome": "cancelled"}})
}

impl Acp {
    /// A call as earlier updates described it, with this one laid over them.
    fn updated(&self, update: &Value) -> Value {
        let known = update["toolCallId"].as_str().and_then(|id| self.calls.get(id));
        let Some(mut call) = known.cloned() else { return update.clone() };
        template::merge(&mut call, update.clone());
        call
    }
}

impl Protocol for Acp {
    fn prompt(&mut self, text: &str) -> Outgoing {
        self.calls.clear();
        let prompt = json!([{"type": "text", "text": text}]);
        Outgoing::Request("session/prompt", json!({"sessionId": self.session, "prompt": prompt}))
    }

    fn cancel(&self) -> Option<Outgoing> {
        Some(Outgoing::Notification("session/cancel", json!({"sessionId": self.session})))
    }

    fn answer_once_cancelled() -> Option<Value> {
        Some(cancelled())
    }

    fn closing(&self) -> Option<(&'static str, Value)> {
        self.closes.then(|| ("session/close", json!({"sessionId": self.session})))
    }

    fn question(&self, method: &str, params: &Value) -> Option<Question> {
        (method == "session/request_permission").then(|| {
            let call = self.updated(&params["toolCall"]);
            Question {
                text: lines(["title", "rawInput", "locations", "content"].map(|key| &call[key])),
                // "Always" comes last, since it changes what the agent asks later in the case.
                approved: choose(params, ["allow_once", "allow_always"]),
                refused: choose(params, ["reject_once", "reject_always"]),
            }
        })
    }

    fn replied(&mut self, reply: Result<&Value, RpcError>) -> Result<Option<TurnEnd>, EngineError> {
        Ok(Some(match reply {
            Ok(_) => TurnEnd::Idle,
            Err(error) => TurnEnd::Failed(error.to_string()),
        }))
    }

    fn notified(&mut self, _method: &str, params: &Value) -> Option<TurnEnd> {
        let update = &params["update"];
        if let Some(id) = update["toolCallId"].as_str() {
            self.calls.insert(id.to_owned(), self.updated(update));
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_question_names_the_command_of_an_earlier_update_and_is_answered_for_once_only() {
        let mut acp = Acp::default();
        let update = json!({"toolCallId": "1", "rawInput": {"command": "touch x"}});
        acp.notified("session/update", &json!({"update": update}));
        let options = json!([
            {"kind": "allow_always", "optionId": "ever"},
            {"kind": "allow_once", "optionId": "now"},
        ]);
        let params = json!({"toolCall": {"toolCallId": "1", "title": "Run"}, "options": options});
        let question = acp.question("session/request_permission", &params).unwrap();
        assert_eq!(question.text, "Run\ntouch x");
        assert_eq!(question.approved["outcome"]["optionId"], "now");
        assert_eq!(question.refused["outcome"]["outcome"], "cancelled");
        assert!(acp.question("fs/read_text_file", &params).is_none());
    }

    #[test]
    fn a_yes_is_a_yes_where_only_always_is_offered() {
        let params = json!({"options": [{"kind": "allow_always", "optionId": "ever"}]});
        let question = Acp::default().question("session/request_permission", &params).unwrap();
        assert_eq!(question.approved["outcome"]["optionId"], "ever");
    }
}
