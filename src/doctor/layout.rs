//! What stands round a place in a config, which a loaded hook or problem no longer tells.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::dispatch::{ConfigFile, Kind, Node, Outline};

/// Places are told apart by the byte that they start at.
#[derive(Default)]
pub(super) struct Layout {
    keys: BTreeMap<usize, String>,
    /// The key of each value that is no list.
    holders: BTreeMap<usize, String>,
    /// The values of the entries that ask for PowerShell.
    in_powershell: BTreeSet<usize>,
}

impl Layout {
    /// It is empty for a file that does not parse.
    pub fn of(file: &ConfigFile) -> Self {
        let mut layout = Self::default();
        if let Ok(Some(outline)) = Outline::parse(&file.source.file, file.text.clone()) {
            layout.add(&outline.tree);
        }
        layout
    }

    fn add(&mut self, node: &Node) {
        if let Kind::List(items) = &node.kind {
            items.iter().for_each(|item| self.add(item));
        }
        let is_powershell = node.get("shell").and_then(Node::text) == Some("powershell");
        for member in node.members() {
            self.keys.insert(member.key_span.start, member.key.clone());
            // A list starts where its first item does in YAML and in TOML's `[[tables]]`.
            if !matches!(member.value.kind, Kind::List(_)) {
                self.holders.insert(member.value.span.start, member.key.clone());
            }
            if is_powershell {
                self.in_powershell.insert(member.value.span.start);
            }
            self.add(&member.value);
        }
    }

    pub fn key_at(&self, span: &Range<usize>) -> Option<&str> {
        self.keys.get(&span.start).map(String::as_str)
    }

    /// The key whose value stands there, unless that is a list.
    pub fn holder_of(&self, span: &Range<usize>) -> Option<&str> {
        self.holders.get(&span.start).map(String::as_str)
    }

    pub fn is_powershell(&self, command: &Range<usize>) -> bool {
        self.in_powershell.contains(&command.start)
    }
}
