//! Finds what costs a file by an engine's code, and not by its documents.

use std::ops::Range;

use serde::Deserialize;

use super::file::ConfigFile;
use super::problem::{Problem, ProblemKind};
use super::tree::{Kind, Node};

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Dispute {
    /// A top-level key that the dialect writes is missing.
    MissingSetting,
    /// Comments are cut out with no regard for strings.
    CommentInString,
    /// None of its hooks stands under a matcher.
    NoMatcher,
    /// It has any hook at all. The text says what stands in the way.
    Always(String),
}

impl Dispute {
    /// Adds the dispute to the file's problems, if the file gives cause for it.
    pub(super) fn note(&self, file: &ConfigFile, problems: &mut Vec<Problem>) {
        let found = match self {
            Self::MissingSetting => problems
                .extract_if(.., |problem| problem.kind == ProblemKind::MissingSetting)
                .next()
                .map(|problem| (problem.span, problem.message)),
            Self::CommentInString => Node::from_json(&file.text, true)
                .ok()
                .and_then(|tree| string_with_comment(&tree, &file.text))
                .map(|span| (span, "`//` or `/*` starts a comment even in a string".into())),
            Self::NoMatcher => (file.hooks.first())
                .filter(|_| !has_matcher(&file.text))
                .map(|hook| (hook.configured.span.clone(), "no group has a `matcher`".into())),
            Self::Always(what) => {
                file.hooks.first().map(|hook| (hook.configured.span.clone(), what.clone()))
            }
        };
        problems.extend(found.map(|(span, what)| {
            let message = format!(
                "{what}; the engine's code loses the file over that, against its documents"
            );
            Problem::new(ProblemKind::Disputed, &span, message)
        }));
    }
}

/// The first string value in which a comment would start.
fn string_with_comment(node: &Node, text: &str) -> Option<Range<usize>> {
    match &node.kind {
        Kind::Object(members) => {
            members.iter().find_map(|member| string_with_comment(&member.value, text))
        }
        Kind::List(items) => items.iter().find_map(|item| string_with_comment(item, text)),
        Kind::Scalar(_) => {
            // As it is spelt in the file, where `\/\/` is no comment.
            let spelt = &text[node.span.clone()];
            let is_closed = |start| text[node.span.start + start + "/*".len()..].contains("*/");
            (spelt.contains("//") || spelt.find("/*").is_some_and(is_closed))
                .then(|| node.span.clone())
        }
    }
}

/// Whether a group has the key, with whatever value.
fn has_matcher(text: &str) -> bool {
    let Ok(tree) = Node::from_json(text, true) else { return false };
    let events = tree.get(super::entry::HOOKS).map_or(&[][..], Node::members);
    events.iter().any(|event| {
        matches!(&event.value.kind, Kind::List(groups)
            if groups.iter().any(|group| group.get("matcher").is_some()))
    })
}
