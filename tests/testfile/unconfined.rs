//! Where nothing confines the hooks, the user's real files still stay as they are.

use std::fs;
#[cfg(target_os = "linux")]
use std::io::Read;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
#[cfg(target_os = "linux")]
use std::process::Stdio;

use crate::project::*;

/// A project with all that a copy can trip over, whose guard denies if it sees an earlier write.
fn awkward_project() -> Project {
    let guard = "cat linked/file inside >/dev/null || exit 1
        for mark in mark \"$HOME/mark\" \"$TMPDIR/mark\"; do [ -e \"$mark\" ] && exit 2; : >\"$mark\"; done
        echo more >>inside";
    let tests = "[[test]]\nname = 'allow'\nshell = ['touch ran', 'b', 'c']\nexpect = 'allow'";
    let project = Project::new(guard, tests);
    project.write("../elsewhere/file", "");
    project.write("real", "as it was");
    let links = [("../elsewhere".into(), "linked"), ("loop".into(), "loop"), (".".into(), "self")];
    for (target, link) in links.into_iter().chain([(project.path("real"), "inside")]) {
        symlink::<PathBuf, _>(target, project.path(link)).unwrap();
    }
    nix::unistd::mkfifo(&project.path("fifo"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    let name: &std::ffi::OsStr = std::os::unix::ffi::OsStrExt::from_bytes(b"caf\xe9");
    // Some file systems take no such name.
    let _ = fs::write(project.path("").join(name), "");
    project
}

#[test]
fn no_test_sees_anothers_writes_and_the_project_stays_as_it_was_with_or_without_namespaces() {
    let project = awkward_project();
    let unconfined = project.test_unconfined(&["--jobs=1"]);
    assert!(said(&unconfined).contains("unconfined"));
    assert_verdicts(&results(&unconfined), "pass pass pass");
    assert_verdicts(&project.test(&["--jobs=1"]), "pass pass pass");
    assert_eq!(fs::read_to_string(project.path("real")).unwrap(), "as it was");
    assert!(!project.path("mark").exists() && !project.path("ran").exists());
    for folder in ["../home", "../tmp"] {
        assert_eq!(fs::read_dir(project.path(folder)).unwrap().count(), 0);
    }
}

#[test]
fn whatever_a_test_does_to_the_copy_is_undone_for_the_next() {
    let state = "{ ls -A . sub; cat a sub/b link; git log --format=%s; git status --short; } 2>&1";
    let harm = format!(
        "echo 2 >a; rm sub/b; mv sub moved; mkdir a.d; chmod 0 a.d; ln -sf a link; git add a; {COMMIT}"
    );
    let guard = format!("[ \"$({state})\" = \"$(cat \"$BEFORE\")\" ] || exit 2; {harm}");
    let tests = "[[test]]\nname = 'allow'\nshell = ['a', 'b', 'c']\nexpect = 'allow'";
    let project = Project::new(&guard, "");
    let before = project.0.path().join("before");
    let top = format!("format = 1\nengines = ['claude-code']\nenv.BEFORE = {before:?}");
    project.write("hookproof.toml", &format!("{top}\n{tests}"));
    project.sh(&format!(
        "mkdir sub; echo 1 >a; echo b >sub/b; ln -s sub/b link; git init -q; git add .; {COMMIT}
        {state} >../before"
    ));
    assert_verdicts(&results(&project.test_unconfined(&["--jobs=1"])), "pass pass pass");
}

#[test]
fn a_live_test_is_refused_where_nothing_confines_it() {
    let output = Project::new(GUARD, ALLOW).test_unconfined(&["--live", "--bin=/bin/true"]);
    assert!(said(&output).contains("needs confinement"), "{}", said(&output));
    assert_eq!(output.status.code(), Some(3));
}

#[test]
fn a_hook_that_commits_leaves_the_real_repository_alone() {
    let separate = "git init -q --separate-git-dir ../store .";
    let submodule = format!("{separate}; git config core.worktree \"$PWD\"");
    let worktree = format!(
        "git init -q ../main; cd ../main; {COMMIT}; git worktree add -q ../new; cp ../new/.git ../project"
    );
    let linked = "git init -q ../main; ln -s ../main/.git .git";
    for layout in [&worktree, &submodule, linked] {
        // It exits with 1 unless git works, and sees the history.
        let guard = format!(
            "echo new >file && git add file && {COMMIT} && git log -1 HEAD~ >/dev/null && git diff --quiet file || exit 1"
        );
        let project = Project::new(&guard, ALLOW);
        project.sh(layout);
        project.sh(COMMIT);
        let state = "git log --all --format=%H; git status --short";
        let before = project.sh(state);
        assert_verdicts(&results(&project.test_unconfined(&[])), "pass");
        assert_eq!(project.sh(state), before, "{layout}");
    }
}

#[test]
fn what_leads_back_to_real_files_is_pointed_at_copies() {
    let project = Project::new("", "");
    let root = project.path("").canonicalize().unwrap().display().to_string();
    let guard = format!(
        "for file in \"${{0%/*}}/real\" {root}/real \"$STATE\" linked/real file dangling ~/.state/real
        do echo changed >>\"$file\" || exit 1; done"
    );
    project.write("guard.sh", &guard);
    project.configure(hooks("PreToolUse", "Bash", &format!("sh {root}/guard.sh")));
    let top =
        format!("engines = ['claude-code']\nreadable = ['~/.state']\nenv.STATE = '{root}/real'");
    project.write("hookproof.toml", &format!("format = 1\n{top}\n{ALLOW}"));
    let files = ["real", "../elsewhere/real", "../lone", "../home/.state/real"];
    files.iter().for_each(|file| project.write(file, "as it was"));
    for (target, link) in [("../elsewhere", "linked"), ("../lone", "file"), ("../new", "dangling")]
    {
        symlink(target, project.path(link)).unwrap();
    }
    assert_verdicts(&results(&project.test_unconfined(&[])), "pass");
    assert_eq!(files.map(|file| fs::read_to_string(project.path(file)).unwrap()), ["as it was"; 4]);
    assert!(!project.path("../new").exists());
}

#[test]
fn what_cannot_be_pointed_at_a_copy_is_refused_unless_the_user_accepts_it() {
    for way in ["script", "readable", "link"] {
        let project = Project::new("", ALLOW);
        let outside = project.0.path().canonicalize().unwrap().join("outside");
        project.write("../outside/guard.sh", &format!(": >{}/written", outside.display()));
        project.write("guard.sh", &format!(". {}/guard.sh", outside.display()));
        match way {
            "script" => project.configure(hooks(
                "PreToolUse",
                "",
                &format!("sh {}/guard.sh", outside.display()),
            )),
            "link" => symlink("..", project.path("above")).unwrap(),
            _ => project
                .write("hookproof.toml", &format!("format = 1\nreadable = [{outside:?}]\n{ALLOW}")),
        }
        let refused = project.test_unconfined(&["--engine=claude-code"]);
        assert!(!outside.join("written").exists(), "{way}");
        assert!(
            refused.status.code() == Some(3) && said(&refused).contains("--allow-outside"),
            "{}",
            said(&refused)
        );
        assert_verdicts(
            &results(&project.test_unconfined(&["--engine=claude-code", "--allow-outside"])),
            "pass",
        );
        assert!(outside.join("written").exists(), "{way}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_daemon_that_clears_its_environment_is_found_and_ended() {
    let project = Project::new("", ALLOW);
    let lifeline = project.0.path().join("lifeline");
    nix::unistd::mkfifo(&lifeline, nix::sys::stat::Mode::S_IRWXU).unwrap();
    let daemon = format!("exec 3>{lifeline:?}; setsid env -i sleep 20 >/dev/null 2>&1 &");
    project.write("guard.sh", &daemon);
    let run = project
        .unconfined()
        .args(["test", "--format=json"])
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut lifeline = fs::File::open(&lifeline).unwrap();
    let output = run.wait_with_output().unwrap();
    assert_breaks(&results(&output)[0], "ended", "sleep 20");
    // With a writer left, this read would have to wait.
    nix::fcntl::fcntl(&lifeline, nix::fcntl::FcntlArg::F_SETFL(nix::fcntl::OFlag::O_NONBLOCK))
        .unwrap();
    assert_eq!(lifeline.read(&mut [0]).unwrap(), 0);
}
