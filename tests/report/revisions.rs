//! Revisions of the contract, and which cases a baseline takes for new.

use std::collections::BTreeSet;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::{BASELINE, Folder};

/// The cases of the first release, each with ` core` if that filter selected it.
const FIRST_CONTRACT: &str = include_str!("../formats/contract-1.txt");

const GATE: &str = "report r.json --baseline new.toml";
const BLESS: &str = "report r.json --baseline new.toml --bless";

/// A result for a case of `deny.invented`, as its name, revision and verdict.
type Case<'a> = (&'a str, u32, &'a str);

/// Writes `r.json` as a hookproof with this revision of the contract would.
fn record(folder: &Folder, revision: u32, filter: &[&str], cases: &[Case]) {
    let results = cases.iter().map(|(case, revision, verdict)| {
        json!({
            "clause": "deny.invented", "case": case, "revision": revision, "verdict": verdict,
            "message": "", "duration_ms": 1,
        })
    });
    let run = json!({
        "engine": "sample", "version": "1", "dialect": "claude-code", "surface": "headless",
        "proof": "live", "results": Vec::from_iter(results),
    });
    let made = json!({"hookproof": "1", "revision": revision, "date": "", "filter": filter});
    folder.write("r.json", json!({"format": 1, "provenance": made, "runs": [run]}).to_string());
}

/// A folder whose `new.toml` was blessed from a whole run of the first revision.
fn blessed_at_first_revision() -> Folder {
    let folder = Folder::new();
    record(&folder, 1, &[], &[("old", 1, "pass")]);
    folder.run(BLESS).expect(0, "blessed");
    folder
}

fn listed(arguments: &str) -> BTreeSet<String> {
    let list = Folder::new().run(&format!("list {arguments} --format json")).json();
    let mut names = BTreeSet::new();
    for clause in list["clauses"].as_array().unwrap() {
        for case in clause["cases"].as_array().unwrap() {
            names.insert(format!("{}/{}", clause["id"].as_str().unwrap(), case.as_str().unwrap()));
        }
    }
    names
}

#[test]
fn the_first_revision_and_core_select_what_the_first_release_did() {
    let all = FIRST_CONTRACT.lines().map(|line| line.trim_end_matches(" core").to_owned());
    assert_eq!(listed("--contract 1"), all.collect(), "a new case needs a later `revision`");
    let core = FIRST_CONTRACT.lines().filter_map(|line| line.strip_suffix(" core"));
    assert_eq!(listed("core"), core.map(String::from).collect());
}

#[test]
fn a_revision_that_does_not_exist_is_refused() {
    let folder = Folder::new();
    for command in ["run", "list", "explain deny", "runbook --engine codex"] {
        folder.run(&format!("{command} --contract 0")).expect(2, "a whole number from 1");
        folder.run(&format!("{command} --contract 999")).expect(2, "upgrade it");
    }
    folder.write("b.toml", BASELINE.replace("proof =", "revision = 0\nproof ="));
    folder.run("report r.json --baseline b.toml").expect(2, "b.toml:7:12: invalid value");
}

#[test]
fn a_clause_that_the_bless_filtered_out_gates() {
    let folder = Folder::new();
    let run = "--engine claude-code --emulated --baseline new.toml";
    folder.run(&format!("run deny.blocks-shell/json {run} --bless")).expect(0, "blessed");
    // To lack a tool is no failure, with a baseline or without.
    let other = folder.run(&format!("run deny.blocks-edit {run} --output r.json"));
    let results = folder.read("r.json").replace(r#""verdict":"pass""#, r#""verdict":"fail""#);
    folder.write("r.json", results);
    folder.run(GATE).expect(1, "the baseline has no verdict for it");
    other.expect(0, "unrecorded: deny.blocks-edit/patch");
}

#[test]
fn a_users_own_clause_gates_at_once() {
    let folder = Folder::new();
    folder.write(
        "suite/mine/broken.toml",
        "format = 1\nlevel = 'must'\nstatement = 'This fails.'\n[[case]]\nname = 'a'\n\
         turns = [{ calls = [{ shell = 'touch control' }] }]\n\
         control = [{ file = 'control', exists = true }]\n\
         expect = [{ file = 'absent', exists = true }]\n",
    );
    let run = "--suite suite --dialect cursor --baseline new.toml";
    folder.run(&format!("run deny.blocks-shell/json {run} --bless")).expect(0, "blessed");
    folder.run(&format!("run mine {run}")).expect(1, "fail[mine.broken/a]");
    folder.run(&format!("run mine {run} --contract 1")).expect(1, "fail[mine.broken/a]");
}

#[test]
fn a_case_that_was_an_error_at_the_bless_gates() {
    for revision in [1, 2] {
        let folder = blessed_at_first_revision();
        record(&folder, 2, &["deny"], &[("old", 1, "pass"), ("shaky", revision, "error")]);
        folder.run(BLESS).expect(3, "blessed");
        record(&folder, 2, &["deny"], &[("shaky", revision, "fail")]);
        folder.run(GATE).expect(1, "1 difference");
    }
}

#[test]
fn a_case_of_a_later_revision_is_new_until_a_whole_run_is_blessed() {
    let folder = blessed_at_first_revision();
    assert!(folder.read("new.toml").contains("\nrevision = 1\n"));
    record(&folder, 2, &[], &[("old", 1, "pass"), ("later", 2, "fail")]);
    folder.run(GATE).expect(0, "new: deny.invented/later");
    folder.run("report r.json --baseline b.toml").expect(1, "new: deny.invented/later");
    record(&folder, 2, &[], &[("old", 1, "pass"), ("later", 2, "error")]);
    folder.run(BLESS).expect(3, "blessed");
    assert!(folder.read("new.toml").contains("\nrevision = 2\n"));
    record(&folder, 3, &[], &[("later", 2, "fail"), ("latest", 3, "fail")]);
    folder.run(GATE).expect(1, "1 difference").expect(1, "new: deny.invented/latest");
}

#[test]
fn a_filtered_bless_under_a_later_revision_gates_what_it_ran_and_no_more() {
    let folder = blessed_at_first_revision();
    record(&folder, 2, &["deny.invented/ran"], &[("ran", 2, "pass")]);
    folder.run(BLESS).expect(0, "blessed");
    record(&folder, 2, &[], &[("ran", 2, "pass"), ("left-out", 2, "fail")]);
    folder.run(GATE).expect(0, "new: deny.invented/left-out");
    record(&folder, 2, &[], &[("ran", 2, "fail")]);
    folder.run(GATE).expect(1, "a new failure");
}

#[test]
fn a_bless_of_one_dialect_does_not_make_new_cases_gate_in_another() {
    let folder = blessed_at_first_revision();
    record(&folder, 2, &[], &[("later", 2, "fail")]);
    folder.write("cursor.json", folder.read("r.json").replace("claude-code", "cursor"));
    folder.run("report cursor.json --baseline new.toml --bless").expect(0, "blessed");
    folder.run(GATE).expect(0, "new: deny.invented/later");
}

#[test]
fn a_bless_under_an_earlier_revision_keeps_what_a_later_one_recorded() {
    let folder = Folder::new();
    record(&folder, 999, &[], &[("old", 1, "pass"), ("later", 999, "fail")]);
    folder.run(BLESS).expect(0, "1 change");
    let before = folder.read("new.toml");
    assert!(before.contains("\nrevision = 999\n"));
    record(&folder, 1, &[], &[("old", 1, "pass")]);
    folder.run(GATE).expect(0, "no difference");
    folder.run(BLESS).expect(0, "0 changes");
    assert_eq!(folder.read("new.toml"), before);
}

#[test]
fn the_stored_samples_with_a_revision_open_whole() {
    let folder = Folder::new();
    let results = include_str!("../formats/results-1-provenance.json");
    folder.write("r.json", results);
    folder.write("new.toml", include_str!("../formats/baseline-1-revision.toml"));
    assert_eq!(folder.run("report r.json --format json").expect(1, "FAILED").stdout, results);
    let gated: Value = folder.run(&format!("{GATE} --format json")).expect(3, "1 known").json();
    assert_eq!(gated["provenance"]["revision"], 2);
}
