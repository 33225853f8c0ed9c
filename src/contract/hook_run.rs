//! One start of a hook, and the entry of a config that it came from.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::template::Values;
use super::{Answer, Event};

/// One start of a hook. A fixture's hook reports itself; a user's is watched from outside.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct HookRun {
    /// A fixture's id, or a user's command line.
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
    /// What a fixture's hook printed as its answer.
    pub answer: String,
    /// Where a user's config lists it.
    pub listed: Option<ListedHook>,
    /// Further entries with the same command, from which this run may have come just as well.
    #[serde(default)]
    pub alike: Vec<ListedHook>,
    /// Absent for a hook that was not watched.
    pub outcome: Option<HookOutcome>,
}

/// What a watched hook said, and how it ended.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct HookOutcome {
    /// Absent when it did not exit by itself.
    pub exit: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    pub seconds: f64,
    /// The answers in its output, each with its text. An emulation lists those that it took; for a
    /// live agent, they are those that have one of the dialect's forms.
    pub answers: Vec<(Answer, String)>,
    /// What an emulation holds against the run, such as output that its engine refuses.
    pub complaint: Option<String>,
}

impl HookRun {
    pub fn is_on(&self, event: Event) -> bool {
        self.listed.as_ref().is_some_and(|listed| listed.on.contains(&event))
    }

    pub fn is_on_a_stop(&self) -> bool {
        self.listed.iter().flat_map(|listed| &listed.on).any(|on| on.is_a_stop())
    }

    /// A watched hook has no time until it has ended.
    pub fn is_running(&self) -> bool {
        self.outcome.as_ref().is_none_or(|outcome| outcome.exit.is_none() && outcome.seconds == 0.0)
    }

    pub fn is_in_background(&self) -> bool {
        self.listed.as_ref().is_some_and(|listed| listed.background)
    }

    /// Whether an emulation found no use for how it ended or what it printed.
    pub fn is_refused(&self) -> bool {
        self.outcome.as_ref().is_some_and(|outcome| outcome.complaint.is_some())
    }

    /// The text that it gave with this answer, if it gave the answer.
    pub fn said(&self, answer: Answer) -> Option<&str> {
        let given = self.outcome.as_ref()?.answers.iter().find(|(given, _)| *given == answer);
        given.map(|(_, text)| text.as_str())
    }
}

/// A hook as a user's config lists it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ListedHook {
    /// From the project's root.
    pub file: String,
    pub line: usize,
    /// The byte at which its command starts, which tells it from others on its line.
    #[serde(default)]
    pub offset: usize,
    /// In the dialect's spelling.
    pub event: String,
    /// Which of our events that is.
    pub on: Vec<Event>,
    pub matcher: Option<String>,
    /// A permission rule that a call must fit too.
    pub filter: Option<String>,
    pub command: String,
    /// Where it posts to, if it is an HTTP hook.
    pub url: Option<String>,
    /// What it asks, if it is a hook that asks a model.
    pub question: Option<String>,
    /// The engine does not wait for it.
    pub background: bool,
    /// Nothing shows its runs, as for a hook that is an HTTP request.
    pub unwatched: bool,
    /// It stands in the engine's own file and names the tested tool plainly, so it has to start.
    pub due: bool,
}

impl ListedHook {
    /// Whether two entries of one file are alike but for their places.
    pub fn says_the_same(&self, other: &Self) -> bool {
        (&self.file, &self.event, &self.matcher, &self.filter, &self.command)
            == (&other.file, &other.event, &other.matcher, &other.filter, &other.command)
    }

    /// Whether some engine could take its matcher to select a tool.
    pub fn may_select(&self, tool: &str) -> bool {
        let Some(matcher) = &self.matcher else { return true };
        let matcher = matcher.strip_prefix("re:").unwrap_or(matcher);
        matcher.split([',', '|']).any(|name| name.trim() == tool)
            || regex_lite::Regex::new(matcher).ok().is_none_or(|regex| regex.is_match(tool))
    }
}

/// What was found in a user's hook configs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ConfigListing {
    /// The name of the engine's dialect.
    pub dialect: String,
    pub hooks: Vec<ListedHook>,
    /// What costs hooks their place, each with its file and line.
    pub problems: Vec<String>,
    /// What the run leaves out, and the engine acts on in real use.
    pub skipped: Vec<Skipped>,
}

/// Something that the engine would act on in real use, and did not here.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Skipped {
    /// What it is, and what the author can do about it.
    pub why: String,
    pub bears_on: Bearing,
}

impl Skipped {
    pub fn for_lack_of_server(hook: &ListedHook, url: &str) -> Self {
        let ListedHook { file, line, .. } = hook;
        let why = format!(
            "nothing in the sandbox serves `{url}`, the hook at {file}:{line}; \
             start a server on loopback under `services`"
        );
        Self { why, bears_on: Bearing::of(hook) }
    }
}

/// Which conclusions it leaves open.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Bearing {
    /// Whether hooks add, write or show anything.
    Effects,
    /// That, and whether they would stop the action.
    Guards,
    /// What hooks would make of the call's real output.
    Output,
    /// That, and whether they would crash on its real result.
    Result,
    /// All of them.
    Verdict,
}

impl Bearing {
    /// What turns on a hook whose answer is missing.
    pub fn of(hook: &ListedHook) -> Self {
        let guarding = [Event::Prompt, Event::PreTool, Event::PermissionRequest, Event::PreCompact];
        if hook.on.iter().any(|on| guarding.contains(on)) { Self::Guards } else { Self::Effects }
    }
}
