//! Plays the drafts as `hookproof test` will, so that none is written that was only seen once.

use super::draft::Draft;
use super::{Planned, Stage, Starter};
use crate::contract::{CaseResult, Verdict};

/// Expectations whose text may differ from one run to the next.
const UNSTEADY: [&str; 3] = ["notice", "context", "reason"];

const STAYS: &str = "a hook leaves a process running. If it should not, take out `background`.";

impl Starter<'_> {
    pub(super) async fn confirm(&mut self, planned: &mut [Planned], stage: &mut impl Stage) {
        let drafts: Vec<_> = planned.iter().map(|one| (one.engine, one.draft.clone())).collect();
        let mut results = self.play(&drafts, stage).await;
        let mut retries = Vec::new();
        for (at, one) in planned.iter().enumerate() {
            let others = variants(&one.draft, &results[at]).into_iter();
            retries.extend(others.map(|draft| (at, (one.engine, draft))));
        }
        let (places, drafts): (Vec<_>, Vec<_>) = retries.into_iter().unzip();
        let retried = self.play(&drafts, stage).await;
        for ((at, (_, draft)), result) in places.into_iter().zip(drafts).zip(retried) {
            if passes(&result) && !passes(&results[at]) {
                planned[at].todo = draft.expects("background").map(|_| STAYS).or(planned[at].todo);
                (planned[at].draft, results[at]) = (draft, result);
            }
        }
        for (one, result) in planned.iter_mut().zip(results) {
            match result.verdict {
                Verdict::Pass | Verdict::Observed => {}
                Verdict::Fail => one.failure = Some(result.message),
                Verdict::Error | Verdict::Unsupported => one.unjudged = Some(result.message),
            }
            if let Some(evidence) = result.evidence.filter(|_| one.unjudged.is_none()) {
                self.subjects[one.engine].coverage.add(&evidence);
            }
        }
    }

    /// The result of each draft. Equal ones are played once.
    async fn play(&self, drafts: &[(usize, Draft)], stage: &mut impl Stage) -> Vec<CaseResult> {
        let (mut distinct, mut files) = (Vec::new(), Vec::new());
        for one in drafts {
            if !distinct.contains(&one)
                && let Ok(file) = one.1.file(self.settings)
            {
                distinct.push(one);
                files.push((one.0, file));
            }
        }
        let results = stage.play(&files).await;
        let result_of = |one| match distinct.iter().position(|other| *other == one) {
            Some(at) => results[at].clone(),
            None => {
                CaseResult { message: "a test file cannot hold it".into(), ..Default::default() }
            }
        };
        drafts.iter().map(result_of).collect()
    }
}

fn passes(result: &CaseResult) -> bool {
    result.verdict == Verdict::Pass
}

/// Other ways to say what was seen, the nearest first. None excuses a crash.
fn variants(draft: &Draft, result: &CaseResult) -> Vec<Draft> {
    if passes(result) {
        return Vec::new();
    }
    let mut all = vec![draft.clone()];
    if draft.expects("expect") == Some(&"deny".into()) {
        // A `reason` that quotes a tool's complaint would pass a broken guard off as sound.
        all.push(draft.clone().without("reason").with("denies-all", true));
    }
    // Another hook may keep the turn from ending.
    let lets_end = draft.expects("continues") == Some(&false.into());
    for key in UNSTEADY.into_iter().chain(lets_end.then_some("continues")) {
        if draft.expects(key).is_some() {
            all.extend(all.clone().into_iter().map(|other| other.without(key)));
        }
    }
    let sample = result.evidence.as_ref().and_then(|evidence| evidence.last_sample());
    if sample.is_some_and(|sample| !sample.alive.is_empty()) {
        all.extend(all.clone().into_iter().map(|other| other.with("background", true)));
    }
    all.split_off(1)
}
