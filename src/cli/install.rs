//! `hookproof engines install`.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use super::Exit;
use super::engines::load;
use crate::agent::{self, Program, Search};

pub(super) fn main(names: &[String]) -> anyhow::Result<Exit> {
    let mut manifests = load(names)?;
    if names.is_empty() {
        manifests.retain(|manifest| manifest.sign_in().is_none());
    }
    anyhow::ensure!(!manifests.is_empty(), "the reference is built in, and needs no install");
    for manifest in &manifests {
        let name = manifest.name();
        if let Some(reason) = manifest.sign_in() {
            anyhow::bail!(
                "{name} cannot run offline: {reason}; use `hookproof runbook --engine {name}`"
            );
        }
        anyhow::ensure!(manifest.wanted_version().is_some(), "{name} names no npm package");
    }
    let mut exit = Exit::Success;
    for (index, manifest) in manifests.iter().enumerate() {
        let (name, wanted) = (manifest.name(), manifest.wanted_version().unwrap_or_default());
        let spinner =
            spinner(format!("[{}/{}] installing {name} {wanted}", index + 1, manifests.len()));
        let started = Instant::now();
        let installed = agent::install(manifest);
        spinner.finish_and_clear();
        match installed {
            Ok(installed) => {
                let how = match installed.fetched {
                    true => format!("installed in {} s", started.elapsed().as_secs()),
                    false => "is already installed".to_owned(),
                };
                super::print(&format!("{name} {} {how}\n", installed.version))?;
                if let Err(missing @ (agent::Missing::OldNode { .. } | agent::Missing::Helper(_))) =
                    Program::find(manifest, None, &mut Search::from_env())
                {
                    super::warn(&format!("{name} cannot run yet: {missing}"));
                }
            }
            Err(cause) => {
                super::error(&format!("could not install {name}: {cause}"));
                exit = Exit::Failure;
            }
        }
    }
    Ok(exit)
}

/// A spinner on a terminal, and one line elsewhere.
fn spinner(message: String) -> ProgressBar {
    let spinner = ProgressBar::new_spinner();
    if spinner.is_hidden() {
        super::eprint(&format!("{message}\n"));
    } else if let Ok(style) = ProgressStyle::with_template("{spinner} {msg} ({elapsed})") {
        spinner.set_style(style);
        spinner.set_message(message);
        spinner.enable_steady_tick(Duration::from_millis(120));
    }
    spinner
}
