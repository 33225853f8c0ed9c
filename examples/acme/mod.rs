//! An invented vendor's code, which knows nothing of hookproof: a hook library, and an agent that
//! uses it. Both block, and the agent is not `Send`.
#![allow(dead_code, reason = "each example uses a part")]

pub mod agent;
pub mod hooks;

pub type Error = Box<dyn std::error::Error + Send + Sync>;

/// How acme spells hooks.
pub const DIALECT: &str = include_str!("dialect.toml");
