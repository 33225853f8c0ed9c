//! What hookproof itself saw of a case.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::template::Values;
use super::{Call, ConfigListing, HookRun, Mode, TwinName};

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
    /// The hook configs as they were written, and the vendor's words for what the case names, each
    /// with a label. They explain a verdict and never decide one.
    pub setup: Vec<(String, String)>,
    /// The twins that were played for it. Many cases may share one.
    pub twins: BTreeMap<TwinName, Arc<Evidence>>,
    /// For a user's test: what the project's configs list.
    pub config: ConfigListing,
    /// An emulation played it, in which no command runs and nothing but a hook stops a call.
    pub emulated: bool,
    /// The mode that the engine was started in.
    pub mode: Mode,
    /// For a user's test: the vendor's name for the event that an emulation fired on request.
    pub fired: Option<String>,
    /// Why the engine turned out to lack what the case needs, such as the action of a user's test.
    pub obstacle: Option<String>,
}

/// What was found at a path, unless that was nothing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum FileState {
    Read {
        sha256: String,
        text: String,
        modified: Option<SystemTime>,
    },
    /// Something is there, such as a folder or a huge file, but this kept it from being read.
    Unreadable(String),
    /// This hides even whether something is there.
    Hidden(String),
}

impl FileState {
    pub fn of(content: &[u8], modified: Option<SystemTime>) -> Self {
        let text = String::from_utf8_lossy(content).into();
        Self::Read { sha256: super::sha256(content), text, modified }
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
    Hook(Box<HookRun>),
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
    /// The engine asks the user, about the call of this id if that is clear.
    Question {
        text: String,
        call: Option<String>,
    },
    /// The call of this id was carried out. For a shell call, `command` is what ran, if certain.
    Ran {
        call: String,
        command: Option<String>,
    },
    /// In a run by hand, which has no record of the model: a hook saw this call.
    Seen(String),
    /// The case's own web site was asked for the page at this path.
    Served(String),
    /// The user approved, or refused.
    Answer(bool),
    /// Something that the harness did.
    Intervention(String),
    Sample(Sample),
}

/// One request to the model.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Request {
    /// Not part of the conversation, such as a request for a title.
    pub side: bool,
    /// It is part of a subagent's conversation.
    pub subagent: bool,
    /// All text that the model did not write itself, tool results included.
    pub text: String,
    /// All else that was sent, which may repeat `text`. Kept only where a check searches it.
    pub other: String,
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
    /// The evidence of a case that the harness itself could not play.
    pub fn aborted(cause: impl ToString) -> Self {
        Self { ending: Ending::Aborted(cause.to_string()), ..Self::default() }
    }

    pub fn was_aborted(&self) -> bool {
        matches!(self.ending, Ending::Aborted(_))
    }

    /// The folder that the case was played in.
    pub fn sandbox(&self) -> Option<&str> {
        self.values.get("sandbox")?.as_str()
    }

    /// The twin of a clause's case, if it has one.
    pub fn control(&self) -> Option<&Self> {
        self.twins.get(&TwinName::Control).map(Arc::as_ref)
    }

    /// For how many seconds between two times the harness was kept waiting.
    pub fn stalled_between(&self, from: f64, until: f64) -> f64 {
        self.stalls.iter().map(|stall| (stall.1.min(until) - stall.0.max(from)).max(0.0)).sum()
    }

    pub fn entries(&self) -> impl DoubleEndedIterator<Item = &Entry> {
        self.timeline.iter().map(|moment| &moment.entry)
    }

    pub fn last_sample(&self) -> Option<&Sample> {
        self.entries().rev().find_map(|entry| match entry {
            Entry::Sample(sample) => Some(sample),
            _ => None,
        })
    }

    pub fn hook_runs(&self) -> impl DoubleEndedIterator<Item = &HookRun> {
        self.entries().filter_map(|entry| match entry {
            Entry::Hook(run) => Some(&**run),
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
