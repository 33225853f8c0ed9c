//! Keeps hold of a worker's processes, however they detach themselves.
//!
//! A worker's parent is a process that does nothing but adopt orphans: the first of its namespace,
//! or else the one that [`adopt`] leaves behind. So whatever a case starts stays below that one.

use std::path::Path;
use std::{fs, io};

use nix::sys::wait::{WaitStatus, wait};
use nix::unistd::{ForkResult, Pid, fork, getppid};

use super::os;

/// Goes on in a child, for a worker with no namespace. The process that called it, which must have
/// one thread, stays behind and ends all orphans when the child exits.
pub(crate) fn adopt() -> io::Result<()> {
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_child_subreaper(true)?;
    continue_in_child(|| os::kill_descendants(Pid::this()))
}

/// Whether this system has what [`living`] needs.
pub(crate) fn can_be_listed() -> bool {
    Path::new("/proc/self/stat").exists()
}

/// The processes that this worker's cases started and that still run, with their command lines.
pub(crate) fn living() -> Vec<(Pid, String)> {
    let others = os::descendants(getppid()).into_iter().filter(|pid| *pid != Pid::this());
    others.filter_map(|pid| Some((pid, command_line(pid)?))).collect()
}

/// Gives nothing for a process that is gone. One that is on its way out has an empty line.
fn command_line(pid: Pid) -> Option<String> {
    let line = fs::read(format!("/proc/{pid}/cmdline")).ok()?;
    Some(String::from_utf8_lossy(&line).replace('\0', " ").trim().to_owned())
}

/// Forks, and returns in the child. The parent reaps until that child ends, then calls `at_end` and
/// exits as the child did.
pub(super) fn continue_in_child(at_end: impl FnOnce()) -> io::Result<()> {
    // SAFETY: the process has one thread, so the child can go on as the parent would.
    let ForkResult::Parent { child } = unsafe { fork() }? else { return Ok(()) };
    let code = loop {
        match wait() {
            Ok(WaitStatus::Exited(pid, code)) if pid == child => break code,
            Ok(WaitStatus::Signaled(pid, signal, _)) if pid == child => break 128 + signal as i32,
            Ok(_) | Err(nix::Error::EINTR) => {}
            Err(_) => break 1,
        }
    };
    at_end();
    // SAFETY: this process only stood in for its child, and has nothing to clean up.
    unsafe { nix::libc::_exit(code) }
}
