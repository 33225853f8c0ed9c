//! The reference engine: an agent loop round `dispatch`, which keeps the whole contract. It uses
//! only the public trait, and knows nothing of cases.
//!
//! A `session` takes each `turn`. A turn fires `events`, and passes each call through the `gate`
//! to the `tools`.

mod allow_rules;
mod change;
mod commands;
mod config;
mod context;
mod emulation;
mod engine;
mod events;
mod gate;
mod handoff;
mod mcp;
#[cfg(feature = "cli")]
pub(crate) mod mutants;
mod peer;
mod protect;
mod results;
mod rules;
mod seams;
mod session;
mod settings_env;
mod stamps;
#[cfg(test)]
mod tests;
mod tools;
mod transcript;
mod trust;
mod turn;
mod unasked;

pub(crate) use config::{ConfigSource, OnProblem};
pub(crate) use context::Context;
pub(crate) use emulation::EmulationError;
pub use engine::Reference;
pub(crate) use seams::{Real, Seams};
pub(crate) use tools::{Executor, Outcome, Workspace};
#[cfg(feature = "cli")]
pub(crate) use trust::TrustCovers;
pub(crate) use unasked::Asks;
