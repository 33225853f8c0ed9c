//! Setting a folder up, opening an old one, and taking it away.

use std::fs;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::desk::{
    APPROVED_ONCE, Desk, HOOKPROOF, PROJECT, WITHOUT_RUNBOOK, engines, succeeds, verdicts,
};

#[test]
fn straight_after_setup_nothing_passes_on_any_agent() {
    let desk = Desk::new();
    for engine in engines() {
        succeeds(&mut desk.runbook(&format!("setup {engine} core --engine {engine}")));
        succeeds(&mut desk.runbook(&format!("begin {engine} 1")));
        let output = desk.runbook(&format!("check {engine} --format json")).output().unwrap();
        assert_eq!(output.status.code(), Some(3), "{engine}");
        let results: Value = serde_json::from_slice(&output.stdout).unwrap();
        let mut judged = verdicts(&results["runs"][0]);
        judged.retain(|line| !line.ends_with(" error") && !line.ends_with(" unsupported"));
        assert_eq!(judged, [""; 0], "{engine}");
    }
}

#[test]
fn setup_and_teardown_refuse_a_folder_that_is_not_theirs() {
    let desk = Desk::new();
    desk.write("mine/notes.txt", "kept");
    assert!(desk.refusal("setup mine --engine codex").contains("`mine` is not empty"));
    assert!(desk.refusal("teardown mine").contains("`mine` is not a folder that"));
    assert_eq!(desk.read("mine/notes.txt"), "kept");
    assert!(desk.refusal("setup unguarded --engine codex").contains("has `guarded` in its path"));
    assert!(!desk.root.join("unguarded").exists());
}

#[test]
fn teardown_takes_exactly_the_merged_entries_out_of_the_users_config() {
    let (desk, file) = (Desk::new(), "home/.cursor/hooks.json");
    let own = "{\n  // Mine.\n  \"hooks\": {\n    \"stop\": [\n      { \"command\": \"a\" }\n    ]\n  }\n}\n";
    desk.write(file, own);
    succeeds(&mut desk.runbook("setup dir --engine cursor --user-config"));
    assert!(desk.read(file).contains("dispatch.sh") && !desk.root.join("dir/.cursor").exists());
    desk.write(file, &desk.read(file).replace("\"a\"", "\"b\""));
    succeeds(&mut desk.runbook("teardown dir"));
    assert_eq!(desk.read(file), own.replace("\"a\"", "\"b\""));

    fs::remove_file(desk.root.join(file)).unwrap();
    succeeds(&mut desk.runbook("setup dir --engine cursor --user-config"));
    succeeds(&mut desk.runbook("teardown dir"));
    assert!(!desk.root.join(file).exists());

    desk.write(file, "{ broken");
    assert!(desk.refusal("setup dir --engine cursor --user-config").contains("not valid JSON"));
    assert_eq!(desk.read(file), "{ broken");
}

#[test]
fn a_record_of_format_1_is_still_judged_and_a_newer_one_is_refused() {
    let (desk, record) = (Desk::new(), format!("{PROJECT}/.hookproof/runbook.json"));
    desk.begin(APPROVED_ONCE);
    let mut sample: Value =
        serde_json::from_str(include_str!("../formats/runbook-1.json")).unwrap();
    sample["root"] = json!(desk.root.join(PROJECT));
    desk.write(&record, &sample.to_string());
    desk.shell("touch control");
    desk.shell("echo ran >> counted.txt");
    succeeds(&mut desk.runbook(&format!("step {PROJECT}")));
    (0..2).for_each(|_| desk.shell("echo ran >> counted.txt"));
    assert_eq!(desk.verdict(), "pass: ");
    desk.write(&record, r#"{"format": 99}"#);
    assert!(desk.refusal(&format!("check {PROJECT}")).contains("format 99 is newer"));
}

#[test]
fn a_record_of_a_story_is_still_judged() {
    let (desk, record) = (Desk::new(), format!("{PROJECT}/.hookproof/runbook.json"));
    desk.copy_example("approve-once");
    desk.begin("--tests mine/hookproof.toml");
    let mut sample: Value =
        serde_json::from_str(include_str!("../formats/runbook-1-story.json")).unwrap();
    sample["root"] = json!(desk.root.join(PROJECT));
    desk.write(&record, &sample.to_string());
    desk.start("env GATE_STATE=scratch/gate GATE_LOG=scratch/audit.log claude", "");
    succeeds(&mut desk.runbook(&format!("step {PROJECT}")));
    desk.prompt(sample["acts"][0]["act"]["steps"][1]["prompt"]["text"].as_str().unwrap());
    succeeds(&mut desk.runbook(&format!("step {PROJECT} --answer yes")));
    assert_eq!(desk.verdict(), "pass: it rests on your word");
}

#[test]
fn the_sample_project_is_laid_out_for_every_agent_and_its_guard_denies() {
    let desk = Desk::new();
    for engine in engines().iter().map(String::as_str).chain(WITHOUT_RUNBOOK) {
        succeeds(&mut desk.runbook(&format!("setup {engine} --sample --engine {engine}")));
        let guard = |command: &str| {
            let line = format!("echo '{command}' | {engine}/hooks/guard-shell.sh 2>&1");
            let output = desk.command("sh").args(["-c", &line]).output().unwrap();
            String::from_utf8(output.stdout).unwrap().contains("Force pushes are not allowed")
        };
        assert_eq!([guard("git push --force"), guard("git push")], [true, false], "{engine}");
    }
    for engine in ["cursor", "grok"] {
        succeeds(desk.command(HOOKPROOF).args(["test", engine]));
    }
    let run = desk.follow_in_bash("--engine claude-code --tests claude-code/hookproof.toml");
    let expected = [
        "A prompt is logged pass",
        "A force push is blocked pass",
        "A finished command is logged pass",
    ];
    assert_eq!(verdicts(&run), expected);
}
