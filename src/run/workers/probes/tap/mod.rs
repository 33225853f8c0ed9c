//! The tap: watches a live agent's hooks from outside, with their config as it is.
//!
//! Agents start hooks and commands through `/bin/sh` or `/bin/bash`. Inside the confinement,
//! hookproof's own program is mounted over both. Started as a shell, it asks the worker whether
//! its command is a configured hook, takes new standard streams if so, and becomes the real shell.
//! So the agent's child keeps its process id, parent and group, and with them its signals and
//! exit status. The worker relays the streams, and learns of the exit as a debugger would.

mod descriptors;
mod exit;
mod relay;
mod stand_in;

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;
use std::{fs, thread};

use nix::sys::socket::{getsockopt, sockopt::PeerCredentials};
use nix::unistd::Pid;

use super::command_log::CommandLog;
use super::tapped_hooks::TappedHooks;
use crate::contract::HookOutcome;
use crate::sandbox::confine;
use relay::Relays;
use stand_in::{FOLDER, SHELLS, real_shell, socket};

pub(crate) use stand_in::stand_in_for_shell;

/// Covers the shells of this confined worker for the rest of its life.
pub(super) fn install(hooks: Arc<TappedHooks>) -> io::Result<CommandLog> {
    fs::create_dir(FOLDER)?;
    let log = CommandLog::at(Path::new(FOLDER));
    log.create()?;
    let listener = UnixListener::bind(socket())?;
    let program = std::env::current_exe()?;
    let shells: BTreeSet<_> =
        SHELLS.iter().filter_map(|path| fs::canonicalize(path).ok()).collect();
    for shell in shells {
        let real = real_shell(&shell);
        fs::write(&real, "")?;
        confine::cover(&real, &shell)?;
        confine::cover(&shell, &program)?;
    }
    thread::Builder::new().spawn(move || accept(&listener, &hooks))?;
    Ok(log)
}

fn accept(listener: &UnixListener, hooks: &Arc<TappedHooks>) {
    for shell in listener.incoming().flatten() {
        let hooks = hooks.clone();
        // A shell that gets no answer starts as it would have, unwatched.
        let _ = thread::Builder::new().spawn(move || {
            if let Err(cause) = serve(shell, &hooks) {
                tracing::debug!("a shell goes unwatched: {cause}");
            }
        });
    }
}

/// Answers one shell. If it is a hook, this stays with it until it ends.
fn serve(mut shell: UnixStream, hooks: &Arc<TappedHooks>) -> io::Result<()> {
    let pid = Pid::from_raw(getsockopt(&shell, PeerCredentials)?.pid());
    let streams: [OwnedFd; 3] = descriptors::receive(&shell)?;
    let mut command = String::new();
    shell.read_to_string(&mut command)?;
    // Every engine gives a hook its input on stdin. So this is the same line run as a call.
    if !hooks.is_listed(&command) || !relay::carries_data(&streams[0])? {
        return Ok(());
    }
    if let Err(cause) = exit::watch(pid) {
        hooks.missed(&command);
        return Err(cause);
    }
    let (key, began) = (hooks.started(&command, pid), Instant::now());
    let (on_input, input_key) = (hooks.clone(), key.clone());
    let (relays, own_streams) =
        Relays::start(streams, move |input| on_input.got(&input_key, input))?;
    descriptors::send(&shell, &own_streams)?;
    drop((own_streams, shell));
    let exit = exit::wait(pid)?;
    let seconds = began.elapsed().as_secs_f64();
    let (stdout, stderr) = relays.flush();
    hooks.ended(&key, HookOutcome { exit, stdout, stderr, seconds, ..HookOutcome::default() });
    // Only now does the agent hear of the exit, so the output and our record both come first.
    exit::release(pid)
}
