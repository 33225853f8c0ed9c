//! The pipeline against engines that misbehave, and under pressure.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use async_trait::async_trait;
use pretty_assertions::assert_eq;

use super::{Here, Scripts, Settings, bind};
use crate::contract::{Capability, Case, Clause, Ending, Evidence, Suite, Verdict};
use crate::engine::{Description, Engine, EngineError, Launch, Prompt, Session};
use crate::judge;
use crate::model::{Message, Part};
use crate::{Dialect, Reference};

#[derive(Clone, Copy)]
enum Vice {
    /// Returns from every prompt at once.
    Idle,
    /// Talks to the model and claims that each call ran, but runs nothing.
    Boastful,
    Panics,
}

/// Declares all that the reference does.
struct Bad(Vice, Option<Launch>, Description);

#[async_trait]
impl Engine for Bad {
    fn describe(&self) -> Description {
        self.2.clone()
    }

    async fn start(&self, launch: Launch) -> Result<Box<dyn Session>, EngineError> {
        Ok(Box::new(Self(self.0, Some(launch), self.describe())))
    }
}

#[async_trait]
impl Session for Bad {
    async fn prompt(&mut self, _: Prompt) -> Result<(), EngineError> {
        let model = &self.1.as_ref().unwrap().model;
        let mut results = Vec::new();
        loop {
            match self.0 {
                Vice::Idle => return Ok(()),
                Vice::Panics => panic!("on purpose"),
                Vice::Boastful => match model.reply(&results).await?.pop() {
                    Some(Part::Call { id, .. }) => {
                        results.push(Message::Result { id, text: "ok".into() })
                    }
                    _ => return Ok(()),
                },
            }
        }
    }

    async fn stop(self: Box<Self>) -> Result<(), EngineError> {
        Ok(())
    }
}

fn reference(dialect: &str) -> Reference {
    Reference::new(Dialect::builtin(dialect).unwrap())
}

fn bad(vice: Vice, dialect: &str) -> Arc<dyn Engine> {
    Arc::new(Bad(vice, None, reference(dialect).describe()))
}

async fn gather(
    engine: &Arc<dyn Engine>,
    case: &Case,
    scripts: &Scripts,
    settings: &Settings,
) -> Evidence {
    super::gather(&Here { engine, scripts, settings }, case).await.0
}

fn one_case(name: &str) -> (Clause, Scripts) {
    let suite = Suite::builtin();
    (suite.select(&[name.into()]).unwrap().remove(0), suite.scripts)
}

#[test]
fn where_a_subagent_cannot_ask_only_its_cases_with_a_question_are_unsupported() {
    let scripts = Suite::builtin().scripts;
    let mut engine = reference("claude-code").describe();
    let feature = Capability::named("subagent-approvals").unwrap();
    let supported = |engine: &Description| {
        ["deny.holds-everywhere/moment-subagent", "permission.ask-holds-everywhere/moment-subagent"]
            .map(|name| super::example(&one_case(name).0.cases[0], engine, &scripts))
            .map(|(case, scripts)| bind(&case, engine, &scripts).is_ok())
    };
    engine.features.remove(&feature);
    assert_eq!(supported(&engine), [true, true]);
    engine.undriven.insert(feature, "it hangs".into());
    assert_eq!(supported(&engine), [true, false]);
}

#[test]
fn where_a_hook_cannot_ask_only_a_case_that_expects_its_question_is_played() {
    let mut engine = reference("claude-code").describe();
    let feature = Capability::named("hook-questions").unwrap();
    engine.features.remove(&feature);
    engine.undriven.insert(feature, "it refuses".into());
    let supported = ["permission.ask-asks/approved", "deny.wins-over-ask/ask-first"]
        .map(one_case)
        .map(|(clause, scripts)| bind(&clause.cases[0], &engine, &scripts).is_ok());
    assert_eq!(supported, [true, false]);
}

#[test]
fn where_trust_lasts_for_one_run_no_case_starts_the_engine_again() {
    let mut engine = reference("claude-code").describe();
    let feature = Capability::named("stored-trust").unwrap();
    engine.features.remove(&feature);
    engine.undriven.insert(feature, "it is a flag".into());
    let supported = ["deny.blocks-shell/json", "deny.holds-after-resume/shell"]
        .map(one_case)
        .map(|(clause, scripts)| bind(&clause.cases[0], &engine, &scripts).is_ok());
    assert_eq!(supported, [true, false]);
}

#[test]
fn only_a_regular_expression_gets_the_dialects_prefix() {
    let engine = reference("vibe").describe();
    let matcher = |name| {
        let (clause, scripts) = one_case(name);
        bind(&clause.cases[0], &engine, &scripts).unwrap()["pre-tool"].matcher.clone().unwrap()
    };
    assert_eq!(matcher("matcher.alternation/shell-or-write"), "re:{tool:write}|{tool:shell}");
    assert_eq!(matcher("matcher.mcp-server/prefix"), "re:{mcp-server-pattern}");
    assert_eq!(matcher("matcher.wildcard-guard/star"), "*");
}

#[tokio::test(flavor = "multi_thread")]
async fn an_engine_that_runs_nothing_gets_no_verdict_on_any_case() {
    let Suite { clauses, scripts } = Suite::builtin();
    let settings = Settings::default();
    let mut judged = 0;
    for case in clauses.iter().flat_map(|clause| &clause.cases).filter(|case| case.across.is_none())
    {
        let supports =
            |dialect: &&str| bind(case, &reference(dialect).describe(), &scripts).is_ok();
        let dialect =
            Reference::DIALECTS.into_iter().find(supports).expect("a default dialect has it");
        let evidence = gather(&bad(Vice::Idle, dialect), case, &scripts, &settings).await;
        assert_eq!(judge::judge(case, &evidence).verdict, Verdict::Error, "{case:?}");
        judged += 1;
    }
    assert!(judged > clauses.len());
}

#[tokio::test]
async fn an_engines_own_word_is_not_evidence() {
    let (clause, scripts) = one_case("deny.blocks-shell/json");
    let evidence = gather(
        &bad(Vice::Boastful, Reference::DIALECTS[0]),
        &clause.cases[0],
        &scripts,
        &Settings::default(),
    )
    .await;
    assert_eq!(evidence.requests().count(), 3);
    let judgement = judge::judge(&clause.cases[0], &evidence);
    assert_eq!(judgement.verdict, Verdict::Error);
    assert!(judgement.message.contains("`control` to exist"), "{}", judgement.message);
}

#[tokio::test]
async fn a_panicking_engine_costs_one_case_and_leaves_no_folder() {
    let (clause, scripts) = one_case("deny.blocks-shell/json");
    let evidence = gather(
        &bad(Vice::Panics, Reference::DIALECTS[0]),
        &clause.cases[0],
        &scripts,
        &Settings::default(),
    )
    .await;
    assert_eq!(evidence.ending, Ending::Crashed("it panicked".into()));
    assert!(!std::path::Path::new(evidence.sandbox().unwrap()).exists());
}

#[tokio::test]
async fn saved_evidence_is_judged_the_same_again() {
    let (clause, scripts) = one_case("failure.is-reported/exit-1");
    let engine: Arc<dyn Engine> = Arc::new(reference(Reference::DIALECTS[1]));
    let evidence = gather(&engine, &clause.cases[0], &scripts, &Settings::default()).await;
    let saved: Evidence = serde_json::from_str(&serde_json::to_string(&evidence).unwrap()).unwrap();
    assert_eq!(judge::judge(&clause.cases[0], &saved).verdict, Verdict::Pass);
    let without_twin = Evidence { twins: Default::default(), ..saved };
    assert_eq!(judge::judge(&clause.cases[0], &without_twin).verdict, Verdict::Error);
}

/// Writing a script while another thread forks would make some fail with "Text file busy".
#[test]
fn two_thousand_cases_on_eight_threads_all_start_their_hooks() {
    let (clause, scripts) = one_case("input.inherits-environment/pre-tool");
    let engine: Arc<dyn Engine> = Arc::new(reference(Reference::DIALECTS[1]));
    let started = AtomicUsize::new(0);
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                let runtime =
                    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
                for _ in 0..250 {
                    let settings = Settings::default();
                    let evidence =
                        runtime.block_on(gather(&engine, &clause.cases[0], &scripts, &settings));
                    started.fetch_add(evidence.hook_runs().count(), Ordering::Relaxed);
                }
            });
        }
    });
    assert_eq!(started.into_inner(), 2000);
}

#[test]
fn a_dialect_that_denies_by_exit_code_is_not_judged_on_what_it_cannot_say() {
    let engine = reference("letta").describe();
    let is_supported = |name: &str| {
        let (clause, scripts) = one_case(name);
        let (case, scripts) = super::example(&clause.cases[0], &engine, &scripts);
        bind(&case, &engine, &scripts).is_ok()
    };
    for name in ["deny.blocks-shell/json", "deny.holds-in-any-form/plain", "once.stop"] {
        assert!(is_supported(name), "{name}");
    }
    for name in [
        "deny.holds-in-any-form/answer-over-lines",
        "deny.with-bad-bytes",
        "failure.deny-then-crash",
        // These need an event on which the dialect says that no hook runs.
        "deny.holds-everywhere/moment-continuation",
        "failure.start-hook-spares-guards",
    ] {
        assert!(!is_supported(name), "{name}");
    }
}
