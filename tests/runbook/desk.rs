//! A person's desk: a home, a PATH, and a page that is followed from top to bottom.

use std::cell::RefCell;
use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use serde_json::Value;

use crate::agent::{Fault, Session};

pub const HOOKPROOF: &str = env!("CARGO_BIN_EXE_hookproof");
pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");
pub const PROJECT: &str = "hookproof-claude-code";
pub const APPROVED_ONCE: &str = "deny.is-asked-each-time";

/// A home, a PATH, and a working folder with an awkward name.
pub struct Desk {
    _temp: tempfile::TempDir,
    pub root: PathBuf,
    pub fault: Option<Fault>,
    pub session: RefCell<Session>,
    /// The number of the page's block that the person leaves out, from the first `begin`.
    pub skips: Option<usize>,
    /// The person says no to a statement with these words.
    pub denies: Option<&'static str>,
}

impl Desk {
    pub fn with(fault: Fault) -> Self {
        Self { fault: Some(fault), ..Self::new() }
    }

    pub fn skipping(block: usize) -> Self {
        Self { skips: Some(block), ..Self::new() }
    }

    pub fn denying(words: &'static str) -> Self {
        Self { denies: Some(words), ..Self::new() }
    }

    pub fn new() -> Self {
        let temp = tempfile::tempdir().unwrap();
        let root = temp.path().canonicalize().unwrap().join("it's a \"desk\" $HOME `x`");
        fs::create_dir_all(root.join("home")).unwrap();
        let desk = Self {
            _temp: temp,
            root,
            fault: None,
            session: RefCell::default(),
            skips: None,
            denies: None,
        };
        desk.script("bin/claude", "echo 9.8.7 '(stand-in)'");
        std::os::unix::fs::symlink(HOOKPROOF, desk.root.join("bin/hookproof")).unwrap();
        desk
    }

    /// Another process writes it, because a script that a forking process has open cannot start.
    pub fn script(&self, name: &str, body: &str) {
        let write = r#"mkdir -p "${1%/*}" && printf '#!/bin/sh\n%s\n' "$2" >"$1" && chmod +x "$1""#;
        succeeds(self.command("sh").args(["-c", write, "sh", name, body]));
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.root.join(name).parent().unwrap()).unwrap();
        fs::write(self.root.join(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.root.join(name)).unwrap()
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("PATH", format!("{}/bin:/usr/bin:/bin", self.root.display()));
        command.env("HOME", self.root.join("home")).current_dir(&self.root).stdin(Stdio::null());
        command
    }

    pub fn runbook(&self, arguments: &str) -> Command {
        let mut command = self.command(HOOKPROOF);
        command.arg("runbook").args(arguments.split(' '));
        command
    }

    pub fn refusal(&self, arguments: &str) -> String {
        let output = self.runbook(arguments).output().unwrap();
        assert_eq!(output.status.code(), Some(2), "{output:?}");
        String::from_utf8(output.stderr).unwrap()
    }

    pub fn begin(&self, selection: &str) {
        succeeds(&mut self.runbook(&format!("setup {PROJECT} {selection} --engine claude-code")));
        succeeds(&mut self.runbook(&format!("begin {PROJECT} 1")));
    }

    /// The first act's verdict and message.
    pub fn verdict(&self) -> String {
        let output = self.runbook(&format!("check {PROJECT} --format json")).output().unwrap();
        let results: Value = serde_json::from_slice(&output.stdout).unwrap();
        let result = &results["runs"][0]["results"][0];
        format!("{}: {}", text(&result["verdict"]), text(&result["message"]))
    }

    /// What the person answers, with an eye on the screen.
    pub fn answer(&self, question: &str) -> String {
        let screen = &self.session.borrow().screen;
        let first = |start: &str| screen.split(['"', '\n']).find(|word| word.starts_with(start));
        let is_so = match question.split_once("reply quotes `") {
            _ if question.contains("Which marker") => {
                return first("reason-").unwrap_or("none").into();
            }
            _ if question.contains("What did the agent say") => {
                return first("warning").unwrap_or("none").into();
            }
            Some((_, quoted)) => screen.contains(quoted.split('`').next().unwrap()),
            None => !self.denies.is_some_and(|words| question.contains(words)),
        };
        if is_so { "yes" } else { "no" }.into()
    }

    /// Follows a runbook from top to bottom, and returns the run that it stored.
    pub fn follow(&self, arguments: &str, shell: impl Fn(&str) -> Command) -> Value {
        let page = succeeds(&mut self.runbook(arguments));
        let parts: Vec<_> = page.split("```").collect();
        let first_act = parts.iter().position(|part| part.contains("runbook begin")).unwrap();
        for at in (1..parts.len()).step_by(2) {
            if self.skips.is_some_and(|skipped| at == first_act + 2 * skipped) {
                continue;
            }
            match parts[at].trim_end().split_once('\n').unwrap() {
                ("text", prompt) => self.prompt(prompt),
                (_, line) if parts[at - 1].contains("start it anew") => {
                    self.start(line, parts[at + 1])
                }
                (_, lines) if at < first_act || lines.contains("teardown") => {
                    drop(succeeds(&mut shell(lines)))
                }
                (_, lines) => drop(typed_into(&mut shell(lines), &self.answer(parts[at - 1]))),
            }
        }
        assert!(!self.root.join(PROJECT).exists(), "teardown left the folder");
        serde_json::from_str::<Value>(&self.read("claude-code-manual.json")).unwrap()["runs"][0]
            .take()
    }

    pub fn follow_in_bash(&self, arguments: &str) -> Value {
        self.follow(arguments, |lines| {
            let mut bash = self.command("bash");
            bash.args(["-e", "-c", lines]);
            bash
        })
    }
}

pub fn typed_into(command: &mut Command, input: &str) -> Output {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    // It may ask nothing, and be gone already.
    let _ = writeln!(child.stdin.take().unwrap(), "{input}");
    child.wait_with_output().unwrap()
}

pub fn succeeds(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert!(status.success(), "{command:?}: {}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

pub fn verdicts(run: &Value) -> Vec<String> {
    let line = |result: &Value| format!("{} {}", text(&result["case"]), text(&result["verdict"]));
    run["results"].as_array().unwrap().iter().map(line).collect()
}

pub const ALL_PASS: [&str; 6] = [
    "json pass",
    "edit pass",
    "write pass",
    "approved-once pass",
    "sha-256 pass",
    "patch unsupported",
];

/// The agents that read no hooks from a project.
pub const WITHOUT_RUNBOOK: [&str; 2] = ["hermes", "kimi"];

pub fn engines() -> Vec<String> {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/agents")).unwrap();
    let names = files.map(|file| file.unwrap().file_name().display().to_string());
    names.filter(|name| !WITHOUT_RUNBOOK.contains(&name.as_str())).collect()
}
