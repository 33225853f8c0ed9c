//! The trials of a test program: their names, and the cases behind each.

use libtest_mimic::{Arguments, Trial};

use super::plan::Plan;
use super::round::Chosen;
use crate::contract::selects;

/// The trial for what no one case shows: the baseline's stale entries. Under nextest it also
/// records the unsupported cases, whose trials are never started.
pub(super) const WHOLE_RUN: &str = "whole-run";

/// One case, or all across one clause's axes, which are only affordable when played together.
pub(super) struct Listed {
    pub name: String,
    pub cases: Vec<Chosen>,
}

/// The trials that have cases. Where a filter names only some of the cases across a clause's axes,
/// each of those cases is a trial.
pub(super) fn list(plan: &Plan, arguments: &Arguments) -> Vec<Listed> {
    let mut listed = Vec::new();
    for group in &plan.groups {
        let first = &group[0];
        if first.case().across.is_none() {
            listed.push(alone(plan, first));
            continue;
        }
        let name = prefix(plan, first) + &first.clause.id;
        let parts: Vec<Listed> = group.iter().map(|case| alone(plan, case)).collect();
        let is_split = match is_wanted(&name, arguments) {
            true => arguments.skip.iter().any(|skip| parts.iter().any(|p| p.name.contains(skip))),
            false => {
                arguments.filter.is_some() && parts.iter().any(|p| is_wanted(&p.name, arguments))
            }
        };
        match is_split {
            true => listed.extend(parts),
            false => listed.push(Listed { name, cases: group.clone() }),
        }
    }
    listed
}

fn alone(plan: &Plan, case: &Chosen) -> Listed {
    Listed { name: name_of(plan, case), cases: vec![case.clone()] }
}

/// The name under which one case can be asked for.
pub(super) fn name_of(plan: &Plan, case: &Chosen) -> String {
    prefix(plan, case) + &case.name()
}

/// nextest filters by name alone, so the name holds all that a filter can ask about. The engine's
/// name is left out, as one like `acme-core` would match everything.
fn prefix(plan: &Plan, case: &Chosen) -> String {
    let is_core = selects("core", plan.selection.pinned, &case.clause, case.case());
    format!("{}::{}", case.clause.level, if is_core { "core::" } else { "" })
}

/// The id of the clause that a trial's name holds.
pub(super) fn clause_in(trial: &str) -> Option<&str> {
    let (_level, rest) = trial.split_once("::")?;
    rest.trim_start_matches("core::").split('/').next()
}

/// Whether the filter and `--skip` keep the trial of this name.
pub(super) fn is_wanted(name: &str, arguments: &Arguments) -> bool {
    let trial = Trial::test(name, || Ok(())).with_ignored_flag(arguments.ignored);
    !arguments.is_filtered_out(&trial)
}

/// The arguments that leave trials out.
pub(super) fn filter_of(arguments: &Arguments) -> Vec<String> {
    let skipped = arguments.skip.iter().map(|name| format!("--skip={name}"));
    arguments.filter.iter().cloned().chain(skipped).collect()
}
