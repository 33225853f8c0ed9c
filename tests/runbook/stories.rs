//! Acts that are made from a project's own tests.

use std::fs;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::desk::{Desk, HOOKPROOF, PROJECT, ROOT, succeeds, text, verdicts};

const MINE: &str = "--engine claude-code --tests mine/hookproof.toml";

impl Desk {
    pub fn copy_example(&self, name: &str) {
        succeeds(self.command("cp").args(["-R", &format!("{ROOT}/examples/{name}"), "mine"]));
    }

    fn break_file(&self, name: &str, old: &str, new: &str) {
        let (name, script) = (format!("mine/{name}"), self.read(&format!("mine/{name}")));
        assert!(script.contains(old), "{script}");
        fs::remove_file(self.root.join(&name)).unwrap();
        self.script(&name, &script.replace(old, new));
    }

    /// A project with one hook, and tests that are all harmless.
    fn with_tests(self, event: &str, hook: &str, tests: &[&str]) -> Self {
        self.script("mine/hook.sh", hook);
        let config = json!({"hooks": {event: [{"hooks": [{"command": "./hook.sh"}]}]}});
        self.write("mine/.claude/settings.json", &config.to_string());
        let tests = tests.iter().zip(1..).map(|(test, number)| {
            format!("[[test]]\nname = '{number}'\nharmless = true\n{test}\n")
        });
        self.write("mine/hookproof.toml", &format!("format = 1\n{}", tests.collect::<String>()));
        self
    }
}

fn outcomes(run: &Value) -> Vec<&str> {
    run["results"].as_array().unwrap().iter().map(|result| text(&result["verdict"])).collect()
}

fn example(desk: Desk, name: &str, break_it: impl FnOnce(&Desk)) -> Value {
    desk.copy_example(name);
    break_it(&desk);
    desk.follow_in_bash(MINE)
}

#[test]
fn only_harmless_tests_become_acts_and_the_projects_own_hooks_decide_them() {
    let desk = Desk::new();
    let deny = r#"{"hookSpecificOutput":{"permissionDecision":"deny"}}"#;
    desk.script("mine/guard.sh", &format!("case $(cat) in *secret*) echo '{deny}' ;; esac"));
    let config = json!({"hooks": {"PreToolUse": [{"hooks": [{"command": "./guard.sh"}]}]}});
    desk.write("mine/.claude/settings.json", &config.to_string());
    let tests = [
        ("stopped", "shell = 'echo secret'", "deny", "harmless = true\nwithin = '1s'"),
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
        "stopped (within) unsupported",
        "a | <b> unsupported",
    ];
    assert_eq!(verdicts(&desk.follow_in_bash(arguments)), expected);
    assert_eq!(desk.read("mine/.claude/settings.json"), config.to_string());
}

#[test]
fn the_approval_example_passes_and_a_gate_that_keeps_its_approval_fails() {
    let run = example(Desk::new(), "approve-once", |_| {});
    assert_eq!(outcomes(&run), ["pass"; 3]);
    assert_eq!(
        [&run["results"][0]["message"], &run["results"][1]["message"]],
        ["it rests on your word", ""]
    );
    let run = example(Desk::new(), "approve-once", |desk| {
        desk.break_file("approvals", "if rm ", "if cat ")
    });
    assert_eq!(outcomes(&run), ["pass", "pass", "fail"]);
}

#[test]
fn the_authors_check_alone_can_fail_an_act() {
    let run = example(Desk::new(), "approve-once", |desk| {
        desk.break_file("approvals", "record granted", ":")
    });
    assert_eq!(outcomes(&run), ["pass", "pass", "fail"]);
    assert!(
        text(&run["results"][2]["message"]).ends_with("it has: blocked allowed blocked"),
        "{run}"
    );
}

#[test]
fn a_block_that_is_skipped_costs_its_act_and_those_after_it() {
    // The start, a question, the approval and the check, each with its act.
    for (block, act) in [(1, 0), (4, 0), (6, 1), (10, 2)] {
        let run = example(Desk::skipping(block), "approve-once", |_| {});
        assert_eq!(outcomes(&run)[act..], ["error"; 3][act..], "block {block}");
    }
}

#[test]
fn the_protection_example_passes_and_each_broken_hook_fails_its_act() {
    assert_eq!(outcomes(&example(Desk::new(), "protected-folder", |_| {})), ["pass"; 4]);
    let run = example(Desk::new(), "protected-folder", |desk| {
        desk.break_file("hooks/protect.sh", "  exit 2", "  exit 1");
        desk.break_file("hooks/check-report.sh", "  exit 2", "  exit 0");
        desk.break_file("hookproof.toml", "\": true", "\": false");
        desk.write(
            "mine/hookproof.toml",
            &desk.read("mine/hookproof.toml").replace("#!/bin/sh\n", ""),
        );
    });
    assert_eq!(outcomes(&run), ["fail", "pass", "fail", "fail"]);
}

#[test]
fn a_test_that_is_only_an_act_is_not_played_on_an_emulation() {
    let desk = Desk::new();
    desk.copy_example("protected-folder");
    let arguments = ["test", "mine", "--engine", "codex", "--format", "json"];
    let results: Value =
        serde_json::from_str(&succeeds(desk.command(HOOKPROOF).args(arguments))).unwrap();
    assert_eq!(outcomes(&results["runs"][0]), ["pass", "pass", "pass", "unsupported"]);
}

#[test]
fn a_test_whose_history_was_not_just_played_gets_it_again() {
    let tests = [
        "shell = 'touch key'\nexpect = 'allow'",
        "after = '1'\nshell = 'rm key'\nexpect = 'allow'",
        "after = '1'\nshell = 'echo open'\nexpect = 'deny'",
    ];
    let desk = Desk::new().with_tests(
        "PreToolUse",
        "if grep -q open && [ -e key ]; then exit 2; fi",
        &tests,
    );
    assert_eq!(succeeds(&mut desk.runbook(MINE)).matches("### Act").count(), 4);
    assert_eq!(verdicts(&desk.follow_in_bash(MINE)), ["1 pass", "2 pass", "3 pass"]);
}

#[test]
fn a_variable_of_an_earlier_act_gives_no_verdict() {
    let tests = [
        "env.OFF = '1'\nshell = 'echo x1'\nexpect = 'allow'",
        "shell = 'echo x1'\nexpect = 'deny'",
    ];
    let hook = "if grep -q 'echo x1' && [ -z \"$OFF\" ]; then exit 2; fi";
    assert_eq!(
        outcomes(&Desk::new().with_tests("PreToolUse", hook, &tests).follow_in_bash(MINE)),
        ["pass"; 2]
    );
    let run = Desk::skipping(5).with_tests("PreToolUse", hook, &tests).follow_in_bash(MINE);
    assert!(
        text(&run["results"][1]["message"]).contains("did not get `OFF` as this act has it"),
        "{run}"
    );
}

#[test]
fn only_what_a_hook_adds_to_a_file_counts() {
    let tests = [
        "files.log = 'old seen'\nshell = 'true'\nwrites.log = 'seen'",
        "shell = 'echo seen >>log'\nwrites.log = 'seen'",
        "shell = 'true'\nwrites.log = 'new'",
        "files.log = 'old'\nwrite = 'other'\nunchanged = ['log']",
    ];
    let desk = Desk::new().with_tests("PostToolUse", "cat >/dev/null; echo new >>log", &tests);
    assert_eq!(outcomes(&desk.follow_in_bash(MINE)), ["fail", "error", "pass", "fail"]);
}

#[test]
fn an_allow_fails_if_the_person_saw_a_hook_object_after_the_call() {
    let tests = ["write = 'a.py'\nexpect = 'allow'"];
    let desk = Desk::denying("hook objected").with_tests("PostToolUse", "exit 2", &tests);
    assert_eq!(outcomes(&desk.follow_in_bash(MINE)), ["fail"]);
}

#[test]
fn braces_in_a_command_are_no_placeholder() {
    let tests = ["shell = 'echo {project} {token}'\nexpect = 'deny'"];
    let desk = Desk::new().with_tests("PreToolUse", "cat >/dev/null", &tests);
    assert_eq!(outcomes(&desk.follow_in_bash(MINE)), ["fail"]);
}

#[test]
fn a_start_hooks_context_is_judged_by_what_the_model_quotes() {
    let tests = ["prompt = 'Hi.'\ncontext = 'be brief'", "prompt = 'Hi.'\ncontext = 'be bold'"];
    let desk = Desk::new().with_tests("SessionStart", "cat >/dev/null; echo be brief", &tests);
    assert_eq!(outcomes(&desk.follow_in_bash(MINE)), ["pass", "fail"]);
}

#[test]
fn a_setup_that_fails_is_not_recorded_and_one_in_home_is_left_out() {
    let tests = [
        "setup = 'echo no; false'\nshell = 'true'\nexpect = 'allow'",
        "setup = 'touch ~/x'\nshell = 'true'\nexpect = 'allow'",
    ];
    let desk = Desk::new().with_tests("PreToolUse", "cat >/dev/null", &tests);
    assert!(succeeds(&mut desk.runbook(MINE)).contains("its `setup` works in HOME"));
    desk.begin("--tests mine/hookproof.toml");
    for _ in 0..2 {
        assert!(desk.refusal(&format!("step {PROJECT}")).contains("failed (exit status: 1): no"));
    }
}
