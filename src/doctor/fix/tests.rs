use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use pretty_assertions::assert_eq;
use serde_json::json;
use tempfile::TempDir;

use super::Plan;
use crate::doctor::tests::{CLAUDE, CODEX, GEMINI, codes, config, project};
use crate::doctor::{examine, plan, render};

const SCRIPT: &[u8] = b"#!/bin/sh\necho \"ran with $# words\"\n";

fn planned(root: &TempDir) -> Plan {
    let root = root.path().canonicalize().unwrap();
    plan(&root, &[], &examine(&root, &[]).unwrap()).unwrap()
}

/// Also checks that a second run has nothing to do.
fn fix(root: &TempDir) -> Plan {
    let mut done = planned(root);
    done.carry_out();
    assert_eq!(planned(root).changes.len(), 0);
    done
}

fn with(file: &str, text: &str) -> TempDir {
    project(&[
        (file, text.as_bytes()),
        ("ok.sh", SCRIPT),
        ("bin/ok.sh", SCRIPT),
        (".git/HEAD", b""),
    ])
}

fn read(root: &TempDir, file: &str) -> String {
    fs::read_to_string(root.path().join(file)).unwrap()
}

fn stop_hook(file: &str, command: &str) -> String {
    config(if file == GEMINI { "AfterAgent" } else { "Stop" }, "", json!({"command": command}))
}

fn mended(file: &str, command: &str) -> String {
    let root = with(file, &stop_hook(file, command));
    fix(&root);
    examine(root.path(), &[]).unwrap().hooks.remove(0).command
}

fn reasons(plan: &Plan) -> String {
    plan.declined.iter().map(|declined| format!("{}\n", declined.reason)).collect()
}

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn a_command_gains_quotes_and_a_start_for_its_path() {
    for (file, old, new) in [
        (CLAUDE, "$CLAUDE_PROJECT_DIR/ok.sh", r#""${CLAUDE_PROJECT_DIR}"/ok.sh"#),
        (
            CLAUDE,
            r#"g "$CLAUDE_PROJECT_DIR" ${CLAUDE_PROJECT_DIR}/*.md '$CLAUDE_PROJECT_DIR' $CLAUDE_PROJECT_DIR"#,
            r#"g "$CLAUDE_PROJECT_DIR" "${CLAUDE_PROJECT_DIR}"/*.md '$CLAUDE_PROJECT_DIR' "${CLAUDE_PROJECT_DIR}""#,
        ),
        (CLAUDE, "./ok.sh --strict", r#""${CLAUDE_PROJECT_DIR}"/ok.sh --strict"#),
        (CLAUDE, "A=é sh bin/ok.sh || true", r#"A=é sh "${CLAUDE_PROJECT_DIR}"/bin/ok.sh || true"#),
        (CLAUDE, r#"sh "./bin/ok.sh""#, r#"sh "${CLAUDE_PROJECT_DIR}/bin/ok.sh""#),
        (CODEX, "./ok.sh", r#""$(git rev-parse --show-toplevel)"/ok.sh"#),
        (
            CODEX,
            "`git rev-parse --show-toplevel`/ok.sh",
            r#""`git rev-parse --show-toplevel`"/ok.sh"#,
        ),
        (GEMINI, r#""$GEMINI_PROJECT_DIR/ok.sh""#, r#""${GEMINI_PROJECT_DIR}/ok.sh""#),
    ] {
        assert_eq!(mended(file, old), new);
    }
}

#[test]
fn a_mended_command_runs_from_a_subfolder_of_a_path_with_a_space() {
    let outer = project(&[("my work/ok.sh", SCRIPT), ("my work/sub/keep", b"")]);
    let root = outer.path().join("my work");
    for old in ["sh ./ok.sh a", "sh $CLAUDE_PROJECT_DIR/ok.sh $CLAUDE_PROJECT_DIR"] {
        let said = |line: &str| {
            let mut shell = Command::new("/bin/sh");
            shell.current_dir(root.join("sub")).env("CLAUDE_PROJECT_DIR", &root);
            String::from_utf8(shell.args(["-c", line]).output().unwrap().stdout).unwrap()
        };
        assert_eq!([said(old), said(&mended(CLAUDE, old))], ["", "ran with 1 words\n"]);
    }
}

#[test]
fn a_command_stays_where_a_repair_could_change_what_it_does() {
    for command in [
        "cat <<END\n$CLAUDE_PROJECT_DIR\nEND",
        r#"g $'it\'s $CLAUDE_PROJECT_DIR'"#,
        r#"g "$(echo ")" $CLAUDE_PROJECT_DIR)""#,
        "case $CLAUDE_PROJECT_DIR in /*) g;; esac",
        "root=$CLAUDE_PROJECT_DIR; g",
        "cd bin && ./ok.sh",
        "./ok.sh --rules=bin/ok.sh",
        "./ok.sh .",
        "./absent.sh",
    ] {
        assert_eq!(mended(CLAUDE, command), command);
    }
    for (file, entry) in [
        (CLAUDE, json!({"command": "./ok.sh $CLAUDE_PROJECT_DIR", "shell": "powershell"})),
        (CLAUDE, json!({"command": "./ok.sh", "args": ["x"]})),
        ("hooks/hooks.json", json!({"command": "./ok.sh"})),
    ] {
        assert_eq!(fix(&with(file, &config("Stop", "", entry))).changes.len(), 0);
    }
    let outside_git =
        project(&[(CODEX, stop_hook(CODEX, "./ok.sh").as_bytes()), ("ok.sh", SCRIPT)]);
    assert_eq!(fix(&outside_git).changes.len(), 0);
}

#[test]
fn every_byte_but_the_commands_stays() {
    const TOML: &str = ".codex/config.toml";
    const SKILL: &str = ".claude/skills/a/SKILL.md";
    let json = "\u{feff}{ // ./ok.sh é\r\n\t\"z\":1.50,\"hooks\" : {\"Stop\":[{\"hooks\":[\r\n  \
                {\"command\": @, \"type\":\"command\"}]}]}}";
    let toml =
        "# ./ok.sh é\r\n[[hooks.Stop]]\n[[hooks.Stop.hooks]]\ncommand  = @ # why\ntype='command'";
    let yaml = "---\r\ndescription: é: ./ok.sh\r\nhooks:\r\n  Stop:\r\n  - hooks:\r\n    - command: @\r\n      \
                type: command # why\r\n---\r\n./ok.sh\n";
    let flow = "---\nhooks: {Stop: [{hooks: [{type: command, command: @}]}]}\n---\n";
    for (file, frame, old, new) in [
        (
            CLAUDE,
            json,
            r#""\u0073h bin\/ok.sh""#,
            r#""\u0073h \"${CLAUDE_PROJECT_DIR}\"/bin\/ok.sh""#,
        ),
        (TOML, toml, r#""./ok.sh""#, r#""\"$(git rev-parse --show-toplevel)\"/ok.sh""#),
        (TOML, toml, "'./ok.sh'", r#"'"$(git rev-parse --show-toplevel)"/ok.sh'"#),
        (TOML, toml, "'''\n./ok.sh\n'''", "'''\n\"$(git rev-parse --show-toplevel)\"/ok.sh\n'''"),
        (SKILL, yaml, "./ok.sh 'a'", r#"'"${CLAUDE_PROJECT_DIR}"/ok.sh ''a'''"#),
        (SKILL, yaml, r#""./ok.sh""#, r#""\"${CLAUDE_PROJECT_DIR}\"/ok.sh""#),
        (SKILL, yaml, "'./ok.sh'", r#"'"${CLAUDE_PROJECT_DIR}"/ok.sh'"#),
        (SKILL, yaml, "|\r\n        ./ok.sh", "|\r\n        \"${CLAUDE_PROJECT_DIR}\"/ok.sh"),
        (
            SKILL,
            yaml,
            ">-\n        g\n        $CLAUDE_PROJECT_DIR",
            ">-\n        g\n        \"${CLAUDE_PROJECT_DIR}\"",
        ),
        (SKILL, flow, "sh ok.sh", r#"'sh "${CLAUDE_PROJECT_DIR}"/ok.sh'"#),
    ] {
        let root = with(file, &frame.replace('@', old));
        assert_eq!(reasons(&fix(&root)), "", "{old}");
        assert_eq!(read(&root, file), frame.replace('@', new));
    }
}

#[test]
fn a_script_gets_its_line_ends_and_its_execute_bit() {
    let text = stop_hook(GEMINI, "./guard");
    let root = project(&[(GEMINI, text.as_bytes()), ("guard", b"#!/bin/sh\r\nexit 0\r\n")]);
    let script = root.path().join("guard");
    fs::set_permissions(&script, fs::Permissions::from_mode(0o640)).unwrap();
    let shown = render::repairs(&fix(&root), true);
    assert!(shown.contains("mode 640 becomes 750\nCRLF becomes LF on 2 lines\n"), "{shown}");
    assert_eq!((read(&root, "guard").as_str(), mode(&script)), ("#!/bin/sh\nexit 0\n", 0o750));
    assert_eq!(codes(&root), "");

    let root = project(&[(GEMINI, text.as_bytes()), ("guard", b"import os\n")]);
    assert!(reasons(&fix(&root)).contains("no `#!` line"));
    assert_eq!(codes(&root), "script-not-executable!");
}

#[test]
fn nothing_outside_the_project_is_changed() {
    let text = stop_hook(CLAUDE, "$CLAUDE_PROJECT_DIR/bin/guard");
    let outside = project(&[("settings.json", text.as_bytes()), ("guard", b"#!/bin/sh\r\n")]);
    let linked = project(&[]);
    symlink(outside.path(), linked.path().join(".claude")).unwrap();
    symlink(outside.path(), linked.path().join("bin")).unwrap();
    assert_eq!(reasons(&fix(&linked)), "it lies outside the project\n".repeat(2));

    let twinned = project(&[(CLAUDE, text.as_bytes()), ("bin/keep", b"")]);
    fs::hard_link(outside.path().join("guard"), twinned.path().join("bin/guard")).unwrap();
    assert!(reasons(&fix(&twinned)).contains("hard link"));
    assert_eq!(
        [read(&outside, "settings.json"), read(&outside, "guard")],
        [&text, "#!/bin/sh\r\n"]
    );
    assert_eq!(mode(&outside.path().join("guard")), 0o644);
}

#[test]
fn a_file_that_two_engines_share_is_changed_only_to_suit_both() {
    let root = with(CLAUDE, &stop_hook(CLAUDE, "./ok.sh"));
    fs::create_dir(root.path().join(".codex")).unwrap();
    symlink("../.claude/settings.json", root.path().join(CODEX)).unwrap();
    let real = root.path().canonicalize().unwrap();
    let only = ["claude-code".to_owned()];
    let done = plan(&real, &only, &examine(&real, &only).unwrap()).unwrap();
    assert!(done.changes.is_empty() && reasons(&done).starts_with("codex runs the hook"));
}

#[test]
fn a_link_inside_the_project_stays_a_link() {
    let root = with("shared.json", &stop_hook(CLAUDE, "./ok.sh"));
    fs::create_dir(root.path().join(".claude")).unwrap();
    symlink("../shared.json", root.path().join(CLAUDE)).unwrap();
    assert_eq!(fix(&root).changes[0].file, "shared.json");
    assert!(root.path().join(CLAUDE).is_symlink());
    assert_eq!(codes(&root), "");
}

#[test]
fn a_hook_that_is_switched_off_by_its_command_stays_off() {
    let command = r#""$GEMINI_PROJECT_DIR/ok.sh""#;
    let mut settings: serde_json::Value = stop_hook(GEMINI, command).parse().unwrap();
    settings["hooksConfig"] = json!({"disabled": [command]});
    let done = fix(&with(GEMINI, &settings.to_string()));
    assert!(done.changes.is_empty() && reasons(&done).contains("would switch it on"));
}

#[test]
fn a_file_that_changes_after_the_plan_is_left_as_it_is() {
    let root = with(CLAUDE, &stop_hook(CLAUDE, "./ok.sh"));
    let mut late = planned(&root);
    fs::write(root.path().join(CLAUDE), "{}").unwrap();
    late.carry_out();
    assert_eq!([reasons(&late), read(&root, CLAUDE)], ["it has changed since it was read\n", "{}"]);
}

#[test]
fn the_user_is_told_where_a_change_needs_trust_again() {
    let shown = |file| render::repairs(&fix(&with(file, &stop_hook(file, "./ok.sh"))), true);
    let notice = "codex skips the changed hooks of .codex/hooks.json until you trust them again";
    assert!(shown(CODEX).contains(notice) && shown(CODEX).contains("\n+{\"hooks\""));
    assert!(!shown(CLAUDE).contains("trust"));
}
