//! The suite as libtest-mimic trials, for `cargo test` and nextest.

use std::sync::Arc;
use std::time::Instant;

use libtest_mimic::{Completion, Failed, Trial};

use crate::adapter::Isolated;
use crate::contract::{Clause, FIRST_REVISION, Suite, Verdict};
use crate::engine::Engine;
use crate::report;
use crate::run::schedule::Place;
use crate::run::{self, Played, Scripts, Settings};

/// One trial for each case of the contract's first revision, named `ENGINE::DIALECT::CLAUSE/CASE`.
/// Later revisions add no trial, so upgrading hookproof brings no new test unasked. For those, and
/// for baselines and results, use [`Harness`](crate::Harness).
///
/// A case that the engine does not support is ignored. A `varies` case passes when it shows one of
/// its values. Set `HOOKPROOF_KEEP=1` to keep each sandbox and have a failure say where it is.
pub fn trials(engine: impl Engine + 'static) -> Vec<Trial> {
    let engine = Arc::new(Isolated::new(engine));
    let description = engine.describe();
    let suite = Suite::builtin();
    let clauses = suite.as_of(FIRST_REVISION);
    let scripts = Arc::new(suite.scripts);
    let mut trials = Vec::new();
    for clause in clauses.into_iter().map(Arc::new) {
        for (index, case) in clause.cases.iter().enumerate() {
            let name = format!(
                "{}::{}::{}/{}",
                description.name,
                description.dialect.name(),
                clause.id,
                case.name
            );
            let (engine, clause, scripts, replay) =
                (engine.clone(), clause.clone(), scripts.clone(), name.clone());
            trials.push(match run::bind(case, description, &scripts) {
                Ok(_) => {
                    Trial::test(name, move || play(&engine, &clause, index, &scripts, &replay))
                }
                Err(why) => Trial::ignorable_test(name, move || Ok(Completion::ignored_with(why)))
                    .with_ignored_flag(true),
            });
        }
    }
    trials
}

fn play(
    engine: &Isolated,
    clause: &Clause,
    index: usize,
    scripts: &Scripts,
    name: &str,
) -> Result<(), Failed> {
    let settings =
        Settings { keep: std::env::var_os("HOOKPROOF_KEEP").is_some(), ..Settings::default() };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let (case, began) = (&clause.cases[index], Instant::now());
    let (evidence, judgement) = runtime.block_on(engine.gather(case, scripts, &settings));
    runtime.shutdown_background();
    let played = Played { case, evidence: &evidence, judgement, took: began.elapsed() };
    let mut result = run::concluded(run::blank(clause, index), played);
    if matches!(result.verdict, Verdict::Pass | Verdict::Observed) {
        return Ok(());
    }
    result.replay = Some(format!("cargo test -- --exact {}", crate::sandbox::quote(name)));
    result.details.extend(
        evidence.sandbox().filter(|_| settings.keep).map(|root| ("kept".into(), root.into())),
    );
    Err(report::failure(&result).into())
}
