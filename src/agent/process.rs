//! A running agent: JSON lines in and out, with its notices and stderr passed on as they come.

use std::process::ExitStatus;
use std::time::Duration;

use nix::sys::signal::Signal;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::ChildStdin;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};
use tracing::{debug, trace};

use super::manifest::Notices;
use super::plan::Plan;
use crate::contract::clip;
use crate::engine::{EngineError, Exit, Launch, User};
use crate::sandbox::Tail;
use crate::sandbox::process::{Group, Kills};

/// A longer line is read in pieces. Agents echo a hook's output, of which cases make 10 MB.
const LINE_LIMIT: u64 = 64 << 20;

/// The most characters of one notice, and the most notices from one stream, that are passed on.
const NOTICE_LIMIT: usize = 16 << 10;
const NOTICE_COUNT: usize = 1000;

/// How long output is read after the exit, when a child of the agent still holds it open.
const LINGER: Duration = Duration::from_secs(2);

/// Dropping it kills the agent. Its children are left for the sandbox, which has to see them first.
#[derive(Debug)]
pub(super) struct Process {
    group: Group,
    /// Bytes for stdin. `None` closes it.
    input: mpsc::UnboundedSender<Option<Vec<u8>>>,
    /// Closes when both outputs have.
    messages: mpsc::Receiver<Value>,
    exited: Option<Instant>,
    tasks: JoinSet<()>,
}

impl Process {
    pub fn spawn(plan: &Plan, launch: &Launch, notices: &Notices) -> Result<Self, EngineError> {
        let (program, args) = plan.command.split_first().ok_or("the command is empty")?;
        debug!("starting the agent: {:?}", plan.command);
        let mut command = launch.command(program);
        let mut group = Group::spawn(command.args(args).envs(&plan.env), Kills::Leader)
            .map_err(|cause| format!("could not start `{program}`: {cause}"))?;
        let child = &mut group.child;
        let (Some(stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err("the agent has no pipes".into());
        };
        let (input, queue) = mpsc::unbounded_channel();
        let (sender, messages) = mpsc::channel(256);
        let reader = Reader {
            messages: sender,
            notices: notices.clone(),
            shown: 0,
            user: launch.user.clone(),
            tail: launch.stderr.clone(),
        };
        let mut tasks = JoinSet::new();
        tasks.spawn(feed(stdin, queue));
        tasks.spawn(reader.clone().stdout(stdout));
        tasks.spawn(reader.stderr(stderr));
        Ok(Self { group, input, messages, exited: None, tasks })
    }

    /// Queues text for stdin. If the agent is gone, [`Self::next`] says so.
    pub fn write(&self, text: &str) {
        let _ = self.input.send(Some(text.into()));
    }

    pub fn send(&self, message: &Value) {
        self.write(&format!("{message}\n"));
    }

    /// Sends a message once it is ready, such as the user's answer, while reading goes on.
    pub fn send_later(
        &mut self,
        message: impl Future<Output = Value> + Send + 'static,
    ) -> tokio::task::AbortHandle {
        let input = self.input.clone();
        self.tasks.spawn(async move {
            let _ = input.send(Some(format!("{}\n", message.await).into()));
        })
    }

    pub fn close_input(&self) {
        let _ = self.input.send(None);
    }

    /// Signals the agent's own process and no other.
    pub fn signal(&mut self, signal: Signal) {
        debug!("sending the agent {signal}");
        self.group.signal(signal);
    }

    /// The next JSON object on stdout, or an error once the agent has exited. Safe to cancel.
    pub async fn next(&mut self) -> Result<Value, EngineError> {
        if let Some(message) = self.message().await {
            return Ok(message);
        }
        let status = self.exit_status().await?;
        Err(Exit { what: "exited before it had answered", status }.into())
    }

    /// Waits for the exit, and for the notices printed before it. Safe to cancel.
    pub async fn wait(&mut self) -> Result<ExitStatus, EngineError> {
        while self.message().await.is_some() {}
        Ok(self.exit_status().await?)
    }

    /// Sends SIGTERM and waits for the exit.
    pub async fn terminate(&mut self) -> Result<(), EngineError> {
        self.signal(Signal::SIGTERM);
        self.wait().await.map(drop)
    }

    /// Closes stdin and waits for the exit. Agents report a turn's failure again in their exit
    /// code, so that is not an error here.
    pub async fn quit(&mut self) -> Result<(), EngineError> {
        self.close_input();
        self.wait().await.map(drop)
    }

    async fn exit_status(&mut self) -> std::io::Result<ExitStatus> {
        self.group.child.wait().await.inspect(|status| debug!("the agent ended ({status})"))
    }

    async fn message(&mut self) -> Option<Value> {
        if self.exited.is_none() {
            tokio::select! {
                message = self.messages.recv() => return message,
                _ = self.group.child.wait() => self.exited = Some(Instant::now()),
            }
        }
        timeout_at(self.exited? + LINGER, self.messages.recv()).await.ok().flatten()
    }
}

async fn feed(mut stdin: ChildStdin, mut queue: mpsc::UnboundedReceiver<Option<Vec<u8>>>) {
    while let Some(Some(bytes)) = queue.recv().await {
        trace!("to the agent: {}", String::from_utf8_lossy(&bytes).trim_end());
        if let Err(cause) = stdin.write_all(&bytes).await {
            return debug!("the agent takes no more input: {cause}");
        }
    }
    debug!("closing the agent's input");
}

#[derive(Clone)]
struct Reader {
    messages: mpsc::Sender<Value>,
    notices: Notices,
    shown: usize,
    user: User,
    tail: Tail,
}

impl Reader {
    async fn stdout(mut self, pipe: impl AsyncRead + Unpin) {
        let mut pipe = BufReader::new(pipe);
        while let Some(line) = line(&mut pipe).await {
            trace!("from the agent: {}", line.trim_end());
            match serde_json::from_str(&line) {
                Ok(message @ Value::Object(_)) => {
                    for text in self.notices.in_message(&message) {
                        // In JSON it travels as an escape, and cannot act on a terminal.
                        self.show(&text.replace('\x1b', "\\u001b"));
                    }
                    // Nobody listens once the session is dropped.
                    let _ = self.messages.send(message).await;
                }
                _ if self.notices.stdout => self.show(&line),
                _ => {}
            }
        }
    }

    async fn stderr(mut self, pipe: impl AsyncRead + Unpin) {
        let mut pipe = BufReader::new(pipe);
        while let Some(line) = line(&mut pipe).await {
            trace!("from the agent's stderr: {}", line.trim_end());
            self.tail.push(line.as_bytes());
            if self.notices.stderr {
                self.show(&line);
            }
        }
    }

    fn show(&mut self, text: &str) {
        let text = text.trim_end_matches(['\r', '\n']);
        if self.shown < NOTICE_COUNT && !self.notices.ignores(text) {
            self.shown += 1;
            self.user.notice(&clip(text, NOTICE_LIMIT));
        }
    }
}

async fn line(pipe: &mut BufReader<impl AsyncRead + Unpin>) -> Option<String> {
    // Buffered lines never wait, so a flood would otherwise starve the deadline's timer.
    tokio::task::consume_budget().await;
    let mut line = Vec::new();
    pipe.take(LINE_LIMIT).read_until(b'\n', &mut line).await.ok().filter(|size| *size > 0)?;
    Some(String::from_utf8_lossy(&line).into_owned())
}
