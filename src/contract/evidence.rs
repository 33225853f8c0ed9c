//! What hookproof itself saw of a case.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Call;
use super::template::Values;

/// Plain data, which can be saved and judged again.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Evidence {
    /// What the case's placeholders stood for.
    pub values: Values,
    /// The factor by which time limits were stretched.
    pub stretch: u32,
    /// The longest that the machine kept the harness itself waiting, in seconds.
    pub lag: f64,
    pub timeline: Vec<Moment>,
    /// The files that checks name, at the first prompt and at the end. An absent file has no key.
    pub files_before: BTreeMap<String, FileState>,
    pub files: BTreeMap<String, FileState>,
    /// The calls of the script that the model never got to make.
    pub unplayed: Vec<String>,
    pub ending: Ending,
    /// The end of the engine's own error output. It explains a verdict and never decides one.
    pub stderr: String,
    pub twin: Option<Box<Evidence>>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FileState {
    pub sha256: String,
    /// The start of the content.
    pub text: String,
}

/// How the run ended.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Ending {
    #[default]
    Completed,
    /// The engine did not start, exited or gave up, for this reason.
    Exited(String),
    OutOfTime,
    RequestCap,
    /// It went on starting hooks, which some engines do without calling the model.
    HookCap,
    /// The harness itself could not go on, for this reason.
    Aborted(String),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Moment {
    /// Seconds since the case began.
    pub at: f64,
    pub entry: Entry,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Entry {
    Prompt(String),
    Hook(HookRun),
    Request(Request),
    /// The model's reply: its text, and its calls with their ids.
    Reply {
        text: String,
        calls: Vec<(String, Call)>,
    },
    /// A word that a hook wrote to the journal.
    Note {
        key: String,
        word: String,
    },
    Notice(String),
    Question(String),
    /// The user approved, or refused.
    Answer(bool),
    /// Something that the harness did.
    Intervention(String),
    Sample(Sample),
}

/// One start of a hook.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct HookRun {
    pub hook: String,
    /// In the dialect's spelling.
    pub event: String,
    /// Tells this run's lines in the journal from those of other runs.
    pub key: String,
    pub stdin: String,
    /// The payload's parts under their neutral names, and `pwd`, the hook's own folder.
    pub fields: Values,
    /// How the payload departs from the dialect.
    pub flaws: Vec<String>,
    pub environment: BTreeMap<String, String>,
    /// What the hook printed as its answer.
    pub answer: String,
}

/// One request to the model.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Request {
    /// Not part of the conversation, such as a request for a title.
    pub side: bool,
    /// All text that the model did not write itself, tool results included.
    pub text: String,
    /// Tool results, by call id.
    pub results: BTreeMap<String, String>,
}

/// The fixture's processes at one moment.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Sample {
    pub seen: Vec<String>,
    pub alive: Vec<String>,
    /// Enough time had passed for them to end by themselves.
    pub expired: bool,
}

impl Evidence {
    /// The folder that the case was played in.
    pub fn sandbox(&self) -> Option<&str> {
        self.values.get("sandbox")?.as_str()
    }

    pub fn entries(&self) -> impl DoubleEndedIterator<Item = &Entry> {
        self.timeline.iter().map(|moment| &moment.entry)
    }

    pub fn hook_runs(&self) -> impl Iterator<Item = &HookRun> {
        self.entries().filter_map(|entry| match entry {
            Entry::Hook(run) => Some(run),
            _ => None,
        })
    }

    pub fn requests(&self) -> impl DoubleEndedIterator<Item = &Request> {
        self.entries().filter_map(|entry| match entry {
            Entry::Request(request) => Some(request),
            _ => None,
        })
    }
}
