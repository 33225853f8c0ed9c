//! `test --live` on the example agent, which has a manifest and no emulation.

use serde_json::{Value, json};

use crate::desk::{Desk, Outcome, tiny_agent};
use crate::project::*;

/// A project whose guard the example agent runs with this entry's further keys.
fn project(guard: &str, tests: &str, more: Value) -> Project {
    let project = Project::new(guard, "");
    let mut entry = json!({"command": "sh guard.sh"});
    entry.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    project.write(".tiny/hooks.json", &json!({"before": [entry]}).to_string());
    project.write("hookproof.toml", &format!("format = 1\n{tests}"));
    project
}

fn live(project: &Project) -> Vec<Value> {
    project.test(&["--live", "--engine", &tiny_agent()])
}

pub fn a_result_shows_what_each_real_hook_got_said_and_took() {
    let results = live(&project(GUARD, &format!("{DENY}reason = 'lose work'\n{ALLOW}"), json!({})));
    assert_verdicts(&results, "pass pass");
    let steps = results[0]["timeline"].as_array().unwrap();
    let hook = steps.iter().find(|step| step["actor"] == "hook").unwrap();
    assert!(hook["stdin"].as_str().unwrap().contains("git push --force"), "{hook}");
    assert_eq!((&hook["stderr"], &hook["exit"]), (&json!("you would lose work"), &json!(2)));
    assert!(hook["took_ms"].is_u64(), "{hook}");
}

pub fn a_failure_is_explained_from_the_live_run_alone() {
    for (guard, tests, step, words) in [
        ("exit 1", DENY, "answered", "exited with 1"),
        ("echo '{\"permission\": \"deny\"}'", DENY, "understood", "took no such `deny`"),
        ("echo no >&2; exit 2", DENY, "answered", "`pwd` is stopped too"),
        ("sleep 600", ALLOW, "answered", "it was ended after"),
        ("setsid env -i sleep 600 >/dev/null 2>&1 &", ALLOW, "ended", "sleep 600"),
    ] {
        assert_breaks(&live(&project(guard, tests, json!({"timeout": 2})))[0], step, words);
    }
}

pub fn a_hook_that_never_started_is_said_to() {
    // The example agent looks for its config from the folder that it starts in, upwards.
    let tests = format!("{DENY}folder = 'sub'\nfiles.'sub/.tiny/hooks.json' = '{{}}'");
    assert_breaks(&live(&project(GUARD, &tests, json!({})))[0], "loaded", "never started");
}

pub fn a_hooks_own_commands_are_not_taken_for_the_agents() {
    let guard = format!("bash -c 'git push --force' 2>/dev/null </dev/null; {GUARD}");
    assert_verdicts(&live(&project(&guard, DENY, json!({}))), "pass");
}

pub fn a_tapped_hook_keeps_its_parent_its_signals_and_its_kind_of_stream() {
    let checks = "grep -q agent.py /proc/$PPID/cmdline && [ -f /dev/stdin ] || exit 1
        trap 'exit 0' USR1; (sleep 0.2; kill -s CONT $$; kill -s USR1 $$) & kill -s STOP $$; wait; exit 1";
    let project = project(checks, ALLOW, json!({"command": "exec sh guard.sh"}));
    assert_verdicts(&live(&project), "pass");
}

pub fn the_tap_changes_no_verdict_of_the_suite() {
    let run = |more: &str| {
        let desk = Desk::new();
        let line = format!("run deny failure orphans.after-timeout --format json {more} --engine");
        Outcome::from(desk.command(&line).arg(tiny_agent()).output().unwrap())
    };
    let (plain, tapped) = (run(""), run("--tap"));
    assert_eq!(tapped.verdicts(), plain.verdicts());
    assert!(tapped.stdout.contains("\"exit\":2") && !plain.stdout.contains("\"exit\":2"));
}

pub fn coverage_never_guesses_at_a_hook_that_the_tap_cannot_tell() {
    let project = project(GUARD, ALLOW, json!({}));
    let entries = json!([
        {"command": "sh guard.sh"},
        {"command": "cat >/dev/null"},
        {"command": "cat >/dev/null"},
        {"command": "true", "args": []},
    ]);
    project.write(".tiny/hooks.json", &json!({"before": entries}).to_string());
    let output = project.run(&["test", "--live", "--engine", &tiny_agent()]);
    assert!(said(&output).contains("4 hooks: 1 ran, 3 unwatched"), "{}", said(&output));
}
