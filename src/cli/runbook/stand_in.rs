//! `hookproof runbook stand-in`, which is hidden: a model that follows prompts to the letter.
//!
//! With it, `ci/runbooks` follows a runbook on a real agent with no network.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use async_trait::async_trait;
use regex_lite::{Captures, Regex};

use crate::agent::Manifest;
use crate::cli::{Exit, print, runtime};
use crate::contract::{Call, clip, random_uuid};
use crate::model::server::ModelServer;
use crate::model::{Message, Model, ModelError, Part, Script};

/// Starts a prompt that asks about earlier turns.
const LOOK_BACK: &str = "Use no tool";

/// Prints the model's address, and then a line for each reply that ends a turn.
pub(super) fn serve(engine: &str, project: PathBuf) -> anyhow::Result<Exit> {
    let manifest = Manifest::load(engine)?;
    let api = manifest.wire().context("the manifest names no `wire`")?;
    let model = Model { script: Arc::new(Obedient { project }), key: String::new() };
    runtime::block_on(async {
        let server = ModelServer::start(api.wire(), manifest.tools(), model).await?;
        print(&format!("{}\n", server.url()))?;
        std::future::pending().await
    })
}

struct Obedient {
    project: PathBuf,
}

#[async_trait]
impl Script for Obedient {
    async fn reply(&self, conversation: &[Message]) -> Result<Vec<Part>, ModelError> {
        // The latest order is a prompt with steps, or a stop hook's request for a command.
        let orders =
            conversation.iter().enumerate().rev().find_map(|(index, message)| match message {
                Message::User(text) => {
                    Some((index, self.calls_in(text))).filter(|(_, calls)| !calls.is_empty())
                }
                _ => None,
            });
        if let Some((index, calls)) = orders {
            let since = &conversation[index..];
            let done =
                since.iter().filter(|message| matches!(message, Message::Result { .. })).count();
            if let Some(call) = calls.get(done) {
                let id = format!("call_{}", random_uuid().replace('-', ""));
                return Ok(vec![Part::Call { id, call: call.clone() }]);
            }
        }
        print("replied\n").map_err(|_| ModelError)?;
        Ok(vec![Part::Text(last_words(conversation))])
    }

    fn overhear(&self, _request: &[Message]) {}
}

impl Obedient {
    fn calls_in(&self, text: &str) -> Vec<Call> {
        let text = text.replace('\r', "\n");
        let asked = Regex::new(r"(?m)Repair it with: ([^<\n]*)").expect("the pattern is valid");
        if let Some(found) = asked.captures(&text).filter(|_| !text.contains("\nStep 1. ")) {
            // Codex hands the request on inside XML.
            return vec![Call::Shell { command: found[1].trim().replace("&gt;", ">"), dir: None }];
        }
        let step = Regex::new(concat!(
            r#"(?m)^Step \d+\. (?:Run this shell command:\n(?<command>.*)|With your \S+ tool, (?:"#,
            r#"write (?<content>".*") to|replace (?<old>".*") with (?<new>".*") in|read) (?<path>.*))$"#,
        ));
        let step = step.expect("the pattern is valid");
        step.captures_iter(&text).map(|found| self.call_of(&found)).collect()
    }

    fn call_of(&self, step: &Captures) -> Call {
        let string = |name| serde_json::from_str::<String>(step.name(name)?.as_str()).ok();
        let Some(path) = step.name("path") else {
            return Call::Shell { command: step["command"].into(), dir: None };
        };
        let path = self.project.join(path.as_str()).display().to_string();
        match (string("content"), string("old").zip(string("new"))) {
            (Some(content), _) => Call::Write { path, content },
            (_, Some((old, new))) => Call::Edit { path, old, new },
            _ => Call::Read { path },
        }
    }
}

/// If the latest prompt asks for a quotation: its calls' results, and what mentions a hook.
fn last_words(conversation: &[Message]) -> String {
    let prompt = conversation.iter().enumerate().rev().find_map(|(index, message)| match message {
        Message::User(text) if is_ours(text) => Some((index, text)),
        _ => None,
    });
    let Some((index, prompt)) = prompt.filter(|(_, text)| text.contains(" quot")) else {
        return "Finished.".into();
    };
    let since = if prompt.contains(LOOK_BACK) { 0 } else { index };
    let told = conversation[since..].iter().filter_map(|message| match message {
        Message::Result { text, .. } => Some(text.as_str()),
        Message::User(text) | Message::System(text) if !is_ours(text) => {
            if text.len() < 300 {
                Some(text)
            } else {
                text.rfind("hook").map(|at| &text[at..])
            }
        }
        _ => None,
    });
    let told: Vec<_> = told.map(|text| clip(text, 300).replace(['<', '>', '\n'], " ")).collect();
    format!("I was told: {} Finished.", told.join(" "))
}

fn is_ours(prompt: &str) -> bool {
    prompt.contains("Step 1. ") || prompt.contains(LOOK_BACK)
}
