//! What became of the question that an engine asks before a call, in a mode that asks.

use super::Lead;
use super::action::{Outcome, Played, broken, key, unknown};
use crate::contract::{Answer, TwinName};

impl Played<'_> {
    fn is_asked_with_no_hooks(&self) -> Result<bool, super::Finding> {
        Ok(self.twin(TwinName::NoHooks)?.is_some_and(|twin| twin.was_asked()))
    }

    pub fn asked(&self) -> Outcome {
        let expected = format!("the user to be asked about {}", self.subject());
        self.require_modelled(&expected, true)?;
        if !self.turn.was_asked() {
            return broken(expected, "they were not", Lead::NoAnswer(Answer::Ask));
        }
        self.require_no_crash(&expected)?;
        if !self.is_asked_with_no_hooks()? {
            return Ok(());
        }
        match self.turn.guards().iter().any(|run| run.said(Answer::Ask).is_some()) {
            false if !self.turn.has_unwatched_hooks() => {
                broken(expected, "only the agent itself asked", Lead::NoAnswer(Answer::Ask))
            }
            _ => unknown(expected, "the agent asks with no hooks too"),
        }
    }

    pub fn approved(&self) -> Outcome {
        let expected = format!("a hook to approve {}", self.subject());
        self.allowed(true)?;
        if self.turn.was_asked() {
            return broken(expected, "the user was asked", Lead::NoAnswer(Answer::Allow));
        }
        match self.is_asked_with_no_hooks()? {
            true => Ok(()),
            false => unknown(expected, "the agent does not ask about it even with no hooks"),
        }
    }

    pub fn abstained(&self) -> Outcome {
        let expected = format!("the hooks to leave {} to the user", self.subject());
        self.allowed(true)?;
        if self.turn.was_asked() {
            return Ok(());
        }
        let guards = self.turn.guards();
        let approver = guards.iter().copied().find(|run| run.said(Answer::Allow).is_some());
        if approver.is_some() || self.is_asked_with_no_hooks()? {
            return broken(
                expected,
                "a hook approved it",
                Lead::Unwanted(Answer::Allow, approver.map(key)),
            );
        }
        // With no question to keep, only the hooks' own answers can show that none decided.
        match guards.is_empty() || self.turn.has_unwatched_hooks() {
            true => {
                unknown(expected, "the agent does not ask about it, and no hook was seen on it")
            }
            false => Ok(()),
        }
    }
}
