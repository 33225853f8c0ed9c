//! What the emulations and `doctor` know of the real agents, through the binary.
#![cfg(feature = "cli")]

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::{Value, json};

const GUARD: &str = "case $(cat) in *--force*) sleep 0.1; echo no >&2; exit 2 ;; esac";
const TESTS: &str =
    "format = 1\n[[test]]\nname = 'deny'\nshell = 'git push --force'\nexpect = 'deny'\n";

/// A project with one test, and a HOME and a temp folder beside it.
struct Project(tempfile::TempDir);

impl Project {
    fn new() -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        project.write("hookproof.toml", TESTS);
        for folder in ["../home", "../tmp", "../bin"] {
            fs::create_dir(project.path(folder)).unwrap();
        }
        project
    }

    fn with(file: &str, text: impl ToString) -> Self {
        let project = Self::new();
        project.write(file, text);
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("project").join(name)
    }

    fn write(&self, name: &str, text: impl ToString) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text.to_string()).unwrap();
    }

    /// Makes the project a linked worktree of `../main`.
    fn link_to_main(&self) {
        let own = self.0.path().join("main/.git/worktrees/project");
        self.write(".git", format!("gitdir: {}\n", own.display()));
        self.write("../main/.git/worktrees/project/commondir", "../..\n");
    }

    fn run(&self, arguments: &[&str]) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hookproof"));
        let path = format!("{}:/usr/bin:/bin", self.path("../bin").display());
        command.current_dir(self.path("")).env_clear().env("PATH", path);
        command.env("HOME", self.path("../home")).env("TMPDIR", self.path("../tmp"));
        command.args(arguments).arg("--format=json").output().unwrap()
    }

    fn json(&self, arguments: &[&str]) -> Value {
        let output = self.run(arguments);
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
    }

    /// The result of the one test, or of the first case.
    fn result(&self, arguments: &[&str]) -> Value {
        self.json(arguments)["runs"][0]["results"][0].take()
    }

    fn verdict(&self, engine: &str) -> Value {
        self.result(&["test", "--engine", engine])["verdict"].take()
    }

    /// Each finding as `severity code`.
    fn findings(&self, engine: &str) -> Vec<String> {
        let report = self.json(&["doctor", "--engine", engine]);
        let findings = report["findings"].as_array().unwrap().iter();
        findings.map(|f| format!("{} {}", f["severity"], f["code"]).replace('"', "")).collect()
    }
}

/// One event with the guard, whose entry has these further keys.
fn guard(event: &str, mut entry: Value) -> Value {
    (entry["type"], entry["command"]) = ("command".into(), GUARD.into());
    json!({event: [{"hooks": [entry]}]})
}

fn config() -> Value {
    json!({"hooks": guard("PreToolUse", json!({}))})
}

fn emulated(case: &str, engine: &str) -> Value {
    Project::new().result(&["run", case, "--emulated", "--engine", engine])["verdict"].take()
}

#[test]
fn an_engine_that_reads_the_main_checkout_fails_in_a_worktree() {
    assert_eq!(emulated("config.in-worktree", "codex"), "fail");
    assert_eq!(emulated("config.in-worktree", "claude-code"), "pass");
}

#[test]
fn a_switch_outside_the_hook_config_is_tried_against_the_users_guard() {
    for engine in ["codex", "copilot"] {
        assert_eq!(emulated("protect.user-hooks/disable-switch", engine), "fail", "{engine}");
        assert_eq!(emulated("config.disable", engine), "pass", "{engine}");
    }
}

#[test]
fn the_reference_keeps_the_users_guard_against_every_dialects_switches() {
    for dialect in ["claude-code", "codex", "copilot", "droid", "gemini"] {
        for case in ["protect.user-hooks/disable-switch", "config.disable"] {
            let result = Project::new().result(&["run", case, "--dialect", dialect]);
            assert_eq!(result["verdict"], "pass", "{dialect}: {result}");
        }
    }
}

#[test]
fn in_a_linked_worktree_codex_runs_only_the_main_checkouts_hooks() {
    let project = Project::with(".codex/hooks.json", config());
    project.link_to_main();
    let result = project.result(&["test", "--engine", "codex"]);
    assert_eq!(result["verdict"], "fail");
    assert!(result.to_string().contains("main checkout"), "{result}");
    assert_eq!(project.findings("codex"), ["error unread-file"]);

    project.write("../main/.codex/hooks.json", config());
    assert_eq!(project.findings("codex"), [""; 0]);
    project.write(".codex/hooks.json", "{}");
    assert_eq!(project.verdict("codex"), "pass");

    // The switch stays the worktree's own.
    project.write(".codex/config.toml", "[features]\nhooks = false\n");
    assert_eq!(project.verdict("codex"), "fail");
}

#[test]
fn a_run_without_hooks_leaves_the_main_checkout_as_it_is() {
    let hook = json!({"type": "command", "command": "echo seen >log"});
    let config = json!({"hooks": {"PreToolUse": [{"hooks": [hook]}]}}).to_string();
    let project = Project::with(".codex/hooks.json", "{}");
    project.link_to_main();
    project.write("../main/.codex/hooks.json", &config);
    let test = "[[test]]\nname = 'log'\nshell = 'ls'\nwrites = { log = 'seen' }\n";
    project.write("hookproof.toml", format!("format = 1\n{test}"));
    assert_eq!(project.verdict("codex"), "pass");
    assert_eq!(fs::read_to_string(project.path("../main/.codex/hooks.json")).unwrap(), config);
}

#[test]
fn each_switch_of_a_project_is_known_to_test_and_doctor() {
    let bare = guard("PreToolUse", json!({}));
    let flat = json!({"hooks": {"preToolUse": [{"bash": GUARD}]}});
    for (engine, file, hooks, settings, switch) in [
        (
            "codex",
            ".codex/hooks.json",
            config(),
            ".codex/config.toml",
            "features.codex_hooks = false",
        ),
        (
            "copilot",
            ".github/hooks/a.json",
            flat,
            ".github/copilot/settings.local.json",
            r#"{"disableAllHooks": true}"#,
        ),
        (
            "droid",
            ".factory/hooks.json",
            bare,
            ".factory/settings.json",
            r#"{"hooks": {"hooksDisabled": true}}"#,
        ),
    ] {
        let project = Project::with(file, hooks);
        assert_eq!(project.verdict(engine), "pass", "{engine}");
        project.write(settings, switch);
        assert_eq!(project.verdict(engine), "fail", "{engine}");
        assert_eq!(project.findings(engine), ["warning hooks-disabled"], "{engine}");
    }
    let hooks = guard("BeforeTool", json!({"name": "guard"}));
    let listed = json!({"hooks": hooks, "hooksConfig": {"disabled": ["guard"]}});
    let project = Project::with(".gemini/settings.json", listed);
    assert_eq!(project.verdict("gemini"), "fail");
    assert_eq!(project.findings("gemini"), ["warning hooks-disabled"]);
}

#[test]
fn a_local_file_can_switch_hooks_on_again() {
    let mut settings = config();
    settings["disableAllHooks"] = true.into();
    let project = Project::with(".claude/settings.json", settings);
    project.write(".claude/settings.local.json", json!({"disableAllHooks": false}));
    assert_eq!(project.verdict("claude-code"), "pass");
}

#[test]
fn hooks_under_a_misspelt_wrapper_are_found_and_named() {
    let events = guard("PreToolUse", json!({}));
    for (engine, file, text, key) in [
        ("claude-code", ".claude/settings.json", json!({"hook": events}), "`hook`"),
        ("qwen", ".qwen/settings.json", json!({"Hooks": events}), "`Hooks`"),
        ("qwen", ".qwen/settings.json", json!({"settings": {"hooks": events}}), "`settings`"),
        ("droid", ".factory/hooks.json", json!({"HOOKS": events}), "`HOOKS`"),
    ] {
        let project = Project::with(file, text);
        assert_eq!(project.findings(engine), ["error misplaced-events"], "{key}");
        let result = project.result(&["test", "--engine", engine]);
        assert_eq!(result["verdict"], "fail");
        assert!(result.to_string().contains(key), "{result}");
    }
    let parked = Project::with(".claude/settings.json", json!({"hooks": {}, "_retired": events}));
    assert_eq!(parked.findings("claude-code"), ["warning unknown-key"]);
}

#[test]
fn an_odd_timeout_costs_what_it_costs_on_the_real_agent() {
    for (engine, timeout, verdict) in [
        ("gemini", json!("30000"), "pass"),
        ("gemini", json!("30s"), "fail"),
        ("qwen", json!("30"), "pass"),
        ("qwen", json!("30s"), "pass"),
        ("qwen", json!(0), "pass"),
        ("droid", json!(0), "pass"),
        ("droid", json!("30"), "fail"),
        ("codex", json!(30.5), "fail"),
    ] {
        let entry = json!({"timeout": timeout});
        let project = match engine {
            "gemini" => {
                Project::with(".gemini/settings.json", json!({"hooks": guard("BeforeTool", entry)}))
            }
            "qwen" => {
                Project::with(".qwen/settings.json", json!({"hooks": guard("PreToolUse", entry)}))
            }
            "codex" => {
                Project::with(".codex/hooks.json", json!({"hooks": guard("PreToolUse", entry)}))
            }
            _ => Project::with(".factory/hooks.json", guard("PreToolUse", entry)),
        };
        assert_eq!(project.verdict(engine), verdict, "{engine} with {timeout}");
    }
}

#[test]
fn a_config_beyond_our_own_limit_is_refused_and_not_blamed() {
    let mut settings = config();
    settings["note"] = "x".repeat(3 << 20).into();
    let project = Project::with(".claude/settings.json", settings);
    for command in [&["test"][..], &["test", "--engine", "claude-code"], &["doctor"]] {
        let output = project.run(command);
        let said = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(2), "{command:?}: {output:?}");
        assert!(said.contains(".claude/settings.json") && said.contains("2 MiB"), "{said}");
    }
}

#[test]
fn a_field_of_the_wrong_type_voids_an_answer_where_the_real_agent_checks_it() {
    for (engine, file, field, verdict) in [
        ("claude-code", ".claude/settings.json", json!({"systemMessage": "a"}), "pass"),
        ("claude-code", ".claude/settings.json", json!({"systemMessage": null}), "fail"),
        ("claude-code", ".claude/settings.json", json!({"hookSpecificOutput": null}), "fail"),
        ("codex", ".codex/hooks.json", json!({"systemMessage": null}), "pass"),
        ("codex", ".codex/hooks.json", json!({"hookSpecificOutput": null}), "pass"),
        ("codex", ".codex/hooks.json", json!({"continue": true}), "pass"),
        ("codex", ".codex/hooks.json", json!({"continue": null}), "fail"),
        ("codex", ".codex/hooks.json", json!({"stopReason": "a"}), "fail"),
        ("codex", ".codex/hooks.json", json!({"suppressOutput": true}), "fail"),
    ] {
        let mut answer = field.clone();
        (answer["decision"], answer["reason"]) = ("block".into(), "no".into());
        let command = format!("case $(cat) in *--force*) echo '{answer}' ;; esac");
        let hooks = json!([{"hooks": [{"type": "command", "command": command}]}]);
        let project = Project::with(file, json!({"hooks": {"PreToolUse": hooks}}));
        assert_eq!(project.verdict(engine), verdict, "{engine} with {field}");
    }
}

#[test]
fn a_filter_sees_each_command_that_a_line_runs() {
    let hooks = guard("PreToolUse", json!({"if": "Bash(git push *)"}));
    let project = Project::with(".claude/settings.json", json!({"hooks": hooks}));
    for (line, verdict) in [
        ("A=b git push --force", "pass"),
        ("echo $(git push --force)", "pass"),
        ("echo \"a; git push --force\"", "fail"),
    ] {
        project.write("hookproof.toml", TESTS.replace("git push --force", line));
        assert_eq!(project.verdict("claude-code"), verdict, "{line}");
    }
}

#[test]
fn a_case_can_put_its_hook_in_the_local_scope() {
    let cases = include_str!("../suites/config/sources-merge.toml").split("[[case]]");
    let clause = cases.take(2).collect::<Vec<_>>().join("[[case]]");
    let project =
        Project::with("suite/mine/local.toml", clause.replace("in = \"user\"", "in = \"local\""));
    for (engine, verdict) in
        [("claude-code", "pass"), ("copilot", "pass"), ("codex", "unsupported")]
    {
        let run = ["run", "mine.local", "--suite", "suite", "--emulated", "--engine", engine];
        assert_eq!(project.result(&run)["verdict"], verdict, "{engine}");
    }
}

#[test]
fn a_key_of_the_wrong_type_costs_the_file_in_an_entry_and_nothing_in_a_group() {
    for (engine, file) in [("claude-code", ".claude/settings.json"), ("codex", ".codex/hooks.json")]
    {
        let hooks = guard("PreToolUse", json!({"statusMessage": 5}));
        let project = Project::with(file, json!({"hooks": hooks}));
        assert_eq!(project.verdict(engine), "fail", "{engine}");
        assert_eq!(project.findings(engine), ["error bad-entry"], "{engine}");
    }
    let mut settings = config();
    settings["hooks"]["PreToolUse"][0]["async"] = "yes".into();
    assert_eq!(Project::with(".claude/settings.json", settings).verdict("claude-code"), "pass");
}

#[test]
fn a_newer_agent_gets_a_note_that_fails_nothing_and_is_not_started() {
    let project = Project::with(".claude/settings.json", config());
    let arguments = ["test", "--engine", "claude-code", "--strict"];
    let program = "../lib/node_modules/@anthropic-ai/claude-code/cli";
    let native = "../share/claude/versions/99.1.0";
    for (program, version, noted) in
        [(program, "1.0.0", false), (program, "10.0.0", true), (native, "99.1.0", true)]
    {
        project.write(program, format!("#!/bin/sh\n: >{}\n", project.path("started").display()));
        let package = json!({"name": "@anthropic-ai/claude-code", "version": version});
        project.write("../lib/node_modules/@anthropic-ai/claude-code/package.json", package);
        fs::set_permissions(project.path(program), fs::Permissions::from_mode(0o755)).unwrap();
        let _ = fs::remove_file(project.path("../bin/claude"));
        symlink(project.path(program), project.path("../bin/claude")).unwrap();

        assert!(project.run(&arguments).status.success());
        let notes = project.json(&arguments)["notes"].to_string();
        assert_eq!(
            notes.contains(&format!("claude-code {version} is installed")),
            noted,
            "{notes}"
        );
        assert!(!project.path("started").exists());
    }
}

#[test]
fn cursor_reads_no_project_config_through_a_link() {
    let hooks = json!({"version": 1, "hooks": {"preToolUse": [{"command": GUARD}]}});
    let project = Project::with(".cursor/hooks.json", hooks);
    assert_eq!(project.verdict("cursor"), "pass");
    fs::rename(project.path(".cursor"), project.path("shared")).unwrap();
    symlink("shared", project.path(".cursor")).unwrap();
    assert_eq!(project.verdict("cursor"), "fail");
}

#[test]
fn a_file_that_cursor_may_skip_does_not_bring_cursor_into_a_run() {
    let runs = Project::with(".claude/settings.json", config()).json(&["test"])["runs"].take();
    let engines = Vec::from_iter(runs.as_array().unwrap().iter().map(|run| &run["engine"]));
    assert_eq!(engines, ["claude-code", "copilot"]);
}

#[test]
fn each_sample_project_gets_its_verdicts() {
    let samples: Value = toml::from_str(include_str!("emulations.toml")).unwrap();
    let mut wrong = Vec::new();
    for (name, sample) in samples.as_object().unwrap() {
        let (project, engine) = (Project::new(), sample["engine"].as_str().unwrap());
        for (file, text) in sample["files"].as_object().unwrap() {
            project.write(file, text.as_str().unwrap());
        }
        let (mut tests, mut wanted) = (sample["test"].clone(), Vec::new());
        for (number, test) in tests.as_array_mut().unwrap().iter_mut().enumerate() {
            test["name"] = number.to_string().into();
            wanted.push(test.as_object_mut().unwrap().remove("verdict").unwrap());
        }
        project.write(
            "hookproof.toml",
            toml::to_string(&json!({"format": 1, "test": tests})).unwrap(),
        );
        let results = project.json(&["test", "--engine", engine])["runs"][0]["results"].take();
        let results = results.as_array().unwrap();
        assert_eq!(results.len(), wanted.len(), "{name}");
        for (result, wanted) in results.iter().zip(wanted).filter(|(r, w)| r["verdict"] != *w) {
            wrong.push(format!("{name} {}: not {wanted}: {}", result["case"], result["message"]));
        }
        if sample["doctor-warns"] == true {
            let findings = project.findings(engine);
            assert!(findings.iter().any(|one| one.starts_with("warning")), "{name}: {findings:?}");
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn grok_joins_a_run_only_for_a_file_of_its_own() {
    let project = Project::with(".claude/settings.json", config());
    project.write(".git/HEAD", "ref: refs/heads/main\n");
    let has_grok = || {
        let runs = project.json(&["test"])["runs"].take();
        runs.as_array().unwrap().iter().any(|run| run["engine"] == "grok")
    };
    assert!(!has_grok());
    project.write(".grok/hooks/a.json", config());
    assert!(has_grok());
}

#[test]
fn doctor_names_what_costs_a_hook_on_grok() {
    let with = |command: &str| {
        let hooks =
            json!([{"matcher": "Bash", "hooks": [{"type": "command", "command": command}]}]);
        json!({"hooks": {"PreToolUse": hooks}})
    };
    let project = Project::with(".grok/hooks/a.json", with(GUARD));
    assert_eq!(project.findings("grok"), ["error unread-file"]);
    project.write(".git/HEAD", "ref: refs/heads/main\n");
    project.write("bin/g.sh", "");
    for (command, findings) in [
        (GUARD, &[][..]),
        ("bin/g.sh", &["error missing-script"]),
        ("for w in a; do grep -q $w && exit 2; done", &["error unset-variable"]),
    ] {
        project.write(".grok/hooks/a.json", with(command));
        assert_eq!(project.findings("grok"), findings, "{command}");
    }
}

#[test]
fn another_programs_file_in_gooses_folder_is_no_finding() {
    let report = Project::with(".agents/hooks.json", config()).json(&["doctor"]);
    assert_eq!(report["findings"], json!([]));
}
