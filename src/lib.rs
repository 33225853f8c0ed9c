//! The conformance suite for coding agents' hooks.
//!
//! Write an adapter for your engine, and [`Harness`] turns the contract into tests for `cargo test`
//! and nextest, with baselines, clauses of your own and result files.
//!
//! | You have | Implement | Start with |
//! |---|---|---|
//! | An `async` agent | [`Engine`] and [`Session`] | [`Harness::new`] |
//! | An agent that blocks, or is not `Send` | [`BlockingEngine`] | [`Harness::blocking`] |
//! | A hook library with no agent | [`Dispatcher`] | [`Harness::dispatcher`] |
//!
//! ```no_run
//! # fn main_of(mine: impl hookproof::Engine + 'static) -> std::process::ExitCode {
//! hookproof::Harness::new(mine).baseline("hooks.toml").suite("tests/clauses").main()
//! # }
//! ```
//!
//! An adapter needs none of the default features: `cli` is the command line, `reference` is
//! hookproof's own engine, and `http-model` serves the scripted model over HTTP.

// The shared layers hold parts that only the command line uses. The full build finds dead code.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod adapter;
#[cfg(feature = "cli")]
mod agent;
mod builtin;
#[cfg(feature = "cli")]
mod cli;
mod contract;
mod dialect;
#[cfg(feature = "reference")]
mod dispatch;
#[cfg(feature = "cli")]
mod doctor;
mod engine;
#[cfg(all(feature = "cli", any(fuzzing, test)))]
pub mod fuzz;
mod harness;
mod judge;
#[cfg(feature = "cli")]
mod logging;
mod model;
#[cfg(feature = "reference")]
mod reference;
mod report;
mod run;
#[cfg(feature = "cli")]
mod runbook;
mod sandbox;
mod shell;
#[cfg(feature = "cli")]
mod testfile;
mod trials;

pub use adapter::{BlockingEngine, Decision, Dispatcher, HookEvent, block_on};
pub use async_trait::async_trait;
#[cfg(feature = "cli")]
pub use cli::cli_main;
pub use contract::{Call, Feature, Level, Mode, OtherCall, Verdict};
pub use dialect::{ConfigFormat, Dialect, DialectError, HookEntry};
pub use engine::{
    Confirmation, Description, Engine, EngineError, Interrupt, Launch, McpServer, Prompt, Session,
    SessionId, Trust, User,
};
pub use harness::{CaseReport, Harness, HarnessError, HookShell, Report};
pub use libtest_mimic;
pub use model::{Message, Model, ModelError, Part};
#[cfg(feature = "http-model")]
pub use model::{server::ModelServer, wire::ModelApi};
#[cfg(feature = "reference")]
pub use reference::Reference;
pub use report::claim::Claim;
pub use serde_json;
pub use trials::trials;

#[cfg(doctest)]
#[doc = include_str!("../docs/plug-in-an-engine.md")]
#[doc = include_str!("../docs/dispatchers.md")]
#[doc = include_str!("../docs/harness.md")]
struct Manual;
