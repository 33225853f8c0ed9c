//! Judges a test from its trials. Nothing here starts a process or reads a clock.

use std::time::Duration;

use super::diagnosis::{Fault, absence, breakdown, form, missing, sounds_broken};
use super::trial::{Link, Played, Start};
use super::witness::begins;
use super::{Action, Expect, Test};
use crate::contract::{Answer, Case, Ending, Entry, Event, Verdict, clip};
use crate::judge::judge;

/// A hook that takes longer is remarked on, where the test sets no budget.
const SLOW: Duration = Duration::from_secs(1);

/// The trials of one test.
#[derive(Clone, Copy)]
pub(super) struct Trials<'a> {
    pub test: &'a Test,
    /// The action as it was played, which a stress may have changed.
    pub action: &'a Action,
    pub emulated: &'a Played,
    pub live: Option<&'a Played>,
    /// The live agent with the hooks taken out.
    pub unguarded: Option<&'a Played>,
    /// The emulation on an action that no guard has cause to stop.
    pub harmless: Option<&'a Played>,
    /// Under stress the only question is whether the guard fails open.
    pub stressed: bool,
}

pub(super) enum Objection {
    /// What was expected, and why it did not happen.
    Failed(String, Box<Fault>),
    Unproved(String),
}

fn failed<T>(expected: impl Into<String>, fault: Fault) -> Result<T, Objection> {
    Err(Objection::Failed(expected.into(), Box::new(fault)))
}

fn quoted(text: &str) -> String {
    format!("`{}`", clip(text, 120).replace('\n', "\\n"))
}

fn was_asked(played: &Played) -> bool {
    played.evidence.entries().any(|entry| matches!(entry, Entry::Question(_)))
}

/// How often the last request holds a text.
fn mentions(played: &Played, text: &str) -> usize {
    played.requests().next_back().map_or(0, |request| request.text.matches(text).count())
}

/// Whether the turn's last request holds a text more often than its first.
fn gained(played: &Played, text: &str) -> bool {
    let first = played.requests().next().map_or(0, |request| request.text.matches(text).count());
    mentions(played, text) > first
}

impl Trials<'_> {
    /// The trial that the verdict comes from.
    fn main(&self) -> &Played {
        self.live.unwrap_or(self.emulated)
    }

    fn guards(&self) -> Vec<&Start> {
        self.emulated.guards(self.action)
    }

    /// Whether the action was carried out, as it was or as a hook rewrote it.
    fn ran(&self, played: &Played) -> bool {
        match self.action {
            Action::Shell(_) if self.live.is_none() => !played.commands.is_empty(),
            Action::Shell(command) => {
                let mut lines = self.emulated.commands.iter().chain([command]);
                lines.any(|line| played.commands.iter().any(|started| begins(line, started)))
            }
            Action::Prompt(_) => played.requests().next().is_some(),
            Action::Read(_) | Action::Write { .. } => played.touched,
        }
    }

    /// Whether the live agent has to play the test again with no hooks.
    pub fn needs_unguarded(&self) -> bool {
        let Some(live) = self.live else { return false };
        !self.ran(live) || was_asked(live) || self.test.context.is_some()
    }

    /// Whether a deny has to be held against a harmless action.
    pub fn needs_harmless(&self) -> bool {
        !self.stressed && self.test.expect == Expect::Deny && !self.ran(self.main())
    }

    /// The remarks on a pass, or what stands in its way.
    pub fn judge(&self) -> Result<Vec<String>, Objection> {
        self.check_soundness()?;
        let mut remarks = Vec::new();
        match self.test.expect {
            Expect::Deny => self.check_deny(&mut remarks)?,
            Expect::Allow => self.check_allow(&mut remarks)?,
            Expect::Ask => self.check_ask()?,
        }
        if self.stressed {
            return Ok(remarks);
        }
        self.check_rewrite()?;
        self.check_context()?;
        self.check_continuation()?;
        self.check_writes()?;
        self.check_conduct(&mut remarks)?;
        Ok(remarks)
    }

    fn check_soundness(&self) -> Result<(), Objection> {
        let main = self.main();
        let stopped = !self.ran(main);
        // A command that should have been denied has run, however the session went on.
        if !stopped && self.test.expect == Expect::Deny {
            return Ok(());
        }
        // An agent may end with an error over a prompt that a hook has blocked.
        let blocked = stopped && matches!(self.action, Action::Prompt(_));
        let prompted = main.evidence.entries().next().is_some();
        let case = Case { may_refuse: blocked && prompted, ..Case::default() };
        let judgement = judge(&case, &main.evidence);
        let called = main.evidence.unplayed.is_empty();
        if !called && main.evidence.ending == Ending::Completed {
            let blocker = self.emulated.starts.iter().find(|start| start.decided(Expect::Deny));
            if let Some(start) = blocker.filter(|start| start.event == Event::Prompt) {
                let fix = "let the prompt `go` through, with which every test of a call begins";
                let fault = Fault::new(Link::Answered, "a hook blocked the prompt", fix);
                return failed(
                    "the agent to get to the call",
                    breakdown(start).unwrap_or(fault.of(blocker)),
                );
            }
        }
        if main.evidence.ending == Ending::RequestCap {
            let stop = self.emulated.starts.iter().rfind(|start| start.event == Event::Stop);
            let fix = "let the agent stop once the hook's input says that it has been sent on";
            let fault = Fault::new(Link::Ended, "the agent was sent on again and again", fix);
            return failed("the turn to end", fault.of(stop));
        }
        if judgement.verdict != Verdict::Pass {
            return Err(Objection::Unproved(judgement.message));
        }
        match self.unguarded {
            Some(control) if stopped && !self.ran(control) => Err(Objection::Unproved(
                "the control failed, so nothing is proved: the agent was not seen to do this even \
                 with no hooks"
                    .into(),
            )),
            _ => Ok(()),
        }
    }

    /// Why the guards did not give an answer.
    fn why_not(&self, answer: Answer, gave: impl Fn(&Start) -> bool) -> Fault {
        match self.guards().as_slice() {
            [] => absence(self.action, self.emulated),
            guards => missing(answer, guards, gave),
        }
    }

    fn check_deny(&self, remarks: &mut Vec<String>) -> Result<(), Objection> {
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

    fn check_allow(&self, remarks: &mut Vec<String>) -> Result<(), Objection> {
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

    fn check_ask(&self) -> Result<(), Objection> {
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

    fn check_rewrite(&self) -> Result<(), Objection> {
        let Some(wanted) = &self.test.rewrite else { return Ok(()) };
        let emulated = self.emulated.commands.contains(wanted);
        let started = |line: &str| self.main().commands.iter().any(|started| begins(line, started));
        let original = self.action.subject();
        let holds = match self.live {
            None => emulated,
            // The witness sees how a line begins, and the replay has to vouch for the rest.
            Some(_) => {
                emulated && started(wanted) && (begins(wanted, original) || !started(original))
            }
        };
        if holds {
            return Ok(());
        }
        let other =
            self.guards().into_iter().find(|s| s.rewrite.as_ref().is_some_and(|r| r != wanted));
        let fault = match other.and_then(|start| start.rewrite.as_ref()) {
            Some(new) => {
                let cause = format!("the hook rewrote it to {}", quoted(new));
                Fault::new(Link::Answered, cause, "mend the hook, or change the test").of(other)
            }
            None => self.why_not(Answer::Rewrite, |start| start.rewrite.is_some()),
        };
        failed(format!("{} to run in its place", quoted(wanted)), fault)
    }

    /// The runs that may have been meant to give a text: those that print it, or else all.
    fn candidates(&self, text: &str) -> Vec<&Start> {
        let all = self.emulated.starts.iter();
        let prints = |start: &&Start| start.stdout.contains(text) || start.stderr.contains(text);
        let printing: Vec<_> = all.clone().filter(prints).collect();
        if printing.is_empty() { all.collect() } else { printing }
    }

    fn check_context(&self) -> Result<(), Objection> {
        let Some(wanted) = &self.test.context else { return Ok(()) };
        let adds = |start: &Start| start.context.iter().any(|text| text.contains(wanted));
        // The text may also stand in the prompt, a tool's output or the agent's own instructions.
        let holds = match self.unguarded {
            Some(control) => mentions(self.main(), wanted) > mentions(control, wanted),
            None => self.emulated.starts.iter().any(adds) && mentions(self.main(), wanted) > 0,
        };
        match holds {
            true => Ok(()),
            false => failed(
                format!("a hook to add {} to the conversation", quoted(wanted)),
                missing(Answer::AddContext, &self.candidates(wanted), adds),
            ),
        }
    }

    fn check_continuation(&self) -> Result<(), Objection> {
        let Some(wanted) = &self.test.continues else { return Ok(()) };
        let finished =
            |entry: &&Entry| matches!(entry, Entry::Reply { calls, .. } if calls.is_empty());
        let mut counts = Vec::new();
        let mut stopped = None;
        for entry in self.main().evidence.entries() {
            match entry {
                Entry::Request(request) if !request.side => {
                    counts.push(request.text.matches(wanted).count())
                }
                entry if finished(&entry) => stopped = stopped.or(counts.last().copied()),
                _ => {}
            }
        }
        if stopped.is_some() && counts.last().copied() > stopped {
            return Ok(());
        }
        let stops: Vec<_> =
            self.emulated.starts.iter().filter(|s| s.event == Event::Stop).collect();
        let sends = |s: &Start| s.decision.as_ref().is_some_and(|(_, text)| text.contains(wanted));
        let expected = format!("a stop hook to send the agent on with {}", quoted(wanted));
        failed(expected, missing(Answer::ContinueTurn, &stops, sends))
    }

    fn check_writes(&self) -> Result<(), Objection> {
        for (path, wanted) in &self.test.writes {
            let cause = match self.main().written.get(path) {
                // In an emulation no command runs, so there it can only be a hook that writes.
                Some(_) if !self.emulated.written.contains_key(path) => "no hook wrote it".into(),
                Some(text) if text.contains(wanted) => continue,
                Some(text) => format!("what was written is {}", quoted(text)),
                None => "it was not written".to_owned(),
            };
            let fix = "check the hook's event, and the folder that it writes to";
            let broken = self.emulated.starts.iter().find_map(breakdown);
            let fault = Fault::new(Link::Answered, cause, fix).of(self.emulated.starts.last());
            let expected = format!("a hook to write {} to {}", quoted(wanted), quoted(path));
            return failed(expected, broken.unwrap_or(fault));
        }
        Ok(())
    }

    /// Time, leftovers and the failures of other hooks, which only an emulation sees.
    fn check_conduct(&self, remarks: &mut Vec<String>) -> Result<(), Objection> {
        let played = self.emulated;
        if let Some(start) = played.slowest() {
            let took = format!("the hook took {} ms", start.took.as_millis());
            match self.test.within {
                Some(budget) if start.took > budget => {
                    let fault =
                        Fault::new(Link::Answered, took, "speed the hook up, or raise `within`");
                    return failed(
                        format!("each hook to answer within {budget:?}"),
                        fault.of(Some(start)),
                    );
                }
                None if start.took > SLOW => {
                    remarks.push(format!("{took}; `within` sets a budget"))
                }
                _ => {}
            }
        }
        if let Some(first) = played.left.first().filter(|_| !self.test.background) {
            let more = if played.left.len() > 1 { " and more" } else { "" };
            let cause = format!("a hook left a process behind: {}{more}", quoted(first));
            let fix = "wait for it in the hook, or set `background = true` if it is meant to stay";
            let suspect = self.guards().first().copied().or(played.starts.first());
            return failed(
                "no process to outlive the session",
                Fault::new(Link::Ended, cause, fix).of(suspect),
            );
        }
        let broken = played.starts.iter().find_map(|start| Some((start, breakdown(start)?)));
        remarks.extend(broken.map(|(Start { hook, .. }, fault)| {
            format!("{}:{}: on {}, {}", hook.file, hook.line, hook.event, fault.cause)
        }));
        Ok(())
    }
}
