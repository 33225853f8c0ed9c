use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::code::Code;
use super::finding::{Cost, Finding};
use super::*;

pub(super) const CLAUDE: &str = ".claude/settings.json";
pub(super) const CODEX: &str = ".codex/hooks.json";
pub(super) const GEMINI: &str = ".gemini/settings.json";

/// Only a file called `ok.sh` is executable.
pub(super) fn project(files: &[(&str, &[u8])]) -> TempDir {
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
pub(super) fn codes(root: &TempDir) -> String {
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

pub(super) fn config(event: &str, matcher: &str, mut entry: Value) -> String {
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
        let config = dialect.render(&hooks);
        let root = project(&[(&dialect.spec.config.project, config.as_bytes()), (".git", b"")]);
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
    let cause =
        |root: &TempDir| examine(root.path(), &[]).unwrap().findings.remove(0).first.message;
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
    let json: Value = serde_json::from_str(&render::json(&report, None)).unwrap();
    assert_eq!(
        (&json["findings"][0]["code"], &json["findings"][0]["line"]),
        (&"unknown-event".into(), &2.into())
    );
    let sarif: Value = serde_json::from_str(&render::sarif(&report)).unwrap();
    let region = &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"]["region"];
    assert_eq!(*region, json!({"startLine": 2, "startColumn": 3, "endColumn": 15}));
}

fn hook(file: &str, event: &str, matcher: &str, command: &str) -> String {
    check(file, &config(event, matcher, json!({"command": command})))
}

fn examined(file: &str, text: &str) -> Report {
    examine(project(&[(file, text.as_bytes())]).path(), &[]).unwrap()
}

#[test]
fn a_matcher_must_name_an_mcp_tool_as_its_engine_does() {
    const DROID: &str = ".factory/settings.json";
    for (file, matcher, expected) in [
        (CLAUDE, "mcp__db", "wrong-tool!"),
        (CLAUDE, "Bash|mcp__db__", "wrong-tool"),
        (CLAUDE, "Write|drop_table", "wrong-tool"),
        (CLAUDE, "Write|get-docs", "wrong-tool"),
        (CLAUDE, "Edit|Wirte", "wrong-tool"),
        (CLAUDE, "Write|mcp__.*__drop_table", ""),
        (CLAUDE, "mcp__db__drop_table", ""),
        (CLAUDE, "mcp__db__(drop|alter)_table", ""),
        (CLAUDE, "mcp__db|Web.*", ""),
        (CLAUDE, "Write|write_file|apply_patch", ""),
        (CODEX, "mcp__my-db__.*", "wrong-tool!"),
        (CODEX, "mcp__my_db__.*", ""),
        (CODEX, "Bash|some_new_tool", ""),
        (GEMINI, "mcp__db__.*", "wrong-tool!"),
        (GEMINI, "mcp__db__.*|mcp_db_.*", ""),
        (GEMINI, "write_file|drop_table", ""),
        (DROID, "mcp__db__.*", "wrong-tool!"),
        (DROID, "db___.*", ""),
    ] {
        let event = if file == GEMINI { "BeforeTool" } else { "PreToolUse" };
        assert_eq!(hook(file, event, matcher, "g"), expected, "{file}: {matcher}");
    }
}

#[test]
fn output_that_reaches_nobody_is_found() {
    let context = |event: &str| {
        let part = json!({"hookEventName": event, "additionalContext": "the plan"});
        format!("echo '{}'", json!({"hookSpecificOutput": part}))
    };
    for (event, command, expected) in [
        ("PostToolUse", "echo 'update the changelog'", "lost-output"),
        ("Stop", "cat \"$CLAUDE_PROJECT_DIR/CHECKLIST.md\"", "lost-output"),
        (
            "PreToolUse",
            "jq -r .cwd | grep -q prod && echo \"careful, $USER\" || true",
            "lost-output",
        ),
        ("Stop", "sh -c 'echo run the tests'", "lost-output"),
        ("SessionStart", "echo 'update the changelog'", ""),
        ("PreCompact", "echo 'keep the plan'", ""),
        ("PostToolUse", "make fmt && echo done", ""),
        ("PostToolUse", "echo edited >> log", ""),
        ("Stop", "echo 'run the tests' >&2; exit 2", ""),
        ("Stop", "echo note | jq -R '{systemMessage: .}'", ""),
        ("Stop", "{ echo note; } | jq -R '{systemMessage: .}'", ""),
        ("Stop", "echo \"$ANSWER\"", ""),
        ("PreCompact", &context("PreCompact"), "bad-answer"),
        ("Stop", &context("Stop"), ""),
        ("PostToolUse", &context("PostToolUse"), ""),
        ("SessionStart", r#"echo '{"async": true}'"#, ""),
        ("SessionStart", r#"echo '{"decision": "block", "reason": "no"}'"#, "bad-answer"),
        ("PreToolUse", r#"echo '{"systemMessage": null}'"#, "bad-answer!"),
        ("WorktreeCreate", "git config demo.flag on", "missing-output"),
        ("WorktreeCreate", "git worktree add ../w >&2 && echo \"$PWD/../w\"", ""),
        ("WorktreeCreate", "make-worktree", ""),
    ] {
        assert_eq!(hook(CLAUDE, event, "", command), expected, "{event}: {command}");
    }
    // Gemini shows such text to the user.
    assert_eq!(hook(GEMINI, "AfterTool", "", "echo saved"), "");
    let unawaited = json!({"command": "make-worktree", "async": true});
    assert_eq!(check(CLAUDE, &config("WorktreeCreate", "", unawaited)), "missing-output");
}

#[test]
fn an_entry_that_loads_and_never_runs_is_an_error() {
    let http = |event: &str| {
        let entry = json!({"type": "http", "url": "http://127.0.0.1:8765/"});
        check(CLAUDE, &json!({"hooks": {event: [{"hooks": [entry]}]}}).to_string())
    };
    assert_eq!([http("SessionStart"), http("Stop")], ["wrong-hook-type!", ""]);
    let asks =
        json!({"hooks": {"PreCompact": [{"hooks": [{"type": "prompt", "prompt": "Save"}]}]}});
    assert_eq!(check(CLAUDE, &asks.to_string()), "wrong-hook-type");
    let filtered =
        |event, rule: &str| check(CLAUDE, &config(event, "", json!({"command": "g", "if": rule})));
    assert_eq!(filtered("PostToolUse", "Edit(web/**)|Write(web/**)"), "bad-filter!");
    assert_eq!(filtered("Stop", "Bash(git *)"), "bad-filter!");
    assert_eq!(filtered("PostToolUse", "Edit(web/**)"), "");
}

#[test]
fn a_guard_that_rests_wholly_on_an_unset_variable_is_an_error() {
    for blind in [
        r#"echo "$CLAUDE_TOOL_INPUT" | grep -q 'rm -rf' && exit 2 || exit 0"#,
        r#"case "$CLAUDE_FILE_PATHS" in *.env|*.pem) echo no >&2; exit 2;; *.a|*.b) exit 2;; esac"#,
        r#"c=$(echo "$TOOL_INPUT" | jq -r .command); if [ "$c" = x ]; then exit 2; fi"#,
        r#"bash -c 'P=("*.a" "*.b"); for p in "${P[@]}"; do [[ $TOOL_INPUT == $p ]] && exit 2; done'"#,
        r#"bash -c 'if [[ $CLAUDE_TOOL_INPUT =~ (rm|dd) ]]; then exit 2; fi'"#,
    ] {
        assert_eq!(guard(CLAUDE, blind), "unset-variable!", "{blind}");
    }
    for sighted in [
        r#"grep -q 'rm -rf' && echo "not $CLAUDE_TOOL_INPUT" >&2 && exit 2"#,
        r#"[ -n "$CLAUDE_TOOL_INPUT" ] || [ -f frozen ] && exit 2"#,
        r#"[ "$(git branch --show-current)$CLAUDE_TOOL_NAME" = main ] && exit 2"#,
        r#"echo "no $CLAUDE_TOOL_NAME" >&2; exit 2"#,
        r#"guard "$CLAUDE_TOOL_INPUT""#,
    ] {
        assert_eq!(guard(CLAUDE, sighted), "unset-variable", "{sighted}");
    }
    assert_eq!(guard(CLAUDE, r#"read -r TOOL_INPUT; [ -z "$TOOL_INPUT" ] || exit 2"#), "");
}

#[test]
fn each_finding_says_what_it_costs() {
    let late = |event| config(event, "", json!({"command": "g", "timeout": "5"}));
    for (file, text, expected) in [
        (CLAUDE, late("PreToolUse"), Cost::File),
        (CLAUDE, late("PostToolUse"), Cost::Entry),
        (CODEX, late("PostToolUse"), Cost::File),
        (CLAUDE, config("Stopp", "", json!({"command": "g"})), Cost::Event),
        (CLAUDE, r#"{"hooks": {"Stop": {"hooks": []}}}"#.into(), Cost::Event),
        (CLAUDE, r#"{"hooks": {"Stop": [{"command": "g"}]}}"#.into(), Cost::Entry),
        (CLAUDE, r#"{"hooks": {"Stop": [], "Stop": []}}"#.into(), Cost::Event),
        (CLAUDE, r#"{"hooks": {}, "hooks": {}}"#.into(), Cost::File),
        (
            CLAUDE,
            config("Stop", "", json!({"command": "g"})).replacen("hooks", "hook", 1),
            Cost::File,
        ),
        (CLAUDE, config("Stop", "", json!({"command": "g", "note": 1})), Cost::Nothing),
        (CLAUDE, r#"{"hooks": {}, "sandbox": true}"#.into(), Cost::Unknown),
        (CLAUDE, r#"{"disableAllHooks": true}"#.into(), Cost::All),
        (GEMINI, r#"{"hooks": {,}}"#.into(), Cost::All),
    ] {
        let costs: Vec<_> = examined(file, &text).findings.iter().map(|f| f.cost).collect();
        assert_eq!(costs, [expected], "{file}: {text}");
    }
    let report = examined(CLAUDE, &late("PostToolUse"));
    assert!(render::human(&report, false).contains("= cost in claude-code: this entry\n"));
    let json: Value = serde_json::from_str(&render::json(&report, None)).unwrap();
    let sarif: Value = serde_json::from_str(&render::sarif(&report)).unwrap();
    assert_eq!(json["findings"][0]["cost"], "entry");
    assert_eq!(sarif["runs"][0]["results"][0]["properties"]["cost"], "entry");
}

#[test]
fn a_repeated_mistake_is_one_finding_with_its_places() {
    let entry =
        |n| json!({"type": "command", "command": format!("g $CLAUDE_PROJECT_DIR {n}"), "x": 1});
    let entries: Vec<_> = (0..120).map(entry).collect();
    let report =
        examined(CLAUDE, &format!("{:#}", json!({"hooks": {"Stop": [{"hooks": entries}]}})));
    let sizes: Vec<_> = report.findings.iter().map(|f| (f.code, f.count, f.places.len())).collect();
    assert_eq!(sizes, [(Code::UnquotedPath, 120, 100), (Code::UnknownKey, 120, 100)]);
    let human = render::human(&report, false);
    assert!(human.contains("also at: 13:24, 18:24,") && human.contains("and 20 more"), "{human}");
    let json: Value = serde_json::from_str(&render::json(&report, None)).unwrap();
    let first = &json["findings"][0];
    assert_eq!(
        [&first["line"], &first["places"][0]["line"], &first["places"][1]["line"]],
        [8, 8, 13]
    );
    let sarif: Value = serde_json::from_str(&render::sarif(&report)).unwrap();
    let related = &sarif["runs"][0]["results"][0]["relatedLocations"];
    assert_eq!(related[0]["physicalLocation"]["region"]["startLine"], 13);
}

#[test]
fn json_and_sarif_hold_nothing_that_a_log_or_a_viewer_would_obey() {
    let key = "{0}##[error]\u{9b}\u{202e}";
    let report = examined(CLAUDE, &config("Stop", "", json!({"command": "g", key: 1})));
    let (json, sarif) = (render::json(&report, None), render::sarif(&report));
    for text in [&json, &sarif] {
        assert!(!text.contains("##[") && !text.contains(['\u{9b}', '\u{202e}']), "{text}");
    }
    let json: Value = serde_json::from_str(&json).unwrap();
    assert!(json["findings"][0]["message"].as_str().unwrap().contains(key));
    let run = &serde_json::from_str::<Value>(&sarif).unwrap()["runs"][0];
    assert!(run["results"][0]["message"]["text"].as_str().unwrap().starts_with("`{{0}}"));
    let rules = run["tool"]["driver"]["rules"].as_array().unwrap();
    assert!(rules.iter().all(|rule| rule["fullDescription"]["text"].is_string()));
}

#[test]
fn the_hooks_of_a_skill_and_of_an_agent_are_checked() {
    let text = "---\nname: db\nhooks:\n  PreToolUse:\n    - matcher: bash\n      hooks:\n        \
                - type: command\n          command: g\n---\nText\n";
    for file in [".claude/skills/db/SKILL.md", ".claude/agents/db.md"] {
        assert_eq!(check(file, text), "wrong-tool!", "{file}");
        assert_eq!(check(file, &text.replace("bash", "Bash")), "", "{file}");
        assert_eq!(check(file, &text.replace(": g", ": \"a\"/g")), "invalid-syntax!", "{file}");
    }
}

#[test]
fn the_newer_events_and_tools_are_known() {
    for (file, event, matcher) in [
        (CLAUDE, "UserPromptExpansion", ""),
        (CLAUDE, "DirectoryAdded", ""),
        (CLAUDE, "PreModelSwitch", ""),
        (CLAUDE, "PreSkillShellCommand", ""),
        (CLAUDE, "PreToolUse", "CronCreate"),
        (CODEX, "PreModelRequest", ""),
        (GEMINI, "BeforeTool", "tracker_.*"),
        (".qwen/settings.json", "PreToolUse", "notebook_edit"),
    ] {
        assert_eq!(hook(file, event, matcher, "g"), "", "{file}: {event} {matcher}");
    }
}

#[test]
fn advice_fits_the_mistake() {
    let report = examined(CLAUDE, &config("preBash", "", json!({"command": "g"})));
    assert_eq!(report.findings[0].first.message, "`preBash` is not an event");
    let human = render::human(&examined(".codex/config.toml", "hooks = 1\nhooks = 2\n"), false);
    assert!(human.contains("duplicate key") && !human.contains("JSON"), "{human}");
}

#[test]
fn the_docs_list_every_code() {
    let docs = include_str!("../../docs/doctor.md");
    for code in Code::ALL {
        assert!(docs.contains(&format!("| `{}` | {} |", code.name(), code.summary())), "{code:?}");
    }
}
