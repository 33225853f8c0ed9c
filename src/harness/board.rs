//! Hands results from the scheduler to the trials that wait for them.

use std::collections::HashMap;
use std::sync::OnceLock;

use super::round::{Chosen, unplayed};
use crate::contract::CaseResult;

/// The results by their cases' names, as they come in.
pub(super) struct Board(HashMap<String, OnceLock<CaseResult>>);

impl Board {
    pub fn new(cases: &[Chosen]) -> Self {
        Self(cases.iter().map(|case| (case.name(), OnceLock::new())).collect())
    }

    /// Keeps the first result of each case.
    pub fn post(&self, result: CaseResult) {
        self.0[&result.name()].get_or_init(|| result);
    }

    pub fn wait_for(&self, cases: &[Chosen]) -> Vec<CaseResult> {
        cases.iter().map(|case| self.0[&case.name()].wait().clone()).collect()
    }
}

/// However the playing ends, no trial is left waiting.
pub(super) struct Closing<'a>(pub &'a Board, pub &'a [Chosen]);

impl Drop for Closing<'_> {
    fn drop(&mut self) {
        self.1.iter().for_each(|case| self.0.post(unplayed(case.blank())));
    }
}
