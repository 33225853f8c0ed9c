//! Finds processes through `/proc`. Without it, only process groups are tracked.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::DirEntryExt;
use std::path::Path;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::{Pid, getpgid, getpgrp, getppid};

/// More processes than any sound case leaves, and how long the system gets to reap so many.
const SWARM: usize = 20;
const REAPING: Duration = Duration::from_secs(10);

/// The processes of one moment. An id may be used again, but its entry's inode is then a new one.
#[derive(Debug, Default)]
pub(super) struct Census(Vec<(Pid, u64)>);

impl Census {
    /// All but this process and its parent. In a worker's namespace that mostly leaves none.
    pub fn take() -> Self {
        let own = [Pid::this(), getppid()];
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let mut all: Vec<(Pid, u64)> = entries
            .filter_map(|entry| {
                Some((Pid::from_raw(entry.file_name().to_str()?.parse().ok()?), entry.ino()))
            })
            .filter(|(pid, _)| !own.contains(pid))
            .collect();
        all.sort_unstable();
        Self(all)
    }

    /// The processes that have started since.
    fn newcomers(&self) -> impl Iterator<Item = Pid> {
        let now = Self::take().0.into_iter();
        now.filter(|process| self.0.binary_search(process).is_err()).map(|(pid, _)| pid)
    }
}

fn others() -> impl Iterator<Item = Pid> {
    Census::take().0.into_iter().map(|(pid, _)| pid)
}

fn is_marked(pid: Pid, mark: &[u8]) -> bool {
    let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
    environment.split(|byte| *byte == 0).any(|entry| {
        entry.strip_prefix(mark).is_some_and(|below| below.is_empty() || below[0] == b'/')
    })
}

/// Kills each process whose environment holds this `NAME=folder` or one below it, until none is left.
/// Those of `before` are older than the folder, and reading their environments would take long.
pub(super) fn kill_marked(mark: &[u8], before: &Census) {
    let mut doomed = BTreeSet::new();
    // A process may fork between the scan and the signal. The bound is for one that cannot die.
    for _ in 0..1000 {
        let mut marked = before.newcomers().filter(|pid| is_marked(*pid, mark)).peekable();
        if marked.peek().is_none() {
            break;
        }
        for pid in marked {
            // Only a signal to the group outruns processes that fork without end.
            if let Some(group) = own_group(pid, mark)
                && killpg(group, Signal::SIGKILL).is_ok()
            {
                doomed.extend(others().filter(|member| getpgid(Some(*member)) == Ok(group)));
            }
            // It may have exited this moment.
            let _ = kill(pid, Signal::SIGKILL);
        }
        std::thread::yield_now();
    }
    if doomed.len() >= SWARM {
        await_reaping(doomed);
    }
}

/// The group of a marked process, unless it is this process's or another outsider leads it.
fn own_group(pid: Pid, mark: &[u8]) -> Option<Pid> {
    let group =
        getpgid(Some(pid)).ok().filter(|group| *group != getpgrp() && group.as_raw() > 1)?;
    let leader_is_gone = kill(group, None) == Err(Errno::ESRCH);
    (leader_is_gone || is_marked(group, mark)).then_some(group)
}

/// Until they are reaped, the dead count against a cap on processes, which the next case would hit.
fn await_reaping(mut dead: BTreeSet<Pid>) {
    let deadline = Instant::now() + REAPING;
    // They are not this process's children, so nothing tells of their end.
    while !dead.is_empty() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(10));
        dead.retain(|pid| Path::new(&format!("/proc/{pid}")).exists());
    }
}

/// The living descendants of a process, whatever their group or session.
pub(super) fn descendants(root: Pid) -> Vec<Pid> {
    let parent = |pid: Pid| {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        let parent = stat.rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok()?;
        Some((pid, Pid::from_raw(parent)))
    };
    let parents: Vec<(Pid, Pid)> =
        others().filter_map(parent).chain([(Pid::this(), getppid())]).collect();
    let mut found = vec![root];
    let mut next = 0;
    while let Some(&ancestor) = found.get(next) {
        found.extend(parents.iter().filter(|(_, parent)| *parent == ancestor).map(|(pid, _)| *pid));
        next += 1;
    }
    found.split_off(1)
}

/// Kills all that is below this process, which adopts orphans and so loses none of them.
#[cfg(feature = "cli")]
pub(super) fn kill_descendants(root: Pid) {
    // A process may fork between the scan and the signal. The bound is for one that cannot die.
    for _ in 0..1000 {
        let left = descendants(root);
        if left.is_empty() {
            return;
        }
        for pid in left {
            // It may have exited this moment.
            let _ = kill(pid, Signal::SIGKILL);
        }
        let _ = nix::sys::wait::wait();
    }
}
