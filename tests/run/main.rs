//! `hookproof run`, `explain` and `mutants`, as a user meets them.
#![cfg(feature = "cli")]

mod compaction;
#[path = "../support/desk.rs"]
mod desk;
mod evidence;
mod failures;
mod fetch;
mod input;
mod manual;
mod shortage;
mod steadiness;
mod verdicts;

use desk::*;
