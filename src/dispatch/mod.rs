//! Loads hook configs, picks the hooks for an event, and reads their answers.

mod answers;
mod choices;
mod config;
mod forms;
mod load;
pub(crate) mod matcher;
mod parse;
mod parsed;
mod rules;
mod sources;
#[cfg(test)]
mod tests;
mod tree;
mod worktree;

pub(crate) use answers::{Decision, Heard, Reading, merge, understand};
pub(crate) use choices::*;
pub(crate) use config::{Loaded, Registered};
pub(crate) use forms::Forms;
pub(crate) use load::{ConfigFile, survey};
pub(crate) use matcher::selects;
#[cfg(any(test, fuzzing))]
pub(crate) use parsed::Configured;
pub(crate) use parsed::{Problem, ProblemKind};
pub(crate) use rules::Rules;
pub(crate) use sources::{Base, Candidate, FileRule, Gives, Site};
pub(crate) use worktree::Worktree;
