//! A file as a tree with places, for one who reads it by no engine's rules.

use std::path::Path;

use super::entry::HOOKS;
use super::file::{self, Content};
use super::front_matter;
use super::tree::Node;
use crate::contract::source::{SourceError, line_and_column};
use crate::dialect::{Syntax, is_yaml};

pub(crate) struct Outline {
    pub text: String,
    pub tree: Node,
}

impl Outline {
    /// Reads JSON with comments, TOML, YAML, or the hooks in a Markdown file's front matter. It gives
    /// nothing for a file that is missing, or that is Markdown with no hooks.
    pub fn read(path: &Path) -> Result<Option<Self>, SourceError> {
        match file::read(path) {
            Content::Missing => Ok(None),
            Content::Unread(problem) => Err(error(path, None, problem.message)),
            Content::Text(text, _) => Self::parse(path, text),
        }
    }

    /// The same, for a text that is or will be the file's.
    pub fn parse(path: &Path, text: String) -> Result<Option<Self>, SourceError> {
        let tree = match Syntax::of(path) {
            _ if is_markdown(path) => front_matter::key(&text, HOOKS),
            _ if is_yaml(path) => Some(Node::from_yaml(&text)),
            Syntax::Json => Some(Node::from_json(&text, true)),
            Syntax::Toml => Some(Node::from_toml(&text)),
        };
        match tree.transpose() {
            Ok(tree) => Ok(tree.map(|tree| Self { text, tree })),
            Err((span, cause)) => Err(error(path, Some(line_and_column(&text, span.start)), cause)),
        }
    }

    /// A Markdown file's text without the hooks of its front matter.
    pub fn without_front_matter_hooks(mut self) -> String {
        if let Some(block) = front_matter::block_of(&self.text, HOOKS) {
            self.text.replace_range(block, "");
        }
        self.text
    }
}

fn error(path: &Path, place: Option<(usize, usize)>, cause: String) -> SourceError {
    SourceError { file: path.display().to_string(), place, cause }
}

pub(crate) fn is_markdown(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "md")
}
