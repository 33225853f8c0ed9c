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

type Reasoned = Option<(Decision, String)>;

impl MergeRules {
    /// Merges answers that are in the config's order.
    pub(super) fn merge(&self, answers: Vec<Heard>) -> Heard {
        let (mut merged, mut loose) = (Heard::default(), None);
        for heard in answers {
            if heard.loose && self.loose_deny != LooseDeny::Merges {
                loose = Winner::Strictest.pick(loose, heard.decision);
            } else {
                merged.decision = self.winner.pick(merged.decision, heard.decision);
            }
            merged.ends_turn |= heard.ends_turn;
            merged.rewrite = heard.rewrite.or(merged.rewrite);
            merged.path = heard.path.or(merged.path);
            merged.result = heard.result.or(merged.result);
            merged.context.extend(heard.context);
            merged.notices.extend(heard.notices);
            merged.variables.extend(heard.variables);
        }
        merged.decision = match self.loose_deny {
            LooseDeny::Wins => loose.or(merged.decision),
            LooseDeny::Merges | LooseDeny::Loses => merged.decision.or(loose),
        };
        merged
    }
}

impl Winner {
    fn pick(self, old: Reasoned, new: Reasoned) -> Reasoned {
        match (self, old, new) {
            (Self::Strictest, Some(old), Some(new)) if old.0 == new.0 => {
                Some((old.0, format!("{}\n{}", old.1, new.1)))
            }
            (Self::Strictest, old, new) => old.max(new),
            (Self::First, old, new) => old.or(new),
            (Self::Last, old, new) => new.or(old),
        }
    }
}
