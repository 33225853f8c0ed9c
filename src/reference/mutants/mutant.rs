//! What a mutant is, and how a list of them is written.

use super::wrap::{self, Change};
use crate::dialect::Dialect;
use crate::reference::engine::Reference;

#[derive(Clone, Copy)]
pub(crate) struct Mutant {
    pub name: &'static str,
    /// The clauses, or `clause/case`s, that must each catch it.
    pub caught_by: &'static [&'static str],
    /// An unrelated clause that it must still pass, so that it is not simply broken.
    pub spares: &'static str,
    /// What makes up its one fault.
    pub(super) changes: &'static [Change],
}

/// Declares mutants as `"name" [clauses that catch it] spares "clause" => changes;`.
macro_rules! mutants {
    ($($name:literal [$($clause:literal),+] spares $spared:literal => $($change:expr),+;)+) => {
        pub(super) const ALL: &[super::mutant::Mutant] = &[$(super::mutant::Mutant {
            name: $name,
            caught_by: &[$($clause),+],
            spares: $spared,
            changes: &[$($change),+],
        }),+];
    };
}
pub(super) use mutants;

impl Mutant {
    pub fn engine(&self, dialect: Dialect) -> Reference {
        wrap::apply(self.changes, Reference::new(dialect))
    }
}
