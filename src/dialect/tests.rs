//! Round trips through every built-in dialect, on seeded random input.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

use super::*;
use crate::contract::template::Values;
use crate::contract::{Answer, Call, Event, Tool};

fn dialects() -> impl Iterator<Item = Dialect> {
    Dialect::names().map(|name| Dialect::builtin(name).unwrap())
}

/// Any text, with what JSON, the shell and the templates give a meaning made likely.
const TEXT: &str = r#"(\PC|["'\\\n\t$`%]|\{event\}|\{command\}|//){0,24}"#;

proptest! {
    #![proptest_config(Config {
        cases: 48,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn a_shell_payload_decodes_to_the_same_command(command in TEXT) {
        for dialect in dialects() {
            for (name, event) in dialect.spec.events_for(Event::PreTool, Some(Tool::Shell)) {
                let others = ["session", "turn", "cwd", "project", "transcript", "timestamp", "epoch-ms", "call"];
                let mut values: Values = others.map(|key| (key.to_owned(), key.into())).into();
                values.insert("event".into(), name.into());
                values.extend(dialect.call_values(&Call::Shell { command: command.clone(), dir: None }));
                let stdin = dialect.payload(event, &values).to_string();
                let (fields, flaws) = dialect.decode(name, stdin.as_bytes());
                prop_assert!(flaws.is_empty(), "{dialect:?} {name}: {flaws:?}");
                prop_assert_eq!(fields.get("command"), Some(&Value::from(command.as_str())), "{:?}", dialect);
            }
        }
    }

    #[test]
    fn a_filled_answer_is_recognised_with_its_text_and_as_no_other_decision(text in TEXT) {
        let decisions = [Answer::Allow, Answer::Ask, Answer::Deny];
        for dialect in dialects().filter(Dialect::has_json_config) {
            for (name, event) in &dialect.spec.events {
                let values = Values::from([("event".into(), name.as_str().into()), ("text".into(), text.as_str().into())]);
                let spoken = |(answer, _): &(&Answer, &Form)| !matches!(answer, Answer::Abstain | Answer::SetVariable);
                for (answer, form) in event.answers.iter().filter(spoken) {
                    let output = template::fill(form, &values).unwrap();
                    let found = recognise(form, name, &output);
                    prop_assert!(found.is_some(), "{dialect:?} {name} {answer}");
                    let wanted = form.to_string().contains("{text}").then(|| &values["text"]);
                    let found = found.unwrap();
                    prop_assert_eq!(found.get("text"), wanted);
                    let mut rivals = event.answers.iter().filter(|(other, _)| *other != answer && decisions.contains(other));
                    let confused = decisions.contains(answer) && rivals.any(|(_, rival)| recognise(rival, name, &output).is_some());
                    prop_assert!(!confused, "{dialect:?} {name} {answer}");
                }
            }
        }
    }
}

#[test]
fn every_missing_or_mistyped_key_of_a_payload_is_named_at_once() {
    let payload = r#"{"hook_event_name": "PreToolUse", "session_id": null, "cwd": "/p",
        "transcript_path": null, "tool_name": "Bash", "tool_input": "{}"}"#;
    let dialect = Dialect::builtin("claude-code").unwrap();
    let (_, mut flaws) = dialect.decode("PreToolUse", payload.as_bytes());
    flaws.sort();
    let expected = [
        "`permission_mode` is missing",
        "`session_id` is not a string",
        "`tool_input` is not an object",
        "`tool_use_id` is missing",
    ];
    assert_eq!(flaws, expected);
}

#[test]
fn a_layout_that_lacks_what_it_needs_is_refused_with_the_key() {
    for (config, cause) in [
        ("layout = 'flat'", "needs a `project` or a `user` file"),
        ("layout = 'list', project = 'a', root = 'hooks'", "`config.entry` that is `{event}`"),
        ("layout = 'executables', project = 'a/{event}', user = 'a'", "ends in `/{event}`"),
        ("layout = 'executables', project = 'a/{event}', matcher = 'm'", "no place for"),
        ("layout = 'executables', project = 'a/{event}', endings = ['/..']", "such as `.sh`"),
        ("layout = 'flat', project = 'a', other-files = ['../*']", "no path inside a folder"),
    ] {
        let text = format!(
            "format = 1\nname = 'x'\nconfig = {{ {config} }}\ntools.shell = {{ name = 's', input = 1 }}\n\
             events.e = {{ on = ['pre-tool'], answers.deny = 'exit 2' }}"
        );
        let error = Dialect::from_toml(&text).unwrap_err().to_string();
        assert!(error.contains(cause), "{config}: {error}");
    }
}

#[test]
fn only_a_payload_that_says_so_is_excepted_from_its_event() {
    let dialect = Dialect::builtin("hermes").unwrap();
    let is_excepted = |event, payload: &str| dialect.is_excepted(event, payload.as_bytes());
    let blocked = r#"{"extra": {"status": "blocked"}}"#;
    assert!(is_excepted("post_tool_call", blocked));
    assert!(!is_excepted("pre_tool_call", blocked));
    for other in [r#"{"extra": {"status": "ok"}}"#, r#"{"status": "blocked"}"#, "{}", ""] {
        assert!(!is_excepted("post_tool_call", other), "{other}");
    }
}

#[test]
fn a_payloads_history_is_left_out_and_any_other_input_stays_byte_for_byte() {
    let dialect = Dialect::builtin("hermes").unwrap();
    let kept = |payload: &str| dialect.without_history("pre_llm_call", payload.into());
    assert_eq!(
        kept(r#"{"extra":{"conversation_history":["first"],"user_message":"second"}}"#),
        br#"{"extra":{"conversation_history":"(left out)","user_message":"second"}}"#
    );
    for other in [r#"{ "extra": {} }"#, "{cut", ""] {
        assert_eq!(kept(other), other.as_bytes());
    }
}
