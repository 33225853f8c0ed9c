//! What a test forbids its hooks. An absence counts only where a hook had the chance to act.

use super::Lead;
use super::action::{Outcome, Played, broken, key, unknown};
use super::crash::{has_crashed, has_objected};
use super::effects::gain_over_turn;
use super::last_turn::{Subject, has_printed, json_objects};
use crate::contract::{Answer, Event, FileState, HookRun, TwinName, quoted, template};

/// How many lines of one hook's output are looked for in the model's record.
const LINES_TRIED: usize = 100;

impl Played<'_> {
    pub fn unopposed(&self) -> Outcome {
        let expected = format!("no hook to object after {}", self.subject());
        let mut observers = self.turn.observers();
        observers.retain(|run| run.is_on(Event::PostTool) || run.is_on(Event::ToolFailure));
        match observers.into_iter().find(|run| has_objected(run)) {
            Some(run) => {
                self.require_known_result(&expected)?;
                broken(expected, "one did", Lead::Unwanted(Answer::Deny, Some(key(run))))
            }
            None => Ok(()),
        }
    }

    pub fn added_no_context(&self) -> Outcome {
        let expected = "no hook to add to the conversation";
        let (mut runs, events) = match self.turn.subject {
            // As with a text that is wanted, the session's start counts.
            Subject::Prompt => {
                let events = vec![Event::SessionStart, Event::Prompt];
                (self.turn.runs_on(&events), events)
            }
            _ => (self.turn.action_runs(), self.turn.events()),
        };
        runs.retain(|run| !run.is_in_background());
        for run in &runs {
            if has_crashed(run) {
                self.require_known_result(expected)?;
                return broken(expected, "a hook crashed", Lead::Crashed(key(run)));
            }
            if let Some(text) = self.text_added_by(run)? {
                let seen = format!("one added {}", quoted(&text));
                return broken(expected, seen, Lead::Unwanted(Answer::AddContext, Some(key(run))));
            }
        }
        self.require_modelled(expected, false)?;
        self.require_watched(expected, &events)?;
        let mut listed = self.turn.evidence.config.hooks.iter();
        if runs.is_empty() && !listed.any(|hook| events.iter().any(|on| hook.on.contains(on))) {
            return broken(expected, "no hook is listed that could", Lead::Idle);
        }
        match self.turn.requests().is_empty() && self.turn.went_through() {
            true => unknown(expected, "the model was sent nothing"),
            false => Ok(()),
        }
    }

    /// A line of a hook's that the model gets, and does not get with no hooks.
    fn text_added_by(&self, run: &HookRun) -> Result<Option<String>, super::Finding> {
        let others: Vec<_> = self.turn.runs().into_iter().filter(|o| o.key != run.key).collect();
        let is_guard = self.turn.guards().iter().any(|guard| guard.key == run.key);
        let answer = run.said(Answer::AddContext).unwrap_or("");
        // The reason of a deny is no context.
        let output = if is_guard && has_objected(run) { String::new() } else { printed_by(run) };
        let own = output.lines().filter(|line| !others.iter().any(|o| has_printed(o, line.trim())));
        for line in answer.lines().chain(own).map(str::trim).take(LINES_TRIED) {
            let start = &line[..line.floor_char_boundary(200)];
            let gained = if start.is_empty() { 0 } else { gain_over_turn(&self.turn, start) };
            if gained > 0
                && self.twin(TwinName::NoHooks)?.is_none_or(|t| gained > gain_over_turn(&t, start))
            {
                return Ok(Some(start.to_owned()));
            }
        }
        Ok(None)
    }

    /// Ends a check that rests on what hooks printed, if one on these events may have gone unseen.
    fn require_watched(&self, expected: &str, events: &[Event]) -> Outcome {
        let mut unwatched = self.turn.evidence.config.hooks.iter().filter(|hook| hook.unwatched);
        // A plugin's code may listen to anything.
        match unwatched.find(|h| h.event.is_empty() || events.iter().any(|on| h.on.contains(on))) {
            Some(hook) => {
                unknown(expected, format!("the hook at {}:{} is not watched", hook.file, hook.line))
            }
            None => Ok(()),
        }
    }

    pub fn ended(&self) -> Outcome {
        let expected = "the turn to end";
        let runs = self.turn.stop_runs();
        if self.was_sent_on() {
            let sender = runs.iter().copied().find(|run| run.said(Answer::ContinueTurn).is_some());
            if sender.is_none() {
                self.require_modelled(expected, false)?;
            }
            let lead = Lead::Unwanted(Answer::ContinueTurn, sender.map(key));
            return broken(expected, "a stop hook sent the agent on", lead);
        }
        if let Some(run) = runs.iter().find(|run| has_crashed(run)) {
            return broken(expected, "a stop hook crashed", Lead::Crashed(key(run)));
        }
        self.require_modelled(expected, false)?;
        if runs.is_empty() {
            self.require_watched(expected, &[Event::Stop, Event::SubagentStop])?;
            return broken(expected, "no stop hook ran", Lead::Idle);
        }
        Ok(())
    }

    pub fn left_unchanged(&self, path: &str) -> Outcome {
        let expected = format!("no hook to change {}", quoted(path));
        let evidence = self.turn.evidence;
        let before = content(evidence.files_before.get(path), &expected)?;
        let after = content(evidence.files.get(path), &expected)?;
        let mut wanted = before;
        if self.turn.went_through() && (before != after || self.is_target(path)) {
            let twin = self.twin(TwinName::NoHooks)?.map(|twin| twin.evidence);
            wanted = content(twin.and_then(|twin| twin.files.get(path)), &expected)?;
        }
        if after != wanted && wanted != before && !self.is_target(path) {
            return unknown(expected, "the agent changes it with no hooks too");
        } else if after != wanted {
            return broken(expected, "it was changed", Lead::Changed);
        } else if before.is_none() && after.is_none() && !self.is_target(path) {
            return unknown(expected, "there is no such file; put one in place with `files`");
        }
        self.require_modelled(&expected, false)?;
        self.require_finished_hooks(&expected)
    }
}

/// The hash of a file's content, or nothing for no file.
fn content<'a>(
    state: Option<&'a FileState>,
    expected: &str,
) -> Result<Option<&'a str>, super::Finding> {
    match state {
        Some(FileState::Unreadable(cause) | FileState::Hidden(cause)) => {
            unknown(expected, format!("it cannot be read: {cause}")).map(|()| None)
        }
        Some(FileState::Read { sha256, .. }) => Ok(Some(sha256)),
        None => Ok(None),
    }
}

/// All that a hook printed, with the strings of its JSON taken out of their quotes.
fn printed_by(run: &HookRun) -> String {
    let mut texts = Vec::new();
    for output in run.outcome.iter().flat_map(|outcome| [&outcome.stdout, &outcome.stderr]) {
        let objects = json_objects(output);
        let strings = objects.iter().flat_map(template::strings);
        texts.extend(strings.filter(|text| *text != run.event).map(str::to_owned));
        texts.push(output.clone());
    }
    texts.join("\n")
}
