//! Adds hook entries to a JSON config and takes them out again. Comments and layout stay.

use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;

use crate::contract::source::split_mark;

/// The keys that lead to a value.
pub(super) type KeyPath = Vec<String>;

/// Why a config cannot be edited. Each message follows the file's name.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ConfigError {
    #[error("is not valid JSON: {0}")]
    Syntax(jsonc_parser::errors::ParseError),
    #[error("does not hold a JSON object")]
    NoObject,
    #[error("has a `{key}` that is not {1}", key = .0.join("."))]
    WrongType(KeyPath, &'static str),
}

/// The text with our entries ahead of its own, and the keys that it did not have.
pub(super) fn add(text: &str, entries: &Value) -> Result<(String, Vec<KeyPath>), ConfigError> {
    let mut new_keys = Vec::new();
    let text = edit(text, |file| add_to(file, entries, &[], &mut new_keys))?;
    Ok((text, new_keys))
}

/// Undoes [`add`], and keeps whatever else has changed since.
pub(super) fn remove(
    text: &str,
    entries: &Value,
    new_keys: &[KeyPath],
) -> Result<String, ConfigError> {
    edit(text, |file| {
        remove_from(file, entries, &[], new_keys);
        Ok(())
    })
}

fn edit(
    text: &str,
    change: impl FnOnce(&CstObject) -> Result<(), ConfigError>,
) -> Result<String, ConfigError> {
    let (mark, json) = split_mark(text);
    let root = CstRootNode::parse(json, &Default::default()).map_err(ConfigError::Syntax)?;
    change(&root.object_value_or_create().ok_or(ConfigError::NoObject)?)?;
    Ok(format!("{mark}{root}"))
}

fn add_to(
    object: &CstObject,
    ours: &Value,
    above: &[String],
    new_keys: &mut Vec<KeyPath>,
) -> Result<(), ConfigError> {
    for (key, value) in ours.as_object().into_iter().flatten() {
        let path = [above, std::slice::from_ref(key)].concat();
        let is_new = object.get(key).is_none();
        if is_new {
            new_keys.push(path.clone());
        }
        match value {
            Value::Object(_) => {
                let inner = object
                    .object_value_or_create(key)
                    .ok_or_else(|| ConfigError::WrongType(path.clone(), "an object"))?;
                add_to(&inner, value, &path, new_keys)?;
            }
            Value::Array(items) => {
                let list = object
                    .array_value_or_create(key)
                    .ok_or_else(|| ConfigError::WrongType(path.clone(), "a list"))?;
                // First, so that the witness runs even where a deny skips the later hooks.
                for (index, item) in items.iter().enumerate() {
                    list.insert(index, input(item));
                }
            }
            _ if is_new => drop(object.append(key, input(value))),
            _ => {}
        }
    }
    Ok(())
}

fn remove_from(object: &CstObject, ours: &Value, above: &[String], new_keys: &[KeyPath]) {
    for (key, value) in ours.as_object().into_iter().flatten() {
        let Some(property) = object.get(key) else { continue };
        let path = [above, std::slice::from_ref(key)].concat();
        let unused = match (value, property.object_value(), property.array_value()) {
            (Value::Object(_), Some(inner), _) => {
                remove_from(&inner, value, &path, new_keys);
                inner.properties().is_empty()
            }
            (Value::Array(items), _, Some(list)) => {
                for element in list.elements() {
                    if element.to_serde_value().is_some_and(|found| items.contains(&found)) {
                        element.remove();
                    }
                }
                list.elements().is_empty()
            }
            _ => property.to_serde_value().as_ref() == Some(value),
        };
        if unused && new_keys.contains(&path) {
            property.remove();
        }
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => (*value).into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(map) => {
            CstInputValue::Object(map.iter().map(|(k, value)| (k.clone(), input(value))).collect())
        }
    }
}
