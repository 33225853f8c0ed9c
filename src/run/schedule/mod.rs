//! Plays many cases at once, as the machine has room for them.

mod batch;
mod job;
mod lanes;
mod player;
mod shard;

pub(crate) use batch::{Batch, Conclude};
pub(crate) use player::{Place, Player, Weight};
pub(crate) use shard::Shard;
