//! The handler of hooks that put their question to the model.

use std::io;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::handler::{Handler, RunRules, Setting, ended, send};
use crate::contract::template;
use crate::dialect::{Dialect, recognise};
use crate::dispatch::occasion::Delivery;
use crate::model::{Message, Part};
use crate::sandbox::process::Output;

pub(super) struct Prompt;

impl Handler for Prompt {
    fn start(
        &self,
        delivery: Delivery,
        setting: &Setting,
        rules: &RunRules,
    ) -> BoxFuture<'static, io::Result<Output>> {
        let hook = delivery.hook;
        let question = template::as_text(&hook.configured.parts["question"]);
        let request = [Message::User(format!("{question}\n{}", delivery.payload))];
        let (model, dialect) = (setting.model.clone(), hook.dialect.clone());
        let limit = rules.limits(hook, delivery.event).timeout;
        let request = async move {
            Ok(match tokio::time::timeout(limit, model.reply(&request)).await {
                Ok(Ok(parts)) => model_verdict(&text_of(&parts), &dialect),
                Ok(Err(error)) => ended(1, "", &error.to_string()),
                Err(_) => Output::default(),
            })
        };
        send(&delivery, setting, request.boxed())
    }
}

fn text_of(parts: &[Part]) -> String {
    let chunks = parts.iter().filter_map(|part| match part {
        Part::Text(text) => Some(text.as_str()),
        _ => None,
    });
    chunks.collect()
}

/// A no counts as exit code 2, a yes as silence, and any other reply as a failure.
pub(crate) fn model_verdict(reply: &str, dialect: &Dialect) -> Output {
    let reply = serde_json::from_str(reply);
    if let (Ok(reply), Some(forms)) = (reply, &dialect.spec.config.entries.prompt) {
        if let Some(found) = recognise(&forms.no, "", &reply) {
            return ended(2, "", found.get("text").and_then(|text| text.as_str()).unwrap_or(""));
        }
        if recognise(&forms.yes, "", &reply).is_some() {
            return ended(0, "", "");
        }
    }
    ended(1, "", "the model's reply is neither a yes nor a no")
}
