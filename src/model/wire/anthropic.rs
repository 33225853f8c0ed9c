//! Anthropic Messages.

use serde_json::{Value, json};

use super::api::{Body, Contents, Piece, Request, Wire, events, reply_id, text};
use crate::contract::template::items;
use crate::model::Message;

pub(super) struct Anthropic;

const SIGNATURE: &str = "c2NyaXB0ZWQ=";

fn counts_tokens(request: &Request) -> bool {
    request.path.ends_with("/messages/count_tokens")
}

impl Wire for Anthropic {
    fn read(&self, request: &Request) -> Option<Contents> {
        let body = request.body;
        let mut contents = Contents::default();
        if request.path.ends_with("/messages") {
            contents.tools = items(&body["tools"]).map(|tool| text(&tool["name"])).collect();
        } else if !counts_tokens(request) {
            return None;
        }
        contents.messages.extend(body.get("system").map(|system| Message::System(text(system))));
        for message in items(&body["messages"]).filter(|message| message["role"] != "assistant") {
            let content = &message["content"];
            let blocks = content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice);
            contents.messages.extend(blocks.iter().map(|block| match block.get("tool_use_id") {
                Some(id) => Message::Result { id: text(id), text: text(&block["content"]) },
                None if message["role"] == "user" => Message::User(text(block)),
                None => Message::System(text(block)),
            }));
        }
        Some(contents)
    }

    fn write(&self, request: &Request, reply: &[Piece]) -> Body {
        if counts_tokens(request) {
            return Body::Json(json!({"input_tokens": 10}));
        }
        let blocks = reply.chunk_by(Piece::continues_in);
        let stop = if reply.iter().any(Piece::is_call) { "tool_use" } else { "end_turn" };
        let mut message = json!({
            "id": reply_id("msg_"), "type": "message", "role": "assistant",
            "model": request.body["model"], "content": [],
            "stop_reason": null, "stop_sequence": null,
            "usage": {"input_tokens": 10, "output_tokens": 1},
        });
        if request.body["stream"] != true {
            message["content"] = blocks.map(|pieces| block(pieces, true)).collect();
            message["stop_reason"] = stop.into();
            return Body::Json(message);
        }
        let mut stream = vec![json!({"type": "message_start", "message": message})];
        for (index, pieces) in blocks.enumerate() {
            let empty = block(pieces, false);
            let signature = (empty["type"] == "thinking")
                .then(|| json!({"type": "signature_delta", "signature": SIGNATURE}));
            stream.push(
                json!({"type": "content_block_start", "index": index, "content_block": empty}),
            );
            for delta in pieces.iter().map(delta).chain(signature) {
                stream.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
            }
            stream.push(json!({"type": "content_block_stop", "index": index}));
        }
        let delta = json!({"stop_reason": stop, "stop_sequence": null});
        let usage = json!({"output_tokens": 1});
        stream.push(json!({"type": "message_delta", "delta": delta, "usage": usage}));
        stream.push(json!({"type": "message_stop"}));
        Body::Events(events(stream))
    }
}

/// The block that pieces of one kind make up: whole, or as a stream opens it.
fn block(pieces: &[Piece], whole: bool) -> Value {
    let chunks = pieces.iter().filter_map(|piece| match piece {
        Piece::Thought(chunk) | Piece::Text(chunk) if whole => Some(chunk.as_str()),
        _ => None,
    });
    let text: String = chunks.collect();
    match &pieces[0] {
        Piece::Thought(_) => json!({"type": "thinking", "thinking": text, "signature": SIGNATURE}),
        Piece::Text(_) => json!({"type": "text", "text": text}),
        Piece::Call { id, name, input } => {
            let input = if whole { input } else { &json!({}) };
            json!({"type": "tool_use", "id": id, "name": name, "input": input})
        }
    }
}

fn delta(piece: &Piece) -> Value {
    match piece {
        Piece::Thought(chunk) => json!({"type": "thinking_delta", "thinking": chunk}),
        Piece::Text(chunk) => json!({"type": "text_delta", "text": chunk}),
        Piece::Call { input, .. } => {
            json!({"type": "input_json_delta", "partial_json": input.to_string()})
        }
    }
}
