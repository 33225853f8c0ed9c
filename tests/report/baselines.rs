use std::os::unix::fs::{PermissionsExt, symlink};

use pretty_assertions::assert_eq;
use serde_json::json;

use super::{BASELINE, Folder, cases};

const GATE: &str = "report r.json --baseline b.toml";
const BLESS: &str = "report r.json --baseline b.toml --bless";

#[test]
fn the_stored_results_pass_the_stored_baseline_and_blessing_changes_nothing() {
    let folder = Folder::new();
    folder.run("report r.json").expect(1, "2 cases failed");
    folder.run(GATE).expect(0, "no difference from b.toml");
    folder.run(BLESS).expect(0, "0 changes");
    assert_eq!(folder.read("b.toml"), BASELINE);
}

#[test]
fn each_kind_of_difference_exits_1_and_says_what_to_do() {
    for (case, key, value, advice) in [
        (0, "verdict", "fail", "a new failure"),
        (0, "verdict", "unsupported", "turned unsupported"),
        (1, "verdict", "pass", "a known failure now passes"),
        (2, "verdict", "unsupported", "turned unsupported"),
        (3, "value", "closed", r#"changed from "open" to "closed""#),
        (4, "verdict", "pass", "changed from unsupported to pass"),
    ] {
        let folder = Folder::new();
        folder.edited("r.json", |run| {
            run["results"][case][key] = value.into();
            run["results"][2]["repeats"] = json!([]);
        });
        folder.run(GATE).expect(1, advice).expect(1, "--bless");
        folder.run(BLESS).expect(0, "1 change");
        folder.run(GATE).expect(0, "no difference");
    }
}

#[test]
fn repetitions_that_differ_fail_unless_the_case_is_marked_flaky() {
    let folder = Folder::new();
    folder.run(GATE).expect(0, "flaky: once.stop/turn");
    folder.write("b.toml", BASELINE.replace(", flaky = true", ""));
    folder.run(GATE).expect(1, "repetitions differ (pass, fail)");
    folder.run(BLESS).expect(0, "marked flaky");
    assert_eq!(folder.read("b.toml"), BASELINE);
}

#[test]
fn a_clause_newer_than_the_baseline_is_reported_and_gates_once_blessed() {
    let folder = Folder::new();
    let add = |verdict: &str| {
        let case = json!({"clause": "deny.new", "case": "a", "revision": 2, "verdict": verdict, "message": "", "duration_ms": 1});
        folder.edited("r.json", |run| cases(run).push(case));
    };
    add("fail");
    folder.run(GATE).expect(0, "new: deny.new/a");
    add("pass");
    folder.run(BLESS).expect(0, "blessed");
    add("fail");
    folder.run(GATE).expect(1, "a new failure");
}

#[test]
fn a_filtered_bless_touches_only_what_ran_and_keeps_notes_and_comments() {
    let folder = Folder::new();
    folder.edited("r.json", |run| {
        run["results"][1]["verdict"] = "unsupported".into();
        run["results"][3]["value"] = "closed".into();
        run["results"] = json!([run["results"][1], run["results"][3]]);
    });
    folder.run(BLESS).expect(0, "2 changes");
    let expected =
        BASELINE.replace("open", "closed").replace("\"fail\", note", "\"unsupported\", note");
    assert_eq!(folder.read("b.toml"), expected);
}

#[test]
fn a_run_of_errors_exits_3_and_blesses_nothing() {
    let folder = Folder::new();
    folder
        .edited("r.json", |run| cases(run).iter_mut().for_each(|c| c["verdict"] = "error".into()));
    folder.run(GATE).expect(3, "5 cases could not be judged");
    folder.run("report r.json --baseline new.toml --bless").expect(3, "nothing is recorded");
    assert!(!folder.path("new.toml").exists());
}

#[test]
fn a_run_with_no_supported_case_is_no_pass() {
    let folder = Folder::new();
    folder.edited("r.json", |run| drop(cases(run).drain(..4)));
    folder.run("report r.json").expect(3, "no case was judged");
    folder.run(GATE).expect(0, "no difference");
}

#[test]
fn a_baseline_refuses_another_engine_surface_dialect_or_proof() {
    for (key, value, command, cause) in [
        ("engine", "other", GATE, "belongs to sample (headless)"),
        ("surface", "acp", BLESS, "not to sample (acp)"),
        ("dialect", "cursor", GATE, "no verdicts for the dialect cursor"),
        ("proof", "emulated", BLESS, "emulated ones cannot replace them"),
    ] {
        let folder = Folder::new();
        folder.edited("r.json", |run| run[key] = value.into());
        folder.run(command).expect(2, cause);
        assert_eq!(folder.read("b.toml"), BASELINE);
    }
}

#[test]
fn each_dialect_has_entries_of_its_own() {
    let folder = Folder::new();
    folder.edited("cursor.json", |run| {
        run["dialect"] = "cursor".into();
        run["results"][1]["verdict"] = "pass".into();
    });
    folder.run("report cursor.json --baseline b.toml --bless").expect(0, "3 changes");
    folder.run("report r.json cursor.json --baseline b.toml").expect(0, "no difference");
    assert!(folder.read("b.toml").ends_with("\"],\n]\n"));
    folder.edited("cursor.json", |run| run["dialect"] = "cursor".into());
    folder.run("report r.json cursor.json --baseline b.toml").expect(1, "1 difference");
}

#[test]
fn a_damaged_baseline_is_refused_with_its_place_and_left_as_it_was() {
    let before_seen = &BASELINE[..BASELINE.find("\n# Written").unwrap()];
    for (text, cause) in [
        (before_seen.to_owned(), "b.toml:15:1: the file is cut short"),
        (BASELINE[..BASELINE.len() - 12].to_owned(), "b.toml:19:"),
        (String::new(), "must state `format`"),
        (BASELINE.replace("format = 1", "format = 2\nmore = 1"), "upgrade hookproof"),
        (BASELINE.replace(", flaky", ", flakey"), "did you mean `flaky`?"),
        (BASELINE.replace("\"unsupported\"", "\"error\""), "b.toml:14:1: `trust.asks/first-start`"),
        (BASELINE.replace("expect.claude-code", "expect.claude"), "no dialect `claude`"),
    ] {
        let folder = Folder::new();
        folder.write("b.toml", &text);
        folder.run(GATE).expect(2, cause);
        folder.run(BLESS).expect(2, cause);
        assert_eq!(folder.read("b.toml"), text);
    }
    Folder::new().run("report r.json --baseline absent.toml").expect(2, "add --bless");
}

#[test]
fn a_bom_and_crlf_change_nothing() {
    let folder = Folder::new();
    for name in ["b.toml", "r.json"] {
        folder.write(name, format!("\u{feff}{}", folder.read(name).replace('\n', "\r\n")));
    }
    folder.run(GATE).expect(0, "no difference");
}

#[test]
fn blessing_writes_through_a_link_and_keeps_the_mode() {
    let folder = Folder::new();
    std::fs::set_permissions(folder.path("b.toml"), PermissionsExt::from_mode(0o640)).unwrap();
    symlink("b.toml", folder.path("link.toml")).unwrap();
    folder.edited("r.json", |run| run["results"][1]["verdict"] = "pass".into());
    folder.run("report r.json --baseline link.toml --bless").expect(0, "reported to the vendor");
    assert!(folder.path("link.toml").is_symlink());
    assert!(!folder.read("b.toml").contains("exit-2"));
    assert_eq!(folder.path("b.toml").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}
