//! The conformance suite for coding agents' hooks.
//!
//! Implement [`Engine`] and [`Session`] for your engine, and [`trials`] turns the contract into
//! tests for `cargo test` and nextest. Without default features, none of the command line is built.
//!
//! ```no_run
//! use hookproof::libtest_mimic::{Arguments, run};
//! use hookproof::{Dialect, Reference};
//!
//! let engine = Reference::new(Dialect::builtin("cursor")?);
//! run(&Arguments::from_args(), hookproof::trials(engine)).exit_if_failed();
//! # Ok::<(), hookproof::DialectError>(())
//! ```

// The shared layers hold parts that only the command line uses. The full build finds dead code.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

#[cfg(feature = "cli")]
mod agent;
#[cfg(feature = "cli")]
mod cli;
mod contract;
mod dialect;
#[cfg(feature = "cli")]
mod doctor;
mod engine;
#[cfg(feature = "cli")]
mod guard;
mod judge;
mod model;
mod reference;
mod report;
mod run;
#[cfg(feature = "cli")]
mod runbook;
mod sandbox;
mod trials;

pub use async_trait::async_trait;
#[cfg(feature = "cli")]
pub use cli::cli_main;
pub use contract::{Call, Feature, Mode};
pub use dialect::{ConfigFormat, Dialect, DialectError, HookEntry};
pub use engine::{
    Confirmation, Description, Engine, EngineError, Interrupt, Launch, McpServer, Prompt, Session,
    SessionId, Trust, User,
};
pub use libtest_mimic;
pub use model::{Message, Model, ModelError, Part};
pub use reference::Reference;
pub use trials::trials;

#[cfg(doctest)]
#[doc = include_str!("../docs/plug-in-an-engine.md")]
struct PlugInAnEngine;
