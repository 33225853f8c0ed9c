//! A harness as a test program, for `cargo test` and nextest.
//!
//! The scheduler plays the chosen cases in the background, and each trial waits for its own and
//! holds them against the baseline. Under nextest a process has only one trial, and `journal`
//! puts the run back together.

use std::collections::HashMap;
use std::io::Write;
use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::sync::Arc;
use std::thread;

use libtest_mimic::{Arguments, Completion, Conclusion, FormatSetting, Trial};

use super::board::{Board, Closing};
use super::error::HarnessError;
use super::journal::{Journal, Scope};
use super::listing::{self, Listed, WHOLE_RUN};
use super::outputs::{Outputs, is_switched_on};
use super::plan::{Manner, Plan};
use super::referee::{Referee, stale_entries};
use super::report::plain;
use super::round::Chosen;
use super::{Harness, SelectionError};
use crate::contract::{CaseResult, Results, Verdict};
use crate::report::gate::{Decision, Gate};
use crate::report::{human, text};
use crate::sandbox::quote;

/// The command line's exit codes, for what is not a trial's failure.
const FAILURE: u8 = 1;
const BAD_INPUT: u8 = 2;
const NOT_JUDGED: u8 = 3;

pub(super) fn main(harness: Harness) -> ExitCode {
    test(harness, &Arguments::from_args()).unwrap_or_else(|error| {
        complain(&format!("error: {error}\n"));
        ExitCode::from(if error.is_empty_selection() { NOT_JUDGED } else { BAD_INPUT })
    })
}

fn test(harness: Harness, arguments: &Arguments) -> Result<ExitCode, HarnessError> {
    let blessing = is_switched_on("HOOKPROOF_BLESS");
    if arguments.list || arguments.ignored || arguments.bench {
        return Ok(show_only(&Plan::new(harness, None, blessing)?, arguments));
    }
    let trial = arguments.filter.as_deref().filter(|_| arguments.exact);
    let journal = trial.and_then(|_| Journal::of_nextest());
    let only = trial.filter(|_| journal.is_some()).and_then(listing::clause_in);
    let mut plan = Plan::new(harness, only, blessing)?;
    let outputs = Outputs::from_environment(&mut plan)?;

    let listed = listing::list(&plan, arguments);
    let wanted = listed.iter().filter(|trial| listing::is_wanted(&trial.name, arguments));
    let mut cases: Vec<Chosen> = wanted.flat_map(|trial| trial.cases.clone()).collect();
    let has_whole_run = listing::is_wanted(WHOLE_RUN, arguments);
    if cases.is_empty() && !has_whole_run {
        let filter = listing::filter_of(arguments).join(" ");
        return Err(SelectionError::NoTrial(format!("`{filter}`")).into());
    }
    if has_whole_run && journal.is_some() {
        let unsupported = plan.groups.iter().filter(|group| plan.obstacle(group).is_some());
        cases.extend(unsupported.flatten().cloned());
    }
    let (conclusion, played) = play(&plan, listed, cases, arguments)?;

    let is_all = only.is_none() && played.len() == plan.cases().count();
    let filter = if is_all { Vec::new() } else { listing::filter_of(arguments) };
    let mut results = plan.results(played, filter);
    results.existing_cases = has_whole_run.then(|| plan.existing.clone());
    let code = match journal {
        Some(journal) => {
            let scope = has_whole_run.then(|| Scope::of(&plan));
            end_share(&mut plan, &outputs, &results, &journal, scope)?;
            // Only a process that has all the cases can tell that none of them was judged.
            let baseline = plan.expected.baseline.as_ref();
            let is_empty = is_all && Gate::new(&results, baseline).decision() == Decision::Unjudged;
            (is_empty || results.is_incomplete()).then_some(NOT_JUDGED)
        }
        None => end_run(&mut plan, &outputs, &results, arguments)?,
    };
    Ok(code.filter(|_| !conclusion.has_failed()).map_or(conclusion.exit_code(), ExitCode::from))
}

/// For arguments that play nothing. A trial that the engine does not support is marked as ignored,
/// unless the baseline says that it used to be supported.
fn show_only(plan: &Plan, arguments: &Arguments) -> ExitCode {
    let referee = Referee::of(plan);
    let mut trials = Vec::new();
    for Listed { name, cases } in listing::list(plan, arguments) {
        let obstacle = plan.obstacle(&cases).filter(|_| referee.expects_unsupported(&cases));
        let is_ignored = obstacle.is_some();
        let trial = Trial::ignorable_test(name, || Ok(Completion::Ignored { reason: obstacle }));
        trials.push(trial.with_ignored_flag(is_ignored));
    }
    trials.push(Trial::ignorable_test(WHOLE_RUN, || Ok(Completion::ignored())));
    libtest_mimic::run(arguments, trials).exit_code()
}

/// Plays the cases while libtest shows the trials that wait for them.
fn play(
    plan: &Plan,
    listed: Vec<Listed>,
    cases: Vec<Chosen>,
    arguments: &Arguments,
) -> Result<(Conclusion, Vec<CaseResult>), HarnessError> {
    let board = Arc::new(Board::new(&cases));
    let referee = Arc::new(Referee::of(plan));
    let mut trials = Vec::new();
    for Listed { name, cases } in listed {
        let (board, referee) = (board.clone(), referee.clone());
        trials.push(Trial::ignorable_test(name, move || referee.decide(&board.wait_for(&cases))));
    }
    let stale = stale_entries(plan);
    trials.push(Trial::test(WHOLE_RUN, || stale.map_or(Ok(()), |entries| Err(entries.into()))));

    let manner = Manner {
        jobs: arguments.test_threads.and_then(NonZeroUsize::new),
        keep: is_switched_on("HOOKPROOF_KEEP"),
        takes_signals: true,
    };
    let names: HashMap<String, String> =
        cases.iter().map(|case| (case.name(), listing::name_of(plan, case))).collect();
    thread::scope(|scope| {
        let playing = scope.spawn(|| {
            let _closing = Closing(&board, &cases);
            plan.play(cases.clone(), manner, |result| {
                if result.verdict != Verdict::Unsupported {
                    let name = quote(&names[&result.name()]);
                    result.replay = Some(format!("cargo test -- --exact {name}"));
                }
                board.post(result.clone());
            })
        });
        // The trials only wait, so one thread shows them all, and in order.
        let in_order = Arguments { test_threads: Some(1), ..arguments.clone() };
        let conclusion = libtest_mimic::run(&in_order, trials);
        let played = playing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        Ok((conclusion, played))
    })
}

/// Records a run that this one process has played, and gives the exit code that the gate asks for.
fn end_run(
    plan: &mut Plan,
    outputs: &Outputs,
    results: &Results,
    arguments: &Arguments,
) -> Result<Option<u8>, HarnessError> {
    let written = outputs.write(&mut plan.expected, results);
    if results.runs[0].results.is_empty() {
        // Only `whole-run` was asked for.
        return written.map(|_| None);
    }
    let gate = Gate::new(results, plan.expected.baseline.as_ref());
    let summary = remarks(results) + &plain(&human::closing(&gate));
    match arguments.format {
        Some(FormatSetting::Json) => complain(&summary),
        _ => say(&summary),
    }
    complain(&written?);
    Ok(match gate.decision() {
        Decision::Passed => None,
        Decision::Failed => Some(FAILURE),
        Decision::Unjudged => Some(NOT_JUDGED),
    })
}

/// Adds this process's results to nextest's run, and records all that the run has so far.
fn end_share(
    plan: &mut Plan,
    outputs: &Outputs,
    own: &Results,
    journal: &Journal,
    scope: Option<Scope>,
) -> Result<(), HarnessError> {
    say(&remarks(own));
    if outputs.is_empty() && !plan.expected.is_blessing() {
        return Ok(());
    }
    let mut so_far = journal.add(&own.runs[0].results, scope)?;
    let results = so_far.results(plan);
    complain(&outputs.write(&mut plan.expected, &results)?);
    Ok(())
}

/// The values and kept sandboxes, for which libtest's lines have no room.
fn remarks(results: &Results) -> String {
    let mut lines = String::new();
    for result in results.runs.iter().flat_map(|run| &run.results) {
        let name = text::line(&result.name());
        if let Some(value) = &result.value {
            lines += &format!("varies: {name} = {}\n", text::line(value));
        }
        for (_, folder) in result.details.iter().filter(|(label, _)| label == "kept") {
            lines += &format!("kept: {name} in {}\n", text::line(folder));
        }
    }
    if lines.is_empty() { lines } else { lines + "\n" }
}

// With a stream closed there is nobody left to tell, and the exit code still holds.

fn say(message: &str) {
    let _ = std::io::stdout().write_all(text::for_log(message).as_bytes());
}

fn complain(message: &str) {
    let _ = std::io::stderr().write_all(text::for_log(message).as_bytes());
}
