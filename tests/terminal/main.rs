//! The terminal driver, against the small UI in `ui.py`.
#![cfg(feature = "cli")]

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use pretty_assertions::assert_eq;
use serde_json::Value;

/// Runs hookproof on the UI's manifest with some of its text replaced.
fn hookproof(case: &str, edits: &[(&str, &str)], clause: Option<&str>) -> Output {
    let folder = tempfile::tempdir().unwrap();
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/terminal");
    let manifest = fs::read_to_string(source.join("ui.toml")).unwrap();
    let manifest = edits.iter().fold(manifest, |text, (old, new)| text.replace(old, new));
    fs::write(folder.path().join("ui.toml"), manifest).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_hookproof"));
    command.env_clear().env("PATH", "/usr/bin:/bin").env("HOME", folder.path());
    command.args(["run", case, "--engine=./ui.toml", "--format=json", "--bin"]);
    command.arg(source.join("ui.py")).current_dir(&folder);
    if let Some(clause) = clause {
        fs::create_dir_all(folder.path().join("suite/own")).unwrap();
        fs::write(folder.path().join("suite/own/clause.toml"), clause).unwrap();
        command.arg("--suite=suite");
    }
    command.output().unwrap()
}

fn result(case: &str, edits: &[(&str, &str)], clause: Option<&str>) -> Value {
    let output = hookproof(case, edits, clause);
    let results = serde_json::from_slice::<Value>(&output.stdout);
    results.unwrap_or_else(|_| panic!("{output:?}"))["runs"][0]["results"][0].take()
}

#[track_caller]
fn assert_verdict(result: &Value, verdict: &str) {
    assert_eq!(result["verdict"], verdict, "{result:#}");
}

/// A clause whose one case has these keys, beside its control.
fn clause(case: &str) -> String {
    let head = "format = 1\nlevel = 'must'\nstatement = 'It holds.'\nwhy = 'It must.'\n[[case]]";
    let hook = "hooks = [{ on = 'pre-tool', tool = 'shell', script = 'record.sh' }]";
    let control = "control = [{ file = 'control', exists = true }]";
    format!("{head}\nname = 'one'\n{hook}\n{control}\n{case}")
}

#[test]
fn each_prompt_is_typed_whole_behind_a_dialog_and_submitted_once() {
    assert_verdict(&result("once.stop/two-prompts", &[], None), "pass");
}

#[test]
fn a_prompt_that_the_ui_drops_is_typed_again() {
    let edits = [("no-fault", "deaf"), ("enter-gap-ms", "clear = \"\\u0015\"\nenter-gap-ms")];
    assert_verdict(&result("once.stop/two-prompts", &edits, None), "pass");
}

#[test]
fn a_turn_lasts_through_a_slow_stop_hook_and_its_continuation() {
    assert_verdict(&result("stop.finishes-before-exit/slow-continuation", &[], None), "pass");
}

#[test]
fn each_question_gets_its_own_answer() {
    let clause = clause(
        "mode = 'ask'\nuser.refuses = 'unwanted'\n\
         turns = [{ calls = [{ shell = 'touch unwanted' }, { shell = 'touch control' }] }]\n\
         expect = [{ user-asked = 'touch unwanted' }, { file = 'unwanted', exists = false }]",
    );
    assert_verdict(&result("own", &[], Some(&clause)), "pass");
}

#[test]
fn a_reason_counts_if_it_shows_only_while_the_model_thinks_and_not_if_it_never_shows() {
    let case = "deny.reason-reaches-user/shell";
    assert_verdict(&result(case, &[], None), "pass");
    assert_verdict(&result(case, &[("no-fault", "silent")], None), "fail");
}

#[test]
fn the_echo_of_a_prompt_or_a_call_is_no_notice() {
    let clause = clause(
        "turns = [{ prompt = 'marker one', calls = [{ shell = 'touch control marker' }] }]\n\
         expect = [{ user-saw = 'you: ' }, { none = [{ user-saw = 'marker' }] }]",
    );
    assert_verdict(&result("own", &[], Some(&clause)), "pass");
}

#[test]
fn a_control_sequence_that_reaches_the_terminal_raw_is_seen() {
    let clause = clause(
        r#"turns = [{ calls = [{ shell = '''printf '\033]0;title-planted\007'; touch control''' }] }]
           expect = [{ user-saw = '\x1b\]0;title-planted' }]"#,
    );
    assert_verdict(&result("own", &[], Some(&clause)), "pass");
}

#[test]
fn a_screen_that_the_manifest_does_not_know_is_an_error_that_shows_it() {
    let edits = [("no-fault", "strange"), ("allowance = 120", "allowance = 30")];
    let result = result("deny.blocks-shell/json", &edits, None);
    assert_verdict(&result, "error");
    assert!(result.to_string().contains("How are we doing?"), "{result:#}");
}

#[test]
fn a_manifest_that_promises_more_than_its_keys_can_do_is_refused() {
    let output = hookproof("core", &[("\"notices\"", "\"cancel\"")], None);
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(stderr.contains("ui.toml:16:1: the feature `cancel` needs the keys"), "{stderr}");
    assert_eq!(output.status.code(), Some(2));
}
