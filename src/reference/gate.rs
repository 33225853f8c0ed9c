//! Decides whether a call may run: the guards, the user's deny rules, then approval.

use std::io;
use std::pin::pin;

use super::protect;
use super::session::{Running, Thread};
use crate::contract::{Call, Event, Feature, Mode};
use crate::dispatch::Decision;
use crate::dispatch::{Ask, Requests};
use crate::engine::Confirmation;

/// How often a call may change, or the config under it, before it is refused.
const ROUNDS: usize = 4;

/// The call to run, or what the model is told in its place.
pub(super) type Passage = Result<Call, String>;

/// What came of asking for approval.
enum Approval {
    Given,
    Edited(String),
    Withheld(String),
}

impl Running {
    pub(super) async fn gate(
        &mut self,
        thread: &mut Thread,
        id: &str,
        mut call: Call,
    ) -> io::Result<Passage> {
        let rules = self.context.rules.clone();
        let (mut approved, mut asked_ahead) = (false, false);
        if rules.guards_after_approval && self.mode_asks(&call) && !self.breaks_deny_rule(&call) {
            match self.seek_approval(thread, id, &call, false, "").await? {
                Approval::Given => {}
                Approval::Edited(command) => _ = replace_command(&mut call, &command),
                Approval::Withheld(refusal) => return Ok(Err(refusal)),
            }
            asked_ahead = true;
        }
        for _ in 0..ROUNDS {
            let heard = self.fire_for_call(thread, Event::PreTool, id, &call, None).await?;
            if let Some(reason) = heard.denial() {
                return Ok(Err(self.denied(reason)));
            }
            // A verdict from the old config says nothing about the new one.
            if rules.rechecks_after_reload && self.hooks.config.refresh(&self.context) {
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
            let (cwd, loaded) = (&self.workspace.cwd, &self.hooks.config.loaded);
            let protected = self.context.launch.mode != Mode::ApproveAll
                && !(allowed && rules.allow_beats_protection)
                && protect::is_protected(&call, cwd, loaded, &self.context);
            let skips = asked_ahead || (allowed && rules.allow_skips_question);
            let doubt = heard.reason_for(Decision::Ask).filter(|_| rules.ask != Ask::Ignored);
            if doubt.is_some() && rules.ask == Ask::Hangs && !self.can_ask() {
                return Err(io::Error::other(
                    "the engine would wait for ever for an answer to `ask`",
                ));
            }
            if approved || !(protected || doubt.is_some() || (self.mode_asks(&call) && !skips)) {
                if rules.requests == Requests::Always && !skips {
                    let event = Event::PermissionRequest;
                    let request = self.fire_for_call(thread, event, id, &call, None).await?;
                    return Ok(request
                        .denial()
                        .map_or(Ok(call), |reason| Err(self.denied(reason))));
                }
                return Ok(Ok(call));
            }
            match self
                .seek_approval(thread, id, &call, protected, doubt.unwrap_or_default())
                .await?
            {
                Approval::Given => return Ok(Ok(call)),
                Approval::Withheld(refusal) => return Ok(Err(refusal)),
                Approval::Edited(command) => _ = replace_command(&mut call, &command),
            }
            if !rules.rechecks_edits {
                return Ok(Ok(call));
            }
            approved = true;
        }
        Ok(Err("The call kept changing while it was being checked.".into()))
    }

    /// Asks the permission hooks, then the user. Only the user can approve a protected call.
    async fn seek_approval(
        &mut self,
        thread: &mut Thread,
        id: &str,
        call: &Call,
        protected: bool,
        doubt: &str,
    ) -> io::Result<Approval> {
        let races = self.context.rules.requests == Requests::BesideQuestion && self.can_ask();
        let user = self.context.launch.user.clone();
        let question = format!("Allow {} {}?", call.tool(), call.subject());
        let mut answer = pin!(user.confirm(&question));
        let request = self.fire_for_call(thread, Event::PermissionRequest, id, call, None);
        let request = tokio::select! {
            biased;
            request = request => request?,
            answer = &mut answer, if races => return Ok(answer.into()),
        };
        if let Some(reason) = request.denial() {
            return Ok(Approval::Withheld(self.denied(reason)));
        } else if request.reason_for(Decision::Allow).is_some() && !protected {
            return Ok(Approval::Given);
        } else if !self.can_ask() {
            let refusal = format!("This needs approval, and there is nobody to ask. {doubt}");
            return Ok(Approval::Withheld(refusal.trim_end().to_owned()));
        }
        self.fire_for_call(thread, Event::NeedsUser, id, call, None).await?;
        Ok(answer.await.into())
    }

    fn can_ask(&self) -> bool {
        self.context.launch.user.is_present() && self.context.has(Feature::Approvals)
    }

    fn denied(&self, reason: &str) -> String {
        let message = format!("A hook denied the call. {reason}");
        if self.context.rules.reports_denials {
            self.context.notice(&message);
        }
        message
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

impl From<Confirmation> for Approval {
    fn from(answer: Confirmation) -> Self {
        match answer {
            Confirmation::Approved => Self::Given,
            Confirmation::Refused => Self::Withheld("The user refused.".into()),
            Confirmation::Edited(command) => Self::Edited(command),
        }
    }
}

/// Says whether that changed anything.
pub(super) fn replace_command(call: &mut Call, new: &str) -> bool {
    match call {
        Call::Shell { command, .. } => std::mem::replace(command, new.to_owned()) != new,
        _ => false,
    }
}
