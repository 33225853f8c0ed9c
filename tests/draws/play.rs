//! Plays inputs for their effects, and keeps those of a real agent on disk.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, ensure};
use serde_json::Value;

use crate::agents::Agent;
use crate::input::{Effects, Input, Row};
use crate::sessions::{self, Numbered, Session};
use crate::stage::Project;

/// What each input led to on one version of an agent.
pub struct Recording {
    file: PathBuf,
    pub rows: BTreeMap<Input, Effects>,
}

impl Recording {
    pub fn open(folder: &Path, agent: &Agent) -> anyhow::Result<Self> {
        let file = folder.join(format!("{}-{}.jsonl", agent.name, agent.version()?));
        let mut rows = BTreeMap::new();
        if file.exists() {
            for (index, line) in fs::read_to_string(&file)?.lines().enumerate() {
                let row: Row = serde_json::from_str(line)
                    .with_context(|| format!("{}:{}", file.display(), index + 1))?;
                rows.insert(row.input, row.effects);
            }
        }
        Ok(Self { file, rows })
    }

    pub fn add(&mut self, input: &Input, effects: Effects) -> anyhow::Result<()> {
        if self.rows.insert(input.clone(), effects.clone()).as_ref() == Some(&effects) {
            return Ok(());
        }
        let line = serde_json::to_string(&Row { input: input.clone(), effects })?;
        let mut file = File::options().create(true).append(true).open(&self.file)?;
        Ok(writeln!(file, "{line}")?)
    }

    /// Plays on the agent each input that has no row yet.
    pub fn complete(&mut self, agent: &Agent, inputs: &[Input]) -> anyhow::Result<()> {
        let mut left = usize::MAX;
        loop {
            let missing = inputs.iter().filter(|input| !self.rows.contains_key(input));
            let missing: Vec<Numbered> = missing.enumerate().collect();
            if missing.is_empty() {
                return Ok(());
            }
            // Alone, an input counts even if its hook never starts.
            let sessions = match missing.len() < left {
                true => sessions::pack(agent, &missing),
                false => missing.iter().map(|one| Session::of(agent, *one)).collect(),
            };
            left = missing.len();
            eprintln!("{}: playing {left} inputs in {} sessions", agent.name, sessions.len());
            play(agent, &sessions, true, |input, effects| self.add(input, effects))?;
        }
    }
}

/// What each input leads to on the emulation, in a session of its own.
pub fn emulated_effects(
    agent: &Agent,
    inputs: &[&Input],
) -> anyhow::Result<BTreeMap<Input, Effects>> {
    let sessions: Vec<_> = inputs.iter().map(|input| Session::of(agent, (0, input))).collect();
    let mut found = BTreeMap::new();
    if !sessions.is_empty() {
        play(agent, &sessions, false, |input, effects| {
            found.insert(input.clone(), effects);
            Ok(())
        })?;
    }
    Ok(found)
}

fn play(
    agent: &Agent,
    sessions: &[Session],
    live: bool,
    mut keep: impl FnMut(&Input, Effects) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let (project, pinned) = (Project::new()?, agent.version()?);
    let cases = project.beside().join("cases.json");
    fs::write(&cases, Value::from_iter(sessions.iter().map(|one| one.case(agent))).to_string())?;
    let mut command = project.hookproof("play", agent);
    let mut child =
        command.arg(cases).args(live.then_some("--live")).stdout(Stdio::piped()).spawn()?;
    let mut troubles = Vec::new();
    for line in BufReader::new(child.stdout.take().expect("it is piped")).lines() {
        match read_line(&line?, &pinned) {
            Ok((index, evidence)) => {
                for (input, effects) in sessions[index].effects(&evidence) {
                    keep(input, effects)?;
                }
            }
            Err(trouble) => troubles.push(trouble.to_string()),
        }
    }
    ensure!(child.wait()?.success(), "`hookproof play` failed");
    ensure!(troubles.is_empty(), "{}: {}", agent.name, troubles.join("; "));
    Ok(())
}

/// A session's index and evidence, unless the harness itself had trouble with it.
fn read_line(line: &str, pinned: &str) -> anyhow::Result<(usize, Value)> {
    let mut parts = line.splitn(3, '\t');
    let [index, version, rest] = [(); 3].map(|()| parts.next().unwrap_or(""));
    ensure!(version == pinned, "version {version} is installed, and the rules describe {pinned}");
    let evidence: Value =
        rest.parse().with_context(|| format!("a session was not played: {rest}"))?;
    let ending = &evidence["ending"];
    let is_spoilt = ending.get("aborted").is_some() || ending == "out-of-time";
    ensure!(!is_spoilt, "a session ended with {ending}");
    Ok((index.parse()?, evidence))
}
