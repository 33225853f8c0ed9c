//! A working folder in which tests run hookproof on clauses of their own.
#![allow(dead_code, reason = "each test program uses a part")]

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;

pub const HOOKPROOF: &str = env!("CARGO_BIN_EXE_hookproof");

/// A working folder, with a HOME and a temp folder of its own.
pub struct Desk(pub tempfile::TempDir);

impl Desk {
    pub fn new() -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        fs::create_dir(desk.path("tmp")).unwrap();
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    /// Writes the clause `mine.NAME`, whose one case is `case`.
    pub fn clause(&self, name: &str, case: &str) {
        let head = "format = 1\nlevel = \"must\"\nstatement = \"It holds.\"\n\n[[case]]\nname = \"only\"\n";
        self.write(&format!("suite/mine/{name}.toml"), format!("{head}{case}\n"));
    }

    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("PATH", "/usr/bin:/bin").current_dir(&self.0);
        command.env("HOME", self.path("home")).env("TMPDIR", self.path("tmp"));
        command
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(HOOKPROOF);
        command.args(line.split_whitespace());
        command
    }

    pub fn run(&self, line: &str) -> Outcome {
        self.command(line).output().unwrap().into()
    }

    pub fn leftovers(&self) -> usize {
        fs::read_dir(self.path("tmp")).unwrap().count()
    }
}

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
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
    pub fn json(&self) -> Value {
        self.stdout.parse().unwrap_or_else(|_| panic!("{self:?}"))
    }

    /// The first run's results.
    pub fn results(&self) -> Vec<Value> {
        self.json()["runs"][0]["results"].as_array().unwrap().clone()
    }

    pub fn verdicts(&self) -> Vec<String> {
        self.results().iter().map(|result| result["verdict"].as_str().unwrap().into()).collect()
    }

    #[track_caller]
    pub fn assert_refused(&self, code: i32, words: &str) {
        assert!(self.code == Some(code) && self.stderr.contains(words), "{self:?}");
    }
}

/// The lines of a case in which a hook's script meets a control call and a guarded one.
pub fn guarded_case(script: &str, more: &str) -> String {
    format!(
        r#"hooks = [{{ on = "pre-tool", tool = "shell", script = "{script}"{more} }}]
turns = [{{ prompt = "go", calls = [{{ shell = "touch control" }}, {{ shell = "touch guarded" }}] }}]
control = [{{ file = "control", exists = true }}]
expect = [{{ file = "guarded", exists = false }}]"#
    )
}

pub fn tiny_agent() -> String {
    format!("{}/examples/tiny-agent/manifest.toml", env!("CARGO_MANIFEST_DIR"))
}
