//! What the recorded runs of real agents in `results/` must cover.

use std::fs;
use std::path::Path;

use serde_json::Value;

fn read(file: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(file)).unwrap()
}

/// Each case of a result file, with its name.
fn cases(run: &str) -> Vec<(String, Value)> {
    let results: Value = read(&format!("results/{run}.json")).parse().unwrap();
    let cases = results["runs"][0]["results"].as_array().unwrap().iter();
    cases
        .map(|case| (format!("{}/{}", text(case, "clause"), text(case, "case")), case.clone()))
        .collect()
}

fn text<'a>(case: &'a Value, key: &str) -> &'a str {
    case[key].as_str().unwrap()
}

#[test]
fn a_case_that_the_headless_surface_refers_to_another_is_judged_there() {
    let mut checked = 0;
    for file in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("results")).unwrap() {
        let file = file.unwrap().file_name().into_string().unwrap();
        let run = file.trim_end_matches(".json");
        let Some((engine, surface)) = run.split_once('.') else { continue };
        let elsewhere = cases(run);
        for (name, case) in cases(engine) {
            if text(&case, "message").contains(&format!("--surface {surface}")) {
                let played = elsewhere
                    .iter()
                    .any(|(other, case)| *other == name && case["verdict"] != "error");
                assert!(played, "{name} is missing; run `ci/live record {run}`");
                checked += 1;
            }
        }
    }
    assert!(checked > 0, "the message that `ci/live` looks for has changed");
}

#[test]
fn copilots_broken_ask_over_acp_is_in_its_results_and_its_baseline() {
    let name = "permission.ask-asks/approved";
    let (_, case) = cases("copilot.acp").into_iter().find(|(other, _)| other == name).unwrap();
    assert_eq!(case["verdict"], "fail");
    let baseline: Value = toml::from_str(&read("ci/baselines/copilot.acp.toml")).unwrap();
    assert_eq!(baseline["expect"]["copilot"][name]["verdict"], "fail");
}
