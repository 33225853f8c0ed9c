//! `hookproof try`, and the same view of a pass under `-v`.

use std::fs;

use crate::project::*;

#[test]
fn one_action_needs_no_test_file_and_shows_what_the_hook_got_and_said() {
    let project = Project::new(GUARD, "");
    fs::remove_file(project.path("hookproof.toml")).unwrap();
    let output = project.run(&["try", "--shell", "git push --force"]);
    let shown = said(&output);
    for words in [
        "PreToolUse .claude/settings.json:9",
        r#""tool_input":{"command":"git push --force"}"#,
        "stderr: you would lose work",
        "exit: 2",
        "time: ",
        "result: `git push --force` is denied: you would lose work",
    ] {
        assert!(shown.contains(words), "{words}\n{shown}");
    }
    assert!(output.status.success() && !shown.contains("copilot"), "{shown}");
}

#[test]
fn a_crash_and_a_bad_action_have_their_exit_codes() {
    let project = Project::new("echo '::error::x'; exit 1", "");
    for (arguments, code, words) in [
        (&["--shell=ls"][..], 1, "| stdout: ::error::x"),
        (&["--shell=ls", "--old=a"], 2, "error: `old` goes with `edit`"),
        (&["--mcp=a/b", "--input=[]"], 2, "`--input` must be a JSON object"),
        (&["--shell=ls", "--read=a"], 2, "cannot be used with"),
        (&["--read=a", "--setup=false"], 3, "`setup` failed"),
    ] {
        let output = project.run(&[&["try", "--engine=claude-code"], arguments].concat());
        assert!(said(&output).contains(words), "{}", said(&output));
        assert_eq!(output.status.code(), Some(code), "{arguments:?}");
    }
}

#[test]
fn a_pass_shows_its_hooks_only_under_verbose() {
    let project = Project::new(GUARD, DENY);
    let stdout = |words: &[&str]| String::from_utf8(project.run(words).stdout).unwrap();
    let words = "stderr: you would lose work";
    assert!(stdout(&["test", "-v"]).contains(words) && !stdout(&["test"]).contains(words));
    assert!(stdout(&["test", "-v", "--format=json"]).starts_with('{'));
}
