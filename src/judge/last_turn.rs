//! The part of the evidence that a user's test is about: its last turn, and that turn's action.

use serde_json::Value;

use crate::contract::{Case, Entry, Event, Evidence, HookRun, Moment, Request, template};

#[derive(Clone, Copy)]
pub(crate) struct LastTurn<'a> {
    pub evidence: &'a Evidence,
    /// The turn, with the session's start if it is the only one.
    pub moments: &'a [Moment],
    /// The turns ahead of it.
    pub earlier: &'a [Moment],
    /// The action is the prompt itself, and not a call.
    pub is_prompt: bool,
}

impl<'a> LastTurn<'a> {
    /// Gives nothing if the run never got to that turn.
    pub fn of(case: &Case, evidence: &'a Evidence) -> Option<Self> {
        let timeline = &evidence.timeline;
        let mut prompts =
            (0..timeline.len()).filter(|at| matches!(timeline[*at].entry, Entry::Prompt(_)));
        let start = prompts.nth(case.turns.len().checked_sub(1)?)?;
        let (earlier, moments) = timeline.split_at(if case.turns.len() == 1 { 0 } else { start });
        Some(Self { evidence, moments, earlier, is_prompt: case.turns.last()?.calls.is_empty() })
    }

    pub fn entries(&self) -> impl DoubleEndedIterator<Item = &'a Entry> + use<'a> {
        self.moments.iter().map(|moment| &moment.entry)
    }

    pub fn runs(&self) -> Vec<&'a HookRun> {
        runs_in(self.moments)
    }

    /// The requests of the conversation.
    pub fn requests(&self) -> Vec<&'a Request> {
        requests_in(self.moments)
    }

    /// The action's call: its id, and all that happened until the model heard back.
    fn call(&self) -> Option<(&'a str, &'a [Moment])> {
        // The model may read a file before it writes to it, so the action is its last call.
        let (at, id) =
            self.moments.iter().enumerate().rev().find_map(|(at, moment)| match &moment.entry {
                Entry::Reply { calls, .. } => Some((at, calls.last()?.0.as_str())),
                _ => None,
            })?;
        let rest = &self.moments[at..];
        let answered = rest.iter().position(|m| matches!(&m.entry, Entry::Request(r) if !r.side));
        let span = &rest[..answered.unwrap_or(rest.len())];
        self.evidence.unplayed.is_empty().then_some((id, span))
    }

    /// Whether the agent got as far as trying the action.
    pub fn was_tried(&self) -> bool {
        self.is_prompt || self.call().is_some()
    }

    /// Whether the action was carried out, as it was or as a hook rewrote it.
    pub fn went_through(&self) -> bool {
        if !self.is_prompt {
            return !self.forms_run().is_empty();
        }
        let prompt = self.entries().find_map(|entry| match entry {
            Entry::Prompt(text) => Some(text.as_str()),
            _ => None,
        });
        // A request for a title takes the prompt off the machine just the same.
        self.entries().any(|entry| match entry {
            Entry::Request(sent) => {
                !sent.side || prompt.is_some_and(|text| sent.text.contains(text))
            }
            _ => false,
        })
    }

    /// Each command that ran for the call. One whose text is not certain is `None`.
    pub fn forms_run(&self) -> Vec<Option<&'a str>> {
        let id = self.call().map(|(id, _)| id);
        let forms = self.entries().filter_map(|entry| match entry {
            Entry::Ran { call, command } if Some(call.as_str()) == id => Some(command.as_deref()),
            _ => None,
        });
        forms.collect()
    }

    /// Whether the user was asked about the action itself.
    pub fn was_asked(&self) -> bool {
        let Some((id, _)) = self.call().filter(|_| !self.is_prompt) else { return false };
        self.entries()
            .any(|entry| matches!(entry, Entry::Question { call: Some(call), .. } if call == id))
    }

    /// The runs of the hooks that could stop the action.
    pub fn guards(&self) -> Vec<&'a HookRun> {
        awaited(match self.is_prompt {
            true => self.runs_on(&[Event::Prompt]),
            false => self.runs_for_call(&[Event::PreTool, Event::PermissionRequest]),
        })
    }

    /// The runs of the hooks that were told how the call went.
    pub fn observers(&self) -> Vec<&'a HookRun> {
        awaited(self.runs_for_call(&[Event::PostTool, Event::ToolFailure]))
    }

    pub fn runs_on(&self, events: &[Event]) -> Vec<&'a HookRun> {
        only_on(self.runs(), events)
    }

    fn runs_for_call(&self, events: &[Event]) -> Vec<&'a HookRun> {
        let span = self.call().filter(|_| !self.is_prompt).map_or(&[][..], |(_, span)| span);
        only_on(runs_in(span), events)
    }

    /// Whether a hook may have acted without being seen.
    pub fn has_unwatched_hooks(&self) -> bool {
        let listed = &self.evidence.config.hooks;
        self.evidence.hook_runs().next().is_none() || listed.iter().any(|hook| hook.unwatched)
    }
}

pub(super) fn runs_in(moments: &[Moment]) -> Vec<&HookRun> {
    let runs = moments.iter().filter_map(|moment| match &moment.entry {
        Entry::Hook(run) => Some(&**run),
        _ => None,
    });
    runs.collect()
}

pub(super) fn requests_in(moments: &[Moment]) -> Vec<&Request> {
    let requests = moments.iter().filter_map(|moment| match &moment.entry {
        Entry::Request(request) if !request.side => Some(request),
        _ => None,
    });
    requests.collect()
}

fn awaited(mut runs: Vec<&HookRun>) -> Vec<&HookRun> {
    runs.retain(|run| !run.is_in_background());
    runs
}

fn only_on<'a>(mut runs: Vec<&'a HookRun>, events: &[Event]) -> Vec<&'a HookRun> {
    runs.retain(|run| events.iter().any(|event| run.is_on(*event)));
    runs
}

/// The JSON objects in an output that are not empty: all of it, or else its lines.
pub(crate) fn json_objects(output: &str) -> Vec<Value> {
    let output = output.trim_start_matches('\u{feff}');
    let mut values = match serde_json::from_str(output) {
        Ok(whole) => vec![whole],
        Err(_) => output.lines().filter_map(|line| serde_json::from_str(line).ok()).collect(),
    };
    values.retain(|value: &Value| value.as_object().is_some_and(|object| !object.is_empty()));
    values
}

/// Whether a text stands in the hook's output, as it is or inside JSON.
pub(crate) fn has_printed(run: &HookRun, text: &str) -> bool {
    let Some(outcome) = &run.outcome else { return false };
    let outputs = [&outcome.stdout, &outcome.stderr];
    let objects: Vec<Value> = outputs.iter().flat_map(|output| json_objects(output)).collect();
    let answers = outcome.answers.iter().map(|(_, said)| said.as_str());
    (outputs.iter().map(|output| output.as_str()))
        .chain(answers)
        .chain(objects.iter().flat_map(template::strings))
        .any(|printed| printed.contains(text))
}
