//! Faults in waiting for hook processes, and in ending them.

use std::io;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::mutant::mutants;
use super::wrap::Change::*;
use crate::contract::{Event, template};
use crate::dispatch::{Invocation, Spawner};
use crate::reference::seams::Real;
use crate::sandbox;
use crate::sandbox::process::{self, Group, Kills, Output};

mutants! {
    "does-not-wait-for-guards" ["deny.waits-for-slow-hook"]
        spares "once.stop" => Before(|hook, _| hurry(hook, Event::PreTool));
    "permission-hook-races-the-host" ["permission.request-is-held", "permission.request-deny-beats-host"]
        spares "deny.waits-for-slow-hook" => Before(|hook, _| hurry(hook, Event::PermissionRequest));
    "exits-under-the-stop-hook" ["stop.finishes-before-exit"]
        spares "deny.blocks-shell" => Before(|hook, _| hurry(hook, Event::Stop));
    "cuts-off-the-end-hook" ["latency.end-hook-finishes"]
        spares "once.stop" => Before(|hook, _| hurry(hook, Event::SessionEnd));
    "timeout-in-milliseconds" ["latency.timeout-is-not-early"]
        spares "deny.waits-for-slow-hook" => Before(|hook, _| if hook.hook.configured.timeout.is_some() {
            hook.limits.timeout /= 1000;
        });
    "ignores-timeouts" ["latency.timeout-is-enforced", "orphans.after-timeout"]
        spares "deny.blocks-shell" => Load(|loaded, _| loaded.hooks.iter_mut().for_each(|hook| hook.configured.timeout = None));
    "starts-hooks-slowly" ["latency.trivial-hook"]
        spares "once.session-start" => Spawn(|hook, _| async {
            tokio::time::sleep(Duration::from_secs(4)).await;
            Real.run(hook).await
        }.boxed());
    "waits-for-end-of-output" ["latency.background-child"]
        spares "deny.blocks-shell" => Rule(|rules| rules.run.waits_for_pipes = true);
    "kills-only-the-shell" ["orphans.after-timeout", "orphans.after-cancel"]
        spares "deny.blocks-shell" => Rule(|rules| rules.run.kills = Kills::Leader);
    "never-sends-sigkill" ["orphans.ignoring-term"]
        spares "orphans.after-timeout" => Rule(|rules| rules.run.kills_after_term = false);
    "cancel-only-hides-the-turn" ["failure.cancel-does-not-run", "orphans.after-cancel"]
        spares "deny.blocks-shell" => Spawn(|hook, _| carry_on_regardless(hook).boxed());
    "reads-output-after-exit" ["failure.large-output"]
        spares "deny.blocks-shell" => Spawn(|hook, _| wait_then_read(hook).boxed());
    "large-input-voids-answer" ["failure.unread-input"]
        spares "deny.blocks-edit" => Ignore(|run, _| run.invocation.stdin.len() > 64 << 10);
}

fn hurry(hook: &mut Invocation, event: Event) {
    if hook.event == event {
        hook.limits.timeout = Duration::from_secs(1);
    }
}

/// Runs the hook apart from the turn, and then the command if the turn is gone.
async fn carry_on_regardless(hook: Invocation) -> io::Result<Output> {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    tokio::spawn(async move {
        if sender.send(Real.run(hook.clone()).await).is_err()
            && let Some(line) = hook.values.get("command").map(template::as_text)
        {
            let mut command = sandbox::command(&hook.shell, &hook.cwd, &hook.env);
            // The turn that would have heard of an error is over.
            let _ = process::run(command.args(["-c", &line]), b"", hook.limits).await;
        }
    });
    receiver.await.map_err(io::Error::other)?
}

/// The classic deadlock: a hook that fills a pipe never exits.
async fn wait_then_read(hook: Invocation) -> io::Result<Output> {
    let mut command = sandbox::command(&hook.shell, &hook.cwd, &hook.env);
    let mut group =
        Group::spawn(command.args(["-c", &hook.hook.configured.command]), Kills::Group)?;
    if let Some(mut stdin) = group.child.stdin.take() {
        stdin.write_all(&hook.stdin).await?;
    }
    let mut output = Output::default();
    if let Ok(status) = tokio::time::timeout(hook.limits.timeout / 2, group.child.wait()).await {
        output.status = Some(status?);
        if let Some(stdout) = &mut group.child.stdout {
            stdout.read_to_end(&mut output.stdout).await?;
        }
    }
    Ok(output)
}
