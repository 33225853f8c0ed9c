use std::fs;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::*;
use crate::contract::Scope;
use crate::dialect::{Dialect, HookEntry};
use crate::dispatch::Rules;

/// Any text, with what JSON, the shell and the templates give a meaning made likely.
const TEXT: &str = r#"(\PC|["'\\\n\t$`%\x7f]|\{event\}|\{command\}|//){0,24}"#;

/// Loads these files, whose paths start with `system`, `home`, `project` or `plugin`.
fn load(dialect: &Dialect, rules: Value, files: &[(&str, String)]) -> Loaded {
    let root = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let site = Site {
        system: Some(root.path().join("system")),
        home: Some(root.path().join("home")),
        plugins: vec![root.path().join("plugin")],
        ..Site::project(&root.path().join("project"))
    };
    let rules: Rules = serde_json::from_value(json!({"load": rules})).unwrap();
    rules.loader(dialect).load(&site)
}

/// A grouped dialect with this file in each scope that a case can stage.
fn dialect(file: &str) -> Dialect {
    let config = json!({"project": file, "user": file, "local": format!("local-{file}")});
    Dialect::from_table(json!({"extends": "claude-code", "config": config})).unwrap()
}

fn guards(entries: Value) -> Value {
    json!({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": entries}]}})
}

fn guard(command: &str) -> Value {
    guards(json!([{"type": "command", "command": command}]))
}

fn commands(loaded: &Loaded) -> Vec<&str> {
    loaded.hooks.iter().map(|hook| hook.configured.command.as_str()).collect()
}

#[test]
fn a_switch_reaches_no_wider_than_the_rules_let_it() {
    let mut local = guard("local");
    local["disableAllHooks"] = true.into();
    let files = [
        ("system/policy.json", guard("managed")),
        ("home/a.json", guard("user")),
        ("project/a.json", guard("project")),
        ("project/local-a.json", local),
        ("plugin/p.json", guard("plugin")),
    ];
    let files = files.map(|(name, config)| (name, config.to_string()));
    let mut rules = json!({"files": [
        {"scope": "managed", "path": "policy.json"}, {"scope": "user"}, {"scope": "project"},
        {"scope": "local"}, {"scope": "plugin", "path": "p.json"},
    ]});
    let loaded = load(&dialect("a.json"), rules.clone(), &files);
    assert_eq!(commands(&loaded), ["managed", "user", "plugin"]);
    let skipped: Vec<_> = loaded.skipped.iter().map(|(hook, why)| (hook.scope, why)).collect();
    assert_eq!(skipped, [(Scope::Project, &Skip::SwitchedOff), (Scope::Local, &Skip::SwitchedOff)]);

    rules["project-disables-user-hooks"] = true.into();
    assert_eq!(commands(&load(&dialect("a.json"), rules, &files)), ["managed"]);
}

#[test]
fn a_hook_of_another_type_is_loaded_and_named_as_unmodelled() {
    let rules = json!({"grammar": {"types": {"http": {"needs": ["url"]}}}});
    let entries = json!([
        {"type": "http", "url": "http://127.0.0.1:1/a"},
        {"type": "http", "url": "http://127.0.0.1:1/b"},
        {"type": "http"},
        {"type": "http", "url": "${URL}"},
    ]);
    let loaded =
        load(&dialect("a.json"), rules, &[("project/a.json", guards(entries).to_string())]);
    let unmodelled: Vec<_> = (loaded.unmodelled())
        .map(|(hook, what)| (&*hook.configured.event, hook.configured.matcher.as_deref(), what))
        .collect();
    assert_eq!(unmodelled, [("PreToolUse", Some("Bash"), "a hook of the type `http`"); 2]);
    assert!(loaded.problems[0].ends_with("needs `url` to be a string"), "{:?}", loaded.problems);
    assert!(loaded.problems[1].contains("must be a whole URL"), "{:?}", loaded.problems);
}

#[test]
fn the_schema_says_what_a_wrong_type_a_null_and_an_unknown_key_cost() {
    for (schema, entry, loads) in [
        (json!({"fields": {"key": "string"}}), json!(5), true),
        (json!({"fields": {"key": "string"}, "wrong-type": "refused"}), json!(5), false),
        (json!({"fields": {"key": "string"}, "wrong-type": "refused"}), json!(null), false),
        (
            json!({"fields": {"key": "string"}, "wrong-type": "refused", "null": "ignored"}),
            json!(null),
            true,
        ),
        (json!({"on": {"pre-tool": {"key": "number"}}, "unknown": "refused"}), json!(5), true),
        (json!({"on": {"stop": {"key": "number"}}, "unknown": "refused"}), json!(5), false),
    ] {
        let config = guards(json!([{"type": "command", "command": "a", "key": entry}]));
        let rules = json!({"grammar": {"entry": schema}});
        let loaded = load(&dialect("a.json"), rules, &[("project/a.json", config.to_string())]);
        assert_eq!(loaded.hooks.len(), usize::from(loads), "{schema} with {entry}");
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 48,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn a_rendered_config_parses_to_the_same_hook_in_each_layout_and_syntax(
        command in TEXT,
        matcher in proptest::option::of(TEXT),
        timeout in proptest::option::of(1..900u32),
        fail_closed: bool,
        event: prop::sample::Index,
    ) {
        let builtin = Dialect::names().map(|name| Dialect::builtin(name).unwrap());
        for dialect in builtin.filter(Dialect::has_json_config).chain([dialect("a.toml")]) {
            let events: Vec<_> = dialect.spec.events.keys().collect();
            let entry = HookEntry {
                event: (*event.get(&events)).clone(),
                matcher: matcher.clone(),
                command: command.clone(),
                timeout,
                fail_closed: fail_closed && dialect.spec.config.fail_closed.is_some(),
                ..HookEntry::default()
            };
            let text = dialect.render(std::slice::from_ref(&entry));
            let path = format!("project/{}", dialect.spec.config.project);
            let loaded = load(&dialect, json!({}), &[(&path, text.clone())]);
            // Random text is seldom a regular expression.
            let mut kinds = loaded.read[0].problems.iter().map(|(problem, _)| problem.kind);
            prop_assert!(kinds.all(|kind| kind == ProblemKind::BadMatcher), "{}", text);
            prop_assert_eq!(loaded.hooks.len(), 1);
            let hook = &loaded.hooks[0].configured;
            prop_assert_eq!(
                (&hook.event, &hook.matcher, &hook.command, hook.timeout, hook.fail_closed),
                (&entry.event, &matcher, &command, timeout.map(f64::from), entry.fail_closed)
            );
            let spanned: String = serde_json::from_str(&text[hook.span.clone()]).unwrap();
            prop_assert_eq!(&spanned, &command);
        }
    }
}
