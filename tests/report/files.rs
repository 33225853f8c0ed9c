//! Merging and comparing result files.

use pretty_assertions::assert_eq;
use serde_json::json;

use super::{Folder, RESULTS, cases};

fn with_shards() -> Folder {
    let folder = Folder::new();
    for part in 1..=3 {
        folder.edited(&format!("{part}.json"), |run| {
            run["shard"] = json!([part, 3]);
            run["results"] = cases(run).iter().skip(part - 1).step_by(3).cloned().collect();
        });
    }
    folder
}

#[test]
fn three_shards_merged_are_the_whole_run() {
    let merged = with_shards().run("report 3.json 1.json 2.json --format json");
    assert_eq!(merged.stdout, RESULTS);
}

#[test]
fn a_missing_shard_is_named_and_stays_missing_in_what_is_written() {
    let folder = with_shards();
    let gate = "--baseline b.toml";
    let ran = folder.run(&format!("report 1.json 3.json {gate} --output part.json --output j.xml"));
    ran.expect(3, "shard 2/3 is missing");
    assert!(folder.read("j.xml").contains(r#"<error message="part of the run is missing""#));
    folder.run(&format!("report part.json {gate}")).expect(3, "shard 2/3 is missing");
    folder.run(&format!("report part.json 2.json {gate}")).expect(0, "no difference");
}

#[test]
fn files_that_overlap_are_refused() {
    let folder = with_shards();
    folder.run("report 1.json 1.json").expect(2, "both hold shard 1/3");
    folder.run("report 1.json r.json").expect(2, "same number of shards");
    folder.run("report r.json r.json").expect(2, "use `hookproof diff`");
}

#[test]
fn a_damaged_result_file_is_refused_with_its_cause_and_nothing_is_written() {
    for (text, cause) in [
        (RESULTS[..400].to_owned(), "bad.json:4:"),
        (RESULTS[..400].to_owned(), "cut short"),
        (r#"{"format":2,"runs":7}"#.to_owned(), "upgrade hookproof"),
        (RESULTS.replace("\"pass\",\"m", "\"passed\",\"m"), "unknown variant `passed`"),
        (RESULTS.replace("\"value\":\"open\",", ""), "has no `value`"),
        (format!("// mine\n{RESULTS}"), "bad.json:1:1: this is not JSON"),
    ] {
        let folder = Folder::new();
        folder.write("bad.json", &text);
        folder.run("report bad.json --output out.html").expect(2, cause);
        folder.run("diff r.json bad.json").expect(2, cause);
        assert_eq!(folder.read("bad.json"), text);
        assert!(!folder.path("out.html").exists());
    }
}

#[test]
fn brief_results_keep_every_verdict_and_the_evidence_of_failures() {
    let folder = Folder::new();
    folder.edited("r.json", |run| {
        run["results"][0]["timeline"] = run["results"][1]["timeline"].clone();
        let details = run["results"][1]["details"].as_array_mut().unwrap();
        details.push(json!(["last request", "the vendor's own prompt"]));
    });
    assert_eq!(folder.run("report r.json --brief --format json").stdout, RESULTS);
}

#[test]
fn diff_names_each_change_between_two_versions() {
    let folder = Folder::new();
    folder.run("diff r.json r.json").expect(0, "0 cases changed, 5 did not");
    folder.edited("new.json", |run| {
        run["version"] = "2.0.0".into();
        run["results"][0]["verdict"] = "fail".into();
        run["results"][1]["verdict"] = "pass".into();
        run["results"][3]["value"] = "closed".into();
        run["results"][4]["case"] = "renamed".into();
    });
    folder.run("diff r.json new.json").expect(1, "3 cases changed, 1 did not, 2 in one file only");
    folder.run("diff r.json new.json --format markdown").expect(1, r#"| "open" → "closed" |"#);
    let diff = folder.run("diff r.json new.json --format json").json();
    let kinds: Vec<_> =
        diff["runs"][0]["changes"].as_array().unwrap().iter().map(|c| &c["kind"]).collect();
    assert_eq!(kinds, ["broke", "fixed", "changed", "added", "removed"]);
}

#[test]
fn diff_does_not_call_an_error_or_an_empty_file_unchanged() {
    let folder = Folder::new();
    folder.edited("error.json", |run| run["results"][0]["verdict"] = "error".into());
    folder.run("diff error.json error.json").expect(3, "1 could not be compared");
    folder.edited("empty.json", |run| cases(run).clear());
    folder.run("diff r.json empty.json").expect(3, "no case of one engine in common");
}
