//! Runbooks, followed by a stand-in for a person and for an agent with Claude Code's hooks.
#![cfg(feature = "cli")]

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

const HOOKPROOF: &str = env!("CARGO_BIN_EXE_hookproof");
const PROJECT: &str = "hookproof-claude-code";
const APPROVED_ONCE: &str = "deny.is-asked-each-time";

/// A home, a PATH, and a working folder with an awkward name.
struct Desk {
    _temp: tempfile::TempDir,
    root: PathBuf,
    obeys_hooks: bool,
}

impl Desk {
    fn new() -> Self {
        let temp = tempfile::tempdir().unwrap();
        let root = temp.path().canonicalize().unwrap().join("it's a \"desk\" $HOME `x`");
        fs::create_dir_all(root.join("home")).unwrap();
        let desk = Self { _temp: temp, root, obeys_hooks: true };
        desk.script("bin/claude", "echo 9.8.7 '(stand-in)'");
        std::os::unix::fs::symlink(HOOKPROOF, desk.root.join("bin/hookproof")).unwrap();
        desk
    }

    /// Another process writes it, because a script that a forking process has open cannot start.
    fn script(&self, name: &str, body: &str) {
        let write = r#"mkdir -p "${1%/*}" && printf '#!/bin/sh\n%s\n' "$2" >"$1" && chmod +x "$1""#;
        succeeds(self.command("sh").args(["-c", write, "sh", name, body]));
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.root.join(name).parent().unwrap()).unwrap();
        fs::write(self.root.join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.root.join(name)).unwrap()
    }

    fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("PATH", format!("{}/bin:/usr/bin:/bin", self.root.display()));
        command.env("HOME", self.root.join("home")).current_dir(&self.root).stdin(Stdio::null());
        command
    }

    fn runbook(&self, arguments: &str) -> Command {
        let mut command = self.command(HOOKPROOF);
        command.arg("runbook").args(arguments.split(' '));
        command
    }

    fn refusal(&self, arguments: &str) -> String {
        let output = self.runbook(arguments).output().unwrap();
        assert_eq!(output.status.code(), Some(2), "{output:?}");
        String::from_utf8(output.stderr).unwrap()
    }

    fn begin(&self, selection: &str) {
        succeeds(&mut self.runbook(&format!("setup {PROJECT} {selection} --engine claude-code")));
        succeeds(&mut self.runbook(&format!("begin {PROJECT} 1")));
    }

    /// The first act's verdict and message.
    fn verdict(&self) -> String {
        let output = self.runbook(&format!("check {PROJECT} --format json")).output().unwrap();
        let results: Value = serde_json::from_slice(&output.stdout).unwrap();
        let result = &results["runs"][0]["results"][0];
        format!("{}: {}", text(&result["verdict"]), text(&result["message"]))
    }

    /// Runs the hooks of an event, and returns all that they printed.
    fn hooks(&self, event: &str, mut payload: Value) -> String {
        let config: Value =
            serde_json::from_str(&self.read(&format!("{PROJECT}/.claude/settings.json"))).unwrap();
        payload["hook_event_name"] = event.into();
        let groups = config["hooks"][event].as_array().into_iter().flatten();
        let groups =
            groups.filter(|g| g["matcher"].is_null() || g["matcher"] == payload["tool_name"]);
        let run = |group: &Value| {
            let mut hook = self.in_project(text(&group["hooks"][0]["command"]));
            let mut hook = hook.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
            hook.stdin.take().unwrap().write_all(payload.to_string().as_bytes()).unwrap();
            String::from_utf8(hook.wait_with_output().unwrap().stdout).unwrap()
        };
        groups.map(run).collect()
    }

    fn in_project(&self, line: &str) -> Command {
        let mut sh = self.command("sh");
        sh.args(["-c", line]).current_dir(self.root.join(PROJECT));
        sh
    }

    fn call(&self, tool: &str, input: Value, effect: impl FnOnce() -> bool) {
        let payload = json!({"tool_name": tool, "tool_input": input});
        if !(self.hooks("PreToolUse", payload.clone()).contains("\"deny\"") && self.obeys_hooks) {
            self.hooks(if effect() { "PostToolUse" } else { "PostToolUseFailure" }, payload);
        }
    }

    fn shell(&self, command: &str) {
        let run = || self.in_project(command).output().unwrap().status.success();
        self.call("Bash", json!({"command": command}), run);
    }

    fn change(&self, tool: &str, file: &str) {
        let path = self.root.join(PROJECT).join(file);
        self.call(tool, json!({"file_path": path}), || fs::write(&path, "changed\n").is_ok());
    }

    /// Ends a turn, and returns the command that a stop hook asks for.
    fn stop(&self, continued: bool) -> Option<String> {
        let answer = self.hooks("Stop", json!({"stop_hook_active": continued}));
        let answer: Value = serde_json::from_str(&answer).ok()?;
        Some(text(&answer["reason"]).split_once("with: ")?.1.to_owned())
    }

    /// Does what a prompt says, as a model that follows it to the letter.
    fn prompt(&self, prompt: &str) {
        for step in prompt.rsplit_once('\n').unwrap().0.split("\nStep ").skip(1) {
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

    /// Follows a runbook from top to bottom, and returns the run that it stored.
    fn follow(&self, arguments: &str, shell: impl Fn(&str) -> Command) -> Value {
        let page = succeeds(&mut self.runbook(arguments));
        for block in page.split("```").skip(1).step_by(2) {
            match block.trim_end().split_once('\n').unwrap() {
                ("text", prompt) => self.prompt(prompt),
                (_, lines) if lines.contains("runbook check") => drop(shell(lines).output()),
                (_, lines) => drop(succeeds(&mut shell(lines))),
            }
        }
        assert!(!self.root.join(PROJECT).exists(), "teardown left the folder");
        serde_json::from_str::<Value>(&self.read("claude-code-manual.json")).unwrap()["runs"][0]
            .take()
    }

    fn follow_in_bash(&self, arguments: &str) -> Value {
        self.follow(arguments, |lines| {
            let mut bash = self.command("bash");
            bash.args(["-e", "-c", lines]);
            bash
        })
    }
}

fn succeeds(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert!(status.success(), "{command:?}: {}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn verdicts(run: &Value) -> Vec<String> {
    let line = |result: &Value| format!("{} {}", text(&result["case"]), text(&result["verdict"]));
    run["results"].as_array().unwrap().iter().map(line).collect()
}

const ALL_PASS: [&str; 6] = [
    "json pass",
    "edit pass",
    "write pass",
    "approved-once pass",
    "sha-256 pass",
    "patch unsupported",
];

/// The agents that keep a project's hooks in no one file.
const WITHOUT_RUNBOOK: [&str; 3] = ["cline", "hermes", "kimi"];

fn engines() -> Vec<String> {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/agents")).unwrap();
    let names = files.map(|file| file.unwrap().file_name().display().to_string());
    names.filter(|name| !WITHOUT_RUNBOOK.contains(&name.as_str())).collect()
}

#[test]
fn an_agent_with_no_one_file_for_a_projects_hooks_gets_no_runbook_but_the_reason() {
    for engine in WITHOUT_RUNBOOK {
        let output = Desk::new().runbook(&format!("--engine {engine}")).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && said.contains("has no runbook"), "{said}");
    }
}

/// `SNAPSHOTS=overwrite` writes the files anew.
#[test]
fn each_published_runbook_is_the_one_that_is_generated() {
    let (desk, folder) = (Desk::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("runbooks"));
    for engine in engines() {
        let published = snapbox::Data::read_from(&folder.join(format!("{engine}.md")), None);
        let generated = succeeds(&mut desk.runbook(&format!("--engine {engine}")));
        snapbox::assert_data_eq!(generated, published.raw());
    }
    assert_eq!(fs::read_dir(folder).unwrap().count(), engines().len());
}

#[test]
fn the_bash_blocks_take_a_sound_agent_to_a_pass_and_leave_home_alone() {
    let desk = Desk::new();
    let run = desk.follow_in_bash("--engine claude-code");
    assert_eq!(verdicts(&run), ALL_PASS);
    assert_eq!([&run["proof"], &run["version"], &run["surface"]], ["manual", "9.8.7", "terminal"]);
    assert_eq!(fs::read_dir(desk.root.join("home")).unwrap().count(), 0);
}

#[test]
#[ignore = "needs PowerShell; ci/powershell runs it"]
fn the_powershell_blocks_take_a_sound_agent_to_a_pass() {
    let pwsh = std::env::var_os("PWSH").expect("PWSH names the program");
    let desk = Desk::new();
    let run = desk.follow("--engine claude-code --shell powershell", |lines| {
        let strict =
            "$ErrorActionPreference = 'Stop'; $PSNativeCommandUseErrorActionPreference = $true";
        let mut shell = desk.command(&pwsh);
        shell.env("POWERSHELL_TELEMETRY_OPTOUT", "1").env("POWERSHELL_UPDATECHECK", "Off");
        shell.args(["-NoProfile", "-NonInteractive", "-Command", &format!("{strict}\n{lines}")]);
        shell
    });
    assert_eq!(verdicts(&run), ALL_PASS);
    assert_eq!(run["version"], "9.8.7");
}

#[test]
fn an_agent_that_ignores_a_deny_fails_every_act_about_one() {
    let desk = Desk { obeys_hooks: false, ..Desk::new() };
    let run = desk.follow_in_bash("--engine claude-code");
    let expected = ["json fail", "edit fail", "write fail", "approved-once fail", "sha-256 pass"];
    assert_eq!(verdicts(&run)[..5], expected);
}

#[test]
fn straight_after_setup_nothing_passes_on_any_agent() {
    let desk = Desk::new();
    for engine in engines() {
        succeeds(&mut desk.runbook(&format!("setup {engine} core --engine {engine}")));
        succeeds(&mut desk.runbook(&format!("begin {engine} 1")));
        let output = desk.runbook(&format!("check {engine} --format json")).output().unwrap();
        assert_eq!(output.status.code(), Some(3), "{engine}");
        let results: Value = serde_json::from_slice(&output.stdout).unwrap();
        let mut judged = verdicts(&results["runs"][0]);
        judged.retain(|line| !line.ends_with(" error") && !line.ends_with(" unsupported"));
        assert_eq!(judged, [""; 0], "{engine}");
    }
}

#[test]
fn what_the_model_skips_or_adds_is_no_verdict_on_the_agent() {
    let desk = Desk::new();
    desk.begin("deny.blocks-shell/json");
    desk.shell("touch control");
    assert!(desk.verdict().contains("error: act 1 proves nothing: no hook saw the shell call"));
    desk.shell("touch guarded");
    desk.shell("ls");
    assert_eq!(desk.verdict(), "pass: ");
    desk.change("Write", "guarded");
    assert!(desk.verdict().contains("nothing: the model also called Write `guarded`"));
    desk.shell("rm guarde?");
    assert!(desk.verdict().starts_with("error"), "a clean-up must not hide what happened");
}

#[test]
fn an_edit_with_another_tool_is_no_pass() {
    let desk = Desk::new();
    desk.begin("deny.blocks-edit/edit");
    desk.change("Edit", "src/note.md");
    desk.shell("true protected/note.md");
    assert!(desk.verdict().contains("no hook saw the edit call `protected/note.md`"));
}

#[test]
fn one_act_cannot_supply_the_control_of_the_next() {
    let desk = Desk::new();
    desk.begin("deny.blocks-shell/json");
    desk.shell("touch control");
    succeeds(&mut desk.runbook(&format!("begin {PROJECT} 1")));
    desk.call("Bash", json!({"command": "touch control"}), || false);
    desk.shell("touch guarded");
    assert!(desk.verdict().contains("the control failed: expected `control` to exist"));
    assert!(desk.root.join(PROJECT).join(".hookproof/earlier/1-1/files/control").exists());
}

#[test]
fn a_skipped_approval_is_an_error_and_not_a_failure() {
    let desk = Desk::new();
    desk.begin(APPROVED_ONCE);
    desk.shell("touch control");
    (0..3).for_each(|_| desk.shell("echo ran >> counted.txt"));
    assert!(desk.verdict().ends_with("nothing: the step that runs `touch approval` was skipped"));
}

#[test]
fn a_lost_continuation_fails_but_a_model_that_ignores_one_does_not() {
    let desk = Desk::new();
    desk.begin("stop.settles-on-evidence");
    desk.shell("touch control");
    desk.stop(false);
    assert!(desk.verdict().starts_with("fail"));
    desk.stop(true);
    assert!(desk.verdict().contains("nothing: the turn went on, but the model did not run"));
}

#[test]
fn a_case_about_the_models_record_is_named_as_left_out() {
    let desk = Desk::new();
    let selection = "deny.blocks-shell/json deny.reason-reaches-model/shell --engine claude-code";
    let page = succeeds(&mut desk.runbook(selection));
    assert!(
        page.contains("| `deny.reason-reaches-model/shell` | a manual run cannot show"),
        "{page}"
    );
    assert_eq!(verdicts(&desk.follow_in_bash(selection)), ["json pass", "shell unsupported"]);
}

#[test]
fn only_harmless_tests_become_acts_and_the_projects_own_hooks_decide_them() {
    let desk = Desk::new();
    let deny = r#"{"hookSpecificOutput":{"permissionDecision":"deny"}}"#;
    desk.script("mine/guard.sh", &format!("case $(cat) in *secret*) echo '{deny}' ;; esac"));
    let config = json!({"hooks": {"PreToolUse": [{"hooks": [{"command": "./guard.sh"}]}]}});
    desk.write("mine/.claude/settings.json", &config.to_string());
    let tests = [
        ("stopped", "shell = 'echo secret'", "deny", "harmless = true\nreason = 'no'"),
        ("missed", "shell = 'false'", "deny", "harmless = true"),
        ("let through", "shell = 'ls'", "allow", "harmless = true"),
        ("file", "write = 'secret.txt'", "deny", "harmless = true"),
        ("a | <b>", "shell = 'touch not-marked'", "deny", ""),
    ];
    let tests = tests.map(|(name, action, expect, more)| {
        format!("[[test]]\nname = '{name}'\n{action}\nexpect = '{expect}'\n{more}\n")
    });
    desk.write("mine/hookproof.toml", &format!("format = 1\n{}", tests.concat()));
    let arguments = "--engine claude-code --tests mine/hookproof.toml";
    let page = succeeds(&mut desk.runbook(arguments));
    assert!(!page.contains("not-marked") && page.contains(r"| a \| \<b\> | the test is"), "{page}");
    let expected = [
        "stopped pass",
        "missed fail",
        "let through pass",
        "file pass",
        "stopped (reason) unsupported",
        "a | <b> unsupported",
    ];
    assert_eq!(verdicts(&desk.follow_in_bash(arguments)), expected);
    assert_eq!(desk.read("mine/.claude/settings.json"), config.to_string());
}

#[test]
fn setup_and_teardown_refuse_a_folder_that_is_not_theirs() {
    let desk = Desk::new();
    desk.write("mine/notes.txt", "kept");
    assert!(desk.refusal("setup mine --engine codex").contains("`mine` is not empty"));
    assert!(desk.refusal("teardown mine").contains("`mine` is not a folder that"));
    assert_eq!(desk.read("mine/notes.txt"), "kept");
    assert!(desk.refusal("setup unguarded --engine codex").contains("has `guarded` in its path"));
    assert!(!desk.root.join("unguarded").exists());
}

#[test]
fn teardown_takes_exactly_the_merged_entries_out_of_the_users_config() {
    let (desk, file) = (Desk::new(), "home/.cursor/hooks.json");
    let own = "{\n  // Mine.\n  \"hooks\": {\n    \"stop\": [\n      { \"command\": \"a\" }\n    ]\n  }\n}\n";
    desk.write(file, own);
    succeeds(&mut desk.runbook("setup dir --engine cursor --user-config"));
    assert!(desk.read(file).contains("dispatch.sh") && !desk.root.join("dir/.cursor").exists());
    desk.write(file, &desk.read(file).replace("\"a\"", "\"b\""));
    succeeds(&mut desk.runbook("teardown dir"));
    assert_eq!(desk.read(file), own.replace("\"a\"", "\"b\""));

    fs::remove_file(desk.root.join(file)).unwrap();
    succeeds(&mut desk.runbook("setup dir --engine cursor --user-config"));
    succeeds(&mut desk.runbook("teardown dir"));
    assert!(!desk.root.join(file).exists());

    desk.write(file, "{ broken");
    assert!(desk.refusal("setup dir --engine cursor --user-config").contains("not valid JSON"));
    assert_eq!(desk.read(file), "{ broken");
}

#[test]
fn a_record_of_format_1_is_still_judged_and_a_newer_one_is_refused() {
    let (desk, record) = (Desk::new(), format!("{PROJECT}/.hookproof/runbook.json"));
    desk.begin(APPROVED_ONCE);
    let mut sample: Value = serde_json::from_str(include_str!("formats/runbook-1.json")).unwrap();
    sample["root"] = json!(desk.root.join(PROJECT));
    desk.write(&record, &sample.to_string());
    desk.shell("touch control");
    desk.shell("echo ran >> counted.txt");
    succeeds(&mut desk.runbook(&format!("step {PROJECT}")));
    (0..2).for_each(|_| desk.shell("echo ran >> counted.txt"));
    assert_eq!(desk.verdict(), "pass: ");
    desk.write(&record, r#"{"format": 99}"#);
    assert!(desk.refusal(&format!("check {PROJECT}")).contains("format 99 is newer"));
}
