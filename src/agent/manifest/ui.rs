//! What a manifest says about an interactive UI: how its states look, and which keys it takes.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::model::wire::Pattern;

/// The patterns and keys of an interactive UI.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Ui {
    /// The UI waits for a prompt.
    pub idle: UiState,
    /// What must show as well before the first prompt, in a UI that looks idle while it starts.
    pub started: Option<UiState>,
    /// A turn is running. It must hold until the last stop hook has finished.
    pub busy: UiState,
    /// The UI asks for approval.
    pub question: Option<Question>,
    /// Other screens that wait for a key. The first that fits is answered.
    #[serde(default)]
    pub dialogs: Vec<Dialog>,
    /// The command that ends the session, typed like a prompt.
    pub quit: String,
    /// The keys that cancel a turn.
    pub cancel: Option<String>,
    /// The keys that empty the input.
    pub clear: Option<String>,
    /// The least time between a key's echo and Enter, for a UI that takes a quick Enter as text.
    #[serde(default)]
    pub enter_gap_ms: u16,
}

/// A state of the UI, as regular expressions that must all match.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct UiState {
    /// For the text on the screen.
    screen: Option<Pattern>,
    /// For the window's title.
    title: Option<Pattern>,
    /// For the last report of the program's status (OSC 7501), such as `state=working:app=x`.
    status: Option<Pattern>,
}

/// A request for approval.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Question {
    /// What `screen` matches, or its first group, is the question. It must hold the command.
    pub shows: UiState,
    /// The keys that approve this one call.
    pub approve: String,
    /// The keys that refuse it.
    pub refuse: String,
}

/// A screen that is always answered in the same way.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Dialog {
    pub shows: UiState,
    /// The keys that answer it.
    pub keys: String,
    /// For a dialog about trust, the keys that withhold it.
    pub untrusted: Option<String>,
}

/// What a UI tells the terminal about itself, beside what it draws.
#[derive(Debug, Clone, Default)]
pub(crate) struct Signals {
    pub title: String,
    pub status: String,
}

impl Ui {
    /// What would make the driver misread the UI.
    pub fn mistake(&self, asks: bool, cancels: bool) -> Option<&'static str> {
        let question = self.question.iter().map(|question| &question.shows);
        let mut answered = question.chain(self.dialogs.iter().map(|dialog| &dialog.shows));
        if self.idle.is_empty() || self.busy.is_empty() {
            Some("`idle` and `busy` each need a `screen`, a `title` or a `status`")
        } else if answered.any(|state| state.screen.is_none()) {
            Some("the `shows` of a question or a dialog needs a `screen`")
        } else if asks && self.question.is_none() {
            Some("the feature `approvals` needs `question`")
        } else if cancels && self.cancel.is_none() {
            Some("the feature `cancel` needs the keys in `cancel`")
        } else {
            None
        }
    }
}

impl UiState {
    fn is_empty(&self) -> bool {
        self.screen.is_none() && self.title.is_none() && self.status.is_none()
    }

    /// Whether the title and the status fit, whatever the screen holds.
    pub fn allows(&self, signals: &Signals) -> bool {
        [(&self.title, &signals.title), (&self.status, &signals.status)]
            .iter()
            .all(|(pattern, text)| pattern.as_ref().is_none_or(|pattern| pattern.0.is_match(text)))
    }

    /// If the UI is in this state, the part of the screen that shows it.
    pub fn find<'a>(&self, signals: &Signals, screen: &'a str) -> Option<&'a str> {
        if !self.allows(signals) {
            return None;
        }
        let Some(pattern) = &self.screen else { return Some("") };
        let groups = pattern.0.captures(screen)?;
        Some(groups.get(1).or(groups.get(0))?.as_str())
    }
}
