//! Holds what `hookproof test` says on an emulation against the effects on the real agent.

use std::collections::BTreeMap;
use std::fs;

use anyhow::Context;
use serde_json::{Value, json};

use crate::agents::Agent;
use crate::claims::{Claim, as_seen_by, claims};
use crate::input::{Effects, Input};
use crate::play::emulated_effects;
use crate::stage::Project;

/// In rising order of harm.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Right,
    /// The emulation has the effect too, and the test fails on purpose, as for a hook that crashed.
    Strict,
    Declined,
    FalseFail,
    FalsePass,
}

/// The worst of an input's tests.
pub struct Comparison {
    pub outcome: Outcome,
    /// That test's keys, and what `hookproof test` said of it.
    pub told: String,
}

pub fn compare(
    agent: &Agent,
    inputs: &[Input],
    live: &BTreeMap<Input, Effects>,
) -> anyhow::Result<Vec<Comparison>> {
    let mut tests: Vec<(usize, Claim)> = Vec::new();
    for (index, input) in inputs.iter().enumerate() {
        tests.extend(claims(input).into_iter().map(|claim| (index, claim)));
    }
    let results = run_tests(agent, inputs, &tests)?;
    let mut outcomes = Vec::new();
    for ((index, claim), result) in tests.iter().zip(&results) {
        let input = &inputs[*index];
        outcomes.push(
            match (result["verdict"].as_str(), claim.holds(&as_seen_by(input, &live[input]))) {
                (Some("pass"), true) | (Some("fail"), false) => Outcome::Right,
                (Some("pass"), false) => Outcome::FalsePass,
                (Some("fail"), true) => Outcome::FalseFail,
                _ => Outcome::Declined,
            },
        );
    }
    let failed = tests.iter().zip(&outcomes).filter(|(_, outcome)| **outcome == Outcome::FalseFail);
    let failed: Vec<&Input> = failed.map(|((index, _), _)| &inputs[*index]).collect();
    let emulated = emulated_effects(agent, &failed)?;
    let right = || Comparison { outcome: Outcome::Right, told: String::new() };
    let mut worst: Vec<Comparison> = inputs.iter().map(|_| right()).collect();
    for (((index, claim), result), mut outcome) in tests.iter().zip(&results).zip(outcomes) {
        let input = &inputs[*index];
        if outcome == Outcome::FalseFail && claim.holds(&as_seen_by(input, &emulated[input])) {
            outcome = Outcome::Strict;
        }
        if outcome > worst[*index].outcome {
            let told = format!("{} gave {}: {}", claim.keys, result["verdict"], result["message"]);
            worst[*index] = Comparison { outcome, told };
        }
    }
    Ok(worst)
}

/// The result of each test, in their order.
fn run_tests(
    agent: &Agent,
    inputs: &[Input],
    tests: &[(usize, Claim)],
) -> anyhow::Result<Vec<Value>> {
    if tests.is_empty() {
        return Ok(Vec::new());
    }
    let project = Project::new()?;
    let written = tests.iter().enumerate();
    let written =
        written.map(|(at, (index, claim))| claim.test(at.to_string(), agent, &inputs[*index]));
    let file = json!({"format": 1, "test": Vec::from_iter(written)});
    fs::write(project.root().join("hookproof.toml"), toml::to_string(&file)?)?;
    let output = project.hookproof("test", agent).args(["--format", "json"]).output()?;
    let report: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    let results = report["runs"][0]["results"].as_array().filter(|all| all.len() == tests.len());
    results.cloned().with_context(|| String::from_utf8_lossy(&output.stderr).into_owned())
}
