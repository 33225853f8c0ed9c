//! The agent: a loop that asks a model, and runs its calls past the hooks.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::Error;
use super::hooks::Hooks;

/// One entry of the history that the model is sent.
pub enum Entry {
    Prompt(String),
    Context(String),
    Output { id: String, text: String },
}

pub struct ToolCall {
    pub id: String,
    pub tool: String,
    pub input: Value,
}

/// Gives the model's next calls. With none, the turn is over.
pub type Provider = Box<dyn Fn(&[Entry]) -> Result<Vec<ToolCall>, Error>>;

pub struct Agent {
    hooks: Hooks,
    cwd: PathBuf,
    provider: Provider,
    history: Vec<Entry>,
}

impl Agent {
    pub fn new(hooks: Hooks, cwd: PathBuf, provider: Provider) -> Self {
        Self { hooks, cwd, provider, history: Vec::new() }
    }

    pub fn answer(&mut self, prompt: &str) -> Result<(), Error> {
        if self.fire("Prompt", json!({"prompt": prompt}))?.is_some() {
            return Ok(());
        }
        self.history.push(Entry::Prompt(prompt.into()));
        loop {
            let calls = (self.provider)(&self.history)?;
            if calls.is_empty() {
                return Ok(());
            }
            for call in calls {
                let text = self.take(&call)?;
                self.history.push(Entry::Output { id: call.id, text });
            }
        }
    }

    fn take(&mut self, ToolCall { tool, input, .. }: &ToolCall) -> Result<String, Error> {
        if let Some(reason) = self.fire("BeforeTool", json!({"tool": tool, "input": input}))? {
            return Ok(reason);
        }
        let command = input["command"].as_str().ok_or("the only tool is the shell")?;
        let ran = self.hooks.shell(command).current_dir(&self.cwd).output()?;
        let output = String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).into_owned();
        self.fire("AfterTool", json!({"tool": tool, "input": input, "output": output}))?;
        Ok(output)
    }

    /// Gives the reason, if a hook denies.
    fn fire(&mut self, event: &str, mut payload: Value) -> Result<Option<String>, Error> {
        (payload["event"], payload["cwd"]) = (json!(event), json!(self.cwd));
        let outcome = self.hooks.fire(event, payload["tool"].as_str(), &payload)?;
        self.history.extend(outcome.context.into_iter().map(Entry::Context));
        Ok(outcome.denial)
    }
}
