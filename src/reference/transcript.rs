//! The file in which hooks can read the conversation, in one agent's format.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::time::SystemTime;

use serde::Deserialize;
use serde_json::Value;

use super::events::values;
use crate::contract::Tool;
use crate::contract::template::{self, Values};

/// A template for each kind of line. All take a payload's common placeholders, `{version}`,
/// `{mode}` and `{of-subagent}`, and for their place `{ordinal}`, `{id}` and `{earlier-id}`.
/// `{parent}` is that id too, but `null` in the first line.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct TranscriptRules {
    /// What every line has.
    each: Value,
    /// With `{text}`.
    prompt: Value,
    /// What a reply and a call both have.
    of_model: Option<Value>,
    /// With `{text}`.
    reply: Value,
    /// With `{call}`, `{tool}`, `{input}`, `{input-json}` and `{subject-json}`.
    call: Value,
    /// With those, `{text}`, `{result}` as hooks get it, and the placeholders of that form.
    result: Value,
    /// What differs for a shell call.
    shell_call: Option<Value>,
    /// What differs for its result.
    shell_result: Option<Value>,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Line {
    Prompt,
    Reply,
    Call(Tool),
    Result(Tool),
}

impl TranscriptRules {
    pub(super) fn append(&self, path: &Path, line: Line, mut own: Values) -> io::Result<()> {
        let mut file = File::options().create(true).read(true).append(true).open(path)?;
        let earlier = BufReader::new(&file).split(b'\n').count();
        own.extend(template::clock(SystemTime::now()));
        own.extend(values([
            ("null", Value::Null),
            ("ordinal", (earlier + 1).into()),
            ("id", id_of(earlier + 1).into()),
            ("earlier-id", id_of(earlier).into()),
            ("parent", (earlier > 0).then(|| id_of(earlier)).into()),
        ]));
        let filled = template::fill(&self.form_of(line), &own).unwrap_or_default();
        file.write_all(format!("{filled}\n").as_bytes())
    }

    fn form_of(&self, line: Line) -> Value {
        let of_model = self.of_model.as_ref();
        let parts = match line {
            Line::Prompt => vec![Some(&self.prompt)],
            Line::Reply => vec![of_model, Some(&self.reply)],
            Line::Call(Tool::Shell) => vec![of_model, Some(&self.call), self.shell_call.as_ref()],
            Line::Call(_) => vec![of_model, Some(&self.call)],
            Line::Result(Tool::Shell) => vec![Some(&self.result), self.shell_result.as_ref()],
            Line::Result(_) => vec![Some(&self.result)],
        };
        let mut form = self.each.clone();
        parts.into_iter().flatten().for_each(|part| template::merge(&mut form, part.clone()));
        form
    }
}

fn id_of(ordinal: usize) -> String {
    format!("00000000-0000-4000-8000-{ordinal:012x}")
}
