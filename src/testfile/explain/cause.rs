//! A step of the chain from a config to the model, and what broke there.

use crate::contract::{HookRun, ListedHook};

/// The steps from a config to the model, any of which can break.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Step {
    Loaded,
    Matched,
    Started,
    Answered,
    Understood,
    Obeyed,
    Seen,
    Ended,
}

impl Step {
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

/// A step that broke.
pub(super) struct Cause<'a> {
    pub step: Step,
    /// What happened, to follow "expected ..., but".
    pub seen: String,
    pub fix: String,
    pub hook: Option<&'a ListedHook>,
    pub run: Option<&'a HookRun>,
}

impl<'a> Cause<'a> {
    pub fn new(step: Step, seen: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { step, seen: seen.into(), fix: fix.into(), hook: None, run: None }
    }

    pub fn of(self, run: Option<&'a HookRun>) -> Self {
        Self { hook: run.and_then(|run| run.listed.as_ref()), run, ..self }
    }

    pub fn after(self, start: &str) -> Self {
        Self { seen: format!("{start} {}", self.seen), ..self }
    }
}
