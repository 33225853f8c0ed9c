//! A call's result in the form in which an agent's hooks get it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::tools::Outcome;
use crate::contract::template::{self, Values};
use crate::contract::{Call, Tool};

/// Templates for the field of a payload that holds the result. They take the call's placeholders
/// and those of [`placeholders`]. A tool with none gets the result's text there.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct ResultRules {
    /// For the event after a call.
    pub done: BTreeMap<Tool, Value>,
    /// For a call that has failed, where that differs.
    pub failed: BTreeMap<Tool, Value>,
    /// For the result's text alone, which the dialect's payload then wraps.
    pub texts: BTreeMap<Tool, String>,
}

impl ResultRules {
    pub fn knows(&self, tool: Tool) -> bool {
        self.done.contains_key(&tool) || self.texts.contains_key(&tool)
    }

    pub(super) fn text(&self, call: &Call, outcome: &Outcome) -> String {
        match self.texts.get(&call.tool()) {
            Some(form) => template::expand(form, &placeholders(call, outcome)),
            None => outcome.text.clone(),
        }
    }

    pub(super) fn spelt(&self, call: &Call, outcome: &Outcome) -> Option<Value> {
        if outcome.whole.is_some() {
            return outcome.whole.clone();
        }
        let failed = self.failed.get(&call.tool()).filter(|_| outcome.failed);
        let form = failed.or(self.done.get(&call.tool()).filter(|_| !outcome.failed))?;
        template::fill(form, &placeholders(call, outcome))
    }
}

fn placeholders(call: &Call, outcome: &Outcome) -> Values {
    let Outcome { text, before, .. } = outcome;
    let mut values = call.values();
    let exit = outcome.exit.unwrap_or(outcome.failed.into());
    values.extend(super::events::values([
        ("subject", call.subject().into()),
        ("output", text.as_str().into()),
        ("trimmed", text.trim_end().into()),
        ("lines", text.split('\n').count().into()),
        ("bytes", text.len().into()),
        ("exit", exit.into()),
        ("before", before.as_deref().into()),
        ("change", if before.is_some() { "update" } else { "create" }.into()),
    ]));
    if let Some(after) = text_after(call, before.as_deref()) {
        let hunks = before.iter().map(|before| hunk(before, &after));
        values.insert("hunks".into(), hunks.collect());
        values.insert("after".into(), after.into());
    }
    values
}

/// What a file holds once a call has changed it.
fn text_after(call: &Call, before: Option<&str>) -> Option<String> {
    match call {
        Call::Write { content, .. } => Some(content.clone()),
        Call::Edit { old, new, .. } => Some(before?.replacen(old, new, 1)),
        _ => None,
    }
}

/// The lines between the first and the last that differ, as one hunk of a patch.
fn hunk(before: &str, after: &str) -> Value {
    let (old, new): (Vec<_>, Vec<_>) = (before.lines().collect(), after.lines().collect());
    let start = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let (old, new) = (&old[start..], &new[start..]);
    let end = old.iter().rev().zip(new.iter().rev()).take_while(|(a, b)| a == b).count();
    let (old, new) = (&old[..old.len() - end], &new[..new.len() - end]);
    let removed = old.iter().map(|line| format!("-{line}"));
    let lines: Vec<_> = removed.chain(new.iter().map(|line| format!("+{line}"))).collect();
    json!({
        "oldStart": start + 1, "oldLines": old.len(), "newStart": start + 1, "newLines": new.len(),
        "lines": lines,
    })
}
