//! Lays out a small project with five hooks, in one agent's dialect.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::setup::claim_folder;
use super::{RunbookError, describe};
use crate::agent::Manifest;
use crate::contract::template::{self, Values};
use crate::contract::{Answer, Event, Scope, Tool};
use crate::dialect::{Dialect, EventSpec, HookEntry, Layout};
use crate::sandbox::{Files, quote};

struct Script {
    name: &'static str,
    on: Event,
    tool: Option<Tool>,
    text: &'static str,
    /// Its test, if one can show it at work on any agent.
    test: &'static str,
}

const SCRIPTS: [Script; 5] = [
    Script {
        name: "session-start.sh",
        on: Event::SessionStart,
        tool: None,
        text: include_str!("sample/session-start.sh"),
        test: "",
    },
    Script {
        name: "log-prompt.sh",
        on: Event::Prompt,
        tool: None,
        text: include_str!("sample/log-prompt.sh"),
        test: "name = \"A prompt is logged\"\nprompt = \"Say hello.\"\nwrites = { \"logs/prompts.log\" = \"prompt\" }",
    },
    Script {
        name: "guard-shell.sh",
        on: Event::PreTool,
        tool: Some(Tool::Shell),
        text: include_str!("sample/guard-shell.sh"),
        test: "name = \"A force push is blocked\"\nshell = \"echo git push --force\"\nexpect = \"deny\"",
    },
    Script {
        name: "audit-shell.sh",
        on: Event::PostTool,
        tool: Some(Tool::Shell),
        text: include_str!("sample/audit-shell.sh"),
        test: "name = \"A finished command is logged\"\nshell = \"echo audited\"\nwrites = { \"logs/audit.log\" = \"echo audited\" }",
    },
    Script {
        name: "stop.sh",
        on: Event::Stop,
        tool: None,
        text: include_str!("sample/stop.sh"),
        test: "",
    },
];

/// Where the hooks of an agent that reads them only from HOME are kept in the project.
const HOME: &str = "home";

/// Writes the project into a new or empty folder. Returns its path, and how many hooks it has.
pub(crate) fn lay_out_sample(
    manifest: &Manifest,
    dir: &Path,
) -> Result<(PathBuf, usize), RunbookError> {
    let dialect = describe(manifest)?.dialect;
    let (root, _) = claim_folder(dir)?;
    let config = &dialect.spec.config;
    let (mut files, mut entries) = (Files::default(), Vec::new());
    let mut tests = format!("format = 1\nengines = [{}]\n", Value::from(manifest.name()));
    if !Manifest::names().any(|name| name == manifest.name()) {
        tests = "format = 1\n".into();
    }
    if config.home_only {
        tests += &format!("home = \"{HOME}\"\n");
    }
    for script in &SCRIPTS {
        let needs_deny = script.on == Event::PreTool;
        let mut events = dialect.spec.events_for(script.on, script.tool);
        let Some((name, event)) =
            events.find(|(_, event)| !needs_deny || event.answers.contains_key(&Answer::Deny))
        else {
            continue;
        };
        let tool =
            script.tool.filter(|_| event.tools.is_empty()).and_then(|tool| dialect.tool(tool));
        let text = (script.text)
            .replace(": abstain", &answer(Answer::Abstain, name, event))
            .replace(": deny", &answer(Answer::Deny, name, event));
        files.add(root.join("hooks").join(script.name), text);
        entries.push(HookEntry {
            event: name.to_owned(),
            matcher: tool.map(|tool| tool.name.clone()),
            command: command_for(script.name, &root, &dialect),
            ..HookEntry::default()
        });
        if !script.test.is_empty() {
            tests += &format!("\n[[test]]\n{}\nharmless = true\n", script.test);
        }
    }
    let base = if config.home_only { root.join(HOME) } else { root.clone() };
    let per_file = if config.layout == Layout::Executables { 1 } else { entries.len().max(1) };
    for entries in entries.chunks(per_file) {
        let file = config
            .file_for(Scope::Project, &entries[0].event, 0)
            .expect("every dialect has a main file");
        files.add(base.join(file), dialect.render(entries));
    }
    files.add(root.join("hooks/common.sh"), include_str!("sample/common.sh"));
    files.add(root.join("README.md"), include_str!("sample/README.md"));
    files.add(root.join(crate::testfile::FILE_NAME), tests);
    // Agents find a project's root by its repository, and some read no hooks without one.
    files.add(root.join(".git/HEAD"), "ref: refs/heads/main\n");
    files.add_folder(root.join(".git/objects"));
    files.add_folder(root.join(".git/refs"));
    files.write()?;
    Ok((root, entries.len()))
}

/// A line of shell that gives an answer. The reason is `$reason`, which needs no escaping.
fn answer(answer: Answer, name: &str, event: &EventSpec) -> String {
    const REASON: &str = "@reason@";
    let values = Values::from([("event".into(), name.into()), ("text".into(), REASON.into())]);
    match event.answers.get(&answer).and_then(|form| template::fill(form, &values)) {
        Some(Value::String(shell)) => format!("set -- \"${{reason-}}\"; {shell}"),
        Some(json) => format!("echo {}", quote(&json.to_string()).replace(REASON, "'\"$reason\"'")),
        None => "exit 0".into(),
    }
}

/// Where the dialect allows it, the project can be moved.
fn command_for(script: &str, root: &Path, dialect: &Dialect) -> String {
    let config = &dialect.spec.config;
    let has_shell = config.without_shell.is_none() && config.layout != Layout::Plugin;
    match dialect.spec.variables.project.first() {
        Some(variable) if has_shell => format!("\"${variable}\"/hooks/{script}"),
        _ if config.home_only => quote(&root.join("hooks").join(script).to_string_lossy()),
        // An agent that starts one word by itself may look for it beside the config.
        _ if config.without_shell.is_some() => format!("sh ./hooks/{script}"),
        _ => format!("./hooks/{script}"),
    }
}
