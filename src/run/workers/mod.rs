//! Plays many cases at once, each in this process or in a worker process of its own.
//!
//! A real agent and a user's own hooks only ever run in a worker, which is confined where the
//! machine allows. Nothing but evidence comes back from it.

mod batch;
mod job;
mod leftovers;
mod player;
mod pool;
mod probes;
mod protocol;
mod shard;
mod user_project;
mod worker;

pub(crate) use batch::{Batch, Conclude};
pub(crate) use player::Player;
pub(crate) use pool::{Pool, PoolError};
pub(crate) use probes::stand_in_for_shell;
pub(crate) use protocol::{ProjectView, SUBCOMMAND};
pub(crate) use shard::Shard;
pub(crate) use worker::serve;
