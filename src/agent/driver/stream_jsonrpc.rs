//! Droid's `stream-jsonrpc`. The manifest's options are further parameters of a new session.

use serde_json::{Value, json};

use super::rpc::{Outgoing, Peer, Protocol, Question, RpcError, TurnEnd, lines};
use super::start::Start;
use crate::contract::template::items;
use crate::engine::{EngineError, SessionId};

#[derive(Default)]
pub(super) struct StreamJsonrpc {
    session: String,
    /// The turn's last error, which the end of the turn does not repeat.
    error: Option<String>,
}

pub(super) async fn start(start: Start) -> Result<Peer<StreamJsonrpc>, EngineError> {
    let mut peer = Peer::spawn(start, StreamJsonrpc::default())?;
    peer.protocol.session = if peer.start.launch.session == SessionId::Resume {
        peer.call("droid.load_session", json!({"sessionId": peer.start.session})).await?;
        peer.start.session.clone()
    } else {
        let mut params = peer.options();
        params["machineId"] = "hookproof".into();
        params["cwd"] = json!(peer.start.launch.cwd);
        let result = peer.call("droid.initialize_session", params).await?;
        peer.session_in(&result, "/sessionId")?
    };
    Ok(peer)
}

impl Protocol for StreamJsonrpc {
    fn envelope(kind: &str) -> Value {
        json!({"jsonrpc": "2.0", "factoryApiVersion": "1.0.0", "type": kind})
    }

    fn prompt(&mut self, text: &str) -> Outgoing {
        Outgoing::Request("droid.add_user_message", json!({"text": text}))
    }

    fn cancel(&self) -> Option<Outgoing> {
        Some(Outgoing::Request("droid.interrupt_session", json!({})))
    }

    /// One question covers all the calls of a reply that need approval.
    fn question(&self, method: &str, params: &Value) -> Option<Question> {
        let calls = items(&params["toolUses"]).map(|call| &call["toolUse"]);
        (method == "droid.request_permission").then(|| Question {
            text: lines(calls.flat_map(|call| [&call["name"], &call["input"]])),
            approved: json!({"selectedOption": "proceed_once"}),
            refused: json!({"selectedOption": "cancel"}),
        })
    }

    fn replied(&mut self, reply: Result<&Value, RpcError>) -> Result<Option<TurnEnd>, EngineError> {
        reply.map_err(|error| error.in_reply_to("droid.add_user_message"))?;
        Ok(None)
    }

    /// Droid answers a request that rewrites the history with a new session, for the host to load.
    fn new_session(&mut self, result: &Value) -> Option<(String, Option<&'static str>)> {
        result["newSessionId"].as_str()?.clone_into(&mut self.session);
        Some((self.session.clone(), Some("droid.load_session")))
    }

    fn notified(&mut self, _method: &str, params: &Value) -> Option<TurnEnd> {
        let notification = &params["notification"];
        match notification["type"].as_str()? {
            "error" => self.error = Some(lines([&notification["message"]])),
            "agent_turn_completed" if params["sessionId"] == self.session.as_str() => {
                return Some(self.error.take().map_or(TurnEnd::Idle, TurnEnd::Failed));
            }
            _ => {}
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_is_reported_with_the_end_of_its_turn_and_no_later_one() {
        let mut droid = StreamJsonrpc { session: "s".into(), error: None };
        let mut notify = |kind| {
            let notification = json!({"type": kind, "message": "400"});
            droid.notified("", &json!({"sessionId": "s", "notification": notification}))
        };
        assert_eq!(notify("error"), None);
        assert_eq!(notify("agent_turn_completed"), Some(TurnEnd::Failed("400".into())));
        assert_eq!(notify("agent_turn_completed"), Some(TurnEnd::Idle));
    }
}
