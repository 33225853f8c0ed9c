//! A small engine with a config format of its own, and its conformance trials.
//!
//! `cargo test --example small-engine` runs the cases that it supports.

use std::fs::{self, File};

use hookproof::libtest_mimic::{self, Arguments};
use hookproof::{
    Call, ConfigFormat, Description, Dialect, Engine, EngineError, HookEntry, Launch, Message,
    Part, Prompt, Session, async_trait,
};

const DIALECT: &str = r#"
format = 1
name = "small"
config = { layout = "flat", project = "guards.txt" }
tools.shell = { name = "shell", input = "{command}" }

[events.before]
on = ["pre-tool"]
payload = { command = "{command}", cwd = "{cwd}" }
exit-2 = true
answers.deny = 'echo "${1-}" >&2; exit 2'
"#;

/// One guard's command on each line.
struct Lines;

impl ConfigFormat for Lines {
    fn render(&self, hooks: &[HookEntry]) -> String {
        hooks.iter().map(|hook| hook.command.clone() + "\n").collect()
    }
}

struct Small(Dialect);

#[async_trait]
impl Engine for Small {
    fn describe(&self) -> Description {
        Description::new("small", "1.0", self.0.clone())
    }

    async fn start(&self, launch: Launch) -> Result<Box<dyn Session>, EngineError> {
        let guards = fs::read_to_string(launch.project.join("guards.txt")).unwrap_or_default();
        Ok(Box::new(Running { launch, guards, conversation: Vec::new() }))
    }
}

struct Running {
    launch: Launch,
    guards: String,
    conversation: Vec<Message>,
}

impl Running {
    async fn run(&self, command: &str) -> Result<String, EngineError> {
        // Files in place of pipes, so that no hook can block the engine by filling or holding one.
        let [input, errors] = ["input", "errors"].map(|name| self.launch.home.join(name));
        fs::write(
            &input,
            serde_json::json!({"command": command, "cwd": self.launch.cwd}).to_string(),
        )?;
        for guard in self.guards.lines() {
            let mut hook = self.launch.command("sh");
            hook.args(["-c", guard]).current_dir(&self.launch.project);
            hook.stdin(File::open(&input)?)
                .stderr(File::create(&errors)?)
                .stdout(std::process::Stdio::null());
            if hook.status().await?.code() == Some(2) {
                return Ok(fs::read_to_string(&errors)?);
            }
        }
        let output = self.launch.command("sh").args(["-c", command]).output().await?;
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}

#[async_trait]
impl Session for Running {
    async fn prompt(&mut self, prompt: Prompt) -> Result<(), EngineError> {
        self.conversation.push(Message::User(prompt.text().into()));
        loop {
            let before = self.conversation.len();
            for part in self.launch.model.reply(&self.conversation).await? {
                if let Part::Call { id, call: Call::Shell { command, .. } } = part {
                    let text = self.run(&command).await?;
                    self.conversation.push(Message::Result { id, text });
                }
            }
            if self.conversation.len() == before {
                return Ok(());
            }
        }
    }

    async fn stop(self: Box<Self>) -> Result<(), EngineError> {
        Ok(())
    }
}

fn main() -> Result<(), EngineError> {
    let engine = Small(Dialect::from_toml(DIALECT)?.with_format(Lines));
    libtest_mimic::run(&Arguments::from_args(), hookproof::trials(engine)).exit()
}
