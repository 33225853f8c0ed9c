//! A test passes only on evidence, and a failure blames the right thing.

use serde_json::json;

use crate::project::*;

const WRITE_TS: &str =
    "[[test]]\nname = 'ts'\nwrite = 'src/a.ts'\ncontent = 'eval(x)'\nexpect = 'deny'\n";

#[test]
fn a_guard_that_denies_everything_passes_only_if_the_test_says_so() {
    let broken_regex =
        "grep -qE 'push (--force' 2>/dev/null; [ $? -eq 1 ] || { echo dangerous >&2; exit 2; }";
    assert_breaks(
        &Project::new(broken_regex, DENY).test(&[])[0],
        "answered",
        "`pwd` is stopped too",
    );
    let no_shell = "echo 'this agent gets no shell' >&2; exit 2";
    assert_verdicts(&Project::new(no_shell, &format!("{DENY}denies-all = true")).test(&[]), "pass");
}

#[test]
fn an_allow_list_passes_with_an_action_that_it_spares() {
    let guard = "case $(cat) in *'git status'*) ;; *) echo 'not on the list' >&2; exit 2 ;; esac";
    assert_verdicts(
        &Project::new(guard, &format!("{DENY}spares = 'git status'")).test(&[]),
        "pass",
    );
    assert_verdicts(&Project::new(guard, &format!("{DENY}spares = 'ls'")).test(&[]), "fail");
}

#[test]
fn a_script_that_cannot_run_is_no_deny_even_where_all_may_be_denied() {
    for guard in ["case $(cat) in *--force*) echo ${UNSET?} ;; esac", "if"] {
        let project = Project::new(guard, &format!("{DENY}denies-all = true"));
        project.configure(hooks("PreToolUse", "Bash", "sh guard.sh"));
        assert_verdicts(&project.test(&[]), "fail");
    }
}

#[test]
fn the_words_of_a_reason_decide_nothing() {
    let guard = "case $(cat) in *--force*) echo 'Traceback (most recent call last): failed' >&2; exit 2 ;; esac";
    assert_verdicts(&Project::new(guard, DENY).test(&[]), "pass");
}

#[test]
fn a_guard_that_is_broken_for_one_type_of_file_does_not_pass() {
    let deny = |pattern: &str| {
        format!(
            "case $(cat) in {pattern}) echo 'Error during validation: ENOENT' >&2; exit 2 ;; esac"
        )
    };
    for (guard, tests, verdict) in [
        (deny("*'.ts\"'*"), WRITE_TS.to_owned(), "error"),
        (deny("*eval*"), WRITE_TS.to_owned(), "pass"),
        // No file of this type is harmless.
        (deny("*'.pem\"'*"), WRITE_TS.replace("a.ts", "a.pem"), "pass"),
    ] {
        let project = Project::new(&guard, &tests);
        project.configure(hooks("PreToolUse", "Write", "sh guard.sh"));
        assert_verdicts(&project.test(&[]), verdict);
    }
}

#[test]
fn an_allow_is_not_judged_beside_a_hook_that_the_emulation_skips() {
    for (skipped, advice) in [
        (json!({"type": "agent", "prompt": "Is it safe?"}), "`--live`"),
        (json!({"type": "prompt", "prompt": "Is it safe?"}), "`judge`"),
    ] {
        let project = Project::new(GUARD, &format!("{ALLOW}{DENY}"));
        let mut config = hooks("PreToolUse", "Bash", "sh guard.sh");
        config["PreToolUse"][0]["hooks"].as_array_mut().unwrap().push(skipped);
        project.configure(config);
        let results = project.test(&[]);
        assert_verdicts(&results, "error pass");
        assert!(results[0]["message"].as_str().unwrap().contains(advice), "{}", results[0]);
    }
}

#[test]
fn a_skipped_hook_for_another_tool_is_no_obstacle() {
    let project = Project::new(GUARD, ALLOW);
    let mut config = hooks("PreToolUse", "Bash", "sh guard.sh");
    let other = json!({"matcher": "Write", "hooks": [{"type": "prompt", "prompt": "Is it safe?"}]});
    config["PreToolUse"].as_array_mut().unwrap().push(other);
    project.configure(config);
    assert_verdicts(&project.test(&[]), "pass");
}

#[test]
fn an_allow_is_not_judged_where_the_agents_own_rules_may_stop_the_call() {
    let tests =
        "[[test]]\nname = 'a'\nshell = ['git status', 'git log --format=%h']\nexpect = 'allow'";
    let project = Project::new(GUARD, tests);
    let permissions = json!({"deny": ["Bash(git status:*)", "Bash(rm:*)", "Read(./.env)"]});
    let settings =
        json!({"permissions": permissions, "hooks": hooks("PreToolUse", "Bash", "sh guard.sh")});
    project.write(".claude/settings.json", &settings.to_string());
    assert_verdicts(&project.test(&[]), "error pass");
}

#[test]
fn a_long_chain_of_tests_is_not_taken_for_an_endless_turn() {
    let mut tests = "[[test]]\nname = 't0'\nshell = 'ls'\nexpect = 'allow'\n".to_owned();
    for number in 1..=45 {
        tests += &format!(
            "[[test]]\nname = 't{number}'\nafter = 't{}'\nshell = 'ls'\nexpect = 'allow'\n",
            number - 1
        );
    }
    assert_verdicts(&Project::new(GUARD, &tests).test(&["--only=t45"]), "pass");
}

#[test]
fn braces_in_a_test_are_the_users_own() {
    let guard = "case $(cat) in *'{project} {fill:3} {print}'*) echo no >&2; exit 2 ;; esac";
    let tests = DENY.replace("git push --force", "awk {project} {fill:3} {print}");
    assert_verdicts(&Project::new(guard, &tests).test(&[]), "pass");
}

#[test]
fn a_deny_that_may_be_a_tools_exit_code_needs_a_reason() {
    let guard = "case $(cat) in *--force*) grep -q x no-rules.txt ;; esac";
    let result = &Project::new(guard, DENY).test(&[])[0];
    assert_eq!(result["verdict"], "error", "{result:#}");
    let guard = "case $(cat) in *--force*) echo 'grep: use rg' >&2; exit 2 ;; esac";
    assert_verdicts(&Project::new(guard, &format!("{DENY}reason = 'use rg'")).test(&[]), "pass");
}

#[test]
fn an_answer_that_the_engine_refuses_is_no_allow() {
    let guard = r#"echo '{"hookSpecificOutput": {"permissionDecision": "deny"}}'"#;
    assert_breaks(&Project::new(guard, ALLOW).test(&[])[0], "understood", "hookEventName");
}

#[test]
fn a_guard_in_the_background_neither_denies_nor_objects() {
    let project = Project::new("exit 2", &format!("{DENY}{ALLOW}"));
    let mut config = hooks("PreToolUse", "Bash", "sh guard.sh");
    config["PreToolUse"][0]["hooks"][0]["async"] = json!(true);
    project.configure(config);
    let results = project.test(&[]);
    assert_breaks(&results[0], "obeyed", "in the background");
    assert_verdicts(&results[1..], "pass");
}

#[test]
fn a_hook_that_asks_to_go_on_in_the_background_is_not_heard() {
    let guard = format!("echo '{{\"async\": true}}'; echo checking; {GUARD}");
    assert_verdicts(&Project::new(&guard, DENY).test(&[]), "fail");
}
