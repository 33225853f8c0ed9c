//! Watches a user's hooks and the tested call, neither of which reports itself.

#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux has the tap"))]
mod command_log;
mod configs;
mod doubts;
mod emulation;
mod gaps;
mod live;
mod mcp_stand_in;
mod objection;
mod opinions;
mod permission_rules;
#[cfg_attr(not(target_os = "linux"), path = "no_tap.rs")]
mod tap;
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux has the tap"))]
mod tapped_hooks;

pub(super) use emulation::EmulationProbe;
pub(super) use live::LiveProbe;
pub(crate) use mcp_stand_in::stand_in_for_mcp_server;
pub(crate) use tap::stand_in_for_shell;
