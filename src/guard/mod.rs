//! A project's own tests of its own hooks.

mod file;
mod test;

pub(crate) use file::{FILE_NAME, TestFile};
pub(crate) use test::{Action, Expect, Test};
