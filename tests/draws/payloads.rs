//! Holds what an emulation's hooks get against a recording of what the real agent's got.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use serde_json::Value;

use crate::agents::{AGENTS, Agent};
use crate::scenes::{self, Samples, TRANSCRIPT};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/draws/payloads");

#[derive(clap::Parser)]
#[command(name = "ci/payloads", bin_name = "ci/payloads")]
pub struct Options {
    /// The agents [default: all]
    #[arg(value_parser = AGENTS.map(|agent| agent.name))]
    agents: Vec<String>,
}

impl Options {
    /// Records the real agents.
    pub fn run(&self) -> anyhow::Result<ExitCode> {
        for agent in &AGENTS {
            if self.agents.is_empty() || self.agents.iter().any(|name| name == agent.name) {
                let samples = scenes::play(agent, true)?;
                ensure!(
                    has_transcript(&samples) == agent.has_transcript(),
                    "{}: no transcript was found",
                    agent.name
                );
                let lines = samples.iter().map(|(name, sample)| format!("{name}\t{sample}\n"));
                fs::write(recording(agent)?, String::from_iter(lines))?;
                println!("{}: {} samples", agent.name, samples.len());
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn recording(agent: &Agent) -> anyhow::Result<PathBuf> {
    Ok(format!("{FOLDER}/{}-{}.tsv", agent.name, agent.version()?).into())
}

fn has_transcript(samples: &Samples) -> bool {
    samples.keys().any(|name| name.starts_with(TRANSCRIPT))
}

fn read_recording(agent: &Agent) -> anyhow::Result<Samples> {
    let file = recording(agent)?;
    let text = fs::read_to_string(&file)
        .with_context(|| format!("{}; `ci/payloads` records it", file.display()))?;
    let rows = text.lines().filter_map(|line| line.split_once('\t'));
    rows.map(|(name, sample)| Ok((name.to_owned(), sample.parse()?))).collect()
}

/// Fails unless the differences are exactly those that are listed as known.
pub fn compare(agent: &Agent) -> anyhow::Result<()> {
    let (real, emulated) = (read_recording(agent)?, scenes::play(agent, false)?);
    ensure!(
        has_transcript(&emulated) == agent.has_transcript(),
        "the emulation wrote no transcript"
    );
    let found = differences(&real, &emulated);
    let listed = fs::read_to_string(format!("{FOLDER}/known.txt"))?;
    let prefix = format!("{}: ", agent.name);
    let known: BTreeSet<_> =
        listed.lines().filter_map(|line| line.strip_prefix(&prefix)).map(str::to_owned).collect();
    let new = found.difference(&known).map(|line| format!("\n{prefix}{line}"));
    let gone = known.difference(&found).map(|line| format!("\nno longer so: {prefix}{line}"));
    let report = String::from_iter(new.chain(gone));
    ensure!(report.is_empty(), "the differences are not those of payloads/known.txt:{report}");
    Ok(())
}

fn differences(real: &Samples, emulated: &Samples) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for name in real.keys().filter(|name| !name.starts_with(TRANSCRIPT)) {
        if !emulated.contains_key(name) {
            found.insert(format!("{name}: only the agent fires it"));
        }
    }
    for (name, sample) in emulated {
        // A line of a transcript is held against the most similar one of its type and text.
        let kind = name.split('#').next().unwrap_or(name);
        let alike = real.iter().filter(|(other, _)| other.split('#').next() == Some(kind));
        let alike = alike.filter(|(_, real)| real["type"] == sample["type"]);
        let nearest = alike.map(|(_, real)| departures(real, sample)).min_by_key(Vec::len);
        let all = nearest.unwrap_or_else(|| vec!["only the emulation has it".into()]);
        found.extend(all.into_iter().map(|departure| format!("{kind}: {departure}")));
    }
    found
}

/// How a value differs in its fields, their types, and the words and flags that they hold.
fn departures(real: &Value, emulated: &Value) -> Vec<String> {
    let mut found = Vec::new();
    add_departures("", Some(real), Some(emulated), &mut found);
    found
}

fn add_departures(at: &str, real: Option<&Value>, own: Option<&Value>, found: &mut Vec<String>) {
    if let Some([real, own]) = json_in(real).zip(json_in(own)).map(<[Value; 2]>::from) {
        return add_departures(at, Some(&real), Some(&own), found);
    }
    let (expected, seen) = (kind_of(real), kind_of(own));
    let is_any_text = expected == "a text" && own.is_some_and(Value::is_string);
    if expected != seen && !is_any_text {
        return found.push(format!("{at} is {seen}, and on the agent {expected}"));
    }
    let [real, own] = [real, own].map(members);
    for key in BTreeSet::from_iter(real.keys().chain(own.keys())) {
        add_departures(
            &format!("{at}.{key}"),
            real.get(key).copied(),
            own.get(key).copied(),
            found,
        );
    }
}

/// The object that a string holds as JSON.
fn json_in(value: Option<&Value>) -> Option<Value> {
    value?.as_str()?.parse().ok().filter(Value::is_object)
}

/// A list is known by its first item.
fn members(value: Option<&Value>) -> BTreeMap<&str, &Value> {
    match value {
        Some(Value::Object(map)) => map.iter().map(|(key, item)| (key.as_str(), item)).collect(),
        Some(Value::Array(items)) => items.iter().take(1).map(|item| ("0", item)).collect(),
        _ => BTreeMap::new(),
    }
}

fn kind_of(value: Option<&Value>) -> String {
    match value {
        None => "missing".into(),
        Some(Value::Number(_)) => "a number".into(),
        Some(Value::Array(_)) => "a list".into(),
        Some(Value::Object(_)) => "an object".into(),
        Some(_) if json_in(value).is_some() => "an object in a string".into(),
        Some(Value::String(text)) if !is_word(text) => "a text".into(),
        Some(constant) => constant.to_string(),
    }
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphabetic() || "_-.".contains(c))
}
