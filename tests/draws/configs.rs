//! Draws a config: one hook with a sound answer, listed with up to three small changes.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::agents::{Agent, Spelling};
use crate::answers::{self, AnswerDraw, snake_case};
use crate::grammar::{self, GRAMMAR, is_of, pick, set, take, weighted};
use crate::input::{Input, Intent, On};
use crate::stage::command;

#[derive(Clone)]
pub struct ConfigDraw {
    agent: &'static Agent,
    spelling: &'static Spelling,
    answer: Input,
    pub changes: Vec<Change>,
}

#[derive(Clone)]
pub enum Change {
    Matcher(Value),
    EntryKey(String, Value),
    GroupKey(String, Value),
    Setting(String, Value),
    /// A switch in this file, which may be the hook's own.
    Switch(&'static str, String, Value),
    /// A further entry, under this event.
    Neighbour(&'static str, Value),
    File(&'static str),
    Shape(Shape),
    Syntax(Syntax),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    NoMatcher,
    NoType,
    OtherCommandKey,
    /// Flat where groups are usual, or the other way round.
    OtherLayout,
    EntryForList,
    GroupForList,
    OtherWrapping,
    SnakeEvent,
    Twice,
    EmptyGroup,
    UnknownEvent,
}

#[derive(Clone, Copy)]
pub enum Syntax {
    Bom,
    Crlf,
    LineComment,
    BlockComment,
    TrailingComma,
}

const SHAPES: [Shape; 11] = {
    use Shape::*;
    [
        NoMatcher,
        NoType,
        OtherCommandKey,
        OtherLayout,
        EntryForList,
        GroupForList,
        OtherWrapping,
        SnakeEvent,
        Twice,
        EmptyGroup,
        UnknownEvent,
    ]
};

const SYNTAXES: [Syntax; 5] = {
    use Syntax::*;
    [Bom, Crlf, LineComment, BlockComment, TrailingComma]
};

fn event_weight(on: On) -> usize {
    match on {
        On::PreTool => 16,
        On::SessionStart | On::Prompt | On::PostTool | On::Stop => 1,
        _ => 0,
    }
}

impl ConfigDraw {
    pub fn new(rng: &mut Rng, agent: &'static Agent) -> Self {
        let (on, event, spelling) = grammar::event(rng, agent, event_weight);
        let intent = match on {
            On::PreTool => Intent::Deny,
            On::Stop => Intent::Continue,
            _ => Intent::Context,
        };
        // Only some agents have a form that they take in each of their spellings.
        let own = answers::forms(on, agent).filter(|f| f.intent == intent && is_of(&f.of, agent));
        let Some(form) = own.min_by_key(|form| form.of != agent.name) else {
            // No answer to this event has an effect by which to tell that the hook ran.
            return Self::new(rng, agent);
        };
        let answer = AnswerDraw::plain(on, event, form).input();
        let mut draw = Self { agent, spelling, answer, changes: Vec::new() };
        for _ in 0..weighted(rng, [(9, 1), (8, 2), (3, grammar::MOST_CHANGES)]) {
            draw.changes.push(draw.change(rng));
        }
        draw
    }

    fn change(&self, rng: &mut Rng) -> Change {
        let agent = self.agent;
        let kind = weighted(rng, [20, 27, 6, 9, 7, 9, 7, 9, 6].into_iter().zip(0..));
        let keys = match kind {
            1 => &GRAMMAR.entry_keys,
            2 => &GRAMMAR.group_keys,
            3 => &GRAMMAR.settings,
            _ => &GRAMMAR.switches,
        };
        let (key, value) = grammar::key(rng, keys, agent);
        let other_file = *pick(rng, agent.other_files);
        match kind {
            0 if self.answer.on.is_about_a_call() => {
                Change::Matcher(pick(rng, &GRAMMAR.matchers).0.clone())
            }
            0 => Change::Matcher(pick(rng, &GRAMMAR.other_matchers).0.clone()),
            1 => Change::EntryKey(key, value),
            2 => Change::GroupKey(key, value),
            3 => Change::Setting(key, value),
            4 => Change::Switch(if rng.bool() { agent.file } else { other_file }, key, value),
            5 => {
                let (_, event) = pick(rng, &self.spelling.events[2..5]);
                Change::Neighbour(event, pick(rng, &GRAMMAR.neighbours).0.clone())
            }
            6 => Change::File(other_file),
            7 => Change::Shape(*pick(rng, &SHAPES)),
            _ => Change::Syntax(*pick(rng, &SYNTAXES)),
        }
    }

    fn has(&self, shape: Shape) -> bool {
        self.changes.iter().any(|change| matches!(change, Change::Shape(own) if *own == shape))
    }

    pub fn input(&self) -> Input {
        let moved = self.changes.iter().find_map(|change| match change {
            Change::File(file) => Some(*file),
            _ => None,
        });
        let file = moved.unwrap_or(self.agent.file);
        let wrapped = self.agent.wraps_events(file) != self.has(Shape::OtherWrapping);
        let mut configs = BTreeMap::from([(file, self.agent.config(self.events(), wrapped))]);
        for change in &self.changes {
            let (file, key, value) = match change {
                Change::Setting(key, value) => (file, key, value),
                Change::Switch(file, key, value) => (*file, key, value),
                _ => continue,
            };
            set(configs.entry(file).or_default(), key, value.clone());
        }
        let mut input = self.answer.clone();
        for (path, config) in configs {
            let mut text = format!("{config:#}\n").replace("@tool@", self.spelling.shell);
            // A live run adds its own settings to a file in HOME, and so writes that anew.
            for change in self.changes.iter().filter(|_| path == file && !path.starts_with("home/"))
            {
                if let Change::Syntax(syntax) = change {
                    text = syntax.apply(&text);
                }
            }
            input.hooks[0].slow |= text.contains("\"timeout");
            input.files.insert(path.to_owned(), text);
        }
        input
    }

    fn events(&self) -> Value {
        let is_flat = self.agent.is_flat() != self.has(Shape::OtherLayout);
        let own = self.listed(is_flat);
        let event = match self.has(Shape::SnakeEvent) {
            true => snake_case(&self.answer.event),
            false => self.answer.event.clone(),
        };
        let mut lists = BTreeMap::from([(event.as_str(), vec![own.clone()])]);
        for change in &self.changes {
            let (event, listed) = match change {
                Change::Neighbour(event, entry) if is_flat => (*event, self.neighbour(entry)),
                Change::Neighbour(event, entry) => {
                    (*event, json!({"hooks": [self.neighbour(entry)]}))
                }
                Change::Shape(Shape::Twice) => (event.as_str(), own.clone()),
                Change::Shape(Shape::EmptyGroup) => (event.as_str(), json!({"hooks": []})),
                Change::Shape(Shape::UnknownEvent) => ("PreCommit", own.clone()),
                _ => continue,
            };
            lists.entry(event).or_default().insert(0, listed);
        }
        let mut events = json!(lists);
        if self.has(Shape::GroupForList) {
            events[&event] = own;
        }
        events
    }

    fn neighbour(&self, entry: &Value) -> Value {
        let key = if self.agent.is_flat() { "bash" } else { "command" };
        entry.to_string().replace("@command@", key).parse().expect("the key needs no escape")
    }

    /// The hook's group, or its entry in a flat list.
    fn listed(&self, is_flat: bool) -> Value {
        let (mut group, mut entry) = (json!({}), self.agent.entry(&command(&self.answer.event, 0)));
        if self.answer.on.is_about_a_call() && !self.has(Shape::NoMatcher) {
            group["matcher"] = "@tool@".into();
        }
        for change in &self.changes {
            match change {
                Change::Matcher(matcher) => group["matcher"] = matcher.clone(),
                Change::GroupKey(key, value) => group[key] = value.clone(),
                Change::EntryKey(key, value) => entry[key] = value.clone(),
                Change::Shape(Shape::NoType) => _ = take(&mut entry, "type"),
                Change::Shape(Shape::OtherCommandKey) => swap_command_key(&mut entry),
                _ => {}
            }
        }
        if is_flat {
            let members = entry.as_object().into_iter().flatten();
            members.for_each(|(key, value)| group[key] = value.clone());
        } else {
            group["hooks"] = if self.has(Shape::EntryForList) { entry } else { json!([entry]) };
        }
        group
    }
}

fn swap_command_key(entry: &mut Value) {
    let [old, new] =
        if entry.get("bash").is_some() { ["bash", "command"] } else { ["command", "bash"] };
    entry[new] = take(entry, old).unwrap_or_default();
}

impl Syntax {
    fn apply(self, text: &str) -> String {
        match self {
            Self::Bom => format!("\u{feff}{}", text.trim_start_matches('\u{feff}')),
            Self::Crlf => text.replace('\n', "\r\n"),
            Self::LineComment => text.replacen('{', "{\n  // Our hooks", 1),
            Self::BlockComment => text.replacen('{', "{\n  /* Our hooks */", 1),
            Self::TrailingComma => text.replacen("\n}", ",\n}", 1),
        }
    }
}
