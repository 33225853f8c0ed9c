//! Runbooks, followed by a stand-in for a person and for an agent with Claude Code's hooks.
#![cfg(feature = "cli")]

mod acts;
mod agent;
mod desk;
mod folders;
mod pages;
mod stories;
mod walk;
