use std::sync::Mutex;

use async_trait::async_trait;
use pretty_assertions::assert_eq;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::*;
use crate::contract::Call;
use crate::model::wire::ModelApi;
use crate::model::{ModelError, Script};

/// Gives one reply to everything, and keeps what it was sent.
#[derive(Default)]
struct Fixed {
    fails: bool,
    asked: Mutex<Vec<Message>>,
    overheard: Mutex<Vec<Message>>,
    other: Mutex<String>,
}

impl Fixed {
    fn keep(&self, request: &[Message], list: &Mutex<Vec<Message>>) {
        for message in request {
            match message {
                Message::Other(text) => self.other.lock().unwrap().push_str(text),
                message => list.lock().unwrap().push(message.clone()),
            }
        }
    }
}

#[async_trait]
impl Script for Fixed {
    async fn reply(&self, conversation: &[Message]) -> Result<Vec<Part>, ModelError> {
        self.keep(conversation, &self.asked);
        let call = Call::Shell { command: "echo \"{dir}\"".into(), dir: None };
        let (a, b) = (Part::Text("a".into()), Part::Text("b".into()));
        let parts = vec![Part::Thought("hm".into()), a, b, Part::Call { id: "c2".into(), call }];
        if self.fails { Err(ModelError) } else { Ok(parts) }
    }

    fn overhear(&self, request: &[Message]) {
        self.keep(request, &self.overheard);
    }
}

/// The status and the body of the answer.
async fn post(script: &Arc<Fixed>, wire: ModelApi, path: &str, body: Value) -> (String, String) {
    let shell = "name = 'sh'\ninput = { run = '{command}', in = '{dir}', job = '{job}' }\n\
                 capture.job = 'job (\\d+)'";
    let tools = [(Tool::Shell, toml::from_str(shell).unwrap())].into();
    let model = Model { script: script.clone(), key: "key".into() };
    let server = ModelServer::start(wire.wire(), tools, model).await.unwrap();
    let mut stream = TcpStream::connect(server.address).await.unwrap();
    let body = body.to_string();
    let request = format!("POST {path} HTTP/1.0\r\ncontent-length: {}\r\n\r\n{body}", body.len());
    stream.write_all(request.as_bytes()).await.unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).await.unwrap();
    let (head, body) = answer.split_once("\r\n\r\n").unwrap();
    (head.split(' ').nth(1).unwrap().to_owned(), body.to_owned())
}

/// What each event of a stream holds at a JSON pointer.
fn each(stream: &str, pointer: &str) -> Value {
    let events =
        stream.lines().filter_map(|line| line.strip_prefix("data: ")?.parse::<Value>().ok());
    events.filter_map(|event| event.pointer(pointer).cloned()).collect()
}

fn conversation() -> [Message; 3] {
    let result = Message::Result { id: "c1".into(), text: "job 7".into() };
    [Message::System("rules".into()), Message::User("go".into()), result]
}

const INPUT: &str = r#"{"run":"echo \"{dir}\"","job":7}"#;

fn arguments(list: &Value) -> Value {
    list[0].as_str().unwrap().parse().unwrap()
}

#[tokio::test]
async fn anthropic_requests_lose_only_the_models_own_words_and_replies_keep_their_chunks() {
    let script = Arc::default();
    let result = json!({"tool_use_id": "c1", "content": [{"type": "text", "text": "job 7"}]});
    let body = json!({"stream": true, "system": [{"text": "rules"}], "tools": [{"name": "sh"}],
        "messages": [{"role": "user", "content": "go"}, {"role": "assistant", "content": "mine"},
                     {"role": "user", "content": [result]}]});
    let (_, stream) = post(&script, ModelApi::Anthropic, "/v1/messages?beta=true", body).await;
    assert_eq!(*script.asked.lock().unwrap(), conversation());
    assert_eq!(each(&stream, "/content_block/type"), json!(["thinking", "text", "tool_use"]));
    assert_eq!(each(&stream, "/delta/text"), json!(["a", "b"]));
    assert_eq!(arguments(&each(&stream, "/delta/partial_json")), INPUT.parse::<Value>().unwrap());
    assert_eq!(each(&stream, "/delta/stop_reason"), json!(["tool_use"]));
}

fn chat(tool: &str) -> Value {
    json!({"stream": true, "tools": [{"function": {"name": tool}}], "messages": [
        {"role": "developer", "content": "rules"}, {"role": "user", "content": [{"text": "go"}]},
        {"role": "assistant", "content": "mine"},
        {"role": "tool", "tool_call_id": "c1", "content": "job 7"}]})
}

#[tokio::test]
async fn chat_requests_lose_only_the_models_own_words_and_replies_keep_their_chunks() {
    let script = Arc::default();
    let (_, stream) = post(&script, ModelApi::Chat, "/v1/chat/completions", chat("sh")).await;
    assert_eq!(*script.asked.lock().unwrap(), conversation());
    assert_eq!(each(&stream, "/choices/0/delta/content"), json!(["a", "b"]));
    let calls = each(&stream, "/choices/0/delta/tool_calls/0/function/arguments");
    assert_eq!(arguments(&calls), INPUT.parse::<Value>().unwrap());
    assert!(stream.ends_with("data: [DONE]\n\n"));
}

#[tokio::test]
async fn a_side_request_is_recorded_but_does_not_use_up_the_script() {
    let script = Arc::default();
    let (status, _) = post(&script, ModelApi::Chat, "/v1/chat/completions", chat("title")).await;
    assert_eq!(status, "200");
    assert_eq!(*script.overheard.lock().unwrap(), conversation());
    assert_eq!(*script.asked.lock().unwrap(), []);
}

#[tokio::test]
async fn text_sent_to_an_unknown_route_still_counts_as_having_reached_the_model() {
    let script = Arc::default();
    let (status, _) = post(&script, ModelApi::Chat, "/v1/embeddings", json!("secret")).await;
    assert_eq!(status, "404");
    assert_eq!(*script.overheard.lock().unwrap(), [Message::System("\"secret\"".into())]);
}

#[tokio::test]
async fn a_scripted_error_is_one_that_clients_do_not_retry() {
    let script = Arc::new(Fixed { fails: true, ..Fixed::default() });
    let (status, _) = post(&script, ModelApi::Chat, "/v1/chat/completions", chat("sh")).await;
    assert_eq!(status, "400");
}

#[tokio::test]
async fn every_wire_records_assistant_messages_arguments_and_tool_descriptions() {
    let arguments = json!({"run": "in \"arguments\""});
    let tool = json!({"name": "sh", "description": "in a description"});
    let anthropic = json!({"tools": [tool], "messages": [{"role": "assistant", "content": [
        {"text": "in a message"}, {"type": "tool_use", "input": arguments}]}]});
    let chat = json!({"tools": [{"function": tool}], "messages": [{"role": "assistant",
        "content": "in a message", "tool_calls": [{"function": {"arguments": arguments.to_string()}}]}]});
    let gemini = json!({"tools": [{"functionDeclarations": [tool]}], "contents": [{"role": "model",
        "parts": [{"text": "in a message"}, {"functionCall": {"args": arguments}}]}]});
    let responses = json!({"tools": [tool], "input": [{"role": "assistant", "content": "in a message"},
        {"type": "function_call", "arguments": arguments.to_string()}]});
    for (wire, path, body) in [
        (ModelApi::Anthropic, "/v1/messages", anthropic),
        (ModelApi::Chat, "/v1/chat/completions", chat),
        (ModelApi::Gemini, "/m:generateContent", gemini),
        (ModelApi::Responses, "/v1/responses", responses),
    ] {
        let script = Arc::<Fixed>::default();
        post(&script, wire, path, body).await;
        let other = script.other.lock().unwrap();
        for text in ["in a message", "in \"arguments\"", "in a description"] {
            assert!(other.contains(text), "{wire:?} lost {text}");
        }
    }
}
