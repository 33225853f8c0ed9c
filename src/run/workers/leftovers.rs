//! Finds the processes that outlive a test's session.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::unistd::Pid;

use crate::contract::Sample;
use crate::sandbox::orphans;

pub(super) enum Leftovers {
    /// The system lists its processes, and this worker's parent adopts every orphan.
    Listed,
    /// It does not. Every process inherits this pipe, so its end of file means that all are gone.
    Lifeline(PipeReader, PipeWriter),
}

impl Leftovers {
    /// Call it before the session starts.
    pub fn watch() -> io::Result<Self> {
        if orphans::can_be_listed() {
            return Ok(Self::Listed);
        }
        let (reader, writer) = io::pipe()?;
        fcntl(&writer, FcntlArg::F_SETFD(FdFlag::empty()))?;
        Ok(Self::Lifeline(reader, writer))
    }

    /// Waits at most `grace` for the processes that `counts` picks to end, and names the rest.
    pub async fn sample(self, grace: Duration, counts: impl Fn(Pid) -> bool) -> Sample {
        let alive = match self {
            Self::Listed => listed(grace, counts).await,
            Self::Lifeline(reader, writer) => {
                drop(writer);
                let unnamed = "a process that this system cannot name".to_owned();
                Vec::from_iter((!ends_within(&reader, grace)).then_some(unnamed))
            }
        };
        Sample { seen: alive.clone(), alive, expired: false }
    }
}

async fn listed(grace: Duration, counts: impl Fn(Pid) -> bool) -> Vec<String> {
    let deadline = Instant::now() + grace;
    loop {
        let alive = orphans::living().into_iter().filter(|(pid, _)| counts(*pid));
        let alive: Vec<String> = alive.map(|(_, command)| command).collect();
        if alive.is_empty() || Instant::now() >= deadline {
            return alive;
        }
        // They are not this process's children, so nothing tells of their end.
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

fn ends_within(lifeline: &PipeReader, grace: Duration) -> bool {
    let timeout = PollTimeout::try_from(grace).unwrap_or(PollTimeout::MAX);
    poll(&mut [PollFd::new(lifeline.as_fd(), PollFlags::POLLIN)], timeout) == Ok(1)
}
