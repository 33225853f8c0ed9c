//! An agent's process on a pseudo-terminal, whose output is drawn as it comes.

use std::io;
use std::os::fd::OwnedFd;
use std::process::ExitStatus;
use std::time::Duration;

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::libc;
use nix::pty::{Winsize, openpty};
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, setsid};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe;
use tokio::process::{Child, Command};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tracing::{debug, trace};

use super::screen::{COLUMNS, ROWS, Screen, View};
use crate::agent::plan::Plan;
use crate::engine::Launch;

/// How long output is read after the exit, when a child of the agent still holds the terminal.
const LINGER: Duration = Duration::from_secs(2);

/// Dropping it kills the agent.
pub(super) struct Pty {
    child: Child,
    keys: mpsc::UnboundedSender<String>,
    screen: watch::Sender<Screen>,
    drawn: watch::Receiver<Screen>,
    reader: JoinSet<()>,
    _writer: JoinSet<()>,
}

impl Pty {
    pub fn spawn(plan: &Plan, launch: &Launch) -> io::Result<Self> {
        let size =
            Winsize { ws_row: ROWS.get(), ws_col: COLUMNS.get(), ws_xpixel: 0, ws_ypixel: 0 };
        // Unlike the originals, the copies are not inherited.
        let (ours, theirs) = {
            let ends = openpty(&size, None)?;
            (ends.master.try_clone()?, ends.slave.try_clone()?)
        };
        debug!("starting the agent on a terminal: {:?}", plan.command);
        let child = command(plan, launch, theirs)?.spawn()?;
        fcntl(&ours, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        let input = pipe::Sender::from_owned_fd_unchecked(ours.try_clone()?)?;
        let output = pipe::Receiver::from_owned_fd_unchecked(ours)?;

        let (keys, queue) = mpsc::unbounded_channel();
        let (screen, drawn) = watch::channel(Screen::new());
        let (mut reader, mut writer) = (JoinSet::new(), JoinSet::new());
        reader.spawn(draw(output, screen.clone(), keys.clone()));
        writer.spawn(feed(input, queue));
        Ok(Self { child, keys, screen, drawn, reader, _writer: writer })
    }

    /// Queues keys. If the agent is gone, [`Self::changed`] says so.
    pub fn press(&self, keys: &str) {
        let _ = self.keys.send(keys.to_owned());
    }

    /// Enters text so that a line break in it does not submit it.
    pub fn paste(&self, text: &str) {
        match self.screen.borrow().takes_pastes() {
            true => self.press(&format!("\x1b[200~{text}\x1b[201~")),
            false => self.press(text),
        }
    }

    pub fn look(&self) -> View {
        let mut view = View::default();
        self.screen.send_if_modified(|screen| {
            view = screen.look();
            false
        });
        view
    }

    /// Sends SIGTERM to the agent's own process and no other.
    pub fn terminate(&self) {
        if let Some(id) = self.child.id() {
            debug!("sending the agent SIGTERM");
            // It may have exited this moment.
            let _ = kill(Pid::from_raw(id.cast_signed()), Signal::SIGTERM);
        }
    }

    /// Waits for more output, or for the exit with all output drawn. Safe to cancel.
    pub async fn changed(&mut self) -> io::Result<Option<ExitStatus>> {
        tokio::select! {
            _ = self.drawn.changed() => Ok(None),
            status = self.child.wait() => {
                let _ = tokio::time::timeout(LINGER, self.reader.join_next()).await;
                status.inspect(|status| debug!("the agent ended ({status})")).map(Some)
            }
        }
    }
}

/// Unlike other children the agent leads a session, which is what gives it a `/dev/tty`.
fn command(plan: &Plan, launch: &Launch, terminal: OwnedFd) -> io::Result<Command> {
    let (program, args) = plan.command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(program);
    command.args(args).current_dir(&launch.cwd).kill_on_drop(true);
    command.env_clear().envs(&launch.env).env("TERM", "xterm-256color").envs(&plan.env);
    command.stdin(terminal.try_clone()?).stdout(terminal.try_clone()?).stderr(terminal);
    // SAFETY: the closure makes two system calls and allocates nothing.
    unsafe {
        command.pre_exec(|| {
            setsid()?;
            nix::Error::result(libc::ioctl(0, libc::TIOCSCTTY as _, 0))?;
            Ok(())
        });
    }
    Ok(command)
}

async fn draw(
    mut output: pipe::Receiver,
    screen: watch::Sender<Screen>,
    keys: mpsc::UnboundedSender<String>,
) {
    let mut chunk = vec![0; 64 << 10];
    while let Ok(size @ 1..) = output.read(&mut chunk).await {
        trace!("from the terminal: {}", String::from_utf8_lossy(&chunk[..size]));
        screen.send_modify(|screen| {
            let answers = screen.draw(&chunk[..size]);
            if !answers.is_empty() {
                let _ = keys.send(answers);
            }
        });
    }
}

async fn feed(mut input: pipe::Sender, mut queue: mpsc::UnboundedReceiver<String>) {
    while let Some(keys) = queue.recv().await {
        trace!("keys to the terminal: {keys}");
        if input.write_all(keys.as_bytes()).await.is_err() {
            return;
        }
    }
}
