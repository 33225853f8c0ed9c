//! OpenAI Responses. A tool named `a.b` is the tool `b` of the namespace `a`.

use serde_json::{Value, json};

use super::api::{Body, Contents, Piece, Request, Wire, events, reply_id, text};
use crate::contract::template::{self, items};
use crate::model::Message;

pub(super) struct Responses;

impl Wire for Responses {
    fn read(&self, request: &Request) -> Option<Contents> {
        if !request.path.ends_with("/responses") {
            return None;
        }
        let body = request.body;
        let instructions = body["instructions"].as_str().map(|text| Message::System(text.into()));
        let prompt = body["input"].as_str().map(|text| Message::User(text.into()));
        let history = items(&body["input"]).filter_map(message);
        // A request for a title or the like asks for JSON, and may still declare a tool.
        let converses = body["text"]["format"]["type"] != "json_schema";
        Some(Contents {
            messages: instructions.into_iter().chain(prompt).chain(history).collect(),
            tools: items(&body["tools"]).filter(|_| converses).flat_map(names).collect(),
        })
    }

    fn write(&self, request: &Request, reply: &[Piece]) -> Body {
        let output: Vec<Item> = reply.chunk_by(Piece::continues_in).map(Item::new).collect();
        let id = reply_id("resp_");
        let whole = response(request, &id, "completed", &output);
        if request.body["stream"] != true {
            return Body::Json(whole);
        }
        let empty = response(request, &id, "in_progress", &[]);
        let mut stream = vec![json!({"type": "response.created", "response": empty})];
        stream.extend(output.into_iter().enumerate().flat_map(|(index, item)| item.events(index)));
        stream.push(json!({"type": "response.completed", "response": whole}));
        for (number, event) in stream.iter_mut().enumerate() {
            event["sequence_number"] = number.into();
        }
        Body::Events(events(stream))
    }
}

fn response(request: &Request, id: &str, status: &str, output: &[Item]) -> Value {
    let output: Vec<&Value> = output.iter().map(|item| &item.whole).collect();
    let usage = json!({
        "input_tokens": 10, "input_tokens_details": {"cached_tokens": 0},
        "output_tokens": 1, "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": 11,
    });
    // The vendor's types require the last three.
    json!({
        "id": id, "object": "response", "created_at": 0, "model": request.body["model"],
        "status": status, "output": output, "usage": usage,
        "tools": [], "tool_choice": "auto", "parallel_tool_calls": true,
    })
}

fn message(item: &Value) -> Option<Message> {
    Some(match (item["type"].as_str().unwrap_or("message"), item["role"].as_str()) {
        ("function_call" | "custom_tool_call" | "reasoning", _) | (_, Some("assistant")) => {
            return None;
        }
        ("function_call_output" | "custom_tool_call_output", _) => {
            Message::Result { id: text(&item["call_id"]), text: text(&item["output"]) }
        }
        ("message", Some("user")) => Message::User(text(&item["content"])),
        ("message", _) => Message::System(text(&item["content"])),
        _ => Message::System(text(item)),
    })
}

fn names(tool: &Value) -> Vec<String> {
    let name = text(&tool["name"]);
    match tool["tools"].as_array() {
        Some(inner) => inner.iter().map(|tool| format!("{name}.{}", text(&tool["name"]))).collect(),
        None => vec![name],
    }
}

/// One item of a response's output.
struct Item {
    whole: Value,
    /// The field that is empty when the item is announced, and its value then.
    blank: (&'static str, Value),
    /// The events that fill that field.
    steps: Vec<Value>,
}

impl Item {
    /// `pieces` is one call, or the chunks of one text.
    fn new(pieces: &[Piece]) -> Self {
        let chunks = pieces.iter().filter_map(|piece| match piece {
            Piece::Text(chunk) | Piece::Thought(chunk) => Some(chunk.as_str()),
            Piece::Call { .. } => None,
        });
        let chunks: Vec<&str> = chunks.collect();
        match &pieces[0] {
            Piece::Call { id, name, input } => Self::call(id, name, input),
            Piece::Text(_) => {
                let part = json!({"type": "output_text", "annotations": [], "logprobs": []});
                let (part, mut steps) =
                    streamed(part, &chunks, ["content_part", "output_text", "content_index"]);
                for step in steps.iter_mut().filter(|step| step.get("part").is_none()) {
                    step["logprobs"] = json!([]);
                }
                let whole = json!({
                    "type": "message", "id": reply_id("msg_"), "role": "assistant",
                    "status": "completed", "content": [part],
                });
                Self { whole, blank: ("content", json!([])), steps }
            }
            Piece::Thought(_) => {
                let words = ["reasoning_summary_part", "reasoning_summary_text", "summary_index"];
                let (part, steps) = streamed(json!({"type": "summary_text"}), &chunks, words);
                let whole = json!({"type": "reasoning", "id": reply_id("rs_"), "summary": [part]});
                Self { whole, blank: ("summary", json!([])), steps }
            }
        }
    }

    fn call(id: &str, name: &str, input: &Value) -> Self {
        let (kind, field) = match input {
            Value::String(_) => ("custom_tool_call", "input"),
            _ => ("function_call", "arguments"),
        };
        let input = template::as_text(input);
        let mut whole = json!({
            "type": kind, "id": reply_id("fc_"), "call_id": id, "name": name,
            "status": "completed", field: input,
        });
        if let Some((namespace, name)) = name.split_once('.') {
            template::merge(&mut whole, json!({"namespace": namespace, "name": name}));
        }
        let steps = vec![
            json!({"type": format!("response.{kind}_{field}.delta"), "delta": input}),
            json!({"type": format!("response.{kind}_{field}.done"), field: input}),
        ];
        Self { whole, blank: (field, "".into()), steps }
    }

    fn events(self, index: usize) -> Vec<Value> {
        let (id, mut announced) = (self.whole["id"].clone(), self.whole.clone());
        announced[self.blank.0] = self.blank.1;
        let mut all = vec![json!({"type": "response.output_item.added", "item": announced})];
        all.extend(self.steps);
        all.push(json!({"type": "response.output_item.done", "item": self.whole}));
        for event in &mut all {
            template::merge(event, json!({"output_index": index, "item_id": id}));
        }
        all
    }
}

/// A part with its whole text, and the events that deliver it chunk by chunk. `words` are the
/// API's for the part, for its text and for its position.
fn streamed(mut part: Value, chunks: &[&str], words: [&str; 3]) -> (Value, Vec<Value>) {
    let [of_part, of_text, position] = words;
    part["text"] = "".into();
    let mut steps =
        vec![json!({"type": format!("response.{of_part}.added"), position: 0, "part": part})];
    for chunk in chunks {
        steps.push(
            json!({"type": format!("response.{of_text}.delta"), position: 0, "delta": chunk}),
        );
    }
    let text = chunks.concat();
    steps.push(json!({"type": format!("response.{of_text}.done"), position: 0, "text": text}));
    part["text"] = text.into();
    steps.push(json!({"type": format!("response.{of_part}.done"), position: 0, "part": part}));
    (part, steps)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(body: &Value) -> Request<'_> {
        Request { path: "/v1/responses", body }
    }

    #[test]
    fn a_request_for_a_title_is_a_side_request_though_it_declares_a_tool() {
        let mut body = json!({"input": "go", "tools": [{"name": "run"}]});
        assert_eq!(Responses.read(&request(&body)).unwrap().tools, ["run"]);
        body["text"] = json!({"format": {"type": "json_schema"}});
        assert!(Responses.read(&request(&body)).unwrap().tools.is_empty());
    }

    #[test]
    fn all_is_heard_but_what_the_model_wrote() {
        let body = json!({
            "instructions": "rules",
            "input": [
                {"role": "user", "content": [{"type": "input_text", "text": "go"}]},
                {"type": "message", "role": "assistant", "content": "mine"},
                {"type": "custom_tool_call", "call_id": "1", "input": "mine"},
                {"type": "custom_tool_call_output", "call_id": "1", "output": "denied"},
                {"type": "novel", "note": "secret"},
            ],
            "tools": [{"name": "run"}, {"name": "mcp", "tools": [{"name": "touch"}]}],
        });
        let contents = Responses.read(&request(&body)).unwrap();
        let expected = [
            Message::System("rules".into()),
            Message::User("go".into()),
            Message::Result { id: "1".into(), text: "denied".into() },
            Message::System("novel\nsecret".into()),
        ];
        assert_eq!(contents.messages, expected);
        assert_eq!(contents.tools, ["run", "mcp.touch"]);
    }

    #[test]
    fn chunks_stay_chunks_of_one_message_and_text_input_makes_a_free_form_call() {
        let call = Piece::Call { id: "1".into(), name: "files.patch".into(), input: "raw".into() };
        let reply = [Piece::Text("a".into()), Piece::Text("b".into()), call];
        let Body::Events(stream) = Responses.write(&request(&json!({"stream": true})), &reply)
        else {
            panic!("a stream was asked for");
        };
        assert_eq!(stream.matches("event: response.output_text.delta\n").count(), 2);
        let last = stream.trim_end().rsplit("data: ").next().unwrap();
        let output = &serde_json::from_str::<Value>(last).unwrap()["response"]["output"];
        assert_eq!(output[0]["content"][0]["text"], "ab");
        let call = ["type", "namespace", "name", "call_id", "input"].map(|key| &output[1][key]);
        assert_eq!(call, ["custom_tool_call", "files", "patch", "1", "raw"]);
    }
}
