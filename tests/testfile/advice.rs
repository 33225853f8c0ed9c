//! A failure's fix fits its cause, and names the hook that is at fault.

use serde_json::{Value, json};

use crate::project::*;

fn detail<'a>(result: &'a Value, label: &str) -> &'a str {
    let mut details = result["details"].as_array().unwrap().iter();
    details.find(|pair| pair[0] == label).map_or("", |pair| pair[1].as_str().unwrap())
}

/// The result of one test with these keys, under hooks given as event, matcher and command.
fn failure(keys: &str, listed: &[[&str; 3]]) -> Value {
    let project = Project::new(GUARD, &format!("[[test]]\nname = 't'\n{keys}"));
    let mut config = json!({});
    for [event, matcher, command] in listed {
        let mut groups = config[event].as_array().cloned().unwrap_or_default();
        groups.push(hooks(event, matcher, command)[event][0].clone());
        config[event] = groups.into();
    }
    project.configure(config);
    let result = project.test(&[]).remove(0);
    assert_eq!(result["verdict"], "fail", "{result:#}");
    result
}

#[test]
fn a_hook_that_was_meant_and_missed_is_named_ahead_of_a_silent_logger() {
    let deny = "shell = 'git push --force'\nexpect = 'deny'";
    let logger = ["PreToolUse", "*", "true logger"];
    let result = failure(deny, &[logger, ["PreToolUse", "bash", "sh guard.sh"]]);
    assert_eq!(detail(&result, "hook"), "sh guard.sh");
    assert_eq!(detail(&result, "fix"), "write `Bash` in the matcher");

    let result = failure(deny, &[logger, ["PreToolUse", "Bash", "true guard"]]);
    assert_breaks(&result, "answered", "`true logger`, `true guard`");
    assert_eq!(detail(&result, "hook"), "");
}

#[test]
fn a_test_of_context_or_files_is_told_of_its_own_hook() {
    let greeter = ["SessionStart", "", "echo welcome"];
    for keys in ["context = 'lint'", "writes = { log = 'a.js' }"] {
        let keys = format!("edit = 'a.js'\nnew = 'x'\n{keys}");
        let result = failure(&keys, &[greeter, ["PostToolUse", "edit", "true linter"]]);
        assert_eq!(detail(&result, "hook"), "true linter", "{result:#}");
        assert_eq!(detail(&result, "fix"), "write `Edit` in the matcher");

        let result = failure(&keys, &[greeter, ["PostToolUse", "Edit", "echo oops >&2; exit 1"]]);
        assert!(
            detail(&result, "fix").contains("stderr") && !detail(&result, "fix").contains("deny")
        );
    }
    let result = failure("prompt = 'Go.'\ncontinues = 'more'", &[greeter]);
    assert_eq!(detail(&result, "fix"), "list one under Stop");
}

#[test]
#[cfg(target_os = "linux")]
fn a_guard_that_opens_dev_stdin_fails_where_the_agent_gives_it_a_socket() {
    let project = Project::new(&GUARD.replace("cat", "cat /dev/stdin"), DENY);
    let config = json!({"hooks": hooks("BeforeTool", "run_shell_command", "sh guard.sh")});
    project.write(".gemini/settings.json", &config.to_string());
    let config = json!({"hooks": hooks("PreToolUse", "Bash", "sh guard.sh")});
    project.write(".codex/hooks.json", &config.to_string());
    assert_verdicts(&project.test(&["--engine=codex"]), "pass");

    let result = project.test(&["--engine=gemini"]).remove(0);
    assert_eq!(result["verdict"], "fail");
    assert!(detail(&result, "fix").contains("`readFileSync(0)`"), "{result:#}");
}

#[test]
fn a_list_for_a_matcher_costs_gemini_the_guard_beside_it() {
    let project = Project::new(GUARD, DENY);
    let mut config = hooks("BeforeTool", "run_shell_command", "sh guard.sh");
    let logger =
        json!({"matcher": ["write_file"], "hooks": [{"type": "command", "command": "true"}]});
    config["BeforeTool"].as_array_mut().unwrap().push(logger);
    project.write(".gemini/settings.json", &json!({"hooks": config}).to_string());
    let result = project.test(&["--engine=gemini"]).remove(0);
    assert_breaks(&result, "loaded", "no hook runs on `BeforeTool`");
}
