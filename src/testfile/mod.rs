//! A project's own tests of its own hooks: `hookproof.toml`, read and compiled to cases.
//!
//! The cases are played and judged like any other. What is particular to them is only how a
//! failure is explained.

mod compile;
mod coverage;
mod entry;
mod explain;
mod file;
mod forms;
mod notes;
mod observed;
mod reach;
mod readers;
mod starter;
mod stress;
mod test;

pub(crate) use compile::{blank, compile, live_obstacle};
pub(crate) use coverage::{Coverage, is_broken};
pub(crate) use entry::check_env;
pub(crate) use explain::{Hidden, explained, what_broke};
pub(crate) use file::{FILE_NAME, TestFile};
pub(crate) use notes::RunbookNotes;
pub(crate) use observed::{Effect, Fate, Observed};
pub(crate) use reach::{named_ways_out, view_of};
pub(crate) use readers::{Reader, readers, survey};
pub(crate) use starter::{Draft, Page, Stage, Starter, Way, settings_for};
pub(crate) use stress::Stressed;
pub(crate) use test::{Action, Expect, Test, Wanted};
