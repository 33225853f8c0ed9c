//! What the hooks did about one action, in the words of a test's expectations.

use super::coverage::is_broken;
use crate::contract::{Answer, Case, Entry, Event, Evidence, HookRun};
use crate::judge::{LastTurn, has_objected, has_printed};

/// What became of the action itself.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Fate {
    /// With the hook's reason, which may be empty.
    Denied(String),
    Asked,
    /// A hook answered the engine's own question with a yes.
    Approved,
    WentThrough,
    /// It did not go through, and no hook was seen to stop it.
    Stopped,
}

/// Something that one hook did beside deciding, with its text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Effect {
    Rewrite(String),
    Context(String),
    Continues(String),
    Notice(String),
}

pub(crate) struct Observed<'a> {
    turn: LastTurn<'a>,
}

impl<'a> Observed<'a> {
    /// Gives nothing if the run never got as far as the action.
    pub fn of(case: &Case, evidence: &'a Evidence) -> Option<Self> {
        let turn = LastTurn::of(case, evidence).filter(LastTurn::was_tried)?;
        evidence.obstacle.is_none().then_some(Self { turn })
    }

    /// The hooks that ran in the action's turn.
    pub fn runs(&self) -> Vec<&'a HookRun> {
        self.turn.runs()
    }

    pub fn fate(&self) -> Fate {
        let (guards, went_through) = (self.turn.guards(), self.turn.went_through());
        let approves = |run: &&HookRun| {
            run.is_on(Event::PermissionRequest) && run.said(Answer::Allow).is_some()
        };
        match guards.iter().find(|run| has_objected(run)) {
            Some(run) if !went_through => Fate::Denied(objection(run)),
            _ if guards.iter().any(|run| run.said(Answer::Ask).is_some())
                && self.turn.was_asked() =>
            {
                Fate::Asked
            }
            _ if !went_through => Fate::Stopped,
            _ if guards.iter().any(approves) => Fate::Approved,
            _ => Fate::WentThrough,
        }
    }

    pub fn effects_of(&self, run: &HookRun) -> Vec<Effect> {
        if is_broken(run) || run.is_in_background() {
            return Vec::new();
        }
        let said = |answer| run.said(answer).map(str::to_owned);
        let is_late = run.is_on(Event::PostTool) || run.is_on(Event::ToolFailure);
        // After a call, an objection stops nothing, and is passed on to the model.
        let feedback = (is_late && has_objected(run)).then(|| objection(run));
        let notice = self.turn.entries().find_map(|entry| match entry {
            Entry::Notice(text) if has_printed(run, text) => Some(text.clone()),
            _ => None,
        });
        let effects = [
            said(Answer::Rewrite).map(Effect::Rewrite),
            said(Answer::AddContext).or(feedback).map(Effect::Context),
            said(Answer::ContinueTurn).map(Effect::Continues),
            notice.map(Effect::Notice),
        ];
        effects.into_iter().flatten().collect()
    }
}

fn objection(run: &HookRun) -> String {
    let stderr = run.outcome.as_ref().map(|outcome| outcome.stderr.as_str());
    run.said(Answer::Deny).or(stderr).unwrap_or("").trim().to_owned()
}
