//! Plays a clause across its axes.
//!
//! `cover` picks a few points that between them hold every pair of values, and deals them to
//! sessions. `exercise` and `session` turn those into an ordinary case. `search` plays them, and
//! narrows each failure to the fewest values that cause it. `verdicts` then judges each value.

mod actions;
mod answers;
mod cover;
mod exercise;
mod grid;
mod hooks;
mod search;
mod session;
#[cfg(all(test, feature = "cli"))]
mod tests;
mod verdicts;

pub(crate) use search::{Host, Sweep};
pub(crate) use session::example;
