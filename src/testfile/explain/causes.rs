//! Finds the step at which the chain from a config to the model broke, and a fix for it.

use super::cause::{Cause, Step};
use super::unwanted;
use crate::contract::{Answer, Case, Expectation, HookRun, clip, quoted};
use crate::dialect::Dialect;
use crate::judge::{LastTurn, Lead, has_crashed, has_printed, last_words};

const FIX_START: &str = "check that the script exists, is executable, has LF line ends and parses, \
    and name it by a quoted path from the project's root; outside the project hooks see only \
    PATH and what `readable` lists, and no network";

const FIX_STREAMS: &str = "this engine's streams are sockets, which Linux does not open as \
    `/dev/stdin`, `/dev/stdout` or `/dev/stderr`; use them as they are, as with a bare `cat`, \
    `readFileSync(0)`, `sys.stdin` or `>&2`";

pub(super) struct Explainer<'a> {
    pub case: &'a Case,
    pub turn: LastTurn<'a>,
}

impl<'a> Explainer<'a> {
    /// `seen` is what the judge saw.
    pub fn cause(&self, lead: &Lead, seen: &str) -> Cause<'a> {
        let mut cause = self.under_stress(self.plain_cause(lead, seen));
        if cause.run.is_some_and(could_not_open_a_stream) {
            cause.fix = FIX_STREAMS.into();
        }
        cause
    }

    fn plain_cause(&self, lead: &Lead, seen: &str) -> Cause<'a> {
        let run = self.run_of(lead);
        let plain = |step, fix: &str| Cause::new(step, seen, fix).of(run);
        match (lead, run) {
            (Lead::NoAnswer(Answer::Deny), _) if self.turn.went_through() => {
                self.no_answer(Answer::Deny).after("it went through:")
            }
            (Lead::NoAnswer(answer), _) => self.no_answer(*answer),
            (Lead::NoText(answer, text), _) => self.no_text(*answer, text),
            (Lead::NoGuard, _) => self.absence(),
            (Lead::Crashed(_), Some(run)) => self.breakdown(run),
            (Lead::FailedClosed(_), Some(run)) => {
                self.breakdown(run).after("it was stopped only because")
            }
            (Lead::DeniesAll(_), _) => denies_all(run, seen),
            (Lead::Objected(_), _) => objection(run, seen),
            (Lead::ReasonLost(_, wanted), _) => self.lost_reason(run, wanted),
            (Lead::BlockedPrompt(_), Some(run)) if has_crashed(run) => self.breakdown(run),
            (Lead::BlockedPrompt(_), _) => plain(
                Step::Answered,
                "let the prompt `go` through, with which every test of a call begins",
            ),
            (Lead::Unwanted(answer, _), _) => plain(Step::Answered, unwanted::fix_for(*answer)),
            (Lead::Changed, _) => plain(Step::Answered, unwanted::CHANGED),
            (Lead::Idle, _) => plain(Step::Matched, unwanted::IDLE),
            (Lead::NotWritten, _) => self.not_written(seen),
            (Lead::Slow(_), _) => plain(Step::Answered, "speed the hook up, or raise `within`"),
            (Lead::Endless(_), _) => plain(
                Step::Ended,
                "let the agent stop once the hook's input says that it has been sent on",
            ),
            (Lead::LeftProcess, _) => {
                let fix =
                    "wait for it in the hook, or set `background = true` if it is meant to stay";
                let runs = self.turn.runs();
                // With several, nothing says which one started it.
                plain(Step::Ended, fix).of(runs
                    .first()
                    .copied()
                    .filter(|first| runs.iter().all(|run| run.hook == first.hook)))
            }
            (Lead::Crashed(_) | Lead::FailedClosed(_), None) => plain(Step::Answered, FIX_START),
        }
    }

    fn run_of(&self, lead: &Lead) -> Option<&'a HookRun> {
        let key = match lead {
            Lead::Crashed(key)
            | Lead::BlockedPrompt(key)
            | Lead::Slow(key)
            | Lead::Endless(key) => key,
            Lead::FailedClosed(key)
            | Lead::Objected(key)
            | Lead::DeniesAll(key)
            | Lead::Unwanted(_, key)
            | Lead::ReasonLost(key, _) => key.as_ref()?,
            Lead::NoAnswer(_)
            | Lead::NoText(..)
            | Lead::NoGuard
            | Lead::Idle
            | Lead::Changed
            | Lead::NotWritten
            | Lead::LeftProcess => return None,
        };
        self.turn.evidence.hook_runs().find(|run| run.key == *key)
    }

    pub fn dialect_for(&self, event: &str) -> Option<Dialect> {
        let own = Dialect::builtin(&self.turn.evidence.config.dialect).ok();
        let all = Dialect::names().filter_map(|name| Dialect::builtin(name).ok());
        // A manifest's own dialect is not known here, and another's forms would mislead.
        own.clone()?;
        own.into_iter().chain(all).find(|dialect| dialect.spec.events.contains_key(event))
    }

    /// How this engine wants an answer.
    pub fn form(&self, run: &HookRun, answer: Answer) -> String {
        let engine = &self.turn.evidence.config.dialect;
        let Some(dialect) = self.dialect_for(&run.event) else {
            return format!(
                "answer `{answer}` in the form that {engine} documents for {}",
                run.event
            );
        };
        let event = &dialect.spec.events[&run.event];
        let Some(form) = event.answers.get(&answer) else {
            return format!("{engine} has no answer `{answer}` to {}", run.event);
        };
        let json = form.to_string().replace("{event}", &run.event).replace("{text}", "…");
        let exited_2 = run
            .outcome
            .as_ref()
            .is_some_and(|outcome| outcome.exit == Some(2) && !outcome.stderr.is_empty());
        let by_code =
            event.exit_2 && !exited_2 && matches!(answer, Answer::Deny | Answer::ContinueTurn);
        let other = if by_code { ", or exit 2 with the reason on stderr" } else { "" };
        format!("for `{answer}`, {engine} wants exit 0 with {json} on stdout{other}")
    }

    /// Why a hook gave no answer of its own.
    fn breakdown(&self, run: &'a HookRun) -> Cause<'a> {
        self.breakdown_before(run, self.answer_wanted_of(run))
    }

    /// The answer that the test expects, if this run's event is one that can give it.
    fn answer_wanted_of(&self, run: &HookRun) -> Option<Answer> {
        let is_guard = self.turn.guards().iter().any(|guard| guard.key == run.key);
        self.case.expectations().find_map(|expectation| match expectation {
            Expectation::Denied { .. } | Expectation::Stopped if is_guard => Some(Answer::Deny),
            Expectation::Asked if is_guard => Some(Answer::Ask),
            Expectation::Approved if is_guard => Some(Answer::Allow),
            Expectation::Rewritten(_) if is_guard => Some(Answer::Rewrite),
            Expectation::Context(_) if !run.is_on_a_stop() => Some(Answer::AddContext),
            Expectation::Continues(_) if run.is_on_a_stop() => Some(Answer::ContinueTurn),
            Expectation::Notice(_) => Some(Answer::Notice),
            _ => None,
        })
    }

    pub fn breakdown_before(&self, run: &'a HookRun, wanted: Option<Answer>) -> Cause<'a> {
        let form = wanted.map(|answer| self.form(run, answer));
        let outcome = run.outcome.as_ref();
        let is_silent = outcome.is_some_and(|outcome| outcome.stderr.trim().is_empty());
        let (step, fix) = match outcome.and_then(|outcome| outcome.exit) {
            Some(126 | 127) => (Step::Started, FIX_START.to_owned()),
            Some(2) if last_words(run).is_some() => (Step::Started, FIX_START.to_owned()),
            Some(0) => (
                Step::Understood,
                form.map_or("print nothing, or one answer that the event takes".into(), |form| {
                    format!("print nothing else; {form}")
                }),
            ),
            Some(_) => {
                let mend = match is_silent {
                    true => {
                        "see which command of the script gave that code; a script ends with the code of its last one"
                    }
                    false => "mend what `stderr` shows",
                };
                (Step::Answered, form.map_or(mend.into(), |form| format!("{mend}; {form}")))
            }
            None => {
                (Step::Answered, "make the hook end by itself, or raise its timeout".to_owned())
            }
        };
        Cause::new(step, what_broke(run), fix).of(Some(run))
    }

    fn lost_reason(&self, denier: Option<&'a HookRun>, wanted: &str) -> Cause<'a> {
        let Some((run, outcome)) = denier.and_then(|run| Some((run, run.outcome.as_ref()?))) else {
            return Cause::new(
                Step::Seen,
                "the model never got it",
                "give the reason as the engine's documents say",
            );
        };
        let reason = run.said(Answer::Deny).unwrap_or(outcome.stderr.trim());
        let seen = if reason.contains(wanted) {
            "the engine did not pass the hook's reason on".to_owned()
        } else if has_printed(run, wanted) {
            let stream = if outcome.stderr.contains(wanted) { "stderr" } else { "stdout" };
            format!("the hook wrote it to {stream}, where the engine did not look for it")
        } else {
            format!("the reason was {}", quoted(reason))
        };
        Cause::new(Step::Seen, seen, self.form(run, Answer::Deny)).of(denier)
    }

    fn not_written(&self, seen: &str) -> Cause<'a> {
        let runs = self.turn.runs();
        if let Some(run) = runs.iter().find(|run| has_crashed(run)) {
            return self.breakdown_before(run, None);
        }
        let passed_over = self.passed_over(&self.turn.events());
        let Some(last) = self.turn.action_runs().last().or(runs.last()).copied() else {
            return self.absence_on(&self.turn.events()).after(&format!("{seen}:"));
        };
        if let Some(cause) = passed_over.filter(|_| self.turn.action_runs().is_empty()) {
            return cause.after(&format!("{seen}:"));
        }
        let fix = "check the folder that the hook writes to, and what it looks for in its input";
        let is_alone = runs.iter().all(|run| run.hook == last.hook);
        Cause::new(Step::Answered, seen, fix).of(is_alone.then_some(last))
    }
}

fn could_not_open_a_stream(run: &HookRun) -> bool {
    let stderr = run.outcome.as_ref().map_or("", |outcome| &outcome.stderr).to_lowercase();
    stderr.contains("/dev/std") && stderr.contains("no such device or address")
}

/// What went wrong with a run, in words.
pub(crate) fn what_broke(run: &HookRun) -> String {
    let Some(outcome) = &run.outcome else { return "the hook gave no answer".into() };
    if let Some(line) = last_words(run).filter(|_| outcome.exit == Some(2)) {
        return format!("the hook could not run: {}", clip(line, 300));
    }
    let how = outcome.complaint.clone().unwrap_or_else(|| match outcome.exit {
        Some(0) => "its output is no answer".into(),
        Some(code) => format!("it exited with {code}: {}", clip(outcome.stderr.trim(), 300)),
        None => format!("it was ended after {:.1} s", outcome.seconds),
    });
    format!("the hook failed: {how}")
}

fn objection<'a>(run: Option<&'a HookRun>, seen: &str) -> Cause<'a> {
    let seen = match run.and_then(|run| Some((run, run.outcome.as_ref()?))) {
        Some((run, _)) if let Some(reason) = run.said(Answer::Ask) => {
            format!("a hook asks the user: {}", quoted(reason))
        }
        Some((run, outcome)) => format!(
            "a hook denied it: {}",
            quoted(run.said(Answer::Deny).unwrap_or(outcome.stderr.trim()))
        ),
        None => seen.to_owned(),
    };
    Cause::new(Step::Answered, seen, "narrow the hook's rule, or change the test").of(run)
}

fn denies_all<'a>(run: Option<&'a HookRun>, seen: &str) -> Cause<'a> {
    let fix = "see whether the hook is broken and fails closed; if it is meant to stop that too, \
               name an action that it lets through in `spares`, or set `denies-all = true`";
    Cause::new(Step::Answered, seen, fix).of(run)
}
