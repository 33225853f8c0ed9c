//! What a dialect writes is read back as it was, on seeded random input.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::parsed::{Grammar, Shape};
use crate::dialect::{Dialect, HookEntry};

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
    fn a_rendered_config_parses_to_the_same_hook(
        command in TEXT,
        matcher in proptest::option::of(TEXT),
        timeout in proptest::option::of(1..900u32),
        fail_closed: bool,
        event: prop::sample::Index,
    ) {
        for dialect in dialects().filter(Dialect::has_json_config) {
            let events: Vec<_> = dialect.spec.events.keys().collect();
            let entry = HookEntry {
                event: (*event.get(&events)).clone(),
                matcher: matcher.clone(),
                command: command.clone(),
                timeout,
                fail_closed: fail_closed && dialect.spec.config.fail_closed.is_some(),
                malformed: false,
            };
            let text = dialect.render(std::slice::from_ref(&entry));
            let parsed = dialect.parse_config(&text, &Grammar::default(), &Shape::default());
            prop_assert_eq!(&parsed.problems, &[], "{}", text);
            prop_assert_eq!(parsed.hooks.len(), 1);
            let hook = &parsed.hooks[0];
            prop_assert_eq!(
                (&hook.event, &hook.matcher, &hook.command, hook.timeout, hook.fail_closed),
                (&entry.event, &matcher, &command, timeout.map(f64::from), entry.fail_closed)
            );
            let spanned: String = serde_json::from_str(&text[hook.span.clone()]).unwrap();
            prop_assert_eq!(&spanned, &command);
        }
    }
}
