//! Refuses a case whose control an engine would meet by doing nothing.

use std::collections::BTreeMap;

use super::fixtures::project_files;
use crate::contract::source::SourceError;
use crate::contract::{Case, Evidence, FileState, Suite};
use crate::judge;

/// Judges each case's controls on what an engine leaves that exits at once.
pub(crate) fn refuse_idle_controls(suite: &Suite) -> Result<(), SourceError> {
    for clause in &suite.clauses {
        for (case, line) in clause.cases.iter().zip(&clause.lines) {
            if case.across.is_none()
                && is_met_by_idling(case)
                && case.twin_case().is_none_or(|t| is_met_by_idling(&t))
            {
                let cause = format!(
                    "case `{}`: its `control` holds for an engine that does nothing; add one \
                     that needs the engine to act, such as a file that a call makes",
                    case.name
                );
                return Err(SourceError {
                    file: clause.file.clone(),
                    place: Some((*line, 1)),
                    cause,
                });
            }
        }
    }
    Ok(())
}

fn is_met_by_idling(case: &Case) -> bool {
    let projects = ["basic"].into_iter().chain(case.project.as_deref());
    let files: BTreeMap<String, FileState> = projects
        .flat_map(project_files)
        .map(|(path, content)| (path.display().to_string(), FileState::of(content, None)))
        .collect();
    let evidence = Evidence { files_before: files.clone(), files, ..Evidence::default() };
    judge::all_hold(&case.control, &evidence)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_control_needs_an_engine_that_acts() {
        refuse_idle_controls(&Suite::builtin()).unwrap();
    }
}
