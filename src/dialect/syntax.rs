//! The notation of a config file, apart from how its hooks are laid out.

use std::path::Path;

use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Syntax {
    Json,
    Toml,
}

impl Syntax {
    /// A file's name tells its syntax. YAML is written as JSON, which is part of it.
    pub fn of(file: impl AsRef<Path>) -> Self {
        match file.as_ref().extension() {
            Some(extension) if extension == "toml" => Self::Toml,
            _ => Self::Json,
        }
    }

    /// The text of a file that holds this table.
    pub fn write(self, table: &Value) -> String {
        match self {
            Self::Json => format!("{table:#}\n"),
            Self::Toml => toml_pairs(table).iter().map(|pair| format!("{pair}\n")).collect(),
        }
    }
}

/// Whether a file that others have written needs a YAML parser.
#[cfg(feature = "reference")]
pub(crate) fn is_yaml(file: &Path) -> bool {
    file.extension().is_some_and(|ending| ending == "yaml" || ending == "yml")
}

/// Each `key = value` of a table. The `toml` crate's own writer would be a further dependency of
/// every adapter.
fn toml_pairs(table: &Value) -> Vec<String> {
    let members = table.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    members.map(|(key, value)| format!("{} = {}", toml_string(key), toml_value(value))).collect()
}

fn toml_value(value: &Value) -> String {
    match value {
        Value::Object(_) => format!("{{ {} }}", toml_pairs(value).join(", ")),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(toml_value).collect::<Vec<_>>().join(", "))
        }
        Value::String(text) => toml_string(text),
        other => other.to_string(),
    }
}

/// TOML takes JSON's escapes, and wants one for DEL too.
fn toml_string(text: &str) -> String {
    Value::from(text).to_string().replace('\u{7f}', "\\u007f")
}
