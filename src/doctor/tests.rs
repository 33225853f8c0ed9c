use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::code::Code;
use super::finding::Finding;
use super::*;

const CLAUDE: &str = ".claude/settings.json";
const CODEX: &str = ".codex/hooks.json";
const GEMINI: &str = ".gemini/settings.json";

/// Only a file called `ok.sh` is executable.
fn project(files: &[(&str, &[u8])]) -> TempDir {
    let root = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        let mode = if name.ends_with("ok.sh") { 0o755 } else { 0o644 };
        fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
    }
    root
}

/// The codes, with `!` after an error's.
fn codes(root: &TempDir) -> String {
    let findings = examine(root.path(), &[]).unwrap().findings;
    let mark = |finding: &Finding| if finding.severity == Severity::Error { "!" } else { "" };
    findings.iter().map(|f| format!("{}{}", f.code.name(), mark(f))).collect::<Vec<_>>().join(" ")
}

fn check(file: &str, text: &str) -> String {
    codes(&project(&[
        (file, text.as_bytes()),
        ("ok.sh", b"#!/bin/sh\n"),
        ("plain.sh", b"#!/bin/sh\n"),
        ("crlf-ok.sh", b"#!/bin/sh\r\n"),
    ]))
}

fn config(event: &str, matcher: &str, mut entry: Value) -> String {
    entry["type"] = "command".into();
    json!({"hooks": {event: [{"matcher": matcher, "hooks": [entry]}]}}).to_string()
}

fn guard(file: &str, command: &str) -> String {
    let event = if file == GEMINI { "BeforeTool" } else { "PreToolUse" };
    check(file, &config(event, ".*", json!({"command": command})))
}

#[test]
fn a_sound_config_has_no_finding_in_any_dialect() {
    for name in Reference::emulations() {
        let dialect = crate::Dialect::builtin(name).unwrap();
        let entry = |event: &String| crate::HookEntry {
            event: event.clone(),
            command: "guard --strict".into(),
            timeout: Some(5),
            ..Default::default()
        };
        let hooks: Vec<_> = dialect.spec.events.keys().map(entry).collect();
        let root = project(&[(&dialect.spec.config.project, dialect.render(&hooks).as_bytes())]);
        let report = examine(root.path(), &[name.into()]).unwrap();
        assert_eq!(report.hooks.len(), hooks.len(), "{name}");
        assert!(report.findings.is_empty(), "{name}: {:?}", report.findings);
    }
}

#[test]
fn a_file_is_judged_as_its_own_engine_would_judge_it() {
    let sound = config("SessionEnd", "", json!({"command": "guard"}));
    let (bom, comment) = (format!("\u{feff}{sound}"), format!("// why\n{sound}"));
    assert_eq!([check(CLAUDE, &bom), check(CODEX, &bom)], ["", "wrong-encoding!"]);
    assert_eq!([check(CLAUDE, &comment), check(GEMINI, &comment)], ["comment!", ""]);
    assert_eq!(check(".claude/hooks.json", &sound), "unread-file!");
    assert_eq!(check(".factory/hooks.json", &sound), "misplaced-events!");
    assert_eq!(check(".factory/settings.json", &sound), "");
    assert_eq!(check(CODEX, r#"{"version": 1, "hooks": {}}"#), "bad-setting!");
    assert_eq!(check(CLAUDE, r#"{"hooks": {},}"#), "invalid-syntax!");
    assert_eq!(check(CLAUDE, r#"{"disableAllHooks": true}"#), "hooks-disabled");
    assert_eq!(check(CLAUDE, r#"{"hooks": {"Stop": [], "Stop": []}}"#), "replaced-hooks!");
}

#[test]
fn events_matchers_and_options_are_checked() {
    let hook = |file, event, matcher| check(file, &config(event, matcher, json!({"command": "g"})));
    assert_eq!(hook(CLAUDE, "preToolUse", ""), "unknown-event!");
    assert_eq!(hook(CLAUDE, "SomethingNew", ""), "unknown-event");
    assert_eq!(hook(GEMINI, "BeforeTool", "Bash"), "wrong-tool!");
    assert_eq!(hook(CLAUDE, "PreToolUse", "Bash(git *)"), "wrong-tool!");
    assert_eq!(hook(CLAUDE, "PreToolUse", "bash|Write"), "wrong-tool");
    assert_eq!(hook(CLAUDE, "PreToolUse", "Bash("), "bad-matcher!");
    assert_eq!(hook(GEMINI, "SessionStart", "startup|resume"), "bad-matcher!");
    for fine in ["^(?!Read)", "mcp__db__.*", "Edit|MultiEdit|Write"] {
        assert_eq!(hook(CLAUDE, "PreToolUse", fine), "", "{fine}");
    }
    let with = |file, event, key: &str, value: Value| {
        check(file, &config(event, "", json!({"command": "g", key: value})))
    };
    assert_eq!(with(GEMINI, "BeforeTool", "timeout", 5.into()), "timeout-unit!");
    assert_eq!(with(CLAUDE, "PreToolUse", "timeout", 5000.into()), "timeout-unit");
    assert_eq!(with(CLAUDE, "PreToolUse", "timeout", "5".into()), "bad-entry!");
    assert_eq!(with(CLAUDE, "PreToolUse", "async", true.into()), "background-guard");
    assert_eq!(with(CLAUDE, "PreToolUse", "timout", 5.into()), "unknown-key");
    let twice = r#"{"version": 1, "hooks": {"stop": [{"command": "g"}, {"command": "g"}]}}"#;
    assert_eq!(check(".cursor/hooks.json", twice), "duplicate-hook");
    let filter = r#"{"version": 1, "hooks": {"beforeShellExecution": [{"command": "g", "matcher": "rm -rf"}]}}"#;
    assert_eq!(check(".cursor/hooks.json", filter), "command-filter");
}

#[test]
fn scripts_paths_and_variables_are_checked() {
    for (file, command, expected) in [
        (CLAUDE, r#""$CLAUDE_PROJECT_DIR"/ok.sh"#, ""),
        (CLAUDE, r#"sh "${CLAUDE_PROJECT_DIR}/plain.sh""#, ""),
        (CLAUDE, r#"cd "$CLAUDE_PROJECT_DIR" && ./ok.sh"#, ""),
        (CLAUDE, "./ok.sh", "relative-path"),
        (CLAUDE, "$CLAUDE_PROJECT_DIR/ok.sh", "unquoted-path"),
        (CLAUDE, "[[ -f x ]] && exit 1", "bashism wrong-exit-code"),
        (CLAUDE, r#"fmt "$CLAUDE_TOOL_INPUT_FILE_PATH""#, "unset-variable"),
        (CLAUDE, r#"echo '{"decision":"deny"}'"#, "bad-answer!"),
        (CODEX, r#""$CLAUDE_PROJECT_DIR"/ok.sh"#, "unset-variable!"),
        (CODEX, r#""${CLAUDE_PROJECT_DIR:-.}"/ok.sh"#, ""),
        (GEMINI, "$GEMINI_PROJECT_DIR/ok.sh", ""),
        (GEMINI, r#""$GEMINI_PROJECT_DIR/ok.sh""#, "unquoted-path"),
        (GEMINI, "python3 absent.py", "missing-script!"),
        (GEMINI, "./absent.sh || ./ok.sh", "missing-script"),
        (GEMINI, "node dist/guard.js", "missing-script"),
        (GEMINI, "test -f absent.sh && ./absent.sh", ""),
        (GEMINI, "python3 -m absent.py", ""),
        (GEMINI, "./plain.sh", "script-not-executable!"),
        (GEMINI, "./crlf-ok.sh", "crlf-script!"),
        (GEMINI, "/Users/nobody-at-all/guard.sh", "personal-path missing-script!"),
    ] {
        assert_eq!(guard(file, command), expected, "{file}: {command}");
    }
}

#[test]
fn a_plugin_is_checked_for_the_engine_whose_variable_it_uses() {
    let text = config("AfterAgent", "", json!({"command": "${extensionPath}/ok.sh"}));
    let root = project(&[("tool/hooks/hooks.json", text.as_bytes()), ("tool/ok.sh", b"")]);
    assert_eq!(examine(root.path(), &[]).unwrap().hooks[0].engine, "gemini");
    assert_eq!(codes(&root), "bad-manifest! unquoted-path");
    let manifest = root.path().join("tool/gemini-extension.json");
    std::fs::write(manifest, r#"{"name": "tool", "version": "1"}"#).unwrap();
    assert_eq!(codes(&root), "unquoted-path");
}

#[test]
fn a_hostile_config_is_refused_with_its_cause() {
    let cause = |root: &TempDir| examine(root.path(), &[]).unwrap().findings.remove(0).message;
    let utf_16: Vec<u8> =
        "\u{feff}{\"hooks\":{}}".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let deep = format!("{{\"hooks\":{}", "[".repeat(100_000));
    let deep_toml = format!("hooks = {}", "[".repeat(100_000));
    for (file, bytes, expected) in [
        (CODEX, deep.as_bytes(), "nesting depth"),
        (".codex/config.toml", deep_toml.as_bytes(), "recurs"),
        (CODEX, b"{\"description\":\"caf\xe9\",\"hooks\":{}}", "not UTF-8"),
        (CODEX, &utf_16, "UTF-16"),
    ] {
        let message = cause(&project(&[(file, bytes)]));
        assert!(message.contains(expected), "{message}");
    }
    let root = project(&[(".codex/keep", b"")]);
    nix::unistd::mkfifo(&root.path().join(CODEX), nix::sys::stat::Mode::S_IRWXU).unwrap();
    assert_eq!(cause(&root), "not a regular file");
}

#[test]
fn each_format_gives_the_place_and_keeps_the_configs_text_inert() {
    let text = "{\"hooks\": {\n  \"é\\u001b[2J\": [{}]}}";
    let report = examine(project(&[(CLAUDE, text.as_bytes())]).path(), &[]).unwrap();
    let human = render::human(&report, false);
    assert!(human.contains(".claude/settings.json:2:3") && !human.contains('\x1b'), "{human}");
    let json: Value = serde_json::from_str(&render::json(&report)).unwrap();
    assert_eq!(
        (&json["findings"][0]["code"], &json["findings"][0]["line"]),
        (&"unknown-event".into(), &2.into())
    );
    let sarif: Value = serde_json::from_str(&render::sarif(&report)).unwrap();
    let region = &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"]["region"];
    assert_eq!(*region, json!({"startLine": 2, "startColumn": 3, "endColumn": 15}));
}

#[test]
fn the_docs_list_every_code() {
    let docs = include_str!("../../docs/doctor.md");
    for code in Code::ALL {
        assert!(docs.contains(&format!("| `{}` | {} |", code.name(), code.summary())), "{code:?}");
    }
}
