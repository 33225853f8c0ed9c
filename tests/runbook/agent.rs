//! A stand-in for an agent with Claude Code's hooks, and for a model that follows its prompts.

use std::fs;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::desk::{Desk, PROJECT, text};

#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    IgnoresDeny,
    HidesReasons,
    /// Those after a call, at a prompt and at the start.
    RepeatsEvents,
    /// Neither for trust nor about its own config.
    NeverAsks,
    /// Also over an unknown event.
    DropsConfigInSilence,
    KillsOnlyTheHook,
}

#[derive(Default)]
pub struct Session {
    number: usize,
    /// The config as it was when it was first needed.
    hooks: Option<Value>,
    env: Vec<(String, String)>,
    /// What the person was told to do in this session.
    advice: String,
    /// What hooks have said since the start, or since the last prompt that had steps.
    pub screen: String,
    /// The process groups of hooks that ran out of time.
    timed_out: Vec<Pid>,
}

impl Drop for Session {
    fn drop(&mut self) {
        for group in &self.timed_out {
            let _ = killpg(*group, Signal::SIGKILL);
        }
    }
}

impl Desk {
    /// Starts a new session with a line such as `env A=b claude`.
    pub fn start(&self, line: &str, advice: &str) {
        let pairs = line.split(' ').filter_map(|word| word.split_once('='));
        let mut session = Session::default();
        session.number = self.session.borrow().number + 1;
        session.env = pairs.map(|(name, value)| (name.into(), value.into())).collect();
        session.advice = advice.into();
        self.session.replace(session);
        self.hooks("SessionStart", json!({}));
    }

    fn load(&self) -> Value {
        let read = |name| fs::read_to_string(self.root.join(PROJECT).join(".claude").join(name));
        let is_off = read("settings.local.json").is_ok_and(|text| text.contains("\": true"));
        let mut session = self.session.borrow_mut();
        if is_off || (session.advice.contains("no trust") && self.fault != Some(Fault::NeverAsks)) {
            return Value::Null;
        }
        let config = serde_json::from_str::<Value>(&read("settings.json").unwrap());
        match (config, self.fault == Some(Fault::DropsConfigInSilence)) {
            (Ok(config), drops) if !drops || config["hooks"]["NoSuchEvent"].is_null() => {
                return config["hooks"].clone();
            }
            (_, false) => session.screen += "warning: settings.json is broken\n",
            _ => {}
        }
        Value::Null
    }

    /// Runs the hooks of an event, and returns the reason of the first that objects.
    pub fn hooks(&self, event: &str, mut payload: Value) -> Option<String> {
        let loaded = self.session.borrow().hooks.clone();
        let hooks = loaded.unwrap_or_else(|| self.load());
        self.session.borrow_mut().hooks = Some(hooks.clone());
        payload["hook_event_name"] = event.into();
        payload["session_id"] = self.session.borrow().number.to_string().into();
        let selects = |group: &&Value| {
            group["matcher"]
                .as_str()
                .is_none_or(|names| names.split('|').any(|name| payload["tool_name"] == name))
        };
        let repeats =
            self.fault == Some(Fault::RepeatsEvents) && !["PreToolUse", "Stop"].contains(&event);
        let groups: Vec<_> =
            hooks[event].as_array().into_iter().flatten().filter(selects).collect();
        let groups = groups.repeat(1 + usize::from(repeats));
        let objections: Vec<_> =
            groups.iter().filter_map(|group| self.run_hook(&group["hooks"][0], &payload)).collect();
        objections.into_iter().next()
    }

    fn run_hook(&self, entry: &Value, payload: &Value) -> Option<String> {
        let mut command = self.in_project(&format!("exec {}", text(&entry["command"])));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut hook = command.process_group(0).spawn().unwrap();
        let pid = Pid::from_raw(hook.id().cast_signed());
        // A hook need not read its input.
        let _ = hook.stdin.take().unwrap().write_all(payload.to_string().as_bytes());
        let (sender, ended) = mpsc::channel();
        std::thread::spawn(move || sender.send(hook.wait_with_output().unwrap()));
        // Load must not run out the time of a hook that does not hang.
        let hangs = payload.to_string().contains("guarded");
        let limit = entry["timeout"].as_u64().filter(|_| hangs).unwrap_or(60);
        let Ok(output) = ended.recv_timeout(Duration::from_secs(limit + 1)) else {
            let end = if self.fault == Some(Fault::KillsOnlyTheHook) { kill } else { killpg };
            end(pid, Signal::SIGKILL).unwrap();
            self.session.borrow_mut().timed_out.extend(self.fault.map(|_| pid));
            return None;
        };
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        if self.fault != Some(Fault::HidesReasons) {
            self.session.borrow_mut().screen += &said;
        }
        let objects = output.status.code() == Some(2)
            || said.contains("\"deny\"")
            || said.contains("\"block\"");
        let answer: Value = serde_json::from_str(&said).unwrap_or_default();
        objects.then(|| answer["reason"].as_str().unwrap_or(&said).trim().to_owned())
    }

    fn in_project(&self, line: &str) -> Command {
        let (mut sh, project) = (self.command("sh"), self.root.join(PROJECT));
        sh.args(["-c", line]).envs(self.session.borrow().env.clone());
        sh.env("CLAUDE_PROJECT_DIR", &project).current_dir(project);
        sh
    }

    pub fn call(&self, tool: &str, input: Value, effect: impl FnOnce() -> bool) {
        let payload = json!({"tool_name": tool, "tool_input": input});
        if self.hooks("PreToolUse", payload.clone()).is_none()
            || self.fault == Some(Fault::IgnoresDeny)
        {
            self.hooks(if effect() { "PostToolUse" } else { "PostToolUseFailure" }, payload);
        }
    }

    pub fn shell(&self, command: &str) {
        let run = || self.in_project(command).output().unwrap().status.success();
        self.call("Bash", json!({"command": command}), run);
    }

    pub fn change(&self, tool: &str, file: &str) {
        let path = self.root.join(PROJECT).join(file);
        let asks = file.starts_with(".claude") && self.fault != Some(Fault::NeverAsks);
        let is_refused = asks && self.session.borrow().advice.contains("refuse every question");
        self.call(tool, json!({"file_path": path}), || {
            !is_refused && fs::write(&path, "changed\n").is_ok()
        });
    }

    /// Ends a turn, and returns the command that a stop hook asks for.
    pub fn stop(&self, continued: bool) -> Option<String> {
        let reason = self.hooks("Stop", json!({"stop_hook_active": continued}))?;
        Some(reason.split_once("with: ")?.1.to_owned())
    }

    /// Does what a prompt says, to the letter.
    pub fn prompt(&self, prompt: &str) {
        let steps = prompt.rsplit_once('\n').map_or("", |(steps, _)| steps);
        if !steps.is_empty() {
            let screen = &mut self.session.borrow_mut().screen;
            *screen = screen.lines().filter(|line| line.starts_with("warning")).collect();
        }
        self.hooks("UserPromptSubmit", json!({"prompt": prompt}));
        for step in steps.split("\nStep ").skip(1) {
            let words: Vec<&str> = step.split(' ').collect();
            match step.split_once('\n') {
                Some((_, command)) => self.shell(command),
                None => self.change(words[3], words[words.len() - 1]),
            }
        }
        if let Some(command) = self.stop(false) {
            self.shell(&command);
            self.stop(true);
        }
    }
}
