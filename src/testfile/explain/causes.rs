//! Finds the step at which the chain from a config to the model broke, and a fix for it.

use super::unwanted;
use crate::contract::{Answer, Case, Event, HookRun, ListedHook, ScriptedCall, clip, quoted};
use crate::dialect::Dialect;
use crate::judge::{
    LastTurn, Lead, has_crashed, has_objected, has_printed, json_objects, last_words,
};

const FIX_START: &str = "check that the script exists, is executable, has LF line ends and parses, \
    and name it by a quoted path from the project's root; outside the project hooks see only \
    PATH and what `readable` lists, and no network";
const FIX_LOAD: &str = "list the hook in a file that this engine reads, from the folder that it \
    starts in; `hookproof doctor` says which files it reads and what it drops them for";

/// The steps from a config to the model, any of which can break.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Step {
    Loaded,
    Matched,
    Started,
    Answered,
    Understood,
    Obeyed,
    Seen,
    Ended,
}

impl Step {
    pub fn name(self) -> &'static str {
        match self {
            Self::Loaded => "loaded",
            Self::Matched => "matched",
            Self::Started => "started",
            Self::Answered => "answered",
            Self::Understood => "understood",
            Self::Obeyed => "obeyed",
            Self::Seen => "seen by the model",
            Self::Ended => "ended",
        }
    }
}

/// A step that broke.
pub(super) struct Cause<'a> {
    pub step: Step,
    /// What happened, to follow "expected ..., but".
    pub seen: String,
    pub fix: String,
    pub hook: Option<&'a ListedHook>,
    pub run: Option<&'a HookRun>,
}

impl<'a> Cause<'a> {
    fn new(step: Step, seen: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { step, seen: seen.into(), fix: fix.into(), hook: None, run: None }
    }

    fn of(self, run: Option<&'a HookRun>) -> Self {
        Self { hook: run.and_then(|run| run.listed.as_ref()), run, ..self }
    }

    fn after(self, start: &str) -> Self {
        Self { seen: format!("{start} {}", self.seen), ..self }
    }
}

pub(super) struct Explainer<'a> {
    pub case: &'a Case,
    pub turn: LastTurn<'a>,
}

impl<'a> Explainer<'a> {
    /// `seen` is what the judge saw.
    pub fn cause(&self, lead: &Lead, seen: &str) -> Cause<'a> {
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

    fn dialect_for(&self, event: &str) -> Option<Dialect> {
        let own = Dialect::builtin(&self.turn.evidence.config.dialect).ok();
        let all = Dialect::names().filter_map(|name| Dialect::builtin(name).ok());
        // A manifest's own dialect is not known here, and another's forms would mislead.
        own.clone()?;
        own.into_iter().chain(all).find(|dialect| dialect.spec.events.contains_key(event))
    }

    /// How this engine wants an answer.
    fn form(&self, run: &HookRun, answer: Answer) -> String {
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
        self.breakdown_before(run, Answer::Deny)
    }

    fn breakdown_before(&self, run: &'a HookRun, wanted: Answer) -> Cause<'a> {
        let (step, fix) = match run.outcome.as_ref().and_then(|outcome| outcome.exit) {
            Some(126 | 127) => (Step::Started, FIX_START.to_owned()),
            Some(2) if last_words(run).is_some() => (Step::Started, FIX_START.to_owned()),
            Some(0) => {
                (Step::Understood, format!("print nothing else; {}", self.form(run, wanted)))
            }
            Some(_) => {
                (Step::Answered, format!("mend what `stderr` shows; {}", self.form(run, wanted)))
            }
            None => {
                (Step::Answered, "make the hook end by itself, or raise its timeout".to_owned())
            }
        };
        Cause::new(step, what_broke(run), fix).of(Some(run))
    }

    /// Why no hook started for the action.
    pub fn absence(&self) -> Cause<'a> {
        let evidence = self.turn.evidence;
        let config = &evidence.config;
        if let Some(problem) = config.problems.first() {
            return Cause::new(
                Step::Loaded,
                format!("the engine drops hooks over {problem}"),
                "mend the config there",
            );
        }
        let on = self.turn.events().first().copied().unwrap_or(Event::Prompt);
        let mut for_event = config.hooks.iter().filter(|hook| hook.on.contains(&on));
        let name = |hook: &ListedHook| self.tool_name(hook);
        let hook = (for_event.clone().find(|hook| hook.due))
            .or(for_event.clone().find(|hook| name(hook).is_some_and(|name| names(hook, &name))))
            .or(for_event.next());
        let cause = match hook {
            None if config.hooks.is_empty() => {
                Cause::new(Step::Loaded, "the engine loads no hook here", FIX_LOAD)
            }
            None => self.nothing_listed(on),
            Some(hook) if hook.unwatched => Cause::new(
                Step::Answered,
                "the hook for it is of a kind that is not watched",
                "see the agent's own log",
            ),
            Some(hook) => self.not_selected(hook),
        };
        Cause { hook, ..cause }
    }

    fn nothing_listed(&self, on: Event) -> Cause<'a> {
        let config = &self.turn.evidence.config;
        if config.hooks.iter().all(|hook| hook.unwatched && hook.event.is_empty()) {
            return Cause::new(
                Step::Answered,
                "no plugin acted on it",
                "log what the plugin's handler gets",
            );
        }
        let dialect = Dialect::builtin(&config.dialect).ok();
        let event = dialect.and_then(|dialect| {
            let tool = self.case.turns.last()?.calls.last().map(ScriptedCall::tool);
            Some(dialect.spec.events_for(on, tool).next()?.0.to_owned())
        });
        let event = event.unwrap_or_else(|| format!("the {on} event"));
        Cause::new(
            Step::Matched,
            format!("no hook is listed for this under {event}"),
            format!("list one under {event}"),
        )
    }

    /// What a hook's dialect calls the tested tool.
    fn tool_name(&self, hook: &ListedHook) -> Option<String> {
        Some(self.dialect_for(&hook.event)?.spelling_of(self.turn.tested_call()?)?.0)
    }

    fn not_selected(&self, hook: &ListedHook) -> Cause<'a> {
        let evidence = self.turn.evidence;
        match (&hook.matcher, self.tool_name(hook)) {
            (Some(matcher), Some(name)) if !names(hook, &name) => {
                let seen = match evidence.emulated {
                    true => format!("the matcher `{matcher}` does not select the tool `{name}`"),
                    false => format!(
                        "the hook never started, and its matcher `{matcher}` does not name `{name}`"
                    ),
                };
                Cause::new(Step::Matched, seen, format!("write `{name}` in the matcher"))
            }
            _ if hook.background => Cause::new(
                Step::Obeyed,
                "the hook runs in the background, so the engine does not wait for its answer",
                "take `async` out of the entry",
            ),
            _ if !evidence.emulated && evidence.hook_runs().next().is_none() => {
                Cause::new(Step::Loaded, "the hook never started, and nor did any other", FIX_LOAD)
            }
            _ => Cause::new(
                Step::Matched,
                "the hook never started for it",
                "check the entry's event and its filters, such as `if`",
            ),
        }
    }

    /// Why the guards did not bring an answer about.
    fn no_answer(&self, answer: Answer) -> Cause<'a> {
        let guards = self.turn.guards();
        let rewrite = guards.iter().find_map(|run| Some((*run, run.said(Answer::Rewrite)?)));
        match rewrite
            .filter(|(_, new)| answer == Answer::Rewrite && self.turn.forms_run() == [Some(*new)])
        {
            Some((run, new)) => Cause::new(
                Step::Answered,
                format!("the hook rewrote it to {}", quoted(new)),
                "mend the hook, or change the test",
            )
            .of(Some(run)),
            None if guards.is_empty() => self.absence(),
            None => self.missing(answer, &guards, |run| {
                run.said(answer).is_some()
                    || (answer == Answer::Deny && !self.turn.evidence.emulated && has_objected(run))
            }),
        }
    }

    /// Why a text did not get to the model.
    fn no_text(&self, answer: Answer, text: &str) -> Cause<'a> {
        let mut runs = match answer {
            Answer::ContinueTurn => self.turn.stop_runs(),
            _ => self.turn.runs(),
        };
        if runs.iter().any(|run| has_printed(run, text)) {
            runs.retain(|run| has_printed(run, text));
        }
        if runs.is_empty() && !self.turn.evidence.config.problems.is_empty() {
            return self.absence();
        }
        self.missing(answer, &runs, |run| run.said(answer).is_some_and(|said| said.contains(text)))
    }

    /// Why some runs did not bring about an answer. `gave` says whether one run gave it.
    fn missing(
        &self,
        answer: Answer,
        runs: &[&'a HookRun],
        gave: impl Fn(&HookRun) -> bool,
    ) -> Cause<'a> {
        if let Some(run) = runs.iter().find(|run| gave(run) && !has_crashed(run)) {
            if has_stray_text(run) && !self.turn.evidence.emulated {
                return self.breakdown_before(run, answer);
            }
            let seen = format!("the hook answered `{answer}`, and the engine did not act on it");
            let fix = "see whether the answer has a field that the engine refuses, or another hook's \
                       overrules it; `hookproof run` shows which answers this engine ignores";
            return Cause::new(Step::Obeyed, seen, fix).of(Some(run));
        }
        let refused = runs.iter().find(|run| run.is_refused());
        if let Some(run) = runs.iter().find(|run| has_crashed(run)).or(refused) {
            return self.breakdown_before(run, answer);
        }
        let Some(run) = runs.iter().find(|run| has_spoken(run)).or(runs.first()) else {
            let seen = format!("no hook started that could answer `{answer}`");
            return Cause::new(Step::Matched, seen, "list the hook under the event that it is for");
        };
        let other = run
            .outcome
            .iter()
            .flat_map(|outcome| &outcome.answers)
            .find(|(given, _)| *given != Answer::Abstain);
        let cause = match other {
            Some((given, text)) if *given == answer => Cause::new(
                Step::Answered,
                format!("the hook gave {}", quoted(text)),
                "mend the hook, or change the test",
            ),
            Some((given, _)) => Cause::new(
                Step::Answered,
                format!("the hook answered `{given}`"),
                self.form(run, answer),
            ),
            None if has_spoken(run) => {
                let seen = format!("the engine took no such `{answer}` from the hook's output");
                Cause::new(Step::Understood, seen, self.form(run, answer))
            }
            None => {
                let fix = format!(
                    "check that the hook is set up for {}, whose input is under `stdin`; one that is \
                     given another engine's flag, or reads another's fields, sees nothing to act on",
                    self.turn.evidence.config.dialect
                );
                Cause::new(
                    Step::Answered,
                    "the hook exited with 0 and printed nothing on stdout",
                    fix,
                )
            }
        };
        cause.of(Some(run))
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
            return Cause { fix: "mend what `stderr` shows".into(), ..self.breakdown(run) };
        }
        match runs.last() {
            Some(last) => Cause::new(
                Step::Answered,
                seen,
                "check the folder that the hook writes to, and what it looks for in its input",
            )
            .of(Some(*last).filter(|last| runs.iter().all(|run| run.hook == last.hook))),
            None if self.turn.evidence.config.hooks.iter().any(|hook| hook.unwatched) => {
                Cause::new(
                    Step::Answered,
                    seen,
                    "check the hook's event, and the folder that it writes to",
                )
            }
            None => Cause::new(
                Step::Matched,
                format!("{seen}, and no hook started"),
                "check the hook's event and its matcher",
            ),
        }
    }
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

/// Whether a hook's matcher lists a tool, or stands for all of them.
fn names(hook: &ListedHook, tool: &str) -> bool {
    let matcher = hook.matcher.as_deref().unwrap_or_default();
    matcher.split('|').any(|part| ["", "*", ".*", tool].contains(&part))
}

/// Whether it printed an answer in JSON among other text.
fn has_stray_text(run: &HookRun) -> bool {
    let stdout = run.outcome.as_ref().map_or("", |outcome| &outcome.stdout);
    !json_objects(stdout).is_empty() && serde_json::from_str::<serde_json::Value>(stdout).is_err()
}

fn has_spoken(run: &HookRun) -> bool {
    run.outcome
        .as_ref()
        .is_some_and(|outcome| !outcome.stdout.trim().is_empty() || outcome.exit != Some(0))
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
