//! Joins result files, putting a run's shards back together.

use std::collections::{BTreeSet, HashMap};

use super::coverage::covers;
use super::matrix::title;
use crate::contract::{CaseResult, HookCoverage, Provenance, Results, Run};

/// Result files that cannot be parts of one whole.
#[derive(Debug, thiserror::Error)]
#[error("{first} and {second} {cause}")]
pub(crate) struct Conflict {
    first: String,
    second: String,
    cause: String,
}

/// A run, and the file that it came from.
type Part = (String, Run);

/// Runs keep the order in which they first appear.
pub(crate) fn merge(files: Vec<(String, Results)>) -> Result<Results, Conflict> {
    let (mut merged, mut groups) = (Results::default(), Vec::<Vec<Part>>::new());
    for (file, results) in files {
        if results.runs.is_empty() && !results.is_incomplete() {
            merged.gaps.push(format!("{file} holds no run"));
        }
        add_new(&mut merged.unavailable, results.unavailable);
        add_new(&mut merged.gaps, results.gaps);
        add_new(&mut merged.warnings, results.warnings);
        add_new(&mut merged.notes, results.notes);
        merged.strict |= results.strict;
        add_new(&mut merged.differences, results.differences);
        for mut run in results.runs {
            run.provenance = run.provenance.or_else(|| results.provenance.clone());
            match groups.iter_mut().find(|group| subject(&group[0].1) == subject(&run)) {
                Some(group) => group.push((file.clone(), run)),
                None => groups.push(vec![(file.clone(), run)]),
            }
        }
        merged.provenance = merged.provenance.or(results.provenance);
    }
    for mut parts in groups {
        let name = subject(&parts[0].1);
        check(&name, &parts)?;
        parts.sort_by_key(|(_, run)| run.shard);
        match gap(&parts) {
            None => merged.runs.extend(join(parts)),
            // Left as shards, so that no report of them can pass for a whole run.
            Some(gap) => {
                merged.missing_shards.push(format!("{name}: {gap}"));
                merged.runs.extend(parts.into_iter().map(|(_, run)| run));
            }
        }
    }
    share_provenance(&mut merged);
    Ok(merged)
}

/// Appends the items that an earlier file has not brought already.
fn add_new<T: PartialEq>(all: &mut Vec<T>, mut more: Vec<T>) {
    more.retain(|item| !all.contains(item));
    all.append(&mut more);
}

/// States the provenance once for the file if all runs have the same, and else leaves it to each.
fn share_provenance(merged: &mut Results) {
    let Some(first) = merged.runs.first() else { return };
    let shared = merged.runs.iter().all(|run| run.provenance == first.provenance);
    merged.provenance = first.provenance.clone().filter(|_| shared);
    if shared {
        merged.runs.iter_mut().for_each(|run| run.provenance = None);
    }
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
    let (first_file, first) = &parts[0];
    if let Some((file, _)) = parts.iter().find(|(_, run)| selection(run) != selection(first)) {
        return Some(format!("{first_file} and {file} were run with other filters or revisions"));
    }
    // Cases are dealt in turn, so no shard has two more than another.
    let size = |part: &&Part| dealt(&part.1);
    let (least, most) = (parts.iter().min_by_key(size)?, parts.iter().max_by_key(size)?);
    (size(&most) > size(&least) + 1).then(|| {
        format!("{} has fewer cases than its share; was it run with other filters?", least.0)
    })
}

/// How many things a shard was dealt. The cases across one clause's axes, which all have the same
/// place in its file, go as one.
fn dealt(run: &Run) -> usize {
    let together = |a: &CaseResult, b: &CaseResult| {
        a.clause.is_some() && a.origin.is_some() && (&a.clause, &a.origin) == (&b.clause, &b.origin)
    };
    run.results.chunk_by(together).count()
}

/// What decided the cases of a run. The order of filters does not.
fn selection(run: &Run) -> Option<(u32, BTreeSet<&String>)> {
    run.provenance.as_ref().map(|made| (made.revision, made.filter.iter().collect()))
}

/// What holds for all the parts together. Nothing does if one of them is from an old file.
fn joint_provenance(parts: &[Part]) -> Option<Provenance> {
    let all: Vec<&Provenance> =
        parts.iter().map(|(_, run)| run.provenance.as_ref()).collect::<Option<_>>()?;
    let mut joint = (*all.iter().min_by_key(|made| &made.date)?).clone();
    for made in all {
        joint.revision = joint.revision.max(made.revision);
        add_new(&mut joint.filter, made.filter.clone());
    }
    Some(joint)
}

fn add_hooks(all: &mut Vec<HookCoverage>, more: Vec<HookCoverage>) {
    for hook in more {
        match all.iter_mut().find(|known| known.is(&hook)) {
            Some(known) => {
                known.starts = known.starts.saturating_add(hook.starts);
                known.note(hook.state, hook.why);
            }
            None => all.push(hook),
        }
    }
}

fn join(parts: Vec<Part>) -> Option<Run> {
    let provenance = joint_provenance(&parts);
    let pieced_together = parts.len() > 1 && parts[0].1.shard.is_none();
    let (mut whole, mut cases, mut remarks) = (None, Vec::new(), Vec::new());
    let mut hooks = Vec::new();
    for (_, mut run) in parts {
        add_hooks(&mut hooks, std::mem::take(&mut run.hooks));
        let dealt = run.shard.take().is_some();
        let results = std::mem::take(&mut run.results).into_iter().enumerate();
        cases.extend(results.map(|(round, result)| (dealt.then_some(round), result)));
        remarks.extend(run.remark.take().filter(|remark| !remarks.contains(remark)));
        whole.get_or_insert(run);
    }
    cases.sort_by_key(|(round, _)| *round);
    let results = cases.into_iter().map(|(_, result)| result).collect();
    let remark = (!remarks.is_empty()).then(|| remarks.join(" "));
    let mut run = Run { results, hooks, remark, provenance: None, ..whole? };
    run.provenance = provenance.map(|mut joint| {
        // Filtered runs can add up to a whole one.
        if pieced_together && covers(&run, joint.revision) {
            joint.filter.clear();
        }
        joint
    });
    Some(run)
}
