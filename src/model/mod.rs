//! The scripted model, as an engine sees it.

pub(crate) mod question;
#[cfg(feature = "http-model")]
pub(crate) mod server;
#[cfg(feature = "http-model")]
pub(crate) mod wire;

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;

use crate::contract::{Call, template};

/// One entry of a conversation with the model.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum Message {
    /// Instructions or context from the engine or a hook.
    System(String),
    /// A prompt, or a subagent's task.
    User(String),
    /// The result of a call.
    Result {
        /// The id that came with the call.
        id: String,
        /// What the tool gave, or why it did not run.
        text: String,
    },
    /// One of the model's earlier replies. What it wrote itself is not held against the engine.
    Assistant(Vec<Part>),
    /// Anything else that goes to the provider, such as the tools' descriptions.
    Other(String),
}

/// One piece of the model's reply. Adjacent chunks of one kind make up one text.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum Part {
    /// A chunk of reasoning.
    Thought(String),
    /// A chunk of the message.
    Text(String),
    /// A tool call. A reply with none ends the turn.
    Call {
        /// Goes back with the result.
        id: String,
        /// What to do.
        call: Call,
    },
}

/// All the text of a reply: its reasoning, its message and each argument, on lines of their own.
pub(crate) fn text_of(reply: &[Part]) -> String {
    let (mut thought, mut message, mut arguments) = (String::new(), String::new(), String::new());
    for part in reply {
        match part {
            Part::Thought(chunk) => thought += chunk,
            Part::Text(chunk) => message += chunk,
            Part::Call { call, .. } => {
                arguments
                    .extend(call.values().values().map(|value| template::as_text(value) + "\n"));
            }
        }
    }
    format!("{thought}\n{message}\n{arguments}")
}

/// The model answered with an error, as a provider might. The turn is over.
#[derive(Debug, Clone, thiserror::Error)]
#[error("the model returned an error")]
#[non_exhaustive]
pub struct ModelError;

/// What stands behind a [`Model`].
#[async_trait]
pub(crate) trait Script: Send + Sync {
    async fn reply(&self, conversation: &[Message]) -> Result<Vec<Part>, ModelError>;

    /// Records a request that is no part of the conversation, without using up the script.
    fn overhear(&self, request: &[Message]);

    /// The reply to a request with no tools, if it is the question of a user's hook.
    fn answer_aside(&self, _request: &[Message]) -> Option<String> {
        None
    }

    /// The model has called a tool that the engine did not offer it.
    fn note_missing_tool(&self, _name: &str) {}
}

/// The scripted model. It records every request as evidence.
#[derive(Clone)]
pub struct Model {
    pub(crate) script: Arc<dyn Script>,
    pub(crate) key: String,
}

impl Model {
    /// Sends the whole conversation so far, and gets the next reply.
    ///
    /// # Errors
    ///
    /// When the case scripts a provider error, or the turn was interrupted.
    pub async fn reply(&self, conversation: &[Message]) -> Result<Vec<Part>, ModelError> {
        tracing::trace!("the model is sent: {conversation:?}");
        let reply = self.script.reply(conversation).await;
        match &reply {
            Ok(parts) => tracing::debug!("the model replies: {parts:?}"),
            Err(error) => tracing::debug!("{error}"),
        }
        reply
    }

    /// Serves this model on loopback, for an engine with an HTTP client of its own. Its calls
    /// take the names and inputs of the dialect's tools. A request that declares none of those
    /// tools is taken for a side request, such as one for a title.
    ///
    /// # Errors
    ///
    /// When no port can be opened.
    #[cfg(feature = "http-model")]
    pub async fn serve(
        &self,
        api: wire::ModelApi,
        dialect: &crate::dialect::Dialect,
    ) -> std::io::Result<server::ModelServer> {
        server::ModelServer::start(api.wire(), wire::ModelTool::all_of(dialect), self.clone()).await
    }

    /// A dummy API key, for an engine that declares [`Feature::ProviderKey`](crate::Feature).
    pub fn key(&self) -> &str {
        &self.key
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model").finish_non_exhaustive()
    }
}
