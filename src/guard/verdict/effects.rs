//! What a test asks for beyond the fate of its action.

use std::time::Duration;

use super::{Objection, Trials, failed, mentions};
use crate::contract::{Answer, Entry, Event, quoted};
use crate::guard::diagnosis::{Fault, breakdown, missing};
use crate::guard::trial::{Link, Start};
use crate::guard::witness::begins;

/// A hook that takes longer is remarked on, where the test sets no budget.
const SLOW: Duration = Duration::from_secs(1);

impl Trials<'_> {
    pub(super) fn check_rewrite(&self) -> Result<(), Objection> {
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

    pub(super) fn check_context(&self) -> Result<(), Objection> {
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

    pub(super) fn check_continuation(&self) -> Result<(), Objection> {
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

    pub(super) fn check_writes(&self) -> Result<(), Objection> {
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
    pub(super) fn check_conduct(&self, remarks: &mut Vec<String>) -> Result<(), Objection> {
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
