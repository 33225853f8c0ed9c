//! `doctor`, through the binary.
#![cfg(feature = "cli")]

#[path = "support/project.rs"]
mod project;

use std::fs;

use project::{DENY, GUARD, Project, assert_verdicts, hooks, said};
use serde_json::{Value, json};

/// Its guard is not executable, has CRLF line ends, and is named by a relative path.
fn flawed() -> Project {
    let project = Project::new(&format!("#!/bin/sh\r\n{GUARD}\r\n"), DENY);
    project.configure(hooks("PreToolUse", "Bash", "./guard.sh"));
    project
}

fn files(project: &Project) -> [Vec<u8>; 2] {
    [".claude/settings.json", "guard.sh"].map(|name| fs::read(project.path(name)).unwrap())
}

#[test]
fn a_guard_that_fails_its_test_passes_once_it_is_repaired() {
    let project = flawed();
    assert_verdicts(&project.test(&[]), "fail");
    let before = project.run(&["doctor"]);
    assert!(before.status.code() == Some(1) && said(&before).contains("`--fix`"), "{before:?}");

    let output = project.run(&["doctor", "--fix"]);
    let text = said(&output);
    assert!(
        text.contains(r#"+            "command": "\"${CLAUDE_PROJECT_DIR}\"/guard.sh""#),
        "{text}"
    );
    assert!(
        text.ends_with("repaired 2 files\n\n1 hook in 1 file: 0 errors, 0 warnings\n"),
        "{text}"
    );
    assert_eq!(output.status.code(), Some(0));
    assert_verdicts(&project.test(&[]), "pass");
}

#[test]
fn a_dry_run_and_a_refused_output_change_nothing() {
    let project = flawed();
    let before = files(&project);
    let output = project.run(&["doctor", "--fix", "--dry-run", "--format=json"]);
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let codes = json!(["script-not-executable", "crlf-script"]);
    assert_eq!(
        report["fix"]["changes"][1],
        json!({"file": "guard.sh", "codes": codes, "needs_trust": []})
    );
    assert!(output.status.code() == Some(1) && said(&output).contains("would repair 2 files"));

    assert_eq!(project.run(&["doctor", "--fix", "--output", "guard.sh"]).status.code(), Some(2));
    assert_eq!(files(&project), before);
}

#[test]
fn a_matcher_that_backtracks_without_end_is_given_up_on() {
    let project = Project::new(GUARD, DENY);
    for (matcher, is_slow) in [("(((.*)*)*)*!", true), ("(a?|b?){40}x", true), ("^(Bash)+$", false)]
    {
        project.configure(hooks("PreToolUse", matcher, "guard"));
        let text = said(&project.run(&["doctor"]));
        assert_eq!(text.contains("[bad-matcher]: the matcher backtracks"), is_slow, "{text}");
    }
}
