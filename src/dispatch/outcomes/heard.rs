//! What a hook said, in no vendor's spelling.

use std::collections::BTreeMap;

use crate::contract::{Call, clip};

/// How much of a hook's text goes on to the model.
pub(super) const TEXT_LIMIT: usize = 50_000;

/// In rising order of strictness.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Decision {
    Allow,
    Ask,
    /// On stop, this asks for another turn.
    Deny,
}

/// What one hook, or all of an event's, said.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Heard {
    /// The decision and its reason, which may be empty.
    pub decision: Option<(Decision, String)>,
    /// A reason with no decision, which is added to that of another hook's deny.
    pub spare_reason: Option<String>,
    /// The decision came from an exit code, or in another form than the dialect's.
    pub loose: bool,
    /// No other hook's decision outranks it.
    pub overrules: bool,
    /// Where the first or the last hook's decision holds, this answer counts as one that is empty.
    pub displaces: bool,
    /// The model gets no further request in this turn.
    pub ends_turn: bool,
    /// A command to run in place of the model's.
    pub rewrite: Option<String>,
    /// A file to act on in place of the one that the model named.
    pub path: Option<String>,
    /// What the model is told in place of the call's result.
    pub result: Option<String>,
    /// Text for the model.
    pub context: Vec<String>,
    /// Text for the user.
    pub notices: Vec<String>,
    /// Variables for later hooks.
    pub variables: BTreeMap<String, String>,
    /// Why the engine refuses the call over this answer, though the hook did not mean that.
    pub spoils_call: Option<String>,
    /// Something in the answer whose effect the rules do not know.
    pub doubt: Option<String>,
}

impl Heard {
    /// A deny that came in none of the dialect's forms.
    pub(super) fn deny(reason: &str) -> Self {
        let decision = Some((Decision::Deny, clip(reason, TEXT_LIMIT)));
        Self { decision, loose: true, ..Self::default() }
    }

    /// Points a file call at the path that a hook gave, and says whether that changed anything.
    pub fn redirect(&self, call: &mut Call) -> bool {
        let Some((path, new)) = call.path_mut().zip(self.path.as_ref()) else { return false };
        std::mem::replace(path, new.clone()) != *new
    }

    pub fn denial(&self) -> Option<&str> {
        self.reason_for(Decision::Deny)
    }

    pub fn reason_for(&self, wanted: Decision) -> Option<&str> {
        let (decision, reason) = self.decision.as_ref()?;
        (*decision == wanted).then_some(reason)
    }
}

/// A way in which a hook gives no answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Failure {
    /// Exit code 126 or 127, or no shell.
    NotStarted,
    /// Any other exit code but 0.
    ExitCode,
    Signal,
    Timeout,
    /// Output that is not one JSON object.
    Garbage,
    /// A JSON object that the engine refuses.
    Misfit,
    /// No output at all. It matters only where it denies the call.
    Silence,
}

/// What the engine made of one run of a hook.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Reading {
    pub heard: Heard,
    /// Why the hook gave no answer. A deny beside this is the engine's, not the hook's.
    pub failure: Option<(Failure, String)>,
}
