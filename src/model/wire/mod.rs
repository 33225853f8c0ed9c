//! The providers' APIs, one file each. A wire only translates, and keeps no state.

mod anthropic;
mod chat;
mod gemini;
mod responses;
mod tool;

use std::fmt::Write;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Message;
use crate::contract::template::{self, items};

pub(crate) use tool::{ModelTool, Pattern};

/// A model provider's API.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum WireName {
    /// Anthropic Messages.
    Anthropic,
    /// OpenAI Chat Completions.
    Chat,
    /// Gemini's `generateContent`.
    Gemini,
    /// OpenAI Responses. A tool named `a.b` is the tool `b` of the namespace `a`.
    Responses,
}

impl WireName {
    pub fn wire(self) -> &'static dyn Wire {
        match self {
            Self::Anthropic => &anthropic::Anthropic,
            Self::Chat => &chat::Chat,
            Self::Gemini => &gemini::Gemini,
            Self::Responses => &responses::Responses,
        }
    }
}

/// A request whose body is a JSON object.
#[derive(Debug)]
pub(crate) struct Request<'a> {
    /// Without the query.
    pub path: &'a str,
    pub body: &'a Value,
}

/// What a request holds.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Heard {
    /// All text that the model did not write.
    pub messages: Vec<Message>,
    /// The tools that it declares. With none of the agent's own, it is a side request.
    pub tools: Vec<String>,
}

/// One piece of a reply, in the agent's own tool names.
#[derive(Debug)]
pub(crate) enum Piece<'a> {
    Thought(String),
    Text(String),
    Call { id: String, tool: &'a ModelTool, input: Value },
}

#[derive(Debug)]
pub(crate) enum Body {
    Json(Value),
    /// Server-sent events.
    Events(String),
}

pub(crate) trait Wire: Sync {
    /// Reads a request, unless its route is unknown.
    fn read(&self, request: &Request) -> Option<Heard>;

    /// Writes the reply to a request that [`Self::read`] took.
    fn write(&self, request: &Request, reply: &[Piece]) -> Body;

    /// Answers a side request, such as one for a title.
    fn aside(&self, request: &Request) -> Body {
        self.write(request, &[Piece::Text("Untitled".into())])
    }

    fn error(&self, message: &str) -> Value {
        json!({"type": "error", "error": {"type": "invalid_request_error", "message": message}})
    }
}

/// Server-sent events. Each is named by its `type`, if it has one.
fn events(events: impl IntoIterator<Item = Value>) -> String {
    events.into_iter().fold(String::new(), |mut stream, event| {
        if let Some(name) = event["type"].as_str() {
            let _ = writeln!(stream, "event: {name}");
        }
        let _ = write!(stream, "data: {event}\n\n");
        stream
    })
}

/// The text of a string or of a list of parts. A part of an unknown kind counts with every string
/// that it holds, so that nothing reaches the model unseen.
fn text(content: &Value) -> String {
    match content {
        Value::Array(parts) => parts.iter().map(text).collect::<Vec<_>>().join("\n"),
        part => template::strings(part.get("text").unwrap_or(part)).join("\n"),
    }
}

/// An id for one reply. Agents merge replies that share one.
fn reply_id(prefix: &str) -> String {
    format!("{prefix}{:016x}", fastrand::u64(..))
}
