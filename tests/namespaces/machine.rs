//! A machine that is short of space or processes, or runs no script. Each limit is the test's own.

use std::fs;
use std::os::unix::process::CommandExt;

use pretty_assertions::assert_eq;

use crate::desk::*;

/// Runs a script, with hookproof as `$0`, where it may mount file systems of its own.
fn with_own_mounts(desk: &Desk, script: &str) -> Outcome {
    let mut command = desk.program("unshare");
    command.args(["-rm", "sh", "-ec", script, HOOKPROOF]).output().unwrap().into()
}

pub fn a_full_disk_is_named_and_leaves_the_baseline_as_it_was() {
    let desk = Desk::new();
    assert_eq!(desk.run("run once.stop --baseline b.toml --bless").code, Some(0));
    let outcome = with_own_mounts(
        &desk,
        "mkdir disk; mount -t tmpfs -o size=64k none disk; cp b.toml disk
         cat /dev/zero >disk/filler 2>/dev/null || :
         trap 'cp disk/b.toml after.toml; ls -A disk >listing' EXIT
         \"$0\" run once.prompt --baseline disk/b.toml --bless",
    );
    outcome.assert_refused(2, "`disk/b.toml`: No space left on device");
    assert_eq!(fs::read(desk.path("after.toml")).unwrap(), fs::read(desk.path("b.toml")).unwrap());
    assert_eq!(fs::read_to_string(desk.path("listing")).unwrap(), "b.toml\nfiller\n");
}

pub fn a_call_that_fails_for_want_of_space_is_not_taken_for_a_denied_one() {
    let desk = Desk::new();
    let fill = "cd $TMPDIR; seq 5000 | xargs touch; cd -; touch guarded";
    desk.clause("x", &guarded_case("record.sh", "").replace("touch guarded", fill));
    let run = |files: u32| {
        let mount = format!("mount -t tmpfs -o size=128m,nr_inodes={files} none tmp");
        let run = "\"$0\" run mine --suite suite --dialect cursor --format json";
        with_own_mounts(&desk, &format!("{mount}; {run}"))
    };
    assert_eq!(run(10_000).verdicts(), ["fail"]);
    let filled = run(2000);
    assert_eq!(filled.verdicts(), ["error"]);
    filled.assert_refused(3, "the disk is full");
    run(100).assert_refused(2, "the disk is full");
}

pub fn a_hook_that_forks_without_end_costs_one_case() {
    let desk = Desk::new();
    // Each process also ends by itself once the sandbox, and so its script, is gone.
    let forks = r#"more() { while [ -e "$0" ]; do more & done; }; more"#;
    let started = desk.path("started");
    desk.write("suite/forks.sh", format!("#!/bin/sh\n: >'{}'\n{forks}\n", started.display()));
    desk.clause("forks", &guarded_case("forks.sh", ", timeout = 1"));
    desk.clause("then", &guarded_case("deny-guarded.sh", ""));
    let prepare =
        desk.program("sh").args(["-c", "cp \"$0\" . && chmod -R a+rwX .", HOOKPROOF]).status();
    assert!(prepare.unwrap().success());
    let capped = |cap: &str, line: &str| {
        // The cap counts the processes of the new namespace alone, and does not bind root.
        let mut command = desk.program("timeout");
        command.args(["--signal=KILL", "60", "unshare"]);
        if nix::unistd::geteuid().is_root() {
            command.uid(65534).gid(65534);
        }
        command.args(["-rpf", "--kill-child", "--mount-proc", "prlimit", cap, "sh", "-c", line]);
        Outcome::from(command.output().unwrap())
    };
    let cap_holds = capped("--nproc=1", "true & wait").stderr.to_lowercase().contains("fork");
    assert!(cap_holds, "without a cap that holds, the hook must not be started");

    // The shell stays, as the first process, to reap orphans.
    let run = "./hookproof run mine --suite suite --dialect cursor --jobs 1 --format json; exit";
    let verdicts = capped("--nproc=60", &format!("TOKIO_WORKER_THREADS=2 {run}")).verdicts();
    assert_eq!((started.exists(), verdicts[1].as_str(), desk.leftovers()), (true, "pass", 0));
}

pub fn a_temp_folder_that_runs_no_script_is_named_and_blames_no_engine() {
    let desk = Desk::new();
    let run =
        "\"$0\" run deny.blocks-shell --dialect cursor --baseline b.toml --bless --format json";
    let outcome = with_own_mounts(&desk, &format!("mount -t tmpfs -o noexec none tmp; {run}"));
    assert!(outcome.verdicts().iter().all(|verdict| verdict == "error"), "{outcome:?}");
    outcome.assert_refused(3, "noexec");
    assert!(!desk.path("b.toml").exists());
}

pub fn a_process_left_behind_is_found_where_the_system_lists_none() {
    use crate::project::{ALLOW, Project, assert_verdicts, results};
    // The one entry lets hookproof find its own program, as it can on a system with no `/proc`.
    let script = "mount -t tmpfs none /proc; mkdir /proc/self; ln -s \"$0\" /proc/self/exe; \"$0\" test --format=json";
    for (guard, verdict) in [("sleep 5 >/dev/null 2>&1 &", "fail"), ("", "pass")] {
        let project = Project::new(guard, ALLOW);
        let output =
            project.command("unshare").args(["-rmpf", "sh", "-ec", script, HOOKPROOF]).output();
        assert_verdicts(&results(&output.unwrap()), verdict);
    }
}
