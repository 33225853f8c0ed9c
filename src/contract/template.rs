//! `{name}` placeholders in cases, dialects and manifests.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use serde_json::Value;

/// What placeholders stand for.
pub(crate) type Values = BTreeMap<String, Value>;

/// The name, if `text` is one placeholder and nothing else.
pub(crate) fn whole(text: &str) -> Option<&str> {
    text.strip_prefix('{')?.strip_suffix('}').filter(|name| is_name(name))
}

fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-:".contains(c))
}

/// Replaces each placeholder that `lookup` knows, in one pass. The shell's `${name}` stays.
pub(crate) fn expand_with(text: &str, mut lookup: impl FnMut(&str) -> Option<String>) -> String {
    let mut pieces = text.split('{');
    let mut previous = pieces.next().unwrap_or_default();
    let mut expanded = previous.to_owned();
    for piece in pieces {
        let found = piece
            .split_once('}')
            .filter(|(name, _)| is_name(name) && !previous.ends_with('$'))
            .and_then(|(name, rest)| Some((lookup(name)?, rest)));
        match found {
            Some((value, rest)) => expanded.extend([value.as_str(), rest]),
            None => expanded.extend(["{", piece]),
        }
        previous = piece;
    }
    expanded
}

pub(crate) fn expand(text: &str, values: &Values) -> String {
    expand_with(text, |name| values.get(name).map(as_text))
}

/// A string's own text, or any other value's JSON.
pub(crate) fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Fills a JSON template. A string that is one placeholder takes its value's type, and its key is
/// left out when there is no value.
pub(crate) fn fill(template: &Value, values: &Values) -> Option<Value> {
    Some(match template {
        Value::String(text) => match whole(text) {
            Some(name) => values.get(name)?.clone(),
            None => expand(text, values).into(),
        },
        Value::Array(items) => items.iter().filter_map(|item| fill(item, values)).collect(),
        Value::Object(map) => map
            .iter()
            .filter_map(|(key, item)| Some((expand(key, values), fill(item, values)?)))
            .collect(),
        other => other.clone(),
    })
}

/// The placeholders that tell the time.
pub(crate) fn clock(now: SystemTime) -> Values {
    let elapsed = now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or(Duration::ZERO);
    let timestamp = humantime::format_rfc3339_millis(now).to_string();
    let millis = elapsed.as_millis() as u64;
    Values::from([("epoch-ms".into(), millis.into()), ("timestamp".into(), timestamp.into())])
}

/// Rewrites every string and key in `value`.
pub(crate) fn map_strings(value: Value, rewrite: &mut impl FnMut(&str) -> String) -> Value {
    match value {
        Value::String(text) => rewrite(&text).into(),
        Value::Array(items) => items.into_iter().map(|item| map_strings(item, rewrite)).collect(),
        Value::Object(map) => {
            map.into_iter().map(|(key, item)| (rewrite(&key), map_strings(item, rewrite))).collect()
        }
        other => other,
    }
}

/// Every string in `value`, keys left out.
pub(crate) fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(map) => map.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

/// The items of a list, or none for any other value.
pub(crate) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Merges tables key by key. Anything else in `over` replaces what `base` had.
pub(crate) fn merge(base: &mut Value, over: Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            for (key, value) in over {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, over) => *base = over,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_never_expanded_again_and_shell_syntax_stays() {
        let values = Values::from([("a".into(), "{b}".into()), ("b".into(), "x".into())]);
        assert_eq!(expand("{a} ${b} {c} {{b}} {", &values), "{b} ${b} {c} {x} {");
    }
}
