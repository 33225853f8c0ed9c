//! A call of a user's test that names what the vocabulary leaves fixed.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Tool;
use super::template::{self, Values};

/// The server and the tool that stand in each dialect's and manifest's name for an MCP tool.
const USUAL_MCP: (&str, &str) = ("proof", "touch");

/// A call that only a user's own test makes, so no adapter ever gets one.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct NamedCall {
    pub(crate) kind: NamedKind,
    /// The tool's name, `SERVER/TOOL`, or the subagent's task.
    pub(crate) subject: String,
    /// The arguments. A subagent's are laid over the engine's usual ones.
    pub(crate) input: Map<String, Value>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum NamedKind {
    /// Any tool, by the engine's own name.
    #[default]
    Tool,
    Mcp,
    /// With the type of agent, unless that is the engine's usual one.
    Subagent {
        agent: Option<String>,
    },
}

impl NamedCall {
    pub(crate) fn tool(&self) -> Tool {
        match self.kind {
            NamedKind::Tool => Tool::Unlisted,
            NamedKind::Mcp => Tool::Mcp,
            NamedKind::Subagent { .. } => Tool::Subagent,
        }
    }

    /// The server and the tool of an MCP call.
    pub(crate) fn mcp(&self) -> Option<(&str, &str)> {
        self.subject.split_once('/').filter(|_| self.kind == NamedKind::Mcp)
    }

    /// The tool's name and input, given those that an engine has for [`Self::tool`].
    pub(crate) fn spelt(&self, usual: Option<(&str, &Value)>) -> Option<(String, Value)> {
        let own = Value::from(self.input.clone());
        match self.kind {
            NamedKind::Tool => Some((self.subject.clone(), own)),
            NamedKind::Mcp => {
                let (name, form) = usual?;
                match self.wrapped_like(form) {
                    Some(input) => Some((self.mcp_name(name).unwrap_or(name.to_owned()), input)),
                    None => Some((self.mcp_name(name)?, own)),
                }
            }
            NamedKind::Subagent { .. } => {
                let (name, form) = usual?;
                let task = Values::from([("task".into(), self.subject.as_str().into())]);
                let mut input = template::fill(form, &task)?;
                template::merge(&mut input, own);
                Some((name.to_owned(), input))
            }
        }
    }

    /// This MCP tool's name, in the spelling of the usual one's.
    fn mcp_name(&self, usual: &str) -> Option<String> {
        let (server, tool) = self.mcp()?;
        let (start, end) = usual.rsplit_once(USUAL_MCP.1)?;
        Some(format!("{}{tool}{end}", start.replacen(USUAL_MCP.0, server, 1)))
    }

    /// The input for an engine that passes an MCP tool's name and arguments to a tool of its own.
    fn wrapped_like(&self, usual: &Value) -> Option<Value> {
        let mut members =
            usual.as_object().filter(|all| all.values().any(Value::is_object))?.clone();
        for member in members.values_mut() {
            if member.is_object() {
                *member = self.input.clone().into();
            } else if let Some(name) = member.as_str().and_then(|text| self.mcp_name(text)) {
                *member = name.into();
            }
        }
        Some(members.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_mcp_tool_is_spelt_as_the_engine_spells_the_usual_one() {
        let subject = "touch/proof".to_owned();
        let call = NamedCall { kind: NamedKind::Mcp, subject, ..NamedCall::default() };
        for (usual, name) in [
            ("mcp__proof__touch", "mcp__touch__proof"),
            ("proof-touch", "touch-proof"),
            ("MCP:touch", "MCP:proof"),
        ] {
            assert_eq!(call.spelt(Some((usual, &Value::Null))).unwrap().0, name);
        }
    }

    #[test]
    fn an_mcp_call_is_wrapped_as_the_usual_one_is() {
        let input = Map::from_iter([("line".to_owned(), 1.into())]);
        let call = NamedCall { kind: NamedKind::Mcp, subject: "box/run".into(), input };
        let usual = serde_json::json!({"tool": "proof__touch", "with": {"name": "{name}"}});
        let wrapped = serde_json::json!({"tool": "box__run", "with": {"line": 1}});
        assert_eq!(call.spelt(Some(("use", &usual))), Some(("use".into(), wrapped)));
    }
}
