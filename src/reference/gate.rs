//! Decides whether a call may run: the guards, the user's deny rules, then approval.

use std::collections::BTreeSet;
use std::io;
use std::pin::pin;

use serde::Deserialize;

use super::allow_rules;
use super::events::{Events, Thread};
use super::protect::{self, ProtectRules};
use super::unasked::{Asks, UnaskedRules};
use crate::contract::{Call, Effect, Event, Feature, Mode};
use crate::dispatch::{Decision, Heard, replace_command};
use crate::engine::Confirmation;
use crate::shell;

/// How often a call may change, or the config under it, before it is refused.
const ROUNDS: usize = 4;

/// How an agent weighs its guards' answers against its own permissions.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct GateRules {
    /// What a guard's `allow` sets aside.
    pub allow_lifts: BTreeSet<Barrier>,
    /// What a guard's `ask` does.
    pub ask: Ask,
    /// When permission hooks fire.
    pub requests: Requests,
    /// Guards run once the user has approved, and not before.
    pub guards_after_approval: bool,
    /// The changes after which the guards see a call again.
    pub rechecks: BTreeSet<Change>,
    /// A call still runs after its guard has ended the turn.
    pub runs_after_halt: bool,
    /// A rewritten command loses the call's other arguments.
    pub rewrite_drops_arguments: bool,
    /// The user is told of a hook's deny.
    pub reports_denials: bool,
    /// What only the user can approve.
    pub protect: ProtectRules,
    /// What needs no approval.
    pub unasked: UnaskedRules,
}

impl Default for GateRules {
    fn default() -> Self {
        Self {
            allow_lifts: [Barrier::Question].into(),
            ask: Ask::Asks,
            requests: Requests::BeforeQuestion,
            guards_after_approval: false,
            rechecks: [Change::Rewrite, Change::Edit, Change::Reload].into(),
            runs_after_halt: false,
            rewrite_drops_arguments: false,
            reports_denials: true,
            protect: ProtectRules::default(),
            unasked: UnaskedRules::default(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Barrier {
    /// The question that the permission mode calls for.
    Question,
    DenyRules,
    Protection,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Change {
    /// A hook has rewritten the command.
    Rewrite,
    /// The user has edited it while approving it.
    Edit,
    /// The hooks have changed while the guards ran.
    Reload,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Ask {
    Asks,
    Ignored,
    /// It is ignored in the mode that approves all.
    UnlessApproveAll,
    /// With nobody to ask, the call is refused, and no permission hook hears of it.
    NeedsUser,
    /// With nobody to ask, the engine waits for ever.
    Hangs,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Requests {
    BeforeQuestion,
    /// The user is asked at the same time, and a quick answer wins.
    BesideQuestion,
    /// For every call that does more than read or delegate, also in a mode that approves all.
    Always,
}

/// What becomes of a call.
pub(super) enum Passage {
    Runs(Call),
    /// What the model is told in place of a result.
    Refused(String),
}

/// What came of asking for approval.
enum Approval {
    Given,
    Edited(String),
    Withheld(String),
}

/// What a round of the guards has led to.
enum Round {
    Passed,
    Refused(String),
    /// Something has changed, so the guards must see the call again.
    Again,
}

/// One call on its way through.
pub(super) struct Gate<'a> {
    rules: &'a GateRules,
    events: &'a mut Events,
    thread: &'a mut Thread,
    id: &'a str,
    call: Call,
    /// The mode's question was answered ahead of the guards.
    asked_ahead: bool,
    /// The user has approved an edit of the call, and is not asked again.
    approved: bool,
}

impl<'a> Gate<'a> {
    pub fn new(
        rules: &'a GateRules,
        events: &'a mut Events,
        thread: &'a mut Thread,
        id: &'a str,
        call: Call,
    ) -> Self {
        Self { rules, events, thread, id, call, asked_ahead: false, approved: false }
    }

    pub async fn pass(mut self) -> io::Result<Passage> {
        if self.rules.guards_after_approval && self.mode_asks() && !self.breaks_deny_rule() {
            match self.seek_approval(false, None).await? {
                Approval::Given => {}
                Approval::Edited(command) => _ = replace_command(&mut self.call, &command),
                Approval::Withheld(refusal) => return Ok(Passage::Refused(refusal)),
            }
            self.asked_ahead = true;
        }
        for _ in 0..ROUNDS {
            match self.round().await? {
                Round::Passed => return Ok(Passage::Runs(self.call)),
                Round::Refused(refusal) => return Ok(Passage::Refused(refusal)),
                Round::Again => {}
            }
        }
        Ok(Passage::Refused("The call kept changing while it was being checked.".into()))
    }

    async fn round(&mut self) -> io::Result<Round> {
        let heard = self.fire(Event::PreTool).await?;
        if let Some(reason) = heard.denial() {
            return Ok(Round::Refused(self.denied(reason)));
        }
        if self.thread.halted && !self.rules.runs_after_halt {
            return Ok(Round::Refused("A hook ended the turn before the call ran.".into()));
        }
        // A verdict from the old config says nothing about the new one.
        if self.rules.rechecks.contains(&Change::Reload) && self.events.refresh() {
            return Ok(Round::Again);
        }
        if self.apply_rewrite(&heard) && self.rules.rechecks.contains(&Change::Rewrite) {
            return Ok(Round::Again);
        }
        if self.breaks_deny_rule() && !self.is_lifted(Barrier::DenyRules, &heard) {
            return Ok(Round::Refused("The user's rules do not allow this command.".into()));
        }
        self.settle_approval(&heard).await
    }

    /// Says whether the call is now another.
    fn apply_rewrite(&mut self, heard: &Heard) -> bool {
        let replaced =
            heard.rewrite.as_ref().is_some_and(|new| replace_command(&mut self.call, new));
        if let Call::Shell { dir, .. } = &mut self.call
            && replaced
            && self.rules.rewrite_drops_arguments
        {
            *dir = None;
        }
        replaced || heard.redirect(&mut self.call)
    }

    /// Gets approval for a call that no guard has denied, if it needs any.
    async fn settle_approval(&mut self, heard: &Heard) -> io::Result<Round> {
        let protected = !self.is_lifted(Barrier::Protection, heard) && self.is_protected();
        let skips = self.asked_ahead || self.is_lifted(Barrier::Question, heard);
        let doubt = heard.reason_for(Decision::Ask).filter(|_| self.heeds_ask());
        if doubt.is_some() && self.rules.ask == Ask::Hangs && !self.can_ask() {
            return Err(io::Error::other("the engine would wait for ever for an answer to `ask`"));
        }
        if let Some(doubt) = doubt.filter(|_| self.rules.ask == Ask::NeedsUser && !self.can_ask()) {
            return Ok(Round::Refused(nobody_to_ask(doubt)));
        }
        let needs_approval = protected || doubt.is_some() || (self.mode_asks() && !skips);
        if self.approved || !needs_approval {
            if self.rules.requests == Requests::Always
                && !skips
                && !matches!(self.call.tool().effect(), Effect::None | Effect::ReadsFile)
                && let Some(reason) = self.fire(Event::PermissionRequest).await?.denial()
            {
                return Ok(Round::Refused(self.denied(reason)));
            }
            return Ok(Round::Passed);
        }
        Ok(match self.seek_approval(protected, doubt).await? {
            Approval::Given => Round::Passed,
            Approval::Withheld(refusal) => Round::Refused(refusal),
            Approval::Edited(command) => {
                replace_command(&mut self.call, &command);
                self.approved = true;
                if self.rules.rechecks.contains(&Change::Edit) {
                    Round::Again
                } else {
                    Round::Passed
                }
            }
        })
    }

    /// Asks the permission hooks, then the user. Only the user can approve a protected call.
    async fn seek_approval(
        &mut self,
        protected: bool,
        doubt: Option<&str>,
    ) -> io::Result<Approval> {
        let races = self.rules.requests == Requests::BesideQuestion && self.can_ask();
        let user = self.events.context.launch.user.clone();
        let mut question = format!("Allow {} {}?", self.call.tool(), self.call.subject());
        question.extend(doubt.map(|doubt| format!(" {doubt}")));
        let mut answer = pin!(user.confirm(&question));
        let request = tokio::select! {
            biased;
            request = self.fire(Event::PermissionRequest) => request?,
            answer = &mut answer, if races => return Ok(answer.into()),
        };
        if let Some(reason) = request.denial() {
            return Ok(Approval::Withheld(self.denied(reason)));
        } else if request.reason_for(Decision::Allow).is_some() && !protected {
            return Ok(request.rewrite.map_or(Approval::Given, Approval::Edited));
        } else if !self.can_ask() {
            return Ok(Approval::Withheld(nobody_to_ask(doubt.unwrap_or(""))));
        }
        self.fire(Event::NeedsUser).await?;
        Ok(answer.await.into())
    }

    async fn fire(&mut self, event: Event) -> io::Result<Heard> {
        self.events.fire_for_call(self.thread, event, self.id, &self.call, None).await
    }

    fn is_lifted(&self, barrier: Barrier, heard: &Heard) -> bool {
        heard.reason_for(Decision::Allow).is_some() && self.rules.allow_lifts.contains(&barrier)
    }

    fn is_protected(&self) -> bool {
        let Events { context, config, workspace, .. } = &*self.events;
        context.launch.mode != Mode::ApproveAll
            && self.rules.protect.covers(&self.call, &workspace.cwd, &config.loaded, context)
    }

    fn heeds_ask(&self) -> bool {
        match self.rules.ask {
            Ask::UnlessApproveAll => self.events.context.launch.mode != Mode::ApproveAll,
            other => other != Ask::Ignored,
        }
    }

    fn can_ask(&self) -> bool {
        let context = &self.events.context;
        context.launch.user.is_present() && context.has(Feature::Approvals)
    }

    /// Reports a hook's deny, and gives what the model is told of it.
    fn denied(&self, reason: &str) -> String {
        let message = format!("A hook denied the call. {reason}");
        if self.rules.reports_denials {
            self.events.context.notice(&message);
        }
        message
    }

    fn breaks_deny_rule(&self) -> bool {
        let (Call::Shell { command: line, .. } | Call::ShellInput { text: line }) = &self.call
        else {
            return false;
        };
        let denied = &self.events.context.launch.deny_rules;
        shell::all_commands(line).iter().any(|command| {
            command.invocation().first().is_some_and(|program| denied.contains(&program.text()))
        })
    }

    fn mode_asks(&self) -> bool {
        let is_edit = protect::written_by(&self.call).is_some();
        let is_harmless = matches!(&self.call, Call::Shell { command, .. }
            if self.rules.unasked.asks_about(command) == Asks::No);
        let context = &self.events.context;
        match (context.launch.mode, self.call.tool().effect()) {
            (Mode::ApproveAll, _) | (_, Effect::None | Effect::ReadsFile) => false,
            _ if allow_rules::are_set(&context.engine.dialect, &context.launch.home) => false,
            _ if is_harmless => false,
            (Mode::AcceptEdits, _) => !is_edit,
            (Mode::Ask, _) => true,
        }
    }
}

fn nobody_to_ask(doubt: &str) -> String {
    format!("This needs approval, and there is nobody to ask. {doubt}").trim_end().to_owned()
}

impl From<Confirmation> for Approval {
    fn from(answer: Confirmation) -> Self {
        match answer {
            Confirmation::Approved => Self::Given,
            Confirmation::Refused => Self::Withheld("The user refused.".into()),
            Confirmation::RefusedWith(words) => {
                Self::Withheld(format!("The user refused: {words}"))
            }
            Confirmation::Edited(command) => Self::Edited(command),
        }
    }
}
