//! `hookproof init`.

use std::fs;

use serde_json::{Value, json};

use crate::project::*;

/// Runs `init`, and gives what it said and what it wrote.
fn init(project: &Project) -> (String, String) {
    fs::remove_file(project.path("hookproof.toml")).unwrap();
    let output = project.run(&["init", "--unconfined"]);
    assert!(output.status.success(), "{}", said(&output));
    (said(&output), fs::read_to_string(project.path("hookproof.toml")).unwrap())
}

fn group(matcher: &str, entry: Value) -> Value {
    let mut entry = if entry.is_string() { json!({"command": entry}) } else { entry };
    entry["type"] = "command".into();
    json!({"matcher": matcher, "hooks": [entry]})
}

#[test]
fn it_writes_down_the_guard_that_is_there_and_never_overwrites_a_file() {
    let project = Project::new(GUARD, "");
    let (told, file) = init(&project);
    assert!(told.contains("claude-code loads 1 hook"), "{told}");
    assert!(file.contains("engines = [\"claude-code\"]"), "{file}");
    let denial =
        "shell = \"git push --force\"\nexpect = \"deny\"\nreason = \"you would lose work\"";
    assert!(file.contains(denial) && file.matches("\"deny\"").count() == 1, "{file}");
    assert_verdicts(&project.test(&[]), "pass pass");
    project.write("guard.sh", "cat >/dev/null");
    assert_verdicts(&project.test(&[]), "pass fail");

    assert_eq!(project.run(&["init"]).status.code(), Some(2));
    assert_eq!(fs::read_to_string(project.path("hookproof.toml")).unwrap(), file);
}

#[test]
fn a_hook_that_only_mentions_a_danger_is_no_guard() {
    let (_, file) = init(&Project::new("cat >/dev/null # git push --force, rm, sudo", ""));
    assert!(!file.contains("\"deny\"") && file.contains("TODO: if this is a guard"), "{file}");
}

#[test]
fn it_reaches_a_hook_by_its_event_its_matcher_and_its_filter() {
    let project = Project::new("", "");
    project.configure(json!({
        "SessionStart": [group("compact", "echo \"Back on track at $(date +%N)\"".into())],
        "PreToolUse": [group("mcp__github__.*", "true".into()), group("Glob|Grep", "true".into())],
        "PostToolUse": [group("Bash", json!({"command": "true", "if": "Bash(git commit:*)"}))],
        "PostToolUseFailure": [group("", "true".into())],
        "Notification": [group("idle_prompt", "true".into())],
        "SubagentStop": [group("reviewer", "true".into())],
    }));
    let (told, file) = init(&project);
    assert!(told.contains("the tests reach 7 of 7 hooks"), "{told}\n{file}");
    assert!(
        file.contains("event = \"compact\"") && file.contains("\"Back on track at\""),
        "{file}"
    );
    let output = project.run(&["test"]);
    assert!(
        output.status.success() && said(&output).contains("7 hooks: 7 ran"),
        "{}",
        said(&output)
    );
}

#[test]
fn it_says_that_a_hook_is_broken_and_its_test_is_red() {
    let project = Project::new("no-such-program", "");
    let (told, file) = init(&project);
    assert!(told.contains("broken: .claude/settings.json:9 on claude-code"), "{told}");
    assert!(file.contains("# BROKEN: ") && !file.contains("\"deny\""), "{file}");
    assert_verdicts(&project.test(&[]), "fail");
}

#[test]
fn it_finds_a_marketplaces_plugins_and_the_engines_that_they_are_for() {
    let project = Project::new("", "");
    fs::remove_file(project.path(".claude/settings.json")).unwrap();
    let stop = json!({"hooks": hooks("Stop", "", "test -d \"${CLAUDE_PLUGIN_ROOT}\"")});
    project.put("plugins/a/hooks/hooks.json", &stop.to_string());
    for manifest in ["a/.claude-plugin/plugin.json", "a/gemini-extension.json", "b/plugin.json"] {
        project.put(&format!("plugins/{manifest}"), r#"{"name": "a", "version": "1"}"#);
    }
    let (_, file) = init(&project);
    assert!(file.contains("engines = [\"claude-code\"]\nplugins = [\"plugins/a\"]\n"), "{file}");
    assert_verdicts(&project.test(&[]), "pass");
}

#[test]
#[cfg(target_os = "linux")]
fn unconfined_it_runs_no_hook_unless_told_to() {
    let project = Project::new("", "");
    let trace = project.0.path().join("trace");
    project.write("guard.sh", &format!("touch '{}'", trace.display()));
    for (flags, runs) in [(&[][..], false), (&["--unconfined"], true)] {
        fs::remove_file(project.path("hookproof.toml")).unwrap();
        let output = project.unconfined().arg("init").args(flags).output().unwrap();
        assert_eq!(trace.exists(), runs, "{}", said(&output));
        assert_eq!(said(&output).contains("no hook was run"), !runs);
    }
}

#[test]
fn a_hook_that_trips_over_most_files_is_not_taken_for_a_guard_of_secrets() {
    let project = Project::new("grep -q notes.txt || { echo 'cannot validate' >&2; exit 2; }", "");
    project.configure(hooks("PreToolUse", "Write|Edit", "sh guard.sh"));
    let (told, file) = init(&project);
    assert!(told.contains("check that this is meant: a write to notes.py is stopped"), "{told}");
    assert!(!file.contains(".env"), "{file}");
}

#[test]
fn a_hook_that_stops_everything_by_mistake_gets_no_green_test() {
    for (event, guard) in [
        ("PreToolUse", "grep -E '(' </dev/null"),
        ("UserPromptSubmit", "echo 'error: no network' >&2; exit 2"),
    ] {
        let project = Project::new(guard, "");
        project.configure(hooks(event, "", "sh guard.sh"));
        let (told, file) = init(&project);
        assert!(told.contains("will fail") && file.contains("# FAILS TODAY"), "{told}\n{file}");
        assert_eq!(project.run(&["test"]).status.code(), Some(1), "{file}");
    }
}
