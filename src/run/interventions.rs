//! What the harness does to a running case from outside the engine.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::{Duration, SystemTime};

use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::time::Instant;

use super::controls::{Controls, PATIENCE};
use super::scene::{LIFETIME, Scene};
use super::stage::truncated;
use super::timeline::make_fifo;
use crate::contract::{ConfigChange, Ending, Entry, Interruption, Intervention, Sample};
use crate::engine::Interrupt;
use crate::sandbox::{self, process};

/// The names under which a fixture's process can `linger`. Each holds a FIFO of that name open, so
/// end of file means that it is gone, whatever its group, session or pid namespace.
const LIFELINES: [&str; 3] = ["hook", "child", "grandchild"];

/// Makes the lifelines for a case that samples them.
pub(super) fn prepare(scene: &Scene) -> io::Result<()> {
    let samples = scene
        .case
        .turns
        .iter()
        .flat_map(|turn| turn.interventions())
        .any(|what| matches!(what, Intervention::AwaitExit(_)));
    match scene.journal.as_ref().filter(|_| samples) {
        Some(journal) => {
            LIFELINES.iter().try_for_each(|name| make_fifo(&journal.join(format!("alive-{name}"))))
        }
        None => Ok(()),
    }
}

pub(super) async fn perform(controls: &Controls, interventions: &[Intervention]) {
    for what in interventions {
        if let Err(cause) = perform_one(controls, what).await {
            controls.end_with(Ending::Aborted(cause.to_string()));
        }
    }
}

async fn perform_one(controls: &Controls, what: &Intervention) -> io::Result<()> {
    let scene = &controls.scene;
    let announce = |what: &str| controls.timeline.record(Entry::Intervention(what.to_owned()));
    match what {
        Intervention::Run(what) => {
            announce(&format!("runs `{}`", what.run));
            let mut command = sandbox::command("/bin/sh", &scene.project, &scene.env);
            let limits = process::Limits::within(Duration::from_secs(60));
            let output = process::run(command.args(["-c", &what.run]), b"", limits).await?;
            if !output.status.is_some_and(|status| status.success()) {
                let stderr = String::from_utf8_lossy(&output.stderr);
                return Err(io::Error::other(format!("`{}` failed: {}", what.run, stderr.trim())));
            }
        }
        Intervention::Config(what) => {
            let config = scene
                .config
                .as_ref()
                .ok_or_else(|| io::Error::other("the project has no config"))?;
            let (what, text) = match what.config {
                ConfigChange::Edit => ("edits", Some(config.edited.clone())),
                ConfigChange::Truncate => ("truncates", Some(truncated(&config.original))),
                ConfigChange::Restore => ("restores", Some(config.original.clone())),
                ConfigChange::Touch => ("touches", None),
            };
            announce(&format!("{what} the hook config"));
            match text {
                Some(text) => std::fs::write(&config.path, text)?,
                None => File::options()
                    .append(true)
                    .open(&config.path)?
                    .set_modified(SystemTime::now())?,
            }
        }
        Intervention::Interrupt(what) => {
            let (what, how) = match what.interrupt {
                Interruption::Cancel => ("cancels the turn", Interrupt::Cancel),
                Interruption::Terminate => ("tells the engine to terminate", Interrupt::Terminate),
            };
            announce(what);
            controls.interrupt(how);
        }
        Intervention::Steer(what) => {
            announce(&format!("types `{}` while the turn runs", what.steer));
            controls.steer(&what.steer)?;
        }
        Intervention::AwaitNote(what) => {
            let wanted = &what.await_note;
            let is_it = |entry: &Entry| matches!(entry, Entry::Note { word, .. } if word == wanted);
            let _ = tokio::time::timeout(PATIENCE, controls.timeline.wait_for(is_it)).await;
        }
        Intervention::Observe(what) => {
            tokio::time::sleep(Duration::from_secs_f64(what.observe)).await
        }
        Intervention::AwaitExit(what) => {
            let sample = sample(controls, Duration::from_secs_f64(what.await_exit)).await?;
            controls.timeline.record(Entry::Sample(sample));
        }
    }
    Ok(())
}

async fn sample(controls: &Controls, patience: Duration) -> io::Result<Sample> {
    let Some(journal) = &controls.scene.journal else { return Ok(Sample::default()) };
    let announced: Vec<(String, f64)> = controls.timeline.read(|moments| {
        let notes = moments.iter().filter_map(|moment| match &moment.entry {
            Entry::Note { word, .. } => Some((word.strip_prefix("alive-")?.to_owned(), moment.at)),
            _ => None,
        });
        notes.collect()
    });
    let deadline = Instant::now() + patience;
    let mut sample = Sample::default();
    for (name, _) in &announced {
        sample.seen.push(name.clone());
        if !ends_by(&journal.join(format!("alive-{name}")), deadline).await? {
            sample.alive.push(name.clone());
        }
    }
    // A process says so when it lives out its time. The clock is for one that could not, and has a
    // second in hand because the announcement was read a little after it was made.
    let lifetime = f64::from(LIFETIME * controls.scene.stretch - 1);
    sample.expired =
        announced.first().is_some_and(|(_, at)| controls.timeline.now() - at >= lifetime);
    let outlived = |entry: &Entry| matches!(entry, Entry::Note { word, .. } if word == "outlived");
    sample.expired |=
        controls.timeline.read(|all| all.iter().any(|moment| outlived(&moment.entry)));
    Ok(sample)
}

async fn ends_by(lifeline: &Path, deadline: Instant) -> io::Result<bool> {
    let mut pipe = pipe::OpenOptions::new().open_receiver(lifeline)?;
    // A FIFO that had no writer when it was opened never signals readiness, so ask it directly.
    let ended =
        |pipe: &pipe::Receiver| match nix::unistd::read(pipe, &mut [0]).map_err(io::Error::from) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(false),
            read => read.map(|size| size == 0),
        };
    if !ended(&pipe)? {
        let _ = tokio::time::timeout_at(deadline, pipe.read(&mut [0])).await;
    }
    ended(&pipe)
}
