//! Learns how a process ends without being its parent.
//!
//! A traced process's end is reported to its tracer first, and to its parent only once the tracer
//! has collected it. All three functions must be called on one thread.

use std::io;

use nix::errno::Errno;
use nix::libc;
use nix::sys::ptrace;
use nix::unistd::Pid;

pub(super) fn watch(pid: Pid) -> io::Result<()> {
    Ok(ptrace::seize(pid, ptrace::Options::empty())?)
}

/// Passes the process's signals on until it ends. Gives its exit code, unless a signal ended it.
pub(super) fn wait(pid: Pid) -> io::Result<Option<i32>> {
    loop {
        match next_event(pid, libc::WEXITED | libc::WSTOPPED | libc::WNOWAIT)? {
            (libc::CLD_EXITED, code) => return Ok(Some(code)),
            (libc::CLD_KILLED | libc::CLD_DUMPED, _) => return Ok(None),
            (_, stop) => resume(pid, stop),
        }
    }
}

/// Lets the parent hear of the end.
pub(super) fn release(pid: Pid) -> io::Result<()> {
    next_event(pid, libc::WEXITED).map(drop)
}

/// The kind of event and its status. nix's own function refuses real-time signals.
fn next_event(pid: Pid, flags: i32) -> io::Result<(i32, i32)> {
    // SAFETY: all zeroes are a valid `siginfo_t`.
    let mut event: libc::siginfo_t = unsafe { std::mem::zeroed() };
    loop {
        // SAFETY: `event` outlives the call.
        let result = unsafe {
            libc::waitid(
                libc::P_PID,
                pid.as_raw().cast_unsigned(),
                &mut event,
                flags | libc::__WALL,
            )
        };
        match Errno::result(result) {
            Err(Errno::EINTR) => {}
            // SAFETY: `waitid` has filled in the fields of a child's event.
            other => return Ok(other.map(|_| (event.si_code, unsafe { event.si_status() }))?),
        }
    }
}

/// Lets a stop of the traced process take the course that it would take untraced.
fn resume(pid: Pid, stop: i32) {
    let (signal, event) = (stop & 0xff, stop >> 8);
    let (request, signal) = match event {
        0 => (libc::PTRACE_CONT, signal),
        _ if signal == libc::SIGTRAP => (libc::PTRACE_CONT, 0),
        // SIGSTOP or its like has stopped it, and it stays so until SIGCONT.
        _ => (libc::PTRACE_LISTEN, 0),
    };
    // SAFETY: neither request touches memory. It fails only if the process has just been killed.
    unsafe { libc::ptrace(request, pid.as_raw(), 0usize, signal as usize) };
}
