//! Finds processes through `/proc`. Without it, only process groups are tracked.

use std::fs;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

fn all() -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok().map(Pid::from_raw))
}

fn is_marked(pid: Pid, mark: &[u8]) -> bool {
    let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
    environment.split(|byte| *byte == 0).any(|entry| {
        entry.strip_prefix(mark).is_some_and(|below| below.is_empty() || below[0] == b'/')
    })
}

/// The command lines of the living processes that carry this mark. With none, those of all but
/// this process and the first, which is what a pid namespace of its own leaves.
#[cfg(feature = "cli")]
pub(super) fn command_lines(mark: Option<&[u8]>) -> Vec<String> {
    let wanted = |pid: &Pid| match mark {
        Some(mark) => is_marked(*pid, mark),
        None => pid.as_raw() != 1 && *pid != Pid::this(),
    };
    let lines =
        all().filter(wanted).filter_map(|pid| fs::read(format!("/proc/{pid}/cmdline")).ok());
    lines.map(|line| String::from_utf8_lossy(&line).replace('\0', " ").trim().to_owned()).collect()
}

/// Kills each process whose environment holds this `NAME=folder` or one below it, until none is left.
pub(super) fn kill_marked(mark: &[u8]) {
    let marked = |pid: &Pid| is_marked(*pid, mark);
    // A process may fork between the scan and the signal. The bound is for one that cannot die.
    for _ in 0..1000 {
        if all().filter(marked).filter(|pid| kill(*pid, Signal::SIGKILL).is_ok()).count() == 0 {
            return;
        }
        std::thread::yield_now();
    }
}

/// The living descendants of a process, whatever their group or session.
pub(super) fn descendants(root: Pid) -> Vec<Pid> {
    let parent = |pid: Pid| {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        let parent = stat.rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok()?;
        Some((pid, Pid::from_raw(parent)))
    };
    let parents: Vec<(Pid, Pid)> = all().filter_map(parent).collect();
    let mut found = vec![root];
    let mut next = 0;
    while let Some(&ancestor) = found.get(next) {
        found.extend(parents.iter().filter(|(_, parent)| *parent == ancestor).map(|(pid, _)| *pid));
        next += 1;
    }
    found.split_off(1)
}
