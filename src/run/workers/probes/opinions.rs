//! What the model replies to a user's hooks that ask it.

use crate::contract::{Bearing, Event, ListedHook, Skipped, Turn};
use crate::dialect::Dialect;

#[derive(Default)]
pub(super) struct Opinions {
    /// The turn's `judge`.
    reply: Option<String>,
    is_prompt: bool,
    /// The hooks that have asked in this turn.
    asked: Vec<ListedHook>,
}

impl Opinions {
    pub fn of(turn: &Turn) -> Self {
        let is_prompt = turn.calls.is_empty() && turn.scene.event.is_none();
        Self { reply: turn.scene.judge.clone(), is_prompt, asked: Vec::new() }
    }

    /// Each hook gets the test's reply once. A second no to a stop hook would never end the turn.
    pub fn reply_to(&mut self, hook: &ListedHook, dialect: &Dialect) -> String {
        let forms = dialect.spec.config.entries.prompt.as_ref();
        let yes = forms.map_or(String::new(), |forms| forms.yes.to_string());
        // The prompt that leads up to a call is hookproof's own.
        if self.asked.contains(hook) || (hook.on.contains(&Event::Prompt) && !self.is_prompt) {
            return yes;
        }
        self.asked.push(hook.clone());
        self.reply.clone().unwrap_or(yes)
    }

    /// The hooks that got a yes only because the test gives no reply.
    pub fn made_up(&self) -> impl Iterator<Item = Skipped> {
        self.asked.iter().filter(|_| self.reply.is_none()).map(|hook| {
            let ListedHook { file, line, .. } = hook;
            let why = format!("the hook at {file}:{line} asks a model; give its reply as `judge`");
            Skipped { why, bears_on: Bearing::of(hook) }
        })
    }
}
