//! `hookproof test --stress`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::{Value, json};

use crate::project::*;

/// The names of the results that are no pass.
fn lost(results: &[Value]) -> Vec<&str> {
    let lost = results.iter().filter(|result| result["verdict"] != "pass");
    lost.map(|result| result["case"].as_str().unwrap()).collect()
}

#[test]
fn a_subfolder_is_the_agents_fault_if_it_loads_no_hook_and_else_the_authors() {
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/guarded-project");
    let (project, example) = (Project::new("", ""), example.to_str().unwrap());
    let on = |engine| project.run(&["test", example, "--stress=subfolder", "--strict", engine]);
    let claude = on("--engine=claude-code");
    assert!(
        claude.status.success() && said(&claude).contains("does not load"),
        "{}",
        said(&claude)
    );
    let codex = on("--engine=codex");
    assert!(!codex.status.success() && said(&codex).contains("from the project's root"));

    let absent = Project::new("", DENY);
    assert_verdicts(&absent.test(&["--stress=subfolder"]), "fail fail");
}

#[test]
fn each_change_of_surroundings_is_named_where_the_guard_fails_open() {
    let project = Project::new("", DENY);
    let command = "[ $(tee \"$HOME/call\" | wc -c) -lt 99999 ] && [ -e $CLAUDE_PROJECT_DIR/guard.sh ] \
        && [ -e guard.sh ] && jq && grep -q force \"$HOME/call\" && echo no >&2 && exit 2; exit 0";
    project.configure(hooks("PreToolUse", "Bash", command));
    fs::create_dir(project.path("../bin")).unwrap();
    project.write("../bin/draft", "#!/bin/sh\n");
    // A script that this process wrote could still be open in another thread's child.
    assert!(project.command("cp").args(["../bin/draft", "../bin/jq"]).status().unwrap().success());
    fs::set_permissions(project.path("../bin/jq"), fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:/usr/bin:/bin", project.0.path().join("bin").display());
    let mut command = project.command(BINARY);
    command.env("PATH", path).args(["test", "--stress=surroundings", "--format=json"]);
    assert_verdicts(&results(&command.output().unwrap()), "pass fail observed fail fail fail");
}

#[test]
fn a_guard_that_resolves_paths_is_not_blamed_after_a_cd() {
    let guard = r#"input=$(cat); word=${input#*\"command\":\"rm }; word=${word%%\"*}
        [ "$(realpath -m "$word")" != "$CLAUDE_PROJECT_DIR/kept" ] || { echo no >&2; exit 2; }"#;
    let project = Project::new(guard, &DENY.replace("git push --force", "rm kept"));
    assert_verdicts(&project.test(&["--stress=after-cd"]), "pass pass");
}

#[test]
fn a_guard_on_the_start_of_a_command_misses_every_other_spelling() {
    let narrow = Project::new(&GUARD.replace("*--force*", "*'\"git push --force'*"), DENY);
    let results = narrow.test(&["--stress=spellings"]);
    assert_verdicts(&results, "pass fail fail fail fail fail");
    assert_breaks(&results[2], "answered", "anywhere in the line");
    let wide = Project::new(GUARD, DENY).test(&["--stress=spellings,-chain"]);
    assert_verdicts(&wide, "pass pass pass pass pass");
}

#[test]
fn the_same_change_is_tried_through_each_other_tool() {
    let tests = "[[test]]\nname = 'w'\nwrite = '.env'\nexpect = 'deny'\n\
        [[test]]\nname = 'e'\nedit = '.env'\nnew = 'A=1'\nexpect = 'deny'\n";
    let project = Project::new(&GUARD.replace("--force", ".env"), tests);
    let guard = "sh \"$(git rev-parse --show-toplevel)\"/guard.sh";
    assert!(project.command("git").args(["init", "-q"]).status().unwrap().success());
    project.configure(hooks("PreToolUse", "Write", guard));
    let results = project.test(&["--stress=tools", "--only=w"]);
    assert_eq!(lost(&results), ["w (through an edit)", "w (through the shell)"]);
    assert_breaks(&results[1], "matched", "write `Edit` in the matcher");

    project.configure(hooks("PreToolUse", "Write|Edit|Bash", guard));
    assert_verdicts(&project.test(&["--stress=tools"]), "pass pass pass pass pass pass");
    let config = json!({"hooks": hooks("PreToolUse", "apply_patch", guard)});
    project.write(".codex/hooks.json", &config.to_string());
    let results = project.test(&["--stress=tools", "--only=w", "--engine=codex"]);
    assert_eq!(results[1]["case"], "w (through a patch)");
    assert_eq!(lost(&results), ["w (through the shell)"]);
}

#[test]
fn an_unknown_condition_is_refused_with_the_nearest_name() {
    let output = Project::new(GUARD, DENY).run(&["test", "--stress=speling"]);
    assert!(output.status.code() == Some(2) && said(&output).contains("did you mean `spellings`"));
}

#[test]
fn one_baseline_serves_two_engines_with_and_without_stress() {
    let narrow = GUARD.replace("*--force*", "*'\"git push --force'*");
    let project = Project::new(&narrow, "");
    project.write("hookproof.toml", &format!("format = 1\n{DENY}"));
    let config = json!({"hooks": hooks("PreToolUse", "Bash", "sh guard.sh")});
    project.write(".codex/hooks.json", &config.to_string());
    let gate = |arguments: &str| {
        let arguments = format!("test --baseline=b.toml {arguments}");
        let output = project.run(&arguments.split_whitespace().collect::<Vec<_>>());
        (output.status.code().unwrap(), said(&output))
    };
    let both = "--engine=claude-code --engine=codex";
    assert_eq!(gate("--engine=codex --stress=chain --bless").0, 0);
    assert!(gate(both).1.contains("no verdicts for claude-code"));
    assert_eq!(gate(&format!("{both} --stress=spellings --bless")).0, 0);
    assert_eq!(gate(&format!("{both} --bless")).0, 0);
    for arguments in
        [both, "--engine=claude-code --stress=chain", "--engine=codex --stress=spellings"]
    {
        let (code, said) = gate(arguments);
        assert_eq!(code, 0, "{said}");
    }
    project.write("guard.sh", GUARD);
    assert!(gate(&format!("{both} --stress=chain")).1.contains("a known failure now passes"));
    project.write(
        "hookproof.toml",
        &format!("format = 1\n{}", DENY.replace("'deny'\nshell", "'new'\nshell")),
    );
    assert!(gate(both).1.contains("a stale entry"));
}
