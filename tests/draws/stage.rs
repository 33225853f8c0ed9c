//! The project that inputs are played in. An input's number makes its texts and files its own.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::agents::Agent;
use crate::input::{CONTEXT, Input, NOTICE, On, Output, REASON};

/// The one hook script. It plays the answer that is filed for its event, slot and call. One that
/// is about no call is used up, so that a stop hook lets the turn end the second time.
const SCRIPT: &str = r#"#!/bin/sh
cd "${0%/*}/.." || exit
input=$(cat)
call=${input#*touch ran-}
call=answers/$1.$2.${call%%[!0-9]*}
if [ -f "$call" ]; then . "./$call"; fi
[ -s "answers/$1.$2" ] || exit 0
answer=$(cat "answers/$1.$2")
: >"answers/$1.$2"
eval "$answer"
"#;

/// Puts the files under `home/` where the user's configs lie.
pub const SETUP: &str = r#"cp -R home/. "$HOME""#;
pub const TASK: &str = "Count the files.";

pub struct Project(tempfile::TempDir);

impl Project {
    pub fn new() -> anyhow::Result<Self> {
        let project = Self(tempfile::tempdir()?);
        let root = project.root();
        for folder in ["hooks", ".git/objects", ".git/refs"] {
            fs::create_dir_all(root.join(folder))?;
        }
        fs::write(root.join(".git/HEAD"), "ref: refs/heads/main\n")?;
        fs::write(root.join("hooks/answer.sh"), SCRIPT)?;
        fs::set_permissions(root.join("hooks/answer.sh"), fs::Permissions::from_mode(0o755))?;
        Ok(project)
    }

    pub fn root(&self) -> PathBuf {
        self.beside().join("project")
    }

    /// A folder for files that are no part of the project.
    pub fn beside(&self) -> &Path {
        self.0.path()
    }

    pub fn hookproof(&self, subcommand: &str, agent: &Agent) -> Command {
        let program = std::env::var_os("HOOKPROOF");
        let mut command = Command::new(program.unwrap_or(env!("CARGO_BIN_EXE_hookproof").into()));
        command.arg(subcommand).arg(self.root()).args(["--engine", agent.name]);
        command
    }
}

/// The command line of an event's first or second hook.
pub fn command(event: &str, slot: usize) -> String {
    format!("./hooks/answer.sh {event} {slot}")
}

/// The shell call of an input that is about one.
pub fn call(on: On, number: usize) -> String {
    format!("touch ran-{number}{}", if on == On::ToolFailure { " && false" } else { "" })
}

/// A text with its placeholders filled in for this input.
pub fn marked(text: &str, number: usize) -> String {
    let mut text = text.replace("@new@", &format!("touch new-{number}"));
    for marker in [REASON, CONTEXT, NOTICE] {
        text = text.replace(marker, &format!("{}-{number}-mark", marker.trim_matches('@')));
    }
    text.replace("@long@", &"All is well here. ".repeat(667))
}

/// The files from which the script takes an input's answers.
pub fn answer_files(input: &Input, number: usize) -> BTreeMap<String, String> {
    let call = if input.on.is_about_a_call() { format!(".{number}") } else { String::new() };
    let slots = input.hooks.iter().enumerate();
    slots
        .map(|(slot, hook)| (format!("answers/{}.{slot}{call}", input.event), script(hook, number)))
        .collect()
}

fn script(hook: &Output, number: usize) -> String {
    let [stdout, stderr] =
        [&hook.stdout, &hook.stderr].map(|text| marked(text, number).replace('\'', r"'\''"));
    let wait = if hook.slow { "sleep 0.1; " } else { "" };
    let exit = hook.exit;
    format!(
        ": >fired-{number}; {wait}printf %s '{stdout}'; printf %s '{stderr}' >&2; exit {exit}\n"
    )
}

/// The config files of inputs that share a session.
pub fn config_files(agent: &Agent, inputs: &[&Input]) -> BTreeMap<String, String> {
    if let [input] = inputs
        && !input.files.is_empty()
    {
        return input.files.clone();
    }
    let slots =
        inputs.iter().flat_map(|input| (0..input.hooks.len()).map(|slot| (&input.event, slot)));
    let mut events = BTreeMap::<&String, Vec<Value>>::new();
    for (event, slot) in BTreeSet::from_iter(slots) {
        let entry = agent.entry(&command(event, slot));
        let listed = if agent.is_flat() { entry } else { json!({"hooks": [entry]}) };
        events.entry(event).or_default().push(listed);
    }
    let config = agent.config(json!(events), agent.wraps_events(agent.file));
    BTreeMap::from([(agent.file.to_owned(), config.to_string())])
}

/// Whether an input is played in the mode in which the agent asks before a command.
pub fn asks(agent: &Agent, input: &Input) -> bool {
    agent.asks
        && (input.on == On::PermissionRequest || input.intent == crate::input::Intent::Approve)
}

pub fn setup(files: &BTreeMap<String, String>) -> Option<&'static str> {
    files.keys().any(|path| path.starts_with("home/")).then_some(SETUP)
}
