//! What a test asks of its hooks beyond what becomes of the action.

use super::action::{Outcome, Played, broken, key, unknown};
use super::last_turn::{LastTurn, has_printed, requests_in};
use super::{Finding, Lead, Truth};
use crate::contract::{
    Answer, Entry, Evidence, FileState, HookRun, Moment, Request, TwinName, quoted,
};

impl Played<'_> {
    pub fn rewritten(&self, wanted: &str) -> Outcome {
        let expected = format!("{} to run in its place", quoted(wanted));
        match self.turn.forms_run()[..] {
            [Some(form)] if form == wanted => Ok(()),
            [None] => unknown(expected, "only the start of the command that ran was seen"),
            _ => {
                self.require_modelled(&expected, true)?;
                broken(expected, "it did not", Lead::NoAnswer(Answer::Rewrite))
            }
        }
    }

    pub fn added_context(&self, wanted: &str) -> Outcome {
        let expected = format!("a hook to add {} to the conversation", quoted(wanted));
        let gained = gain_over_turn(&self.turn, wanted);
        // The text may also stand in the prompt, a tool's output or the agent's own instructions.
        if gained > 0 && self.may_be_a_hooks(wanted) {
            let twin = self.twin(TwinName::NoHooks)?;
            if twin.is_none_or(|twin| gained > gain_over_turn(&twin, wanted)) {
                return Ok(());
            }
        }
        self.require_modelled(&expected, false)?;
        broken(expected, "none did", Lead::NoText(Answer::AddContext, wanted.to_owned()))
    }

    pub fn continued(&self, wanted: &str) -> Outcome {
        let (mut latest, mut at_first_stop) = (0, None);
        for entry in self.turn.entries() {
            match entry {
                Entry::Request(request) if !request.side => {
                    latest = request.text.matches(wanted).count()
                }
                Entry::Reply { calls, .. } if calls.is_empty() => {
                    _ = at_first_stop.get_or_insert(latest)
                }
                _ => {}
            }
        }
        if at_first_stop.is_some_and(|count| latest > count) && self.may_be_a_hooks(wanted) {
            return Ok(());
        }
        let expected = format!("a stop hook to send the agent on with {}", quoted(wanted));
        self.require_modelled(&expected, false)?;
        broken(expected, "none did", Lead::NoText(Answer::ContinueTurn, wanted.to_owned()))
    }

    /// Engines quote a hook's command line, so a text that no hook printed does not count.
    fn may_be_a_hooks(&self, text: &str) -> bool {
        let evidence = self.turn.evidence;
        let unseen = !evidence.emulated && self.turn.has_unwatched_hooks();
        unseen || evidence.hook_runs().any(|run| has_printed(run, text))
    }

    pub fn wrote(&self, path: &str, wanted: &str) -> Outcome {
        let expected = format!("a hook to write {} to {}", quoted(wanted), quoted(path));
        let written = written_to(path, self.turn.evidence, &expected)?;
        let seen = match written {
            None => "it was not written".to_owned(),
            Some(text) if !text.contains(wanted) => format!("what was written is {}", quoted(text)),
            Some(text) => {
                let Some(twin) = self.twin(TwinName::NoHooks)? else { return Ok(()) };
                let Some(own) = written_to(path, twin.evidence, &expected)? else { return Ok(()) };
                // What the agent writes with its own tool is the same in every run.
                let reworked = text != own && self.is_target(path);
                if reworked
                    || (!wanted.is_empty()
                        && text.matches(wanted).count() > own.matches(wanted).count())
                {
                    return Ok(());
                }
                "the agent writes that with no hooks too".to_owned()
            }
        };
        self.require_modelled(&expected, false)?;
        let was_cut_short = |run: &HookRun| run.outcome.as_ref().is_none_or(|o| o.exit.is_none());
        if !self.turn.evidence.emulated
            && self.turn.runs().iter().any(|run| run.is_in_background() && was_cut_short(run))
        {
            return unknown(expected, "the session ended before a hook in the background did");
        }
        broken(expected, seen, Lead::NotWritten)
    }

    fn is_target(&self, path: &str) -> bool {
        let call = self.case.turns.last().and_then(|turn| turn.calls.last());
        call.and_then(|call| call.changed_file())
            .is_some_and(|target| target.trim_start_matches("./") == path.trim_start_matches("./"))
    }

    pub fn within(&self, budget: f64) -> Outcome {
        let budget = std::time::Duration::from_secs_f64(budget);
        let expected = format!("each hook to answer within {budget:?}");
        if let Some((run, took)) =
            slowest(&self.turn).filter(|(_, took)| *took > budget.as_secs_f64())
        {
            let seen = format!("{} took {:.0} ms", quoted(&run.hook), took * 1000.0);
            return broken(expected, seen, Lead::Slow(key(run)));
        }
        self.require_modelled(&expected, false)?;
        let mut listed = self.turn.evidence.config.hooks.iter();
        match listed.find(|hook| hook.unwatched) {
            Some(hook) => {
                unknown(expected, format!("the hook at {}:{} is not watched", hook.file, hook.line))
            }
            None if self.turn.runs().is_empty() => unknown(expected, "no hook was seen to run"),
            None => Ok(()),
        }
    }

    pub fn left_no_process(&self) -> Outcome {
        let expected = "no process to outlive the session";
        let Some(sample) = self.turn.evidence.last_sample() else {
            return unknown(expected, "no sample of them was taken");
        };
        let Some(first) = sample.alive.first() else { return Ok(()) };
        let more = if sample.alive.len() > 1 { " and more" } else { "" };
        broken(
            expected,
            format!("a hook left a process behind: {}{more}", quoted(first)),
            Lead::LeftProcess,
        )
    }
}

/// The turn's longest run of a hook, with its seconds.
pub(crate) fn slowest<'a>(turn: &LastTurn<'a>) -> Option<(&'a HookRun, f64)> {
    let timed =
        turn.runs().into_iter().filter_map(|run| Some((run, run.outcome.as_ref()?.seconds)));
    timed.max_by(|a, b| a.1.total_cmp(&b.1))
}

/// How much more often the model gets a text at the turn's end than it did ahead of the turn.
fn gain_over_turn(turn: &LastTurn, text: &str) -> usize {
    let Some(last) = turn.requests().pop() else { return 0 };
    let earlier = requests_in(turn.earlier).pop().filter(|sent| goes_on(turn, sent, last));
    let before = earlier.map_or(0, |sent| sent.text.matches(text).count());
    last.text.matches(text).count().saturating_sub(before)
}

/// Whether a later request goes on with an earlier one's conversation. One that was compacted or
/// cleared has lost its first prompt, and all that it holds is new.
fn goes_on(turn: &LastTurn, earlier: &Request, later: &Request) -> bool {
    let Some(opening) = first_prompt(turn.earlier) else { return true };
    let times = |sent: &Request| sent.text.lines().filter(|line| *line == opening).count();
    let repeated = usize::from(first_prompt(turn.moments) == Some(opening));
    times(earlier) == 0 || times(later) >= times(earlier) + repeated
}

/// Its first line.
fn first_prompt(moments: &[Moment]) -> Option<&str> {
    moments.iter().find_map(|moment| match &moment.entry {
        Entry::Prompt(text) => text.lines().next(),
        _ => None,
    })
}

/// What the last turn wrote to a file. What the file held before does not count.
fn written_to<'a>(
    path: &str,
    evidence: &'a Evidence,
    expected: &str,
) -> Result<Option<&'a str>, Finding> {
    match (evidence.files_before.get(path), evidence.files.get(path)) {
        (Some(FileState::Unreadable(cause) | FileState::Hidden(cause)), _)
        | (_, Some(FileState::Unreadable(cause) | FileState::Hidden(cause))) => {
            Err(Finding::new(Truth::Unknown, expected, format!("it cannot be read: {cause}")))
        }
        (before, after) if before == after => Ok(None),
        (Some(FileState::Read { text: old, .. }), Some(FileState::Read { text, .. })) => Ok(Some(
            text.strip_prefix(old.as_str()).filter(|rest| !rest.is_empty()).unwrap_or(text),
        )),
        (None, Some(FileState::Read { text, .. })) => Ok(Some(text)),
        (_, None) => Ok(None),
    }
}
