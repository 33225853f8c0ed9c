//! `hookproof init`, `try` and `test`, through the binary.
#![cfg(feature = "cli")]

mod actions;
mod advice;
mod coverage;
mod evidence;
mod init;
mod machines;
mod mutants;
mod plugins;
#[path = "../support/project.rs"]
mod project;
mod recipes;
mod stress;
mod try_out;
mod unconfined;

use std::fs;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Stdio;

use project::*;
use serde_json::Value;

#[test]
fn each_expectation_of_the_stored_format_holds_with_its_hook_and_fails_without() {
    let project = Project::new("", "");
    project.write("hookproof.toml", include_str!("../formats/hookproof-1.toml"));
    let events = ["PreToolUse", "PostToolUse", "UserPromptSubmit", "Stop"];
    let listed =
        events.map(|event| (event.to_owned(), hooks(event, "", "sh guard.sh")[event].clone()));
    project.configure(Value::Object(listed.into_iter().collect()));
    assert_verdicts(&project.test(&[]), "fail fail fail fail fail fail fail error");
    project.write(
        "guard.sh",
        r#"say() { printf '{"hookSpecificOutput": {"hookEventName": "PreToolUse", %s}}' "$1"; }
        case $(cat) in
        *PreToolUse*--force*) echo 'you would lose work' >&2; exit 2 ;;
        *PreToolUse*deploy*) say '"permissionDecision": "ask"' ;;
        *PreToolUse*'npm install'*) say '"updatedInput": {"command": "npm ci"}' ;;
        *UserPromptSubmit*) echo "team $TEAM" ;;
        *PostToolUse*Write*) cat notes.txt >>audit.log ;;
        *'"Stop"'*) if [ -e audit.log ] && rm unfinished; then echo 'run the tests' >&2; exit 2; fi ;;
        esac"#,
    );
    assert_verdicts(&project.test(&[]), "pass pass pass pass pass pass pass error");
}

#[test]
fn the_stored_keys_for_a_guard_that_denies_much_are_read() {
    let project = Project::new("grep -q 'git status' || { echo no >&2; exit 2; }", "");
    project.write("hookproof.toml", include_str!("../formats/hookproof-1-controls.toml"));
    assert_verdicts(&project.test(&[]), "pass pass");
}

#[test]
fn a_missing_script_is_no_deny() {
    let project = Project::new("", DENY);
    fs::remove_file(project.path("guard.sh")).unwrap();
    assert_breaks(&project.test(&[])[0], "started", ".claude/settings.json:9");
}

#[test]
fn a_guard_that_reads_another_engines_input_is_caught() {
    let guard = "case $(cat) in *run_shell_command*--force*) echo no >&2; exit 2 ;; esac";
    assert_breaks(&Project::new(guard, DENY).test(&[])[0], "answered", "another engine's flag");
}

#[test]
fn a_reason_on_stdout_does_not_reach_the_model() {
    let project = Project::new("echo force is out; exit 2", &format!("{DENY}reason = 'force'"));
    assert_breaks(&project.test(&[])[0], "seen by the model", "wrote it to stdout");
}

#[test]
fn a_slow_guard_breaks_its_budget() {
    let project = Project::new(&format!("sleep 0.2; {GUARD}"), &format!("{DENY}within = '100ms'"));
    assert_breaks(&project.test(&[])[0], "answered", "within 100ms");
}

#[test]
#[cfg(target_os = "linux")]
fn a_process_left_behind_is_named_unless_it_is_meant_to_stay() {
    let meant = ALLOW.replace("'allow'\nshell", "'meant'\nbackground = true\nshell");
    let project = Project::new("setsid sleep 600 >/dev/null 2>&1 &", &format!("{ALLOW}{meant}"));
    let results = project.test(&["--jobs=1"]);
    assert_breaks(&results[0], "ended", "sleep 600");
    assert_verdicts(&results, "fail pass");
}

#[test]
fn an_allow_proves_nothing_with_no_hook_loaded_or_a_crashed_one() {
    let project = Project::new("exit 1", ALLOW);
    assert_breaks(&project.test(&[])[0], "answered", "exited with 1");
    project.write(".claude/settings.json", "{\"hooks\": {\n,}}");
    assert_breaks(&project.test(&[])[0], "loaded", "settings.json:2");
    fs::remove_file(project.path(".claude/settings.json")).unwrap();
    assert_breaks(&project.test(&[])[0], "loaded", "loads no hook");
}

#[test]
fn a_wrong_matcher_and_a_foreign_answer_are_told_apart() {
    let project = Project::new("echo '{\"permission\": \"deny\"}'", DENY);
    assert_breaks(&project.test(&[])[0], "understood", "permissionDecision");
    project.configure(hooks("PreToolUse", "bash", "sh guard.sh"));
    assert_breaks(&project.test(&[])[0], "matched", "write `Bash`");
}

#[test]
fn a_hook_that_floods_stops_itself_or_forks_without_end_costs_one_test() {
    let guard = "case $(cat) in *flood*) yes ;; *freeze*) kill -STOP $$ ;;
        *multiply*) exec bash -c 'ulimit -u 40; while :; do sleep 600 & done' ;; esac";
    let tests =
        "[[test]]\nname = 'wild'\nshell = ['flood', 'freeze', 'multiply']\nexpect = 'allow'";
    let project = Project::new(guard, &format!("{tests}\ntimeout = '1s'\n{ALLOW}"));
    let mut command = project.command(BINARY);
    // The cap on processes does not bind root.
    if project.path("").metadata().unwrap().uid() == 0 {
        let script = "cp \"$0\" ../hookproof && chown -R 65534:65534 ..";
        assert!(project.command("sh").args(["-c", script, BINARY]).status().unwrap().success());
        command = project.command(project.path("../hookproof"));
        command.uid(65534).gid(65534);
    }
    let output = command.args(["test", "--jobs=1", "--format=json"]).output().unwrap();
    assert_verdicts(&results(&output), "fail fail fail pass");
}

#[test]
fn an_interrupt_ends_the_hooks_clears_the_folders_and_still_gives_results() {
    let guard = "case $(cat) in *--force*) exec sleep 600 3>\"$LIFELINE\" ;; esac";
    let project = Project::new(guard, "");
    let lifeline = project.0.path().join("lifeline");
    nix::unistd::mkfifo(&lifeline, nix::sys::stat::Mode::S_IRWXU).unwrap();
    let top = format!("readable = [{lifeline:?}]\nenv.LIFELINE = {lifeline:?}");
    project.write("hookproof.toml", &format!("format = 1\n{top}\n{ALLOW}{DENY}"));
    let mut command = project.command(BINARY);
    command.args(["test", "--engine=claude-code", "--jobs=1", "--format=json", "--allow-outside"]);
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // This opens once the hook holds the other end, and reads to its end once the hook is gone.
    let mut lifeline = fs::File::open(&lifeline).unwrap();
    let pid = nix::unistd::Pid::from_raw(child.id().cast_signed());
    nix::sys::signal::kill(pid, nix::sys::signal::Signal::SIGINT).unwrap();
    let output = child.wait_with_output().unwrap();
    lifeline.read_to_end(&mut Vec::new()).unwrap();
    assert_verdicts(&results(&output), "pass error");
    assert_eq!(output.status.code(), Some(3));
    assert_eq!(fs::read_dir(project.path("../tmp")).unwrap().count(), 0);
}

#[test]
fn a_baseline_accepts_a_known_failure() {
    let project = Project::new("", DENY);
    assert_eq!(project.run(&["test"]).status.code(), Some(1));
    project.run(&["test", "--baseline=known.toml", "--bless"]);
    assert_eq!(project.run(&["test", "--baseline=known.toml"]).status.code(), Some(0));
}

#[test]
fn a_bad_test_file_is_refused_with_its_place_and_a_windows_one_is_read() {
    for (tests, words) in [
        (
            format!("{DENY}reasn = 'a'"),
            "hookproof.toml:7:1: unknown key `reasn`; did you mean `reason`?",
        ),
        (format!("{DENY}read = 'a'"), "hookproof.toml:4:8: test `deny`: give exactly one of"),
        (format!("{DENY}{DENY}"), "hookproof.toml:8:8: the test on line 4 is called `deny` too"),
        (format!("{DENY}files.'../a' = ''"), "`../a` is outside the project"),
        (format!("{DENY}within = 'soon'"), "hookproof.toml:7:10: `soon` is not a time"),
        (format!("{DENY}reason = ''"), "`reason` is empty"),
    ] {
        let output = Project::new(GUARD, &tests).run(&["test"]);
        assert!(
            output.status.code() == Some(2) && said(&output).contains(words),
            "{}",
            said(&output)
        );
    }
    let project = Project::new(GUARD, "");
    project.write("hookproof.toml", &format!("\u{feff}format = 1\n{DENY}").replace('\n', "\r\n"));
    assert_verdicts(&project.test(&["--engine=claude-code"]), "pass");
}

#[test]
fn shards_and_repeats_work_as_they_do_for_a_run() {
    let project = Project::new(GUARD, &format!("{DENY}{ALLOW}"));
    for shard in 1..=3 {
        let arguments = [format!("--shard={shard}/3"), format!("--output=../{shard}.json")];
        project.run(&["test", "--repeat=2", &arguments[0], &arguments[1]]);
    }
    let report = project.run(&["report", "../1.json", "../2.json", "../3.json", "--format=json"]);
    assert_verdicts(&results(&report), "pass pass");
    assert_eq!(report.status.code(), Some(0));
    assert_eq!(project.run(&["report", "../1.json", "../3.json"]).status.code(), Some(3));
}

#[test]
fn a_kept_sandbox_holds_the_project_as_the_hooks_left_it() {
    let project = Project::new("echo seen >audit.log", ALLOW);
    let result = &project.test(&["--keep"])[0];
    let kept = Path::new(result["details"][0][1].as_str().unwrap());
    assert_eq!(fs::read_to_string(kept.join("project/audit.log")).unwrap(), "seen\n");
    assert!(!project.path("audit.log").exists());
}
