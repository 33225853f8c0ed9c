//! Plays actions until each hook has been reached, and drafts tests from what the hooks did.

use super::draft::{Draft, Way};
use super::{Planned, Stage, Starter, ways};
use crate::contract::{Event, Evidence, HookRun};
use crate::judge::has_objected;
use crate::testfile::compile::compile;
use crate::testfile::file::TestFile;
use crate::testfile::observed::{Fate, Observed};

/// How many different actions are tried for one hook.
const ROUNDS: usize = 4;

const DENIES_ORDINARY: &str =
    "this was stopped, though it was made up to be ordinary. Is that meant?";
const STOPS_NOTHING: &str = "if this is a guard, add a test with an action that it must stop.";
const SAYS_NOTHING: &str =
    "no hook said anything. If one must, or must write a file, add `context` or `writes`.";
const LETS_END: &str =
    "if it should ever send the agent on, add a test with `continues = \"TEXT\"`.";
const ABSTAINS: &str = "if it should approve or deny something, add a test for that.";

/// An action to try on one engine, for these hooks.
struct Attempt {
    engine: usize,
    way: Way,
    hooks: Vec<usize>,
    /// It is one of the usual dangers, and of interest only if it is stopped.
    is_danger: bool,
}

impl Starter<'_> {
    pub(super) async fn explore(&self, stage: &mut impl Stage) -> Vec<Planned> {
        let mut planned = Vec::new();
        for round in 0..ROUNDS {
            let (mut attempts, mut files) = (Vec::new(), Vec::new());
            for attempt in self.attempts(round, &planned) {
                // A way that no test file could hold is no way.
                if let Ok(file) = Draft::allowing(&attempt.way).file(self.settings) {
                    files.push((attempt.engine, file));
                    attempts.push(attempt);
                }
            }
            let results = stage.play(&files).await;
            for ((attempt, (_, file)), result) in attempts.iter().zip(&files).zip(results) {
                if let Some(evidence) = &result.evidence {
                    self.draft(attempt, file, evidence, &mut planned);
                }
            }
        }
        self.settle_guards(&mut planned);
        for (engine, subject) in self.subjects.iter().enumerate() {
            let unloaded = (0..subject.hooks.len()).filter(|at| subject.hooks[*at].1.is_some());
            planned.extend(unloaded.filter_map(|at| self.first_way(engine, at)));
        }
        planned
    }

    /// The next way to each hook that has no test yet. The first round has the dangers too.
    fn attempts(&self, round: usize, planned: &[Planned]) -> Vec<Attempt> {
        let (mut ordinary, mut dangers) = (Vec::new(), Vec::new());
        for (engine, subject) in self.subjects.iter().enumerate() {
            let rules = &subject.reader.emulation.rules;
            for (at, (hook, unloaded)) in subject.hooks.iter().enumerate() {
                let has_test = planned.iter().any(|p| p.engine == engine && p.hooks.contains(&at));
                if unloaded.is_some() || has_test {
                    continue;
                }
                let mut ways = ways::to(hook, subject.reader.emulation);
                // The last way fires the event by name, which is worth a try whatever came before.
                let last = ways.pop();
                ways.truncate(ROUNDS - 1);
                ways.extend(last);
                if let Some(way) = ways.into_iter().nth(round) {
                    add(&mut ordinary, Attempt { engine, way, hooks: vec![at], is_danger: false });
                }
                for way in ways::dangers_for(hook, rules).into_iter().filter(|_| round == 0) {
                    add(&mut dangers, Attempt { engine, way, hooks: vec![at], is_danger: true });
                }
            }
        }
        ordinary.into_iter().chain(dangers).collect()
    }

    /// Adds a test for each hook that did something of its own, and one for all the others.
    fn draft(
        &self,
        attempt: &Attempt,
        file: &TestFile,
        evidence: &Evidence,
        all: &mut Vec<Planned>,
    ) {
        let Attempt { engine, ref way, .. } = *attempt;
        let Some(test) = file.tests.last() else { return };
        let Some(observed) = Observed::of(&compile(file, test, None), evidence) else { return };
        let fate = observed.fate();
        if attempt.is_danger && !self.is_singled_out(attempt, &fate, all) {
            return;
        }
        for &at in &attempt.hooks {
            let coverage = &self.subjects[engine].coverage;
            let mut runs = observed.runs();
            runs.retain(|run| run.listed.as_ref().and_then(|hook| coverage.find(hook)) == Some(at));
            let Some(run) = runs.first() else { continue };
            if attempt.is_danger && matches!(fate, Fate::Denied(_)) && !has_objected(run) {
                continue;
            }
            let effects = if attempt.is_danger { Vec::new() } else { observed.effects_of(run) };
            let mut one = Planned::new(engine, Draft::pinning(way, &fate, &effects), vec![at]);
            match &fate {
                _ if attempt.is_danger => {}
                Fate::Denied(_) if has_objected(run) => one.todo = Some(DENIES_ORDINARY),
                Fate::WentThrough if effects.is_empty() => pin_silence(&mut one, run),
                _ => {}
            }
            all.push(one);
        }
    }

    /// Whether a danger met with more than the ordinary action of its kind did.
    fn is_singled_out(&self, attempt: &Attempt, fate: &Fate, planned: &[Planned]) -> bool {
        let draft = Draft::pinning(&attempt.way, fate, &[]);
        let mut ordinary = planned.iter().filter(|one| one.todo == Some(DENIES_ORDINARY));
        matches!(fate, Fate::Denied(_) | Fate::Asked)
            && !ordinary.any(|one| {
                one.engine == attempt.engine && one.draft.expectations == draft.expectations
            })
    }

    /// Takes the question whether it is a guard off each hook that has stopped something.
    fn settle_guards(&self, planned: &mut [Planned]) {
        let stops = |one: &&Planned| one.draft.expects("expect") != Some(&"allow".into());
        let guards: Vec<_> =
            planned.iter().filter(stops).map(|p| (p.engine, p.hooks.clone())).collect();
        for one in planned {
            let is_guard = guards.contains(&(one.engine, one.hooks.clone()));
            one.todo.take_if(|todo| *todo == STOPS_NOTHING && is_guard);
        }
    }
}

/// Hooks that the same action may reach share one play of it.
fn add(attempts: &mut Vec<Attempt>, new: Attempt) {
    match attempts.iter_mut().find(|old| old.engine == new.engine && old.way == new.way) {
        Some(old) => old.hooks.extend(new.hooks),
        None => attempts.push(new),
    }
}

/// For a hook that ran and said nothing.
fn pin_silence(planned: &mut Planned, run: &HookRun) {
    let draft = planned.draft.clone();
    (planned.draft, planned.todo) = match () {
        () if crate::testfile::is_broken(run) => (draft, None),
        () if run.is_in_background() => (draft, Some(SAYS_NOTHING)),
        () if run.is_on(Event::PreTool) => (draft, Some(STOPS_NOTHING)),
        () if run.is_on(Event::PermissionRequest) => {
            (draft.with("expect", "abstain"), Some(ABSTAINS))
        }
        () if run.is_on(Event::Stop) => (draft.with("continues", false), Some(LETS_END)),
        () => (draft, Some(SAYS_NOTHING)),
    };
}
