//! OpenAI Chat Completions.

use serde_json::{Value, json};

use super::api::{Body, Contents, Piece, Request, Wire, events, reply_id, text};
use crate::contract::template::items;
use crate::model::Message;

pub(super) struct Chat;

impl Wire for Chat {
    fn read(&self, request: &Request) -> Option<Contents> {
        if !request.path.ends_with("/chat/completions") {
            return None;
        }
        let messages = items(&request.body["messages"]).filter_map(|message| {
            let content = text(&message["content"]);
            Some(match message["role"].as_str() {
                Some("assistant") => return None,
                Some("user") => Message::User(content),
                Some("tool") => {
                    Message::Result { id: text(&message["tool_call_id"]), text: content }
                }
                _ => Message::System(content),
            })
        });
        let tools = items(&request.body["tools"]).map(|tool| text(&tool["function"]["name"]));
        Some(Contents { messages: messages.collect(), tools: tools.collect() })
    }

    fn write(&self, request: &Request, reply: &[Piece]) -> Body {
        let (mut thought, mut content, mut calls) = (String::new(), String::new(), Vec::new());
        let mut deltas = vec![json!({"role": "assistant"})];
        for piece in reply {
            deltas.push(match piece {
                Piece::Thought(chunk) => {
                    thought.push_str(chunk);
                    json!({"reasoning_content": chunk})
                }
                Piece::Text(chunk) => {
                    content.push_str(chunk);
                    json!({"content": chunk})
                }
                Piece::Call { id, name, input } => {
                    let function = json!({"name": name, "arguments": input.to_string()});
                    let index = calls.len();
                    calls.push(
                        json!({"index": index, "id": id, "type": "function", "function": function}),
                    );
                    json!({"tool_calls": [calls[index]]})
                }
            });
        }
        let finish = if calls.is_empty() { "stop" } else { "tool_calls" };
        let usage = json!({"prompt_tokens": 10, "completion_tokens": 1, "total_tokens": 11});
        let id = reply_id("chatcmpl-");
        if request.body["stream"] != true {
            let mut message = json!({"role": "assistant", "content": content});
            if !thought.is_empty() {
                message["reasoning_content"] = thought.into();
            }
            if !calls.is_empty() {
                message["tool_calls"] = calls.into();
            }
            let choice = json!({"index": 0, "message": message, "finish_reason": finish});
            return Body::Json(completion(request, &id, "chat.completion", choice, &usage));
        }
        let chunks = deltas.into_iter().map(|delta| (delta, None, Value::Null));
        let chunks =
            chunks.chain([(json!({}), Some(finish), usage)]).map(|(delta, finish, usage)| {
                let choice = json!({"index": 0, "delta": delta, "finish_reason": finish});
                completion(request, &id, "chat.completion.chunk", choice, &usage)
            });
        Body::Events(events(chunks) + "data: [DONE]\n\n")
    }
}

/// A whole completion or one chunk of it, as `object` says.
fn completion(request: &Request, id: &str, object: &str, choice: Value, usage: &Value) -> Value {
    json!({
        "id": id, "object": object, "created": 0, "model": request.body["model"],
        "choices": [choice], "usage": usage,
    })
}
