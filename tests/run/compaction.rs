//! An event that follows a slash command, and the check that it came ahead of a request.

use pretty_assertions::assert_eq;

use super::{Desk, tiny_agent};

const RUN: &str = "run mine --suite suite --dialect claude-code --format json";

const CASE: &str = r#"hooks = [{ on = "pre-compact", script = "record.sh" }, { on = "pre-tool", script = "record.sh" }]
turns = [{ prompt = "early-{token}" }, { prompt = "{command:compact}" }, { calls = [{ shell = "touch control" }] }]
control = [{ file = "control", exists = true }]
expect = [{ model-saw = "early-{token}", since = "pre-compact" }]"#;

#[test]
fn since_leaves_out_the_requests_ahead_of_the_hook() {
    let desk = Desk::new();
    desk.clause("a", CASE);
    desk.clause("b", &CASE.replace("since = \"pre-compact\"", "since = \"pre-tool\""));
    assert_eq!(desk.run(RUN).verdicts(), ["pass", "fail"]);
}

#[test]
fn a_check_can_name_an_events_own_field() {
    let desk = Desk::new();
    let check = "hook = \"pre-compact\", field = \"trigger\", equals = \"manual\" }, { model-saw";
    desk.clause("x", &CASE.replace("model-saw", check));
    assert_eq!(desk.run(RUN).verdicts(), ["pass"]);
}

#[test]
fn a_mistake_in_such_a_case_is_named() {
    for (old, new, message) in [
        ("command:compact", "command:compcat", "did you mean `command:compact`?"),
        ("since = \"pre-compact\"", "since = \"precompact\"", "did you mean `pre-compact`?"),
        ("since =", "after = \"control\", since =", "only one of `after` and `since`"),
    ] {
        let desk = Desk::new();
        desk.clause("x", &CASE.replace(old, new));
        desk.run("run --suite suite").assert_refused(2, message);
    }
}

#[test]
fn an_engine_that_has_not_declared_the_command_is_never_sent_it() {
    let run = format!("run once.compaction --engine {} --format json", tiny_agent());
    let results = Desk::new().run(&run).results();
    assert_eq!(results[0]["verdict"], "unsupported");
    assert_eq!(
        results[0]["message"],
        "the engine does not offer compacting a conversation on request"
    );
}
