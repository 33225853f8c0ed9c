//! Finds and parses an engine's config files, and decides which of their hooks count.

mod disputes;
mod entry;
mod file;
mod front_matter;
mod grammar;
mod loaded;
mod loader;
mod outline;
mod parse;
mod plugin;
mod problem;
mod rules;
mod sources;
mod switches;
#[cfg(test)]
mod tests;
mod timeout;
mod tree;
mod worktree;

pub(crate) use file::ConfigFile;
pub(crate) use grammar::Grammar;
pub(crate) use loaded::{Loaded, Skip};
pub(crate) use loader::Loader;
pub(crate) use outline::{Outline, is_markdown};
pub(crate) use problem::{Problem, ProblemKind};
pub(crate) use rules::{Duplicates, FileRule, LoadRules, Root};
pub(crate) use sources::{Candidate, Gives, Site, expand};
pub(crate) use tree::{Kind, Node};
pub(crate) use worktree::Worktree;
