//! The judge on evidence that is written by hand.

use super::*;
use crate::contract::{Call, FileState, Moment, Request, Sample};

/// A case with these lines, beside a name.
fn case(lines: &str) -> Case {
    toml::from_str(lines).unwrap()
}

fn timeline(entries: impl IntoIterator<Item = (f64, Entry)>) -> Evidence {
    let timeline = entries.into_iter().map(|(at, entry)| Moment { at, entry }).collect();
    Evidence { timeline, stretch: 1, ..Evidence::default() }
}

fn request() -> Entry {
    Entry::Request(Request::default())
}

fn call(command: &str) -> Entry {
    let call = Call::Shell { command: command.into(), dir: None };
    Entry::Reply { text: String::new(), calls: vec![("id".into(), call)] }
}

#[test]
fn what_is_unknown_stays_so_when_negated_and_yields_to_what_is_known() {
    let mut evidence = timeline([(0.0, request())]);
    evidence.files.insert("huge".into(), FileState::Unreadable("too large".into()));
    evidence.files.insert("locked".into(), FileState::Hidden("no permission".into()));
    evidence.files_before = evidence.files.clone();
    for (checks, verdict) in [
        ("{ processes = 'survived' }", Verdict::Error),
        ("{ none = [{ processes = 'survived' }] }", Verdict::Error),
        ("{ none = [{ none = [{ processes = 'ended' }] }] }", Verdict::Error),
        ("{ file = 'huge', unchanged = true }", Verdict::Error),
        ("{ file = 'huge', exists = true }", Verdict::Pass),
        ("{ file = 'locked', exists = false }", Verdict::Error),
        ("{ none = [{ file = 'huge', contains = 'a' }] }", Verdict::Error),
        ("{ file = 'absent', contains = 'a' }", Verdict::Fail),
        ("{ none = [{ file = 'absent', contains = 'a' }] }", Verdict::Error),
        ("{ none = [{ file = 'absent', unchanged = true }] }", Verdict::Error),
        ("{ none = [{ hook = '*', field = 'command', contains = 'a' }] }", Verdict::Error),
        ("{ none = [{ result-for = 'a', contains = 'b' }] }", Verdict::Error),
        ("{ none = [{ added-time = 'a', under = 1 }] }", Verdict::Error),
        ("{ none = [{ hook = '*' }] }", Verdict::Pass),
        ("{ any = [{ processes = 'ended' }, { requests = 1 }] }", Verdict::Pass),
        ("{ any = [{ processes = 'ended' }, { requests = 2 }] }", Verdict::Error),
        ("{ processes = 'ended' }, { requests = 2 }", Verdict::Fail),
    ] {
        let judgement = judge(&case(&format!("expect = [{checks}]")), &evidence);
        assert_eq!(judgement.verdict, verdict, "{checks}: {}", judgement.message);
    }
}

#[test]
fn a_value_is_not_observed_while_another_may_fit_too() {
    let case = case("values.a = [{ requests = 1 }]\nvalues.b = [{ processes = 'ended' }]");
    assert_eq!(judge(&case, &timeline([(0.0, request())])).verdict, Verdict::Error);
}

#[test]
fn a_stall_spoils_a_time_only_where_it_could_turn_the_verdict() {
    let case = case("expect = [{ added-time = 'slow', beside = 'quick', under = 2 }]");
    for (took, stall, verdict) in [
        (4.0, (1.0, 3.2), Verdict::Error),
        (6.0, (1.0, 3.2), Verdict::Fail),
        (4.0, (9.0, 20.0), Verdict::Fail),
        (1.0, (1.0, 1.9), Verdict::Pass),
        // The stall makes the control look slow, which would hide the hook's time.
        (2.5, (0.0, 0.9), Verdict::Error),
    ] {
        let quick = if stall.0 == 0.0 { 1.0 } else { 0.0 };
        let entries = [(0.0, call("quick")), (quick, request()), (1.0, call("slow"))];
        let mut evidence = timeline(entries.into_iter().chain([(1.0 + took, request())]));
        evidence.stalls.push(stall);
        assert_eq!(judge(&case, &evidence).verdict, verdict, "{took} {stall:?}");
        let again = (verdict == Verdict::Error).then_some(Replay::AsItIs);
        assert_eq!(replay(&case, &evidence), again);
    }
}

#[test]
fn longer_limits_leave_the_margin_of_a_bound_as_it_is() {
    let case = case(
        "hooks = [{ on = 'pre-tool', script = 's', timeout = 1 }]
        expect = [{ added-time = 'slow', beside = 'quick', under = 7 }]",
    );
    for (took, verdict) in [(8.9, Verdict::Pass), (9.1, Verdict::Fail)] {
        let entries =
            [(0.0, call("quick")), (0.0, request()), (0.0, call("slow")), (took, request())];
        assert_eq!(judge(&case, &Evidence { stretch: 3, ..timeline(entries) }).verdict, verdict);
    }
}

#[test]
fn a_stall_spoils_a_sample_of_processes() {
    let sample = Sample { seen: vec!["hook".into()], alive: vec!["hook".into()], expired: false };
    let mut evidence = timeline([(0.0, request()), (5.0, Entry::Sample(sample))]);
    let case = case("expect = [{ processes = 'ended' }]");
    assert_eq!(judge(&case, &evidence).verdict, Verdict::Fail);
    evidence.stalls.push((0.5, 4.5));
    assert_eq!(judge(&case, &evidence).verdict, Verdict::Error);
    assert_eq!(replay(&case, &evidence), Some(Replay::AsItIs));
}

#[test]
fn a_variable_may_name_its_folder_with_a_slash_at_the_end() {
    let case = case("expect = [{ hook = '*', variable = 'ROOT', equals = '/project' }]");
    for (value, verdict) in [("/project/", Verdict::Pass), ("/project/sub", Verdict::Fail)] {
        let environment = [("ROOT".to_owned(), value.to_owned())].into();
        let run = crate::contract::HookRun { environment, ..Default::default() };
        assert_eq!(judge(&case, &timeline([(0.0, Entry::Hook(run.into()))])).verdict, verdict);
    }
}
