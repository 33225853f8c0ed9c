//! Turns results into each output format. Nothing here decides a verdict.

#[cfg(feature = "cli")]
pub(crate) mod clauses;
mod failure;
#[cfg(feature = "cli")]
pub(crate) mod style;
pub(crate) mod text;

pub(crate) use failure::failure;
