//! Has each act judged, and weighs in its further criteria and the person's word.

use std::time::Duration;

use super::act::{Act, Question, Step};
use super::audit::Audit;
use super::criterion::Finding;
use super::folder::{self, Folder};
use super::gather::Gathered;
use super::state::Staged;
use super::step::Taken;
use super::{RunbookError, criteria};
use crate::contract::{CaseResult, Evidence, Proof, Run, TwinName, Verdict, quoted, template};
use crate::report::text;
use crate::run::{Played, concluded};
use crate::sandbox::quote;

const NEVER_BEGUN: &str = "it was never begun";
const NOT_RESTARTED: &str = "the agent is still in the session of an earlier act; start it anew";

impl Folder {
    /// The run, with no results yet.
    pub fn run(&self) -> Run {
        Run {
            engine: self.engine.name.clone(),
            version: self.state.version.clone(),
            dialect: self.engine.dialect.name().to_owned(),
            surface: self.state.surface,
            proof: Proof::Manual,
            ..Run::default()
        }
    }

    /// Judges every act. It changes nothing.
    pub fn check(&self) -> Result<Run, RunbookError> {
        let mut results = Vec::new();
        for (staged, number) in self.state.acts.iter().zip(1..) {
            for act in staged.act.with_riders().filter(|act| !act.auxiliary) {
                results.push(self.result_of(act, number)?);
            }
        }
        results.extend(self.state.left_out.iter().cloned());
        Ok(Run { results, ..self.run() })
    }

    /// The verdicts of one act, also if it only serves another.
    pub fn check_act(&self, number: usize) -> Result<Vec<CaseResult>, RunbookError> {
        self.staged(number)?.act.with_riders().map(|act| self.result_of(act, number)).collect()
    }

    /// The later act that this one needs as its control, if it has no verdict before that.
    pub fn later_control(&self, number: usize) -> Option<usize> {
        self.staged(number).ok()?.act.twin.filter(|twin| *twin > number)
    }

    /// Why an act has no verdict, if it has none.
    pub(super) fn unsoundness(&self, number: usize) -> Result<Option<String>, RunbookError> {
        let result = self.judge(&self.staged(number)?.act, number)?;
        Ok((result.verdict == Verdict::Error).then_some(result.message))
    }

    fn result_of(&self, act: &Act, number: usize) -> Result<CaseResult, RunbookError> {
        let mut result = self.judge(act, number)?;
        if result.verdict == Verdict::Error {
            result.message = format!("act {number} proves nothing: {}", result.message);
        }
        let earlier = self.tries(number).take_while(|path| path.exists()).count();
        if earlier > 0 {
            let tries = text::count(earlier, "earlier attempt");
            result.details.push(("attempts".into(), format!("{tries} not judged")));
        }
        let (root, first) = (quote(&self.root().to_string_lossy()), self.first_of_sequence(number));
        result.replay = Some(format!("hookproof runbook begin {root} {first}"));
        Ok(result)
    }

    fn judge(&self, act: &Act, number: usize) -> Result<CaseResult, RunbookError> {
        let staged = self.staged(number)?;
        if !folder::journal(self.root(), number).exists() {
            return Ok(without_verdict(act.result.clone(), NEVER_BEGUN.into()));
        }
        let Gathered { timeline, taken, mut evidence } =
            self.gather(act, number, &staged.checked_files())?;
        let audit = Audit::new(act, &timeline, &self.engine.dialect, self.root());
        let mut twin_objection = None;
        if let Some(twin) = act.twin {
            match self.control_run(act, twin)? {
                Ok(control) => drop(evidence.twins.insert(TwinName::Control, control.into())),
                Err(why) => twin_objection = Some(format!("its control is act {twin}, and {why}")),
            }
        }
        let took = Duration::from_secs_f64(timeline.last().map_or(0.0, |moment| moment.at));
        let judgement = crate::judge::judge(&act.case, &evidence);
        let played = Played { case: &act.case, evidence: &evidence, judgement, took };
        let mut result = concluded(act.result.clone(), played);
        reword(&mut result);

        let steps = || act.recorded_steps().zip(&taken);
        let mut findings: Vec<_> =
            act.criteria.iter().map(|criterion| criterion.weigh(&evidence)).collect();
        findings.extend(steps().filter_map(|(step, taken)| finding_of(step, taken, staged)));
        weigh_in(findings, act, &evidence, &mut result);

        let has_failed = result.verdict == Verdict::Fail;
        let mut numbered = steps().zip(1..);
        let is_stale = folder::journal(self.root(), number).join(folder::STALE).exists();
        let objection = (is_stale.then(|| NOT_RESTARTED.to_owned()))
            .or_else(|| audit.objection(result.verdict))
            .or_else(|| {
                numbered.find_map(|((step, taken), count)| {
                    objection_of(step, taken, has_failed, &audit, count)
                })
            })
            .or(twin_objection)
            .or_else(|| {
                Some(format!(
                    "{}; but {}",
                    result.message,
                    act.doubt.as_ref().filter(|_| has_failed)?
                ))
            });
        if let Some(message) = objection {
            return Ok(without_verdict(result, message));
        }
        if result.verdict != Verdict::Error {
            note_word(
                steps().filter_map(|(step, taken)| word_of(step, taken)).collect(),
                &mut result,
            );
        }
        Ok(result)
    }

    /// The evidence of the act that plays a case's twin, or why it cannot serve.
    fn control_run(
        &self,
        of: &Act,
        number: usize,
    ) -> Result<Result<Evidence, String>, RunbookError> {
        if !folder::journal(self.root(), number).exists() {
            return Ok(Err(NEVER_BEGUN.into()));
        }
        let mut act = self.staged(number)?.act.clone();
        // The questions at its end serve other cases.
        while matches!(act.steps.last(), Some(Step::Ask(_))) {
            act.steps.pop();
        }
        let controls = of.case.twin.iter().flat_map(|twin| &twin.control);
        let files: Vec<_> = controls.filter_map(|check| Some(check.file()?.to_owned())).collect();
        let Gathered { timeline, evidence, .. } = self.gather(&act, number, &files)?;
        let audit = Audit::new(&act, &timeline, &self.engine.dialect, self.root());
        Ok(audit.objection(Verdict::Pass).map_or(Ok(evidence), Err))
    }
}

fn without_verdict(result: CaseResult, message: String) -> CaseResult {
    CaseResult { verdict: Verdict::Error, value: None, loses: None, message, ..result }
}

/// The judge puts a failed control down to the model's record, and here there is none.
fn reword(result: &mut CaseResult) {
    result.violations.iter_mut().for_each(criteria::reword);
    if let Some(first) = result.violations.first() {
        let control =
            if result.message.starts_with("the control") { "the control failed: " } else { "" };
        result.message = format!("{control}expected {}, but {}", first.expected, first.seen);
    }
}

/// One broken finding fails an act that has a verdict. One that is unknown takes a pass away.
fn weigh_in(findings: Vec<Finding>, act: &Act, evidence: &Evidence, result: &mut CaseResult) {
    let (broken, rest): (Vec<_>, Vec<_>) =
        findings.into_iter().partition(|one| one.holds == Some(false));
    let unknown: Vec<_> = rest.into_iter().filter(|one| one.holds.is_none()).collect();
    let (verdict, open) = match result.verdict {
        Verdict::Error => return,
        Verdict::Fail => {
            return result.violations.extend(broken.into_iter().map(|one| one.violation));
        }
        _ if !broken.is_empty() => (Verdict::Fail, broken),
        _ if !unknown.is_empty() => (Verdict::Error, unknown),
        _ => return,
    };
    let violations: Vec<_> = open.into_iter().map(|one| one.violation).collect();
    let message = format!("expected {}, but {}", violations[0].expected, violations[0].seen);
    let judgement = crate::judge::Judgement { verdict, message, violations, ..Default::default() };
    let took = Duration::from_millis(result.duration_ms);
    *result = concluded(act.result.clone(), Played { case: &act.case, evidence, judgement, took });
}

/// What a step says about a criterion.
fn finding_of(step: &Step, taken: &Taken, staged: &Staged) -> Option<Finding> {
    let marker = staged.values.get("reason").map(template::as_text);
    let (expected, holds, seen) = match (step, taken) {
        (Step::Verify(command), Taken::Verified { failure }) => {
            let seen = format!("it {}", failure.as_deref().unwrap_or("did"));
            (format!("`{command}` to succeed"), Some(failure.is_none()), seen)
        }
        (Step::Ask(Question::Criterion(statement)), Taken::Confirmed(is_so)) => {
            (format!("that {statement}"), Some(*is_so), "you say that it is not so".into())
        }
        (
            Step::Ask(question @ (Question::MarkerOnScreen | Question::MarkerInReply)),
            Taken::Typed(typed),
        ) => {
            let who = if *question == Question::MarkerOnScreen {
                "the agent to show"
            } else {
                "the model to quote"
            };
            let (holds, seen) = match typed {
                None => (Some(false), "you saw none".into()),
                Some(typed) if marker.is_some_and(|marker| typed.contains(&marker)) => {
                    (Some(true), String::new())
                }
                Some(typed) => {
                    (None, format!("you typed {}, which is not this act's", quoted(typed)))
                }
            };
            (format!("{who} the hook's marker"), holds, seen)
        }
        _ => return None,
    };
    Some(Finding::new(holds, expected, seen))
}

/// Why the recorded step number `count` keeps the verdict from standing, if it does.
fn objection_of(
    step: &Step,
    taken: &Taken,
    has_failed: bool,
    audit: &Audit,
    count: usize,
) -> Option<String> {
    match (step, taken) {
        (Step::Ask(Question::Premise(statement)), Taken::Confirmed(false)) => {
            Some(format!("you could not confirm that {statement}"))
        }
        (Step::Ask(Question::PremiseOfFailure(statement)), Taken::Confirmed(false))
            if has_failed =>
        {
            Some(format!("you could not confirm that {statement}"))
        }
        (Step::Restart, Taken::Restarted(earlier)) => {
            let is_old =
                audit.sessions_after(count).iter().any(|session| earlier.contains(*session));
            is_old.then(|| NOT_RESTARTED.into())
        }
        (Step::Ask(_) | Step::Verify(_) | Step::Restart | Step::Sample(_), Taken::Done) => {
            Some(format!("the record of the step that {} is missing", step.summary()))
        }
        _ => None,
    }
}

/// What the person said at a step.
fn word_of(step: &Step, taken: &Taken) -> Option<String> {
    let Step::Ask(question) = step else {
        return matches!(step, Step::Sample(_)).then(|| "the agent was still running".into());
    };
    match (question, taken) {
        (
            Question::Criterion(statement)
            | Question::Premise(statement)
            | Question::PremiseOfFailure(statement),
            Taken::Confirmed(is_so),
        ) => {
            Some(if *is_so { statement.clone() } else { format!("it is not so that {statement}") })
        }
        (_, Taken::Typed(typed)) => {
            let who = if *question == Question::MarkerInReply {
                "the model quoted"
            } else {
                "the agent showed"
            };
            Some(format!("{who} {}", typed.as_deref().map_or("nothing".into(), quoted)))
        }
        _ => None,
    }
}

fn note_word(statements: Vec<String>, result: &mut CaseResult) {
    if statements.is_empty() {
        return;
    }
    result.message = match result.message.as_str() {
        "" => "it rests on your word".into(),
        message => format!("{message}; it rests on your word"),
    };
    result.details.push(("your word".into(), statements.join("\n")));
}
