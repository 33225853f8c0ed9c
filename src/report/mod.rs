//! Turns results into each output format, and holds them against a baseline.
//! Nothing here decides a verdict.

pub(crate) mod baseline;
pub(crate) mod claim;
mod coverage;
pub(crate) mod destination;
mod failure;
pub(crate) mod gate;
mod hooks;
pub(crate) mod human;
pub(crate) mod inputs;
pub(crate) mod json;
mod matrix;
mod notice;
mod outcome;
pub(crate) mod style;
pub(crate) mod text;

pub(crate) use failure::failure;

#[cfg(feature = "cli")]
pub(crate) mod clauses;
#[cfg(feature = "cli")]
pub(crate) mod diff;
#[cfg(feature = "cli")]
pub(crate) mod github;
#[cfg(feature = "cli")]
pub(crate) mod html;
#[cfg(feature = "cli")]
pub(crate) mod junit;
#[cfg(feature = "cli")]
pub(crate) mod markdown;
#[cfg(feature = "cli")]
pub(crate) mod merge;
#[cfg(all(test, feature = "cli"))]
mod tests;
