//! A run of the contract, from choosing its cases to holding their results against a baseline.
//!
//! [`Harness`] is the builder for a Rust engine. The command line plays the same [`Selection`]
//! through the same [`Round`].

mod board;
mod error;
mod hook_shell;
mod journal;
mod libtest;
mod listing;
mod outputs;
mod plan;
mod referee;
mod report;
mod round;
pub(crate) mod runtime;
mod selection;

use std::path::PathBuf;
use std::process::ExitCode;

pub use error::HarnessError;
pub use hook_shell::HookShell;
pub use report::{CaseReport, Report};

pub(crate) use round::{INTERRUPTED, Round, begin, groups, unplayed};
pub(crate) use selection::{Selection, SelectionError, known_revision};

use crate::adapter::{self, Blocking, BlockingEngine, Dispatcher, Isolated};
use crate::contract::Level;
use crate::engine::Engine;
use crate::run::schedule::Player;
use plan::Plan;

/// Holds one engine to the contract, as a test program or for a program of your own.
///
/// ```no_run
/// # fn main_of(mine: impl hookproof::Engine + 'static) -> std::process::ExitCode {
/// hookproof::Harness::new(mine).baseline("hooks.toml").suite("tests/clauses").main()
/// # }
/// ```
///
/// By default it plays every case of the contract's latest revision once, and each must pass.
/// Relative paths start from the current folder, which in a test is the package's root.
#[must_use]
pub struct Harness {
    player: Player,
    selection: Selection,
    baseline: Option<PathBuf>,
    hook_shell: Option<HookShell>,
    repeat: usize,
}

impl Harness {
    /// For an `async` engine.
    pub fn new(engine: impl Engine + 'static) -> Self {
        Self::of(Isolated::new(engine).into_player())
    }

    /// For an engine that is not `async`, or whose sessions are not `Send`.
    pub fn blocking(engine: impl BlockingEngine) -> Self {
        Self::of(Player::here(Blocking::new(engine)))
    }

    /// For a hook library with no agent round it.
    pub fn dispatcher(dispatcher: impl Dispatcher) -> Self {
        Self::of(adapter::player_for(dispatcher))
    }

    fn of(player: Player) -> Self {
        Self {
            player,
            selection: Selection::default(),
            baseline: None,
            hook_shell: None,
            repeat: 1,
        }
    }

    /// Expects the verdicts and values in this file, and fails on any difference.
    pub fn baseline(mut self, file: impl Into<PathBuf>) -> Self {
        self.baseline = Some(file.into());
        self
    }

    /// Adds your own clauses and scripts in this folder.
    pub fn suite(mut self, folder: impl Into<PathBuf>) -> Self {
        self.selection.suites.push(folder.into());
        self
    }

    /// Leaves out the cases that came after this revision of the contract.
    pub fn contract(mut self, revision: u32) -> Self {
        self.selection.pinned = Some(revision);
        self
    }

    /// Keeps only `core`, an area, a clause or a `CLAUSE/CASE`. Further calls add to that.
    pub fn select(mut self, name: impl Into<String>) -> Self {
        self.selection.filters.push(name.into());
        self
    }

    /// Leaves out an area, a clause or a `CLAUSE/CASE`.
    pub fn skip(mut self, name: impl Into<String>) -> Self {
        self.selection.skipped.push(name.into());
        self
    }

    /// Keeps only the clauses of this level. Further calls add to that.
    pub fn level(mut self, level: Level) -> Self {
        self.selection.levels.push(level);
        self
    }

    /// Runs the hook scripts with this shell, in place of `/bin/sh`.
    pub fn hook_shell(mut self, shell: HookShell) -> Self {
        self.hook_shell = Some(shell);
        self
    }

    /// Plays each case this many times, and fails those whose verdicts differ.
    pub fn repeat(mut self, times: usize) -> Self {
        self.repeat = times;
        self
    }

    /// The `main` of a test with `harness = false`, for `cargo test` and nextest.
    ///
    /// Each trial is named `LEVEL::CLAUSE/CASE`, with `core::` after the level where that applies,
    /// so `core` and `must` work as filters. A filter that matches nothing is an error.
    ///
    /// | Variable | Effect |
    /// |---|---|
    /// | `HOOKPROOF_BLESS=1` | Records the verdicts in the baseline |
    /// | `HOOKPROOF_OUTPUT=FILE` | Writes the results as JSON, for `hookproof report` and `diff` |
    /// | `HOOKPROOF_CLAIM=FOLDER` | After a whole run, writes a [`Claim`](crate::Claim) there |
    /// | `HOOKPROOF_KEEP=1` | Keeps the sandboxes |
    #[must_use = "return it from `main`, or the test passes whatever happens"]
    pub fn main(self) -> ExitCode {
        libtest::main(self)
    }

    /// Plays the cases and returns their results. It prints nothing, writes no report, and takes
    /// no arguments or `HOOKPROOF_` variables.
    ///
    /// # Errors
    ///
    /// When the selection matches nothing, or a clause or the baseline cannot be used. A case that
    /// fails is no error: see [`Report::passed`].
    pub fn run(self) -> Result<Report, HarnessError> {
        Report::of(Plan::new(self, None, false)?)
    }
}

impl std::fmt::Debug for Harness {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Harness")
            .field("engine", self.player.describe())
            .field("selection", &self.selection)
            .field("baseline", &self.baseline)
            .finish_non_exhaustive()
    }
}
