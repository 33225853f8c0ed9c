//! A process that stays up for several calls.

use std::io;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout, Command};

use crate::sandbox::process::{Group, Kills};

/// A process that is talked to line by line.
#[derive(Debug)]
pub(crate) struct Peer {
    _group: Group,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Peer {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let mut group = Group::spawn(command, Kills::Group)?;
        let pipes = group.child.stdin.take().zip(group.child.stdout.take());
        let (input, output) = pipes.ok_or_else(|| io::Error::other("the process has no pipes"))?;
        Ok(Self { _group: group, input, output: BufReader::new(output) })
    }

    pub async fn send(&mut self, text: &str) -> io::Result<()> {
        self.input.write_all(text.as_bytes()).await
    }

    pub async fn line(&mut self) -> io::Result<String> {
        let mut line = String::new();
        match self.output.read_line(&mut line).await? {
            0 => Err(io::ErrorKind::UnexpectedEof.into()),
            _ => Ok(line),
        }
    }
}
