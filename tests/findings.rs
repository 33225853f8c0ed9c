//! Holds `docs/findings/` to the recorded runs of real agents in `results/`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

fn path(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(file)
}

/// The name without its ending, and the text, of each file in a folder.
fn files_in(folder: &str) -> Vec<(String, String)> {
    let files = fs::read_dir(path(folder)).unwrap().map(|entry| entry.unwrap().path());
    let stem = |file: &Path| file.file_stem().unwrap().to_str().unwrap().to_owned();
    files.map(|file| (stem(&file), fs::read_to_string(&file).unwrap())).collect()
}

fn clauses_named(page: &str) -> BTreeSet<&str> {
    let paragraphs = page.split("\n\n").filter(|text| text.starts_with("Clauses:"));
    paragraphs.flat_map(|text| text.split('`').skip(1).step_by(2)).collect()
}

#[test]
fn each_broken_must_has_a_finding() {
    let mut missing = BTreeSet::new();
    for (run, text) in files_in("results") {
        let engine = run.split('.').next().unwrap();
        // A surface that is a product of its own has a page of its own.
        let pages = [engine, &run].map(|name| path(&format!("docs/findings/{name}.md")));
        let pages = pages.map(|page| fs::read_to_string(page).unwrap_or_default()).join("\n");
        let named = clauses_named(&pages);
        let results: Value = text.parse().unwrap();
        for case in results["runs"][0]["results"].as_array().unwrap() {
            let clause = case["clause"].as_str().unwrap();
            if case["level"] == "must" && case["verdict"] == "fail" && !named.contains(clause) {
                missing.insert(format!("{run}: {clause}"));
            }
        }
    }
    assert_eq!(missing, BTreeSet::new());
}

#[test]
fn each_finding_is_a_whole_report_and_is_listed() {
    let list = fs::read_to_string(path("docs/findings.md")).unwrap();
    for (engine, page) in files_in("docs/findings") {
        let findings: Vec<&str> =
            page.split("\n## ").filter(|section| section.contains("\nClauses:")).collect();
        assert!(!findings.is_empty(), "{engine} has no finding");
        for finding in findings {
            let title = finding.lines().next().unwrap();
            for part in ["\nSteps:", "\nExpected:", "\nSeen:", "\nWay round:"] {
                assert!(finding.contains(part), "{engine}: `{title}` lacks {part:?}");
            }
            let link = format!("[{title}](findings/{engine}.md#");
            assert!(list.contains(&link), "docs/findings.md lacks {link}");
        }
    }
}
