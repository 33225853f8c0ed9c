//! Picks out of an agent's output what a person would be shown.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::contract::template;
use crate::model::wire::Pattern;

/// The channels that carry notices. A stream that echoes the model's traffic is not one.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct Notices {
    /// Each line of stderr is a notice.
    pub stderr: bool,
    /// Each line of stdout that is not a JSON object is a notice.
    pub stdout: bool,
    /// The JSON lines on stdout that hold notices.
    messages: Vec<Selector>,
    /// Regular expressions for text that these channels carry but that is no notice.
    ignore: Vec<Pattern>,
}

/// One kind of JSON line.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Selector {
    /// Fields that the line must have, at any depth.
    with: Map<String, Value>,
    /// A JSON pointer, in which `*` stands for every item. Each string at or below it is a notice.
    text: String,
    /// Leaves out the items under a `*` that have these fields.
    except: Option<Map<String, Value>>,
}

impl Notices {
    pub fn in_message<'a>(&self, message: &'a Value) -> Vec<&'a str> {
        let selectors = self.messages.iter().filter(|selector| has(message, &selector.with));
        selectors
            .flat_map(|one| select(message, &one.text, one.except.as_ref()))
            .flat_map(template::strings)
            .collect()
    }

    pub fn ignores(&self, text: &str) -> bool {
        text.trim().is_empty() || self.ignore.iter().any(|pattern| pattern.0.is_match(text))
    }
}

fn has(value: &Value, fields: &Map<String, Value>) -> bool {
    fields.iter().all(|(key, wanted)| match wanted {
        Value::Object(fields) => has(&value[key], fields),
        wanted => value[key] == *wanted,
    })
}

fn select<'a>(
    value: &'a Value,
    pointer: &str,
    except: Option<&Map<String, Value>>,
) -> Vec<&'a Value> {
    let Some((list, rest)) = pointer.split_once("/*") else {
        return value.pointer(pointer).into_iter().collect();
    };
    let items = value.pointer(list).and_then(Value::as_array).into_iter().flatten();
    let kept = items.filter(|item| !except.is_some_and(|fields| has(item, fields)));
    kept.flat_map(|item| select(item, rest, except)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_selected_text_of_a_matching_line_is_a_notice() {
        let notices: Notices =
            toml::from_str("messages = [{ with = { a.kind = 'warn' }, text = '/a/all/*/say' }]")
                .unwrap();
        let line =
            |kind| json!({"a": {"kind": kind, "all": [{"say": "x", "id": "1"}, {"say": "y"}]}});
        assert_eq!(notices.in_message(&line("warn")), ["x", "y"]);
        assert!(notices.in_message(&line("echo")).is_empty());
    }

    #[test]
    fn an_excepted_item_is_no_notice_and_its_siblings_are() {
        let selector = "{ with = {}, text = '/all/*/say', except.kind = 'context' }";
        let notices: Notices = toml::from_str(&format!("messages = [{selector}]")).unwrap();
        let line = json!({"all": [{"kind": "context", "say": "x"}, {"kind": "error", "say": "y"}]});
        assert_eq!(notices.in_message(&line), ["y"]);
    }
}
