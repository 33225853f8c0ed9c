//! The tool calls that the scripted model makes.

use serde::{Deserialize, Serialize};

use super::Feature;
use super::template::Values;

/// A kind of tool.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub(crate) enum Tool {
    Shell,
    Read,
    Write,
    Edit,
    Patch,
    Mcp,
    Subagent,
    OpenShell,
    ShellInput,
}

impl Tool {
    pub fn feature(self) -> Option<Feature> {
        Some(match self {
            Self::Shell => return None,
            Self::Read => Feature::Read,
            Self::Write => Feature::Write,
            Self::Edit => Feature::Edit,
            Self::Patch => Feature::Patch,
            Self::Mcp => Feature::Mcp,
            Self::Subagent => Feature::Subagent,
            Self::OpenShell | Self::ShellInput => Feature::ShellInput,
        })
    }
}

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
        }
    }

    /// The command, path or name that the call is about.
    pub(crate) fn subject(&self) -> &str {
        match self {
            Self::Shell { command, .. } => command,
            Self::Read { path }
            | Self::Write { path, .. }
            | Self::Edit { path, .. }
            | Self::Patch { path, .. } => path,
            Self::Mcp { name } => name,
            Self::Subagent { task } => task,
            Self::OpenShell => "sh",
            Self::ShellInput { text } => text,
        }
    }

    /// The placeholders that a tool's input template can use.
    pub(crate) fn values(&self) -> Values {
        let mut values = Values::new();
        let mut set = |name: &str, value: &str| values.insert(name.to_owned(), value.into());
        match self {
            Self::Shell { command, dir } => {
                set("command", command);
                dir.as_deref().and_then(|dir| set("dir", dir))
            }
            Self::OpenShell | Self::ShellInput { .. } => set("command", self.subject()),
            Self::Read { path } => set("path", path),
            Self::Write { path, content } => {
                set("path", path);
                set("content", content);
                set("patch", &patch("Add", path, &marked('+', content)))
            }
            Self::Edit { path, old, new } | Self::Patch { path, old, new } => {
                set("path", path);
                set("old", old);
                set("new", new);
                let hunk = format!("@@\n{}{}", marked('-', old), marked('+', new));
                set("patch", &patch("Update", path, &hunk))
            }
            Self::Mcp { name } => set("name", name),
            Self::Subagent { task } => set("task", task),
        };
        values
    }
}

fn marked(mark: char, text: &str) -> String {
    text.lines().flat_map(|line| [mark.to_string(), format!("{line}\n")]).collect()
}

fn patch(verb: &str, path: &str, body: &str) -> String {
    format!("*** Begin Patch\n*** {verb} File: {path}\n{body}*** End Patch\n")
}
