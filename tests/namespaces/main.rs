//! The tests that need unprivileged namespaces. Where there are none, they are reported as ignored.

mod confinement;
#[path = "../support/desk.rs"]
mod desk;
mod live_tests;
mod machine;
#[path = "../support/project.rs"]
mod project;
mod reach;
mod services;

use std::process::{Command, ExitCode};

use hookproof::libtest_mimic::{self, Arguments, Trial};

/// Names each test by its path, as `#[test]` would.
macro_rules! tests {
    ($($module:ident::$name:ident,)+) => {
        [$((concat!(stringify!($module), "::", stringify!($name)), $module::$name as fn())),+]
    };
}

fn main() -> ExitCode {
    let tests = tests![
        confinement::a_confined_agent_reaches_no_folder_socket_or_process_outside,
        confinement::without_namespaces_the_suite_runs_with_a_warning_and_a_confined_only_agent_does_not,
        confinement::no_confined_process_outlives_a_run_that_is_killed,
        reach::a_cache_takes_writes_that_go_with_the_test,
        reach::a_failure_names_the_hidden_path_and_the_line_that_shows_it,
        reach::a_hook_can_rename_a_folder,
        reach::a_fifo_in_a_readable_folder_leads_to_its_reader,
        reach::a_checkout_of_another_user_works_for_root,
        live_tests::a_result_shows_what_each_real_hook_got_said_and_took,
        live_tests::a_failure_is_explained_from_the_live_run_alone,
        live_tests::a_hook_that_never_started_is_said_to,
        live_tests::coverage_never_guesses_at_a_hook_that_the_tap_cannot_tell,
        live_tests::a_hooks_own_commands_are_not_taken_for_the_agents,
        live_tests::a_tapped_hook_keeps_its_parent_its_signals_and_its_kind_of_stream,
        services::an_http_hook_is_judged_with_its_service_and_not_without,
        services::a_service_that_never_listens_is_named,
        live_tests::the_tap_changes_no_verdict_of_the_suite,
        machine::a_process_left_behind_is_found_where_the_system_lists_none,
        machine::a_full_disk_is_named_and_leaves_the_baseline_as_it_was,
        machine::a_call_that_fails_for_want_of_space_is_not_taken_for_a_denied_one,
        machine::a_hook_that_forks_without_end_costs_one_case,
        machine::a_temp_folder_that_runs_no_script_is_named_and_blames_no_engine,
    ];
    let ignored = !has_namespaces();
    let trials = tests.map(|(name, test)| trial(name, test).with_ignored_flag(ignored));
    libtest_mimic::run(&Arguments::from_args(), trials.into()).exit_code()
}

fn trial(name: &str, test: fn()) -> Trial {
    Trial::test(name, move || {
        test();
        Ok(())
    })
}

fn has_namespaces() -> bool {
    let tried = Command::new("unshare").args(["-rmnpf", "--mount-proc", "true"]).output();
    tried.is_ok_and(|output| output.status.success())
}
