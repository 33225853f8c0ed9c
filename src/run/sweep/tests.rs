//! Sweeps on references with a known fault.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use super::{Host, Sweep};
use crate::contract::{Case, Ending, Evidence, Suite, Verdict};
use crate::engine::{Description, Engine};
use crate::reference::mutants::Mutant;
use crate::run::{Here, Scripts, Settings, gather};
use crate::{Dialect, Reference};

struct InProcess(Arc<dyn Engine>, Description);

impl Host for InProcess {
    fn describe(&self) -> &Description {
        &self.1
    }

    async fn play(&self, case: &Case, scripts: &Scripts) -> (Evidence, Duration) {
        let here = Here { engine: &self.0, scripts, settings: &Settings::default() };
        (gather(&here, case).await.0, Duration::ZERO)
    }
}

/// The name and message of each case that does not pass.
async fn troubled(mutant: &str, clause: &str) -> Vec<(String, Verdict, String)> {
    let mutant = Mutant::all().into_iter().find(|one| one.name == mutant).unwrap();
    let engine = mutant.engine(Dialect::builtin(Reference::DIALECTS[1]).unwrap());
    let host = InProcess(Arc::new(engine.clone()), engine.describe());
    let suite = Suite::builtin();
    let cases = suite.select(&[clause.into()]).unwrap().remove(0).cases;
    let names: Vec<&str> = cases.iter().map(|case| case.name.as_str()).collect();
    let sweep = Sweep::play(cases[0].across.as_ref().unwrap(), &names, &host, &suite.scripts).await;
    let judged = cases.iter().map(|case| (case.name.clone(), sweep.verdict(case).judgement));
    let judged = judged.filter(|(_, judgement)| judgement.verdict != Verdict::Pass);
    judged.map(|(name, judgement)| (name, judgement.verdict, judgement.message)).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_fault_of_one_pair_fails_its_two_cases_and_is_named() {
    let failed =
        troubled("resumed-writes-are-unprotected", "protect.config-stays-everywhere").await;
    let names: Vec<&str> = failed.iter().map(|(name, ..)| name.as_str()).collect();
    assert_eq!(names, ["moment-after-resume", "tool-write"]);
    for (_, verdict, message) in failed {
        assert_eq!(verdict, Verdict::Fail);
        assert!(
            message.starts_with("with `moment = after-resume` and `tool = write`: "),
            "{message}"
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_fault_of_one_value_fails_that_case_alone() {
    let failed = troubled("cancel-ends-stop-events", "once.turn-events-everywhere").await;
    let [(name, Verdict::Fail, message)] = &failed[..] else { panic!("{failed:?}") };
    assert_eq!(name, "moment-after-cancel");
    assert!(message.starts_with("with `moment = after-cancel`: "), "{message}");
}

/// An engine that gets through no session of several rows.
struct BreaksOff {
    engine: InProcess,
    playing: AtomicUsize,
    most_lone_rows_at_once: AtomicUsize,
}

impl Host for BreaksOff {
    fn describe(&self) -> &Description {
        self.engine.describe()
    }

    async fn play(&self, case: &Case, scripts: &Scripts) -> (Evidence, Duration) {
        if serde_json::to_string(case).unwrap().contains("tested-02") {
            return (Evidence { ending: Ending::OutOfTime, ..Evidence::default() }, Duration::ZERO);
        }
        self.most_lone_rows_at_once.fetch_max(self.playing.fetch_add(1, SeqCst) + 1, SeqCst);
        let played = self.engine.play(case, scripts).await;
        self.playing.fetch_sub(1, SeqCst);
        played
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn where_sessions_break_off_the_rows_are_played_side_by_side() {
    let engine = Reference::new(Dialect::builtin(Reference::DIALECTS[1]).unwrap());
    let engine = InProcess(Arc::new(engine.clone()), engine.describe());
    let host = BreaksOff { engine, playing: 0.into(), most_lone_rows_at_once: 0.into() };
    let suite = Suite::builtin();
    let cases = suite.select(&["matcher.selects-everywhere".into()]).unwrap().remove(0).cases;
    let names: Vec<&str> = cases.iter().map(|case| case.name.as_str()).collect();
    let sweep = Sweep::play(cases[0].across.as_ref().unwrap(), &names, &host, &suite.scripts).await;
    for case in &cases {
        assert_eq!(sweep.verdict(case).judgement.verdict, Verdict::Pass, "{}", case.name);
    }
    let at_once = host.most_lone_rows_at_once.into_inner();
    assert!(at_once > 6, "{at_once}");
}

#[tokio::test(flavor = "multi_thread")]
async fn where_even_the_plain_case_fails_a_session_that_breaks_off_leaves_no_value_unjudged() {
    let clause = "permission.ask-holds-everywhere";
    let mutant = Mutant::all().into_iter().find(|one| one.name == "ignores-ask").unwrap();
    let engine = mutant.engine(Dialect::builtin(Reference::DIALECTS[1]).unwrap());
    let engine = InProcess(Arc::new(engine.clone()), engine.describe());
    let host = BreaksOff { engine, playing: 0.into(), most_lone_rows_at_once: 0.into() };
    let suite = Suite::builtin();
    let cases = suite.select(&[clause.into()]).unwrap().remove(0).cases;
    let names: Vec<&str> = cases.iter().map(|case| case.name.as_str()).collect();
    let sweep = Sweep::play(cases[0].across.as_ref().unwrap(), &names, &host, &suite.scripts).await;
    let verdicts: Vec<_> = cases.iter().map(|case| sweep.verdict(case).judgement.verdict).collect();
    assert!(verdicts[0] == Verdict::Fail && !verdicts.contains(&Verdict::Error), "{verdicts:?}");
}
