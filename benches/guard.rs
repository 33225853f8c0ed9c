//! What `hookproof test` costs beside bare spawns of the same guard, as ratios within one run.
//!
//! `cargo bench --bench guard`

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::resource::{UsageWho, getrusage};

const GUARD: &str =
    "IFS= read -r call\ncase $call in *--force*) echo no force >&2; exit 2 ;; esac\n";
const CONFIG: &str = r#"{"hooks": {"PreToolUse": [{"matcher": "Bash",
    "hooks": [{"type": "command", "command": "sh guard.sh"}]}]}}"#;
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
    let mut command = Command::new(env!("CARGO_BIN_EXE_hookproof"));
    command.args(["test", "--engine", "claude-code"]).current_dir(project);
    median(rounds, command.env_clear().env("PATH", "/usr/bin:/bin"))
}

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let project = folder.path();
    write(&project.join("guard.sh"), GUARD);
    write(&project.join(".claude/settings.json"), CONFIG);
    for number in 0..100 {
        let call =
            serde_json::json!({"tool_name": "Bash", "tool_input": {"command": command(number).0}});
        write(&project.join(format!("calls/{number}")), &format!("{call}\n"));
    }
    let mut bare = Command::new("/bin/sh");
    bare.args(["-c", BARE_LOOP]).current_dir(project).env_clear().env("PATH", "/usr/bin:/bin");
    let bare = median(9, &mut bare);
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
