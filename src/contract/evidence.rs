//! What hookproof itself saw of a case.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Call;
use super::template::Values;

/// Starts the note of a script that gave an answer which its event does not have.
pub(crate) const NO_SUCH_ANSWER: &str = "no-such-answer:";

/// Plain data, which can be saved and judged again.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Evidence {
    /// What the case's placeholders stood for.
    pub values: Values,
    /// The factor by which time limits were stretched.
    pub stretch: u32,
    /// When the machine kept the harness itself waiting: from and until, on the timeline's clock.
    pub stalls: Vec<(f64, f64)>,
    pub timeline: Vec<Moment>,
    /// There were more notices or notes than are kept, so the lack of one proves nothing.
    pub overflowed: bool,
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

/// What was found at a path, unless that was nothing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum FileState {
    Read {
        sha256: String,
        text: String,
    },
    /// Something is there, such as a folder or a huge file, but this kept it from being read.
    Unreadable(String),
    /// This hides even whether something is there.
    Hidden(String),
}

impl FileState {
    pub fn of(content: &[u8]) -> Self {
        Self::Read { sha256: super::sha256(content), text: String::from_utf8_lossy(content).into() }
    }
}

/// How the run ended.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Ending {
    #[default]
    Completed,
    /// The engine did not start, exited or gave up, for this reason.
    Exited(String),
    /// It panicked, or a fault such as a bad memory access ended it. That is never a refusal.
    Crashed(String),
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
    /// The input was not recorded, so `stdin` says nothing about it.
    pub input_unseen: bool,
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

    /// For how many seconds between two times the harness was kept waiting.
    pub fn stalled_between(&self, from: f64, until: f64) -> f64 {
        self.stalls.iter().map(|stall| (stall.1.min(until) - stall.0.max(from)).max(0.0)).sum()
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
