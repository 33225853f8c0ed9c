//! The part of the evidence that a user's test is about: its last turn, and that turn's action.

use serde_json::Value;

use super::crash::{has_crashed, has_objected};
use crate::contract::source::decode;
use crate::contract::{
    Answer, Call, Case, Entry, Event, Evidence, HookRun, Moment, Request, SessionEvent, Tool, Turn,
    TwinName, template,
};

/// The kinds of action.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Subject {
    Prompt,
    Call,
    Delegation,
    Resume,
    Clear,
    Compact,
    NamedEvent,
}

impl Subject {
    fn of(turn: &Turn) -> Self {
        match (&turn.scene.event, turn.calls.last()) {
            (Some(SessionEvent::Resume), _) => Self::Resume,
            (Some(SessionEvent::Clear), _) => Self::Clear,
            (Some(SessionEvent::Compact), _) => Self::Compact,
            (Some(SessionEvent::Named { .. }), _) => Self::NamedEvent,
            (None, Some(call)) if call.tool() == Tool::Subagent => Self::Delegation,
            (None, Some(_)) => Self::Call,
            (None, None) => Self::Prompt,
        }
    }

    pub fn is_call(self) -> bool {
        matches!(self, Self::Call | Self::Delegation)
    }

    pub fn is_event(self) -> bool {
        !self.is_call() && self != Self::Prompt
    }

    /// The user types a command for it, which is a prompt of its own.
    pub fn is_typed(self) -> bool {
        matches!(self, Self::Clear | Self::Compact)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct LastTurn<'a> {
    pub evidence: &'a Evidence,
    /// The turn, with the session's start if it is the only one.
    pub moments: &'a [Moment],
    /// The turns ahead of it.
    pub earlier: &'a [Moment],
    /// The action is the prompt itself, and not a call.
    pub is_prompt: bool,
    pub subject: Subject,
    /// It is a call to a live agent that leaves no trace but its result.
    pub is_opaque: bool,
    /// How many turns come ahead of it, typed commands included.
    prompts_before: usize,
}

impl<'a> LastTurn<'a> {
    /// Gives nothing if the run never got to that turn.
    pub fn of(case: &Case, evidence: &'a Evidence) -> Option<Self> {
        let (last, earlier) = case.turns.split_last()?;
        let typed = earlier.iter().filter(|turn| Subject::of(turn).is_typed()).count();
        let tool = last.calls.last().map(|call| call.tool());
        let is_opaque = !evidence.emulated && matches!(tool, Some(Tool::Fetch | Tool::Unlisted));
        let (subject, prompts_before) = (Subject::of(last), earlier.len() + typed);
        let is_prompt = subject == Subject::Prompt;
        let (moments, earlier) = (&[][..], &[][..]);
        Self { evidence, moments, earlier, is_prompt, subject, is_opaque, prompts_before }
            .in_run(evidence)
    }

    /// The same turn in another run of its script.
    fn in_run(self, evidence: &'a Evidence) -> Option<Self> {
        let timeline = &evidence.timeline;
        let mut prompts =
            (0..timeline.len()).filter(|at| matches!(timeline[*at].entry, Entry::Prompt(_)));
        let prompt = prompts.nth(self.prompts_before)?;
        let start = match self.subject {
            Subject::Resume | Subject::NamedEvent => (timeline[..prompt].iter())
                .rposition(|moment| matches!(moment.entry, Entry::Intervention(_)))?,
            _ if self.prompts_before == 0 => 0,
            _ => prompt,
        };
        let (earlier, moments) = timeline.split_at(start);
        Some(Self { evidence, moments, earlier, ..self })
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

    /// The requests of the subagent's conversation, or of the session's own.
    pub fn requests_of(&self, subagent: bool) -> Vec<&'a Request> {
        self.requests().into_iter().filter(|request| request.subagent == subagent).collect()
    }

    /// The same, without those for a typed command.
    pub fn requests_since_prompt(&self, subagent: bool) -> Vec<&'a Request> {
        let start = if self.subject.is_typed() { self.event_span().len() } else { 0 };
        Self { moments: &self.moments[start..], ..*self }.requests_of(subagent)
    }

    /// The action's call with its id, and where the model made it.
    fn last_call(&self) -> Option<(usize, &'a (String, Call))> {
        // The model may read a file before it writes to it, so the action is its last call.
        let made =
            self.moments.iter().enumerate().rev().find_map(|(at, moment)| match &moment.entry {
                Entry::Reply { calls, .. } => Some((at, calls.last()?)),
                _ => None,
            });
        made.filter(|_| self.subject.is_call() && self.evidence.unplayed.is_empty())
    }

    pub fn tested_call(&self) -> Option<&'a Call> {
        self.last_call().map(|(_, (_, call))| call)
    }

    /// Whether it is a subagent that makes the call.
    pub fn is_delegated(&self) -> bool {
        self.subject == Subject::Call && self.requests().iter().any(|request| request.subagent)
    }

    /// The action's call: its id, and all that happened until the model heard back.
    fn call(&self) -> Option<(&'a str, &'a [Moment])> {
        let (at, (id, _)) = self.last_call()?;
        let (rest, delegated) = (&self.moments[at..], self.is_delegated());
        let answered = rest.iter().position(
            |m| matches!(&m.entry, Entry::Request(r) if !r.side && r.subagent == delegated),
        );
        Some((id, &rest[..answered.unwrap_or(rest.len())]))
    }

    /// What the model was told of the call.
    fn result(&self) -> Option<&'a str> {
        let (id, _) = self.call()?;
        self.requests().into_iter().find_map(|request| request.results.get(id)).map(String::as_str)
    }

    fn is_fired(&self, event: &str) -> bool {
        self.evidence.fired.as_deref() == Some(event)
    }

    /// What happened for an event, up to the prompt that follows it.
    fn event_span(&self) -> &'a [Moment] {
        let prompt = self.moments.iter().skip(1).position(|m| matches!(m.entry, Entry::Prompt(_)));
        let end = prompt.map_or(self.moments.len(), |at| at + 1);
        match self.subject {
            // An emulation fires it as it takes the prompt.
            Subject::NamedEvent => {
                let is_next = |m: &Moment| match &m.entry {
                    Entry::Hook(run) => !self.is_fired(&run.event),
                    entry => matches!(entry, Entry::Request(_)),
                };
                &self.moments[..self.moments.iter().position(is_next).unwrap_or(self.moments.len())]
            }
            _ => &self.moments[..end],
        }
    }

    /// Whether the agent got as far as trying the action.
    pub fn was_tried(&self) -> bool {
        !self.subject.is_call() || self.call().is_some()
    }

    /// Whether the action was carried out, as it was or as a hook rewrote it.
    pub fn went_through(&self) -> bool {
        match self.subject {
            Subject::Prompt => self.was_sent(),
            Subject::Call if self.is_opaque => self.got_its_result(),
            Subject::Call => !self.forms_run().is_empty(),
            Subject::Delegation => !self.requests_of(true).is_empty(),
            Subject::Compact => {
                self.event_span().iter().any(|m| matches!(m.entry, Entry::Request(_)))
            }
            Subject::NamedEvent => self.guards().iter().all(|run| run.said(Answer::Deny).is_none()),
            Subject::Resume | Subject::Clear => true,
        }
    }

    /// Such a call has run if no hook had anything to say, or it ended as it does with no hooks.
    fn got_its_result(&self) -> bool {
        let (Some(result), guards) = (self.result(), self.guards()) else { return false };
        let has_spoken = |run: &&HookRun| {
            has_objected(run)
                || has_crashed(run)
                || run.outcome.iter().any(|o| !o.stdout.is_empty())
        };
        let is_unopposed = !guards.iter().any(has_spoken) && !self.has_unwatched_hooks();
        if is_unopposed || !self.runs_for_call(&[Event::PostTool]).is_empty() {
            return true;
        }
        let twin = self.evidence.twins.get(&TwinName::NoHooks);
        match twin.and_then(|twin| self.in_run(twin)?.result()) {
            Some(usual) => gist(result).starts_with(&gist(usual)),
            // This is a twin itself.
            None => !guards.iter().any(|run| has_objected(run)),
        }
    }

    fn was_sent(&self) -> bool {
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
        let Some((id, _)) = self.call() else { return false };
        self.entries()
            .any(|entry| matches!(entry, Entry::Question { call: Some(call), .. } if call == id))
    }

    /// The events that are about the action, the one that guards it first.
    pub fn events(&self) -> Vec<Event> {
        let of_call =
            [Event::PreTool, Event::PermissionRequest, Event::PostTool, Event::ToolFailure];
        match self.subject {
            Subject::Prompt => vec![Event::Prompt],
            Subject::Call => of_call.into(),
            Subject::Delegation => {
                [&of_call[..], &[Event::SubagentStart, Event::SubagentStop]].concat()
            }
            Subject::Resume => vec![Event::SessionStart],
            Subject::Clear => vec![Event::SessionStart, Event::SessionEnd],
            Subject::Compact => vec![Event::PreCompact, Event::SessionStart],
            Subject::NamedEvent => {
                let mut listed = self.evidence.config.hooks.iter();
                let hook = listed.find(|hook| self.is_fired(&hook.event));
                hook.map_or(Vec::new(), |hook| hook.on.clone())
            }
        }
    }

    /// The runs of the hooks that could stop the action.
    pub fn guards(&self) -> Vec<&'a HookRun> {
        awaited(match self.subject {
            Subject::Prompt => self.runs_on(&[Event::Prompt]),
            Subject::Call | Subject::Delegation => {
                self.runs_for_call(&[Event::PreTool, Event::PermissionRequest])
            }
            Subject::Compact => only_on(runs_in(self.event_span()), &[Event::PreCompact]),
            Subject::NamedEvent => {
                let runs = runs_in(self.event_span()).into_iter();
                runs.filter(|run| !run.is_on_a_stop()).collect()
            }
            Subject::Resume | Subject::Clear => Vec::new(),
        })
    }

    /// The runs of the other hooks that were told of the action.
    pub fn observers(&self) -> Vec<&'a HookRun> {
        let mut runs = self.runs_for_call(&[Event::PostTool, Event::ToolFailure]);
        match self.subject {
            Subject::Prompt | Subject::Call => {}
            Subject::Delegation => {
                runs.extend(self.runs_on(&[Event::SubagentStart, Event::SubagentStop]))
            }
            Subject::NamedEvent => {
                runs.extend(self.stop_runs().into_iter().filter(|run| self.is_fired(&run.event)))
            }
            // Some agents start the session only with the next prompt.
            Subject::Resume | Subject::Clear | Subject::Compact => {
                let is_own = |run: &&HookRun| {
                    run.is_on(Event::SessionEnd) || run.listed.iter().any(|hook| hook.on.is_empty())
                };
                runs.extend(runs_in(self.event_span()).into_iter().filter(is_own));
                runs.extend(self.runs_on(&[Event::SessionStart]));
            }
        }
        awaited(runs)
    }

    pub fn action_runs(&self) -> Vec<&'a HookRun> {
        [self.guards(), self.observers()].concat()
    }

    /// The runs of the hooks that could send the agent or its subagent on.
    pub fn stop_runs(&self) -> Vec<&'a HookRun> {
        let fired = only_on(runs_in(self.event_span()), &[Event::Stop, Event::SubagentStop]);
        awaited(match self.subject {
            Subject::NamedEvent if !fired.is_empty() => fired,
            _ if self.requests_of(true).is_empty() => self.runs_on(&[Event::Stop]),
            _ => self.runs_on(&[Event::Stop, Event::SubagentStop]),
        })
    }

    pub fn runs_on(&self, events: &[Event]) -> Vec<&'a HookRun> {
        only_on(self.runs(), events)
    }

    fn runs_for_call(&self, events: &[Event]) -> Vec<&'a HookRun> {
        let span = self.call().map_or(&[][..], |(_, span)| span);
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

/// A result without what differs from run to run: paths and numbers.
fn gist(result: &str) -> String {
    let words = result.split_whitespace().filter(|word| !word.contains('/'));
    words.flat_map(str::chars).filter(|c| !c.is_ascii_digit()).take(200).collect()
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
    let (output, _) = decode(output.as_bytes());
    let mut values = match serde_json::from_str(&output) {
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
