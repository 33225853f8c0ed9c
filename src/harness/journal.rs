//! Puts nextest's run back together from its processes, each of which plays one trial.
//!
//! No process is told that it is the last, or which trials were filtered out. So each adds its
//! results to a file that the run shares, and then records all that is there. What is recorded
//! counts as filtered until a result is in for every selected case.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::plan::Plan;
use super::round::Chosen;
use crate::contract::{CaseResult, Results, sha256};
use crate::sandbox::paths::folder_of;
use crate::sandbox::{SandboxError, failed_to};

const ENDING: &str = "hookproof-run";
/// A journal that has had no new line for this long belongs to a run that is over.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

/// The file of one run of one test program. It lies beside that program, in Cargo's own folder.
pub(super) struct Journal {
    run_id: String,
}

/// What only the trial `whole-run` knows, since the others read just one clause.
#[derive(Serialize, Deserialize)]
pub(super) struct Scope {
    /// In the suite's order.
    selected: Vec<String>,
    existing: HashSet<String>,
    warnings: Vec<String>,
}

#[derive(Serialize, Deserialize)]
enum Line<Case> {
    Case(Case),
    Scope(Scope),
}

/// All that the run has so far. Other processes wait until it is dropped.
pub(super) struct SoFar {
    cases: BTreeMap<String, CaseResult>,
    scope: Option<Scope>,
    _lock: File,
}

impl Scope {
    pub fn of(plan: &Plan) -> Self {
        let selected = plan.cases().map(Chosen::name).collect();
        Self { selected, existing: plan.existing.clone(), warnings: plan.warnings.clone() }
    }
}

impl Journal {
    pub fn of_nextest() -> Option<Self> {
        Some(Self { run_id: std::env::var("NEXTEST_RUN_ID").ok()? })
    }

    fn path(&self) -> Result<PathBuf, SandboxError> {
        let program = std::env::current_exe().map_err(failed_to("find", "the test".as_ref()))?;
        let id = &sha256(self.run_id.as_bytes())[..16];
        Ok(program.with_added_extension(format!("{id}.{ENDING}")))
    }

    pub fn add(&self, cases: &[CaseResult], scope: Option<Scope>) -> Result<SoFar, SandboxError> {
        let path = self.path()?;
        let lines = cases.iter().map(Line::Case).chain(scope.map(Line::Scope));
        append_and_read(&path, lines).map_err(failed_to("add the results to", &path))
    }
}

fn append_and_read<'a>(
    path: &Path,
    lines: impl Iterator<Item = Line<&'a CaseResult>>,
) -> io::Result<SoFar> {
    let mut file = File::options().create(true).read(true).append(true).open(path)?;
    file.lock()?;
    let mut all = Vec::new();
    if file.read_to_end(&mut all)? == 0 {
        clear_abandoned(folder_of(path));
    }
    let earlier = all.len();
    for line in lines {
        // The break goes first, which sets this line apart from one that was cut short.
        all.push(b'\n');
        serde_json::to_writer(&mut all, &line)?;
    }
    file.write_all(&all[earlier..])?;
    let mut so_far = SoFar { cases: BTreeMap::new(), scope: None, _lock: file };
    // A process that was killed as it wrote leaves a broken line, and its case without a result.
    for line in
        all.split(|byte| *byte == b'\n').flat_map(serde_json::from_slice::<Line<CaseResult>>)
    {
        match line {
            // A retry takes the place of the attempt before it.
            Line::Case(result) => drop(so_far.cases.insert(result.name(), result)),
            Line::Scope(scope) => so_far.scope = Some(scope),
        }
    }
    Ok(so_far)
}

/// No process can remove its own run's journal, because a retry may still follow.
fn clear_abandoned(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let path = entry.path();
        if path.extension().is_some_and(|ending| ending == ENDING)
            && let Ok(modified) = entry.metadata().and_then(|file| file.modified())
            && modified.elapsed().is_ok_and(|age| age > ABANDONED_AFTER)
        {
            // Another run may be clearing it too.
            let _ = fs::remove_file(path);
        }
    }
}

impl SoFar {
    /// Takes the results out, and keeps the lock.
    pub fn results(&mut self, plan: &Plan) -> Results {
        let (found, scope) = (std::mem::take(&mut self.cases), self.scope.take());
        let is_all =
            scope.as_ref().is_some_and(|s| s.selected.iter().all(|n| found.contains_key(n)));
        let mut cases: Vec<CaseResult> = found.into_values().collect();
        if let Some(scope) = &scope {
            let places: HashMap<&String, usize> = scope.selected.iter().zip(0..).collect();
            cases.sort_by_cached_key(|result| places.get(&result.name()).copied());
        }
        let filter = if is_all { Vec::new() } else { vec!["some of nextest's trials".to_owned()] };
        let mut results = plan.results(cases, filter);
        if let Some(Scope { existing, warnings, .. }) = scope {
            (results.existing_cases, results.warnings) = (Some(existing), warnings);
        }
        if !is_all {
            let warning =
                "not every trial has a result: nextest was given a filter, or stopped early";
            results.warnings.push(warning.into());
        }
        results
    }
}
