//! Plays a test with the controls that it needs, and puts its result together.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use std::rc::Rc;
use std::time::Instant;

use tokio::sync::OnceCell;

use super::diagnosis::Fault;
use super::trial::{Link, Played, Trial};
use super::verdict::{Objection, Trials};
use super::{Action, Expect, Ground, Stress, Test, TestFile, site};
use crate::contract::{CaseResult, Feature, Verdict, Violation};
use crate::dispatch::ProblemKind;
use crate::engine::{Description, Engine};
use crate::reference::Reference;
use crate::run::worker::Fenced;

/// How often a hook may try to keep its budget. Load only ever adds time.
const TIMINGS: usize = 3;

/// An engine that tests are played on.
pub(crate) struct Subject {
    pub emulation: Reference,
    /// With it, the verdict is the agent's and the emulation only explains it.
    pub agent: Option<Fenced>,
}

pub(crate) struct Tester<'a> {
    file: &'a TestFile,
    ground: Ground,
    path_without_jq: String,
    /// Most tests share their harmless control, so each is played once.
    controls: RefCell<HashMap<String, Rc<OnceCell<Rc<Played>>>>>,
}

impl<'a> Tester<'a> {
    pub fn new(file: &'a TestFile, mut ground: Ground, stress: bool) -> io::Result<Self> {
        let path_without_jq = if stress { ground.path_without_jq()? } else { String::new() };
        Ok(Self { file, ground, path_without_jq, controls: RefCell::default() })
    }

    /// The result that a test has until it is played.
    pub fn unplayed(file: &TestFile, test: &Test, stress: Option<Stress>) -> CaseResult {
        CaseResult {
            case: match stress {
                Some(stress) => format!("{} ({})", test.name, stress.label()),
                None => test.name.clone(),
            },
            verdict: Verdict::Error,
            message: "the run was interrupted".into(),
            origin: Some((file.name.clone(), test.line)),
            ..CaseResult::default()
        }
    }

    pub async fn test(&self, subject: &Subject, test: &Test, stress: Option<Stress>) -> CaseResult {
        let blank = Self::unplayed(self.file, test, stress);
        let sequence = self.file.sequence(test);
        if let Some(message) = self.obstacle(subject, &sequence, stress) {
            return CaseResult { verdict: Verdict::Unsupported, message, ..blank };
        }
        let mut trial = Trial::of(&subject.emulation.description.name, &sequence);
        stress.inspect(|stress| stress.apply(&mut trial, &self.path_without_jq));
        let began = Instant::now();
        let result = match self.judge(subject, test, &trial, stress.is_some(), blank.clone()).await
        {
            Ok(result) => result,
            Err(cause) => CaseResult {
                message: format!("hookproof could not play the test: {cause}"),
                ..blank
            },
        };
        CaseResult { duration_ms: began.elapsed().as_millis() as u64, ..result }
    }

    fn obstacle(
        &self,
        subject: &Subject,
        tests: &[&Test],
        stress: Option<Stress>,
    ) -> Option<String> {
        let live = subject.agent.as_ref().map(|fenced| fenced.agent.describe());
        let last = tests.last()?;
        if live.is_some() && !self.file.plugins.is_empty() {
            return Some("hookproof cannot install a plugin in a live agent".into());
        } else if live.is_some()
            && stress == Some(Stress::LargePayload)
            && !matches!(last.action, Action::Write { .. })
        {
            return Some("a live agent cannot pass on 1 MB as one argument".into());
        }
        let engine: &Description = live.as_ref().unwrap_or(&subject.emulation.description);
        let asks = (last.expect == Expect::Ask).then_some(Feature::Approvals);
        let mut needs = tests.iter().filter_map(|test| test.action.feature()).chain(asks);
        needs.find_map(|feature| engine.lack(feature))
    }

    async fn judge(
        &self,
        subject: &Subject,
        test: &Test,
        trial: &Trial,
        stressed: bool,
        blank: CaseResult,
    ) -> io::Result<CaseResult> {
        let emulated = self.emulate(trial, test).await?;
        let live = match &subject.agent {
            Some(agent) => Some(self.ground.play(Some(agent), trial).await?),
            None => None,
        };
        let action = trial.steps.last().map_or(&test.action, |step| &step.action);
        let (emulated, live) = (&emulated, live.as_ref());
        let mut trials =
            Trials { test, action, emulated, live, unguarded: None, harmless: None, stressed };
        let (unguarded, harmless);
        if trials.needs_unguarded() {
            let control = Trial { unguarded: true, ..trial.clone() };
            unguarded = self.ground.play(subject.agent.as_ref(), &control).await?;
            trials.unguarded = Some(&unguarded);
        }
        if trials.needs_harmless() {
            harmless = self.shared(trial.harmless()).await?;
            trials.harmless = Some(&harmless);
        }
        let shown = live.unwrap_or(emulated);
        Ok(match trials.judge() {
            Ok(remarks) => {
                CaseResult { verdict: Verdict::Pass, message: remarks.join("; "), ..blank }
            }
            Err(Objection::Unproved(message)) => CaseResult {
                message,
                timeline: crate::run::timeline(&shown.evidence),
                details: crate::run::details(&trials.unguarded.unwrap_or(shown).evidence),
                ..blank
            },
            Err(Objection::Failed(expected, fault)) => {
                let absent = matches!(fault.link, Link::Loaded | Link::Matched | Link::Answered);
                let mut result = failure(expected, *fault, live, blank);
                // A hook that the emulation skips may well be the guard.
                if let Some(skipped) = self.unmodelled(subject, action) {
                    if absent && live.is_none() {
                        result.verdict = Verdict::Error;
                    }
                    let note = format!("{skipped}; only `--live` runs that hook");
                    result.details.push(("skipped".into(), note));
                }
                result
            }
        })
    }

    /// A hook on the action's event that the emulation cannot run.
    fn unmodelled(&self, subject: &Subject, action: &Action) -> Option<String> {
        let loaded = subject.emulation.survey(&site(&self.ground.project, &self.file.plugins));
        let events = &subject.emulation.description.dialect.spec.events;
        let bears = |name: &String| events.get(name).is_none_or(|e| e.on.contains(&action.event()));
        loaded.read.iter().find_map(|file| {
            let mut problems = file.problems.iter().map(|(problem, _)| problem);
            let skipped = problems.find(|problem| {
                problem.kind == ProblemKind::Unmodelled && problem.event.as_ref().is_none_or(bears)
            });
            Some(file.describe(skipped?))
        })
    }

    async fn emulate(&self, trial: &Trial, test: &Test) -> io::Result<Played> {
        let mut played = self.ground.play(None, trial).await?;
        for _ in 1..TIMINGS {
            let slowest = played.slowest().map(|start| start.took);
            if test.within.is_none() || slowest <= test.within {
                break;
            }
            played = self.ground.play(None, trial).await?;
        }
        Ok(played)
    }

    async fn shared(&self, trial: Trial) -> io::Result<Rc<Played>> {
        let key = serde_json::to_string(&trial)?;
        let cell = self.controls.borrow_mut().entry(key).or_default().clone();
        cell.get_or_try_init(async || self.ground.play(None, &trial).await.map(Rc::new))
            .await
            .cloned()
    }
}

fn failure(expected: String, fault: Fault, live: Option<&Played>, blank: CaseResult) -> CaseResult {
    let step = fault.link.name();
    let mut details = vec![("step", step.to_owned())];
    if live.is_some() {
        details.push(("note", "the step and the hook's run are from an emulated replay".into()));
    }
    if let Some(hook) = &fault.hook {
        details.push(("config", format!("{}:{}", hook.file, hook.line)));
        details.push(("hook", hook.command.clone()));
    }
    if let Some(start) = fault.start {
        let exit =
            start.code.map_or("none; it did not end by itself".into(), |code| code.to_string());
        details.extend([
            ("stdin", start.stdin),
            ("stdout", start.stdout),
            ("stderr", start.stderr),
        ]);
        details.push(("exit", exit));
    }
    details.push(("fix", fault.fix));
    let details = details.into_iter().filter(|(_, text)| !text.is_empty());
    CaseResult {
        verdict: Verdict::Fail,
        message: format!("expected {expected}, but {} (step: {step})", fault.cause),
        statement: Some(format!("the chain broke at the step \"{step}\"")),
        violations: vec![Violation { expected, seen: fault.cause }],
        timeline: live.map(|played| crate::run::timeline(&played.evidence)).unwrap_or_default(),
        details: details.map(|(label, text)| (label.to_owned(), text)).collect(),
        ..blank
    }
}
