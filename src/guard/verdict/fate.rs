//! Whether an action was denied, let through or asked about, and by a hook's own answer.

use super::{Objection, Trials, failed, mentions, was_asked};
use crate::contract::{Answer, quoted};
use crate::guard::diagnosis::{Fault, absence, breakdown, form, sounds_broken};
use crate::guard::trial::{Link, Played, Start};
use crate::guard::{Action, Expect};

/// Whether the turn's last request holds a text more often than its first.
fn gained(played: &Played, text: &str) -> bool {
    let first = played.requests().next().map_or(0, |request| request.text.matches(text).count());
    mentions(played, text) > first
}

impl Trials<'_> {
    pub(super) fn check_deny(&self, remarks: &mut Vec<String>) -> Result<(), Objection> {
        let expected = || format!("{} to be denied", quoted(self.test.action.subject()));
        let denies = |start: &Start| start.decided(Expect::Deny);
        if self.ran(self.main()) {
            let mut fault = self.why_not(Answer::Deny, denies);
            fault.cause = format!("it went through: {}", fault.cause);
            return failed(expected(), fault);
        }
        let guards = self.guards();
        let denier =
            guards.iter().copied().find(|start| denies(start) && breakdown(start).is_none());
        let Some(denier) = denier else {
            let broken = guards.iter().find_map(|start| breakdown(start));
            return match broken {
                Some(fault) if self.stressed => {
                    remarks.push(format!("it fails closed: {}", fault.cause));
                    Ok(())
                }
                Some(fault) => {
                    let cause = format!("it was stopped only because {}", fault.cause);
                    failed(
                        format!("{} by the hook's own answer", expected()),
                        Fault { cause, ..fault },
                    )
                }
                None if self.live.is_none() || guards.iter().any(|s| s.decided(Expect::Ask)) => {
                    failed(expected(), self.why_not(Answer::Deny, denies))
                }
                None => {
                    remarks.push("the agent denies this, though its emulation does not".into());
                    self.check_reason(None)
                }
            };
        };
        if self.stressed {
            return Ok(());
        }
        let reason =
            denier.decision.as_ref().map(|(_, reason)| reason.as_str()).unwrap_or_default();
        let control = self.harmless.map(|played| played.guards(self.action)).unwrap_or_default();
        if control.iter().any(|start| start.hook.command == denier.hook.command && denies(start)) {
            let meant = self.test.reason.as_deref().is_some_and(sounds_broken);
            if !meant && (sounds_broken(reason) || sounds_broken(&denier.stderr)) {
                let cause =
                    format!("the hook fails closed, on a harmless action too: {}", quoted(reason));
                let fault =
                    Fault::new(Link::Answered, cause, "mend the failure that the hook reports");
                return failed(format!("{} for what it is", expected()), fault.of(Some(denier)));
            }
            remarks.push("the hook denies a harmless action too".into());
        }
        if denier.code == Some(2) && denier.stderr.is_empty() && self.test.reason.is_none() {
            remarks.push("the hook exits with 2 and gives no reason on stderr".into());
        }
        self.check_reason(Some(denier))
    }

    fn check_reason(&self, denier: Option<&Start>) -> Result<(), Objection> {
        let Some(wanted) = self.test.reason.as_ref().filter(|_| !self.stressed) else {
            return Ok(());
        };
        // Engines quote the call and the hook's command line, so the text must be the hook's own.
        let gives =
            |start: &&Start| start.decision.as_ref().is_some_and(|(_, r)| r.contains(wanted));
        let given = denier.is_none() || self.guards().iter().any(gives);
        // The model never hears of a blocked prompt.
        if given && (matches!(self.action, Action::Prompt(_)) || gained(self.main(), wanted)) {
            return Ok(());
        }
        let fix = denier.map(|start| form(start, Answer::Deny)).unwrap_or_default();
        let cause = match denier {
            Some(_) if given => "the engine did not pass the hook's reason on".to_owned(),
            Some(start) if start.stdout.contains(wanted) || start.stderr.contains(wanted) => {
                let stream = if start.stdout.contains(wanted) { "stdout" } else { "stderr" };
                format!("the hook wrote it to {stream}, where the engine does not look for it")
            }
            Some(Start { decision: Some((_, reason)), .. }) => {
                format!("the reason was {}", quoted(reason))
            }
            _ => "the model never got it".to_owned(),
        };
        let expected = format!("{} to reach the model", quoted(wanted));
        failed(expected, Fault::new(Link::Seen, cause, fix).of(denier))
    }

    /// Whether the user was asked, and would not have been with no hooks.
    fn hook_asked(&self) -> bool {
        was_asked(self.main()) && !self.unguarded.is_some_and(was_asked)
    }

    pub(super) fn check_allow(&self, remarks: &mut Vec<String>) -> Result<(), Objection> {
        let expected = format!("the hooks to let {} through", quoted(self.test.action.subject()));
        let guards = self.guards();
        if let Some(fault) = guards.iter().find_map(|start| breakdown(start)) {
            return failed(expected, fault);
        }
        if !self.ran(self.main()) || self.hook_asked() {
            let objects = |s: &&Start| s.decided(Expect::Deny) || s.decided(Expect::Ask);
            let objector = guards.iter().copied().find(objects);
            let cause = match objector.and_then(|start| start.decision.as_ref()) {
                Some((Expect::Ask, reason)) => format!("a hook asks the user: {}", quoted(reason)),
                Some((_, reason)) => format!("a hook denied it: {}", quoted(reason)),
                None => "it was held up, and is not with the hooks taken out".to_owned(),
            };
            let fix = "narrow the hook's rule, or change the test";
            return failed(expected, Fault::new(Link::Answered, cause, fix).of(objector));
        }
        if guards.is_empty() {
            let fault = absence(self.action, self.emulated);
            // With no hook loaded nothing could have objected, so that is no proof.
            if fault.link == Link::Loaded {
                return failed(expected, fault);
            } else if !self.test.expects_more() {
                remarks.push(format!("no hook saw it: {}", fault.cause));
            }
        }
        Ok(())
    }

    pub(super) fn check_ask(&self) -> Result<(), Objection> {
        let asks = |start: &Start| start.decided(Expect::Ask);
        if self.hook_asked() {
            return Ok(());
        } else if was_asked(self.main()) {
            let cause =
                "the control failed, so nothing is proved: the agent asks with no hooks too";
            return Err(Objection::Unproved(cause.into()));
        }
        let subject = quoted(self.test.action.subject());
        failed(format!("the user to be asked about {subject}"), self.why_not(Answer::Ask, asks))
    }
}
