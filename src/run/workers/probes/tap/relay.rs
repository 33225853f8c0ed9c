//! Copies a hook's three streams between it and the agent, and keeps what passes.
//!
//! Each stream ends, or breaks, on one side when it does on the other.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

/// How many bytes of each stream are kept.
const KEPT: u64 = 4 << 20;
/// No pipe holds more, so anything beyond it comes from a child that the hook has left.
const BUFFERED: usize = 1 << 20;
/// How long an exit is held back for an agent that is not reading the hook's output.
const FLUSH_LIMIT: Duration = Duration::from_secs(2);

type Kept = Arc<Mutex<Vec<u8>>>;

/// What has become of one output.
enum Output {
    Relayed(Kept),
    /// It goes straight to a file, which can be read afterwards.
    InFile(File),
    Unseen,
}

pub(super) struct Relays {
    outputs: [Output; 2],
    /// Closing it tells the threads that the hook has exited.
    exit: PipeWriter,
    /// Closes when each thread has passed on all that the hook itself wrote.
    flushed: mpsc::Receiver<()>,
}

/// What each thread watches for the hook's exit. Dropping it says that the thread has caught up.
struct ExitSignal {
    exit: PipeReader,
    _flushed: mpsc::Sender<()>,
}

/// Whether a stream is one that an engine would hand an input over by.
pub(super) fn carries_data(stream: &OwnedFd) -> io::Result<bool> {
    Ok(!File::from(stream.try_clone()?).metadata()?.file_type().is_char_device())
}

impl Relays {
    /// Takes the streams that the agent gave, and gives those that the hook gets in their place.
    pub fn start(
        [stdin, stdout, stderr]: [OwnedFd; 3],
        on_input: impl FnOnce(&[u8]) + Send + 'static,
    ) -> io::Result<(Self, [OwnedFd; 3])> {
        let ((exit_reader, exit), (sender, flushed)) = (io::pipe()?, mpsc::channel());
        let signal = || {
            io::Result::Ok(ExitSignal { exit: exit_reader.try_clone()?, _flushed: sender.clone() })
        };
        let stdin = relay_input(stdin.into(), signal()?, on_input)?;
        let (kept_stdout, stdout) = relay_output(stdout.into(), signal()?)?;
        let (kept_stderr, stderr) = relay_output(stderr.into(), signal()?)?;
        Ok((Self { outputs: [kept_stdout, kept_stderr], exit, flushed }, [stdin, stdout, stderr]))
    }

    /// After the hook's exit: waits until the agent has what it wrote, and gives both outputs.
    pub fn flush(self) -> (String, String) {
        drop(self.exit);
        let _ = self.flushed.recv_timeout(FLUSH_LIMIT);
        let texts = self.outputs.map(|output| {
            let bytes = match output {
                Output::Relayed(kept) => {
                    kept.lock().unwrap_or_else(PoisonError::into_inner).clone()
                }
                Output::InFile(file) => content_of(&file),
                Output::Unseen => Vec::new(),
            };
            String::from_utf8_lossy(&bytes).into_owned()
        });
        texts.into()
    }
}

/// A reading and a writing end of the same kind as `like`, unless that is a file or a device.
/// Programs can tell a socket from a pipe: `/dev/stdin` does not open on one.
fn ends_like(like: &File) -> io::Result<Option<(OwnedFd, OwnedFd)>> {
    let kind = like.metadata()?.file_type();
    Ok(if kind.is_socket() {
        Some(UnixStream::pair().map(|(reader, writer)| (reader.into(), writer.into()))?)
    } else if kind.is_fifo() {
        Some(io::pipe().map(|(reader, writer)| (reader.into(), writer.into()))?)
    } else {
        None
    })
}

/// Reads a file from its start, without moving the position that the hook shares.
fn content_of(file: &File) -> Vec<u8> {
    let mut content = Vec::new();
    let again = File::open(format!("/proc/self/fd/{}", file.as_raw_fd()));
    // What could be read is all that there is to show.
    let _ = again.and_then(|again| again.take(KEPT).read_to_end(&mut content));
    content
}

fn relay_input(
    agent: File,
    signal: ExitSignal,
    on_input: impl FnOnce(&[u8]) + Send + 'static,
) -> io::Result<OwnedFd> {
    let Some((hook_reads, to_hook)) = ends_like(&agent)? else {
        on_input(&content_of(&agent));
        return Ok(agent.into());
    };
    thread::Builder::new().spawn(move || {
        let mut stream = Stream { from: agent, to: to_hook.into(), kept: Kept::default() };
        stream.copy_until(&signal);
        let kept = stream.kept.clone();
        drop(stream);
        on_input(&kept.lock().unwrap_or_else(PoisonError::into_inner));
        drop(signal);
    })?;
    Ok(hook_reads)
}

fn relay_output(agent: File, signal: ExitSignal) -> io::Result<(Output, OwnedFd)> {
    let Some((from_hook, hook_writes)) = ends_like(&agent)? else {
        let output = if agent.metadata()?.is_file() {
            Output::InFile(agent.try_clone()?)
        } else {
            Output::Unseen
        };
        return Ok((output, agent.into()));
    };
    let mut stream = Stream { from: from_hook.into(), to: agent, kept: Kept::default() };
    let output = Output::Relayed(stream.kept.clone());
    thread::Builder::new().spawn(move || {
        // A child of the hook may hold the stream open, and the agent has to see that.
        if stream.copy_until(&signal) {
            drop(signal);
            while stream.copy_some().is_some() {}
        }
    })?;
    Ok((output, hook_writes))
}

struct Stream {
    from: File,
    to: File,
    kept: Kept,
}

impl Stream {
    /// Copies until the hook has exited and nothing is waiting. Says whether the stream is open.
    fn copy_until(&mut self, signal: &ExitSignal) -> bool {
        while !wait_for_either(self.from.as_fd(), signal.exit.as_fd()) {
            if self.copy_some().is_none() {
                return false;
            }
        }
        let (mut copied, began) = (0, Instant::now());
        while copied < BUFFERED && began.elapsed() < FLUSH_LIMIT && is_ready(self.from.as_fd()) {
            let Some(size) = self.copy_some() else { return false };
            copied += size;
        }
        true
    }

    /// Copies one chunk and gives its size, or nothing once either side has closed.
    fn copy_some(&mut self) -> Option<usize> {
        let mut chunk = [0; 16 << 10];
        let size = retry(self.from.as_fd(), PollFlags::POLLIN, || (&self.from).read(&mut chunk))?;
        let mut kept = self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        let room = KEPT as usize - kept.len();
        kept.extend(&chunk[..size.min(room)]);
        drop(kept);
        let mut rest = &chunk[..size];
        while !rest.is_empty() {
            rest = &rest[retry(self.to.as_fd(), PollFlags::POLLOUT, || (&self.to).write(rest))?..];
        }
        Some(size)
    }
}

/// Reads or writes at least a byte, also on a stream that the agent has made non-blocking.
fn retry(
    stream: BorrowedFd,
    ready: PollFlags,
    mut step: impl FnMut() -> io::Result<usize>,
) -> Option<usize> {
    loop {
        match step() {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                let _ = poll(&mut [PollFd::new(stream, ready)], PollTimeout::NONE);
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result.ok().filter(|size| *size > 0),
        }
    }
}

/// Waits for data or for the hook's exit, and says whether the hook has exited.
fn wait_for_either(data: BorrowedFd, exit: BorrowedFd) -> bool {
    let mut watched = [data, exit].map(|stream| PollFd::new(stream, PollFlags::POLLIN));
    while poll(&mut watched, PollTimeout::NONE) == Err(nix::Error::EINTR) {}
    watched[1].any() == Some(true)
}

fn is_ready(data: BorrowedFd) -> bool {
    poll(&mut [PollFd::new(data, PollFlags::POLLIN)], PollTimeout::ZERO) == Ok(1)
}
