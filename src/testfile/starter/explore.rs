//! Plays actions until each hook has been reached, and drafts tests from what the hooks did.

use super::draft::{Draft, Way};
use super::{Planned, Stage, Starter, ways};
use crate::contract::{Answer, Event, HookRun};
use crate::judge::has_objected;
use crate::testfile::compile::compile;
use crate::testfile::coverage::is_broken;
use crate::testfile::observed::{Fate, Observed};

/// How many different actions are tried for one hook.
const ROUNDS: usize = 4;

pub(super) const DENIES_ORDINARY: &str =
    "this action was made up to be harmless, and is stopped. Is that meant, or is the hook broken?";
const STOPS_NOTHING: &str = "if this is a guard, add a test with an action that it must stop.";
const SAYS_NOTHING: &str = "say what else it must do, with `context`, `notice` or `writes`.";
const LETS_END: &str =
    "if it should ever send the agent on, add a test with `continues = \"TEXT\"`.";
const ABSTAINS: &str = "if it should approve or deny something, add a test for that.";

/// An action to try on one engine, for these hooks.
struct Attempt {
    engine: usize,
    way: Way,
    hooks: Vec<usize>,
    purpose: Purpose,
}

/// Attempts are drafted in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Purpose {
    /// To start the hooks at all.
    Reach,
    /// A harmless action, of interest only if it is stopped.
    Control,
    /// A usual danger, of interest only if it is stopped as no harmless action is.
    Danger,
}

impl Starter<'_> {
    pub(super) async fn explore(&self, stage: &mut impl Stage) -> Vec<Planned> {
        let (mut planned, blocked) = (Vec::new(), self.blocked_engines(stage).await);
        for round in 0..ROUNDS {
            let mut attempts = self.attempts(round, &planned);
            attempts.retain(|attempt| !blocked.contains(&attempt.engine));
            self.observe_each(&attempts, stage, |attempt, observed| {
                self.draft(attempt, observed, &mut planned);
            })
            .await;
        }
        settle_guards(&mut planned);
        // These hooks cannot start today. Their tests are for when that has been mended.
        for (engine, subject) in self.subjects.iter().enumerate() {
            let is_stuck = |at: &usize| subject.hooks[*at].1.is_some() || blocked.contains(&engine);
            let stuck = (0..subject.hooks.len()).filter(is_stuck);
            planned.extend(stuck.filter_map(|at| self.first_way(engine, at)));
        }
        planned
    }

    /// The engines on which a hook stops a plain prompt, so that no other action gets tried.
    async fn blocked_engines(&self, stage: &mut impl Stage) -> Vec<usize> {
        let mut attempts = Vec::new();
        for (engine, subject) in self.subjects.iter().enumerate() {
            if subject.hooks.iter().any(|(hook, _)| hook.is_on(Event::Prompt)) {
                let way = Way::new("prompt", "Hello.");
                attempts.push(Attempt {
                    engine,
                    way,
                    hooks: Vec::new(),
                    purpose: Purpose::Control,
                });
            }
        }
        let mut blocked = Vec::new();
        self.observe_each(&attempts, stage, |attempt, observed| {
            blocked.extend((observed.fate() != Fate::WentThrough).then_some(attempt.engine));
        })
        .await;
        blocked
    }

    /// Plays the attempts, and hands over in their order those that got as far as the action.
    async fn observe_each(
        &self,
        attempts: &[Attempt],
        stage: &mut impl Stage,
        mut take: impl FnMut(&Attempt, &Observed),
    ) {
        // An action that no test file could hold is no way to a hook.
        let with_file = attempts.iter().filter_map(|attempt| {
            let file = Draft::allowing(&attempt.way).file(self.settings).ok()?;
            Some((attempt, (attempt.engine, file)))
        });
        let (attempts, files): (Vec<_>, Vec<_>) = with_file.unzip();
        let results = stage.play(&files).await;
        for ((attempt, (_, file)), result) in attempts.into_iter().zip(&files).zip(results) {
            if let Some((test, evidence)) = file.tests.last().zip(result.evidence.as_ref())
                && let Some(observed) = Observed::of(&compile(file, test), evidence)
            {
                take(attempt, &observed);
            }
        }
    }

    /// The next way to each hook that has no test yet. The first round has the dangers too.
    fn attempts(&self, round: usize, planned: &[Planned]) -> Vec<Attempt> {
        let mut attempts = Vec::new();
        for (engine, subject) in self.subjects.iter().enumerate() {
            let emulation = subject.reader.emulation;
            for (at, (hook, unloaded)) in subject.hooks.iter().enumerate() {
                let has_test = planned.iter().any(|p| p.engine == engine && p.hooks.contains(&at));
                if unloaded.is_some() || has_test {
                    continue;
                }
                let mut ways = ways::to(hook, emulation);
                // The last way may fire the event by name, which is worth a try in any case.
                let last = ways.pop();
                ways.truncate(ROUNDS - 1);
                let next = ways.into_iter().chain(last).nth(round);
                let mut all = vec![(Purpose::Reach, Vec::from_iter(next))];
                if round == 0 {
                    all.push((Purpose::Control, ways::controls_for(hook, &emulation.rules)));
                    all.push((Purpose::Danger, ways::dangers_for(hook, &emulation.rules)));
                }
                for (purpose, ways) in all {
                    for way in ways {
                        add(&mut attempts, Attempt { engine, way, hooks: vec![at], purpose });
                    }
                }
            }
        }
        attempts.sort_by_key(|attempt| attempt.purpose);
        attempts
    }

    /// Adds a draft for each of the attempt's hooks that it has started.
    fn draft(&self, attempt: &Attempt, observed: &Observed, all: &mut Vec<Planned>) {
        let Attempt { engine, ref way, purpose, .. } = *attempt;
        let (fate, coverage) = (observed.fate(), &self.subjects[engine].coverage);
        for &at in &attempt.hooks {
            let mut runs = observed.runs();
            runs.retain(|run| run.listed.as_ref().and_then(|hook| coverage.find(hook)) == Some(at));
            let Some(run) = runs.first() else { continue };
            let effects = if purpose == Purpose::Reach { observed.effects_of(run) } else { vec![] };
            let mut one = Planned::new(engine, Draft::pinning(way, &fate, &effects), vec![at]);
            let has_stopped = match fate {
                Fate::Denied(_) => has_objected(run),
                _ => fate == Fate::Asked && run.said(Answer::Ask).is_some(),
            };
            if purpose != Purpose::Reach && (!has_stopped || is_like_ordinary(&one, all)) {
                continue;
            }
            if has_stopped && purpose != Purpose::Danger {
                one.todo = Some(DENIES_ORDINARY);
            } else if fate == Fate::WentThrough && effects.is_empty() {
                pin_silence(&mut one, run);
            }
            all.push(one);
        }
    }
}

/// Hooks that the same action may reach share one play of it.
fn add(attempts: &mut Vec<Attempt>, new: Attempt) {
    let is_same = |old: &&mut Attempt| {
        (old.engine, &old.way, old.purpose) == (new.engine, &new.way, new.purpose)
    };
    match attempts.iter_mut().find(is_same) {
        Some(old) => old.hooks.extend(new.hooks),
        None => attempts.push(new),
    }
}

/// Whether the same hook has stopped a harmless action with the same words.
fn is_like_ordinary(new: &Planned, planned: &[Planned]) -> bool {
    let says = |one: &Planned| ["expect", "reason"].map(|key| one.draft.expects(key).cloned());
    let mut ordinary = planned.iter().filter(|one| one.todo == Some(DENIES_ORDINARY));
    ordinary.any(|one| (one.engine, &one.hooks, says(one)) == (new.engine, &new.hooks, says(new)))
}

/// Takes the question whether it is a guard off each hook that has stopped something.
fn settle_guards(planned: &mut [Planned]) {
    let stops = planned.iter().filter(|one| one.draft.expects("expect") != Some(&"allow".into()));
    let guards: Vec<_> = stops.map(|one| (one.engine, one.hooks.clone())).collect();
    for one in planned {
        let is_guard = guards.contains(&(one.engine, one.hooks.clone()));
        one.todo.take_if(|todo| *todo == STOPS_NOTHING && is_guard);
    }
}

/// For a hook that ran and said nothing.
fn pin_silence(planned: &mut Planned, run: &HookRun) {
    let draft = planned.draft.clone();
    (planned.draft, planned.todo) = match () {
        () if is_broken(run) => (draft, None),
        () if run.is_in_background() => (draft, Some(SAYS_NOTHING)),
        () if run.is_on(Event::PreTool) => (draft, Some(STOPS_NOTHING)),
        () if run.is_on(Event::PermissionRequest) => {
            (draft.with("expect", "abstain"), Some(ABSTAINS))
        }
        () if run.is_on_a_stop() => (draft.with("continues", false), Some(LETS_END)),
        () => (draft, Some(SAYS_NOTHING)),
    };
}
