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
                let (server, tool) = self.mcp()?;
                let (start, end) = usual?.0.rsplit_once(USUAL_MCP.1)?;
                Some((format!("{}{tool}{end}", start.replacen(USUAL_MCP.0, server, 1)), own))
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
}
