//! Properties of baselines and of escaping, over seeded random input.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::baseline::{Baseline, bless};
use super::gate::{Decision, Gate};
use super::{github, html, human, json, junit, markdown, merge, text};
use crate::contract::source::Source;
use crate::contract::{
    CaseResult, HookCoverage, HookState, Provenance, Results, Run, Step, UnavailableEngine,
    Verdict, Violation,
};

const WHOLE: &[&str] = &[];
const FILTERED: &[&str] = &["area"];

const TRAPS: &[&str] = &[
    "</script>",
    "<img src=x>",
    "]]>",
    "|",
    "\\",
    "`",
    "``",
    "\"",
    "'''",
    "&amp;",
    "\n",
    "\r",
    "\t",
    "::error::",
    "\n::error::",
    "\n  ::stop-commands::x",
    "##[error]",
    "%0A",
    "\x1b[31m",
    "\0",
    "\x1b]0;x\x07",
    "\u{9b}",
    "\u{202e}",
    "\u{fffd}",
    "\u{ffff}",
    "[a](b)",
    "{{ 1 }}",
    "é",
    "a",
    " ",
];

fn hostile() -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(TRAPS), 1..6).prop_map(|parts| parts.concat())
}

fn judged() -> impl Strategy<Value = (Verdict, Option<String>)> {
    prop_oneof![
        Just((Verdict::Pass, None)),
        Just((Verdict::Fail, None)),
        Just((Verdict::Unsupported, None)),
        hostile().prop_map(|value| (Verdict::Observed, Some(value))),
    ]
}

/// A run with no `error`, whose cases have awkward names.
fn run() -> impl Strategy<Value = Run> {
    prop::collection::btree_map(hostile(), judged(), 1..12).prop_map(|cases| {
        let results = cases.into_iter().map(|(case, (verdict, value))| CaseResult {
            clause: Some("area.clause".into()),
            case,
            verdict,
            value,
            ..CaseResult::default()
        });
        Run {
            engine: "e".into(),
            dialect: "d".into(),
            results: results.collect(),
            ..Run::default()
        }
    })
}

fn results(run: Run) -> Results {
    filtered(run, WHOLE)
}

fn filtered(run: Run, filter: &[&str]) -> Results {
    let filter = filter.iter().map(|word| word.to_string()).collect();
    let made = Provenance { hookproof: "1".into(), revision: 1, date: "2026-01-01".into(), filter };
    Results { provenance: Some(made), runs: vec![run], ..Results::default() }
}

fn blessed(old: Option<&Source>, run: &Run, filter: &[&str]) -> Source {
    let old = old.map(|source| Baseline::parse(source).unwrap());
    bless("b.toml", old.as_ref(), &filtered(run.clone(), filter)).unwrap().unwrap().source
}

fn decision(baseline: &Source, run: &Run) -> Decision {
    let baseline = Baseline::parse(baseline).unwrap();
    Gate::new(&results(run.clone()), Some(&baseline)).decision()
}

/// One failure with `text` in every field that a hook, an engine or a user can fill.
fn quoting(text: &str) -> Results {
    let (all, some) = (|| text.to_owned(), || Some(text.to_owned()));
    let failure = CaseResult {
        case: all(),
        verdict: Verdict::Fail,
        message: all(),
        statement: some(),
        origin: Some((all(), 1)),
        violations: vec![Violation { expected: all(), seen: all() }],
        timeline: vec![Step {
            at_ms: 1,
            actor: all(),
            summary: all(),
            stdin: some(),
            answer: some(),
            ..Step::default()
        }],
        details: vec![(all(), all())],
        replay: some(),
        ..CaseResult::default()
    };
    let observed = CaseResult {
        clause: Some(format!("a.{text}")),
        verdict: Verdict::Observed,
        value: some(),
        ..failure.clone()
    };
    let hooks = vec![HookCoverage {
        file: all(),
        event: all(),
        matcher: some(),
        filter: some(),
        command: all(),
        state: HookState::Crashed,
        why: some(),
        ..HookCoverage::default()
    }];
    let (engine, version, results) = (all(), all(), vec![failure, observed]);
    Results {
        provenance: Some(Provenance {
            hookproof: all(),
            revision: 1,
            date: all(),
            filter: vec![all()],
        }),
        unavailable: vec![UnavailableEngine { engine: all(), reason: all() }],
        gaps: vec![all()],
        warnings: vec![all()],
        differences: vec![all()],
        runs: vec![Run { engine, version, remark: some(), hooks, results, ..Run::default() }],
        ..Results::default()
    }
}

/// The human report, less the colours that hookproof itself adds.
fn uncoloured(gate: &Gate) -> String {
    let ours = [
        "\x1b[0m",
        "\x1b[1m\x1b[31m",
        "\x1b[1m\x1b[32m",
        "\x1b[1m\x1b[33m",
        "\x1b[1m",
        "\x1b[2m",
        "\x1b[36m",
    ];
    ours.iter().fold(human::full(gate), |text, code| text.replace(code, ""))
}

/// How many `|` on each row of a table divide cells.
fn dividers(markdown: &str) -> Vec<usize> {
    let rows = markdown.lines().filter(|line| line.starts_with('|'));
    rows.map(|row| row.replace("\\\\", "").replace("\\|", "").matches('|').count()).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 96,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_run_passes_the_baseline_blessed_from_it_whatever_was_there(old in run(), new in run()) {
        let baseline = blessed(Some(&blessed(None, &old, WHOLE)), &new, WHOLE);
        prop_assert_eq!(decision(&baseline, &new), Decision::Passed);
        prop_assert_eq!(&baseline.text, &blessed(None, &new, WHOLE).text);
    }

    #[test]
    fn any_one_changed_outcome_fails_the_baseline(
        mut run in run(), index: prop::sample::Index, (verdict, value) in judged(),
    ) {
        let baseline = blessed(None, &run, WHOLE);
        let case = index.get_mut(&mut run.results);
        prop_assume!((case.verdict, &case.value) != (verdict, &value));
        (case.verdict, case.value) = (verdict, value);
        prop_assert_eq!(decision(&baseline, &run), Decision::Failed);
    }

    #[test]
    fn an_error_neither_passes_a_baseline_nor_changes_it(
        mut run in run(), index: prop::sample::Index,
    ) {
        prop_assume!(run.results.len() > 1);
        let baseline = blessed(None, &run, WHOLE);
        index.get_mut(&mut run.results).verdict = Verdict::Error;
        prop_assert_eq!(decision(&baseline, &run), Decision::Unjudged);
        prop_assert_eq!(&blessed(Some(&baseline), &run, WHOLE).text, &baseline.text);
    }

    #[test]
    fn blessing_case_by_case_in_any_order_equals_blessing_at_once(run in run()) {
        let mut baseline = None;
        for case in run.results.iter().rev() {
            let part = Run { results: vec![case.clone()], ..run.clone() };
            baseline = Some(blessed(baseline.as_ref(), &part, FILTERED));
        }
        prop_assert_eq!(baseline.unwrap().text, blessed(None, &run, WHOLE).text);
    }

    #[test]
    fn a_baseline_cut_off_anywhere_does_not_load(run in run(), cut: prop::sample::Index) {
        let text = blessed(None, &run, WHOLE).text;
        let end = text.floor_char_boundary(cut.index(text.trim_end().len()));
        prop_assert!(Baseline::parse(&Source::new("b.toml", &text[..end])).is_err());
    }

    #[test]
    fn shards_merge_into_the_run_that_they_were_dealt_from(run in run(), of in 1..6_usize) {
        let shard = |part: usize| {
            let dealt = run.results.iter().skip(part - 1).step_by(of).cloned().collect();
            (part.to_string(), results(Run { shard: Some((part, of)), results: dealt, ..run.clone() }))
        };
        let merged = merge::merge((1..=of).rev().map(shard).collect()).unwrap();
        prop_assert_eq!(merged, results(run));
    }

    #[test]
    fn json_gives_back_exactly_what_was_written(text in hostile()) {
        let written = json::write(&quoting(&text)).unwrap();
        prop_assert_eq!(json::parse(&Source::new("r.json", &written)).unwrap(), quoting(&text));
    }

    #[test]
    fn no_format_holds_a_control_character_or_a_command_for_a_ci_log(text in hostile()) {
        let results = quoting(&text);
        let gate = Gate::new(&results, None);
        let (json, junit) = (json::write(&results).unwrap(), junit::write(&gate).unwrap());
        let page = html::write(&gate).unwrap();
        for written in [uncoloured(&gate), json, junit, markdown::write(&gate), page] {
            prop_assert!(!written.contains(text::is_invisible), "{written:?}");
            prop_assert!(!written.contains("##["), "{written}");
            prop_assert!(!written.lines().any(|l| l.trim_start().starts_with("::")), "{written}");
        }
    }

    #[test]
    fn quoted_text_adds_no_markup_no_table_cell_and_no_annotation(text in hostile()) {
        let (quoted, plain) = (quoting(&text.replace('`', "'")), quoting("plain"));
        let (gate, plain) = (Gate::new(&quoted, None), Gate::new(&plain, None));
        let tags = |text: String| text.matches(['<', '>']).count();
        prop_assert_eq!(tags(html::write(&gate).unwrap()), tags(html::write(&plain).unwrap()));
        prop_assert_eq!(tags(junit::write(&gate).unwrap()), tags(junit::write(&plain).unwrap()));
        let quoted = quoting(&text);
        let gate = Gate::new(&quoted, None);
        prop_assert_eq!(dividers(&markdown::write(&gate)), dividers(&markdown::write(&plain)));
        let opened = |text: String| text.replace("\\\\", "").replace("\\<", "").matches('<').count();
        prop_assert_eq!(opened(markdown::write(&gate)), opened(markdown::write(&plain)));
        let annotations = github::annotations(&gate);
        prop_assert_eq!(annotations.lines().count(), 8);
        prop_assert!(!annotations.contains(text::is_invisible) && !annotations.contains("##["));
    }
}
