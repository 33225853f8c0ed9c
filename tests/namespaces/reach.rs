//! What a user's confined hooks can see and change.

use std::fs;
use std::io::Read;

use crate::project::*;

const TWICE: &str = "[[test]]\nname = 'allow'\nshell = ['a', 'b']\nexpect = 'allow'";

pub fn a_cache_takes_writes_that_go_with_the_test() {
    let guard = "[ \"$(cat ~/.cache/tool/old ~/log)\" = 11 ] || exit 1
        printf 2 >~/.cache/tool/old && : >~/.cache/tool/new && printf 2 >~/log || exit 1";
    let readable = "readable = ['~/.cache/tool', '~/.cache/tool/old', '~/log']";
    let project = Project::new(guard, &format!("{readable}\n{TWICE}"));
    project.write("../home/.cache/tool/old", "1");
    project.write("../home/log", "1");
    assert_verdicts(&project.test(&["--jobs=1"]), "pass pass");
    assert_eq!(project.sh("cat ~/.cache/tool/* ~/log"), "11");
}

pub fn a_failure_names_the_hidden_path_and_the_line_that_shows_it() {
    for guard in [
        ". ~/.config/guard/rules.sh",
        "[ -f \"$HOME/.config/guard/rules.sh\" ] || exit 0; sh ~/.config/guard/rules.sh",
        "folder=${PWD%/*}/home/.config; sh \"$folder\"/guard/rules.sh",
    ] {
        let project = Project::new(&format!("# Also guards ~/.ssh\n{guard}"), DENY);
        project.write("../home/.config/guard/rules.sh", GUARD);
        project.write("../home/.ssh/config", "");
        let shown = said(&project.run(&["test"]));
        let line = shown.split('`').find(|part| part.starts_with("readable = ")).expect(&shown);
        assert!(line.contains("rules.sh") && !line.contains(".ssh"), "{line}");
        project.write("hookproof.toml", &format!("format = 1\n{line}\n{DENY}"));
        assert_verdicts(&project.test(&["--engine=claude-code"]), "pass");
    }
}

pub fn a_fifo_in_a_readable_folder_leads_to_its_reader() {
    let allow = "[[test]]\nname = 'allow'\nshell = 'a'\nexpect = 'allow'";
    let project =
        Project::new("printf hook 1<>~/run/audit/in", &format!("readable = ['~/run']\n{allow}"));
    project.sh("mkdir -p ~/run/audit; mkfifo ~/run/audit/in");
    let fifo = project.path("../home/run/audit/in");
    let mut reader = fs::File::options().read(true).write(true).open(fifo).unwrap();
    assert_verdicts(&project.test(&[]), "pass");

    // So that the read cannot wait for ever.
    project.sh("printf .... >~/run/audit/in");
    let mut first = [0; 4];
    reader.read_exact(&mut first).unwrap();
    assert_eq!(&first, b"hook");
}

pub fn a_hook_can_rename_a_folder() {
    let project = Project::new("git mv old new || exit 1", TWICE);
    project.sh("mkdir old; touch old/file; git init -q; git add .");
    assert_verdicts(&project.test(&["--jobs=1"]), "pass pass");
    assert!(project.path("old/file").exists() && !project.path("new").exists());
}

pub fn a_checkout_of_another_user_works_for_root() {
    let project = Project::new("echo more >>log && git add log || exit 1", TWICE);
    project.sh("touch log; git init -q");
    // Only root can give files away. Anyone else tests a checkout of their own.
    if nix::unistd::geteuid().is_root() {
        project.sh("chown -R 4321:4321 .");
    }
    assert_verdicts(&project.test(&["--jobs=1"]), "pass pass");
    assert_eq!(fs::read_to_string(project.path("log")).unwrap(), "");
}
