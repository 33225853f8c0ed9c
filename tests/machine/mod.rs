//! A user's machine in a temp folder, for tests with stand-ins for npm, Node and the agents.

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

pub const HOOKPROOF: &str = env!("CARGO_BIN_EXE_hookproof");

/// A home, a cache and two folders on PATH.
pub struct Machine(tempfile::TempDir);

pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

impl Machine {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    /// Another process writes it, because a script that a forking process has open cannot start.
    pub fn script(&self, name: &str, text: &str) {
        let write = r#"mkdir -p "${1%/*}" && printf '%s\n' "$2" >"$1" && chmod 755 "$1""#;
        let mut sh = Command::new("/bin/sh");
        assert!(
            sh.args(["-c", write, "sh"]).arg(self.path(name)).arg(text).status().unwrap().success()
        );
    }

    /// A command with this machine's PATH and HOME, and no other variable.
    pub fn command(&self, program: &str) -> Command {
        let path = std::env::join_paths([self.path("first"), self.path("second")]).unwrap();
        let mut command = Command::new(program);
        command.env_clear().env("PATH", path).env("HOME", self.path("home")).current_dir(&self.0);
        command
    }

    pub fn hookproof(&self, args: &[&str]) -> Outcome {
        Outcome::of(self.command(HOOKPROOF).args(args))
    }

    pub fn listed(&self, engine: &str) -> Value {
        let listing = self.hookproof(&["engines", engine, "--format", "json"]);
        listing.stdout.parse::<Value>().expect(&listing.stderr)["engines"][0].take()
    }
}
