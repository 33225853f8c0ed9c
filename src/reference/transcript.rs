//! The file in which hooks can read the conversation, in one agent's format.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::time::SystemTime;

use serde::Deserialize;
use serde_json::Value;

use crate::contract::random_uuid;
use crate::contract::template::{self, Values};

/// A template for each kind of line. All take `{session}`, `{cwd}`, `{id}` and `{timestamp}`.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TranscriptRules {
    /// With `{text}`.
    prompt: Value,
    /// With `{text}`.
    reply: Value,
    /// With `{call}`, `{tool}`, `{input}` and `{input-json}`.
    call: Value,
    /// With `{call}` and `{text}`.
    result: Value,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Line {
    Prompt,
    Reply,
    Call,
    Result,
}

impl TranscriptRules {
    pub(super) fn append(&self, file: &Path, line: Line, mut values: Values) -> io::Result<()> {
        let form = match line {
            Line::Prompt => &self.prompt,
            Line::Reply => &self.reply,
            Line::Call => &self.call,
            Line::Result => &self.result,
        };
        let now = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
        values.extend([("id".into(), random_uuid().into()), ("timestamp".into(), now.into())]);
        let line = format!("{}\n", template::fill(form, &values).unwrap_or_default());
        File::options().create(true).append(true).open(file)?.write_all(line.as_bytes())
    }
}
