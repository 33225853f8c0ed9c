//! Judges each value of a sweep, so that a fault fails the cases of its own values and no others.

use super::grid::Value;
use super::search::{Cause, Host, Outcome, Sweep};
use crate::contract::{Case, Verdict};
use crate::judge::Judgement;
use crate::run::result::Played;

impl<H: Host> Sweep<'_, H> {
    /// The verdict on one case, with the session that shows it best.
    pub fn verdict<'a>(&'a self, case: &'a Case) -> Played<'a> {
        let (outcome, message) = match self.grid.value_of_case(&case.name) {
            Some(value) => self.of_value(value),
            None => self.of_plain(),
        };
        let (played, judgement) = (&outcome.played, outcome.judgement.clone());
        let judgement = Judgement { message, ..judgement };
        Played { case, evidence: &played.evidence, judgement, took: played.took }
    }

    fn of_plain(&self) -> (&Outcome, String) {
        let basic = self.causes.iter().find(|cause| cause.values.is_empty());
        let outcome = basic.map_or(&self.played_alone[&Vec::new()], |cause| &cause.outcome);
        (outcome, outcome.judgement.message.clone())
    }

    fn of_value(&self, value: Value) -> (&Outcome, String) {
        let own = || self.causes.iter().filter(move |cause| cause.values.contains(&value));
        for verdict in [Verdict::Fail, Verdict::Error] {
            let mut causes: Vec<_> = own().filter(|one| one.outcome.verdict() == verdict).collect();
            causes.sort_by_key(|cause| cause.values.len());
            if let Some((first, others)) = causes.split_first() {
                return (&first.outcome, self.blame_in_words(first, others));
            }
        }
        if let Some(cause) = own().find(|cause| cause.values.len() == 1) {
            return (&cause.outcome, cause.outcome.judgement.message.clone());
        }
        let Some(tally) = self.tallies.get(&value) else { return self.of_plain() };
        let plain_holds = self.of_plain().0.verdict() == Verdict::Pass;
        match (&tally.first_held, &tally.first_broken) {
            (Some(held), broken) if plain_holds || broken.is_none() => {
                (held, self.pass_in_words(value))
            }
            (_, Some((row, broken))) => {
                let values = self.grid.in_words(&self.grid.combination(row));
                let message = &broken.judgement.message;
                (broken, format!("as in the case `plain`, so with {values}: {message}"))
            }
            (_, None) => self.of_plain(),
        }
    }

    fn blame_in_words(&self, first: &Cause, others: &[&Cause]) -> String {
        let history = if first.needs_history { ", after the session's earlier calls" } else { "" };
        let (values, message) =
            (self.grid.in_words(&first.values), &first.outcome.judgement.message);
        let others =
            others.iter().map(|cause| format!("; also with {}", self.grid.in_words(&cause.values)));
        format!("with {values}{history}: {message}{}", others.collect::<String>())
    }

    /// A pass says nothing about values that break the promise by themselves, so it counts them.
    fn pass_in_words(&self, value: Value) -> String {
        let left_out = self.causes.iter().filter(|cause| match cause.values[..] {
            [other] => {
                cause.outcome.verdict() != Verdict::Unsupported
                    && self.grid.axis_of(other) != self.grid.axis_of(value)
            }
            _ => false,
        });
        let names: Vec<String> = left_out.map(|cause| self.grid.in_words(&cause.values)).collect();
        match &names[..] {
            [] => String::new(),
            _ => format!("not judged beside what breaks by itself: {}", names.join(", ")),
        }
    }
}
