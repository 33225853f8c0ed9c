//! Puts a vendor's Rust code on threads of its own, where it can block, panic or deadlock without
//! holding up the harness that times it.

mod agent_loop;
mod blocking;
mod dispatcher;
mod executor;
mod isolated;
#[cfg(test)]
mod tests;

pub use blocking::BlockingEngine;
pub use dispatcher::{Decision, Dispatcher, HookEvent};
pub use executor::block_on;

pub(crate) use blocking::Blocking;
pub(crate) use dispatcher::player_for;
pub(crate) use isolated::Isolated;
