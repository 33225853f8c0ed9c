//! The conformance suite for coding agents' hooks.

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
