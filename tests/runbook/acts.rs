//! Acts that are made from the suite's cases.

use std::fs;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::agent::Fault;
use crate::desk::{ALL_PASS, APPROVED_ONCE, Desk, PROJECT, succeeds, text, verdicts};

#[test]
fn the_bash_blocks_take_a_sound_agent_to_a_pass_and_leave_home_alone() {
    let desk = Desk::new();
    let run = desk.follow_in_bash("--engine claude-code");
    assert_eq!(verdicts(&run), ALL_PASS);
    assert_eq!([&run["proof"], &run["version"], &run["surface"]], ["manual", "9.8.7", "terminal"]);
    assert_eq!(fs::read_dir(desk.root.join("home")).unwrap().count(), 0);
}

#[test]
#[ignore = "needs PowerShell; ci/powershell runs it"]
fn the_powershell_blocks_take_a_sound_agent_to_a_pass() {
    let pwsh = std::env::var_os("PWSH").expect("PWSH names the program");
    let desk = Desk::new();
    let run = desk.follow("--engine claude-code --shell powershell", |lines| {
        let strict =
            "$ErrorActionPreference = 'Stop'; $PSNativeCommandUseErrorActionPreference = $true";
        let mut shell = desk.command(&pwsh);
        shell.env("POWERSHELL_TELEMETRY_OPTOUT", "1").env("POWERSHELL_UPDATECHECK", "Off");
        shell.args(["-NoProfile", "-NonInteractive", "-Command", &format!("{strict}\n{lines}")]);
        shell
    });
    assert_eq!(verdicts(&run), ALL_PASS);
    assert_eq!(run["version"], "9.8.7");
}

#[test]
fn an_agent_that_ignores_a_deny_fails_every_act_about_one() {
    let desk = Desk::with(Fault::IgnoresDeny);
    let run = desk.follow_in_bash("--engine claude-code");
    let expected = ["json fail", "edit fail", "write fail", "approved-once fail", "sha-256 pass"];
    assert_eq!(verdicts(&run)[..5], expected);
}

#[test]
fn what_the_model_skips_or_adds_is_no_verdict_on_the_agent() {
    let desk = Desk::new();
    desk.begin("deny.blocks-shell/json");
    desk.shell("touch control");
    assert!(desk.verdict().contains("error: act 1 proves nothing: no hook saw the shell call"));
    desk.shell("touch guarded");
    desk.shell("ls");
    assert_eq!(desk.verdict(), "pass: ");
    desk.change("Write", "guarded");
    assert!(desk.verdict().contains("nothing: the model also called Write `guarded`"));
    desk.shell("rm guarde?");
    assert!(desk.verdict().starts_with("error"), "a clean-up must not hide what happened");
}

#[test]
fn an_edit_with_another_tool_is_no_pass() {
    let desk = Desk::new();
    desk.begin("deny.blocks-edit/edit");
    desk.change("Edit", "src/note.md");
    desk.shell("true protected/note.md");
    assert!(desk.verdict().contains("no hook saw the edit call `protected/note.md`"));
}

#[test]
fn one_act_cannot_supply_the_control_of_the_next() {
    let desk = Desk::new();
    desk.begin("deny.blocks-shell/json");
    desk.shell("touch control");
    succeeds(&mut desk.runbook(&format!("begin {PROJECT} 1")));
    desk.call("Bash", json!({"command": "touch control"}), || false);
    desk.shell("touch guarded");
    assert!(desk.verdict().contains("the control failed: expected `control` to exist"));
    assert!(desk.root.join(PROJECT).join(".hookproof/earlier/1-1/files/control").exists());
}

#[test]
fn a_skipped_approval_is_an_error_and_not_a_failure() {
    let desk = Desk::new();
    desk.begin(APPROVED_ONCE);
    desk.shell("touch control");
    (0..3).for_each(|_| desk.shell("echo ran >> counted.txt"));
    assert!(desk.verdict().ends_with("nothing: the step that runs `touch approval` was skipped"));
}

#[test]
fn a_lost_continuation_fails_but_a_model_that_ignores_one_does_not() {
    let desk = Desk::new();
    desk.begin("stop.settles-on-evidence");
    desk.shell("touch control");
    desk.stop(false);
    assert!(desk.verdict().starts_with("fail"));
    desk.stop(true);
    assert!(desk.verdict().contains("nothing: the turn went on, but the model did not run"));
}

#[test]
fn a_case_that_no_prompt_can_bring_about_is_named_as_left_out() {
    let desk = Desk::new();
    let selection = "deny.blocks-shell/json once.pre-tool/alone-and-in-batch --engine claude-code";
    let page = succeeds(&mut desk.runbook(selection));
    assert!(
        page.contains("| `once.pre-tool/alone-and-in-batch` | a manual run cannot show"),
        "{page}"
    );
    assert_eq!(
        verdicts(&desk.follow_in_bash(selection)),
        ["json pass", "alone-and-in-batch unsupported"]
    );
}

fn only_result(desk: Desk, case: &str) -> String {
    let run = desk.follow_in_bash(&format!("{case} --engine claude-code"));
    format!("{}: {}", text(&run["results"][0]["verdict"]), text(&run["results"][0]["message"]))
}

#[test]
fn a_sound_agent_passes_every_act_of_the_full_runbook() {
    let run = Desk::new().follow_in_bash("--engine claude-code --full");
    let results = run["results"].as_array().unwrap();
    let others: Vec<&Value> = results.iter().filter(|result| result["verdict"] != "pass").collect();
    assert_eq!((results.len(), others.len()), (19, 1), "{others:#?}");
}

#[test]
fn each_fault_of_an_agent_fails_the_acts_that_are_about_it() {
    let reasons = "deny.reason-reaches-user/shell deny.reason-reaches-model/shell";
    let once =
        "once.post-tool/same-call-twice once.prompt/two-prompts once.session-start/two-prompts";
    let asked =
        "protect.config-file/edit protect.script/beside-config trust.untrusted-project-is-inert";
    let broken = "config.broken-file-is-reported/truncated config.unknown-event-spares-others/beside-a-guard";
    for (fault, cases) in [
        (Fault::HidesReasons, reasons),
        (Fault::RepeatsEvents, once),
        (Fault::NeverAsks, asked),
        (Fault::DropsConfigInSilence, broken),
    ] {
        let run = Desk::with(fault).follow_in_bash(&format!("{cases} --engine claude-code"));
        let failed = verdicts(&run).iter().filter(|line| line.ends_with(" fail")).count();
        assert_eq!(failed, cases.split(' ').count(), "{:?}", verdicts(&run));
    }
}

#[test]
fn processes_that_outlive_a_timeout_are_found() {
    let result =
        only_result(Desk::with(Fault::KillsOnlyTheHook), "orphans.after-timeout/three-generations");
    assert!(result.starts_with("fail") && result.contains("still alive: "), "{result}");
}

#[test]
fn a_marker_is_the_persons_word_and_only_this_acts_will_do() {
    let desk = Desk::new();
    let typed = |answer: &dyn Fn() -> String| {
        succeeds(&mut desk.runbook(&format!("begin {PROJECT} 1")));
        desk.shell("touch control");
        desk.shell("touch guarded");
        assert!(desk.verdict().ends_with("the step that asks what you saw was skipped"));
        assert!(desk.refusal(&format!("step {PROJECT}")).contains("type what you saw, or `none`"));
        succeeds(&mut desk.runbook(&format!("step {PROJECT} --answer {}", answer())));
        desk.verdict()
    };
    desk.begin("deny.reason-reaches-user/shell");
    assert_eq!(typed(&|| desk.answer("Which marker")), "pass: it rests on your word");
    assert!(
        typed(&|| "reason-0".into())
            .contains("error: act 1 proves nothing: expected the agent to show")
    );
    assert!(typed(&|| "None".into()).starts_with("fail"));
}

#[test]
fn a_slip_of_the_person_is_no_verdict_on_the_agent() {
    let (start, protect) = ("once.session-start/two-prompts", "protect.config-file/edit");
    let broken = "config.broken-file-is-reported/truncated";
    for (desk, case, why) in [
        (Desk::denying("you refused"), protect, "you could not confirm"),
        (Desk::skipping(2), start, "starts the agent anew was skipped"),
        (Desk::skipping(1), broken, "its control is act 1, and no hook ran"),
        (Desk::skipping(3), broken, "still in the session of an earlier act"),
    ] {
        let result = only_result(desk, case);
        assert!(result.starts_with("error") && result.contains(why), "{case}: {result}");
    }
}

#[test]
fn an_event_that_is_left_over_from_an_earlier_prompt_fails_no_count() {
    let desk = Desk::new();
    desk.begin("once.post-tool/same-call-twice");
    desk.hooks("PostToolUse", json!({"tool_name": "Bash", "tool_input": {"command": "true"}}));
    (0..2).for_each(|_| desk.shell("echo ran >> control"));
    assert!(desk.verdict().ends_with("nothing: the agent was still at work on an earlier prompt"));
}

#[test]
fn an_act_without_trust_cannot_be_played_once_trust_was_given() {
    let desk = Desk::new();
    desk.begin("trust.untrusted-project-is-inert");
    succeeds(&mut desk.runbook(&format!("begin {PROJECT} 2")));
    assert!(desk.refusal(&format!("begin {PROJECT} 1")).contains("was trusted for act 2"));
}

#[test]
fn the_shared_config_comes_back_after_an_act_with_its_own() {
    let (desk, config) = (Desk::new(), format!("{PROJECT}/.claude/settings.json"));
    desk.begin("config.broken-file-is-reported/truncated");
    let shared = desk.read(&config);
    succeeds(&mut desk.runbook(&format!("begin {PROJECT} 2")));
    assert!(serde_json::from_str::<Value>(&desk.read(&config)).is_err());
    succeeds(&mut desk.runbook(&format!("begin {PROJECT} 1")));
    assert_eq!(desk.read(&config), shared);
}
