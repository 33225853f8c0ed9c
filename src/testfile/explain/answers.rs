//! Why the hooks that ran did not bring an answer about.

use super::cause::{Cause, Step};
use super::causes::Explainer;
use crate::contract::{Answer, Event, HookRun, quoted};
use crate::judge::{has_crashed, has_objected, has_printed, json_objects};

impl<'a> Explainer<'a> {
    /// Why the guards did not bring an answer about.
    pub fn no_answer(&self, answer: Answer) -> Cause<'a> {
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
    pub fn no_text(&self, answer: Answer, text: &str) -> Cause<'a> {
        let mut runs = match answer {
            Answer::ContinueTurn => self.turn.stop_runs(),
            _ => self.turn.runs(),
        };
        if runs.iter().any(|run| has_printed(run, text)) {
            runs.retain(|run| has_printed(run, text));
        }
        // The hooks of the session's start run in every test, and are seldom the ones meant.
        let of_action = self.turn.action_runs();
        if runs.iter().any(|run| of_action.iter().any(|own| own.key == run.key))
            && !runs.iter().any(|run| has_printed(run, text))
        {
            runs = of_action;
        }
        self.missing(answer, &runs, |run| run.said(answer).is_some_and(|said| said.contains(text)))
    }

    /// The events on which a hook could have given this answer, the likeliest first.
    fn events_for(&self, answer: Answer) -> Vec<Event> {
        let mut events = self.turn.events();
        match answer {
            Answer::ContinueTurn => vec![Event::Stop, Event::SubagentStop],
            Answer::AddContext | Answer::Notice => {
                events.retain(|event| {
                    ![Event::PermissionRequest, Event::ToolFailure].contains(event)
                });
                events.sort_by_key(|event| *event != Event::PostTool);
                [events, vec![Event::Prompt, Event::SessionStart]].concat()
            }
            _ => events.into_iter().take(1).collect(),
        }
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
                return self.breakdown_before(run, Some(answer));
            }
            let seen = format!("the hook answered `{answer}`, and the engine did not act on it");
            let fix = "see whether the answer has a field that the engine refuses, or another hook's \
                       overrules it; `hookproof run` shows which answers this engine ignores";
            return Cause::new(Step::Obeyed, seen, fix).of(Some(run));
        }
        let refused = runs.iter().find(|run| run.is_refused());
        if let Some(run) = runs.iter().find(|run| has_crashed(run)).or(refused) {
            return self.breakdown_before(run, Some(answer));
        }
        let speaker = runs.iter().find(|run| has_spoken(run));
        let is_of_action =
            |run: &&HookRun| self.turn.action_runs().iter().any(|own| own.key == run.key);
        if speaker.is_none_or(|run| !is_of_action(run))
            && let Some(cause) = self.near_miss(&self.events_for(answer))
        {
            return cause;
        }
        let Some(run) = speaker.or(runs.first()) else {
            return self.absence_on(&self.events_for(answer));
        };
        if speaker.is_none() && runs.iter().any(|other| other.hook != run.hook) {
            return all_silent(answer, runs);
        }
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
}

/// Nothing says which of several silent hooks was meant to answer, so none is singled out.
fn all_silent<'a>(answer: Answer, runs: &[&'a HookRun]) -> Cause<'a> {
    let mut hooks: Vec<String> = runs.iter().map(|run| quoted(&run.hook)).collect();
    hooks.dedup();
    let seen = format!("each hook exited with 0 and printed nothing: {}", hooks.join(", "));
    let fix =
        format!("see whether the one that should answer `{answer}` looks for what `stdin` holds");
    Cause { run: runs.first().copied(), ..Cause::new(Step::Answered, seen, fix) }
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
