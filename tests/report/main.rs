//! Baselines, formats, `report`, `diff` and `list`, through the binary.
#![cfg(feature = "cli")]

mod baselines;
mod files;
mod formats;
mod inputs;
mod left_out;
mod provenance;
mod revisions;
mod runs;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

/// Files as the first release wrote them. Every later release must open them.
const RESULTS: &str = include_str!("../formats/results-1.json");
const BASELINE: &str = include_str!("../formats/baseline-1.toml");

/// A folder that starts with the stored samples, as `r.json` and `b.toml`.
struct Folder(tempfile::TempDir);

struct Ran {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("r.json", RESULTS);
        folder.write("b.toml", BASELINE);
        folder
    }

    /// A project with a sound guard for Claude Code. `more` follows its one test.
    fn project(more: &str) -> Self {
        let folder = Self::new();
        let hook =
            json!({"type": "command", "command": "sh \"$CLAUDE_PROJECT_DIR\"/hooks/guard.sh"});
        let config = json!({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [hook]}]}});
        folder.write(".claude/settings.json", config.to_string());
        folder.write("hooks/guard.sh", "case $(cat) in *--force*) echo no >&2; exit 2 ;; esac");
        let test = "[[test]]\nname = 'force'\nshell = 'git push --force'\nexpect = 'deny'\n";
        folder.write(
            "hookproof.toml",
            format!("format = 1\nengines = ['claude-code']\n{test}{more}"),
        );
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Writes the sample results under `name`, after `change` has edited their run.
    fn edited(&self, name: &str, change: impl FnOnce(&mut Value)) {
        let mut results: Value = serde_json::from_str(RESULTS).unwrap();
        change(&mut results["runs"][0]);
        self.write(name, results.to_string());
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hookproof"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command.env_clear().env("PATH", "/usr/bin:/bin").env("HOME", self.0.path());
        command
    }

    fn run(&self, arguments: &str) -> Ran {
        Ran::from(&mut self.command(arguments))
    }
}

impl From<&mut Command> for Ran {
    fn from(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let (stdout, stderr) = (text(output.stdout), text(output.stderr));
        Self { code: output.status.code().unwrap(), stdout, stderr }
    }
}

impl Ran {
    #[track_caller]
    fn expect(self, code: i32, words: &str) -> Self {
        let all = format!("{}{}", self.stdout, self.stderr);
        assert!(self.code == code && all.contains(words), "exit {}:\n{all}", self.code);
        self
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

fn cases(run: &mut Value) -> &mut Vec<Value> {
    run["results"].as_array_mut().unwrap()
}

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}
