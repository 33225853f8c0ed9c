//! Which fields an answer, a config entry or a settings file may have, and what a wrong one costs.

use std::collections::BTreeMap;

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::contract::Event;

/// The fields that an engine knows beyond those of its dialect, by dotted path.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct Schema {
    /// What a value of the wrong type costs.
    pub wrong_type: Cost,
    /// What `null` costs. Without this it is one more wrong type.
    pub null: Option<Cost>,
    /// What a field costs that the engine does not know.
    pub unknown: Cost,
    /// The fields of every event.
    #[serde(deserialize_with = "fields")]
    pub fields: Fields,
    /// Further fields of single events. They outrank those of every event.
    #[serde(deserialize_with = "fields_by_event")]
    pub on: BTreeMap<Event, Fields>,
}

type Fields = BTreeMap<String, Field>;

/// One field. In a file, `"string"` is short for `{ type = "string" }`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct Field {
    #[serde(rename = "type")]
    pub kind: Type,
    /// The type of a list's items, or of an object's values.
    pub items: Type,
    /// The only values that it may have. Empty is any of its type.
    pub only: Vec<Value>,
    /// In place of the schema's rule.
    pub wrong_type: Option<Cost>,
    /// In place of the schema's rule.
    pub null: Option<Cost>,
    /// What the field does in a config entry. Without this it is known, and has no effect.
    pub means: Option<Role>,
    /// In a config, it belongs to a group and not to an entry.
    pub of_group: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Type {
    #[default]
    Any,
    Null,
    Boolean,
    Number,
    /// A whole number above 0.
    Count,
    String,
    List,
    Object,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Cost {
    /// The field has no effect, and the rest counts.
    #[default]
    Ignored,
    /// The whole answer or entry is refused.
    Refused,
    /// Nobody has seen what it costs, so an emulation gives no verdict.
    Unknown,
}

/// What a key of a config entry does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Role {
    /// Holds the command, where the dialect's own key is missing.
    Command,
    /// Holds something else to run, and is enough for an entry. The key is then the hook's type.
    OtherCommand,
    /// Holds the timeout, where the dialect's own key is missing.
    Timeout,
    Name,
    Background,
    Arguments,
    CommandPattern,
    Condition,
    Folder,
    Env,
    /// How many continuations a stop hook may ask for. `null` is any number.
    LoopLimit,
    /// Unless it is `false`, the engine acts on it in a way that hookproof does not model.
    Unmodelled,
}

/// How a value fares against its field.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Fit {
    Fits,
    /// A `null` that counts as leaving the field out.
    Absent,
    Wrong(Cost),
}

impl Schema {
    /// The field at this path, for a hook on any of these events.
    pub(super) fn field(&self, path: &str, events: &[Event]) -> Option<&Field> {
        self.tables(events).find_map(|fields| fields.get(path))
    }

    /// Whether the path of some field starts with this.
    pub(super) fn has_fields_in(&self, start: &str, events: &[Event]) -> bool {
        self.tables(events).flat_map(Fields::keys).any(|path| path.starts_with(start))
    }

    /// The keys that play this role.
    pub(super) fn keys_for(&self, role: Role, events: &[Event]) -> Vec<&str> {
        let fields = self.tables(events).flatten();
        fields.filter(|(_, field)| field.means == Some(role)).map(|(key, _)| key.as_str()).collect()
    }

    pub(super) fn check(&self, field: &Field, value: &Value) -> Fit {
        match field.null.or(self.null).filter(|_| value.is_null()) {
            Some(Cost::Ignored) => Fit::Absent,
            Some(cost) => Fit::Wrong(cost),
            None if field.admits(value) => Fit::Fits,
            None => Fit::Wrong(field.wrong_type.unwrap_or(self.wrong_type)),
        }
    }

    fn tables(&self, events: &[Event]) -> impl Iterator<Item = &Fields> {
        let own: Vec<_> = events.iter().filter_map(|event| self.on.get(event)).collect();
        own.into_iter().chain([&self.fields])
    }
}

impl Type {
    fn admits(self, value: &Value) -> bool {
        match self {
            Self::Any => true,
            Self::Null => value.is_null(),
            Self::Boolean => value.is_boolean(),
            Self::Number => value.is_number(),
            Self::Count => value.as_f64().is_some_and(|n| n >= 1.0 && n.fract() == 0.0),
            Self::String => value.is_string(),
            Self::List => value.is_array(),
            Self::Object => value.is_object(),
        }
    }
}

impl Field {
    fn admits(&self, value: &Value) -> bool {
        let values = value.as_object().into_iter().flat_map(|table| table.values());
        let mut items = value.as_array().into_iter().flatten().chain(values);
        self.kind.admits(value)
            && items.all(|item| self.items.admits(item))
            && (self.only.is_empty() || self.only.contains(value))
    }

    /// Completes "this must be ...".
    pub(super) fn wanted(&self) -> String {
        if !self.only.is_empty() {
            return self.only.iter().map(Value::to_string).collect::<Vec<_>>().join(" or ");
        }
        let phrase = match self.kind {
            Type::Any => "something other than null",
            Type::Null => "null",
            Type::Boolean => "true or false",
            Type::Number => "a number",
            Type::Count => "a whole number above 0",
            Type::String => "a string",
            Type::List => "a list",
            Type::Object => "an object",
        };
        let items = if self.items == Type::String { " of strings" } else { "" };
        format!("{phrase}{items}")
    }
}

fn fields<'de, D: Deserializer<'de>>(input: D) -> Result<Fields, D::Error> {
    let mut fields = Fields::new();
    for (path, value) in BTreeMap::<String, Value>::deserialize(input)? {
        let field = match value {
            Value::String(_) => {
                Type::deserialize(value).map(|kind| Field { kind, ..Field::default() })
            }
            table => Field::deserialize(table),
        };
        let field = field.map_err(|cause| D::Error::custom(format!("`{path}`: {cause}")))?;
        fields.insert(path, field);
    }
    Ok(fields)
}

fn fields_by_event<'de, D: Deserializer<'de>>(
    input: D,
) -> Result<BTreeMap<Event, Fields>, D::Error> {
    let tables = BTreeMap::<Event, Value>::deserialize(input)?.into_iter();
    tables.map(|(event, table)| Ok((event, fields(table).map_err(D::Error::custom)?))).collect()
}
