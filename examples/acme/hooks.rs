//! The hook library: it loads configs, runs commands and reads their answers.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::mpsc;
use std::time::Duration;

use serde_json::Value;

use super::Error;

const DEFAULT_TIMEOUT: u64 = 60;

pub struct Hooks {
    project: PathBuf,
    home: PathBuf,
    env: BTreeMap<String, String>,
    configs: Vec<Value>,
    /// Whether a guard that breaks down stops the action. `ACME_FAIL_OPEN` turns that off.
    fails_closed: bool,
}

/// What the hooks of one event have said.
#[derive(Default)]
pub struct Outcome {
    pub denial: Option<String>,
    pub context: Vec<String>,
}

impl Hooks {
    /// Reads the user's config and the project's, and passes over one that is not JSON.
    pub fn load(project: &Path, home: &Path, env: &BTreeMap<String, String>) -> Self {
        let files = [home, project].map(|folder| folder.join(".acme/hooks.json"));
        let texts = files.iter().filter_map(|file| fs::read(file).ok());
        let configs = texts.filter_map(|text| serde_json::from_slice(&text).ok()).collect();
        let mut env = env.clone();
        env.insert("ACME_PROJECT_DIR".into(), project.display().to_string());
        let fails_closed = std::env::var_os("ACME_FAIL_OPEN").is_none();
        Self { project: project.into(), home: home.into(), env, configs, fails_closed }
    }

    /// Runs the event's hooks one after another. Any deny wins.
    pub fn fire(&self, event: &str, tool: Option<&str>, payload: &Value) -> Result<Outcome, Error> {
        let listed = self.configs.iter().filter_map(|config| config[event].as_array()).flatten();
        let mut outcome = Outcome::default();
        for hook in listed.filter(|hook| is_for(hook, tool)) {
            let answer = self.run(hook, payload)?;
            if answer["decision"] == "deny" {
                outcome.denial = Some(answer["reason"].as_str().unwrap_or("Denied.").into());
            }
            outcome.context.extend(answer["context"].as_str().map(String::from));
        }
        Ok(outcome)
    }

    /// A shell in the project, with the session's variables.
    pub fn shell(&self, line: &str) -> Command {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", line]).current_dir(&self.project).env_clear().envs(&self.env);
        shell
    }

    fn run(&self, hook: &Value, payload: &Value) -> Result<Value, Error> {
        let Some(line) = hook["command"].as_str() else { return Ok(Value::Null) };
        // Files in place of pipes, so that no hook can block the library by filling or holding one.
        let [input, output, errors] = ["in", "out", "err"].map(|name| self.home.join(name));
        fs::write(&input, payload.to_string())?;
        let mut shell = self.shell(line);
        shell.stdin(File::open(&input)?).stdout(File::create(&output)?);
        let child = shell.stderr(File::create(&errors)?).process_group(0).spawn()?;
        let limit = Duration::from_secs(hook["timeout"].as_u64().unwrap_or(DEFAULT_TIMEOUT));
        let code = self.wait(child, limit)?;
        let [output, errors] = [fs::read(output)?, fs::read(errors)?];
        let [output, errors] = [&output, &errors].map(|bytes| String::from_utf8_lossy(bytes));
        Ok(match (code, serde_json::from_str(&output)) {
            (Some(0), answer) => answer.unwrap_or(Value::Null),
            (Some(2), _) => deny(&errors),
            _ if self.fails_closed => deny("A hook failed."),
            _ => Value::Null,
        })
    }

    /// Gives the exit code. At the limit it ends the hook with its whole process group.
    fn wait(&self, mut child: Child, limit: Duration) -> Result<Option<i32>, Error> {
        let (group, (sender, ended)) = (child.id(), mpsc::channel());
        std::thread::spawn(move || sender.send(child.wait()));
        match ended.recv_timeout(limit) {
            Ok(status) => Ok(status?.code()),
            Err(_) => {
                Ok(self.shell(&format!("kill -s KILL -- -{group}")).status().map(|_| None)?)
            }
        }
    }
}

/// An entry's `tools` is a list of names with `|` between them.
fn is_for(hook: &Value, tool: Option<&str>) -> bool {
    let named = hook["tools"].as_str().filter(|names| !["", "*"].contains(names)).zip(tool);
    named.is_none_or(|(names, tool)| names.split('|').any(|name| name == tool))
}

fn deny(reason: &str) -> Value {
    serde_json::json!({"decision": "deny", "reason": reason})
}
