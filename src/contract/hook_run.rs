//! One start of a hook, and the entry of a config that it came from.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::template::Values;
use super::{Answer, Event};

/// One start of a hook. A fixture's hook reports itself; a user's is watched from outside.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct HookRun {
    /// A fixture's id, or a user's command line.
    pub hook: String,
    /// In the dialect's spelling.
    pub event: String,
    /// Tells this run's lines in the journal from those of other runs.
    pub key: String,
    pub stdin: String,
    /// The input was not recorded, so `stdin` says nothing about it.
    pub input_unseen: bool,
    /// The payload's parts under their neutral names, and `pwd`, the hook's own folder.
    pub fields: Values,
    /// How the payload departs from the dialect.
    pub flaws: Vec<String>,
    pub environment: BTreeMap<String, String>,
    /// What a fixture's hook printed as its answer.
    pub answer: String,
    /// Where a user's config lists it.
    pub listed: Option<ListedHook>,
    /// Absent for a hook that was not watched.
    pub outcome: Option<HookOutcome>,
}

/// What a watched hook said, and how it ended.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct HookOutcome {
    /// Absent when it did not exit by itself.
    pub exit: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    pub seconds: f64,
    /// The answers in its output, each with its text. An emulation lists those that it took; for a
    /// live agent, they are those that have one of the dialect's forms.
    pub answers: Vec<(Answer, String)>,
    /// What an emulation holds against the run, such as output that its engine refuses.
    pub complaint: Option<String>,
}

impl HookRun {
    pub fn is_on(&self, event: Event) -> bool {
        self.listed.as_ref().is_some_and(|listed| listed.on.contains(&event))
    }

    pub fn is_in_background(&self) -> bool {
        self.listed.as_ref().is_some_and(|listed| listed.background)
    }

    /// Whether an emulation found no use for how it ended or what it printed.
    pub fn is_refused(&self) -> bool {
        self.outcome.as_ref().is_some_and(|outcome| outcome.complaint.is_some())
    }

    /// The text that it gave with this answer, if it gave the answer.
    pub fn said(&self, answer: Answer) -> Option<&str> {
        let given = self.outcome.as_ref()?.answers.iter().find(|(given, _)| *given == answer);
        given.map(|(_, text)| text.as_str())
    }
}

/// A hook as a user's config lists it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ListedHook {
    /// From the project's root.
    pub file: String,
    pub line: usize,
    /// The byte at which its command starts, which tells it from others on its line.
    #[serde(default)]
    pub offset: usize,
    /// In the dialect's spelling.
    pub event: String,
    /// Which of our events that is.
    pub on: Vec<Event>,
    pub matcher: Option<String>,
    /// A permission rule that a call must fit too.
    pub filter: Option<String>,
    pub command: String,
    /// The engine does not wait for it.
    pub background: bool,
    /// Nothing shows its runs, as for a hook that is an HTTP request.
    pub unwatched: bool,
    /// It stands in the engine's own file and names the tested tool plainly, so it has to start.
    pub due: bool,
}

impl ListedHook {
    /// Whether two entries of one file are alike but for their places.
    pub fn says_the_same(&self, other: &Self) -> bool {
        (&self.file, &self.event, &self.matcher, &self.filter, &self.command)
            == (&other.file, &other.event, &other.matcher, &other.filter, &other.command)
    }
}

/// What was found in a user's hook configs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ConfigListing {
    /// The name of the engine's dialect.
    pub dialect: String,
    pub hooks: Vec<ListedHook>,
    /// What costs hooks their place, each with its file and line.
    pub problems: Vec<String>,
    /// What an emulation leaves out and the real engine acts on.
    pub skipped: Vec<Skipped>,
}

/// Something in a config that an emulation does not model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Skipped {
    /// Its file and line, and what it is.
    pub what: String,
    /// It could stop the tested action.
    pub guards: bool,
}
