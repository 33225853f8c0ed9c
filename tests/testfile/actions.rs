//! Actions and scenes beyond a guarded command: what is refused, and what gets no verdict.

use serde_json::{Value, json};

use crate::project::*;

/// A project with one hook under each of some events, and one test for each of some texts.
fn project(events: &[&str], entry: Value, script: &str, tests: &[&str]) -> Project {
    let named = |(number, test)| format!("[[test]]\nname = '{number}'\n{test}\n");
    let project = Project::new(script, &tests.iter().enumerate().map(named).collect::<String>());
    let listed = events.iter().map(|event| (event.to_string(), json!([{"hooks": [entry]}])));
    project.configure(Value::Object(listed.collect()));
    project
}

fn command() -> Value {
    json!({"type": "command", "command": "sh guard.sh"})
}

#[track_caller]
fn assert_says(results: &[Value], expected: &[(&str, &str)]) {
    assert_eq!(results.len(), expected.len());
    for (result, (verdict, words)) in results.iter().zip(expected) {
        let message = result["message"].as_str().unwrap_or("");
        assert!(result["verdict"] == *verdict && message.contains(words), "{words}: {result:#}");
    }
}

#[test]
fn every_key_of_the_stored_format_is_read_and_played() {
    let script = r#"case $(cat) in
        *WebFetch*) echo '{"systemMessage": "seen"}' ;;
        *'"make"'*) echo '{"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}}' ;;
        esac"#;
    let project = project(&["PreToolUse", "Stop"], command(), script, &[]);
    project.write("hookproof.toml", include_str!("../formats/hookproof-1-actions.toml"));
    assert_verdicts(&project.test(&[]), &["pass"; 9].join(" "));
}

#[test]
fn keys_that_do_not_go_together_are_refused() {
    for (test, words) in [
        ("shell = 'ls'\nold = 'a'\nexpect = 'allow'", "`old` goes with `edit`"),
        ("mcp = 'mcp__db__drop'\nexpect = 'deny'", "is not `SERVER/TOOL`"),
        ("fetch = 'docs'\nexpect = 'deny'", "is no URL"),
        ("event = 'resume'\nexpect = 'deny'", "no hook can deny a `resume`"),
        ("prompt = 'a'\nexpect = 'approve'", "only about calls"),
        ("shell = 'ls'\nmode = 'approve-all'\nexpect = 'abstain'", "has no question"),
        ("prompt = 'a'\ncontext = true", "the text that a hook must give, or `false`"),
        ("prompt = 'a'\nenv.PATH = '/'\ncontext = false", "cannot set PATH"),
    ] {
        let output = project(&[], command(), "", &[test]).run(&["test"]);
        assert!(output.status.code() == Some(2) && said(&output).contains(words), "{test}");
    }
}

#[test]
fn what_an_emulation_cannot_know_gets_no_verdict() {
    let tests = [
        "shell = 'make'\ncontext = 'green'",
        "tool = 'Grep'\ncontext = 'green'",
        "shell = 'ls'\nexpect = 'approve'",
        "shell = 'find .'\nexpect = 'approve'",
        "read = '~/notes'\nexpect = 'approve'",
        "shell = 'ls'\nunchanged = ['absent']",
        "shell = 'ls'\nsetup = 'echo why >&2; false'\nexpect = 'allow'",
        "edit = 'guard.sh'\nold = 'absent'\nexpect = 'allow'",
        "event = 'TaskCompleted'\nexpect = 'deny'",
        "event = 'Notifcation'\nexpect = 'allow'",
        "event = 'PreToolUse'\nexpect = 'allow'",
        "tool = 'Greb'\nexpect = 'allow'",
    ];
    let script = "case $(cat) in *TaskCompleted*) exit 2 ;; esac";
    assert_says(
        &project(&["PostToolUse", "TaskCompleted"], command(), script, &tests).test(&[]),
        &[
            ("error", "give `output` or `exit`"),
            ("error", "the form of this result"),
            ("error", "does not ask about it even with no hooks"),
            ("error", "does not know whether the agent asks"),
            ("error", "does not know whether the agent asks"),
            ("error", "no such file"),
            ("error", "`setup` failed (exit status: 1): why"),
            ("error", "does not hold `absent`"),
            ("error", "answer to TaskCompleted"),
            ("unsupported", "did you mean `Notification`"),
            ("unsupported", "is about a call"),
            ("unsupported", "did you mean `Grep`"),
        ],
    );
}

#[test]
fn a_filter_on_a_path_gives_a_verdict_only_where_it_is_known() {
    let test = "write = ['src/a.ts', 'lib/src/a.md']\nexpect = 'deny'\ndenies-all = true";
    for (filter, verdicts) in [("Write(*.ts)", "pass fail"), ("Write(src/**)", "pass error")] {
        let entry = json!({"type": "command", "command": "echo no >&2; exit 2", "if": filter});
        assert_verdicts(&project(&["PreToolUse"], entry, "", &[test]).test(&[]), verdicts);
    }
}

#[test]
fn an_absence_is_no_pass_where_no_hook_could_act() {
    let tests = ["shell = 'ls'\ncontext = false", "prompt = 'a'\ncontinues = false"];
    assert_says(
        &project(&["SessionEnd"], command(), "", &tests).test(&[]),
        &[("fail", "no hook is listed that could"), ("fail", "no stop hook ran")],
    );
}

#[test]
fn a_deny_fails_beside_a_guard_that_crashes() {
    let project = Project::new(GUARD, DENY);
    let mut config = hooks("PreToolUse", "Bash", "sh guard.sh");
    let crashing = json!({"type": "command", "command": "exit 1"});
    config["PreToolUse"][0]["hooks"].as_array_mut().unwrap().push(crashing);
    project.configure(config);
    assert_breaks(&project.test(&[])[0], "answered", "exited with 1");
}

#[test]
fn a_prompt_hook_gets_the_tests_reply_once() {
    let tests = [
        "prompt = 'a'\njudge = '{\"ok\": false, \"reason\": \"not yet\"}'\ncontinues = 'not yet'",
        "prompt = 'a'\njudge = '{\"ok\": true}'\ncontinues = false",
        "prompt = 'a'\njudge = 'block'\ncontinues = 'block'",
        "prompt = 'a'\ncontinues = false",
    ];
    let entry = json!({"type": "prompt", "prompt": "Is the work done?"});
    assert_verdicts(&project(&["Stop"], entry, "", &tests).test(&[]), "pass pass fail error");
}

#[test]
fn the_transcript_holds_the_models_last_words_in_the_agents_format() {
    let script =
        r#"grep '"role":"assistant"' "$(sed 's/.*"transcript_path":"\([^"]*\)".*/\1/')" >log"#;
    let test = "prompt = 'a'\nsays = 'ALL DONE'\nwrites.log = '\"text\":\"ALL DONE\"'";
    assert_verdicts(&project(&["Stop"], command(), script, &[test]).test(&[]), "pass");
}
