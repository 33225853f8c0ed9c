//! One process per prompt. Each later one resumes the session.

use async_trait::async_trait;
use nix::sys::signal::Signal;

use super::start::Start;
use crate::engine::{EngineError, Exit, Interrupt, Prompt, Session, SessionId};

pub(super) struct PerPrompt(pub Start);

#[async_trait]
impl Session for PerPrompt {
    async fn prompt(&mut self, prompt: Prompt) -> Result<(), EngineError> {
        let start = &mut self.0;
        let mut process = start.spawn_plan(&start.plan(prompt.text()))?;
        if !start.passes_prompt() {
            process.write(prompt.text());
        }
        process.close_input();
        start.launch.session = SessionId::Resume;
        let interrupt = tokio::select! {
            interrupt = prompt.interrupted() => interrupt,
            status = process.wait() => return match status? {
                status if status.success() => Ok(()),
                status => Err(Exit { what: "failed", status }.into()),
            },
        };
        process.signal(match interrupt {
            Interrupt::Cancel => Signal::SIGINT,
            Interrupt::Terminate => Signal::SIGTERM,
        });
        process.wait().await.map(drop)
    }

    async fn stop(self: Box<Self>) -> Result<(), EngineError> {
        Ok(())
    }
}
