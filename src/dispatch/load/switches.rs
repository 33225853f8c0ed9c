//! Reads the settings with which a file switches hooks off, or on again.

use std::ops::Range;

use serde_json::{Map, Value};

use super::tree::{Kind, Node};

/// What one file says.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Switches {
    /// Its word on all hooks.
    pub all: Option<Switched>,
    /// The names or commands of single hooks that it switches off, and where it lists them.
    pub named: Option<(Vec<String>, Range<usize>)>,
    /// It holds the switch for managed hooks alone, which counts only in a managed file.
    pub managed_only: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Switched {
    /// On, which outranks a wider scope's switch.
    On,
    /// Off, at this place in the file.
    Off(Range<usize>),
}

impl Switches {
    /// Looks for each of these sets of keys. Of those for all hooks, the first that is set decides.
    pub(super) fn read(file: &Node, known: &[Map<String, Value>]) -> Self {
        let mut found = Self::default();
        for keys in known {
            let Some(setting) = file.setting(keys) else { continue };
            if let Kind::List(items) = &setting.kind {
                let names: Vec<_> =
                    items.iter().filter_map(Node::text).map(str::to_owned).collect();
                found.named = (!names.is_empty()).then(|| (names, setting.span.clone()));
            } else if found.all.is_none() && file.holds(keys) {
                let top = keys.keys().next().and_then(|key| file.get(key));
                found.all = top.map(|top| Switched::Off(top.span.clone()));
            } else if found.all.is_none() && setting.value().is_boolean() {
                found.all = Some(Switched::On);
            }
        }
        found
    }

    /// Where the file switches all hooks off.
    pub fn off(&self) -> Option<&Range<usize>> {
        match &self.all {
            Some(Switched::Off(span)) => Some(span),
            _ => None,
        }
    }
}
