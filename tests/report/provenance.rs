//! What a result file says besides its verdicts, and that `report` exits as the run did.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::{BASELINE, Folder, cases};

const ONE_CASE: &str = "run deny.blocks-shell/json --dialect claude-code";

fn stored(folder: &Folder, name: &str) -> Value {
    serde_json::from_str(&folder.read(name)).unwrap()
}

#[test]
fn a_result_file_says_what_made_it() {
    let folder = Folder::new();
    folder.run(&format!("{ONE_CASE} --level must --contract 1 --output a.json")).expect(0, "ok");
    let made = stored(&folder, "a.json")["provenance"].take();
    assert_eq!(made["hookproof"], env!("CARGO_PKG_VERSION"));
    assert_eq!(made["revision"], 1);
    assert_eq!(made["filter"], json!(["deny.blocks-shell/json", "--level=must"]));
    let date = made["date"].as_str().unwrap();
    assert!(regex_lite::Regex::new(r"^2\d{3}-\d\d-\d\d$").unwrap().is_match(date), "{date}");
    folder.run("report a.json --format html").expect(0, &format!("Run on {date}"));

    // Beside an old file, each run keeps its own.
    let merged = folder.run("report a.json r.json --format json").json();
    assert_eq!(merged["runs"][0]["provenance"], made);
    assert!(merged["provenance"].is_null() && merged["runs"][1]["provenance"].is_null());
}

#[test]
fn a_report_of_a_run_with_a_missing_engine_is_not_green() {
    let folder = Folder::new();
    let engines = "--engine reference --engine claude-code --bin absent";
    folder.run(&format!("{ONE_CASE} {engines} --output a.json")).expect(3, "cannot run");
    for format in ["human", "json", "junit", "github", "markdown", "html"] {
        let report = folder.run(&format!("report a.json --format {format} --output out"));
        report.expect(3, "part of the run is missing");
        assert!(folder.read("out").contains("claude-code cannot run"), "{format}");
    }
}

#[test]
fn a_run_whose_every_engine_is_missing_replaces_the_last_results() {
    let folder = Folder::new();
    folder.run(&format!("{ONE_CASE} --output a.json")).expect(0, "ok");
    let missing =
        "--engine claude-code --bin absent --output a.json --output a.xml --output a.html";
    folder.run(&format!("{ONE_CASE} {missing}")).expect(3, "cannot run");
    folder.run("report a.json").expect(3, "claude-code cannot run");
    assert_eq!(stored(&folder, "a.json")["unavailable"][0]["engine"], "claude-code");
    assert!(folder.read("a.xml").contains("<error"));
}

#[test]
fn what_one_file_lacks_is_still_lacking_once_files_are_merged() {
    let folder = Folder::new();
    folder.write("empty.json", r#"{"format":1,"runs":[]}"#);
    let gate = "--baseline b.toml";
    folder.run(&format!("report r.json empty.json {gate} --output all.json")).expect(3, "no run");
    folder.run(&format!("report all.json {gate}")).expect(3, "empty.json holds no run");
}

#[test]
fn shards_that_were_filtered_differently_are_no_whole_run() {
    let folder = Folder::new();
    folder.run(&format!("{ONE_CASE} --shard 1/2 --output 1.json")).expect(0, "ok");
    let other = "run deny.blocks-shell/json deny.by-exit-code --dialect claude-code";
    folder.run(&format!("{other} --shard 2/2 --output 2.json")).expect(0, "ok");
    folder.run("report 1.json 2.json").expect(3, "other filters");
}

#[test]
fn a_report_of_tests_with_a_stale_entry_fails_as_the_run_did() {
    let folder = Folder::project("");
    folder.run("test --baseline new.toml --bless").expect(0, "blessed");
    let table = "[expect.claude-code]\n";
    let entry = format!("{table}gone = {{ verdict = \"fail\" }}\n");
    folder.write("new.toml", folder.read("new.toml").replace(table, &entry));
    folder.run("test --baseline new.toml --output a.json").expect(1, "stale[gone]");
    folder.run("report a.json --baseline new.toml").expect(1, "stale[gone]");
    folder.run("report a.json").expect(1, "new.toml: gone (claude-code): a stale entry");

    folder.run("test --only force --baseline new.toml --output part.json").expect(0, "ok");
    folder.run("report part.json --baseline new.toml").expect(0, "no difference");
    folder.run("report a.json --baseline new.toml --bless").expect(0, "no such case");
}

#[test]
fn a_report_without_the_baseline_is_never_greener_than_the_run() {
    let folder = Folder::new();
    folder.edited("r.json", |run| {
        cases(run).truncate(2);
        run["results"][1]["verdict"] = "pass".into();
    });
    folder.run("report r.json --baseline b.toml --output a.json").expect(1, "now passes");
    folder.run("report a.json --format junit").expect(1, "<failure");
}

#[test]
fn an_emulated_run_against_a_live_baseline_warns_in_every_format() {
    let folder = Folder::new();
    folder.edited("r.json", |run| run["proof"] = "emulated".into());
    for format in ["human", "json", "junit", "github", "markdown", "html"] {
        let report = format!("report r.json --baseline b.toml --format {format} --output out");
        folder.run(&report).expect(0, "no difference");
        let written = folder.read("out");
        assert!(written.contains("are emulated, but the baseline b.toml holds live"), "{written}");
    }
    folder.write("b.toml", BASELINE.replace("\"live\"", "\"emulated\""));
    assert!(!folder.run("report r.json --baseline b.toml").stdout.contains("warning"));
}
