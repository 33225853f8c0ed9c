//! A call to a tool that only the vocabulary describes.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Tool;
use super::wording::unknown;

/// A call to a tool that [`Call`](crate::Call) has no variant for. `docs/vocabulary.md` lists the
/// tools and their arguments.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "Written")]
pub struct OtherCall {
    pub(crate) tool: Tool,
    arguments: BTreeMap<String, String>,
}

impl OtherCall {
    /// The tool's name.
    pub fn tool(&self) -> &str {
        self.tool.name()
    }

    /// An argument's value. A call has every argument that its tool lists.
    pub fn argument(&self, name: &str) -> Option<&str> {
        self.arguments.get(name).map(String::as_str)
    }

    pub(crate) fn fetch(url: String) -> Self {
        Self { tool: Tool::Fetch, arguments: [(Tool::Fetch.entry().subject.clone(), url)].into() }
    }

    pub(super) fn arguments(&self) -> impl Iterator<Item = (&str, &str)> {
        self.arguments.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// The keys that make a table such a call.
    pub(super) fn kinds() -> impl Iterator<Item = &'static str> {
        Tool::others().map(Tool::name)
    }

    /// The call with its paths made absolute.
    pub(super) fn in_project(mut self, project: &Path) -> Self {
        for (name, value) in &mut self.arguments {
            if self.tool.entry().paths.contains(name) {
                *value = project.join(&*value).display().to_string();
            }
        }
        self
    }

    /// Reads a table that names `tool`.
    fn read(tool: Tool, mut table: BTreeMap<String, String>) -> Result<Self, String> {
        let names = &tool.entry().arguments;
        let keys: Vec<&str> = names.iter().map(|name| key_of(tool, name)).collect();
        if let Some(stray) = table.keys().find(|key| !keys.contains(&key.as_str())) {
            return Err(unknown("field", stray, &keys));
        }
        let mut arguments = BTreeMap::new();
        for (name, key) in names.iter().zip(keys) {
            let value = table.remove(key).ok_or_else(|| format!("missing field `{key}`"))?;
            arguments.insert(name.clone(), value);
        }
        Ok(Self { tool, arguments })
    }
}

/// The key under which a case writes an argument.
fn key_of(tool: Tool, argument: &str) -> &str {
    if argument == tool.entry().subject { tool.name() } else { argument }
}

/// A call as a case writes it: the subject under the tool's name, and each other argument under
/// its own.
#[derive(Serialize, Deserialize)]
struct Written(BTreeMap<String, String>);

impl TryFrom<Written> for OtherCall {
    type Error = String;

    fn try_from(Written(table): Written) -> Result<Self, String> {
        let tool = Tool::others().find(|tool| table.contains_key(tool.name()));
        Self::read(tool.ok_or("no key of the call names a tool")?, table)
    }
}

impl From<OtherCall> for Written {
    fn from(OtherCall { tool, arguments }: OtherCall) -> Self {
        Self(
            arguments
                .into_iter()
                .map(|(name, value)| (key_of(tool, &name).into(), value))
                .collect(),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `edit` stands in for any tool with a path and several arguments.
    fn edit(text: &str) -> Result<OtherCall, String> {
        OtherCall::read(Tool::Edit, toml::from_str(text).unwrap())
    }

    #[test]
    fn the_subject_stands_under_the_tools_name_and_only_paths_are_made_absolute() {
        let call = edit("edit = 'a'\nold = 'b'\nnew = 'c'").unwrap().in_project(Path::new("/p"));
        assert_eq!((call.argument("path"), call.argument("old")), (Some("/p/a"), Some("b")));
        let written = serde_json::to_string(&call).unwrap();
        assert_eq!(written, r#"{"edit":"/p/a","new":"c","old":"b"}"#);
    }

    #[test]
    fn a_missing_or_unknown_argument_is_named() {
        assert_eq!(edit("edit = 'a'\nold = 'b'").unwrap_err(), "missing field `new`");
        let error = edit("edit = 'a'\nold = 'b'\nnwe = 'c'").unwrap_err();
        assert_eq!(error, "unknown field `nwe`, expected one of `edit`, `old`, `new`");
    }
}
