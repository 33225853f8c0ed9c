//! Makes one answer of several hooks' answers.

use serde::Deserialize;

use super::outcomes::{Decision, Heard};
use crate::contract::Event;

/// How an engine settles a difference between hooks.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct MergeRules {
    /// Whose decision holds when several hooks give one.
    pub winner: Winner,
    /// The events on which the strictest decision holds, whatever `winner` says.
    pub strictest_on: Vec<Event>,
    /// The events on which only the first of several denies gives its reason.
    pub first_reason_on: Vec<Event>,
    /// The events on which only the last does.
    pub last_reason_on: Vec<Event>,
    /// The events on which only the first hook that has context adds it.
    pub first_context_on: Vec<Event>,
    /// The events on which a deny leaves out all context.
    pub deny_drops_context_on: Vec<Event>,
    /// The events on which hooks that take turns go on after a deny.
    pub goes_on_after_deny_on: Vec<Event>,
    /// The events on which it is not known what a deny and another hook's output give together.
    pub unknown_on: Vec<Event>,
    /// The events on which the agent may take the output of two hooks, of which neither decides,
    /// for a deny.
    pub undecided_is_unknown_on: Vec<Event>,
    /// It is not known which of two rewrites holds.
    pub rewrite_is_unknown: bool,
    /// A rewrite beside an allow is lost when an earlier hook has asked.
    pub ask_drops_allowed_rewrite: bool,
    /// The events on which the hook that ends last gives the reason and the rewrite.
    pub slowest_on: Vec<Event>,
    /// The events on which the first hook to finish with a decision settles it. The rest are ended.
    pub quickest_on: Vec<Event>,
    /// How a deny by exit code, or in an older form, fares against those in the dialect's form.
    pub loose_deny: LooseDeny,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Winner {
    #[default]
    Strictest,
    First,
    Last,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum LooseDeny {
    /// It counts like any other decision.
    #[default]
    Merges,
    Wins,
    Loses,
}

/// Which of two like decisions give their reason.
#[derive(Clone, Copy)]
enum Reasons {
    All,
    First,
    Last,
}

type Reasoned = Option<(Decision, String)>;

impl MergeRules {
    /// Merges answers that are in the config's order.
    pub(super) fn merge(&self, event: Event, answers: Vec<Heard>) -> Heard {
        let mut merged = Heard { decision: self.decision(event, &answers), ..Heard::default() };
        let drops_context =
            merged.denial().is_some() && self.deny_drops_context_on.contains(&event);
        let mut is_asked = false;
        for heard in answers {
            if let Some(((Decision::Deny, reason), spare)) =
                merged.decision.as_mut().zip(heard.spare_reason.as_ref())
            {
                *reason += &format!("\n{spare}");
            }
            merged.ends_turn |= heard.ends_turn;
            let is_outranked = is_asked && heard.reason_for(Decision::Allow).is_some();
            is_asked |= self.ask_drops_allowed_rewrite && heard.reason_for(Decision::Ask).is_some();
            merged.rewrite = heard.rewrite.filter(|_| !is_outranked).or(merged.rewrite);
            merged.path = heard.path.or(merged.path);
            merged.result = heard.result.or(merged.result);
            let is_late = !merged.context.is_empty() && self.first_context_on.contains(&event);
            merged.context.extend(heard.context.into_iter().filter(|_| !drops_context && !is_late));
            merged.notices.extend(heard.notices);
            merged.variables.extend(heard.variables);
        }
        merged
    }

    fn decision(&self, event: Event, answers: &[Heard]) -> Reasoned {
        let (winner, loose_deny) = match self.strictest_on.contains(&event) {
            true => (Winner::Strictest, LooseDeny::Merges),
            false => (self.winner, self.loose_deny),
        };
        let reasons = if self.first_reason_on.contains(&event) {
            Reasons::First
        } else if self.last_reason_on.contains(&event) {
            Reasons::Last
        } else {
            Reasons::All
        };
        let (mut firm, mut loose, mut usual) = (None, None, None);
        let mut is_settled = false;
        for heard in answers {
            let new = heard.decision.clone();
            match winner {
                Winner::First => is_settled |= heard.displaces,
                Winner::Last if heard.displaces => usual = None,
                _ => {}
            }
            if heard.overrules {
                firm = Winner::Strictest.pick(firm, new.clone(), reasons);
            }
            if heard.loose && loose_deny != LooseDeny::Merges {
                loose = Winner::Strictest.pick(loose, new, reasons);
            } else if !is_settled {
                usual = winner.pick(usual, new, reasons);
            }
        }
        let decision = match loose_deny {
            LooseDeny::Wins => outrank(loose, usual),
            LooseDeny::Merges | LooseDeny::Loses => usual.or(loose),
        };
        outrank(firm, decision)
    }
}

/// The higher decision holds. Where the lower is the same, it keeps its own reason.
fn outrank(higher: Reasoned, lower: Reasoned) -> Reasoned {
    match higher {
        Some(higher) => lower.filter(|lower| lower.0 == higher.0).or(Some(higher)),
        None => lower,
    }
}

impl Winner {
    fn pick(self, old: Reasoned, new: Reasoned, reasons: Reasons) -> Reasoned {
        match (self, old, new) {
            (Self::Strictest, Some(old), Some(new)) if old.0 == new.0 => Some(match reasons {
                Reasons::All => (old.0, format!("{}\n{}", old.1, new.1)),
                Reasons::First => old,
                Reasons::Last => new,
            }),
            (Self::Strictest, old, new) => old.max(new),
            (Self::First, old, new) => old.or(new),
            (Self::Last, old, new) => new.or(old),
        }
    }
}
