//! The reference with one fault each. They prove that every clause can fail.

mod answers;
mod configs;
mod events;
mod inputs;
mod permissions;
mod processes;
mod wrap;

use std::sync::Arc;

use super::Reference;
use crate::contract::Event;
use crate::dialect::Dialect;
use crate::dispatch::ProblemKind;
use crate::dispatch::Rules;
use crate::dispatch::{Failure, Protected, TrustCovers};
use crate::sandbox::process::Kills;
use wrap::Change;

#[derive(Clone, Copy)]
pub(crate) struct Mutant {
    pub name: &'static str,
    /// The clauses that must each catch it.
    pub caught_by: &'static [&'static str],
    /// An unrelated clause that it must still pass, so that it is not simply broken.
    pub spares: &'static str,
    /// What makes up its one fault.
    changes: &'static [Change],
}

/// Declares mutants as `"name" [clauses that catch it] spares "clause" => changes;`.
macro_rules! mutants {
    ($($name:literal [$($clause:literal),+] spares $spared:literal => $($change:expr),+;)+) => {
        pub(super) const ALL: &[super::Mutant] = &[$(super::Mutant {
            name: $name,
            caught_by: &[$($clause),+],
            spares: $spared,
            changes: &[$($change),+],
        }),+];
    };
}
use mutants;

impl Mutant {
    pub fn all() -> Vec<Self> {
        [answers::ALL, permissions::ALL, events::ALL, processes::ALL, configs::ALL, inputs::ALL]
            .concat()
    }

    pub fn engine(&self, dialect: Dialect) -> Reference {
        wrap::apply(self.changes, Reference::new(dialect))
    }
}

/// References that are as sound as the default, and between them give every value of each `varies`
/// clause.
pub(crate) fn variants(dialect: &Dialect) -> Vec<Reference> {
    let changes: [fn(&mut Rules); 4] = [
        |_| {},
        |rules| {
            rules.closed_on = [
                Failure::NotStarted,
                Failure::ExitCode,
                Failure::Signal,
                Failure::Timeout,
                Failure::Silence,
            ]
            .into();
            rules.after_failed_call = vec![Event::PostTool];
        },
        |rules| {
            rules.after_failed_call = vec![Event::PostTool, Event::ToolFailure];
            rules.allow_skips_question = false;
            rules.runs_duplicates = true;
            rules.runs_in_parallel = false;
            rules.hides_provider_key = false;
            rules.kills = Kills::Group;
            rules.protects = [Protected::Config, Protected::Scripts].into();
            rules.star_matches_all = false;
            rules.anchors_patterns = true;
            rules.ignores_case = true;
        },
        |rules| {
            rules.after_failed_call = Vec::new();
            rules.drops_file_on.insert(ProblemKind::Comment);
            rules.reloads = false;
            rules.foreign_dialect = Some(Reference::DIALECTS[1].into());
            rules.trust_covers = TrustCovers::Scripts;
        },
    ];
    let variant = |change: fn(&mut Rules)| {
        let mut reference = Reference::new(dialect.clone());
        change(Arc::make_mut(&mut reference.rules));
        reference
    };
    changes.map(variant).into()
}
