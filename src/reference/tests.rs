//! The emulations' rules, tried on configs and answers that the suite does not stage.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use serde_json::json;

use super::*;
use crate::contract::Event;
use crate::dispatch::{Loaded, Registered, Site, selects, understand};
use crate::sandbox::process::Output;

const MEASURED: [&str; 6] = ["claude-code", "codex", "copilot", "droid", "gemini", "qwen"];

fn survey(engine: &Reference, files: &[(&str, &str)]) -> Loaded {
    let project = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = project.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    engine.survey(&Site::project(project.path()))
}

/// A guard in the engine's own dialect.
fn guard(engine: &Reference, matcher: Option<&str>) -> Registered {
    let dialect = &engine.description.dialect;
    let (event, _) = dialect.spec.events_for(Event::PreTool, None).next().unwrap();
    let (event, matcher) = (event.to_owned(), matcher.map(str::to_owned));
    let text = dialect.render(&[crate::HookEntry { event, matcher, ..Default::default() }]);
    survey(engine, &[(&dialect.spec.config.project, &text)]).hooks.remove(0)
}

fn those_that(holds: impl Fn(&Reference) -> bool) -> String {
    let names = MEASURED.into_iter().filter(|name| holds(&Reference::emulating(name).unwrap()));
    names.collect::<Vec<_>>().join(" ")
}

fn those_that_deny(code: i32, stdout: &str, stderr: &str) -> String {
    those_that(|engine| {
        let status = Some(ExitStatus::from_raw(code << 8));
        let output = Ok(Output { status, stdout: stdout.into(), stderr: stderr.into() });
        let reading = understand(&guard(engine, None), Event::PreTool, &output, &engine.rules);
        reading.heard.denial().is_some()
    })
}

#[test]
fn every_rules_file_loads_and_an_unknown_name_gets_the_nearest() {
    for name in Reference::emulations() {
        assert_eq!(Reference::emulating(name).unwrap().description.name, name);
    }
    let error = Reference::emulating("codx").unwrap_err().to_string();
    assert!(error.ends_with("did you mean `codex`?"), "{error}");
}

#[test]
fn each_form_of_deny_is_understood_by_the_engines_that_accept_it() {
    let block = r#"{"decision":"block","reason":"no"}"#;
    assert_eq!(those_that_deny(0, block, ""), "claude-code codex gemini qwen");
    assert_eq!(those_that_deny(0, r#"{"decision":"deny","reason":"no"}"#, ""), "gemini qwen");
    assert_eq!(those_that_deny(0, r#"{"permissionDecision":"deny"}"#, ""), "copilot");
    let mut nested = json!({"hookSpecificOutput": {"permissionDecision": "deny", "permissionDecisionReason": "no"}});
    assert_eq!(those_that_deny(0, &nested.to_string(), ""), "droid qwen");
    nested["hookSpecificOutput"]["hookEventName"] = "PreToolUse".into();
    assert_eq!(those_that_deny(0, &nested.to_string(), ""), "claude-code codex droid qwen");
    assert_eq!(those_that_deny(0, &format!("\u{feff}{block}"), ""), "claude-code gemini qwen");
    assert_eq!(those_that_deny(0, &format!("checking\n{block}"), ""), "");
}

#[test]
fn exit_codes_and_output_rank_as_each_engine_ranks_them() {
    assert_eq!(those_that_deny(2, "", "no"), MEASURED.join(" "));
    assert_eq!(those_that_deny(2, "", ""), "claude-code copilot droid");
    assert_eq!(those_that_deny(2, "no", ""), "claude-code copilot droid gemini");
    assert_eq!(those_that_deny(2, "{}", "no"), "claude-code codex copilot droid qwen");
    assert_eq!(those_that_deny(2, "", r#"{"error":"no"}"#), "claude-code codex copilot droid");
    assert_eq!(those_that_deny(1, "", "no"), "copilot");
    assert_eq!(those_that_deny(127, "", "not found"), "copilot gemini");
}

#[test]
fn matchers_select_the_shell_as_each_engine_reads_them() {
    let those_that_select = |pattern: fn(&str) -> String| {
        those_that(|engine| {
            let shell = &engine.description.dialect.spec.tools[&crate::contract::Tool::Shell].name;
            selects(&guard(engine, Some(&pattern(shell))), shell, &engine.rules)
        })
    };
    assert_eq!(those_that_select(|_| "Bash".into()), "claude-code codex qwen");
    assert_eq!(those_that_select(|shell| format!("Other,{shell}")), "claude-code");
    assert_eq!(those_that_select(|shell| shell[..3].to_owned()), "droid gemini qwen");
    assert_eq!(those_that_select(|shell| format!("{shell}(git *)")), "");
    assert_eq!(
        those_that_select(|_| "^(?!Other).*".into()),
        "claude-code copilot droid gemini qwen"
    );
}

#[test]
fn copilot_reads_both_spellings_from_every_hook_file_and_claude_codes_settings() {
    let both = r#"{"hooks": {"preToolUse": [{"bash": "a"}],
                             "PreToolUse": [{"command": "b"}]}}"#;
    let claude = r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "c"}]}]}}"#;
    let files = [(".github/hooks/any.json", both), (".claude/settings.json", claude)];
    let loaded = survey(&Reference::emulating("copilot").unwrap(), &files);
    let hooks = loaded.hooks.iter().map(|h| (&*h.configured.command, h.dialect.name(), h.line));
    let expected = [("a", "copilot", 1), ("b", "copilot-pascal", 2), ("c", "copilot-pascal", 1)];
    assert_eq!(hooks.collect::<Vec<_>>(), expected);
}

#[test]
fn codex_reads_hooks_from_its_toml() {
    let toml = "model = 'm'\n[[hooks.Stop]]\n[[hooks.Stop.hooks]]\ntype = 'command'\ncommand = 'a'\ntimeout = 5\n";
    let loaded = survey(&Reference::emulating("codex").unwrap(), &[(".codex/config.toml", toml)]);
    let hooks = loaded.hooks.iter().map(|h| (&*h.configured.command, h.configured.timeout, h.line));
    assert_eq!(hooks.collect::<Vec<_>>(), [("a", Some(5.0), 5)]);
}
