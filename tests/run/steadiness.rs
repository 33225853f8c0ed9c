//! Interruptions, and runaway hooks and engines.

use std::fs::{self, File};
use std::io::Read;
use std::process::{Child, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use pretty_assertions::assert_eq;

use super::{Desk, Outcome, guarded_case, tiny_agent};

/// Starts a run whose second case hangs in a hook. The FIFO ends when the hook's processes have.
fn hanging_run(desk: &Desk) -> (Child, File) {
    let fifo = desk.path("lifeline");
    assert!(desk.program("mkfifo").arg(&fifo).status().unwrap().success());
    desk.write(
        "suite/stay.sh",
        format!("#!/bin/sh\nexec 7>'{}'\nsleep 600 &\nwait\n", fifo.display()),
    );
    desk.clause("a", &guarded_case("deny-guarded.sh", ""));
    desk.clause("b", &guarded_case("stay.sh", ""));
    let mut run = desk.command("run mine --suite suite --dialect cursor --jobs 1 --format json");
    let child = run.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    (child, File::open(fifo).unwrap())
}

fn signal(child: &Child, signal: Signal) {
    kill(Pid::from_raw(child.id().cast_signed()), signal).unwrap();
}

#[test]
fn an_interrupted_run_leaves_nothing_behind_and_writes_its_results_so_far() {
    for interruption in [Signal::SIGINT, Signal::SIGTERM] {
        let desk = Desk::new();
        let (child, mut lifeline) = hanging_run(&desk);
        signal(&child, interruption);
        let outcome = Outcome::from(child.wait_with_output().unwrap());
        assert_eq!(lifeline.read(&mut [0]).unwrap(), 0);
        assert_eq!(
            (outcome.code, outcome.verdicts()),
            (Some(3), vec!["pass".into(), "error".into()])
        );
        assert_eq!(desk.leftovers(), 0);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_run_spares_one_that_is_going_on_and_clears_up_after_one_that_was_killed() {
    let desk = Desk::new();
    let (mut child, mut lifeline) = hanging_run(&desk);
    assert_eq!(desk.run("run once.stop").code, Some(0));
    assert_eq!((desk.leftovers(), child.try_wait().unwrap()), (1, None));

    signal(&child, Signal::SIGKILL);
    child.wait().unwrap();
    assert_eq!(desk.run("run once.stop").code, Some(0));
    assert_eq!((desk.leftovers(), lifeline.read(&mut [0]).unwrap()), (0, 0));
}

#[test]
fn a_hook_that_prints_without_end_or_stops_itself_costs_one_case() {
    let desk = Desk::new();
    for (name, line) in [("floods", "yes"), ("stops", "kill -s STOP $$")] {
        desk.write(&format!("suite/{name}.sh"), format!("#!/bin/sh\n{line}\n"));
        desk.clause(name, &guarded_case(&format!("{name}.sh"), ", timeout = 1"));
    }
    desk.clause("then", &guarded_case("deny-guarded.sh", ""));
    let outcome = desk.run("run mine --suite suite --dialect cursor --format json");
    assert_eq!(outcome.verdicts(), ["fail", "fail", "pass"]);
    assert_eq!(desk.leftovers(), 0);
}

#[test]
fn an_agent_that_hangs_crashes_or_floods_costs_one_case_and_shows_its_stderr() {
    let desk = Desk::new();
    let manifest =
        fs::read_to_string(tiny_agent()).unwrap().replace("wire =", "allowance = 1\nwire =");
    let manifest = manifest
        .replace("./agent.py", "sh")
        .replace(r#"["{prompt}"]"#, r#"["-c", "echo last words >&2; {prompt}"]"#);
    desk.write("agent/manifest.toml", manifest);
    for (name, line) in
        [("a", "sleep 600"), ("b", "kill -s SEGV $$"), ("c", "yes | head -c 300000000")]
    {
        desk.clause(
            name,
            &guarded_case("deny-guarded.sh", "").replace("\"go\"", &format!("\"{line}\"")),
        );
    }
    let outcome = desk.run("run mine --suite suite --engine agent/manifest.toml --format json");
    assert_eq!(outcome.verdicts(), ["error", "error", "error"]);
    let results = outcome.results();
    assert!(results[0]["message"].as_str().unwrap().contains("out of time"), "{}", results[0]);
    assert!(results.iter().all(|result| result["details"].to_string().contains("last words")));
    assert_eq!(desk.leftovers(), 0);
}
