//! The conformance suite for coding agents' hooks.
//!
//! Implement [`Engine`] and [`Session`] for your engine, and [`trials`] turns the contract into
//! tests for `cargo test` and nextest. An adapter needs none of the default features: `cli` is the
//! command line, and `reference` is hookproof's own engine.
//!
//! ```no_run
//! use hookproof::libtest_mimic::{Arguments, run};
//!
//! fn check(engine: impl hookproof::Engine + 'static) {
//!     run(&Arguments::from_args(), hookproof::trials(engine)).exit_if_failed();
//! }
//! ```

// The shared layers hold parts that only the command line uses. The full build finds dead code.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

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

pub use async_trait::async_trait;
#[cfg(feature = "cli")]
pub use cli::cli_main;
pub use contract::{Call, Feature, Mode, OtherCall};
pub use dialect::{ConfigFormat, Dialect, DialectError, HookEntry};
pub use engine::{
    Confirmation, Description, Engine, EngineError, Interrupt, Launch, McpServer, Prompt, Session,
    SessionId, Trust, User,
};
pub use libtest_mimic;
pub use model::{Message, Model, ModelError, Part};
#[cfg(feature = "reference")]
pub use reference::Reference;
pub use trials::trials;

#[cfg(doctest)]
#[doc = include_str!("../docs/plug-in-an-engine.md")]
struct PlugInAnEngine;
