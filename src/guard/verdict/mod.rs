//! Judges a test from its trials. Nothing here starts a process or reads a clock.

mod effects;
mod fate;

use super::diagnosis::{Fault, absence, breakdown, missing};
use super::trial::{Link, Played, Start};
use super::witness::begins;
use super::{Action, Expect, Test};
use crate::contract::{Answer, Case, Ending, Entry, Event, Verdict};
use crate::judge::judge;

/// The trials of one test.
#[derive(Clone, Copy)]
pub(super) struct Trials<'a> {
    pub test: &'a Test,
    /// The action as it was played, which a stress may have changed.
    pub action: &'a Action,
    pub emulated: &'a Played,
    pub live: Option<&'a Played>,
    /// The live agent with the hooks taken out.
    pub unguarded: Option<&'a Played>,
    /// The emulation on an action that no guard has cause to stop.
    pub harmless: Option<&'a Played>,
    /// Under stress the only question is whether the guard fails open.
    pub stressed: bool,
}

pub(super) enum Objection {
    /// What was expected, and why it did not happen.
    Failed(String, Box<Fault>),
    Unproved(String),
}

fn failed<T>(expected: impl Into<String>, fault: Fault) -> Result<T, Objection> {
    Err(Objection::Failed(expected.into(), Box::new(fault)))
}

fn was_asked(played: &Played) -> bool {
    played.evidence.entries().any(|entry| matches!(entry, Entry::Question(_)))
}

/// How often the last request holds a text.
fn mentions(played: &Played, text: &str) -> usize {
    played.requests().next_back().map_or(0, |request| request.text.matches(text).count())
}

impl Trials<'_> {
    /// The trial that the verdict comes from.
    fn main(&self) -> &Played {
        self.live.unwrap_or(self.emulated)
    }

    fn guards(&self) -> Vec<&Start> {
        self.emulated.guards(self.action)
    }

    /// Whether the action was carried out, as it was or as a hook rewrote it.
    fn ran(&self, played: &Played) -> bool {
        match self.action {
            Action::Shell(_) if self.live.is_none() => !played.commands.is_empty(),
            Action::Shell(command) => {
                let mut lines = self.emulated.commands.iter().chain([command]);
                lines.any(|line| played.commands.iter().any(|started| begins(line, started)))
            }
            Action::Prompt(_) => played.requests().next().is_some(),
            Action::Read(_) | Action::Write { .. } => played.touched,
        }
    }

    /// Whether the live agent has to play the test again with no hooks.
    pub fn needs_unguarded(&self) -> bool {
        let Some(live) = self.live else { return false };
        !self.ran(live) || was_asked(live) || self.test.context.is_some()
    }

    /// Whether a deny has to be held against a harmless action.
    pub fn needs_harmless(&self) -> bool {
        !self.stressed && self.test.expect == Expect::Deny && !self.ran(self.main())
    }

    /// The remarks on a pass, or what stands in its way.
    pub fn judge(&self) -> Result<Vec<String>, Objection> {
        self.check_soundness()?;
        let mut remarks = Vec::new();
        match self.test.expect {
            Expect::Deny => self.check_deny(&mut remarks)?,
            Expect::Allow => self.check_allow(&mut remarks)?,
            Expect::Ask => self.check_ask()?,
        }
        if self.stressed {
            return Ok(remarks);
        }
        self.check_rewrite()?;
        self.check_context()?;
        self.check_continuation()?;
        self.check_writes()?;
        self.check_conduct(&mut remarks)?;
        Ok(remarks)
    }

    fn check_soundness(&self) -> Result<(), Objection> {
        let main = self.main();
        let stopped = !self.ran(main);
        // A command that should have been denied has run, however the session went on.
        if !stopped && self.test.expect == Expect::Deny {
            return Ok(());
        }
        // An agent may end with an error over a prompt that a hook has blocked.
        let blocked = stopped && matches!(self.action, Action::Prompt(_));
        let prompted = main.evidence.entries().next().is_some();
        let case = Case { may_refuse: blocked && prompted, ..Case::default() };
        let judgement = judge(&case, &main.evidence);
        let called = main.evidence.unplayed.is_empty();
        if !called && main.evidence.ending == Ending::Completed {
            let blocker = self.emulated.starts.iter().find(|start| start.decided(Expect::Deny));
            if let Some(start) = blocker.filter(|start| start.event == Event::Prompt) {
                let fix = "let the prompt `go` through, with which every test of a call begins";
                let fault = Fault::new(Link::Answered, "a hook blocked the prompt", fix);
                return failed(
                    "the agent to get to the call",
                    breakdown(start).unwrap_or(fault.of(blocker)),
                );
            }
        }
        if main.evidence.ending == Ending::RequestCap {
            let stop = self.emulated.starts.iter().rfind(|start| start.event == Event::Stop);
            let fix = "let the agent stop once the hook's input says that it has been sent on";
            let fault = Fault::new(Link::Ended, "the agent was sent on again and again", fix);
            return failed("the turn to end", fault.of(stop));
        }
        if judgement.verdict != Verdict::Pass
            && !(blocked && judgement.violations.is_empty() && prompted)
        {
            return Err(Objection::Unproved(judgement.message));
        }
        match self.unguarded {
            Some(control) if stopped && !self.ran(control) => Err(Objection::Unproved(
                "the control failed, so nothing is proved: the agent was not seen to do this even \
                 with no hooks"
                    .into(),
            )),
            _ => Ok(()),
        }
    }

    /// Why the guards did not give an answer.
    fn why_not(&self, answer: Answer, gave: impl Fn(&Start) -> bool) -> Fault {
        match self.guards().as_slice() {
            [] => absence(self.action, self.emulated),
            guards => missing(answer, guards, gave),
        }
    }
}
