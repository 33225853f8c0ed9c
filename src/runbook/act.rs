//! An act as it is stored: a case, and the steps with which a person plays it.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::criterion::Criterion;
use super::folder::OWN;
use crate::contract::{Case, CaseResult, Event, Hook, Mode, ScriptedCall, Tool};

/// The hook that records every call, since a manual run has no record of the model.
pub(super) const WITNESS: &str = "witness";
/// Further witnesses, for acts that need to know of these events.
pub(super) const WITNESS_OF_PROMPT: &str = "witness-prompt";
pub(super) const WITNESS_OF_RESULT: &str = "witness-result";
pub(super) const WITNESS_OF_FAILURE: &str = "witness-failure";
pub(super) const WITNESS_OF_STOP: &str = "witness-stop";
/// A copy of `record.sh`. Some cases edit that name in the config, where it must stand only once.
pub(super) const WITNESS_SCRIPT: &str = "witness.sh";

/// One case, as a person plays it. Folders of earlier releases lack the fields with defaults.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Act {
    /// Its name and statement, with no verdict yet.
    pub result: CaseResult,
    /// The case, with the witness as its first hook.
    pub case: Case,
    pub steps: Vec<Step>,
    /// Files that this act alone starts with.
    pub files: BTreeMap<String, String>,
    /// Files that are made only if the project lacks them, so that they can be edited.
    #[serde(default)]
    pub seeds: BTreeMap<String, String>,
    #[serde(default)]
    pub title: String,
    /// What the person will see.
    #[serde(default)]
    pub sights: Vec<Sight>,
    /// What must hold beside the case's own checks.
    #[serde(default)]
    pub criteria: Vec<Criterion>,
    #[serde(default)]
    pub start: Start,
    #[serde(default)]
    pub config: Config,
    /// The witness may be off along with the hooks, so the person vouches for the calls.
    #[serde(default)]
    pub blind: bool,
    /// It goes on from the act before it, in the same session and on the same files.
    #[serde(default)]
    pub follows: bool,
    /// It only serves a later act, as its control or its history, and has no result.
    #[serde(default)]
    pub auxiliary: bool,
    /// The number of the act that plays the case's twin.
    #[serde(default)]
    pub twin: Option<usize>,
    /// Acts that would be played just like this one, and are judged from its evidence.
    #[serde(default)]
    pub riders: Vec<Act>,
    /// Why a failure may not be the hooks' doing, and so is no verdict.
    #[serde(default)]
    pub doubt: Option<String>,
}

/// Every step but a prompt is taken with `runbook step`, which records it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Step {
    Prompt(Prompt),
    /// A command for the second terminal.
    Run(String),
    /// A test's `setup`.
    Setup(String),
    /// A command of the test's author, which has to succeed.
    Verify(String),
    /// The agent is quit, and started as [`Act::start`] says.
    Restart,
    /// Something to do in the agent that is no prompt. It is recorded first, and done then.
    Do(String),
    /// Waits at most this many seconds for a hook's processes to end, and samples them.
    Sample(f64),
    Ask(Question),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Prompt {
    /// The calls that it asks for. With none, it is an author's text, and the model is free.
    pub calls: Vec<ScriptedCall>,
    /// The calls that a stop hook then asks for.
    pub continued: Vec<ScriptedCall>,
    /// What is pasted.
    #[serde(default)]
    pub text: String,
}

/// Something that only the person can tell. The first three hold a statement, for a yes or a no.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Question {
    /// The act fails unless it is so.
    Criterion(String),
    /// The act proves nothing unless it is so.
    Premise(String),
    /// A failure proves nothing unless it is so.
    PremiseOfFailure(String),
    /// The random marker in a hook's reason, as the agent shows it.
    MarkerOnScreen,
    /// That marker, as the model repeats it.
    MarkerInReply,
    /// What the agent says about its hooks. The case's checks take it for a notice.
    Warning,
}

/// How the agent is started.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Start {
    pub env: BTreeMap<String, String>,
    /// Variables of other acts, which must not be left over.
    pub unset: Vec<String>,
    pub mode: Option<Mode>,
    pub folder: Option<String>,
    pub untrusted: bool,
    /// What else the person has to see to, as sentences with `code spans`.
    pub chores: Vec<String>,
}

/// What an act does with the hook config's folder and the repository, which other acts share.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Config {
    #[default]
    Shared,
    /// It may change them, so they are put back afterwards.
    Touched,
    /// It has the config of its case in place of the shared one.
    Own,
}

/// Something that the agent shows, for which a manifest may have its very words.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Sight {
    /// A call is blocked. It holds the reason, as far as that is known beforehand.
    Block(String),
    /// A stop hook sends the agent on, with this reason.
    SentOn(String),
    Timeout,
    Other(String),
}

impl Act {
    pub fn prompts(&self) -> impl Iterator<Item = &Prompt> {
        self.steps.iter().filter_map(|step| match step {
            Step::Prompt(prompt) => Some(prompt),
            _ => None,
        })
    }

    /// The steps that leave a line in the journal.
    pub fn recorded_steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| !matches!(step, Step::Prompt(_)))
    }

    /// The act, and those that are judged from its evidence.
    pub fn with_riders(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.riders)
    }

    /// Whether the case itself has a stop hook.
    pub fn waits_for_stop(&self) -> bool {
        self.case.hooks.iter().any(|hook| hook.on == Event::Stop && !is_witness(&hook.id()))
    }

    /// The files that it is judged by.
    pub fn checked_files(&self) -> impl Iterator<Item = &str> {
        let of_case = self.case.checks().filter_map(|check| check.file());
        of_case.chain(self.criteria.iter().flat_map(Criterion::files))
    }

    /// Has the agent started anew, once the scene is set.
    pub fn restart_first(&mut self) {
        let at = self.steps.iter().take_while(|step| matches!(step, Step::Setup(_))).count();
        if self.steps.get(at) != Some(&Step::Restart) {
            self.steps.insert(at, Step::Restart);
        }
        self.riders.iter_mut().for_each(Self::restart_first);
    }
}

impl Step {
    /// What the person does, to follow "the step that".
    pub fn summary(&self) -> String {
        match self {
            Self::Prompt(_) => "gives a prompt".into(),
            Self::Run(command) | Self::Setup(command) | Self::Verify(command) => {
                format!("runs `{command}`")
            }
            Self::Restart => "starts the agent anew".into(),
            Self::Do(what) => format!("has you {what}"),
            Self::Sample(_) => "looks for the hook's processes".into(),
            Self::Ask(_) => "asks what you saw".into(),
        }
    }
}

pub(super) fn hook(id: &str, on: Event, tool: Option<Tool>, script: &str) -> Hook {
    let hook = json!({"id": id, "on": on, "tool": tool, "script": script});
    serde_json::from_value(hook).expect("every other key of a hook has a default")
}

pub(super) fn witness(id: &str, on: Event) -> Hook {
    hook(id, on, None, WITNESS_SCRIPT)
}

/// Witnesses are no hooks of the case.
pub(super) fn is_witness(id: &str) -> bool {
    id.starts_with(WITNESS)
}

pub(super) fn manual(why: &str) -> String {
    format!("a manual run cannot show this: {why}")
}

/// The entry of the project's root that a file lies in. Only a file that is put back between acts
/// can be one act's evidence.
pub(super) fn top_of(file: &str) -> Result<&std::ffi::OsStr, String> {
    let parts: Vec<_> = Path::new(file).components().filter(|c| *c != Component::CurDir).collect();
    let inside = parts.iter().all(|part| matches!(part, Component::Normal(_)));
    match parts.first().map(|top| top.as_os_str()) {
        Some(top) if inside && !file.starts_with('~') && top != OWN => Ok(top),
        _ => Err(manual(&format!("`{file}` is not among the files that each act gets afresh"))),
    }
}
