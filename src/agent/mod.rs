//! Real agents: programs that a manifest describes, run against the scripted model.
//!
//! A [`Manifest`] is data. [`install`] fills the cache, and [`Agent::find`] locates the program. To
//! start a session, `plan` works out the command line and a `driver` talks to the process.

mod cache;
mod driver;
mod files;
mod install;
mod located;
mod manifest;
mod package;
mod plan;
mod platform;
mod process;
mod program;
mod session;
mod venv;
mod versions;

pub(crate) use install::{FirstStart, Installed, install};
pub(crate) use located::{Agent, Unavailable};
pub(crate) use manifest::{Manifest, ManifestError};
pub(crate) use package::package_version;
pub(crate) use program::{Missing, Program, Search, version_in};
pub(crate) use versions::newer_version;
