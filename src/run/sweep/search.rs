//! Plays the sessions of a sweep, and narrows each failure to the fewest values that cause it.
//!
//! A row that fails proves nothing about its other pairs. So once the cause is known, those pairs
//! are covered again by rows without it, until each is proved or holds a known cause.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;

use super::cover::cover;
use super::grid::{Combination, Grid, Pair, Row, Value, holds, pairs_in};
use super::session::Session;
use crate::contract::{Across, Case, Ending, Evidence, Verdict};
use crate::engine::Description;
use crate::judge::{Judgement, judge};
use crate::run::bind::bind;
use crate::run::settings::Scripts;

/// How many likely causes are tried before a row is narrowed one value at a time.
const GUESSES: usize = 3;

/// Something that plays sessions on one engine, several at once if it can.
pub(crate) trait Host: Sync {
    fn describe(&self) -> &Description;

    /// The evidence, and how long the play took.
    fn play(
        &self,
        case: &Case,
        scripts: &Scripts,
    ) -> impl Future<Output = (Evidence, Duration)> + Send;
}

/// What one row came to in one session.
#[derive(Clone)]
pub(super) struct Outcome {
    pub judgement: Judgement,
    pub played: Arc<Play>,
}

#[derive(Default)]
pub(super) struct Play {
    pub evidence: Evidence,
    pub took: Duration,
}

impl Outcome {
    pub fn verdict(&self) -> Verdict {
        self.judgement.verdict
    }
}

fn is_whole(evidence: &Evidence) -> bool {
    evidence.unplayed.is_empty() && evidence.ending == Ending::Completed
}

/// Values with which the promise breaks, or cannot be judged or played.
pub(super) struct Cause {
    pub values: Combination,
    pub outcome: Outcome,
    /// It holds when it is played alone, so the calls before it have a part.
    pub needs_history: bool,
}

/// What is known of one value.
#[derive(Default)]
pub(super) struct Tally {
    pub held: usize,
    pub first_held: Option<Outcome>,
    pub first_broken: Option<(Row, Outcome)>,
}

/// One clause on one engine.
pub(crate) struct Sweep<'a, H> {
    pub(super) grid: Grid<'a>,
    host: &'a H,
    scripts: &'a Scripts,
    /// The pairs that no row has proved yet.
    unproved: BTreeSet<Pair>,
    proved: BTreeSet<Pair>,
    pub(super) causes: Vec<Cause>,
    pub(super) tallies: BTreeMap<Value, Tally>,
    pub(super) played_alone: BTreeMap<Combination, Outcome>,
    /// The engine breaks off a session of sound rows, as one does whose deny ends the turn.
    needs_lone_rows: bool,
}

impl<'a, H: Host> Sweep<'a, H> {
    /// Plays all that the cases of these names rest on.
    pub async fn play(
        across: &'a Across,
        names: &[&str],
        host: &'a H,
        scripts: &'a Scripts,
    ) -> Self {
        let grid = Grid::new(across);
        let values: Vec<Value> = names.iter().filter_map(|name| grid.value_of_case(name)).collect();
        let unproved = grid.pairs().filter(|(a, b)| values.contains(a) || values.contains(b));
        let mut sweep = Self {
            unproved: unproved.collect(),
            grid,
            host,
            scripts,
            proved: BTreeSet::new(),
            causes: Vec::new(),
            tallies: BTreeMap::new(),
            played_alone: BTreeMap::new(),
            needs_lone_rows: false,
        };
        sweep.search().await;
        sweep
    }

    async fn search(&mut self) {
        let plain = self.play_alone(&[]).await;
        if plain.verdict() == Verdict::Unsupported {
            return self.blame(Vec::new(), plain);
        }
        for value in self.grid.values() {
            self.bar_if_unsupported(&[value]);
        }
        if plain.verdict() != Verdict::Pass {
            // Nothing can be told apart from so basic a fault. Each value gets one look.
            self.unproved.retain(|(a, b)| self.grid.is_plain(*a) || self.grid.is_plain(*b));
            self.look_once().await;
            return self.blame(Vec::new(), plain);
        }
        loop {
            let mut sessions = self.plan();
            if sessions.is_empty() {
                return;
            }
            if self.needs_lone_rows {
                sessions = sessions.into_iter().flatten().map(|row| vec![row]).collect();
            }
            let outcomes = self.play_all(&sessions).await;
            for (rows, outcomes) in sessions.iter().zip(outcomes) {
                self.follow_up(rows, outcomes).await;
            }
        }
    }

    /// Plays what is unproved, with no search for causes. A row that a shared session leaves
    /// unjudged is played alone.
    async fn look_once(&mut self) {
        let sessions = self.plan();
        let all = join_all(sessions.iter().map(|rows| self.play_session(rows))).await;
        let mut alone = Vec::new();
        for (rows, outcomes) in sessions.iter().zip(all) {
            for (row, outcome) in rows.iter().zip(outcomes) {
                match rows.len() > 1 && !matches!(outcome.verdict(), Verdict::Pass | Verdict::Fail)
                {
                    true => alone.push(vec![row.clone()]),
                    false => self.count(row, &outcome),
                }
            }
        }
        self.play_all(&alone).await;
    }

    /// Sessions that cover what is still unproved, and that the engine supports.
    fn plan(&mut self) -> Vec<Vec<Row>> {
        loop {
            let causes = self.causes.iter().filter(|cause| !cause.needs_history);
            let barred: Vec<Combination> = causes.map(|cause| cause.values.clone()).collect();
            let known = self.causes.len();
            let mut sessions = Vec::new();
            for rows in cover(&self.grid, &self.unproved, &barred) {
                if self.obstacle(&rows).is_none() {
                    sessions.push(rows);
                    continue;
                }
                // Rows that are supported one by one may still need too much together.
                rows.iter().for_each(|row| self.bar_if_unsupported(row));
                sessions.extend(self.regrouped(rows));
            }
            if self.causes.len() == known {
                return sessions;
            }
        }
    }

    /// Puts each row in the first session in which the engine supports it.
    fn regrouped(&self, rows: Vec<Row>) -> Vec<Vec<Row>> {
        let mut sessions: Vec<Vec<Row>> = Vec::new();
        for row in rows {
            let takes = |rows: &&mut Vec<Row>| {
                self.obstacle(&[rows.as_slice(), std::slice::from_ref(&row)].concat()).is_none()
            };
            match sessions.iter_mut().find(takes) {
                Some(rows) => rows.push(row),
                None => sessions.push(vec![row]),
            }
        }
        sessions
    }

    fn session(&self, rows: &[Row]) -> Session {
        let points: Vec<_> = rows.iter().map(|row| self.grid.point(row)).collect();
        Session::new(self.grid.across.promise, &points, self.host.describe(), self.scripts)
    }

    /// Why the engine cannot play these rows in one session, if it cannot.
    fn obstacle(&self, rows: &[Row]) -> Option<String> {
        self.obstacle_to(&self.session(rows))
    }

    fn obstacle_to(&self, session: &Session) -> Option<String> {
        bind(&session.case, self.host.describe(), &session.scripts).err().map(|why| why.to_string())
    }

    fn bar_if_unsupported(&mut self, values: &[Value]) {
        let mut values = self.grid.combination(values);
        let obstacle = |values: &[Value]| self.obstacle(&[self.grid.row(values)]);
        let Some(mut why) = obstacle(&values).filter(|_| !self.is_explained(&values)) else {
            return;
        };
        for value in values.clone() {
            let fewer = without(&values, value);
            if let Some(still) = obstacle(&fewer) {
                (values, why) = (fewer, still);
            }
        }
        self.blame(values, unsupported(why));
    }

    async fn play_all(&mut self, sessions: &[Vec<Row>]) -> Vec<Vec<Outcome>> {
        let all = join_all(sessions.iter().map(|rows| self.play_session(rows))).await;
        for (row, outcome) in sessions.iter().flatten().zip(all.iter().flatten()) {
            self.count(row, outcome);
        }
        all
    }

    async fn play_session(&self, rows: &[Row]) -> Vec<Outcome> {
        let session = self.session(rows);
        if let Some(why) = self.obstacle_to(&session) {
            return vec![unsupported(why); rows.len()];
        }
        let Session { case, scripts, parts } = session;
        let (evidence, took) = self.host.play(&case, &scripts).await;
        // Where several rows share a session that broke off, it is not known whose doing that was.
        let has_verdicts = is_whole(&evidence) || rows.len() == 1 || case.may_refuse;
        let played = Arc::new(Play { evidence, took });
        let judged = parts.iter().map(|part| {
            let mut judgement = judge(part, &played.evidence);
            if !has_verdicts {
                judgement.verdict = Verdict::Error;
            }
            Outcome { judgement, played: played.clone() }
        });
        judged.collect()
    }

    async fn play_alone(&mut self, values: &[Value]) -> Outcome {
        if let Some(outcome) = self.played_alone.get(values) {
            return outcome.clone();
        }
        let outcome = self.play_all(&[vec![self.grid.row(values)]]).await.remove(0).remove(0);
        self.played_alone.insert(values.to_vec(), outcome.clone());
        outcome
    }

    fn count(&mut self, row: &Row, outcome: &Outcome) {
        let held = outcome.verdict() == Verdict::Pass;
        for value in row {
            let tally = self.tallies.entry(*value).or_default();
            if held {
                tally.held += 1;
                tally.first_held.get_or_insert_with(|| outcome.clone());
            } else if tally.first_broken.as_ref().is_none_or(|(_, o)| o.verdict() != Verdict::Fail)
            {
                tally.first_broken = Some((row.clone(), outcome.clone()));
            }
        }
        for pair in pairs_in(row).filter(|_| held) {
            self.unproved.remove(&pair);
            self.proved.insert(pair);
        }
    }

    /// Finds the cause of each row of a session that did not hold.
    async fn follow_up(&mut self, rows: &[Row], outcomes: Vec<Outcome>) {
        let broke_off = rows.len() > 1 && !is_whole(&outcomes[0].played.evidence);
        if broke_off && self.needs_lone_rows {
            // The next round plays these rows side by side, which is quicker than one by one here.
            return;
        }
        let mut sound_alone = Vec::new();
        for (row, outcome) in rows.iter().zip(outcomes) {
            // A row that holds a cause may have spoilt the rest, which the next round plays again.
            if rows.iter().any(|row| self.is_explained(row)) {
                return;
            }
            if outcome.verdict() != Verdict::Pass && !self.find_cause(row).await {
                sound_alone.push((row, outcome));
            }
        }
        self.needs_lone_rows |= broke_off && sound_alone.len() == rows.len();
        let broken =
            sound_alone.into_iter().find(|(_, outcome)| outcome.verdict() == Verdict::Fail);
        if let Some((row, outcome)) = broken
            && !rows.iter().any(|row| self.is_explained(row))
        {
            let values = self.grid.combination(row);
            self.causes.push(Cause { values, outcome, needs_history: true });
        }
    }

    /// Says whether the row, or a part of it, fails when it is played alone.
    async fn find_cause(&mut self, row: &Row) -> bool {
        let all = self.grid.combination(row);
        for guess in self.guesses(&all).into_iter().take(GUESSES).chain([all]) {
            let outcome = self.play_alone(&guess).await;
            if outcome.verdict() != Verdict::Pass {
                self.narrow(guess, outcome).await;
                return true;
            }
        }
        false
    }

    /// The values, and then the pairs, with which no row has held.
    fn guesses(&self, values: &[Value]) -> Vec<Combination> {
        let singles = values.iter().filter(|value| self.tallies[value].held == 0);
        let pairs = pairs_in(values).filter(|pair| !self.proved.contains(pair));
        singles.map(|value| vec![*value]).chain(pairs.map(|(a, b)| vec![a, b])).collect()
    }

    /// Drops each value without which it still does not hold. A `fail` is not traded for an `error`.
    async fn narrow(&mut self, mut values: Combination, mut outcome: Outcome) {
        for value in values.clone() {
            let fewer = without(&values, value);
            let tried = self.play_alone(&fewer).await;
            if [Verdict::Fail, outcome.verdict()].contains(&tried.verdict()) {
                (values, outcome) = (fewer, tried);
            }
        }
        self.blame(values, outcome);
    }

    fn blame(&mut self, values: Combination, outcome: Outcome) {
        self.causes.push(Cause { values, outcome, needs_history: false });
    }

    fn is_explained(&self, row: &[Value]) -> bool {
        self.causes.iter().any(|cause| !cause.needs_history && holds(row, &cause.values))
    }
}

fn without(values: &[Value], dropped: Value) -> Combination {
    values.iter().copied().filter(|value| *value != dropped).collect()
}

fn unsupported(message: String) -> Outcome {
    let judgement = Judgement { verdict: Verdict::Unsupported, message, ..Judgement::default() };
    Outcome { judgement, played: Arc::default() }
}
