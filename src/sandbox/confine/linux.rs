//! New user, mount, network, pid and IPC namespaces.

use std::os::fd::AsRawFd;
use std::{fs, io};

use nix::libc;
use nix::sched::{CloneFlags, unshare};
use nix::sys::prctl;
use nix::sys::signal::Signal;
use nix::unistd::{getegid, geteuid, setsid};

use super::Confinement;
use super::mounts::{self, context};
use crate::sandbox::orphans::continue_in_child;

/// Root becomes this user. Programs that it starts then have no capability to undo a mount.
const ORDINARY_ID: u32 = 1000;

pub(super) fn enter(confinement: &Confinement) -> io::Result<()> {
    let (uid, gid) = (geteuid().as_raw(), getegid().as_raw());
    let inside = |id| if id == 0 { ORDINARY_ID } else { id };
    let namespaces = CloneFlags::CLONE_NEWUSER
        | CloneFlags::CLONE_NEWNS
        | CloneFlags::CLONE_NEWNET
        | CloneFlags::CLONE_NEWPID
        | CloneFlags::CLONE_NEWIPC;
    unshare(namespaces).map_err(context("make namespaces"))?;
    for (file, text) in [
        ("setgroups", "deny".to_owned()),
        ("uid_map", format!("{} {uid} 1", inside(uid))),
        ("gid_map", format!("{} {gid} 1", inside(gid))),
    ] {
        fs::write(format!("/proc/self/{file}"), text).map_err(context(format!("write {file}")))?;
    }
    // Each process dies with its parent, and the namespace with its first process. So not even
    // SIGKILL to hookproof leaves anything running.
    prctl::set_pdeathsig(Signal::SIGKILL)?;
    continue_in_child(|| ())?;
    prctl::set_pdeathsig(Signal::SIGKILL)?;
    // A session of its own keeps the user's terminal out of reach.
    setsid()?;
    mounts::build_root(confinement, uid == 0)?;
    raise_loopback().map_err(context("bring up the loopback interface"))?;
    prctl::set_no_new_privs()?;
    // The first process stays behind to reap orphans, as engines expect of a system.
    continue_in_child(|| ())
}

fn raise_loopback() -> io::Result<()> {
    let socket = std::os::unix::net::UnixDatagram::unbound()?;
    // SAFETY: all zeroes are a valid `ifreq`.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    request.ifr_name[..2].copy_from_slice(&[b'l' as libc::c_char, b'o' as libc::c_char]);
    request.ifr_ifru.ifru_flags = (libc::IFF_UP | libc::IFF_RUNNING) as libc::c_short;
    // SAFETY: the request outlives the call, and is of the type that `SIOCSIFFLAGS` reads.
    nix::Error::result(unsafe {
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request)
    })?;
    Ok(())
}
