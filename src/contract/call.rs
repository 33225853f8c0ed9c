//! The tool calls that the scripted model makes.

use serde::{Deserialize, Serialize};

use super::template::Values;
use super::{Effect, NamedCall, OtherCall, Tool};

/// A tool call from the scripted model. An engine only gets the kinds that it has declared.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Call {
    /// Run a command with `sh`.
    Shell {
        /// The command line.
        command: String,
        /// The folder for this call alone.
        dir: Option<String>,
    },
    /// Return a file's content.
    Read {
        /// The file.
        path: String,
    },
    /// Create or replace a file.
    Write {
        /// The file.
        path: String,
        /// Its new content.
        content: String,
    },
    /// Replace text in a file.
    Edit {
        /// The file.
        path: String,
        /// The text to find.
        old: String,
        /// The text to put in its place.
        new: String,
    },
    /// Replace one line of a file through the engine's patch tool.
    Patch {
        /// The file.
        path: String,
        /// The line to find.
        old: String,
        /// The line to put in its place.
        new: String,
    },
    /// Call the tool `touch` of the MCP server `proof` with `{"name": name}`.
    Mcp {
        /// The file that the server creates.
        name: String,
    },
    /// Hand a task to a subagent, whose conversation starts with it.
    Subagent {
        /// The subagent's prompt.
        task: String,
    },
    /// Start `sh` and leave it running.
    OpenShell,
    /// Send text to the shell that [`Call::OpenShell`] started.
    ShellInput {
        /// The text, with its final newline.
        text: String,
    },
    /// Call a tool that the engine has declared with
    /// [`Description::with_named`](crate::Description::with_named).
    Other(OtherCall),
    /// Only a user's own test makes one, so an adapter never gets it.
    #[doc(hidden)]
    Named(NamedCall),
}

impl Call {
    pub(crate) fn tool(&self) -> Tool {
        match self {
            Self::Shell { .. } => Tool::Shell,
            Self::Read { .. } => Tool::Read,
            Self::Write { .. } => Tool::Write,
            Self::Edit { .. } => Tool::Edit,
            Self::Patch { .. } => Tool::Patch,
            Self::Mcp { .. } => Tool::Mcp,
            Self::Subagent { .. } => Tool::Subagent,
            Self::OpenShell => Tool::OpenShell,
            Self::ShellInput { .. } => Tool::ShellInput,
            Self::Other(call) => call.tool,
            Self::Named(call) => call.tool(),
        }
    }

    /// The arguments, by their names in the vocabulary.
    fn arguments(&self) -> Vec<(&str, &str)> {
        match self {
            Self::Shell { command, dir: None } => vec![("command", command)],
            Self::Shell { command, dir: Some(dir) } => vec![("command", command), ("dir", dir)],
            Self::Read { path } => vec![("path", path)],
            Self::Write { path, content } => vec![("path", path), ("content", content)],
            Self::Edit { path, old, new } | Self::Patch { path, old, new } => {
                vec![("path", path), ("old", old), ("new", new)]
            }
            Self::Mcp { name } => vec![("name", name)],
            Self::Subagent { task } => vec![("task", task)],
            Self::OpenShell => vec![("command", "sh")],
            Self::ShellInput { text } => vec![("command", text)],
            Self::Other(call) => call.arguments().collect(),
            Self::Named(_) => Vec::new(),
        }
    }

    /// The command, path or name that the call is about.
    pub(crate) fn subject(&self) -> &str {
        if let Self::Named(call) = self {
            return &call.subject;
        }
        let subject = &self.tool().entry().subject;
        let found = self.arguments().into_iter().find(|(name, _)| name == subject);
        found.expect("a call has its tool's subject among its arguments").1
    }

    /// The file that the call changes, if its tool is one that does.
    pub(crate) fn changed_file(&self) -> Option<&str> {
        (self.tool().effect() == Effect::ChangesFile).then(|| self.subject())
    }

    /// The path of a call that reads or changes a file.
    pub(crate) fn path_mut(&mut self) -> Option<&mut String> {
        match self {
            Self::Read { path }
            | Self::Write { path, .. }
            | Self::Edit { path, .. }
            | Self::Patch { path, .. } => Some(path),
            _ => None,
        }
    }

    /// The placeholders that a tool's input template can use.
    pub(crate) fn values(&self) -> Values {
        let arguments = self.arguments().into_iter();
        let mut values: Values = arguments.map(|(name, text)| (name.into(), text.into())).collect();
        values.extend(self.as_patch().map(|patch| ("patch".to_owned(), patch.into())));
        values
    }

    /// A change to a file, for an engine that makes every change with its patch tool.
    fn as_patch(&self) -> Option<String> {
        match self {
            Self::Write { path, content } => Some(patch("Add", path, &marked('+', content))),
            Self::Edit { path, old, new } | Self::Patch { path, old, new } => {
                let hunk = format!("@@\n{}{}", marked('-', old), marked('+', new));
                Some(patch("Update", path, &hunk))
            }
            _ => None,
        }
    }
}

fn marked(mark: char, text: &str) -> String {
    text.lines().flat_map(|line| [mark.to_string(), format!("{line}\n")]).collect()
}

fn patch(verb: &str, path: &str, body: &str) -> String {
    format!("*** Begin Patch\n*** {verb} File: {path}\n{body}*** End Patch\n")
}
