//! The conformance suite for coding agents' hooks.

#[cfg(feature = "cli")]
mod agent;
#[cfg(feature = "cli")]
mod cli;
mod contract;
mod dialect;
mod engine;
mod model;
mod report;
mod sandbox;

pub use async_trait::async_trait;
#[cfg(feature = "cli")]
pub use cli::cli_main;
pub use contract::{Call, Feature, Mode};
pub use dialect::{ConfigFormat, Dialect, DialectError, HookEntry};
pub use engine::{
    Confirmation, Description, Engine, EngineError, Interrupt, Launch, McpServer, Prompt, Session,
    SessionId, Trust, User,
};
pub use model::{Message, Model, ModelError, Part};
