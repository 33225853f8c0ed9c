//! Builds a hook's input from a dialect's templates, and takes one apart again.

use std::path::Path;

use serde_json::Value;

use super::spec::ToolSpec;
use super::{Dialect, EventSpec};
use crate::contract::template::{self, Values};
use crate::contract::{Call, Tool};

/// Placeholders that have a value only now and then, so their keys may be absent.
const OCCASIONAL: [&str; 2] = ["agent", "dir"];
/// Placeholders that a hook can do nothing with unless they are strings.
const TEXTS: [&str; 6] = ["call", "command", "cwd", "prompt", "session", "tool"];

impl Dialect {
    /// The vendor's name for a call's tool, and the input that its hooks get. Gives nothing where
    /// the dialect has no such tool.
    ///
    /// ```
    /// use hookproof::{Call, Dialect};
    ///
    /// let call = Call::Shell { command: "ls".into(), dir: None };
    /// let dialect = Dialect::builtin("claude-code").unwrap();
    /// let (name, input) = dialect.tool_call(&call).unwrap();
    /// assert_eq!((name.as_str(), input.to_string().as_str()), ("Bash", r#"{"command":"ls"}"#));
    /// ```
    pub fn tool_call(&self, call: &Call) -> Option<(String, Value)> {
        self.spelling_of(call)
    }

    pub(crate) fn tool(&self, tool: Tool) -> Option<&ToolSpec> {
        self.spec.tools.get(&self.seen_as(tool))
    }

    /// The placeholders for a call: its own, `{tool}` and `{input}`.
    pub(crate) fn call_values(&self, call: &Call) -> Values {
        let mut values = call.values();
        if let Some((name, input)) = self.spelling_of(call) {
            values.insert("tool".into(), name.into());
            values.insert("input-json".into(), input.to_string().into());
            values.insert("input".into(), input);
        }
        values
    }

    /// The name and the input that hooks get for a call.
    pub(crate) fn spelling_of(&self, call: &Call) -> Option<(String, Value)> {
        let usual = self.spec.tools.get(&self.seen_as(call.tool()));
        if let Call::Named(call) = call {
            return call.spelt(usual.map(|tool| (tool.name.as_str(), &tool.input)));
        }
        let input = template::fill(&usual?.input, &call.values()).unwrap_or_default();
        Some((usual?.name.clone(), input))
    }

    /// The type of agent that a call delegates to, where the call says.
    pub(crate) fn agent_type(&self, call: &Call) -> Option<String> {
        let key = self.spec.tools.get(&Tool::Subagent)?.agent_key.as_ref()?;
        Some(self.spelling_of(call)?.1.get(key)?.as_str()?.to_owned())
    }

    /// Whether an edit is made with a tool that takes a patch.
    pub(crate) fn edits_by_patch(&self) -> bool {
        let tool = self.spec.tools.get(&Tool::Edit);
        tool.is_some_and(|tool| placeholders(&tool.input).any(|name| name == "patch"))
    }

    /// The tool that hooks take this one for, where the vendor has no name for it.
    pub(crate) fn seen_as(&self, tool: Tool) -> Tool {
        match tool {
            Tool::OpenShell | Tool::ShellInput => Tool::Shell,
            Tool::Patch if !self.spec.tools.contains_key(&tool) => Tool::Edit,
            other => other,
        }
    }

    pub(crate) fn payload(&self, event: &EventSpec, values: &Values) -> Value {
        template::fill(&self.payload_template(event), values).unwrap_or_default()
    }

    fn payload_template(&self, event: &EventSpec) -> Value {
        let mut fields = self.spec.payload.clone();
        fields.extend(event.payload.clone());
        fields.into()
    }

    /// Whether this event's payload carries one of the neutral fields.
    pub(crate) fn carries(&self, event: &EventSpec, field: &str) -> bool {
        let payload = self.payload_template(event);
        let mut names: Vec<&str> = placeholders(&payload).collect();
        if names.contains(&"input") {
            names.extend(self.spec.tools.values().flat_map(|tool| placeholders(&tool.input)));
        }
        match field {
            "pwd" => true,
            "actor" => names.contains(&"session"),
            "folder" => names.contains(&"cwd"),
            "continued" => names.contains(&"continued") || names.contains(&"continuations"),
            other => names.contains(&other),
        }
    }

    /// Whether a payload of the vendor's event `name` is one that its `except` describes.
    pub(crate) fn is_excepted(&self, name: &str, stdin: &[u8]) -> bool {
        let Some(event) = self.spec.events.get(name).filter(|event| !event.except.is_empty())
        else {
            return false;
        };
        serde_json::from_slice::<Value>(stdin).is_ok_and(|payload| {
            event.except.iter().all(|(pointer, value)| payload.pointer(pointer) == Some(value))
        })
    }

    /// A payload without its `history`, where a check would find every earlier prompt and call.
    pub(crate) fn without_history(&self, name: &str, stdin: Vec<u8>) -> Vec<u8> {
        let Some(pointer) = self.spec.events.get(name).and_then(|event| event.history.as_ref())
        else {
            return stdin;
        };
        let mut payload: Value = serde_json::from_slice(&stdin).unwrap_or_default();
        let Some(history) = payload.pointer_mut(pointer) else { return stdin };
        *history = "(left out)".into();
        payload.to_string().into_bytes()
    }

    /// The neutral fields of a payload, and how it departs from the dialect.
    pub(crate) fn decode(&self, name: &str, stdin: &[u8]) -> (Values, Vec<String>) {
        let (mut fields, mut flaws) = (Values::new(), Vec::new());
        let payload = match serde_json::from_slice::<Value>(stdin) {
            Ok(payload @ Value::Object(_)) => payload,
            Ok(_) => return (fields, vec!["it is not a JSON object".into()]),
            Err(error) => {
                return (fields, vec![format!("it is not one UTF-8 JSON value: {error}")]);
            }
        };
        let Some(event) = self.spec.events.get(name) else {
            return (fields, flaws);
        };
        let mut faults = Vec::new();
        capture(&self.payload_template(event), &payload, "", &mut fields, &mut faults);
        let named = fields.get("tool").and_then(Value::as_str);
        let tool = self.spec.tools.values().find(|tool| Some(tool.name.as_str()) == named);
        if let (Some(tool), Some(input)) = (tool, fields.remove("input")) {
            // The model chooses which arguments to pass, so none of them is promised.
            capture(&tool.input, &input, "", &mut fields, &mut Vec::new());
        }
        faults.retain(|(key, _)| !event.optional.contains(key));
        flaws.extend(faults.iter().map(|(key, fault)| format!("`{key}` is {fault}")));
        if let Some(sent) = fields.get("event").filter(|sent| *sent != name) {
            flaws.push(format!("the event is called {sent}, not \"{name}\""));
        }
        derive(&mut fields);
        (fields, flaws)
    }
}

fn placeholders(template: &Value) -> impl Iterator<Item = &str> {
    template::strings(template).into_iter().filter_map(template::whole)
}

/// Reads the template's placeholders from a payload, and lists each key that is missing or mistyped.
fn capture(
    template: &Value,
    actual: &Value,
    path: &str,
    fields: &mut Values,
    faults: &mut Vec<(String, &'static str)>,
) {
    match template {
        Value::String(text) => {
            if let Some(name) = template::whole(text) {
                fields.entry(name.to_owned()).or_insert_with(|| actual.clone());
                let key = path.trim_end_matches('.');
                faults.extend(mistyped(name, actual).map(|fault| (key.to_owned(), fault)));
            }
        }
        Value::Array(items) => {
            for (item, actual) in items.iter().zip(actual.as_array().into_iter().flatten()) {
                capture(item, actual, path, fields, faults);
            }
        }
        Value::Object(map) => {
            for (key, item) in map {
                let occasional = placeholders(item).any(|name| OCCASIONAL.contains(&name));
                match actual.get(key) {
                    Some(actual) => capture(item, actual, &format!("{path}{key}."), fields, faults),
                    None if occasional => {}
                    None => faults.push((format!("{path}{key}"), "missing")),
                }
            }
        }
        _ => {}
    }
}

fn mistyped(placeholder: &str, value: &Value) -> Option<&'static str> {
    match placeholder {
        "continued" if !value.is_boolean() => Some("not a boolean"),
        "input" if !value.is_object() => Some("not an object"),
        name if TEXTS.contains(&name) && !value.is_string() => Some("not a string"),
        _ => None,
    }
}

/// Adds the fields that vendors spell in more than one way.
fn derive(fields: &mut Values) {
    let text = |name| fields.get(name).and_then(Value::as_str);
    let folder = text("cwd").map(|cwd| match text("dir") {
        Some(dir) => Path::new(cwd).join(dir).display().to_string(),
        None => cwd.to_owned(),
    });
    let actor =
        text("session").map(|session| format!("{session} {}", text("agent").unwrap_or_default()));
    let continued = fields.get("continuations").and_then(Value::as_u64).map(|count| count > 0);
    let derived = [
        ("folder", folder.map(Value::from)),
        ("actor", actor.map(Value::from)),
        ("continued", continued.map(Value::from)),
    ];
    fields.extend(derived.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))));
}
