//! An agent's interactive UI, on a pseudo-terminal. The manifest holds its patterns and keys.

mod console;
mod pty;
mod screen;

use std::time::Duration;

use async_trait::async_trait;
use tokio::time::Instant;

use super::start::Start;
use crate::engine::{EngineError, Interrupt, Prompt, Session};
use console::Console;
use pty::Pty;

/// How long a UI must stay idle with a call unanswered before its turn counts as over. Some look
/// idle for a moment between a call and the next request.
const IDLE_WITH_OPEN_CALL: Duration = Duration::from_secs(15);

pub(super) struct Terminal(Console);

impl Terminal {
    pub async fn start(start: Start) -> Result<Self, EngineError> {
        let surface = start.surface()?;
        let (Some(ui), Some(traffic)) = (surface.ui.clone(), start.traffic.clone()) else {
            return Err("the driver `terminal` needs the table `ui`".into());
        };
        let plan = start.plan("");
        let pty = Pty::spawn(&plan, &start.launch)
            .map_err(|cause| format!("could not start `{}`: {cause}", plan.command.join(" ")))?;
        // Half, so that the driver gives up on a screen before the case gives up on the agent.
        let timeout = start.allowance() / 2;
        let (notices, launch) = (surface.notices.clone(), start.launch.clone());
        let mut console = Console::new(pty, ui, notices, launch, traffic, timeout);
        console.until("that it is idle", Console::has_started).await?;
        console.take_notices();
        Ok(Self(console))
    }

    /// Follows a turn to its end, or until the user interrupts it.
    async fn follow(&mut self, prompt: &Prompt) -> Result<Option<Interrupt>, EngineError> {
        let console = &mut self.0;
        let mut last_busy = Instant::now();
        loop {
            console.read_and_answer().await?;
            let (open, held, awaits_result) = {
                let traffic = console.traffic.borrow();
                (traffic.open, traffic.held, traffic.awaits_result)
            };
            // The reply waits so that the UI cannot go from idle to idle unseen, and so that what
            // it shows only while the model thinks is read however fast the model is.
            if held && console.was_busy {
                console.catch_up().await?;
                console.traffic.send_modify(|traffic| traffic.held = false);
                continue;
            }
            let mut deadline = last_busy + console.timeout;
            if console.is_busy() {
                last_busy = Instant::now();
                deadline = last_busy + Duration::from_secs(1);
            } else if console.was_busy && console.is_idle() && open == 0 {
                deadline = last_busy + IDLE_WITH_OPEN_CALL;
                if !awaits_result || console.refused || Instant::now() >= deadline {
                    return Ok(None);
                }
            } else if Instant::now() >= deadline {
                return Err(console.unreadable("a running turn, its end or a known question"));
            }
            tokio::select! {
                changed = console.change(deadline) => changed?,
                how = prompt.interrupted() => return Ok(Some(how)),
            }
        }
    }

    async fn await_exit(&mut self) -> Result<(), EngineError> {
        let outcome = self.0.until("the agent's exit", |_| false).await;
        if self.0.exit.is_some() { Ok(()) } else { outcome }
    }

    fn hold_replies(&self, holds: bool) {
        self.0.traffic.send_modify(|traffic| {
            (traffic.holds, traffic.held, traffic.awaits_result) = (holds, false, false);
        });
    }
}

#[async_trait]
impl Session for Terminal {
    async fn prompt(&mut self, prompt: Prompt) -> Result<(), EngineError> {
        self.hold_replies(true);
        self.0.submit(prompt.text()).await?;
        let interrupt = self.follow(&prompt).await;
        self.hold_replies(false);
        let console = &mut self.0;
        match interrupt? {
            Some(Interrupt::Terminate) => {
                console.pty.terminate();
                return self.await_exit().await;
            }
            Some(Interrupt::Cancel) => {
                console.until("a running turn", |console| console.was_busy).await?;
                console.pty.press(console.ui.cancel.as_deref().ok_or("`ui` has no `cancel`")?);
                console.until("that it is idle", Console::is_idle).await?;
            }
            None => {}
        }
        console.catch_up().await
    }

    async fn stop(mut self: Box<Self>) -> Result<(), EngineError> {
        if self.0.exit.is_none() {
            let quit = self.0.ui.quit.clone();
            // The exit itself ends the wait for the effect of Enter.
            let submitted = self.0.submit(&quit).await;
            if self.0.exit.is_none() {
                submitted?;
            }
        }
        self.await_exit().await
    }
}
