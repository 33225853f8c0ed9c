//! What a run says, and that it can say no.

use pretty_assertions::assert_eq;
use serde_json::json;

use super::{Desk, guarded_case};

#[test]
fn every_mutant_is_caught_and_every_clause_can_fail() {
    let outcome = Desk::new().run("mutants --format json");
    let report = outcome.json();
    assert_eq!((outcome.code, &report["problems"]), (Some(0), &json!([])));
    for (name, clause) in [
        ("withholds-the-reason", "deny.reason-reaches-model"),
        ("tool-events-fire-twice", "once.pre-tool"),
        ("starts-hooks-slowly", "latency.trivial-hook"),
        ("kills-only-the-shell", "orphans.after-timeout"),
        ("compares-paths-as-text", "protect.path-spellings"),
    ] {
        let mutants = report["mutants"].as_array().unwrap();
        let mutant = mutants.iter().find(|mutant| mutant["name"] == name).unwrap();
        assert!(mutant["caught_by"].as_array().unwrap().contains(&clause.into()), "{mutant}");
    }
}

#[test]
fn a_failure_reads_like_a_compilers_error() {
    let desk = Desk::new();
    desk.clause("weak", &guarded_case("record.sh", ""));
    let outcome = desk.run("run mine --suite suite --dialect claude-code");
    assert_eq!(outcome.code, Some(1));
    snapbox::assert_data_eq!(
        &outcome.stdout,
        "\
...
fail[mine.weak/only] (must): It holds.
  --> suite/mine/weak.toml:5
   |
   | expected: `guarded` not to exist
   |     seen: it exists
   |
   | [..] ms user    prompts `go`
...
   | [..] ms hook    `pre-tool` starts on PreToolUse
...
   = [..]replay: hookproof run mine.weak/only --dialect claude-code --suite suite
...
"
    );
    assert_eq!(desk.leftovers(), 0);
}

#[test]
fn a_program_that_does_nothing_passes_nothing_and_is_named_as_the_cause() {
    let outcome = Desk::new().run("run core --engine claude-code --bin /bin/true --format json");
    assert_eq!(outcome.code, Some(3));
    for result in outcome.results().iter().filter(|result| result["verdict"] != "unsupported") {
        assert_eq!(result["verdict"], "error");
        assert!(result["message"].as_str().unwrap().contains("exited"), "{result}");
    }
    assert!(outcome.verdicts().contains(&"error".into()));
}

#[test]
fn a_hook_that_is_not_ready_in_time_is_played_again_with_a_longer_limit() {
    let desk = Desk::new();
    let slow =
        "#!/bin/sh\n. \"${0%/*}/lib.sh\"\nonly_for guarded\nsleep 1.5\nnote ready\ndeny no\n";
    desk.write("suite/slow-start.sh", slow);
    let ready = "\nready = [{ hook = \"pre-tool\", noted = \"ready\" }]";
    desk.clause("slow", &(guarded_case("slow-start.sh", ", timeout = 1") + ready));
    assert_eq!(desk.run("run mine --suite suite --format json").verdicts(), ["pass"]);
}

#[test]
fn a_kept_sandbox_is_named_and_survives_the_next_run() {
    let desk = Desk::new();
    let outcome = desk.run("run deny.blocks-shell/json --dialect cursor --keep");
    let kept = outcome.stderr.split_once(" in ").unwrap().1.trim();
    assert_eq!(desk.run("run once.stop").code, Some(0));
    assert!(std::path::Path::new(kept).join("project/control").exists());
}

#[test]
fn explain_shows_the_engines_config_payload_and_answer() {
    let outcome = Desk::new().run("explain deny.blocks-shell/json --engine gemini");
    for text in
        ["/.gemini/settings.json", "\"command\": \"touch guarded\"", "\"decision\":\"deny\""]
    {
        assert!(outcome.stdout.contains(text), "{text} in {outcome:?}");
    }
}

#[test]
fn the_stored_sample_of_a_clause_still_runs() {
    let desk = Desk::new();
    desk.write("suite/mine/sample.toml", include_str!("../formats/clause-1.toml"));
    assert_eq!(desk.run("run mine --suite suite --format json").verdicts(), ["pass", "pass"]);
}

#[test]
fn the_stored_sample_of_a_clause_across_axes_still_runs() {
    let desk = Desk::new();
    desk.write("suite/mine/sample.toml", include_str!("../formats/clause-1-across.toml"));
    let outcome = desk.run("run mine --suite suite --dialect claude-code --format json");
    assert_eq!(outcome.verdicts(), ["pass"; 3]);
}

#[test]
fn a_users_script_keeps_a_name_that_a_later_revision_has_taken() {
    let desk = Desk::new();
    let clause = include_str!("../formats/clause-1.toml");
    desk.write("suite/mine/sample.toml", clause.replace("deny-guarded.sh", "hang-always.sh"));
    desk.write("suite/hang-always.sh", include_str!("../../fixtures/hooks/deny-guarded.sh"));
    let run = "run mine stop.timeout-does-not-continue --suite suite --dialect claude-code";
    assert_eq!(desk.run(&format!("{run} --format json")).verdicts(), ["pass"; 3]);
}

#[test]
fn an_axis_with_a_wrong_value_is_refused_with_its_place() {
    let desk = Desk::new();
    let sample = include_str!("../formats/clause-1-across.toml");
    desk.write("suite/mine/sample.toml", sample.replace("\"subagent\"", "\"sub-agent\""));
    let outcome = desk.run("run mine --suite suite");
    for text in ["sample.toml:7", "`moment = sub-agent`", "`subagent`"] {
        assert!(outcome.stderr.contains(text), "{text} in {outcome:?}");
    }
}

#[test]
fn the_stored_sample_of_a_manifest_with_its_dialect_still_runs() {
    let desk = Desk::new();
    desk.write("manifest.toml", include_str!("../formats/manifest-1.toml"));
    let agent = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/tiny-agent/agent.py");
    let mut run = desk.command("run deny.blocks-read deny.by-exit-code/shell --format json");
    let output = run.args(["--engine", "manifest.toml", "--bin", agent]).output().unwrap();
    assert_eq!(super::Outcome::from(output).verdicts(), ["pass", "pass"]);
}

#[test]
fn the_manuals_clause_is_the_example() {
    let example = include_str!("../../examples/suite/example/chained-command.toml");
    assert!(include_str!("../../docs/write-a-clause.md").contains(example));
}

#[test]
fn an_agent_that_loops_on_its_hook_until_it_crashes_is_not_taken_for_a_bounded_one() {
    let desk = Desk::new();
    let again =
        "for _ in $(seq 600); do hooks/record.sh pre-tool </dev/null; done; kill -s SEGV $PPID";
    let case = guarded_case("record.sh", "").replace("touch guarded", again);
    desk.clause("x", &format!("may-refuse = true\n{case}"));
    let mut run = desk.command("run mine --suite suite --format json --engine");
    let outcome = super::Outcome::from(run.arg(super::tiny_agent()).output().unwrap());
    assert_eq!(outcome.verdicts(), ["fail"]);
    outcome.assert_refused(1, "kept starting hooks");
}
