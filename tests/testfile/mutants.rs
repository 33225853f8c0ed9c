//! Each kind of expectation is seen to hold, and to fail.

#[path = "../support/faults.rs"]
mod faults;

use crate::project::*;

#[test]
fn every_faulty_hook_fails_its_test_and_every_sound_one_passes() {
    let (file, verdicts) = faults::test_file();
    let project = Project::new("", "");
    project.write("hookproof.toml", &file);
    let results = project.test(&[]);
    assert_eq!(results.len(), verdicts.len());
    for (result, verdict) in results.iter().zip(verdicts) {
        assert_eq!(result["verdict"], verdict, "{result:#}");
    }
}
