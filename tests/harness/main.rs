//! `Harness`, as a vendor uses it.
//!
//! With `VENDOR` set, this program is the vendor's own test, which `runners` starts as `cargo test`
//! and nextest do.
#![allow(clippy::duplicate_mod, reason = "each example has the vendor's code as a module")]

#[path = "../../examples/acme/mod.rs"]
mod acme;
#[path = "../../examples/blocking-engine.rs"]
mod blocking_example;
mod claims;
#[path = "../support/desk.rs"]
mod desk;
#[path = "../../examples/dispatcher.rs"]
mod dispatcher_example;
mod dispatchers;
mod engines;
mod runners;
mod vendor;

use std::process::ExitCode;

use hookproof::libtest_mimic::{Arguments, Trial, run};
use hookproof::{Report, Verdict};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

macro_rules! trials {
    ($($test:path),+ $(,)?) => {
        vec![$(Trial::test(stringify!($test), || {
            $test();
            Ok(())
        })),+]
    };
}

fn main() -> ExitCode {
    if let Ok(vendor) = std::env::var("VENDOR") {
        return vendor::main(&vendor);
    }
    let trials = trials![
        dispatchers::one_that_does_nothing_or_denies_all_passes_nothing,
        runners::the_examples_match_their_baselines,
        engines::one_that_blocks_inside_async_is_judged_by_what_it_does,
        engines::a_panic_costs_its_own_case,
        engines::one_that_is_not_send_is_woken_by_an_interrupt,
        engines::one_with_an_http_client_is_served_in_its_dialect,
        engines::the_assistants_own_words_are_no_leak_and_others_there_are,
        dispatchers::each_fault_fails_the_clause_that_the_sound_library_holds,
        dispatchers::the_loop_carries_out_each_decision,
        dispatchers::what_our_loop_would_decide_is_unsupported,
        runners::a_blocking_engine_is_gated_under_cargo_test,
        runners::a_dispatcher_is_gated_under_nextest,
        runners::a_dropped_feature_fails_under_nextest,
        runners::a_filtered_nextest_run_loses_nothing_and_is_not_whole,
        runners::filters_select_by_core_level_and_value_and_must_match,
        runners::bad_input_is_refused_before_anything_plays,
        runners::the_adapters_are_short_and_need_few_crates,
        claims::the_command_line_makes_none_for_a_filtered_run,
        claims::a_users_clause_keeps_an_id_that_a_later_revision_took,
    ];
    let mut arguments = Arguments::from_args();
    // Several mostly wait on hooks' time limits.
    arguments.test_threads.get_or_insert(4);
    run(&arguments, trials).exit_code()
}

/// The verdict on the case of this name.
#[track_caller]
fn verdict(report: &Report, name: &str) -> Verdict {
    let found = report.cases().find(|case| case.name == name);
    found.unwrap_or_else(|| panic!("no case {name} in\n{report}")).verdict
}
