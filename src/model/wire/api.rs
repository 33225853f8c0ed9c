//! What every wire implements, and the helpers that they share.

use std::fmt::Write;

use serde_json::{Value, json};

use crate::contract::template;
use crate::model::Message;

/// A request whose body is a JSON object.
#[derive(Debug)]
pub(crate) struct Request<'a> {
    /// Without the query.
    pub path: &'a str,
    pub body: &'a Value,
}

/// What a request holds.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Contents {
    /// All text that the model did not write.
    pub messages: Vec<Message>,
    /// The tools that it declares. With none of the agent's own, it is a side request.
    pub tools: Vec<String>,
}

/// One piece of a reply, in the agent's own tool names.
#[derive(Debug)]
pub(crate) enum Piece {
    Thought(String),
    Text(String),
    Call { id: String, name: String, input: Value },
}

impl Piece {
    pub fn is_call(&self) -> bool {
        matches!(self, Self::Call { .. })
    }

    /// Whether this piece and the next are chunks of one thought or of one text.
    pub fn continues_in(&self, next: &Self) -> bool {
        matches!(
            (self, next),
            (Self::Text(_), Self::Text(_)) | (Self::Thought(_), Self::Thought(_))
        )
    }
}

/// The body of an answer.
#[derive(Debug)]
pub(crate) enum Body {
    Json(Value),
    /// Server-sent events.
    Events(String),
}

/// Translates between one provider's API and the scripted model.
pub(crate) trait Wire: Sync {
    /// Reads a request, unless its route is unknown.
    fn read(&self, request: &Request) -> Option<Contents>;

    /// Writes the reply to a request that [`Self::read`] took.
    fn write(&self, request: &Request, reply: &[Piece]) -> Body;

    /// Answers a side request, such as one for a title.
    fn write_side_reply(&self, request: &Request) -> Body {
        self.write(request, &[Piece::Text("Untitled".into())])
    }

    fn error(&self, message: &str) -> Value {
        json!({"type": "error", "error": {"type": "invalid_request_error", "message": message}})
    }
}

/// Server-sent events. Each is named by its `type`, if it has one.
pub(super) fn events(events: impl IntoIterator<Item = Value>) -> String {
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
pub(super) fn text(content: &Value) -> String {
    match content {
        Value::Array(parts) => parts.iter().map(text).collect::<Vec<_>>().join("\n"),
        part => template::strings(part.get("text").unwrap_or(part)).join("\n"),
    }
}

/// Every key and string of a body, one on each line. It knows no API, so no part of one is missed.
pub(crate) fn all_text(body: &Value) -> String {
    match body {
        // Some APIs carry a call's arguments as JSON in a string, whose escapes would hide text.
        Value::String(text) => match serde_json::from_str(text) {
            Ok(inner @ (Value::Object(_) | Value::Array(_))) => all_text(&inner),
            _ => format!("{text}\n"),
        },
        Value::Array(items) => items.iter().map(all_text).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| format!("{key}\n{}", all_text(value))).collect()
        }
        _ => String::new(),
    }
}

/// An id for one reply. Agents merge replies that share one.
pub(super) fn reply_id(prefix: &str) -> String {
    format!("{prefix}{:016x}", fastrand::u64(..))
}
