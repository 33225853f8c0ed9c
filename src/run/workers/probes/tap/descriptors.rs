//! Hands a process's three standard streams to another process.

use std::io::{self, IoSlice, IoSliceMut};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;

use nix::sys::socket::{ControlMessage, ControlMessageOwned, MsgFlags, recvmsg, sendmsg};

pub(super) fn send(socket: &UnixStream, streams: &[impl AsFd; 3]) -> io::Result<()> {
    let numbers = streams.each_ref().map(|stream| stream.as_fd().as_raw_fd());
    // Descriptors travel only beside data, so one byte goes with them.
    let (data, rights) = ([IoSlice::new(&[0])], [ControlMessage::ScmRights(&numbers)]);
    sendmsg::<()>(socket.as_raw_fd(), &data, &rights, MsgFlags::empty(), None)?;
    Ok(())
}

/// Fails if the other side closes the socket without sending any.
pub(super) fn receive(socket: &UnixStream) -> io::Result<[OwnedFd; 3]> {
    let (mut byte, mut room) = ([0], nix::cmsg_space!([RawFd; 3]));
    let mut data = [IoSliceMut::new(&mut byte)];
    let message =
        recvmsg::<()>(socket.as_raw_fd(), &mut data, Some(&mut room), MsgFlags::MSG_CMSG_CLOEXEC)?;
    let Some(ControlMessageOwned::ScmRights(numbers)) = message.cmsgs()?.next() else {
        return Err(io::ErrorKind::UnexpectedEof.into());
    };
    // SAFETY: the system has just opened these for this process, and nothing else knows them.
    let streams: Vec<_> =
        numbers.into_iter().map(|fd| unsafe { OwnedFd::from_raw_fd(fd) }).collect();
    streams.try_into().map_err(|_| io::ErrorKind::InvalidData.into())
}
