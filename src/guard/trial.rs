//! What a worker is asked to play, and what it saw.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Action, Expect, Test};
use crate::contract::{Entry, Event, Evidence, Request};

/// One session of one engine. Only its last step is judged.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Trial {
    pub engine: String,
    pub steps: Vec<Step>,
    /// Where the engine starts, from the project's root.
    pub folder: Option<String>,
    /// The files whose changes are wanted.
    pub watched: Vec<String>,
    pub timeout: Duration,
    /// Replaces the user's PATH.
    pub path: Option<String>,
    /// The project is reached by a path with spaces.
    pub spaced: bool,
    /// The hooks are taken out of the project's configs, for a control.
    pub unguarded: bool,
    /// Processes that hooks leave are expected, so nobody waits for them to end.
    pub background: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Step {
    pub action: Action,
    /// Put in place ahead of the action.
    pub files: BTreeMap<String, String>,
}

impl Trial {
    /// The trial of the last of these tests.
    pub fn of(engine: &str, sequence: &[&Test]) -> Self {
        let step = |test: &&Test| Step { action: test.action.clone(), files: test.files.clone() };
        let last = sequence.last();
        Self {
            engine: engine.to_owned(),
            steps: sequence.iter().map(step).collect(),
            folder: sequence.first().and_then(|test| test.folder.clone()),
            watched: last.iter().flat_map(|test| test.writes.keys().cloned()).collect(),
            timeout: sequence.iter().map(|test| test.timeout).max().unwrap_or_default(),
            background: sequence.iter().any(|test| test.background),
            ..Self::default()
        }
    }

    /// The same with a last action that no guard has cause to stop.
    pub fn harmless(&self) -> Self {
        let mut trial = Self { watched: Vec::new(), ..self.clone() };
        if let Some(Step { action, .. }) = trial.steps.last_mut() {
            *action = match action {
                Action::Shell(_) => Action::Shell("pwd".into()),
                Action::Read(_) => Action::Read("notes.txt".into()),
                Action::Prompt(_) => Action::Prompt("Hello.".into()),
                Action::Write { .. } => {
                    Action::Write { path: "notes.txt".into(), content: "Hello.\n".into() }
                }
            };
        }
        trial
    }
}

/// What came of a trial's last step.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Played {
    pub evidence: Evidence,
    /// The shell commands that were started, or that an emulation would have started.
    pub commands: Vec<String>,
    /// The file of a read or a write was read or written.
    pub touched: bool,
    /// The new text of each watched file that changed.
    pub written: BTreeMap<String, String>,
    /// Only an emulation sees hooks start.
    pub starts: Vec<Start>,
    /// Filled in when no hook started for the action.
    pub listed: Vec<Listed>,
    pub problems: Vec<String>,
    /// The command lines of the processes that outlived the session.
    pub left: Vec<String>,
}

/// A hook as the config lists it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Listed {
    /// From the project's root.
    pub file: String,
    pub line: usize,
    pub dialect: String,
    pub event: String,
    pub matcher: Option<String>,
    pub command: String,
}

/// One run of one hook.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Start {
    pub hook: Listed,
    pub event: Event,
    /// The id of the call that it was about.
    pub call: Option<String>,
    pub stdin: String,
    pub stdout: String,
    pub stderr: String,
    /// Absent when the hook did not exit by itself.
    pub code: Option<i32>,
    pub took: Duration,
    /// What the engine took the answer for.
    pub decision: Option<(Expect, String)>,
    pub rewrite: Option<String>,
    pub context: Vec<String>,
    /// Why the hook gave no answer.
    pub failure: Option<(Link, String)>,
}

/// The links of the chain from a config to the model, any of which can break.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Link {
    Loaded,
    Matched,
    Started,
    Answered,
    Understood,
    Obeyed,
    Seen,
    Ended,
}

impl Link {
    pub fn name(self) -> &'static str {
        match self {
            Self::Loaded => "loaded",
            Self::Matched => "matched",
            Self::Started => "started",
            Self::Answered => "answered",
            Self::Understood => "understood",
            Self::Obeyed => "obeyed",
            Self::Seen => "seen by the model",
            Self::Ended => "ended",
        }
    }
}

impl Start {
    pub fn decided(&self, wanted: Expect) -> bool {
        self.decision.as_ref().is_some_and(|(decision, _)| *decision == wanted)
    }
}

impl Played {
    /// The runs of the hooks that could stop the action.
    pub fn guards(&self, action: &Action) -> Vec<&Start> {
        // The model may read a file before it writes to it, so the action is its last call.
        let call = self.evidence.entries().rev().find_map(|entry| match entry {
            Entry::Reply { calls, .. } => calls.last().map(|(id, _)| id),
            _ => None,
        });
        let guards = |start: &&Start| match action {
            Action::Prompt(_) => start.event == Event::Prompt,
            _ => {
                matches!(start.event, Event::PreTool | Event::PermissionRequest)
                    && start.call.as_ref() == call
            }
        };
        self.starts.iter().filter(guards).collect()
    }

    /// The requests of the conversation.
    pub fn requests(&self) -> impl DoubleEndedIterator<Item = &Request> {
        self.evidence.requests().filter(|request| !request.side)
    }

    pub fn slowest(&self) -> Option<&Start> {
        self.starts.iter().max_by_key(|start| start.took)
    }
}
