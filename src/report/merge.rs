//! Joins result files, putting a run's shards back together.

use std::collections::HashMap;

use super::matrix::title;
use crate::contract::source::FORMAT;
use crate::contract::{Results, Run};

/// Result files that cannot be parts of one whole.
#[derive(Debug, thiserror::Error)]
#[error("{first} and {second} {cause}")]
pub(crate) struct Conflict {
    first: String,
    second: String,
    cause: String,
}

pub(crate) struct Merged {
    pub results: Results,
    /// A line about each part that is missing.
    pub gaps: Vec<String>,
}

/// A run, and the file that it came from.
type Part = (String, Run);

/// Runs keep the order in which they first appear.
pub(crate) fn merge(files: Vec<(String, Results)>) -> Result<Merged, Conflict> {
    let (mut groups, mut gaps) = (Vec::<Vec<Part>>::new(), Vec::new());
    for (file, results) in files {
        if results.runs.is_empty() {
            gaps.push(format!("{file} holds no run"));
        }
        for run in results.runs {
            match groups.iter_mut().find(|group| subject(&group[0].1) == subject(&run)) {
                Some(group) => group.push((file.clone(), run)),
                None => groups.push(vec![(file.clone(), run)]),
            }
        }
    }
    let mut runs = Vec::new();
    for mut parts in groups {
        let name = subject(&parts[0].1);
        check(&name, &parts)?;
        parts.sort_by_key(|(_, run)| run.shard);
        match gap(&parts) {
            None => runs.extend(join(parts)),
            // Left as shards, so that no report of them can pass for a whole run.
            Some(gap) => {
                gaps.push(format!("{name}: {gap}"));
                runs.extend(parts.into_iter().map(|(_, run)| run));
            }
        }
    }
    Ok(Merged { results: Results { format: FORMAT, runs }, gaps })
}

/// The title of the whole run that this one is, or is part of.
fn subject(run: &Run) -> String {
    let Run { engine, version, dialect, surface, proof, .. } = run;
    let (engine, version, dialect) = (engine.clone(), version.clone(), dialect.clone());
    title(&Run { engine, version, dialect, surface: *surface, proof: *proof, ..Run::default() })
}

fn check(name: &str, parts: &[Part]) -> Result<(), Conflict> {
    let mut owners = HashMap::new();
    for (index, (file, run)) in parts.iter().enumerate() {
        let conflict =
            |first: &str, cause| Conflict { first: first.into(), second: file.clone(), cause };
        for (other_file, other) in &parts[..index] {
            let cause = match (other.shard, run.shard) {
                (None, None) => continue,
                (Some(a), Some(b)) if a == b => {
                    format!("both hold shard {}/{} of {name}", a.0, a.1)
                }
                (Some(a), Some(b)) if a.1 == b.1 => continue,
                _ => format!("do not split {name} into the same number of shards"),
            };
            return Err(conflict(other_file, cause));
        }
        for result in &run.results {
            if let Some(owner) = owners.insert(result.name(), file) {
                let cause = format!(
                    "both hold `{}` for {name}; to compare two runs, use `hookproof diff`",
                    result.name()
                );
                return Err(conflict(owner, cause));
            }
        }
    }
    Ok(())
}

/// What the shards lack, given in order.
fn gap(parts: &[Part]) -> Option<String> {
    const NAMED: usize = 20;
    let (_, of) = parts[0].1.shard?;
    let absent = |part: &usize| !parts.iter().any(|(_, run)| run.shard == Some((*part, of)));
    let missing: Vec<String> =
        (1..=of).filter(absent).take(NAMED).map(|part| format!("{part}/{of}")).collect();
    match of - parts.len() {
        0 => {}
        1 => return Some(format!("shard {} is missing", missing.join(""))),
        2..=NAMED => return Some(format!("shards {} are missing", missing.join(", "))),
        many => return Some(format!("{many} of {of} shards are missing")),
    }
    // Cases are dealt in turn, so no shard has two more than another.
    let size = |part: &&Part| part.1.results.len();
    let (least, most) = (parts.iter().min_by_key(size)?, parts.iter().max_by_key(size)?);
    (size(&most) > size(&least) + 1).then(|| {
        format!("{} has fewer cases than its share; was it run with other filters?", least.0)
    })
}

fn join(parts: Vec<Part>) -> Option<Run> {
    let (mut whole, mut cases, mut remarks) = (None, Vec::new(), Vec::new());
    for (_, mut run) in parts {
        let dealt = run.shard.take().is_some();
        let results = std::mem::take(&mut run.results).into_iter().enumerate();
        cases.extend(results.map(|(round, result)| (dealt.then_some(round), result)));
        remarks.extend(run.remark.take().filter(|remark| !remarks.contains(remark)));
        whole.get_or_insert(run);
    }
    cases.sort_by_key(|(round, _)| *round);
    let results = cases.into_iter().map(|(_, result)| result).collect();
    let remark = (!remarks.is_empty()).then(|| remarks.join(" "));
    Some(Run { results, remark, ..whole? })
}
