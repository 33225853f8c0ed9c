//! One process per prompt. Each later one resumes the session.

use std::process::ExitStatus;

use async_trait::async_trait;
use nix::sys::signal::Signal;
use serde_json::Value;

use super::start::Start;
use crate::engine::{EngineError, Exit, Interrupt, Prompt, Session, SessionId};

pub(super) struct PerPrompt(pub Start);

#[async_trait]
impl Session for PerPrompt {
    async fn prompt(&mut self, prompt: Prompt) -> Result<(), EngineError> {
        let start = &mut self.0;
        let plan = start.plan(prompt.text());
        let mut process = start.spawn_plan(&plan)?;
        if !start.passes_prompt() {
            process.write(prompt.text());
        }
        process.close_input();
        start.launch.session = SessionId::Resume;
        let interrupt = tokio::select! {
            interrupt = prompt.interrupted() => interrupt,
            status = process.wait() => return match status? {
                status if is_ordinary(status, &plan.options) => Ok(()),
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

/// Some agents end a turn with a status of its own once they have refused a call.
fn is_ordinary(status: ExitStatus, options: &Value) -> bool {
    status.success() || status.code().is_some_and(|code| options["also-exits-with"] == code)
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;

    use serde_json::json;

    use super::*;

    #[test]
    fn only_success_and_the_status_in_the_options_are_ordinary() {
        let (exit, options) =
            (|code| ExitStatus::from_raw(code << 8), json!({"also-exits-with": 1}));
        assert!(is_ordinary(exit(0), &json!({})) && is_ordinary(exit(1), &options));
        assert!(!is_ordinary(exit(1), &json!({})) && !is_ordinary(exit(2), &options));
        assert!(!is_ordinary(ExitStatus::from_raw(1), &options), "a signal is no status");
    }
}
