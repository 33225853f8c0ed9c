//! Codex's `app-server`. The manifest's options are further parameters of the thread.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use super::rpc::{Outgoing, Peer, Protocol, Question, RpcError, TurnEnd, lines};
use super::start::Start;
use crate::contract::template::{items, merge};
use crate::engine::{EngineError, SessionId, Trust};

#[derive(Default)]
pub(super) struct AppServer {
    thread: String,
    /// The parameters that start a thread.
    settings: Value,
    turn: Option<Value>,
    /// The paths of each patch, by its id. The question about a patch does not repeat them.
    patches: HashMap<String, String>,
}

pub(super) async fn start(start: Start) -> Result<Peer<AppServer>, EngineError> {
    let mut peer = Peer::spawn(start, AppServer::default())?;
    let client = json!({"name": "hookproof", "version": env!("CARGO_PKG_VERSION")});
    peer.call("initialize", json!({"clientInfo": client})).await?;
    peer.send(Outgoing::Notification("initialized", json!({})));
    review_hooks(&mut peer).await?;

    let mut params = peer.options();
    params["cwd"] = json!(peer.start.launch.cwd);
    peer.protocol.settings = params.clone();
    let method = if peer.start.launch.session == SessionId::Resume {
        params["threadId"] = peer.start.session.as_str().into();
        "thread/resume"
    } else {
        "thread/start"
    };
    let result = peer.call(method, params).await?;
    peer.protocol.thread = peer.session_in(&result, "/thread/id")?;
    Ok(peer)
}

/// Codex runs a hook only once the hash of its definition is stored, as `/hooks` does in the
/// terminal.
async fn review_hooks(peer: &mut Peer<AppServer>) -> Result<(), EngineError> {
    let listing = peer.call("hooks/list", json!({"cwds": [peer.start.launch.cwd]})).await?;
    let state = trusted(&listing, peer.start.launch.trust);
    if !state.is_empty() {
        let edit = json!({"keyPath": "hooks.state", "mergeStrategy": "upsert", "value": state});
        peer.call("config/batchWrite", json!({"edits": [edit], "reloadUserConfig": true})).await?;
    }
    Ok(())
}

/// The state to store. A user trusts their own hooks, whatever they think of the project's.
fn trusted(listing: &Value, trust: Trust) -> Map<String, Value> {
    let hooks = items(&listing["data"]).flat_map(|folder| items(&folder["hooks"]));
    hooks
        .filter(|hook| trust == Trust::Grant || hook["source"] == "user")
        .map(|hook| (lines([&hook["key"]]), json!({"trusted_hash": hook["currentHash"]})))
        .collect()
}

impl Protocol for AppServer {
    fn prompt(&mut self, text: &str) -> Outgoing {
        self.turn = None;
        let input = json!([{"type": "text", "text": text}]);
        Outgoing::Request("turn/start", json!({"threadId": self.thread, "input": input}))
    }

    fn steer(&self, text: &str) -> Option<Outgoing> {
        let (turn, input) = (self.turn.as_ref()?, json!([{"type": "text", "text": text}]));
        let params = json!({"threadId": self.thread, "expectedTurnId": turn, "input": input});
        Some(Outgoing::Request("turn/steer", params))
    }

    fn complete(&self, method: &str, mut params: Value) -> Value {
        if method == "thread/start" {
            merge(&mut params, self.settings.clone());
        }
        params
    }

    fn new_session(&mut self, result: &Value) -> Option<(String, Option<&'static str>)> {
        result["thread"]["id"].as_str()?.clone_into(&mut self.thread);
        Some((self.thread.clone(), None))
    }

    fn cancel(&self) -> Option<Outgoing> {
        let params = json!({"threadId": self.thread, "turnId": self.turn.as_ref()?});
        Some(Outgoing::Request("turn/interrupt", params))
    }

    fn question(&self, method: &str, params: &Value) -> Option<Question> {
        let (subject, key) = match method {
            "item/commandExecution/requestApproval" => (lines([&params["command"]]), "decision"),
            "item/fileChange/requestApproval" => {
                (self.patches.get(params["itemId"].as_str()?)?.clone(), "decision")
            }
            "mcpServer/elicitation/request" => {
                (lines([&params["message"], &params["_meta"]["tool_params"]]), "action")
            }
            _ => return None,
        };
        Some(Question {
            text: lines([&subject.into(), &params["reason"]]),
            approved: json!({key: "accept"}),
            refused: json!({key: "decline"}),
        })
    }

    fn replied(&mut self, reply: Result<&Value, RpcError>) -> Result<Option<TurnEnd>, EngineError> {
        let result = reply.map_err(|error| error.in_reply_to("turn/start"))?;
        self.turn = Some(result["turn"]["id"].clone());
        Ok(None)
    }

    fn notified(&mut self, method: &str, params: &Value) -> Option<TurnEnd> {
        let item = &params["item"];
        if method == "item/started" && item["type"] == "fileChange" {
            let paths = lines(items(&item["changes"]).map(|change| &change["path"]));
            self.patches.insert(lines([&item["id"]]), paths);
        }
        // A subagent's turns complete on threads of their own.
        (method == "turn/completed" && params["threadId"] == self.thread.as_str()).then(|| {
            let cause = params["turn"]["error"]["message"].as_str();
            cause.map_or(TurnEnd::Idle, |cause| TurnEnd::Failed(cause.to_owned()))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn withheld_trust_stores_the_users_own_hooks_and_none_of_the_projects() {
        let listing = json!({"data": [{"hooks": [
            {"key": "mine", "source": "user", "currentHash": "1"},
            {"key": "theirs", "source": "project", "currentHash": "2"},
        ]}]});
        let stored = Value::from(trusted(&listing, Trust::AsStored));
        assert_eq!(stored, json!({"mine": {"trusted_hash": "1"}}));
        assert_eq!(trusted(&listing, Trust::Grant)["theirs"]["trusted_hash"], "2");
    }

    #[test]
    fn a_subagents_turn_does_not_end_the_prompt() {
        let mut server = AppServer { thread: "parent".into(), ..AppServer::default() };
        let mut completed = |id| server.notified("turn/completed", &json!({"threadId": id}));
        assert_eq!(completed("child"), None);
        assert_eq!(completed("parent"), Some(TurnEnd::Idle));
    }

    #[test]
    fn the_question_about_a_patch_names_its_files() {
        let mut server = AppServer::default();
        let item = json!({"type": "fileChange", "id": "7", "changes": [{"path": "/p/a"}]});
        server.notified("item/started", &json!({"item": item}));
        let question = server.question("item/fileChange/requestApproval", &json!({"itemId": "7"}));
        assert_eq!(question.unwrap().text, "/p/a");
    }
}
