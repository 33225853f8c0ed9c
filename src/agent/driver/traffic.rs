//! Follows the model's traffic, and holds back the reply that would end a turn.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::watch;

use crate::contract::template;
use crate::model::{Message, Model, ModelError, Part, Script};

/// Where the conversation with the model stands.
#[derive(Debug, Default)]
pub(crate) struct Traffic {
    /// Requests that have no reply yet, held ones included.
    pub(super) open: usize,
    /// The last reply made a call, so another request is due.
    pub(super) awaits_result: bool,
    /// A reply with no call has to wait.
    pub(super) holds: bool,
    /// Such a reply is waiting.
    pub(super) held: bool,
    /// What the user typed and the model wrote, which a UI repeats.
    echoes: BTreeSet<String>,
}

impl Traffic {
    /// Puts itself between an agent and its model.
    pub fn watch(model: &mut Model) -> watch::Sender<Self> {
        let traffic = watch::Sender::default();
        model.script = Arc::new(Watched { script: model.script.clone(), traffic: traffic.clone() });
        traffic
    }

    pub(super) fn expect_echo(&mut self, text: &str) {
        self.echoes.extend(text.lines().map(single_spaced).filter(|line| !line.is_empty()));
        // A path is also shown from any of its folders.
        let mut parts = Path::new(text).components();
        while !text.contains(char::is_whitespace) && parts.next().is_some() {
            let rest = parts.as_path().to_str().filter(|rest| !rest.is_empty());
            self.echoes.extend(rest.map(str::to_owned));
        }
    }

    /// A line of the screen with only what the agent itself has to say.
    pub(super) fn without_echoes(&self, line: &str) -> String {
        let mut kept = String::new();
        let mut at = 0;
        while let Some(next) = line[at..].chars().next() {
            let rests =
                self.echoes.iter().filter_map(|echo| line[at..].strip_prefix(echo.as_str()));
            let rest =
                rests.filter(|rest| !rest.starts_with(in_word)).min_by_key(|rest| rest.len());
            match rest.filter(|_| !line[..at].ends_with(in_word)) {
                Some(rest) => {
                    kept.push('…');
                    at = line.len() - rest.len();
                }
                None => {
                    kept.push(next);
                    at += next.len_utf8();
                }
            }
        }
        kept
    }

    fn note_reply(&mut self, parts: &[Part]) {
        let mut said = String::new();
        self.awaits_result = false;
        for part in parts {
            match part {
                Part::Thought(chunk) | Part::Text(chunk) => said.push_str(chunk),
                Part::Call { call, .. } => {
                    self.awaits_result = true;
                    for value in call.values().values() {
                        self.expect_echo(&template::as_text(value));
                    }
                }
            }
        }
        self.expect_echo(&said);
    }
}

fn single_spaced(line: &str) -> String {
    line.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '-'
}

/// A script that reports each request and reply to [`Traffic`].
struct Watched {
    script: Arc<dyn Script>,
    traffic: watch::Sender<Traffic>,
}

/// Counts a request as open until it is answered or the agent hangs up.
struct Open<'a>(&'a watch::Sender<Traffic>);

impl Drop for Open<'_> {
    fn drop(&mut self) {
        self.0.send_modify(|traffic| traffic.open -= 1);
    }
}

#[async_trait]
impl Script for Watched {
    async fn reply(&self, conversation: &[Message]) -> Result<Vec<Part>, ModelError> {
        self.traffic.send_modify(|traffic| traffic.open += 1);
        let _open = Open(&self.traffic);
        let reply = self.script.reply(conversation).await;
        self.traffic.send_modify(|traffic| {
            match &reply {
                Ok(parts) => traffic.note_reply(parts),
                Err(_) => traffic.awaits_result = false,
            }
            traffic.held = traffic.holds && !traffic.awaits_result;
        });
        let _ = self.traffic.subscribe().wait_for(|traffic| !traffic.held).await;
        reply
    }

    fn overhear(&self, request: &[Message]) {
        self.script.overhear(request);
    }

    fn answer_aside(&self, request: &[Message]) -> Option<String> {
        self.script.answer_aside(request)
    }

    fn note_missing_tool(&self, name: &str) {
        self.script.note_missing_tool(name);
    }
}
