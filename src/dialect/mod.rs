//! One vendor's config file, event and tool names, payload and answers. Each built-in one is a
//! `dialect.toml` under `agents/`.

mod answer;
mod extras;
mod layout;
mod payload;
mod render;
mod spec;
mod switch;
mod syntax;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, LazyLock, OnceLock};

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::builtin::DIALECTS;
use crate::contract::source::{Source, SourceError, with_suggestion};
use crate::contract::{suggestion, template};

pub(crate) use answer::{recognise, shell_body};
pub use render::{ConfigFormat, HookEntry};
pub(crate) use spec::{Config, EventSpec, Form, Layout, Reach, Spec};
pub(crate) use switch::switched_off;
pub(crate) use syntax::Syntax;
#[cfg(feature = "reference")]
pub(crate) use syntax::is_yaml;

/// Each is parsed when it is first asked for, since most commands need only a few.
static BUILTIN: LazyLock<BTreeMap<&str, OnceLock<Dialect>>> =
    LazyLock::new(|| Dialect::names().map(|name| (name, OnceLock::new())).collect());

/// The keys of `[config]` that go with the place of the project's file.
const FAMILY_FILES: [&str; 7] =
    ["local", "switches", "managed", "in-plugin", "other-files", "other-settings", "allow-rules"];

/// How one engine spells hooks: its config file, events, payloads and answers.
#[derive(Clone)]
pub struct Dialect {
    pub(crate) spec: Arc<Spec>,
    format: Option<Arc<dyn ConfigFormat>>,
}

/// A dialect that does not exist or cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct DialectError(String);

impl Dialect {
    /// A dialect that comes with hookproof, such as `cursor` or `claude-code`.
    ///
    /// # Errors
    ///
    /// When none has this name.
    pub fn builtin(name: &str) -> Result<Self, DialectError> {
        let slot = BUILTIN.get(name).ok_or_else(|| DialectError(unknown(name)))?;
        Ok(slot.get_or_init(|| parse_builtin(name)).clone())
    }

    /// A dialect of your own, in the format of `docs/dialects.md`.
    ///
    /// # Errors
    ///
    /// When the text is not a valid dialect.
    pub fn from_toml(text: &str) -> Result<Self, DialectError> {
        Self::from_source(&Source::new("dialect", text)).map_err(|e| DialectError(e.to_string()))
    }

    /// Writes the config file with `format` instead of as JSON.
    #[must_use]
    pub fn with_format(mut self, format: impl ConfigFormat + 'static) -> Self {
        self.format = Some(Arc::new(format));
        self
    }

    pub(crate) fn names() -> impl Iterator<Item = &'static str> {
        DIALECTS.names()
    }

    /// Reads the name of a built-in dialect, for serde's `deserialize_with`.
    pub(crate) fn by_name<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Self>, D::Error> {
        Self::builtin(&String::deserialize(input)?).map(Some).map_err(serde::de::Error::custom)
    }

    pub(crate) fn from_source(source: &Source) -> Result<Self, SourceError> {
        let table: Value = source.parse()?;
        if table.get("extends").is_none() {
            // Parsing the text itself keeps the line of an error.
            return Self::from_spec(source.parse()?).map_err(|cause| source.error(None, cause));
        }
        Self::from_table(table).map_err(|cause| source.error(None, cause))
    }

    /// Reads a table, which may name a built-in dialect that it `extends`.
    pub(crate) fn from_table(table: Value) -> Result<Self, String> {
        let spec = serde_json::from_value(resolve(table)?);
        Self::from_spec(spec.map_err(|error| with_suggestion(&error.to_string()))?)
    }

    fn from_spec(mut spec: Spec) -> Result<Self, String> {
        spec.config.settle_main_file()?;
        spec.validate()?;
        Ok(Self { spec: Arc::new(spec), format: None })
    }

    pub(crate) fn name(&self) -> &str {
        &self.spec.name
    }
}

impl fmt::Debug for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Dialect").field(&self.name()).finish()
    }
}

fn parse_builtin(name: &str) -> Dialect {
    let source = DIALECTS.source(name).expect("the name came from this list");
    Dialect::from_source(&source).unwrap_or_else(|error| panic!("invalid dialect: {error}"))
}

fn unknown(name: &str) -> String {
    format!("unknown dialect `{name}`{}", suggestion(name, Dialect::names()))
}

/// Lays a table over the dialect that it extends, after dropping the keys listed in `without`.
fn resolve(mut table: Value) -> Result<Value, String> {
    let mut take = |key| table.as_object_mut().and_then(|table| table.remove(key));
    let (Some(name), without) = (take("extends"), take("without")) else {
        return Ok(table);
    };
    let name = template::as_text(&name);
    let source = DIALECTS.source(&name).ok_or_else(|| unknown(&name))?;
    let mut base = resolve(source.parse().map_err(|error| error.to_string())?)?;
    for path in without.iter().flat_map(template::strings) {
        let (parent, key) = path.rsplit_once('.').unwrap_or(("", path));
        let parent =
            parent.split_terminator('.').try_fold(&mut base, |table, key| table.get_mut(key));
        parent
            .and_then(|table| table.as_object_mut()?.shift_remove(key))
            .ok_or_else(|| format!("`without` names `{path}`, which `{name}` does not have"))?;
    }
    // An agent that keeps its hooks elsewhere does not read its family's other files either.
    let moved = table["config"].get("project").is_some_and(|own| *own != base["config"]["project"]);
    if let Some(config) = base["config"].as_object_mut().filter(|_| moved) {
        for key in FAMILY_FILES {
            config.shift_remove(key);
        }
    }
    template::merge(&mut base, table);
    Ok(base)
}
