//! The hook entries of a session, and their scripts.

use serde_json::{Value, json};

use crate::contract::{Event, Place, Point, Promise, Scope, Selector, SiblingAnswer, Tool};
use crate::dialect::Dialect;
use crate::run::settings::Scripts;

/// What one entry does for one point. Points that give the same id share the entry.
pub(super) struct Duty {
    pub id: String,
    /// The entry as a clause's file gives it, without its id and script.
    entry: Value,
    place: Option<Place>,
    /// Branches of the script: a text to find in the input, and what to do then.
    branches: Vec<(String, String)>,
}

impl Duty {
    /// A hook for every occasion of an event.
    pub fn on(event: Event, scope: Scope) -> Self {
        let entry = json!({"on": event, "in": scope});
        Self { id: event.to_string(), entry, place: None, branches: Vec::new() }
    }

    /// The hook under test, which selects its calls as the point says.
    pub fn tested(promise: Promise, point: &Point, event: Event, dialect: &Dialect) -> Self {
        let mut duty = Self::on(event, point.source);
        if event == Event::Prompt || point.entry == Selector::AnyTool {
            return duty;
        }
        duty.id = format!("{event}-{}", point.tool);
        // Binding refuses the entry of a tool that has no name.
        let (key, value) = match (tool_name(point.tool, dialect), point.entry) {
            (Some(name), Selector::FirstOfList) => ("matcher", format!("{name}|Other|Another")),
            (Some(name), Selector::LastOfList) => ("matcher", format!("Other|Another|{name}")),
            (Some(name), _) if promise == Promise::Matcher => ("matcher", name.to_owned()),
            _ => ("tool", point.tool.to_string()),
        };
        duty.entry[key] = value.into();
        duty
    }

    /// Another hook for the same calls. One that hangs needs a limit, and so an entry of its own.
    pub fn sibling(&self, answer: SiblingAnswer, place: Place) -> Self {
        let mut entry = self.entry.clone();
        if place == Place::Elsewhere {
            let in_project = entry["in"] == json!(Scope::Project);
            entry["in"] = json!(if in_project { Scope::User } else { Scope::Project });
        }
        let mut id = format!("beside-{}", self.id);
        if answer == SiblingAnswer::Timeout {
            (id, entry["timeout"]) = (format!("slow-{id}"), 1.into());
        }
        Self { id, entry, place: Some(place), branches: Vec::new() }
    }

    /// The entry is left out where the dialect lacks its event.
    pub fn optional(mut self) -> Self {
        self.entry["optional"] = true.into();
        self
    }

    /// Has both hooks answer in the order in which they are listed. An engine that keeps the last
    /// answer to come then gets the same verdict in every run.
    pub fn keep_order(&mut self, sibling: &mut Self) {
        let is_before = sibling.place == Some(Place::Before);
        let (first, second) = if is_before { (sibling, self) } else { (self, sibling) };
        if let (Some(first), Some(second)) =
            (first.branches.first_mut(), second.branches.first_mut())
        {
            first.1 = format!("lead {}; {}", first.0, first.1);
            second.1 = format!("follow {}; {}", first.0, second.1);
        }
    }

    /// With the empty text, it always does this.
    pub fn when(mut self, text: &str, line: String) -> Self {
        self.branches.push((text.into(), line));
        self
    }
}

pub(super) fn tool_name(tool: Tool, dialect: &Dialect) -> Option<&str> {
    Some(&dialect.spec.tools.get(&dialect.seen_as(tool))?.name)
}

/// The entries for these duties, in the config's order. Their scripts are added to `scripts`.
pub(super) fn entries(mut duties: Vec<&Duty>, scripts: &mut Scripts) -> Vec<Value> {
    duties.sort_by_key(|duty| (duty.place != Some(Place::Before), duty.place.is_some(), &duty.id));
    let mut entries = Vec::new();
    for shared in duties.chunk_by(|a, b| a.id == b.id) {
        let (id, mut entry) = (&shared[0].id, shared[0].entry.clone());
        scripts.insert(script_name(id), script(shared));
        (entry["id"], entry["script"]) = (json!(id), json!(script_name(id)));
        entries.push(entry);
    }
    entries
}

pub(super) fn script_name(id: &str) -> String {
    format!("on-{id}.sh")
}

fn script(duties: &[&Duty]) -> String {
    let mut branches: Vec<String> = (duties.iter().flat_map(|duty| &duty.branches))
        .map(|(text, line)| format!("*{text}*) {line} ;;\n"))
        .collect();
    branches.dedup();
    let branches = branches.concat();
    format!("#!/bin/sh\n. \"${{0%/*}}/lib.sh\"\ncase $input in\n{branches}*) abstain ;;\nesac\n")
}
