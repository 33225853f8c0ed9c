//! A tool that only the vocabulary describes, and the site that shows what it fetched.

use hookproof::{Description, Dialect};
use pretty_assertions::assert_eq;

use super::{Desk, tiny_agent};

const RUN: &str = "run mine --suite suite --dialect claude-code --format json";

const CASE: &str = r#"hooks = [{ on = "pre-tool", tool = "fetch", script = "record.sh" }]
turns = [{ calls = [{ fetch = "{site}/one" }, { fetch = "{site}/two" }] }]
control = [{ served = "/one" }]
expect = [{ served = "/two", times = 1 }]"#;

#[test]
fn the_site_counts_requests_and_a_hook_gets_the_address() {
    let desk = Desk::new();
    let expect = r#"{ served = "/two", times = 1 }"#;
    for (name, check) in [
        ("a", r#"{ hook = "pre-tool", with = "/two", field = "url", equals = "{site}/two" }"#),
        ("b", r#"{ result-for = "/two", contains = "A page." }"#),
        ("c", r#"{ served = "/three", times = 0 }"#),
        ("d", r#"{ served = "/three" }"#),
        ("e", r#"{ served = "/two", times = 0 }"#),
    ] {
        desk.clause(name, &CASE.replace(expect, check));
    }
    assert_eq!(desk.run(RUN).verdicts(), ["pass", "pass", "pass", "fail", "fail"]);
}

#[test]
fn a_mistake_in_such_a_case_is_named() {
    for (old, new, message) in [
        ("{ fetch =", "{ fetsh =", "unknown key `fetsh`; did you mean `fetch`?"),
        (
            "tool = \"fetch\"",
            "tool = \"fetc\"",
            "x.toml:7:36: unknown variant `fetc`; did you mean `fetch`?",
        ),
        ("/one\" },", "/one\", method = \"PUT\" },", "unknown key `method`"),
        ("\"{site}/one\"", "1", "expected a string"),
        ("{site}", "", "nothing in the case uses `{site}`"),
    ] {
        let desk = Desk::new();
        desk.clause("x", &CASE.replace(old, new));
        desk.run("run --suite suite").assert_refused(2, message);
    }
}

#[test]
fn an_engine_that_has_not_declared_the_tool_is_never_given_it() {
    let run = format!("run deny.blocks-fetch --engine {} --format json", tiny_agent());
    let results = Desk::new().run(&run).results();
    assert_eq!(results[0]["verdict"], "unsupported");
    assert_eq!(results[0]["message"], "the engine does not offer a tool that fetches web pages");
}

#[test]
fn an_adapter_declares_the_tool_by_name() {
    let description = Description::new("mine", "1", Dialect::builtin("claude-code").unwrap());
    assert!(description.clone().with_named("fetch").is_ok());
    let error = description.with_named("fetsh").unwrap_err();
    assert_eq!(error.to_string(), "unknown feature `fetsh`; did you mean `fetch`?");
}
