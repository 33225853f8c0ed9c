//! Decides whether a call may run: the guards, the user's deny rules, then approval.

use std::io;

use super::answers::Decision;
use super::protect;
use super::session::{Running, Thread};
use crate::contract::{Call, Event, Mode};
use crate::engine::Confirmation;

/// How often a call may change, or the config under it, before it is refused.
const ROUNDS: usize = 4;

/// The call to run, or what the model is told in its place.
pub(super) type Passage = Result<Call, String>;

impl Running {
    pub(super) async fn gate(
        &mut self,
        thread: &mut Thread,
        id: &str,
        mut call: Call,
    ) -> io::Result<Passage> {
        let rules = self.context.rules.clone();
        let mut approved = false;
        for _ in 0..ROUNDS {
            let heard = self.fire_for_call(thread, Event::PreTool, id, &call, None).await?;
            if let Some(reason) = heard.denial() {
                return Ok(self.denied(reason));
            }
            // A verdict from the old config says nothing about the new one.
            if self.hooks.config.refresh(&self.context) {
                continue;
            }
            let rewritten =
                heard.rewrite.as_deref().is_some_and(|new| replace_command(&mut call, new));
            if rewritten && rules.rechecks_rewrites {
                continue;
            }
            let allowed = heard.reason_for(Decision::Allow).is_some();
            if self.breaks_deny_rule(&call) && !(allowed && rules.allow_beats_deny_rules) {
                return Ok(Err("The user's rules do not allow this command.".into()));
            }
            let protected = self.context.launch.mode != Mode::ApproveAll
                && protect::is_protected(
                    &call,
                    &self.workspace.cwd,
                    &self.hooks.config.loaded,
                    &self.context,
                );
            let skips = allowed && rules.allow_skips_question;
            let asks = protected
                || heard.reason_for(Decision::Ask).is_some()
                || (self.mode_asks(&call) && !skips);
            if approved || !asks {
                return Ok(Ok(call));
            }
            let request =
                self.fire_for_call(thread, Event::PermissionRequest, id, &call, None).await?;
            if let Some(reason) = request.denial() {
                return Ok(self.denied(reason));
            } else if request.reason_for(Decision::Allow).is_some() && !protected {
                return Ok(Ok(call));
            } else if !self.context.launch.user.is_present() {
                return Ok(Err("This needs approval, and there is nobody to ask.".into()));
            }
            self.fire_for_call(thread, Event::NeedsUser, id, &call, None).await?;
            match self
                .context
                .launch
                .user
                .confirm(&format!("Allow {} {}?", call.tool(), call.subject()))
                .await
            {
                Confirmation::Approved => return Ok(Ok(call)),
                Confirmation::Refused => return Ok(Err("The user refused.".into())),
                Confirmation::Edited(command) => {
                    replace_command(&mut call, &command);
                    approved = true;
                }
            }
        }
        Ok(Err("The call kept changing while it was being checked.".into()))
    }

    fn denied(&self, reason: &str) -> Passage {
        let message = format!("A hook denied the call. {reason}");
        self.context.notice(&message);
        Err(message)
    }

    fn breaks_deny_rule(&self, call: &Call) -> bool {
        let (Call::Shell { command, .. } | Call::ShellInput { text: command }) = call else {
            return false;
        };
        let mut programs =
            command.split([';', '&', '|', '\n']).filter_map(|part| part.split_whitespace().next());
        programs.any(|program| self.context.launch.deny_rules.iter().any(|rule| rule == program))
    }

    fn mode_asks(&self, call: &Call) -> bool {
        match (self.context.launch.mode, call) {
            (Mode::ApproveAll, _) | (_, Call::Read { .. } | Call::Subagent { .. }) => false,
            (Mode::AcceptEdits, Call::Write { .. } | Call::Edit { .. } | Call::Patch { .. }) => {
                false
            }
            (Mode::AcceptEdits, Call::Shell { command, .. }) => {
                protect::redirection_target(command).is_none()
            }
            _ => true,
        }
    }
}

/// Says whether that changed anything.
fn replace_command(call: &mut Call, new: &str) -> bool {
    match call {
        Call::Shell { command, .. } => std::mem::replace(command, new.to_owned()) != new,
        _ => false,
    }
}
