//! Turns results into each output format, and holds them against a baseline.
//! Nothing here decides a verdict.

mod failure;
pub(crate) mod text;

pub(crate) use failure::failure;

#[cfg(feature = "cli")]
pub(crate) mod baseline;
#[cfg(feature = "cli")]
pub(crate) mod clauses;
#[cfg(feature = "cli")]
mod coverage;
#[cfg(feature = "cli")]
pub(crate) mod diff;
#[cfg(feature = "cli")]
pub(crate) mod gate;
#[cfg(feature = "cli")]
pub(crate) mod github;
#[cfg(feature = "cli")]
pub(crate) mod html;
#[cfg(feature = "cli")]
pub(crate) mod human;
#[cfg(feature = "cli")]
pub(crate) mod json;
#[cfg(feature = "cli")]
pub(crate) mod junit;
#[cfg(feature = "cli")]
pub(crate) mod markdown;
#[cfg(feature = "cli")]
mod matrix;
#[cfg(feature = "cli")]
pub(crate) mod merge;
#[cfg(feature = "cli")]
mod notice;
#[cfg(feature = "cli")]
mod outcome;
#[cfg(feature = "cli")]
pub(crate) mod style;
#[cfg(all(test, feature = "cli"))]
mod tests;
