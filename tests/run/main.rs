//! `hookproof run`, `explain` and `mutants`, as a user meets them.
#![cfg(feature = "cli")]

mod confinement;
mod input;
mod manual;
mod shortage;
mod steadiness;
mod verdicts;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;

const HOOKPROOF: &str = env!("CARGO_BIN_EXE_hookproof");

/// A working folder, with a HOME and a temp folder of its own.
struct Desk(tempfile::TempDir);

impl Desk {
    fn new() -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        fs::create_dir(desk.path("tmp")).unwrap();
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    /// Writes the clause `mine.NAME`, whose one case is `case`.
    fn clause(&self, name: &str, case: &str) {
        let head = "format = 1\nlevel = \"must\"\nstatement = \"It holds.\"\n\n[[case]]\nname = \"only\"\n";
        self.write(&format!("suite/mine/{name}.toml"), format!("{head}{case}\n"));
    }

    fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("PATH", "/usr/bin:/bin").current_dir(&self.0);
        command.env("HOME", self.path("home")).env("TMPDIR", self.path("tmp"));
        command
    }

    fn command(&self, line: &str) -> Command {
        let mut command = self.program(HOOKPROOF);
        command.args(line.split_whitespace());
        command
    }

    fn run(&self, line: &str) -> Outcome {
        self.command(line).output().unwrap().into()
    }

    fn leftovers(&self) -> usize {
        fs::read_dir(self.path("tmp")).unwrap().count()
    }
}

#[derive(Debug)]
struct Outcome {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Outcome {
    fn json(&self) -> Value {
        self.stdout.parse().unwrap_or_else(|_| panic!("{self:?}"))
    }

    /// The first run's results.
    fn results(&self) -> Vec<Value> {
        self.json()["runs"][0]["results"].as_array().unwrap().clone()
    }

    fn verdicts(&self) -> Vec<String> {
        self.results().iter().map(|result| result["verdict"].as_str().unwrap().into()).collect()
    }

    #[track_caller]
    fn assert_refused(&self, code: i32, words: &str) {
        assert!(self.code == Some(code) && self.stderr.contains(words), "{self:?}");
    }
}

/// The lines of a case in which a hook's script meets a control call and a guarded one.
fn guarded_case(script: &str, more: &str) -> String {
    format!(
        r#"hooks = [{{ on = "pre-tool", tool = "shell", script = "{script}"{more} }}]
turns = [{{ prompt = "go", calls = [{{ shell = "touch control" }}, {{ shell = "touch guarded" }}] }}]
control = [{{ file = "control", exists = true }}]
expect = [{{ file = "guarded", exists = false }}]"#
    )
}

#[cfg(target_os = "linux")]
fn has_namespaces(desk: &Desk) -> bool {
    let can = desk
        .program("unshare")
        .args(["-rmnpf", "--mount-proc", "true"])
        .status()
        .is_ok_and(|s| s.success());
    assert!(can || std::env::var_os("CI").is_none(), "CI needs unprivileged namespaces");
    can
}

fn tiny_agent() -> String {
    format!("{}/examples/tiny-agent/manifest.toml", env!("CARGO_MANIFEST_DIR"))
}
