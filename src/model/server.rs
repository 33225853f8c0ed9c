//! Serves the scripted model over loopback HTTP.

use std::collections::BTreeMap;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use tracing::{debug, trace};

use super::wire::{Body, Contents, ModelTool, Piece, Request, Wire, all_text};
use super::{Message, Model, ModelError, Part};
use crate::contract::{Call, Tool};

/// Agents resend the whole conversation, and cases put 10 MB of hook output into it.
const BODY_LIMIT: usize = 256 << 20;

/// The scripted model behind a provider's API. Dropping it closes the port, so keep it for as long
/// as the session lasts.
#[derive(Debug)]
#[must_use]
pub struct ModelServer {
    address: SocketAddr,
    task: JoinHandle<io::Result<()>>,
}

/// Why a request of the conversation gets an error.
#[derive(Debug, thiserror::Error)]
enum ReplyError {
    #[error(transparent)]
    Scripted(#[from] ModelError),
    #[error("the manifest has no `tools.{0}`")]
    NoTool(Tool),
    #[error("the `input` of the manifest's `tools.{0}` is a placeholder that has no value")]
    NoInput(Tool),
}

struct Service {
    wire: &'static dyn Wire,
    tools: BTreeMap<Tool, ModelTool>,
    model: Model,
}

impl ModelServer {
    pub(crate) async fn start(
        wire: &'static dyn Wire,
        tools: BTreeMap<Tool, ModelTool>,
        model: Model,
    ) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let address = listener.local_addr()?;
        let router = Router::new()
            .fallback(serve)
            .layer(DefaultBodyLimit::max(BODY_LIMIT))
            .with_state(Arc::new(Service { wire, tools, model }));
        Ok(Self { address, task: tokio::spawn(axum::serve(listener, router).into_future()) })
    }

    /// The scheme, host and port, as in `http://127.0.0.1:4000`. Any path may stand ahead of the
    /// API's own.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }
}

impl Drop for ModelServer {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn serve(State(service): State<Arc<Service>>, uri: Uri, bytes: Bytes) -> Response {
    debug!("the model's server gets a request for {uri}, of {} bytes", bytes.len());
    trace!("the request: {}", String::from_utf8_lossy(&bytes));
    let body = serde_json::from_slice(&bytes).unwrap_or(Value::Null);
    let (status, body) = service.answer(&Request { path: uri.path(), body: &body }, &bytes).await;
    let (kind, text) = match body {
        Body::Json(value) => ("application/json", value.to_string()),
        Body::Events(events) => ("text/event-stream", events),
    };
    debug!("the model's server answers {uri} with {status}");
    trace!("the answer: {text}");
    (status, [(header::CONTENT_TYPE, kind)], text).into_response()
}

impl Service {
    async fn answer(&self, request: &Request<'_>, bytes: &[u8]) -> (StatusCode, Body) {
        let Self { wire, model, .. } = self;
        let contents = request.body.is_object().then(|| wire.read(request)).flatten();
        let Some(Contents { mut messages, tools }) = contents else {
            // Whatever reaches the provider is evidence, also on a route that we do not know.
            if !bytes.is_empty() {
                let raw = Message::System(String::from_utf8_lossy(bytes).into());
                model.script.overhear(&[raw, Message::Other(all_text(request.body))]);
            }
            return self
                .refuse(StatusCode::NOT_FOUND, "the scripted model does not know this request");
        };
        messages.push(Message::Other(all_text(request.body)));
        // Agents hide some tools behind a search, and others in some modes, so any one will do.
        let has_tools = self.tools.values().any(|tool| tools.contains(&tool.name));
        if !has_tools && super::question::asked_in(&messages).is_none() {
            debug!("it is a side request: none of its tools {tools:?} is in the manifest");
            if let Some(text) = model.script.answer_aside(&messages) {
                return (StatusCode::OK, wire.write(request, &[Piece::Text(text)]));
            }
            model.script.overhear(&messages);
            return (StatusCode::OK, wire.write_side_reply(request));
        }
        match self.reply(&messages).await {
            Ok(pieces) => {
                for piece in &pieces {
                    if let Piece::Call { name, .. } = piece
                        && !tools.contains(name)
                        && !lists(&messages, name)
                    {
                        model.script.note_missing_tool(name);
                    }
                }
                (StatusCode::OK, wire.write(request, &pieces))
            }
            Err(cause) => self.refuse(StatusCode::BAD_REQUEST, &cause.to_string()),
        }
    }

    fn refuse(&self, status: StatusCode, cause: &str) -> (StatusCode, Body) {
        (status, Body::Json(self.wire.error(cause)))
    }

    /// The model's next reply, in the agent's own tool names.
    async fn reply(&self, conversation: &[Message]) -> Result<Vec<Piece>, ReplyError> {
        let parts = self.model.reply(conversation).await?;
        parts.into_iter().map(|part| self.piece(part, conversation)).collect()
    }

    fn piece(&self, part: Part, conversation: &[Message]) -> Result<Piece, ReplyError> {
        Ok(match part {
            Part::Thought(text) => Piece::Thought(text),
            Part::Text(text) => Piece::Text(text),
            Part::Call { id, call: Call::Named(call) } => {
                let usual = self.tools.get(&call.tool());
                let spelt = call.spelt(usual.map(|tool| (tool.name.as_str(), &tool.input)));
                let (name, input) = spelt.ok_or(ReplyError::NoTool(call.tool()))?;
                Piece::Call { id, name, input }
            }
            Part::Call { id, call } => {
                let kind = call.tool();
                let tool = self.tools.get(&kind).ok_or(ReplyError::NoTool(kind))?;
                let input = tool.input_for(&call, conversation).ok_or(ReplyError::NoInput(kind))?;
                Piece::Call { id, name: tool.name.clone(), input }
            }
        })
    }
}

/// Whether a name has a line to itself, as in a list of tools that the model has to look up first.
fn lists(messages: &[Message], name: &str) -> bool {
    messages.iter().any(|message| match message {
        Message::System(text) | Message::User(text) => text.lines().any(|line| line == name),
        _ => false,
    })
}

#[cfg(test)]
mod tests;
