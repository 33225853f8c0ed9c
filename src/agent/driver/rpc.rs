//! What the JSON-RPC drivers share: requests with their replies, the agent's questions to the
//! user, and a turn that can be interrupted.

use async_trait::async_trait;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::start::Start;
use crate::agent::manifest::Request;
use crate::agent::process::Process;
use crate::contract::template;
use crate::engine::{Confirmation, EngineError, Interrupt, Prompt, Session, Unreadable};

const METHOD_NOT_FOUND: i32 = -32601;

/// A method with its parameters.
pub(super) enum Outgoing {
    Request(&'static str, Value),
    Notification(&'static str, Value),
}

/// A request for approval, with the result to send for each answer.
pub(super) struct Question {
    pub text: String,
    pub approved: Value,
    pub refused: Value,
}

impl Question {
    fn result_for(&self, answer: &Confirmation) -> Value {
        match answer {
            Confirmation::Approved => self.approved.clone(),
            // None of these protocols carries an edit, and the user did not approve the original.
            Confirmation::Refused | Confirmation::RefusedWith(_) | Confirmation::Edited(_) => {
                self.refused.clone()
            }
        }
    }
}

/// The error that an agent sent in reply to a request, with every detail that it gave.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub(super) struct RpcError(String);

impl RpcError {
    /// The error that ends a session because `method` failed.
    pub fn in_reply_to(self, method: &str) -> EngineError {
        Box::new(RequestFailed { method: method.to_owned(), cause: self })
    }
}

#[derive(Debug, thiserror::Error)]
#[error("`{method}` failed: {cause}")]
struct RequestFailed {
    method: String,
    cause: RpcError,
}

/// How a turn ended.
#[derive(Debug, PartialEq)]
pub(super) enum TurnEnd {
    Idle,
    /// The turn failed, as after an error from the model, and the session goes on.
    Failed(String),
}

/// One vendor's methods.
pub(super) trait Protocol: Send + 'static {
    /// The fields of every message. `kind` is `request`, `response` or `notification`.
    fn envelope(_kind: &str) -> Value {
        json!({"jsonrpc": "2.0"})
    }

    /// The request that starts a turn.
    fn prompt(&mut self, text: &str) -> Outgoing;

    /// What adds a prompt to the running turn, once enough is known of that.
    fn steer(&self, _text: &str) -> Option<Outgoing> {
        None
    }

    /// What cancels the turn, once enough is known of it.
    fn cancel(&self) -> Option<Outgoing>;

    /// The result that each question of a cancelled turn must get, if the protocol has one.
    fn answer_once_cancelled() -> Option<Value> {
        None
    }

    /// The method that ends the session, with its parameters, if the agent has one.
    fn closing(&self) -> Option<(&'static str, Value)> {
        None
    }

    /// Reads a request from the agent, unless it is not one for approval.
    fn question(&self, method: &str, params: &Value) -> Option<Question>;

    /// Reads the reply to [`Self::prompt`], which may end the turn.
    fn replied(&mut self, reply: Result<&Value, RpcError>) -> Result<Option<TurnEnd>, EngineError>;

    /// Adds what only the driver knows to the parameters of a request from the manifest.
    fn complete(&self, _method: &str, params: Value) -> Value {
        params
    }

    /// Reads the result of a request from the manifest. If the conversation goes on in a new session,
    /// gives its id, and the method that loads it if it has to be loaded.
    fn new_session(&mut self, _result: &Value) -> Option<(String, Option<&'static str>)> {
        None
    }

    /// Reads a notification, which may end the turn.
    fn notified(&mut self, method: &str, params: &Value) -> Option<TurnEnd>;
}

pub(super) struct Peer<P> {
    pub protocol: P,
    pub start: Start,
    process: Process,
    sent: u32,
    /// Whether the running turn has been cancelled.
    cancelled: watch::Sender<bool>,
}

impl<P: Protocol> Peer<P> {
    pub fn spawn(start: Start, protocol: P) -> Result<Self, EngineError> {
        let cancelled = watch::Sender::new(false);
        Ok(Self { process: start.spawn()?, protocol, start, sent: 0, cancelled })
    }

    /// The manifest's settings for the driver.
    pub fn options(&self) -> Value {
        self.start.plan("").options
    }

    /// Returns the id that a reply will carry.
    pub fn send(&mut self, outgoing: Outgoing) -> Option<String> {
        match outgoing {
            Outgoing::Request(method, params) => Some(self.request(method, params)),
            Outgoing::Notification(method, params) => {
                let fields = json!({"method": method, "params": params});
                self.process.send(&framed::<P>("notification", fields));
                None
            }
        }
    }

    fn request(&mut self, method: &str, params: Value) -> String {
        self.sent += 1;
        let id = format!("hookproof-{}", self.sent);
        let fields = json!({"id": id, "method": method, "params": params});
        self.process.send(&framed::<P>("request", fields));
        id
    }

    /// Makes a request outside a turn, and waits for its result.
    pub async fn call(&mut self, method: &str, params: Value) -> Result<Value, EngineError> {
        tracing::debug!("waiting for the agent's reply to `{method}`");
        let id = self.request(method, params);
        loop {
            let message = self.next().await?;
            if let Some(reply) = reply_to(&id, &message) {
                return Ok(reply.map_err(|error| error.in_reply_to(method))?.clone());
            }
        }
    }

    /// Sends what the manifest puts in place of a prompt, and waits until the agent is done with it.
    async fn carry_out(&mut self, request: Request) -> Result<(), EngineError> {
        let Request { method, params, starts_turn } = request;
        let params = self.protocol.complete(&method, params.into());
        if !starts_turn {
            let result = self.call(&method, params).await?;
            if let Some((session, load)) = self.protocol.new_session(&result) {
                if let Some(load) = load {
                    // A process that loads a second session goes on sending the first one's history.
                    self.process.quit().await?;
                    self.process = self.start.spawn()?;
                    self.call(load, json!({"sessionId": session})).await?;
                }
                self.start.remember(&session)?;
                self.start.session = session;
            }
            return Ok(());
        }
        let id = self.request(&method, params);
        loop {
            let message = self.next().await?;
            if let Some(Err(error)) = reply_to(&id, &message) {
                return Err(error.in_reply_to(&method));
            }
            if let Some(method) = message["method"].as_str()
                && let Some(ending) = self.protocol.notified(method, &message["params"])
            {
                self.note(ending);
                return Ok(());
            }
        }
    }

    /// Keeps the cause of a failed turn for the report.
    fn note(&self, ending: TurnEnd) {
        if let TurnEnd::Failed(cause) = ending {
            self.start.launch.stderr.push(format!("the turn failed: {cause}\n").as_bytes());
        }
    }

    /// Takes the session's id from a result, and stores it for a later start that resumes it.
    pub fn session_in(&mut self, result: &Value, pointer: &str) -> Result<String, EngineError> {
        let id = result.pointer(pointer).and_then(Value::as_str);
        let id = id.ok_or_else(|| format!("the agent's new session has no `{pointer}`"))?;
        self.start.remember(id)?;
        id.clone_into(&mut self.start.session);
        Ok(id.to_owned())
    }

    /// The next reply or notification. Requests are answered on the way. Safe to cancel.
    async fn next(&mut self) -> Result<Value, EngineError> {
        loop {
            let message = self.process.next().await?;
            match (message["method"].as_str(), message.get("id")) {
                (Some(method), Some(id)) => self.answer(id.clone(), method, &message["params"]),
                _ => return Ok(message),
            }
        }
    }

    fn answer(&mut self, id: Value, method: &str, params: &Value) {
        let Some(question) = self.protocol.question(method, params) else {
            tracing::debug!("refusing the agent's request `{method}`");
            let error = json!({"code": METHOD_NOT_FOUND, "message": "not supported"});
            return self.process.send(&framed::<P>("response", json!({"id": id, "error": error})));
        };
        let (user, mut cancelled) = (self.start.launch.user.clone(), self.cancelled.subscribe());
        self.process.send_later(async move {
            let instead = P::answer_once_cancelled();
            let result = tokio::select! {
                // A question that comes after the cancel has still been put to the user.
                biased;
                answer = user.confirm(&question.text) => question.result_for(&answer),
                Ok(_) = cancelled.wait_for(|is| *is), if instead.is_some() => instead.into(),
            };
            framed::<P>("response", json!({"id": id, "result": result}))
        });
    }
}

#[async_trait]
impl<P: Protocol> Session for Peer<P> {
    async fn prompt(&mut self, prompt: Prompt) -> Result<(), EngineError> {
        if let Some(request) = self.start.request_for(prompt.text())? {
            return self.carry_out(request).await;
        }
        let request = self.protocol.prompt(prompt.text());
        let id = self.send(request).ok_or("a prompt must be a request")?;
        self.cancelled.send_replace(false);
        let mut steering = None;
        let ending = loop {
            let cancel = self.protocol.cancel().filter(|_| !*self.cancelled.borrow());
            let message = tokio::select! {
                message = self.next() => message?,
                text = prompt.steered(), if cancel.is_some() => {
                    let request = self.protocol.steer(&text);
                    let why = "this driver cannot send a prompt while a turn runs";
                    steering = self.send(request.ok_or_else(|| Unreadable(why.into()))?);
                    continue;
                }
                interrupt = prompt.interrupted(), if cancel.is_some() => {
                    let Some(cancel) = cancel.filter(|_| interrupt == Interrupt::Cancel) else {
                        return self.process.terminate().await;
                    };
                    self.send(cancel);
                    self.cancelled.send_replace(true);
                    continue;
                }
            };
            if let Some(Err(error)) = steering.as_ref().and_then(|id| reply_to(id, &message)) {
                let why = format!("the agent took no prompt while its turn ran: {error}");
                return Err(Unreadable(why).into());
            }
            let ending = match (reply_to(&id, &message), message["method"].as_str()) {
                (Some(reply), _) => self.protocol.replied(reply)?,
                (None, Some(method)) => self.protocol.notified(method, &message["params"]),
                (None, None) => None,
            };
            if let Some(ending) = ending {
                break ending;
            }
        };
        self.note(ending);
        Ok(())
    }

    async fn stop(mut self: Box<Self>) -> Result<(), EngineError> {
        if let Some((method, params)) = self.protocol.closing()
            && let Err(cause) = self.call(method, params).await
        {
            // The case may have ended the agent already.
            tracing::debug!("the session was not closed: {cause}");
        }
        self.process.quit().await
    }
}

fn framed<P: Protocol>(kind: &str, fields: Value) -> Value {
    let mut message = P::envelope(kind);
    template::merge(&mut message, fields);
    message
}

/// The result or the error, if `message` answers the request `id`.
fn reply_to<'a>(id: &str, message: &'a Value) -> Option<Result<&'a Value, RpcError>> {
    (message["id"] == id).then(|| match &message["error"] {
        Value::Null => Ok(&message["result"]),
        error => Err(RpcError(template::strings(error).join(": "))),
    })
}

/// Every string in these values, one per line: the text of a question.
pub(super) fn lines<'a>(values: impl IntoIterator<Item = &'a Value>) -> String {
    values.into_iter().flat_map(template::strings).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_is_matched_by_its_id_and_an_error_keeps_its_details() {
        let error = json!({"id": "a", "error": {"code": 1, "message": "no", "data": ["why"]}});
        assert_eq!(reply_to("a", &error), Some(Err(RpcError("no: why".into()))));
        assert_eq!(reply_to("b", &error), None);
        assert_eq!(reply_to("a", &json!({"id": "a", "result": 1})), Some(Ok(&json!(1))));
    }
}
