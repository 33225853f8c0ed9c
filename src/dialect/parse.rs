//! Reads a JSON hook config, keeping the place of each hook and of each problem.
//!
//! It reads all that it can. What a problem costs is for an engine's rules to say.

use std::ops::Range;

use jsonc_parser::ast::{Object, Value as Node};
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions};
use serde_json::Value;

use super::{Dialect, Layout};
use crate::contract::{suggestion, template};

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Parsed {
    pub hooks: Vec<Configured>,
    pub problems: Vec<Problem>,
    /// The file switches hooks off.
    pub disabled: bool,
}

/// A hook as a config file lists it.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Configured {
    pub event: String,
    pub matcher: Option<String>,
    pub command: String,
    /// Seconds.
    pub timeout: Option<f64>,
    pub fail_closed: bool,
    /// The bytes of its command in the file.
    pub span: Range<usize>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Problem {
    pub kind: ProblemKind,
    pub span: Range<usize>,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ProblemKind {
    /// Nothing could be read.
    Syntax,
    Bom,
    Comment,
    UnknownEvent,
    /// A list, group or entry of the wrong shape.
    BadEntry,
    /// A value of the wrong type.
    BadValue,
    BadMatcher,
}

impl Dialect {
    pub(crate) fn parse_config(&self, text: &str) -> Parsed {
        let mut parser = Parser { dialect: self, parsed: Parsed::default() };
        // Blanks in place of a BOM keep every offset.
        let blanked = text.strip_prefix('\u{feff}').map(|rest| format!("   {rest}"));
        if blanked.is_some() {
            parser.problem(ProblemKind::Bom, 0..3, "the file starts with a byte order mark");
        }
        parser.file(blanked.as_deref().unwrap_or(text));
        parser.parsed
    }
}

struct Parser<'a> {
    dialect: &'a Dialect,
    parsed: Parsed,
}

fn span(node: &impl Ranged) -> Range<usize> {
    node.start()..node.end()
}

fn syntax_tree(
    text: &str,
    allow_comments: bool,
) -> Result<Option<Node<'_>>, jsonc_parser::errors::ParseError> {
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
    jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &options).map(|tree| tree.value)
}

impl Parser<'_> {
    fn problem(&mut self, kind: ProblemKind, span: Range<usize>, message: impl Into<String>) {
        self.parsed.problems.push(Problem { kind, span, message: message.into() });
    }

    fn file(&mut self, text: &str) {
        let tree = syntax_tree(text, false).or_else(|strict| {
            let lenient = syntax_tree(text, true)?;
            self.problem(
                ProblemKind::Comment,
                strict.range().start..strict.range().end,
                "JSON has no comments",
            );
            Ok::<_, jsonc_parser::errors::ParseError>(lenient)
        });
        let file = match tree {
            Ok(Some(Node::Object(file))) => file,
            Ok(_) => {
                return self.problem(ProblemKind::Syntax, 0..0, "the file is not a JSON object");
            }
            Err(error) => {
                return self.problem(
                    ProblemKind::Syntax,
                    error.range().start..error.range().end,
                    error.kind().to_string(),
                );
            }
        };
        let config = &self.dialect.spec.config;
        self.parsed.disabled = config.disable.as_ref().is_some_and(|keys| has_keys(&file, keys));
        match config.root.as_ref().map(|root| last(&file, root)) {
            None => self.events(&file),
            Some(Some(Node::Object(events))) => self.events(events),
            Some(Some(other)) => {
                self.problem(ProblemKind::BadEntry, span(other), "this must be an object of events")
            }
            Some(None) => {}
        }
    }

    fn events(&mut self, events: &Object) {
        let spec = &self.dialect.spec;
        let known = || spec.events.keys().chain(&spec.other_events).map(String::as_str);
        for property in &events.properties {
            let name = property.name.as_str();
            if last(events, name).map(span) != Some(span(&property.value)) {
                continue;
            } else if !known().any(|known| known == name) {
                let message = format!("`{name}` is not an event{}", suggestion(name, known()));
                self.problem(ProblemKind::UnknownEvent, span(&property.name), message);
                continue;
            }
            for listed in self.objects(&property.value) {
                self.listed(name, listed);
            }
        }
    }

    fn objects<'t, 's>(&mut self, list: &'t Node<'s>) -> Vec<&'t Object<'s>> {
        let Node::Array(array) = list else {
            self.problem(ProblemKind::BadEntry, span(list), "this must be a list");
            return Vec::new();
        };
        for other in array.elements.iter().filter(|item| item.as_object().is_none()) {
            self.problem(ProblemKind::BadEntry, span(other), "this must be an object");
        }
        array.elements.iter().filter_map(Node::as_object).collect()
    }

    fn listed(&mut self, event: &str, listed: &Object) {
        let config = &self.dialect.spec.config;
        let matcher = match config.matcher.as_ref().and_then(|key| last(listed, key)) {
            Some(Node::StringLit(matcher)) => Some(matcher.value.to_string()),
            Some(other) => {
                return self.problem(
                    ProblemKind::BadValue,
                    span(other),
                    "a matcher must be a string",
                );
            }
            None => None,
        };
        let entries = match (config.layout, last(listed, "hooks")) {
            (Layout::Grouped, Some(list)) => self.objects(list),
            (Layout::Grouped, None) => {
                return self.problem(
                    ProblemKind::BadEntry,
                    span(listed),
                    "a group needs a `hooks` list",
                );
            }
            _ => vec![listed],
        };
        for entry in entries {
            self.entry(
                Configured {
                    event: event.to_owned(),
                    matcher: matcher.clone(),
                    ..Configured::default()
                },
                entry,
            );
        }
    }

    fn entry(&mut self, mut hook: Configured, entry: &Object) {
        let config = &self.dialect.spec.config;
        for (key, wanted) in &config.entry {
            match last(entry, key) {
                Some(Node::StringLit(command)) if wanted == "{command}" => {
                    (hook.command, hook.span) = (command.value.to_string(), span(command));
                }
                Some(found) if value(found) == *wanted => {}
                _ => {
                    let message = format!("an entry needs `{key}`: {}", template::as_text(wanted));
                    return self.problem(ProblemKind::BadEntry, span(entry), message);
                }
            }
        }
        if let Some(timeout) = &config.timeout
            && let Some(found) = last(entry, &timeout.key)
        {
            let Some(units) = value(found).as_f64().filter(|units| *units > 0.0) else {
                let message = format!("`{}` must be a number above 0", timeout.key);
                return self.problem(ProblemKind::BadValue, span(found), message);
            };
            hook.timeout = Some(units / f64::from(timeout.per_second));
        }
        hook.fail_closed = config.fail_closed.as_ref().is_some_and(|keys| has_keys(entry, keys));
        self.parsed.hooks.push(hook);
    }
}

/// Of a key that stands twice, JSON readers keep the last.
fn last<'t, 's>(object: &'t Object<'s>, key: &str) -> Option<&'t Node<'s>> {
    object
        .properties
        .iter()
        .rfind(|property| property.name.as_str() == key)
        .map(|property| &property.value)
}

fn value(node: &Node) -> Value {
    node.clone().into()
}

fn has_keys(object: &Object, keys: &serde_json::Map<String, Value>) -> bool {
    keys.iter().all(|(key, wanted)| match (last(object, key), wanted) {
        (Some(Node::Object(inner)), Value::Object(keys)) => has_keys(inner, keys),
        (found, _) => found.is_some_and(|found| value(found) == *wanted),
    })
}
