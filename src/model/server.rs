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

use super::wire::{Body, Heard, ModelTool, Piece, Request, Wire};
use super::{Message, Model, Part};
use crate::contract::Tool;

/// Agents resend the whole conversation, and cases put 10 MB of hook output into it.
const BODY_LIMIT: usize = 256 << 20;

/// Dropping it closes the port.
#[derive(Debug)]
pub(crate) struct Server {
    address: SocketAddr,
    task: JoinHandle<io::Result<()>>,
}

struct Service {
    wire: &'static dyn Wire,
    tools: BTreeMap<Tool, ModelTool>,
    model: Model,
}

impl Server {
    pub async fn start(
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

    /// The scheme, host and port.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }
}

impl Drop for Server {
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
        let refuse = |status, cause: &str| (status, Body::Json(wire.error(cause)));
        let heard = request.body.is_object().then(|| wire.read(request)).flatten();
        let Some(Heard { messages, tools }) = heard else {
            // Whatever reaches the provider is evidence, also on a route that we do not know.
            if !bytes.is_empty() {
                model.script.overhear(&[Message::System(String::from_utf8_lossy(bytes).into())]);
            }
            return refuse(StatusCode::NOT_FOUND, "the scripted model does not know this request");
        };
        // Agents hide some tools behind a search, and others in some modes, so any one will do.
        if !self.tools.values().any(|tool| tools.contains(&tool.name)) {
            debug!("it is a side request: none of its tools {tools:?} is in the manifest");
            model.script.overhear(&messages);
            return (StatusCode::OK, wire.aside(request));
        }
        let reply = model.reply(&messages).await.map_err(|error| error.to_string());
        let pieces = reply.and_then(|parts| {
            parts.into_iter().map(|part| self.piece(part, &messages)).collect::<Result<Vec<_>, _>>()
        });
        match pieces {
            Ok(pieces) => (StatusCode::OK, wire.write(request, &pieces)),
            Err(cause) => refuse(StatusCode::BAD_REQUEST, &cause),
        }
    }

    fn piece(&self, part: Part, conversation: &[Message]) -> Result<Piece<'_>, String> {
        Ok(match part {
            Part::Thought(text) => Piece::Thought(text),
            Part::Text(text) => Piece::Text(text),
            Part::Call { id, call } => {
                let kind = call.tool();
                let tool =
                    self.tools.get(&kind).ok_or(format!("the manifest has no `tools.{kind}`"))?;
                Piece::Call { id, tool, input: tool.input_for(&call, conversation) }
            }
        })
    }
}

#[cfg(test)]
mod tests;
