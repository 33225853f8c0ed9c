//! What a test asks of its hooks beyond what becomes of the action.

use super::action::{Outcome, Played, broken, key, unknown};
use super::crash::has_crashed;
use super::last_turn::{LastTurn, Subject, has_printed, json_objects, requests_in, runs_in};
use super::{Finding, Lead, Truth};
use crate::contract::{
    Answer, Entry, Event, Evidence, FileState, HookRun, Moment, Request, TwinName, quoted,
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
        self.missing_text(expected, Answer::AddContext, wanted)
    }

    /// Ends a check on a text that did not arrive.
    fn missing_text(&self, expected: String, answer: Answer, wanted: &str) -> Outcome {
        self.require_modelled(&expected, false)?;
        // A hook that has printed the text has not missed it for lack of the call's output.
        if !self.turn.runs().iter().any(|run| has_printed(run, wanted)) {
            self.require_known_output(&expected)?;
        }
        broken(expected, "none did", Lead::NoText(answer, wanted.to_owned()))
    }

    pub fn showed(&self, wanted: &str) -> Outcome {
        let expected = format!("a hook to show the user {}", quoted(wanted));
        let shown = times_shown(&self.turn, wanted);
        let mut sources = self.turn.runs();
        // The report of a hook's failure may quote its output.
        sources.retain(|run| has_printed(run, wanted) && !has_crashed(run) && !run.is_refused());
        let is_live = !self.turn.evidence.emulated;
        // An agent may show the prompt and the call too.
        if shown > 0
            && (!sources.is_empty() || (is_live && self.turn.has_unwatched_hooks()))
            && self.twin(TwinName::NoHooks)?.is_none_or(|twin| shown > times_shown(&twin, wanted))
        {
            return Ok(());
        }
        if self.turn.evidence.overflowed {
            return unknown(expected, super::OVERFLOW);
        }
        let is_early = |run: &&HookRun| {
            run.is_on(Event::SessionStart)
                && run.said(Answer::AddContext).is_none_or(|text| !text.contains(wanted))
                && run.outcome.iter().any(|outcome| !json_objects(&outcome.stdout).is_empty())
        };
        if is_live && shown == 0 && sources.iter().any(is_early) {
            let seen = "an agent may show a start hook's notice only in its terminal; \
                        try `--surface terminal`";
            return unknown(expected, seen);
        }
        self.missing_text(expected, Answer::Notice, wanted)
    }

    pub fn continued(&self, wanted: &str) -> Outcome {
        let expected = format!("a stop hook to send the agent on with {}", quoted(wanted));
        if let Some(reasons) = self.reasons_on_fired_stop() {
            return match reasons.iter().any(|reason| reason.contains(wanted)) {
                true => Ok(()),
                false => self.missing_text(expected, Answer::ContinueTurn, wanted),
            };
        }
        let has_gained = |(at_stop, last): (&Request, &Request)| {
            last.text.matches(wanted).count() > at_stop.text.matches(wanted).count()
        };
        let Some((_, last)) = self
            .continuations()
            .find(|pair| has_gained(*pair))
            .filter(|_| self.may_be_a_hooks(wanted))
        else {
            return self.missing_text(expected, Answer::ContinueTurn, wanted);
        };
        // An agent with a cap of its own ends the turn though a hook still asks for more.
        let after = self.turn.moments.iter().rev();
        let after =
            after.take_while(|m| !matches!(&m.entry, Entry::Request(r) if std::ptr::eq(r, last)));
        let event = if last.subagent { Event::SubagentStop } else { Event::Stop };
        for moment in after {
            if let Entry::Hook(run) = &moment.entry
                && run.is_on(event)
                && run.said(Answer::ContinueTurn).is_some()
                && !run.is_in_background()
            {
                let seen = "the hook sent the agent on until the agent overruled it";
                return broken("the turn to end", seen, Lead::Endless(key(run)));
            }
        }
        Ok(())
    }

    pub fn was_sent_on(&self) -> bool {
        match self.reasons_on_fired_stop() {
            Some(reasons) => !reasons.is_empty(),
            // An agent also goes on by itself, as when a subagent reports back.
            None => self.continuations().next().is_some() && self.may_be_a_stop_hooks_doing(),
        }
    }

    fn may_be_a_stop_hooks_doing(&self) -> bool {
        let mut outcomes = self.turn.stop_runs().into_iter().flat_map(|run| &run.outcome);
        outcomes.any(|outcome| outcome.exit != Some(0) || !outcome.stdout.trim().is_empty())
            || self.turn.has_unwatched_hooks()
    }

    /// Where the action is itself a stop event: the reasons that its hooks gave for going on.
    fn reasons_on_fired_stop(&self) -> Option<Vec<&str>> {
        let is_stop = self.turn.events().iter().any(|on| on.is_a_stop());
        let runs = self.turn.observers().into_iter();
        (self.turn.subject == Subject::NamedEvent && is_stop)
            .then(|| runs.filter_map(|run| run.said(Answer::ContinueTurn)).collect())
    }

    /// For the agent and for a subagent that went on after the model had stopped: the request at
    /// which it stopped, and the last.
    fn continuations(&self) -> impl Iterator<Item = (&Request, &Request)> {
        [false, true].into_iter().filter_map(|subagent| {
            let requests = self.turn.requests_since_prompt(subagent);
            let at_stop =
                requests.iter().position(|request| !has_calls_after(request, &self.turn))?;
            Some((requests[at_stop], *requests[at_stop + 1..].last()?))
        })
    }

    /// Engines quote a hook's command line, so a text that no hook printed does not count.
    fn may_be_a_hooks(&self, text: &str) -> bool {
        let evidence = self.turn.evidence;
        let unseen = !evidence.emulated && self.turn.has_unwatched_hooks();
        // After an event, the text may be left over from the session's start.
        let runs = match self.turn.subject.is_event() {
            true => self.turn.runs(),
            false => evidence.hook_runs().collect(),
        };
        unseen || runs.iter().any(|run| has_printed(run, text))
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
        self.require_known_output(&expected)?;
        self.require_finished_hooks(&expected)?;
        broken(expected, seen, Lead::NotWritten)
    }

    /// Ends a check on files that a hook in the background may not have got to.
    pub fn require_finished_hooks(&self, expected: &str) -> Outcome {
        let was_cut_short = |run: &HookRun| run.outcome.as_ref().is_none_or(|o| o.exit.is_none());
        if !self.turn.evidence.emulated
            && self.turn.runs().iter().any(|run| run.is_in_background() && was_cut_short(run))
        {
            return unknown(expected, "the session ended before a hook in the background did");
        }
        Ok(())
    }

    pub fn is_target(&self, path: &str) -> bool {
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

/// How often the user saw each line of a text, at least. An agent may show them one by one.
fn times_shown(turn: &LastTurn, text: &str) -> usize {
    let lines = text.lines().filter(|line| !line.trim().is_empty());
    let counts = lines.map(|line| {
        turn.entries().filter(|e| matches!(e, Entry::Notice(shown) if shown.contains(line))).count()
    });
    counts.min().unwrap_or(0)
}

/// Whether the model answered a request with calls.
fn has_calls_after(request: &Request, turn: &LastTurn) -> bool {
    let mut later =
        turn.entries().skip_while(|e| !matches!(e, Entry::Request(r) if std::ptr::eq(r, request)));
    // A subagent's requests may come between the agent's and its reply.
    let mut open = 0;
    later.find_map(|entry| match entry {
        Entry::Request(sent) if !sent.side => {
            open += 1;
            None
        }
        Entry::Reply { calls, .. } => {
            open -= 1;
            (open == 0).then_some(!calls.is_empty())
        }
        _ => None,
    }) == Some(true)
}

/// How much more often the model gets a text at the turn's end than it did ahead of the turn. A
/// subagent's model has had none.
pub(super) fn gain_over_turn(turn: &LastTurn, text: &str) -> usize {
    let times = |sent: &Request| sent.text.matches(text).count();
    let of_subagent = turn.requests_of(true).pop().map_or(0, times);
    let Some(last) = turn.requests_of(false).pop() else { return of_subagent };
    let earlier = requests_in(turn.earlier).into_iter().rfind(|sent| !sent.subagent);
    let is_all_new = turn.subject.is_typed() || repeats_its_start(turn, text);
    let earlier = earlier.filter(|sent| !is_all_new && goes_on(turn, sent, last));
    times(last).saturating_sub(earlier.map_or(0, times)).max(of_subagent)
}

/// Whether a hook gave a resumed session the very output that it gave at the start. An agent may
/// then keep the copy that the conversation has, and add no second.
fn repeats_its_start(turn: &LastTurn, text: &str) -> bool {
    let output = |run: &HookRun| run.outcome.as_ref().map(|o| (o.exit, o.stdout.clone()));
    let earlier = runs_in(turn.earlier);
    turn.subject == Subject::Resume
        && turn.runs_on(&[Event::SessionStart]).into_iter().any(|run| {
            has_printed(run, text) && earlier.iter().any(|first| output(first) == output(run))
        })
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
