//! Which configured hooks the tests start, in each format, and `--strict`.

use std::fs;

use serde_json::{Value, json};

use crate::project::*;

const EDIT: &str = "[[test]]\nname = 'edit'\nedit = 'a.txt'\nexpect = 'allow'\n";

/// A guard on the shell, and a hook on edits.
fn two_hooks(tests: &str) -> Project {
    let project = Project::new(GUARD, tests);
    let mut events = hooks("PreToolUse", "Bash", "sh guard.sh");
    events["PostToolUse"] = hooks("PostToolUse", "Edit", "true '<b>'")["PostToolUse"].take();
    project.configure(events);
    project
}

fn states(json: &[u8]) -> Vec<Value> {
    let results: Value = serde_json::from_slice(json).unwrap();
    let hooks = results["runs"][0]["hooks"].as_array().unwrap();
    hooks.iter().map(|hook| json!([hook["event"], hook["state"]])).collect()
}

#[test]
fn every_format_names_the_hook_that_was_never_started() {
    let project = two_hooks(DENY);
    let output = project.run(&["test", "--output=r.json"]);
    assert!(said(&output).contains("2 hooks: 1 ran, 1 never started"), "{}", said(&output));
    assert_eq!(
        states(&fs::read(project.path("r.json")).unwrap()),
        [json!(["PreToolUse", "ran"]), json!(["PostToolUse", "never-started"])]
    );
    for (format, words) in [
        ("junit", "on PostToolUse Edit was never started"),
        ("github", "::notice file=.claude/settings.json,line="),
        ("markdown", "true '\\<b\\>' | **never started** |"),
        ("html", "<span class=\"verdict error\">never started"),
    ] {
        let report = project.run(&["report", "r.json", "--format", format]);
        assert!(report.status.success() && said(&report).contains(words), "{}", said(&report));
    }
}

#[test]
fn a_hook_that_crashes_or_is_not_loaded_is_listed_with_why() {
    let project = Project::new("exit 7", ALLOW);
    let local = json!({"hook": hooks("Stop", "", "true")});
    project.write(".claude/settings.local.json", &local.to_string());
    let output = project.run(&["test", "--format=json"]);
    let expected = [json!(["PreToolUse", "crashed"]), json!(["Stop", "never-started"])];
    assert_eq!(states(&output.stdout), expected);
    assert!(said(&output).contains("it stands where claude-code does not look"));
}

#[test]
fn strict_fails_on_an_untested_hook_or_a_warning_and_so_does_its_report() {
    let exit = |project: &Project, words: &[&str]| project.run(words).status.code().unwrap();
    let project = two_hooks(DENY);
    assert_eq!(exit(&project, &["test", "--strict", "--output=r.json"]), 1);
    assert_eq!(exit(&project, &["report", "r.json"]), 1);
    assert!(said(&project.run(&["report", "r.json", "--format=junit"])).contains("<failure"));
    assert_eq!(exit(&project, &["test", "--strict", "--only=deny"]), 0);

    let unseen = "[[test]]\nname = 'read'\nread = 'guard.sh'\nexpect = 'allow'\n";
    let project = two_hooks(&format!("{DENY}{EDIT}{unseen}"));
    assert_eq!(exit(&project, &["test"]), 0);
    let output = project.run(&["test", "--strict", "--format=github"]);
    assert!(said(&output).contains("::error title=hookproof strict::`read`"), "{}", said(&output));
    assert_eq!(output.status.code(), Some(1));
}

#[test]
fn shards_add_up_and_only_their_sum_can_leave_a_hook_untested() {
    for (second, sum, exit) in [(EDIT, "ran", 0), (ALLOW, "never-started", 1)] {
        let project = two_hooks(&format!("{DENY}{second}"));
        for (shard, file) in [("1/2", "1.json"), ("2/2", "2.json")] {
            let output = project.run(&["test", "--strict", "--shard", shard, "--output", file]);
            let is_confined = !said(&output).contains("unconfined");
            assert_eq!(output.status.success(), is_confined, "{}", said(&output));
        }
        let merged = project.run(&["report", "1.json", "2.json", "--format=json"]);
        let expected = [json!(["PreToolUse", "ran"]), json!(["PostToolUse", sum])];
        assert_eq!(states(&merged.stdout), expected);
        assert!(merged.status.code() == Some(exit) || said(&merged).contains("unconfined"));
    }
}

#[test]
fn the_stored_format_keeps_each_state_and_strict() {
    let project = Project::new("", "");
    project.write("r.json", include_str!("../formats/results-1-hooks.json"));
    let output = project.run(&["report", "r.json"]);
    let tally = "4 hooks: 1 ran, 1 crashed, 1 never started, 1 unwatched";
    assert!(said(&output).contains(tally), "{}", said(&output));
    assert_eq!(output.status.code(), Some(1));
}
