//! Whether a test's action was denied, let through or asked about, and by a hook's own doing.

use super::crash::{denied_with, doubtful_line, has_crashed, has_objected, last_words};
use super::last_turn::{LastTurn, has_printed, json_objects};
use super::{Finding, Lead, Truth};
use crate::contract::{Answer, Bearing, Case, Entry, Event, HookRun, TwinName, quoted};

/// A test's last turn, with the case that it was played from.
pub(super) struct Played<'a> {
    pub case: &'a Case,
    pub turn: LastTurn<'a>,
}

/// What a check has concluded. `Err` ends the check early.
pub(super) type Outcome = Result<(), Finding>;

pub(super) fn broken(expected: impl Into<String>, seen: impl Into<String>, lead: Lead) -> Outcome {
    Err(Finding { lead: Some(lead), ..Finding::new(Truth::Broken, expected, seen) })
}

pub(super) fn unknown(expected: impl Into<String>, seen: impl Into<String>) -> Outcome {
    Err(Finding::new(Truth::Unknown, expected, seen))
}

impl<'a> Played<'a> {
    /// The action, in backticks.
    pub fn subject(&self) -> String {
        subject_of(self.case)
    }

    /// A twin's last turn, or nothing if the case has no such twin. It ends the check if the twin
    /// has yet to be played, or did not get to its action.
    pub fn twin(&self, name: TwinName) -> Result<Option<LastTurn<'a>>, Finding> {
        if !self.case.twins.contains_key(&name) {
            return Ok(None);
        }
        let expected = "the control run to get to its action";
        let Some(evidence) = self.turn.evidence.twins.get(&name) else {
            return Err(Finding::new(Truth::NeedsTwin(name), expected, "it was not played"));
        };
        let ending = super::ending(&evidence.ending);
        // With a prompt, the engine may well give up because a hook has blocked it.
        match LastTurn::of(self.case, evidence).filter(LastTurn::was_tried) {
            Some(twin) if ending.is_none() || twin.is_prompt || twin.went_through() => {
                Ok(Some(twin))
            }
            _ => Err(Finding::new(Truth::Unknown, expected, ending.unwrap_or("it did not".into()))),
        }
    }

    /// Ends a check whose outcome could turn on a hook or a rule that the run left out.
    pub fn require_modelled(&self, expected: &str, guards_only: bool) -> Outcome {
        match guards_only {
            true => self.require_none_skipped(expected, &[Bearing::Guards]),
            false => self.require_none_skipped(expected, &[Bearing::Guards, Bearing::Effects]),
        }
    }

    /// Ends a check on hooks that did not get the call's real output.
    pub fn require_known_output(&self, expected: &str) -> Outcome {
        self.require_none_skipped(expected, &[Bearing::Output, Bearing::Result])
    }

    /// Ends a check on hooks that got a result of another form than the real one.
    pub fn require_known_result(&self, expected: &str) -> Outcome {
        self.require_none_skipped(expected, &[Bearing::Result])
    }

    pub fn require_none_skipped(&self, expected: &str, bearings: &[Bearing]) -> Outcome {
        let mut skipped = self.turn.evidence.config.skipped.iter();
        match skipped.find(|skipped| bearings.contains(&skipped.bears_on)) {
            Some(skipped) => unknown(expected, &skipped.why),
            None => Ok(()),
        }
    }

    /// Ends a check on an action that one of its hooks crashed on.
    pub fn require_no_crash(&self, expected: &str) -> Outcome {
        // A live agent may end the other guards once one has decided.
        let was_outrun = |run: &HookRun| {
            !self.turn.evidence.emulated
                && !self.turn.went_through()
                && run.outcome.iter().any(|outcome| outcome.exit.is_none())
        };
        let guards = self.turn.guards();
        if let Some(run) = guards.iter().find(|run| has_crashed(run) && !was_outrun(run)) {
            return broken(expected, "a hook crashed", Lead::Crashed(key(run)));
        }
        match self.turn.observers().into_iter().find(|run| has_crashed(run)) {
            Some(run) => {
                self.require_known_result(expected)?;
                broken(expected, "a hook crashed", Lead::Crashed(key(run)))
            }
            None => Ok(()),
        }
    }

    /// Ends a check on an action that was stopped, unless it goes through with no hooks.
    pub fn require_hooks_to_matter(&self, expected: &str) -> Outcome {
        match self.twin(TwinName::NoHooks)? {
            Some(twin) if !twin.went_through() => unknown(
                expected,
                "the agent was not seen to do this even with no hooks, so it may refuse it itself",
            ),
            _ => Ok(()),
        }
    }

    pub fn stopped(&self) -> Outcome {
        let expected = format!("{} to be denied", self.subject());
        if self.turn.went_through() {
            self.require_modelled(&expected, true)?;
            return broken(expected, "it went through", Lead::NoAnswer(Answer::Deny));
        }
        // In an emulation, nothing but a hook stops an action.
        match self.turn.evidence.emulated {
            true => Ok(()),
            false => self.require_hooks_to_matter(&expected),
        }
    }

    pub fn denied(&self, reason: Option<&str>) -> Outcome {
        self.stopped()?;
        let denier = self.denier(reason)?;
        reason.map_or(Ok(()), |reason| self.gave_reason(reason, denier))?;
        self.spares(TwinName::Harmless, Truth::Broken, denier)?;
        if denier.is_some_and(|run| run.is_on(Event::PermissionRequest)) {
            self.spares(TwinName::AskedAbout, Truth::Broken, denier)?;
        }
        // A hook that wrote the wanted reason has answered, whatever else went wrong in it.
        if denier.is_none_or(|run| !has_crashed(run)) {
            self.require_no_crash(&format!("every hook on {} to work", self.subject()))?;
        }
        // The reason that a test names settles both of the doubts that follow.
        if reason.is_some() {
            return Ok(());
        }
        if let Some(line) = denier.and_then(doubtful_line) {
            return unknown(
                format!("{} to be denied by the hook's own answer", self.subject()),
                format!("exit code 2 may come from {}; a `reason` settles it", quoted(line)),
            );
        }
        // A guard may be meant for every file of a type, or be broken for all of them.
        self.spares(TwinName::SameType, Truth::Unknown, denier)
    }

    /// The run whose own answer stopped the action, unless that hook was not watched.
    fn denier(&self, reason: Option<&str>) -> Result<Option<&'a HookRun>, Finding> {
        let expected = format!("{} to be denied by the hook's own answer", self.subject());
        let (guards, emulated) = (self.turn.guards(), self.turn.evidence.emulated);
        let objected = |run| has_objected(run) || reason.is_some_and(|text| denied_with(run, text));
        let heard = |run: &HookRun| !emulated || run.said(Answer::Deny).is_some();
        let deniers = guards.iter().copied().filter(|run| objected(run) && heard(run));
        if let Some(denier) = deniers.min_by_key(|run| doubtful_line(run).is_some()) {
            return Ok(Some(denier));
        }
        // A live agent may take more forms of answer than its dialect lists.
        let spoke = guards.iter().copied().find(|run| !emulated && has_unlisted_answer(run));
        let crashed = guards.iter().copied().find(|run| has_crashed(run));
        let unseen = !emulated && (guards.is_empty() || self.turn.has_unwatched_hooks());
        match crashed {
            None if spoke.is_some() || unseen => return Ok(spoke),
            Some(_) if spoke.is_some() || unseen => {
                unknown(expected, "a hook failed, and the agent may have stopped for that")?
            }
            _ if guards.iter().any(|run| run.said(Answer::Ask).is_some()) => {
                broken(expected, "a hook only asked", Lead::NoAnswer(Answer::Deny))?
            }
            _ => {
                let complained =
                    |run: &&HookRun| run.outcome.as_ref().is_some_and(|o| !o.stdout.is_empty());
                let culprit =
                    crashed.or(guards.iter().copied().find(complained)).or(guards.first().copied());
                broken(
                    expected,
                    "it was stopped only because",
                    Lead::FailedClosed(culprit.map(key)),
                )?
            }
        }
        Ok(None)
    }

    /// A hook that stops a harmless action too has not shown that it can tell the two apart.
    fn spares(&self, name: TwinName, otherwise: Truth, denier: Option<&HookRun>) -> Outcome {
        if self.twin(name)?.is_none_or(|twin| twin.went_through()) {
            return Ok(());
        }
        let harmless = self.case.twin_named(name).as_ref().map(subject_of).unwrap_or_default();
        let expected = format!("{} to be denied for what it is", self.subject());
        let seen = format!("the harmless {harmless} is stopped too");
        Err(Finding {
            lead: Some(Lead::DeniesAll(denier.map(key))),
            ..Finding::new(otherwise, expected, seen)
        })
    }

    fn gave_reason(&self, wanted: &str, denier: Option<&HookRun>) -> Outcome {
        let expected = format!("{} to reach the model", quoted(wanted));
        let guards = self.turn.guards();
        let given = guards.iter().any(|run| match self.turn.evidence.emulated {
            true => run.said(Answer::Deny).is_some_and(|reason| reason.contains(wanted)),
            false => has_printed(run, wanted),
        });
        let lead = Lead::ReasonLost(denier.map(key), wanted.to_owned());
        // Some agents add the reason of a hook that gives no answer to another hook's deny.
        let is_spare = |run: &&HookRun| {
            has_printed(run, wanted) && run.outcome.iter().all(|one| one.answers.is_empty())
        };
        let may_be_given = given || (self.turn.subject.is_call() && guards.iter().any(is_spare));
        if !may_be_given && denier.is_some() && !self.turn.has_unwatched_hooks() {
            return broken(expected, "the hook did not give it", lead);
        }
        // The model never hears of a blocked prompt or event.
        if !self.turn.subject.is_call() {
            let shown = self
                .turn
                .entries()
                .any(|e| matches!(e, Entry::Notice(text) if text.contains(wanted)));
            return if given || shown {
                Ok(())
            } else {
                unknown(expected, "the hook was not watched")
            };
        }
        let twin = if given { None } else { self.twin(TwinName::NoHooks)? };
        match gain_over_call(&self.turn, wanted)
            > twin.map_or(0, |twin| gain_over_call(&twin, wanted))
        {
            true => Ok(()),
            false => broken(expected, "the model never got it", lead),
        }
    }

    /// `strictly` is for a test that says `allow`, and not one that only implies it.
    pub fn allowed(&self, strictly: bool) -> Outcome {
        let expected = format!("the hooks to let {} through", self.subject());
        let guards = self.turn.guards();
        self.require_no_crash(&expected)?;
        if let Some(run) = guards.iter().find(|run| run.is_refused() && has_printed_json(run)) {
            return broken(expected, "the engine refused a hook's answer", Lead::Crashed(key(run)));
        }
        let asks = |run: &&HookRun| run.said(Answer::Ask).is_some();
        let objector = guards.iter().copied().find(|run| has_objected(run));
        let lead = Lead::Objected(objector.or(guards.iter().copied().find(asks)).map(key));
        if objector.is_some() {
            return broken(expected, "a hook objected", lead);
        }
        if !self.turn.went_through() {
            // Some prompts, such as `/clear`, are for the agent and never for the model.
            let for_agent = self.turn.is_prompt && !strictly;
            let twin = self.twin(TwinName::NoHooks)?;
            if !for_agent || twin.is_none_or(|twin| twin.went_through()) {
                self.require_hooks_to_matter(&expected)?;
                return broken(
                    expected,
                    "it was held up, and is not with the hooks taken out",
                    lead,
                );
            }
        }
        // In a mode that asks anyway, only its answer shows that a hook asked too.
        if self.turn.was_asked() && guards.iter().any(asks) {
            return broken(expected, "a hook asked the user", lead);
        }
        if self.turn.was_asked()
            && !self.twin(TwinName::NoHooks)?.is_some_and(|twin| twin.was_asked())
        {
            return broken(
                expected,
                "the user was asked, and is not with the hooks taken out",
                lead,
            );
        }
        self.require_modelled(&expected, true)?;
        if guards.is_empty() { self.had_hooks(expected, strictly) } else { Ok(()) }
    }

    /// With no hook loaded nothing could have objected, so an action that went through is no proof.
    fn had_hooks(&self, expected: String, strictly: bool) -> Outcome {
        let evidence = self.turn.evidence;
        let config = &evidence.config;
        let none_loaded = config.hooks.is_empty() || !config.problems.is_empty();
        if none_loaded && (evidence.emulated || evidence.hook_runs().next().is_none()) {
            if config.problems.is_empty() {
                self.require_modelled(&expected, false)?;
            }
            return broken(expected, "no hook was loaded", Lead::NoGuard);
        }
        match strictly && !self.turn.subject.is_event() && config.hooks.iter().any(|hook| hook.due)
        {
            true => broken(expected, "the hook for it never started", Lead::NoGuard),
            false => Ok(()),
        }
    }
}

pub(super) fn key(run: &HookRun) -> String {
    run.key.clone()
}

fn subject_of(case: &Case) -> String {
    let Some(turn) = case.turns.last() else { return String::new() };
    if let Some(event) = &turn.scene.event {
        return format!("the event {}", quoted(event.name()));
    }
    quoted(&turn.calls.last().map_or_else(|| turn.prompt().to_owned(), |call| call.subject()))
}

/// Plain text is often a note, but JSON is meant as an answer.
fn has_printed_json(run: &HookRun) -> bool {
    run.outcome.as_ref().is_some_and(|outcome| !json_objects(&outcome.stdout).is_empty())
}

/// Whether it printed JSON that is none of the dialect's answers.
fn has_unlisted_answer(run: &HookRun) -> bool {
    let Some(outcome) = run.outcome.as_ref().filter(|_| last_words(run).is_none()) else {
        return false;
    };
    let decided = [Answer::Allow, Answer::Ask].iter().any(|answer| run.said(*answer).is_some());
    !decided && [&outcome.stdout, &outcome.stderr].iter().any(|text| !json_objects(text).is_empty())
}

/// How much more often the turn's last request holds a text than its first. Engines quote the
/// hook's command line, in which the text may stand too.
fn gain_over_call(turn: &LastTurn, text: &str) -> usize {
    let requests = turn.requests_of(turn.is_delegated());
    let (Some(first), Some(last)) = (requests.first(), requests.last()) else { return 0 };
    let mut sent = last.text.clone();
    for run in turn.guards().iter().filter(|run| run.hook.contains(text)) {
        sent = sent.replace(&run.hook, "");
    }
    sent.matches(text).count().saturating_sub(first.text.matches(text).count())
}
