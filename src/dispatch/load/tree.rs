//! A JSON or TOML file as one kind of tree, in which every key and value keeps its place.

use std::collections::BTreeSet;
use std::ops::Range;

use jsonc_parser::ast::Value as Json;
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions};
use serde_json::{Map, Value};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

/// Where and why a file cannot be parsed.
pub(crate) type SyntaxError = (Range<usize>, String);

#[derive(Debug)]
pub(crate) struct Node {
    pub span: Range<usize>,
    pub kind: Kind,
}

#[derive(Debug)]
pub(crate) enum Kind {
    Object(Vec<Member>),
    List(Vec<Node>),
    Scalar(Value),
}

#[derive(Debug)]
pub(crate) struct Member {
    pub key: String,
    pub key_span: Range<usize>,
    pub value: Node,
    /// The key stands again further down, and JSON readers keep the last.
    pub replaced: bool,
}

impl Node {
    pub fn from_json(text: &str, allow_comments: bool) -> Result<Self, SyntaxError> {
        let options = ParseOptions {
            allow_comments,
            allow_loose_object_property_names: false,
            allow_trailing_commas: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            allow_hexadecimal_numbers: false,
            allow_unary_plus_numbers: false,
            allow_bare_decimal_point_numbers: false,
            allow_non_finite_numbers: false,
            allow_extended_string_escapes: false,
        };
        match jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &options) {
            Ok(tree) => tree.value.map(json).ok_or((0..0, "the file is empty".into())),
            Err(error) => {
                let mut cause = error.kind().to_string();
                cause.get_mut(..1).into_iter().for_each(str::make_ascii_lowercase);
                Err((error.range().start..error.range().end, cause))
            }
        }
    }

    pub fn from_toml(text: &str) -> Result<Self, SyntaxError> {
        match DeTable::parse(text) {
            Ok(table) => Ok(toml(Spanned::new(table.span(), DeValue::Table(table.into_inner())))),
            Err(error) => Err((error.span().unwrap_or_default(), error.message().to_owned())),
        }
    }

    /// The first string of this JSON text with a character that has to be escaped, which the parser
    /// lets pass.
    pub fn raw_control_character(&self, text: &str) -> Option<Range<usize>> {
        match &self.kind {
            Kind::Object(members) => {
                members.iter().find_map(|one| one.value.raw_control_character(text))
            }
            Kind::List(items) => items.iter().find_map(|item| item.raw_control_character(text)),
            Kind::Scalar(_) => {
                text[self.span.clone()].contains(|c| c < ' ').then(|| self.span.clone())
            }
        }
    }

    /// Empty for anything but an object.
    pub fn members(&self) -> &[Member] {
        match &self.kind {
            Kind::Object(members) => members,
            _ => &[],
        }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.members().iter().rfind(|member| member.key == key).map(|member| &member.value)
    }

    pub fn is_object(&self) -> bool {
        matches!(self.kind, Kind::Object(_))
    }

    pub fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Scalar(Value::Null))
    }

    pub fn text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Scalar(value) => value.as_str(),
            _ => None,
        }
    }

    pub fn value(&self) -> Value {
        match &self.kind {
            Kind::Object(members) => {
                members.iter().map(|member| (member.key.clone(), member.value.value())).collect()
            }
            Kind::List(items) => items.iter().map(Self::value).collect(),
            Kind::Scalar(value) => value.clone(),
        }
    }

    /// The value that stands where the first of these nested keys has its own.
    pub fn setting(&self, keys: &Map<String, Value>) -> Option<&Self> {
        match keys.iter().next()? {
            (key, Value::Object(inner)) => self.get(key)?.setting(inner),
            (key, _) => self.get(key),
        }
    }

    /// Whether each of these keys has this value.
    pub fn holds(&self, keys: &Map<String, Value>) -> bool {
        keys.iter().all(|(key, wanted)| match (self.get(key), wanted) {
            (Some(inner), Value::Object(keys)) => inner.holds(keys),
            (found, _) => found.is_some_and(|found| found.value() == *wanted),
        })
    }
}

fn json(node: Json) -> Node {
    let span = node.start()..node.end();
    let kind = match node {
        Json::Object(object) => {
            let mut later = BTreeSet::new();
            let members = object.properties.into_iter().rev().map(|property| Member {
                replaced: !later.insert(property.name.as_str().to_owned()),
                key_span: property.name.start()..property.name.end(),
                key: property.name.into_string(),
                value: json(property.value),
            });
            let mut members: Vec<_> = members.collect();
            members.reverse();
            Kind::Object(members)
        }
        Json::Array(array) => Kind::List(array.elements.into_iter().map(json).collect()),
        scalar => Kind::Scalar(scalar.into()),
    };
    Node { span, kind }
}

fn toml(node: Spanned<DeValue>) -> Node {
    let span = node.span();
    let kind = match node.into_inner() {
        DeValue::Table(table) => {
            let members = table.into_iter().map(|(key, value)| Member {
                key_span: key.span(),
                key: key.into_inner().into_owned(),
                value: toml(value),
                replaced: false,
            });
            Kind::Object(members.collect())
        }
        DeValue::Array(items) => Kind::List(items.into_iter().map(toml).collect()),
        DeValue::String(text) => Kind::Scalar(text.into()),
        DeValue::Integer(number) => {
            Kind::Scalar(i64::from_str_radix(number.as_str(), number.radix()).ok().into())
        }
        DeValue::Float(number) => Kind::Scalar(number.as_str().parse::<f64>().ok().into()),
        DeValue::Boolean(flag) => Kind::Scalar(flag.into()),
        DeValue::Datetime(time) => Kind::Scalar(time.to_string().into()),
    };
    Node { span, kind }
}
