//! A sound guard passes however its repository and its tools are laid out, confined or not.

use crate::project::*;

/// Exits with 1 unless git sees the history and a clean checkout, and can commit.
fn git_guard() -> String {
    format!(
        "git cat-file -e HEAD:other && [ -z \"$(git status --short)\" ] &&
        echo new >file && git add file && {COMMIT} || exit 1"
    )
}

const TWICE: &str = "[[test]]\nname = 'allow'\nshell = ['a', 'b']\nexpect = 'allow'";

#[track_caller]
fn assert_passes_in(project: &Project, folder: &str) {
    assert_verdicts(&project.test(&[folder, "--jobs=1"]), "pass pass");
    assert_verdicts(&results(&project.test_unconfined(&[folder, "--jobs=1"])), "pass pass");
}

#[test]
fn git_works_in_every_layout_and_the_real_repository_stays_as_it_was() {
    let layouts = [
        (".", ""),
        ("../linked", "git worktree add -q ../linked"),
        (
            "../cloned",
            "git clone -q --shared . ../lender; git clone -q --shared ../lender ../cloned",
        ),
        ("../tree", "git clone -q --bare . ../store; git -C ../store worktree add -q ../tree"),
        (
            "../outer/inner",
            "git init -q ../outer
            git -C ../outer -c protocol.file.allow=always submodule -q add \"$PWD\" inner",
        ),
    ];
    for (folder, layout) in layouts {
        let project = Project::new(&git_guard(), TWICE);
        project.sh(&format!("touch other; git init -q; git add .; {COMMIT}\n{layout}"));
        let state = format!("cd {folder}; git log --all --format=%H; git status --short");
        let before = project.sh(&state);
        assert_passes_in(&project, folder);
        assert_eq!(project.sh(&state), before, "{folder}");
    }
}

#[test]
fn a_package_of_a_monorepo_sees_the_rest_of_its_checkout() {
    let guard = "top=$(git rev-parse --show-toplevel)
        cat \"$top/node_modules/tool\" >/dev/null && . \"$top/scripts/guard.sh\" || exit 1";
    let project = Project::new(guard, TWICE);
    project.write("scripts/guard.sh", &git_guard());
    project.write("node_modules/tool", "");
    project.sh(&format!(
        "mkdir -p packages/app; mv .claude guard.sh hookproof.toml packages/app
        echo node_modules >.gitignore; touch other; git init -q; git add .; {COMMIT}"
    ));
    assert_passes_in(&project, "packages/app");
    assert_eq!(project.sh("git status --short"), "");
}

#[test]
fn a_home_that_is_kept_in_git_is_not_taken_for_the_projects_checkout() {
    let project = Project::new("[ ! -e ../login ] || exit 1", TWICE);
    project.sh("git init -q ../home; touch ../home/login; cp -R . ../home/app");
    assert_passes_in(&project, "../home/app");
}

#[test]
fn a_tool_is_found_through_links_a_virtual_environment_and_a_shim() {
    let project = Project::new("linked && shimmed && profiled || exit 1", TWICE);
    project.sh(
        r##"cd ../home; script() { mkdir -p "${1%/*}"; printf '%s\n' "$2" >"$1"; chmod +x "$1"; }
        script pythons/3.12.1/bin/python '#!/bin/sh'; ln -s 3.12.1 pythons/3.12
        script venvs/tool/bin/linked "#!/bin/sh
            exec $PWD/venvs/tool/bin/python"
        touch venvs/tool/pyvenv.cfg; ln -s "$PWD/pythons/3.12/bin/python" venvs/tool/bin
        mkdir bin; ln -s "$PWD/venvs/tool/bin/linked" bin
        script .asdf/installs/tool/1/tool '#!/bin/sh'; echo 1 >.tool-versions
        script .asdf/shims/shimmed '#!/bin/sh
            exec ~/.asdf/installs/tool/"$(cat ~/.tool-versions)"/tool'
        script bin/profiled "#!/bin/sh
            exec $PWD/profile/env true"
        ln -s /usr/bin profile"##,
    );
    let home = project.path("../home").canonicalize().unwrap();
    let path = format!("{0}/bin:{0}/.asdf/shims:{0}/profile:/usr/bin:/bin", home.display());
    for mut hookproof in [project.command(BINARY), project.unconfined()] {
        let output = hookproof.env("PATH", &path).args(["test", "--format=json"]).output();
        assert_verdicts(&results(&output.unwrap()), "pass pass");
    }
}

#[test]
fn all_of_home_is_refused_by_name() {
    for entry in ["~", "~/", "~/.."] {
        let project = Project::new(GUARD, &format!("readable = ['{entry}']\n{ALLOW}"));
        let output = project.run(&["test"]);
        assert!(said(&output).contains("all of your HOME"), "{}", said(&output));
        assert_eq!(output.status.code(), Some(2));
    }
}
