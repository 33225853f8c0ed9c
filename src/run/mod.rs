//! Stages a case, plays it and gathers its evidence.

#[cfg(feature = "cli")]
pub(crate) mod batch;
mod bind;
mod director;
#[cfg(feature = "cli")]
pub(crate) mod fence;
#[cfg(feature = "cli")]
mod idle;
mod interventions;
mod journal;
mod library;
mod play;
#[cfg(feature = "cli")]
mod preview;
mod result;
#[cfg(feature = "cli")]
pub(crate) mod schedule;
mod script;
mod stage;
mod stalls;
#[cfg(all(test, feature = "reference"))]
mod tests;
mod user;
#[cfg(feature = "cli")]
pub(crate) mod worker;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::contract::{Case, Ending, Evidence};
use crate::engine::Engine;
use crate::judge::{self, Replay};
use crate::sandbox::Sandbox;

pub(crate) use bind::{Unsupported, bind};
pub(crate) use play::play;
#[cfg(feature = "cli")]
pub(crate) use preview::preview;
#[cfg(feature = "cli")]
pub(crate) use result::{LAST_REQUEST, details, timeline};
pub(crate) use result::{judged, unsupported};
pub(crate) use stage::{Folders, plan};
#[cfg(feature = "cli")]
pub(crate) use {
    bind::{Binding, Bindings},
    idle::refuse_idle_controls,
    journal::read_entry,
    play::Scene,
    result::{blank, judged_as},
};

/// Hook scripts by file name.
pub(crate) type Scripts = BTreeMap<String, String>;

/// How often a case is played when the machine's load spoils it.
const ATTEMPTS: usize = 3;
/// The factor by which hooks' time limits grow when the machine was too slow for them.
const STRETCH: u32 = 3;

/// How cases are played.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Settings {
    /// Where sandboxes are made.
    pub temp: PathBuf,
    pub keep: bool,
    /// Replaces `/bin/sh` in the first line of each script.
    pub hook_shell: Option<String>,
    /// How long an engine may make no progress, apart from the fixture's own waits.
    pub allowance: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            temp: std::env::temp_dir(),
            keep: false,
            hook_shell: None,
            allowance: Duration::from_secs(20),
        }
    }
}

/// Plays a case, with its twin if it has one.
pub(crate) async fn gather(
    engine: &Arc<dyn Engine>,
    case: &Case,
    scripts: &Scripts,
    settings: &Settings,
) -> Evidence {
    let twin = match case.twin_case() {
        Some(twin) => Some(play_patiently(engine, &twin, None, scripts, settings).await),
        None => None,
    };
    play_patiently(engine, case, twin.as_ref(), scripts, settings).await
}

async fn play_patiently(
    engine: &Arc<dyn Engine>,
    case: &Case,
    twin: Option<&Evidence>,
    scripts: &Scripts,
    settings: &Settings,
) -> Evidence {
    let mut evidence = Evidence::default();
    let mut stretch = 1;
    for _ in 0..ATTEMPTS {
        let played = play_once(engine, case, scripts, settings, stretch).await;
        evidence = played.unwrap_or_else(|cause| aborted(cause.to_string()));
        evidence.twin = twin.cloned().map(Box::new);
        match judge::replay(case, &evidence) {
            Some(Replay::WithLongerLimits) => stretch *= STRETCH,
            Some(Replay::AsItIs) => {}
            None => break,
        }
    }
    evidence
}

async fn play_once(
    engine: &Arc<dyn Engine>,
    case: &Case,
    scripts: &Scripts,
    settings: &Settings,
    stretch: u32,
) -> Result<Evidence, Box<dyn std::error::Error + Send + Sync>> {
    let sandbox = Sandbox::create(&settings.temp, settings.keep)?;
    sandbox.check_room()?;
    let folders = Folders::below(sandbox.root(), case);
    let mut plan = plan(case, &engine.describe(), scripts, folders, stretch)?;
    plan.write(settings.hook_shell.as_deref()).await?;
    plan.scene.env.extend(sandbox.env());
    let evidence = play(engine.clone(), plan.scene, settings.allowance).await;
    sandbox.check_room()?;
    Ok(evidence)
}

/// The evidence of a case that the harness itself could not play.
pub(crate) fn aborted(cause: String) -> Evidence {
    Evidence { ending: Ending::Aborted(cause), ..Evidence::default() }
}
