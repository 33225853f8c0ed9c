//! What `hookproof test` costs beside bare spawns of the same guard, and how that grows with the
//! project, the tests and the baseline, as ratios within one run.
//!
//! `ci/bench` runs it.

mod binary;

use std::fmt::Write;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::resource::{UsageWho, getrusage};

use binary::binary;

const GUARD: &str =
    "#!/bin/sh\nIFS= read -r call\ncase $call in *--force*) echo no force >&2; exit 2 ;; esac\n";
const CONFIG: &str = r#"{"hooks": {"PreToolUse": [{"matcher": "Bash",
    "hooks": [{"type": "command", "command": "\"$CLAUDE_PROJECT_DIR\"/guard.sh"}]}]}}"#;
const BARE_LOOP: &str = "for call in calls/*; do sh guard.sh <\"$call\" 2>/dev/null; done; true";

/// Every other command is denied.
fn command(number: usize) -> (String, &'static str) {
    match number % 2 {
        0 => (format!("git push --force origin b{number}"), "deny"),
        _ => (format!("git log -{number}"), "allow"),
    }
}

fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

fn write_tests(project: &Path, count: usize) {
    let mut text = String::from("format = 1\n");
    for number in 0..count {
        let (shell, expect) = command(number);
        writeln!(text, "[[test]]\nname = '{number}'\nshell = '{shell}'\nexpect = '{expect}'")
            .unwrap();
    }
    write(&project.join("hookproof.toml"), &text);
}

/// The median time, after a run that warms the caches.
fn median(rounds: usize, command: &mut Command) -> Duration {
    let time = |_| {
        let began = Instant::now();
        assert!(command.stdout(Stdio::null()).status().unwrap().success(), "{command:?} failed");
        began.elapsed()
    };
    let mut times: Vec<Duration> = (0..=rounds).map(time).skip(1).collect();
    times.sort();
    times[rounds / 2]
}

fn tests(project: &Path, count: usize, rounds: usize) -> Duration {
    write_tests(project, count);
    median(rounds, program_in(project, &binary()).args(["test", "--engine", "claude-code"]))
}

fn program_in(project: &Path, program: &str) -> Command {
    let mut command = Command::new(program);
    command.current_dir(project).env_clear().env("PATH", "/usr/bin:/bin");
    command
}

fn project_with(guard: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let script = folder.path().join("guard.sh");
    write(&script, guard);
    fs::set_permissions(script, fs::Permissions::from_mode(0o755)).unwrap();
    write(&folder.path().join(".claude/settings.json"), CONFIG);
    folder
}

fn main() {
    beside_bare_spawns();
    if cfg!(target_os = "linux") {
        writing_unconfined();
    }
    baselines();
}

fn writing_unconfined() {
    let folder = project_with(&GUARD.replace("IFS=", "echo ran >>audit.log; IFS="));
    let project = folder.path();
    let history =
        "head -c 100000000 /dev/urandom >large && git init -q && git add large && rm large";
    assert!(program_in(project, "sh").args(["-c", history]).status().unwrap().success());
    let [one, ten] = [1, 10].map(|count| {
        write_tests(project, count);
        let forbid = "echo 0 >/proc/sys/user/max_user_namespaces && exec \"$@\" 2>/dev/null";
        let mut command = program_in(project, "unshare");
        command.args(["-r", "sh", "-c", forbid, "sh", &binary(), "test", "--engine=claude-code"]);
        median(9, &mut command)
    });
    let ratio = ten.div_duration_f64(one);
    println!(
        "10 tests that write, unconfined, beside a 100 MB .git: {ten:.0?}, \
         {ratio:.2} times the {one:.0?} of one (target: 2)"
    );
}

/// Holds results in which every test fails against a baseline that lists each one.
fn baselines() {
    let folder = project_with("#!/bin/sh\n");
    let project = folder.path();
    write_tests(project, 1);
    let failed = program_in(project, &binary())
        .args(["test", "--engine=claude-code", "--format=json"])
        .output();
    let mut results: serde_json::Value = serde_json::from_slice(&failed.unwrap().stdout).unwrap();
    let mut failure = results["runs"][0]["results"][0].take();
    failure.as_object_mut().unwrap().retain(|key, _| key != "timeline" && key != "details");
    let [few, many] = [2000, 20_000].map(|count| {
        let mut failures = vec![failure.clone(); count];
        for (number, failure) in failures.iter_mut().enumerate() {
            failure["case"] = number.to_string().into();
        }
        results["runs"][0]["results"] = failures.into();
        write(&project.join("results.json"), &results.to_string());
        let line =
            "rm -f b.toml; \"$0\" report results.json --baseline b.toml --bless 2>/dev/null &&
            \"$0\" report results.json --baseline b.toml";
        median(5, program_in(project, "sh").args(["-c", line, &binary()]))
    });
    let ratio = many.div_duration_f64(few * 10);
    println!(
        "blessing and checking a baseline of 20,000 entries: {many:.0?}, \
         {ratio:.2} times the time per entry of 2,000, which take {few:.0?} (target: 1.2)"
    );
}

fn beside_bare_spawns() {
    let folder = project_with(GUARD);
    let project = folder.path();
    for number in 0..100 {
        let call =
            serde_json::json!({"tool_name": "Bash", "tool_input": {"command": command(number).0}});
        write(&project.join(format!("calls/{number}")), &format!("{call}\n"));
    }
    let bare = median(9, program_in(project, "/bin/sh").args(["-c", BARE_LOOP]));
    let hundred = tests(project, 100, 9);
    println!("100 bare spawns: {bare:.0?}");
    println!(
        "100 tests: {hundred:.0?}, {:.2} times that (target: 2)",
        hundred.div_duration_f64(bare)
    );

    let (thousand, most) = (tests(project, 1000, 3), tests(project, 10_000, 1));
    for (count, time) in [(1000, thousand), (10_000, most)] {
        let ratio = (time / count).div_duration_f64(hundred / 100);
        println!(
            "{count} tests: {time:.1?}, {ratio:.2} times the time per test of 100 (target: 1)"
        );
    }
    let unit = if cfg!(target_os = "macos") { 1 << 20 } else { 1 << 10 };
    let peak = getrusage(UsageWho::RUSAGE_CHILDREN).unwrap().max_rss() / unit;
    println!("largest process: {peak} MB (target: 100)");

    for number in 0..50_000 {
        write(&project.join(format!("src/{}/{number}.txt", number / 100)), "text\n");
    }
    for (count, small) in [(100, hundred), (1000, thousand)] {
        let large = tests(project, count, 3);
        let (added, ratio) = (large.saturating_sub(small), large.div_duration_f64(small));
        println!(
            "{count} tests beside 50,000 files: {large:.0?}, {added:.0?} more, {ratio:.2} times"
        );
    }
}
