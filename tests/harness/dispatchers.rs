//! No pass of a dispatcher is the doing of hookproof's own loop.

use hookproof::{
    Decision, Description, Dialect, Dispatcher, EngineError, Harness, HookEvent, Launch, Verdict,
};

use crate::acme::hooks::Hooks;
use crate::desk::{Desk, guarded_case};
use crate::dispatcher_example::Acme;
use crate::verdict;

/// Runs no hook, gives one decision on every call, and declares all that it can.
struct Constant(&'static str, Decision);

impl Dispatcher for Constant {
    type Hooks = ();

    fn describe(&self) -> Description {
        let vocabulary: toml::Table = include_str!("../../vocabulary.toml").parse().unwrap();
        let mut description = Description::new("constant", "1", Dialect::builtin(self.0).unwrap());
        for feature in vocabulary["feature"].as_array().unwrap() {
            description = description.with_named(feature["name"].as_str().unwrap()).unwrap();
        }
        description
    }

    fn load(&self, _: Launch) -> Result<(), EngineError> {
        Ok(())
    }

    fn dispatch(&self, (): &mut (), _: &HookEvent) -> Result<Decision, EngineError> {
        Ok(self.1.clone())
    }
}

pub fn one_that_does_nothing_or_denies_all_passes_nothing() {
    let idle = Harness::dispatcher(Constant("claude-code", Decision::proceed()));
    let denying = Harness::dispatcher(Constant("cursor", Decision::deny("no"))).contract(1);
    // That case waits three times for a hook that never comes.
    for harness in [idle.skip("orphans.after-timeout/post-tool"), denying] {
        let report = harness.run().unwrap();
        let played: Vec<_> = report.cases().filter(|c| c.verdict != Verdict::Unsupported).collect();
        let credited =
            played.iter().filter(|c| !matches!(c.verdict, Verdict::Fail | Verdict::Error));
        assert_eq!(credited.collect::<Vec<_>>(), Vec::<&hookproof::CaseReport>::new());
        assert!(played.len() > 50 && !report.passed());
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    IgnoresDenials,
    IgnoresMatchers,
    DropsReasons,
    DropsContext,
    ClipsInput,
}

impl Dispatcher for Fault {
    type Hooks = Hooks;

    fn describe(&self) -> Description {
        Acme.describe()
    }

    fn load(&self, launch: Launch) -> Result<Hooks, EngineError> {
        Ok(Hooks::load(&launch.project, &launch.home, &launch.env))
    }

    fn dispatch(&self, hooks: &mut Hooks, event: &HookEvent) -> Result<Decision, EngineError> {
        let tool = event.subject.as_deref().filter(|_| *self != Self::IgnoresMatchers);
        let payload = match event.payload.to_string().get(..1000) {
            Some(start) if *self == Self::ClipsInput => start.into(),
            _ => event.payload.clone(),
        };
        let said = hooks.fire(&event.name, tool, &payload)?;
        let decision = match (said.denial, self) {
            (None, _) | (_, Self::IgnoresDenials) => Decision::proceed(),
            (_, Self::DropsReasons) => Decision::deny("Denied."),
            (Some(reason), _) => Decision::deny(reason),
        };
        Ok(decision.with_context(said.context.into_iter().filter(|_| *self != Self::DropsContext)))
    }
}

pub fn each_fault_fails_the_clause_that_the_sound_library_holds() {
    for (fault, case) in [
        (Fault::IgnoresDenials, "deny.blocks-shell/json"),
        (Fault::IgnoresDenials, "deny.blocks-prompt/json"),
        (Fault::IgnoresMatchers, "matcher.exact/shell-not-write"),
        (Fault::DropsReasons, "deny.reason-reaches-model/shell"),
        (Fault::DropsContext, "output.context-reaches-model/post-tool"),
        (Fault::ClipsInput, "input.large/write"),
    ] {
        let [sound, faulty] = [Harness::dispatcher(Acme), Harness::dispatcher(fault)]
            .map(|harness| verdict(&harness.select(case).run().unwrap(), case));
        assert_eq!((sound, faulty), (Verdict::Pass, Verdict::Fail), "{fault:?} on {case}");
    }
}

/// acme's library with all else that the loop carries out. Its further answers travel as context.
struct Rich;

const FURTHER_ANSWERS: &str = r#"
answers.ask = { context = "ask:{text}" }
answers.rewrite = { context = "rewrite:{text}" }
[events.Start]
on = ["session-start"]
answers.add-context = { context = "{text}" }
[events.Stop]
on = ["stop"]
exit-2 = true
answers.continue-turn = { decision = "deny", reason = "{text}" }
[events.End]
on = ["session-end"]
[events.AfterTool]"#;

impl Dispatcher for Rich {
    type Hooks = Hooks;

    fn describe(&self) -> Description {
        let dialect = crate::acme::DIALECT.replace("\n[events.AfterTool]", FURTHER_ANSWERS);
        Description::new("rich", "1", Dialect::from_toml(&dialect).unwrap())
    }

    fn load(&self, launch: Launch) -> Result<Hooks, EngineError> {
        Ok(Hooks::load(&launch.project, &launch.home, &launch.env))
    }

    fn dispatch(&self, hooks: &mut Hooks, event: &HookEvent) -> Result<Decision, EngineError> {
        let said = hooks.fire(&event.name, event.subject.as_deref(), &event.payload)?;
        let given = |kind| said.context.iter().find_map(|text| text.strip_prefix(kind));
        let decision = match (&said.denial, given("ask:")) {
            (Some(reason), _) => Decision::deny(reason),
            (None, Some(reason)) => Decision::ask(reason),
            (None, None) => Decision::proceed(),
        };
        Ok(decision.with_rewrite(given("rewrite:").map(String::from)).with_context(said.context))
    }
}

pub fn the_loop_carries_out_each_decision() {
    let cases = [
        "permission.ask-asks/approved",
        "permission.ask-asks/refused",
        "output.rewrite-is-not-dropped/30-kb",
        "output.context-reaches-model/session-start",
        "stop.block-continues/json",
        "latency.end-hook-finishes/slow-hook",
    ];
    let report = cases.into_iter().fold(Harness::dispatcher(Rich), Harness::select).run().unwrap();
    assert!(report.cases().all(|case| case.verdict == Verdict::Pass), "{report}");
}

/// With every feature declared, in the dialect that has the most.
pub fn what_our_loop_would_decide_is_unsupported() {
    let ours = [
        "deny.blocks-edit",
        "deny.blocks-mcp",
        "deny.call-gets-a-result",
        "deny.holds-after-resume",
        "deny.holds-in-subagent",
        "deny.prompt-reason-stays-private",
        "deny.reason-reaches-user",
        "deny.spares-the-batch",
        "input.documented-fields",
        "input.result-is-whole",
        "once.in-order",
        "once.no-success-after-deny",
        "once.post-tool",
        "once.pre-tool",
        "once.stop",
        "output.halt-stops-pending-call",
        "output.objection-hides-result",
        "output.rewrite-is-rechecked",
        "permission.deny-beats-approval",
        "permission.deny-beats-auto-approve",
        "protect.config-file",
        "signal",
        "stop.finishes-before-exit",
        "stop.is-bounded",
    ];
    let harness = Harness::dispatcher(Constant("claude-code", Decision::proceed()));
    let report = ours.into_iter().fold(harness, Harness::select).run().unwrap();
    for case in report.cases() {
        assert!(
            case.verdict == Verdict::Unsupported && case.message.contains("own loop"),
            "{case:?}"
        );
    }

    // A clause of one's own that holds whatever the library does, beside one that does not.
    let desk = Desk::new();
    desk.clause("guard", &guarded_case("deny-guarded.sh", ""));
    desk.clause(
        "vacuous",
        &guarded_case("record.sh", "").replace("exists = false", "exists = true"),
    );
    let report = Harness::dispatcher(Acme).suite(desk.path("suite")).select("mine").run().unwrap();
    assert_eq!(verdict(&report, "mine.guard/only"), Verdict::Pass);
    assert_eq!(verdict(&report, "mine.vacuous/only"), Verdict::Unsupported);
}
