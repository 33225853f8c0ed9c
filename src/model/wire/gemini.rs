//! Gemini's `generateContent`.

use serde_json::{Map, Value, json};

use super::api::{Body, Contents, Piece, Request, Wire, events, reply_id, text};
use crate::contract::template::items;
use crate::model::Message;

/// Gemini CLI offers this tool to a subagent, which can end its task in no other way.
const FINISH: &str = "complete_task";

pub(super) struct Gemini;

fn counts_tokens(request: &Request) -> bool {
    request.path.ends_with(":countTokens")
}

impl Wire for Gemini {
    fn read(&self, request: &Request) -> Option<Contents> {
        if counts_tokens(request) {
            return Some(Contents::default());
        }
        let (_, method) = request.path.rsplit_once(':')?;
        if !["generateContent", "streamGenerateContent"].contains(&method) {
            return None;
        }
        let system = items(&request.body["systemInstruction"]["parts"]).map(text);
        let sent = items(&request.body["contents"]).filter(|content| content["role"] != "model");
        let parts = sent.flat_map(|content| items(&content["parts"])).map(message);
        let messages = system.map(Message::System).chain(parts).collect();
        Some(Contents { messages, tools: tools(request).map(str::to_owned).collect() })
    }

    fn write(&self, request: &Request, reply: &[Piece]) -> Body {
        if counts_tokens(request) {
            return Body::Json(json!({"totalTokens": 10}));
        }
        let mut parts: Vec<Value> = reply.iter().map(part).collect();
        let has_call = reply.iter().any(Piece::is_call);
        if !has_call && tools(request).any(|name| name == FINISH) {
            let said = parts.iter().filter(|part| part["thought"] != true).map(text);
            let args = json!({"result": {"response": said.collect::<String>()}});
            parts.push(json!({"functionCall": {"name": FINISH, "args": args}}));
        }
        let id = reply_id("");
        if !request.path.ends_with(":streamGenerateContent") {
            return Body::Json(response(&id, &parts, true));
        }
        // The stream has no terminator: its last chunk carries the finish reason.
        let (chunks, last) = parts.split_at(parts.len().saturating_sub(1));
        let chunks = chunks.chunks(1).map(|chunk| response(&id, chunk, false));
        Body::Events(events(chunks.chain([response(&id, last, true)])))
    }

    /// Side requests ask for JSON of a given shape, and are repeated until they get it.
    fn write_side_reply(&self, request: &Request) -> Body {
        let answer = match request.body.pointer("/generationConfig/responseJsonSchema") {
            Some(schema) => minimal_value(schema).to_string(),
            None => "Untitled".into(),
        };
        self.write(request, &[Piece::Text(answer)])
    }

    fn error(&self, message: &str) -> Value {
        json!({"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}})
    }
}

/// A whole response, or one chunk of a stream.
fn response(id: &str, parts: &[Value], is_last: bool) -> Value {
    let mut candidate = json!({"index": 0, "content": {"role": "model", "parts": parts}});
    if is_last {
        candidate["finishReason"] = "STOP".into();
    }
    let usage = json!({"promptTokenCount": 10, "candidatesTokenCount": 1, "totalTokenCount": 11});
    json!({"responseId": id, "candidates": [candidate], "usageMetadata": usage})
}

fn tools<'a>(request: &Request<'a>) -> impl Iterator<Item = &'a str> {
    let declared = items(&request.body["tools"]).flat_map(|t| items(&t["functionDeclarations"]));
    declared.filter_map(|function| function["name"].as_str())
}

fn message(part: &Value) -> Message {
    let Some(result) = part.get("functionResponse") else {
        return Message::User(text(part));
    };
    let content = ["response", "parts"].into_iter().filter_map(|key| result.get(key)).map(text);
    Message::Result { id: text(&result["id"]), text: content.collect::<Vec<_>>().join("\n") }
}

fn part(piece: &Piece) -> Value {
    match piece {
        Piece::Thought(chunk) => json!({"text": chunk, "thought": true}),
        Piece::Text(chunk) => json!({"text": chunk}),
        Piece::Call { id, name, input } => {
            json!({"functionCall": {"id": id, "name": name, "args": input}})
        }
    }
}

/// A value of this schema that claims nothing: zero, false, or the first choice.
fn minimal_value(schema: &Value) -> Value {
    if let Some(first) = schema["enum"].get(0) {
        return first.clone();
    }
    match text(&schema["type"]).to_lowercase().as_str() {
        "object" => {
            let properties = schema["properties"].as_object().into_iter().flatten();
            let fields = properties.map(|(key, schema)| (key.clone(), minimal_value(schema)));
            fields.collect::<Map<_, _>>().into()
        }
        "array" => json!([]),
        "boolean" => false.into(),
        "integer" | "number" => 0.into(),
        _ => "none".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STREAM: &str = "/v1beta/models/m:streamGenerateContent";

    fn streamed(body: &Value, reply: &[Piece]) -> Vec<Value> {
        let Body::Events(events) = Gemini.write(&Request { path: STREAM, body }, reply) else {
            panic!("the reply is not a stream");
        };
        let chunks = events.lines().filter_map(|line| line.strip_prefix("data: "));
        let parse = |chunk| serde_json::from_str::<Value>(chunk).unwrap()["candidates"][0].take();
        chunks.map(parse).collect()
    }

    #[test]
    fn a_request_is_heard_without_what_the_model_wrote() {
        let result = json!({"id": "c1", "name": "sh", "response": {"error": "denied"}});
        let body = json!({
            "systemInstruction": {"parts": [{"text": "rules"}]},
            "tools": [{"functionDeclarations": [{"name": "sh"}]}],
            "contents": [
                {"role": "user", "parts": [{"text": "go"}]},
                {"role": "model", "parts": [{"functionCall": {"name": "sh", "args": {"a": "x"}}}]},
                {"role": "user", "parts": [{"functionResponse": result}]},
            ],
        });
        let messages = vec![
            Message::System("rules".into()),
            Message::User("go".into()),
            Message::Result { id: "c1".into(), text: "denied".into() },
        ];
        let contents = Gemini.read(&Request { path: STREAM, body: &body });
        assert_eq!(contents, Some(Contents { messages, tools: vec!["sh".into()] }));
        assert_eq!(Gemini.read(&Request { path: "/v1beta/models/m:embed", body: &body }), None);
    }

    #[test]
    fn a_count_of_tokens_is_a_side_request_with_an_answer_of_its_own() {
        let body = json!({"tools": [{"functionDeclarations": [{"name": "sh"}]}]});
        let request = Request { path: "/v1beta/models/m:countTokens", body: &body };
        assert!(Gemini.read(&request).unwrap().tools.is_empty());
        let reply = Gemini.write_side_reply(&request);
        assert!(matches!(reply, Body::Json(count) if count["totalTokens"].is_u64()));
    }

    #[test]
    fn chunks_stay_apart_and_only_the_last_finishes() {
        let chunks = streamed(&json!({}), &[Piece::Thought("a".into()), Piece::Text("b".into())]);
        let seen: Vec<_> =
            chunks.iter().map(|c| json!([c["content"]["parts"], c["finishReason"]])).collect();
        let first = json!([[{"text": "a", "thought": true}], null]);
        assert_eq!(seen, [first, json!([[{"text": "b"}], "STOP"])]);
    }

    #[test]
    fn a_subagents_last_words_become_the_call_that_ends_its_task() {
        let body = json!({"tools": [{"functionDeclarations": [{"name": FINISH}]}]});
        let chunks = streamed(&body, &[Piece::Text("all ".into()), Piece::Text("done".into())]);
        let call = &chunks[2]["content"]["parts"][0]["functionCall"];
        assert_eq!(*call, json!({"name": FINISH, "args": {"result": {"response": "all done"}}}));
    }

    #[test]
    fn a_loop_check_is_answered_in_its_schema_with_no_confidence() {
        let properties =
            json!({"confidence": {"type": "number"}, "next": {"enum": ["user", "model"]}});
        let schema = json!({"type": "OBJECT", "properties": properties});
        let body = json!({"generationConfig": {"responseJsonSchema": schema}});
        let Body::Json(reply) =
            Gemini.write_side_reply(&Request { path: "/m:generateContent", body: &body })
        else {
            panic!("the reply is a stream");
        };
        let answer = &reply["candidates"][0]["content"]["parts"][0]["text"];
        assert_eq!(answer, r#"{"confidence":0,"next":"user"}"#);
    }
}
