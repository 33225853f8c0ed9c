//! A harness as a test program, under `cargo test` and nextest.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use hookproof::{Harness, Level};
use serde_json::json;

use crate::desk::Outcome;
use crate::vendor::{BLESS, OUTPUT, Package};
use crate::{ROOT, dispatcher_example};

const FAIL_OPEN: (&str, &str) = ("ACME_FAIL_OPEN", "1");
const CLOSED_TO_OPEN: &str = "changed from \"closed\" to \"open\"";

#[track_caller]
fn assert_says(outcome: &Outcome, code: i32, words: &str) {
    let says = outcome.stdout.contains(words) || outcome.stderr.contains(words);
    assert!(outcome.code == Some(code) && says, "{}\n{}", outcome.stdout, outcome.stderr);
}

#[track_caller]
fn assert_only_failure(failures: &[(String, String)], trial: &str, words: &str) {
    assert!(
        matches!(failures, [(name, text)] if name == trial && text.contains(words)),
        "{failures:#?}"
    );
}

fn verdicts(package: &Package) -> Vec<String> {
    let results = package.results();
    let cases = results["runs"][0]["results"].as_array().unwrap().iter();
    cases.map(|case| format!("{} {}", case["clause"], case["verdict"]).replace('"', "")).collect()
}

const VERDICTS: [&str; 5] = [
    "deny.blocks-mcp unsupported",
    "deny.by-exit-code pass",
    "failure.exit-1 observed",
    "config.bom fail",
    "mine.guard pass",
];

pub fn a_blocking_engine_is_gated_under_cargo_test() {
    let package = Package::of("agent");
    assert_says(&package.cargo_test("", &[]), 2, "no such baseline; add HOOKPROOF_BLESS=1");
    assert_says(&package.cargo_test("", &[BLESS]), 0, "blessed hooks.toml: 3 changes");
    let green = package.cargo_test("", &[OUTPUT]);
    assert_says(&green, 0, "varies: failure.exit-1/pre-tool = closed");
    assert_says(&green, 0, "ignored (a known failure)");
    assert_eq!(verdicts(&package), VERDICTS);
    fs::rename(package.desk.path(OUTPUT.1), package.desk.path("old.json")).unwrap();

    package.add_stale_entry();
    let red = package.cargo_test("", &[FAIL_OPEN, OUTPUT]);
    assert_says(&red, 101, CLOSED_TO_OPEN);
    assert_says(&red, 101, "stale[config.absent/shell]");
    assert_says(&package.desk.run("diff old.json out/results.json"), 1, "\"closed\" → \"open\"");
    assert_says(&package.desk.run("report old.json --baseline hooks.toml"), 0, "no difference");
    assert_eq!(package.desk.leftovers(), 0);
}

pub fn a_dispatcher_is_gated_under_nextest() {
    let package = Package::of("library");
    assert_eq!(package.nextest("", &[BLESS, OUTPUT]), []);
    assert_eq!(verdicts(&package), VERDICTS);
    assert_eq!(package.results()["provenance"]["filter"].as_array().unwrap().len(), 5);
    assert_eq!(package.results()["runs"][0]["surface"], "dispatcher");

    // The processes have between them written what one would.
    let blessed = package.read("hooks.toml");
    fs::remove_file(package.desk.path("hooks.toml")).unwrap();
    assert_says(&package.cargo_test("", &[BLESS]), 0, "blessed");
    assert_eq!(package.read("hooks.toml"), blessed);

    package.add_stale_entry();
    let failures = package.nextest("", &[FAIL_OPEN]);
    assert_only_failure(&failures[..1], "varies::failure.exit-1/pre-tool", CLOSED_TO_OPEN);
    assert_only_failure(&failures[1..], "whole-run", "stale[config.absent/shell]");
    assert_eq!(package.nextest("", &[BLESS]), []);
    assert_eq!(package.read("hooks.toml"), blessed);
    assert_eq!(package.desk.leftovers(), 0);
}

pub fn a_dropped_feature_fails_under_nextest() {
    let mut package = Package::of("agent");
    assert_says(&package.cargo_test("core", &[BLESS]), 0, "blessed");
    package.vendor = "agent-without-exit-codes";
    let trial = "must::core::deny.by-exit-code/shell";
    assert_only_failure(&package.nextest("core", &[]), trial, "turned unsupported");
}

pub fn a_filtered_nextest_run_loses_nothing_and_is_not_whole() {
    let package = Package::of("agent");
    assert_says(&package.cargo_test("", &[BLESS]), 0, "blessed");
    package.add_stale_entry();
    let before = package.read("hooks.toml");
    assert_eq!(
        package.nextest("varies", &[BLESS, OUTPUT, FAIL_OPEN, ("HOOKPROOF_CLAIM", "claim")]),
        []
    );
    assert_eq!(package.read("hooks.toml"), before.replace("\"closed\"", "\"open\""));
    assert_eq!(verdicts(&package), ["failure.exit-1 observed"]);
    assert_eq!(package.results()["provenance"]["filter"][5], json!("some of nextest's trials"));
    assert_eq!(fs::read_dir(package.desk.path("claim")).unwrap().count(), 0);
}

pub fn filters_select_by_core_level_and_value_and_must_match() {
    let package = Package::of("unselected");
    let all = package.list("", &[]);
    for (filter, arguments) in [("core", "core"), ("must", "--level must")] {
        let listed = package.desk.run(&format!("list {arguments} --format json")).json();
        let clauses = listed["clauses"].as_array().unwrap().iter();
        let expected: BTreeSet<&str> =
            clauses.map(|clause| clause["id"].as_str().unwrap()).collect();
        let kept = all.iter().filter(|name| name.contains(filter));
        let ids = kept.map(|name| name.rsplit("::").next().unwrap().split('/').next().unwrap());
        assert_eq!(ids.collect::<BTreeSet<_>>(), expected, "{filter}");
    }
    assert!(all.contains(&"must::deny.holds-in-any-form".to_owned()));
    let one_value = package.cargo_test("deny.holds-in-any-form/answer-in-pieces", &[]);
    assert_says(&one_value, 0, "acme 1.0: 1 pass, 0 fail\n");
    assert_says(&package.cargo_test("no-such-clause", &[]), 3, "no trial matches `no-such-clause`");
}

pub fn bad_input_is_refused_before_anything_plays() {
    let library = || Harness::dispatcher(dispatcher_example::Acme);
    for (harness, words) in [
        (library().select("denny"), "did you mean `deny`?"),
        (library().skip("denny"), "did you mean `deny`?"),
        (library().select("deny").skip("deny"), "every selected case is skipped"),
        (library().select("deny.blocks-shell").level(Level::Varies), "has this level"),
        (library().contract(99), "upgrade it"),
        (library().repeat(0), "would play nothing"),
        (library().suite("no/such/folder"), "no/such/folder"),
        (
            library().baseline(format!("{ROOT}/examples/acme/agent.toml")),
            "belongs to acme (headless)",
        ),
    ] {
        let error = harness.run().unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
    let package = Package::of("agent");
    let onto_baseline = package.cargo_test("", &[BLESS, ("HOOKPROOF_OUTPUT", "hooks.toml")]);
    assert_says(&onto_baseline, 2, "would overwrite the baseline");
}

pub fn the_examples_match_their_baselines() {
    std::thread::scope(|scope| {
        for (vendor, stem) in [("agent-example", "acme"), ("library-example", "acme-hooks-acme")] {
            scope.spawn(move || {
                let package = Package::of(vendor);
                std::os::unix::fs::symlink(
                    format!("{ROOT}/examples"),
                    package.desk.path("examples"),
                )
                .unwrap();
                let outcome =
                    package.cargo_test("", &[("HOOKPROOF_CLAIM", "."), ("HOOKPROOF_OUTPUT", ".")]);
                assert_says(&outcome, 0, "ok: no difference from examples/acme/");
                crate::claims::check(&package, stem);
            });
        }
    });
}

pub fn the_adapters_are_short_and_need_few_crates() {
    for (example, limit) in [("blocking-engine", 50), ("dispatcher", 30)] {
        let text = fs::read_to_string(format!("{ROOT}/examples/{example}.rs")).unwrap();
        assert!(text.lines().count() < limit, "{example}");
    }
    let arguments = "tree --offline --no-default-features --edges normal,build --prefix none";
    let mut tree = Command::new(env!("CARGO"));
    let tree = Outcome::from(tree.args(arguments.split(' ')).current_dir(ROOT).output().unwrap());
    let crates: BTreeSet<_> =
        tree.stdout.lines().map(|line| line.trim_end_matches(" (*)")).collect();
    assert!((20..=85).contains(&crates.len()), "{} crates\n{}", crates.len(), tree.stderr);
}
