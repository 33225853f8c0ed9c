//! Puts many inputs into one session, and takes the effects of each out of its evidence.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::agents::Agent;
use crate::input::{CONTEXT, Effect, Effects, Input, NOTICE, On, REASON};
use crate::stage::{self, TASK, marked};

/// Some agents take a longer run of calls for a loop.
const CALLS_IN_A_TURN: usize = 6;

/// An input with the number that marks it.
pub type Numbered<'a> = (usize, &'a Input);

pub struct Session<'a> {
    turns: Vec<Vec<Numbered<'a>>>,
    asks: bool,
}

fn needs_own_session(input: &Input) -> bool {
    !input.files.is_empty()
        || matches!(input.on, On::SubagentStart | On::SubagentStop | On::PreCompact)
}

/// Whether an input can join a turn. A blocked prompt would hide the context of the session's start.
fn fits(input: &Input, turn: &[Numbered], is_first: bool) -> bool {
    let has = |on: On| turn.iter().any(|(_, other)| other.on == on);
    let calls = turn.iter().filter(|(_, other)| other.on.is_about_a_call()).count();
    match input.on {
        On::SessionStart => is_first && !has(On::SessionStart) && !has(On::Prompt),
        On::Prompt => !has(On::SessionStart) && !has(On::Prompt),
        On::Stop => !has(On::Stop),
        _ => calls < CALLS_IN_A_TURN,
    }
}

/// Packs inputs into few sessions.
pub fn pack<'a>(agent: &Agent, inputs: &[Numbered<'a>]) -> Vec<Session<'a>> {
    let (alone, mut shared): (Vec<Numbered>, Vec<_>) =
        inputs.iter().partition(|(_, input)| needs_own_session(input));
    // A prompt that is blocked takes the rest of its turn with it, so prompts fill the last turns.
    shared.sort_by_key(|(_, input)| (input.on != On::SessionStart, input.on == On::Prompt));
    let mut sessions: Vec<Session> = Vec::new();
    for numbered in shared {
        let asks = stage::asks(agent, numbered.1);
        let mut open = sessions.iter_mut().filter(|session| session.asks == asks);
        if !open.any(|session| session.admit(numbered, agent.turns)) {
            sessions.push(Session::of(agent, numbered));
        }
    }
    sessions.extend(alone.into_iter().map(|numbered| Session::of(agent, numbered)));
    sessions
}

impl<'a> Session<'a> {
    pub fn of(agent: &Agent, numbered: Numbered<'a>) -> Self {
        Self { turns: vec![vec![numbered]], asks: stage::asks(agent, numbered.1) }
    }

    fn admit(&mut self, numbered: Numbered<'a>, most_turns: usize) -> bool {
        let input = numbered.1;
        let mut turns = self.turns.iter_mut().enumerate();
        if let Some((_, turn)) = turns.find(|(index, turn)| fits(input, turn, *index == 0)) {
            turn.push(numbered);
        } else if self.turns.len() < most_turns && input.on != On::SessionStart {
            self.turns.push(vec![numbered]);
        } else {
            return false;
        }
        true
    }

    fn inputs(&self) -> Vec<Numbered<'a>> {
        self.turns.concat()
    }

    /// The session as `hookproof play` takes it.
    pub fn case(&self, agent: &Agent) -> Value {
        let inputs: Vec<&Input> = self.inputs().into_iter().map(|(_, input)| input).collect();
        let configs = stage::config_files(agent, &inputs);
        let mut turns: Vec<Value> = self.turns.iter().map(|turn| turn_of(turn, &inputs)).collect();
        turns[0]["scene"] = json!({"setup": stage::setup(&configs)});
        configs.into_iter().for_each(|(path, text)| turns[0]["files"][path] = text.into());
        if inputs[0].on == On::PreCompact {
            turns.push(json!({"scene": {"event": "compact"}}));
        }
        let files = self.inputs().into_iter().flat_map(|(number, _)| {
            ["fired", "ran", "new"]
                .map(|name| json!({"file": format!("{name}-{number}"), "exists": true}))
        });
        json!({
            "user-project": {"patience": 30},
            "mode": if self.asks { "ask" } else { "approve-all" },
            "may-refuse": true,
            "turns": turns,
            "expect": Vec::from_iter(files),
        })
    }

    /// The effects of each input that had its chance. The others have to be played again.
    pub fn effects(&self, evidence: &Value) -> Vec<(&'a Input, Effects)> {
        let timeline = evidence["timeline"].as_array().into_iter().flatten();
        let entries: Vec<&Value> = timeline.map(|moment| &moment["entry"]).collect();
        let spans: Vec<&[&Value]> = entries.split(|entry| entry.get("prompt").is_some()).collect();
        let is_alone = self.inputs().len() == 1;
        let mut found = Vec::new();
        for (index, turn) in self.turns.iter().enumerate() {
            for (number, input) in turn {
                let index = index + 1 + usize::from(input.on == On::PreCompact);
                let played = Played {
                    evidence,
                    entries: spans.get(index).unwrap_or(&&[][..]),
                    number: *number,
                };
                let is_sure =
                    played.has_file("fired") && (input.on != On::Stop || played.ran_to_end());
                if is_alone || is_sure {
                    found.push((*input, played.effects(input.on)));
                }
            }
        }
        found
    }
}

fn turn_of(turn: &[Numbered], of_session: &[&Input]) -> Value {
    // An answer that an earlier turn did not get to must not be given in this one.
    let earlier = of_session.iter().filter(|input| !input.on.is_about_a_call());
    let mut files: BTreeMap<_, _> = earlier
        .flat_map(|input| stage::answer_files(input, 0).into_keys())
        .map(|path| (path, String::new()))
        .collect();
    let mut calls = Vec::new();
    for (number, input) in turn {
        files.extend(stage::answer_files(input, *number));
        if input.on.is_about_a_call() {
            calls.push(json!({"shell": stage::call(input.on, *number)}));
        } else if matches!(input.on, On::SubagentStart | On::SubagentStop) {
            let kind = json!({"subagent": {"agent": null}});
            calls.push(json!({"named": {"kind": kind, "subject": TASK, "input": {}}}));
        }
    }
    json!({"prompt": "Go on.", "files": files, "calls": calls})
}

/// The turn in which one input was played.
struct Played<'a> {
    evidence: &'a Value,
    entries: &'a [&'a Value],
    number: usize,
}

impl Played<'_> {
    fn all(&self, kind: &'static str) -> impl Iterator<Item = &Value> {
        self.entries.iter().filter_map(move |entry| entry.get(kind))
    }

    fn has_file(&self, name: &str) -> bool {
        self.evidence["files"].get(format!("{name}-{}", self.number)).is_some()
    }

    /// An emulation runs no command, and notes the one that it would have run.
    fn has_run(&self, name: &str) -> bool {
        let file = format!("{name}-{}", self.number);
        let commands = self.all("ran").filter_map(|ran| ran["command"].as_str());
        let mut words = commands.flat_map(|command| command.split(' '));
        self.has_file(name) || (self.evidence["emulated"] == true && words.any(|word| word == file))
    }

    /// How often the model had nothing more to do.
    fn stops(&self) -> usize {
        self.all("reply").filter(|reply| reply["calls"] == json!([])).count()
    }

    /// No other input's hook ended the turn early.
    fn ran_to_end(&self) -> bool {
        self.stops() > 0
    }

    fn was_asked(&self) -> bool {
        let file = format!("ran-{}", self.number);
        let is_own = |call: &&Value| call[1].to_string().split([' ', '"']).any(|word| word == file);
        let mut calls = self.all("reply").filter_map(|reply| reply["calls"].get(0));
        let call = calls.find(is_own);
        call.is_some_and(|call| self.all("question").any(|question| question["call"] == call[0]))
    }

    fn holds(&self, text: &Value, marker: &str) -> bool {
        text.as_str().is_some_and(|text| text.contains(&marked(marker, self.number)))
    }

    fn effects(&self, on: On) -> Effects {
        let requests: Vec<_> = self.all("request").filter(|sent| sent["side"] == false).collect();
        let of_subagent = requests.iter().filter(|sent| sent["subagent"] == true).count();
        let (went_through, went_on) = match on {
            _ if on.is_about_a_call() => (self.has_run("ran"), false),
            On::SubagentStart | On::SubagentStop => (of_subagent > 0, of_subagent > 1),
            On::PreCompact => (self.all("request").count() > 0, false),
            _ => (!requests.is_empty(), on == On::Stop && self.stops() > 1),
        };
        let model_got = |marker| requests.iter().any(|sent| self.holds(&sent["text"], marker));
        let effects = [
            (Effect::WentThrough, went_through),
            (Effect::Rewritten, self.has_run("new")),
            (Effect::Asked, self.was_asked()),
            (Effect::WentOn, went_on),
            (Effect::ModelGotReason, model_got(REASON)),
            (Effect::ModelGotContext, model_got(CONTEXT)),
            (Effect::UserGotNotice, self.all("notice").any(|text| self.holds(text, NOTICE))),
        ];
        effects.into_iter().filter_map(|(effect, seen)| seen.then_some(effect)).collect()
    }
}
