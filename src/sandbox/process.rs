//! Runs one process to its end: stdin written while both outputs drain, bounded output, and at
//! the time limit TERM, then KILL.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};

use super::os;

/// How much of each output of a hook or a command is kept.
const OUTPUT_LIMIT: usize = 16 << 20;

/// How long processes get between TERM and KILL.
const GRACE: Duration = Duration::from_millis(500);

/// How a process is connected, waited for and ended.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Limits {
    pub streams: Streams,
    pub timeout: Duration,
    /// How many bytes of each output are kept. The rest is read and dropped.
    pub output: usize,
    pub kills: Kills,
    /// How long it gets after TERM.
    pub grace: Duration,
    /// KILL follows TERM.
    pub escalates: bool,
    /// The process counts as running for as long as a child of it holds an output open.
    pub waits_for_pipes: bool,
}

impl Limits {
    pub fn within(timeout: Duration) -> Self {
        Self {
            streams: Streams::Pipes,
            timeout,
            output: OUTPUT_LIMIT,
            kills: Kills::Group,
            grace: GRACE,
            escalates: true,
            waits_for_pipes: false,
        }
    }
}

/// What stdin, stdout and stderr are.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Streams {
    Pipes,
    /// As Node and Bun make them. On Linux, `/dev/stdin` and its like then do not open, and a bash
    /// that no other shell has started reads `~/.bashrc`.
    Sockets,
}

/// Who is signalled.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Kills {
    Leader,
    Group,
    /// The group, and descendants that left it.
    Tree,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Output {
    /// Absent when the time limit was reached.
    pub status: Option<ExitStatus>,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// A child that leads a process group. Dropping it kills what it covers, unless it has finished.
#[derive(Debug)]
pub(crate) struct Group {
    pub child: Child,
    leader: Option<Pid>,
    kills: Kills,
    strays: Vec<Pid>,
}

impl Group {
    /// Starts a command from [`super::command`], with all three streams piped.
    pub fn spawn(command: &mut Command, kills: Kills) -> io::Result<Self> {
        let child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        Ok(Self::led_by(child, kills))
    }

    fn spawn_on_sockets(command: &mut Command, kills: Kills) -> io::Result<Self> {
        let (stdin, its_stdin) = socket_pair()?;
        let (stdout, its_stdout) = socket_pair()?;
        let (stderr, its_stderr) = socket_pair()?;
        let started = command.stdin(its_stdin).stdout(its_stdout).stderr(its_stderr).spawn();
        // The command holds the child's ends, which would keep the outputs from ever closing.
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut group = Self::led_by(started?, kills);
        group.child.stdin = Some(ChildStdin::from_std(stdin.into())?);
        group.child.stdout = Some(ChildStdout::from_std(stdout.into())?);
        group.child.stderr = Some(ChildStderr::from_std(stderr.into())?);
        Ok(group)
    }

    fn led_by(child: Child, kills: Kills) -> Self {
        let leader = child.id().map(|id| Pid::from_raw(id.cast_signed()));
        Self { child, leader, kills, strays: Vec::new() }
    }

    pub fn signal(&mut self, signal: Signal) {
        let Some(leader) = self.leader else { return };
        let running = self.child.id().is_some();
        if self.kills == Kills::Tree && running {
            self.strays.extend(os::descendants(leader));
        }
        // Any of them may have exited already.
        let _ = match self.kills {
            Kills::Leader if running => kill(leader, signal),
            Kills::Leader => Ok(()),
            Kills::Group | Kills::Tree => killpg(leader, signal),
        };
        for stray in &self.strays {
            let _ = kill(*stray, signal);
        }
    }

    /// Leaves whatever still runs to the sandbox's teardown.
    pub fn release(&mut self) {
        self.leader = None;
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::SIGKILL);
    }
}

fn socket_pair() -> io::Result<(OwnedFd, OwnedFd)> {
    UnixStream::pair().map(|(ours, theirs)| (ours.into(), theirs.into()))
}

/// Runs a command from [`super::command`]. Dropping the future kills the process.
pub(crate) async fn run(command: &mut Command, input: &[u8], limits: Limits) -> io::Result<Output> {
    let mut group = match limits.streams {
        Streams::Pipes => Group::spawn(command, limits.kills)?,
        Streams::Sockets => Group::spawn_on_sockets(command, limits.kills)?,
    };
    let child = &mut group.child;
    let (Some(mut stdin), Some(mut stdout), Some(mut stderr)) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        return Err(io::Error::other("the process has no pipes"));
    };
    let mut output = Output::default();
    let feed = async move {
        // A process need not read its input.
        let _ = stdin.write_all(input).await;
        drop(stdin);
        std::future::pending().await
    };
    let finish = async {
        let drain = async {
            tokio::join!(
                drain(&mut stdout, &mut output.stdout, limits.output),
                drain(&mut stderr, &mut output.stderr, limits.output)
            )
        };
        tokio::select! {
            _ = drain => group.child.wait().await,
            status = group.child.wait(), if !limits.waits_for_pipes => status,
            never = feed => never,
        }
    };
    match tokio::time::timeout(limits.timeout, finish).await {
        Ok(status) => output.status = Some(status?),
        Err(_) => {
            group.signal(Signal::SIGTERM);
            let closed = async {
                let _ = tokio::join!(
                    drain(&mut stdout, &mut output.stdout, limits.output),
                    drain(&mut stderr, &mut output.stderr, limits.output),
                    group.child.wait()
                );
            };
            let _ = tokio::time::timeout(limits.grace, closed).await;
            if limits.escalates {
                group.signal(Signal::SIGKILL);
            }
        }
    }
    group.release();
    take_buffered(&stdout, &mut output.stdout, limits.output);
    take_buffered(&stderr, &mut output.stderr, limits.output);
    Ok(output)
}

async fn drain(pipe: &mut (impl AsyncRead + Unpin), kept: &mut Vec<u8>, limit: usize) {
    let mut chunk = Vec::with_capacity(16 << 10);
    while let Ok(1..) = pipe.read_buf(&mut chunk).await {
        keep(kept, &chunk, limit);
        chunk.clear();
    }
}

/// Takes what the pipe holds now, without waiting for a child that may still write to it.
fn take_buffered(pipe: &impl AsFd, kept: &mut Vec<u8>, limit: usize) {
    // No pipe holds more than a megabyte, so any more comes from such a child.
    let mut chunk = [0; 8 << 10];
    for _ in 0..128 {
        match nix::unistd::read(pipe, &mut chunk) {
            Ok(size @ 1..) => keep(kept, &chunk[..size], limit),
            _ => return,
        }
    }
}

fn keep(kept: &mut Vec<u8>, chunk: &[u8], limit: usize) {
    kept.extend_from_slice(&chunk[..chunk.len().min(limit - kept.len())]);
}
