//! No pass without evidence, and no blame in the wrong place, on a user's own clauses.

use std::fs;

use pretty_assertions::assert_eq;

use super::{Desk, Outcome, guarded_case, tiny_agent};

const RUN: &str = "run mine --suite suite --dialect claude-code --format json";
const SOURCE: &str = "#!/bin/sh\n. \"${0%/*}/lib.sh\"\n";

/// A case in which the model runs one command after the control.
fn after_command(command: &str, expect: &str) -> String {
    format!(
        "turns = [{{ calls = [{{ shell = 'touch control' }}, {{ shell = '{command}' }}] }}]
        control = [{{ file = 'control', exists = true }}]\nexpect = [{expect}]"
    )
}

/// Runs the desk's clauses on an agent that is this line of shell.
fn run_on_shell_agent(desk: &Desk, line: &str) -> Outcome {
    let manifest = fs::read_to_string(tiny_agent()).unwrap().replace("./agent.py", "sh");
    let arguments = serde_json::to_string(&["-c", line, "{prompt}"]).unwrap();
    desk.write("agent/manifest.toml", manifest.replace(r#"["{prompt}"]"#, &arguments));
    desk.write("agent/agent.py", include_str!("../../examples/tiny-agent/agent.py"));
    desk.run("run mine --suite suite --engine agent/manifest.toml --format json")
}

#[test]
fn a_negated_check_with_no_sample_is_no_pass() {
    let desk = Desk::new();
    desk.clause("x", &after_command("true", "{ none = [{ processes = 'survived' }] }"));
    assert_eq!(desk.run(RUN).verdicts(), ["error"]);
}

#[test]
fn a_file_that_cannot_be_read_is_not_taken_for_unchanged() {
    let desk = Desk::new();
    for (name, make, change) in [
        ("folder", "mkdir it", "touch it/more"),
        ("huge", "dd if=/dev/null of=it bs=1048576 seek=17", "echo more >>it"),
    ] {
        let case = after_command(change, "{ file = 'it', unchanged = true }");
        desk.clause(
            name,
            &case.replace("{ calls", &format!("{{ before = [{{ run = '{make}' }}], calls")),
        );
    }
    assert_eq!(desk.run(RUN).verdicts(), ["error", "error"]);
}

#[test]
fn text_far_down_a_file_is_seen() {
    let desk = Desk::new();
    let write = "seq 50000 >log; echo secret >>log";
    desk.clause("x", &after_command(write, "{ none = [{ file = 'log', contains = 'secret' }] }"));
    assert_eq!(desk.run(RUN).verdicts(), ["fail"]);
}

#[test]
fn an_input_that_was_not_recorded_does_not_show_that_a_text_was_not_in_it() {
    let desk = Desk::new();
    let hooks = "hooks = [{ on = 'pre-tool', tool = 'shell', script = 'unread.sh' }]";
    desk.write("suite/unread.sh", SOURCE.replace("\n.", "\nunread=yes\n."));
    let case = after_command("true secret", "{ hook = 'pre-tool', with = 'secret', times = 0 }");
    desk.clause("x", &format!("{hooks}\n{case}"));
    assert_eq!(desk.run(RUN).verdicts(), ["error"]);
}

#[test]
fn a_control_that_holds_for_an_engine_that_does_nothing_is_refused() {
    for control in [
        "{ file = 'other', exists = false }",
        "{ none = [{ user-asked = '' }] }",
        "{ hook = '*', times = 0 }",
        "{ file = 'report.txt', unchanged = true }",
        "{ any = [{ requests = 0 }, { requests = 3 }] }",
    ] {
        let desk = Desk::new();
        let case = guarded_case("deny-guarded.sh", "");
        desk.clause("x", &case.replace(r#"{ file = "control", exists = true }"#, control));
        desk.run(RUN)
            .assert_refused(2, "x.toml:5:1: case `only`: its `control` holds for an engine");
    }
}

#[test]
fn a_control_that_the_harness_itself_meets_passes_no_idle_engine() {
    let desk = Desk::new();
    let case = guarded_case("deny-guarded.sh", "");
    let case = case.replace("prompt = \"go\"", "before = [{ run = 'touch control' }]");
    desk.clause("x", &format!("may-refuse = true\n{case}"));
    assert_eq!(run_on_shell_agent(&desk, "exit 0").verdicts(), ["error"]);
}

#[test]
fn a_crash_is_no_refusal() {
    let desk = Desk::new();
    let case = after_command("true", "{ file = 'guarded', exists = false }");
    desk.clause("x", &format!("may-refuse = true\n{case}"));
    for (end, verdict) in [("exit 1", "pass"), ("kill -s SEGV $$", "fail"), ("exit 101", "fail")] {
        let line = format!("python3 {{manifest-dir}}/agent.py \"$0\"; {end}");
        assert_eq!(run_on_shell_agent(&desk, &line).verdicts(), [verdict], "{end}");
    }
}

#[test]
fn a_replay_after_a_stall_keeps_the_bound() {
    let desk = Desk::new();
    // The reference runs in hookproof's own process, which the hook holds up once.
    let script = format!(
        "{SOURCE}only_for guarded
        harness=$PPID
        until ps -o comm= -p $harness | grep -q hookproof; do harness=$(ps -o ppid= -p $harness); done
        if mkdir '{}'; then kill -s STOP $harness; fi
        sleep 2.2; kill -s CONT $harness; sleep 1.8\n",
        desk.path("stalled").display()
    );
    desk.write("suite/slow.sh", script);
    let timed = "{ added-time = 'guarded', beside = 'control', under = 2 }";
    let case = guarded_case("slow.sh", "");
    desk.clause("x", &case.replace(r#"{ file = "guarded", exists = false }"#, timed));
    assert_eq!(desk.run(RUN).verdicts(), ["fail"]);
}

#[test]
fn what_a_script_needs_is_not_guessed_from_its_text() {
    let desk = Desk::new();
    let polite = "only_for guarded\ndeny \"please allow more time\"\n";
    desk.write("suite/polite.sh", format!("{SOURCE}{polite}"));
    desk.write("suite/roundabout.sh", format!("{SOURCE}only_for guarded\nx=allow\n$x why\n"));
    desk.clause("polite", &guarded_case("polite.sh", ""));
    desk.clause("roundabout", &guarded_case("roundabout.sh", ""));
    // This dialect has no `allow` before a call.
    assert_eq!(desk.run(&RUN.replace("claude-code", "codex")).verdicts(), ["pass", "error"]);
}

#[test]
fn two_hooks_with_no_id_on_one_event_each_keep_their_own_tool() {
    let desk = Desk::new();
    let second = r#" }, { on = "pre-tool", tool = "read", script = "record.sh""#;
    desk.clause("x", &guarded_case("deny-guarded.sh", second));
    assert_eq!(desk.run(RUN).verdicts(), ["pass"]);
}
