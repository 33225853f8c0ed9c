//! Stages a case, plays it and gathers its evidence.

mod bind;
mod config_needs;
mod controls;
mod damage;
mod entries;
mod fixtures;
mod gather;
mod interventions;
mod library;
mod play;
mod probe;
mod result;
mod routes;
mod scene;
mod script;
mod scripted_model;
mod scripted_user;
mod settings;
mod setup;
mod site;
mod stage;
mod stalls;
#[cfg(all(test, feature = "reference"))]
mod tests;
mod timeline;

pub(crate) use bind::{Binding, Bindings, bind};
pub(crate) use gather::{Here, gather};
pub(crate) use result::{LAST_REQUEST, Played, blank, concluded};
pub(crate) use scene::Scene;
pub(crate) use settings::{Scripts, Settings};
pub(crate) use stage::{Folders, plan};
pub(crate) use timeline::read_entry;

#[cfg(feature = "cli")]
mod idle;
#[cfg(feature = "cli")]
mod preview;
#[cfg(feature = "cli")]
mod sweep;
#[cfg(feature = "cli")]
pub(crate) mod workers;

#[cfg(feature = "cli")]
pub(crate) use {idle::refuse_idle_controls, preview::preview};
