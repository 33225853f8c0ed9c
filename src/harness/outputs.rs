//! The files that a test program is asked to write, through its environment.

use std::env;
use std::path::PathBuf;

use super::error::HarnessError;
use super::plan::Plan;
use super::report::to_json;
use crate::contract::{Results, Run};
use crate::report::baseline::Expectations;
use crate::report::claim::Claim;
use crate::report::destination::Destination;
use crate::report::gate::Gate;

/// Destinations that are known to be usable.
#[derive(Default)]
pub(super) struct Outputs {
    results: Option<Destination>,
    /// For the summary and the badge.
    claim: Option<[Destination; 2]>,
}

pub(super) fn is_switched_on(variable: &str) -> bool {
    env::var_os(variable).is_some_and(|value| !["", "0", "false"].iter().any(|off| value == *off))
}

fn path_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

impl Outputs {
    /// Fails on a path that cannot be written or is one of the inputs, so call it before playing.
    pub fn from_environment(plan: &mut Plan) -> Result<Self, HarnessError> {
        let (mut outputs, stem) = (Self::default(), file_stem(&plan.run));
        if let Some(mut path) = path_in("HOOKPROOF_OUTPUT") {
            // Several test programs can share a folder, where they would overwrite one file.
            if path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/") {
                path.push(format!("{stem}.json"));
            }
            outputs.results =
                Some(Destination::with_folder("HOOKPROOF_OUTPUT=", &path, &plan.inputs)?);
            plan.inputs.add(path, "another output");
        }
        if let Some(folder) = path_in("HOOKPROOF_CLAIM") {
            let [summary, badge] = ["txt", "svg"].map(|ending| {
                let path = folder.join(format!("{stem}.{ending}"));
                Destination::with_folder("HOOKPROOF_CLAIM=", &path, &plan.inputs)
            });
            outputs.claim = Some([summary?, badge?]);
        }
        Ok(outputs)
    }

    pub fn is_empty(&self) -> bool {
        self.results.is_none() && self.claim.is_none()
    }

    /// Blesses the baseline if that was asked for, writes each file, and says what was done.
    pub fn write(
        &self,
        expected: &mut Expectations,
        results: &Results,
    ) -> Result<String, HarnessError> {
        // A run can be long, so one step that fails must not cost the others their output.
        let blessed = expected.record(results);
        let gate = Gate::new(results, expected.baseline.as_ref());
        let written = self.results.as_ref().map(|file| file.write(&to_json(&gate)));
        let claimed = self.write_claim(results);
        written.transpose()?;
        Ok(blessed? + &claimed?)
    }

    fn write_claim(&self, results: &Results) -> Result<String, HarnessError> {
        let Some([summary, badge]) = &self.claim else { return Ok(String::new()) };
        match Claim::of(results) {
            Ok(claim) => {
                summary.write(&claim.to_string())?;
                badge.write(&claim.badge())?;
                Ok(format!("wrote {} and {}\n", summary.path.display(), badge.path.display()))
            }
            Err(why) => Ok(format!("warning: {why}\n")),
        }
    }
}

/// `ENGINE-DIALECT`, as the name of a file.
fn file_stem(run: &Run) -> String {
    let name = match run.dialect == run.engine {
        true => run.engine.clone(),
        false => format!("{}-{}", run.engine, run.dialect),
    };
    name.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "_")
}
