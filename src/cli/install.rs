//! `hookproof engines install`.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::Exit;
use super::runtime::{Interruptions, block_on};
use crate::agent::{self, Agent, FirstStart, Installed, Manifest, Missing, Unavailable};
use crate::run::Settings;
use crate::run::workers::{Pool, PoolError};
use crate::sandbox::{RunFolder, Tail, command_line};

/// Runs its arguments. A worker hands back only stdout, so stderr and the exit status go there too.
const REPORT_STATUS: &str = r#""$@" 2>&1; printf '\nexit status %s' $?"#;
const STATUS_MARK: &str = "\nexit status ";

/// `are_named` is false where the user has asked for whichever agents there are.
pub(super) fn main(manifests: &[Manifest], are_named: bool) -> anyhow::Result<Exit> {
    anyhow::ensure!(!manifests.is_empty(), "the reference is built in, and needs no install");
    for manifest in manifests {
        let name = manifest.name();
        if let Some(reason) = manifest.sign_in() {
            anyhow::bail!(
                "{name} cannot run offline: {reason}; use `hookproof runbook --engine {name}`"
            );
        }
        anyhow::ensure!(manifest.wanted_version().is_some(), "{name} names no package");
    }
    block_on(async {
        let interruptions = Interruptions::listen()?;
        let folder = RunFolder::create(false)?;
        let settings = Settings { temp: folder.path().to_owned(), ..Settings::default() };
        interruptions.watch(install_all(manifests, are_named, &settings)).await.unwrap_or_else(
            || {
                super::error("the install was interrupted");
                Ok(Exit::Failure)
            },
        )
    })
}

async fn install_all(
    manifests: &[Manifest],
    are_named: bool,
    settings: &Settings,
) -> anyhow::Result<Exit> {
    let pool = Pool::new(settings.clone()).await;
    let mut exit = Exit::Success;
    for (index, manifest) in manifests.iter().enumerate() {
        let name = &manifest.install_name();
        let wanted = manifest.wanted_version().context("`main` checked for a package")?;
        let spinner =
            spinner(format!("[{}/{}] installing {name} {wanted}", index + 1, manifests.len()));
        let started = Instant::now();
        let installed = agent::install(manifest, &settings.temp, async |program| {
            start_once(manifest, program, &pool).await
        });
        let installed = installed.await;
        spinner.finish_and_clear();
        match installed {
            Ok(installed) => announce(name, &installed, started.elapsed())?,
            Err(cause) if !are_named && cause.lacks_python_tools() => {
                super::warn(&format!("{name} is left out: {cause}"));
            }
            Err(cause) => {
                super::error(&format!("could not install {name}: {:#}", anyhow!(cause)));
                exit = Exit::Failure;
            }
        }
    }
    Ok(exit)
}

fn announce(name: &str, installed: &Installed, took: Duration) -> anyhow::Result<()> {
    let how = match installed.fetched {
        true => format!("installed in {} s", took.as_secs()),
        false => "is already installed".to_owned(),
    };
    super::print(&format!("{name} {} {how}\n", installed.version))?;
    if let Some(reason) = &installed.not_started {
        super::warn(&format!("{name} cannot run yet, so its install is untried: {reason}"));
    }
    Ok(())
}

/// Asks a program for its version, confined as it would be in a run.
async fn start_once(manifest: &Manifest, program: &Path, pool: &Pool) -> FirstStart {
    let agent = match Agent::find(manifest.clone(), None, None, Some(program)) {
        Ok(agent) => agent,
        Err(Unavailable::Missing { missing, .. }) => match missing {
            Missing::OldNode { .. } | Missing::Helper(_) => {
                return FirstStart::Skipped(missing.to_string());
            }
            _ => return FirstStart::Failed(missing.to_string()),
        },
        Err(unavailable) => return FirstStart::Skipped(unavailable.to_string()),
    };
    let mut command = ["/bin/sh", "-c", REPORT_STATUS, "sh"].map(str::to_owned).to_vec();
    command.extend(agent.version_command());
    let output = match pool.output_of(&agent, command).await {
        Ok(output) => output,
        Err(cause @ PoolError::NeedsConfinement(_)) => {
            return FirstStart::Skipped(cause.to_string());
        }
        Err(cause) => return FirstStart::Failed(cause.to_string()),
    };
    tracing::debug!("the first start of `{}` gave: {output}", program.display());
    let (printed, ending) = match output.rsplit_once(STATUS_MARK) {
        Some((_, "0")) => return FirstStart::Worked,
        Some((printed, code)) => (printed, format!("exited with {code}")),
        None => (output.as_str(), "did not end".to_owned()),
    };
    let tail = Tail::default();
    tail.push(printed.as_bytes());
    let asked = command_line(manifest.program_name(), &manifest.version_arguments());
    FirstStart::Failed(format!("`{asked}` {ending}\n{}", tail.text()).trim_end().to_owned())
}

/// A spinner on a terminal, and one line elsewhere.
fn spinner(message: String) -> ProgressBar {
    let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
    let spinner = super::verbose::keep_above(spinner);
    if spinner.is_hidden() {
        super::eprint(&format!("{message}\n"));
    } else if let Ok(style) = ProgressStyle::with_template("{spinner} {msg} ({elapsed})") {
        spinner.set_style(style);
        spinner.set_message(message);
        spinner.enable_steady_tick(Duration::from_millis(120));
    }
    spinner
}
