//! Plays cases in worker processes.
//!
//! A real agent and a user's own hooks only ever run in a worker, which is confined where the
//! machine allows. Nothing but evidence comes back from it.

mod installed;
mod layers;
mod leftovers;
mod player;
mod pool;
mod probes;
mod protocol;
mod user_project;
mod worker;

pub(crate) use pool::{Pool, PoolError};
pub(crate) use probes::{stand_in_for_mcp_server, stand_in_for_shell};
pub(crate) use protocol::{ProjectView, SUBCOMMAND};
pub(crate) use worker::serve;
