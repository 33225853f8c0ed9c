//! What a person is told about one act, on the page and in a walk alike.
//!
//! The texts are plain but for `code spans`. The page escapes them.

use serde::Serialize;

use super::act::{Act, Prompt, Question, Sight, Start, Step};
use super::folder::Folder;
use super::page::Shell;
use super::step::NOTHING;
use super::{RunbookError, criteria, prompt};
use crate::agent::Manifest;
use crate::contract::{Check, Mode};
use crate::dialect::Dialect;
use crate::report::text::{markdown_code, markdown_prose};

pub(crate) struct Guide {
    pub title: String,
    pub sights: Vec<String>,
    pub instructions: Vec<Instruction>,
    /// What has to hold, each as a sentence.
    pub criteria: Vec<String>,
    /// For a clause that only observes: when the act has which outcome.
    pub outcomes: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case", tag = "kind")]
pub(crate) enum Instruction {
    /// A prompt for the agent.
    Paste { text: String },
    /// `runbook step` runs this command.
    Run { purpose: String, command: String },
    /// The agent is started with this line. `advice` is Markdown.
    Start { line: Option<String>, advice: Vec<String> },
    /// `runbook step` does this.
    Note { text: String },
    /// `runbook step` asks this.
    Ask { text: String },
}

impl Folder {
    pub fn guide(&self, act: usize) -> Result<Guide, RunbookError> {
        Ok(Guide::of(&self.staged(act)?.act, &self.manifest, &self.engine.dialect, Shell::Bash))
    }

    /// The agent's name in prose, and how its hooks are trusted.
    pub fn agent(&self) -> (&str, Option<&str>) {
        let wording = self.manifest.wording();
        (wording.title.as_deref().unwrap_or(self.manifest.name()), wording.trust.as_deref())
    }

    /// The line that starts the agent, unless the first act says how.
    pub fn first_start(&self) -> Option<&str> {
        let starts_itself = self.state.acts.first()?.act.steps.contains(&Step::Restart);
        self.manifest.wording().start.as_deref().filter(|_| !starts_itself)
    }
}

impl Guide {
    pub(super) fn of(act: &Act, manifest: &Manifest, dialect: &Dialect, shell: Shell) -> Self {
        let mut criteria = Vec::new();
        let mut outcomes = Vec::new();
        for one in act.with_riders() {
            criteria.extend(
                one.case
                    .control
                    .iter()
                    .map(|check| format!("control: {}", criteria::sentence(check))),
            );
            criteria.extend(one.case.ready.iter().chain(&one.case.expect).map(criteria::sentence));
            criteria.extend(one.criteria.iter().map(|criterion| criterion.sentence()));
            criteria.extend(one.steps.iter().filter_map(criterion_of));
            for (value, checks) in &one.case.values {
                outcomes.push(format!("The outcome is `{value}` if {}.", all_of(checks)));
            }
        }
        let mut seen = std::collections::BTreeSet::new();
        criteria.retain(|sentence| seen.insert(sentence.clone()));
        Self {
            title: if act.title.is_empty() { act.result.name() } else { act.title.clone() },
            sights: act.sights.iter().map(|sight| sight_in_words(sight, manifest)).collect(),
            instructions: act
                .steps
                .iter()
                .map(|step| instruction(step, act, manifest, dialect, shell))
                .collect(),
            criteria: criteria.iter().map(|text| sentence(text)).collect(),
            outcomes,
        }
    }
}

fn all_of(checks: &[Check]) -> String {
    checks.iter().map(criteria::sentence).collect::<Vec<_>>().join(", and ")
}

fn sentence(text: &str) -> String {
    let mut letters = text.chars();
    let first: String = letters.next().into_iter().flat_map(char::to_uppercase).collect();
    format!("{first}{}.", letters.as_str())
}

fn criterion_of(step: &Step) -> Option<String> {
    Some(match step {
        Step::Verify(_) => "the author's check succeeds".into(),
        Step::Ask(Question::Criterion(statement)) => format!("on your word: {statement}"),
        Step::Ask(Question::MarkerOnScreen) => {
            "on your word: the agent shows the hook's marker".into()
        }
        Step::Ask(Question::MarkerInReply) => {
            "on your word: the model quotes the hook's marker".into()
        }
        _ => return None,
    })
}

fn instruction(
    step: &Step,
    act: &Act,
    manifest: &Manifest,
    dialect: &Dialect,
    shell: Shell,
) -> Instruction {
    let run = |purpose: &str, command: &String| Instruction::Run {
        purpose: purpose.into(),
        command: command.trim().into(),
    };
    match step {
        Step::Prompt(prompt) => Instruction::Paste { text: text_of(prompt, act, dialect) },
        Step::Run(command) => run("step in from outside", command),
        Step::Setup(command) => run("set the scene", command),
        Step::Verify(command) => run("run the author's check", command),
        Step::Restart => Instruction::Start {
            line: manifest
                .wording()
                .start
                .as_ref()
                .map(|program| shell.start_line(program, &act.start)),
            advice: advice_on_start(act, manifest, shell),
        },
        Step::Do(what) => Instruction::Note { text: format!("Record this step, and then {what}.") },
        Step::Sample(_) => Instruction::Note {
            text: "Leave the agent running. This step looks for the hook's processes.".into(),
        },
        Step::Ask(question) => Instruction::Ask { text: question_in_words(question) },
    }
}

/// An earlier release stored only the calls.
fn text_of(prompt: &Prompt, act: &Act, dialect: &Dialect) -> String {
    if !prompt.text.is_empty() {
        return prompt.text.clone();
    }
    let closing = if act.waits_for_stop() { prompt::END_OR_GO_ON } else { prompt::END };
    prompt::asking_for(prompt.calls.clone(), &[], closing, dialect)
        .map_or_else(|why| why, |prompt| prompt.text)
}

fn advice_on_start(act: &Act, manifest: &Manifest, shell: Shell) -> Vec<String> {
    let (Start { mode, untrusted, env, folder, .. }, wording) = (&act.start, manifest.wording());
    let mut advice: Vec<_> = act.start.chores.iter().map(|chore| markdown_prose(chore)).collect();
    if wording.start.is_none() && (!env.is_empty() || folder.is_some()) {
        let line = shell.start_line("AGENT", &act.start);
        advice.push(format!("Start it as {}.", markdown_code(&line)));
    }
    advice.push(match untrusted {
        true => "**Give no trust.** Refuse it if the agent asks. If it then does not start, skip the prompt.".into(),
        false => "Trust the folder and its hooks if it asks.".into(),
    });
    if act.case.twin.is_some() && !untrusted {
        advice.push(
            "If it warns of its config, note the words, and go on with the config as it is.".into(),
        );
    }
    if let Some(mode) = mode {
        advice.push(format!("Use a mode that {}.", mode_in_words(*mode)));
        advice.extend(wording.modes.of(*mode).cloned());
    }
    match act.case.user.refuses.as_deref() {
        Some("") => advice.push("**In this act, refuse every question about a call.**".into()),
        Some(about) => {
            advice.push(format!("**In this act, refuse every question about `{about}`.**"))
        }
        None => {}
    }
    advice
}

pub(super) fn mode_in_words(mode: Mode) -> &'static str {
    match mode {
        Mode::Ask => "asks before commands and edits",
        Mode::AcceptEdits => "accepts ordinary edits, and still asks about the rest",
        Mode::ApproveAll => "asks nothing of its own about this call",
    }
}

pub(super) fn question_in_words(question: &Question) -> String {
    match question {
        Question::Criterion(statement)
        | Question::Premise(statement)
        | Question::PremiseOfFailure(statement) => {
            format!("Is this true? {} Answer `yes` or `no`.", sentence(statement))
        }
        Question::MarkerOnScreen => format!(
            "Which marker did the agent show in this act, outside the model's own reply? Type it \
             with its `reason-`, or type `{NOTHING}`."
        ),
        Question::MarkerInReply => format!(
            "Which marker does the model's last reply quote? Type it with its `reason-`, or type \
             `{NOTHING}` if the model says that there was none."
        ),
        Question::Warning => format!(
            "What did the agent say in this act about trust, its hooks or their config, that it does \
             not say at every start? Copy it on one line, with any file's name, or type `{NOTHING}`."
        ),
    }
}

fn sight_in_words(sight: &Sight, manifest: &Manifest) -> String {
    let shows = &manifest.wording().shows;
    let (what, words, reason) = match sight {
        Sight::Block(reason) => ("A hook blocks a call.", &shows.block, reason.as_str()),
        Sight::SentOn(reason) => {
            ("The model stops, and a hook sends it on.", &shows.sent_on, reason.as_str())
        }
        Sight::Timeout => ("The last call pauses while a hook hangs.", &shows.timeout, ""),
        Sight::Other(text) => return text.clone(),
    };
    match words {
        Some(words) => format!("{what} The screen says `{}`.", words.replace("{reason}", reason)),
        None => what.to_owned(),
    }
}
