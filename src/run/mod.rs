//! Stages a case, plays it and gathers its evidence.

mod assumed_features;
mod bind;
mod config_needs;
mod controls;
mod damage;
mod ended_turn;
mod entries;
mod fixtures;
mod gather;
mod idle;
mod interventions;
mod late_hooks;
mod library;
mod loop_share;
mod play;
mod preview;
mod probe;
mod result;
mod routes;
mod scene;
pub(crate) mod schedule;
mod script;
mod scripted_model;
mod scripted_user;
mod services;
mod settings;
mod setup;
mod site;
mod stage;
mod stalls;
mod sweep;
mod test_needs;
mod test_turn;
#[cfg(all(test, feature = "reference"))]
mod tests;
mod timeline;
mod tool_limits;
#[cfg(feature = "cli")]
pub(crate) mod workers;

pub(crate) use bind::{Binding, Bindings, bind};
pub(crate) use gather::{Here, Play, gather};
pub(crate) use idle::refuse_idle_controls;
pub(crate) use loop_share::inside_our_loop;
pub(crate) use preview::preview;
pub(crate) use result::{LAST_REQUEST, Played, blank, concluded};
pub(crate) use scene::Scene;
pub(crate) use settings::{Scripts, Settings};
#[cfg(feature = "cli")]
pub(crate) use stage::Plan;
pub(crate) use stage::{Folders, plan};
pub(crate) use sweep::example;
pub(crate) use timeline::read_entry;
