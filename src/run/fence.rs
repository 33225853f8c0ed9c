//! Gets a real agent ready to play: confined, with its version known and its cache warm.

use std::fs::{self, File};
use std::path::Path;

use super::worker::{Fenced, can_confine};
use super::{Scripts, Settings};
use crate::agent::Agent;
use crate::contract::{Case, Ending, ScriptedCall, ShellCall, Turn};
use crate::sandbox::confine::Confinement;

/// Whether this machine can confine, or else what stands in the way.
#[derive(Debug, Clone)]
pub(crate) struct Fence(Result<(), String>);

impl Fence {
    pub async fn probe(settings: &Settings) -> Self {
        Self(can_confine(&settings.temp).await)
    }

    pub fn obstacle(&self) -> Option<&str> {
        self.0.as_ref().err().map(String::as_str)
    }

    /// Fails for an agent that may only run confined, where it cannot be.
    pub async fn around(
        &self,
        agent: Agent,
        scripts: &Scripts,
        settings: &Settings,
    ) -> Result<Fenced, String> {
        if let Some(obstacle) = self.obstacle().filter(|_| agent.confined_only()) {
            return Err(format!(
                "it runs only confined, and this machine cannot confine it: {obstacle}"
            ));
        }
        let confinement = self
            .0
            .is_ok()
            .then(|| Confinement { readable: agent.mounts(), ..Confinement::default() });
        let mut fenced = Fenced { agent, confinement };
        if let Some(cache) = fenced.agent.cache() {
            let warmed = warm(&fenced, &cache, scripts, settings).await;
            warmed.map_err(|cause| format!("could not prepare `{}`: {cause}", cache.display()))?;
            // Every case gets the warm cache, and none sees what another writes to it.
            fenced
                .confinement
                .iter_mut()
                .for_each(|c| c.shadowed.push((cache.clone(), cache.clone())));
        }
        if fenced.agent.version().is_none() {
            let output = fenced.output_of(fenced.agent.version_command(), settings).await?;
            fenced.agent.set_version(&output);
        }
        Ok(fenced)
    }
}

/// Lets the agent fill its cache in one harmless run, unless it has done so before.
async fn warm(
    fenced: &Fenced,
    cache: &Path,
    scripts: &Scripts,
    settings: &Settings,
) -> std::io::Result<()> {
    fs::create_dir_all(cache)?;
    let lock = File::open(cache)?;
    let _lock = tokio::task::spawn_blocking(move || lock.lock().map(|()| lock)).await??;
    let mark = cache.join(".warm");
    if mark.exists() {
        return Ok(());
    }
    let mut fenced = fenced.clone();
    fenced
        .confinement
        .iter_mut()
        .for_each(|confinement| confinement.writable.push(cache.to_owned()));
    let call = ScriptedCall::Shell(ShellCall { shell: "true".into(), dir: None });
    let case =
        Case { turns: vec![Turn { calls: vec![call], ..Turn::default() }], ..Case::default() };
    let evidence =
        fenced.gather(&case, scripts, &Settings { keep: false, ..settings.clone() }).await;
    // An agent that does not run is for the cases to report.
    match evidence.ending == Ending::Completed {
        true => fs::write(mark, ""),
        false => Ok(()),
    }
}
