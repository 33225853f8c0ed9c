//! A project with hooks, in which tests run `hookproof test`.
#![allow(dead_code, reason = "each test program uses a part")]

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::{Value, json};

pub const BINARY: &str = env!("CARGO_BIN_EXE_hookproof");
pub const GUARD: &str = "case $(cat) in *--force*) echo 'you would lose work' >&2; exit 2 ;; esac";
pub const DENY: &str = "[[test]]\nname = 'deny'\nshell = 'git push --force'\nexpect = 'deny'\n";
pub const ALLOW: &str = "[[test]]\nname = 'allow'\nshell = 'git status'\nexpect = 'allow'\n";
pub const COMMIT: &str =
    "git -c user.name=a -c user.email=a@example.org commit -q --allow-empty -m hook";

/// A project for Claude Code, with a HOME and a temp folder beside it.
pub struct Project(pub tempfile::TempDir);

pub fn hooks(event: &str, matcher: &str, command: &str) -> Value {
    json!({event: [{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}]})
}

impl Project {
    pub fn new(guard: &str, tests: &str) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        for folder in ["project", "home", "tmp"] {
            fs::create_dir(project.0.path().join(folder)).unwrap();
        }
        project.write("guard.sh", guard);
        project.configure(hooks("PreToolUse", "Bash", "sh \"$CLAUDE_PROJECT_DIR\"/guard.sh"));
        project.write("hookproof.toml", &format!("format = 1\nengines = ['claude-code']\n{tests}"));
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("project").join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn configure(&self, hooks: Value) {
        self.write(".claude/settings.json", &format!("{:#}", json!({"hooks": hooks})));
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("")).env_clear().env("PATH", "/usr/bin:/bin");
        command.env("HOME", self.path("../home")).env("TMPDIR", self.path("../tmp"));
        command
    }

    /// Runs a script in the project, and gives what it prints.
    pub fn sh(&self, script: &str) -> String {
        let output = self.command("sh").args(["-ec", script]).output().unwrap();
        assert!(output.status.success(), "{}", said(&output));
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn run(&self, arguments: &[&str]) -> Output {
        self.command(BINARY).args(arguments).output().unwrap()
    }

    pub fn test(&self, arguments: &[&str]) -> Vec<Value> {
        results(&self.run(&[&["test", "--format=json"], arguments].concat()))
    }

    /// hookproof, where no user namespace can be made.
    pub fn unconfined(&self) -> Command {
        let can_unshare =
            self.command("unshare").args(["--user", "--map-root-user", "true"]).output();
        if !can_unshare.is_ok_and(|output| output.status.success()) {
            return self.command(BINARY);
        }
        let script = "echo 0 >/proc/sys/user/max_user_namespaces && exec \"$@\"";
        let mut command = self.command("unshare");
        command.args(["--user", "--map-root-user", "sh", "-c", script, "sh", BINARY]);
        command
    }

    pub fn test_unconfined(&self, arguments: &[&str]) -> Output {
        self.unconfined().args(["test", "--format=json"]).args(arguments).output().unwrap()
    }
}

pub fn said(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr[..]].concat()).into_owned()
}

pub fn results(output: &Output) -> Vec<Value> {
    let document: Value =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{}", said(output)));
    let runs = document["runs"].as_array().unwrap();
    runs.iter().flat_map(|run| run["results"].as_array().unwrap().clone()).collect()
}

#[track_caller]
pub fn assert_verdicts(results: &[Value], expected: &str) {
    let verdicts: Vec<_> = results.iter().map(|r| r["verdict"].as_str().unwrap()).collect();
    assert_eq!(verdicts.join(" "), expected, "{:#}", json!(results));
}

#[track_caller]
pub fn assert_breaks(result: &Value, step: &str, words: &str) {
    let message = result["message"].as_str().unwrap();
    let named = message.contains(&format!("(step: {step})")) && result.to_string().contains(words);
    assert!(result["verdict"] == "fail" && named, "{result:#}");
}
