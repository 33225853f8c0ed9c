//! Picks rows that hold every wanted pair, and deals them to as few sessions as it can.
//!
//! It is greedy and uses no chance, so one engine always gets the same sessions.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::grid::{Combination, Grid, Pair, Row, Value, holds, pairs_in};

/// A longer session would keep the other cores waiting, and be hard to read.
const ROWS_PER_SESSION: usize = 12;

struct Cover<'a> {
    grid: &'a Grid<'a>,
    barred: &'a [Combination],
    /// For each two values, whether a row with both is still wanted.
    open: Vec<Vec<bool>>,
    sessions: Vec<Vec<Row>>,
}

/// The rows of each session. No row holds a barred combination, and a pair that is one is left out.
pub(super) fn cover(grid: &Grid, wanted: &BTreeSet<Pair>, barred: &[Combination]) -> Vec<Vec<Row>> {
    let count = grid.values().len();
    let mut cover = Cover { grid, barred, open: vec![vec![false; count]; count], sessions: vec![] };
    let mut pairs: Vec<Pair> =
        wanted.iter().copied().filter(|(a, b)| !cover.is_barred(&[*a, *b])).collect();
    pairs.iter().for_each(|pair| cover.set_open(*pair, true));
    // The pairs that need a session of their own come first, so that the rest can move in with them.
    let size = |value| grid.axes[grid.axis_of(value)].len();
    pairs.sort_by_cached_key(|&(a, b)| {
        Reverse((cover.fussiness(a) * cover.fussiness(b), size(a) * size(b)))
    });
    for pair in pairs {
        if cover.open[pair.0][pair.1] {
            cover.place(pair);
        }
    }
    cover.sessions
}

impl Cover<'_> {
    fn set_open(&mut self, (a, b): Pair, open: bool) {
        (self.open[a][b], self.open[b][a]) = (open, open);
    }

    fn is_barred(&self, values: &[Value]) -> bool {
        self.barred.iter().any(|combination| holds(values, combination))
    }

    /// The share of its axis, in hundredths, that a value cannot be in one session with.
    fn fussiness(&self, value: Value) -> usize {
        let axis = self.grid.axes[self.grid.axis_of(value)].clone();
        100 * axis.clone().filter(|other| !self.grid.meets(value, *other)).count() / axis.len()
    }

    /// Adds a row with this pair to the session in which it covers the most.
    fn place(&mut self, pair: Pair) {
        let roomy = self.sessions.iter().enumerate().filter(|(_, s)| s.len() < ROWS_PER_SESSION);
        let offers = roomy.filter_map(|(index, rows)| Some((index, self.best_row(pair, rows)?)));
        let best = offers.max_by_key(|(index, row)| {
            (
                pairs_in(row).filter(|(a, b)| self.open[*a][*b]).count(),
                Reverse(self.sessions[*index].len()),
            )
        });
        let (index, row) = best.unwrap_or_else(|| {
            let row = self.best_row(pair, &[]).expect("plain values go with any pair");
            (self.sessions.len(), row)
        });
        pairs_in(&row).for_each(|pair| self.set_open(pair, false));
        if index == self.sessions.len() {
            self.sessions.push(Vec::new());
        }
        self.sessions[index].push(row);
    }

    /// The row with this pair that covers the most and can join these rows, if there is one.
    fn best_row(&self, (a, b): Pair, session: &[Row]) -> Option<Row> {
        let can_join = |value: Value| {
            let axis = self.grid.axis_of(value);
            session.iter().all(|row| self.grid.meets(value, row[axis]))
        };
        if !can_join(a) || !can_join(b) {
            return None;
        }
        let mut row = vec![a, b];
        for axis in self.grid.axes.iter().filter(|axis| !axis.contains(&a) && !axis.contains(&b)) {
            let options = axis.clone().filter(|value| self.fits(*value, &row) && can_join(*value));
            // Where nothing is gained, the plainest value is the cheapest to play.
            let gain = |value: &Value| row.iter().filter(|set| self.open[*value][**set]).count();
            row.push(options.max_by_key(|value| (gain(value), Reverse(*value)))?);
        }
        row.sort_unstable();
        Some(row)
    }

    fn fits(&self, value: Value, row: &[Value]) -> bool {
        let completes =
            |barred: &Combination| barred.iter().all(|one| *one == value || row.contains(one));
        row.iter().all(|set| self.grid.meets(value, *set)) && !self.barred.iter().any(completes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::contract::Suite;

    #[test]
    fn every_pair_of_every_clause_is_in_a_sound_row_also_when_values_are_barred() {
        let suite = Suite::builtin();
        let sweeps = suite.clauses.iter().filter_map(|clause| clause.cases.last()?.across.as_ref());
        let mut checked = 0;
        for across in sweeps {
            let grid = Grid::new(across);
            let last = grid.values().rfind(|value| !grid.is_plain(*value)).unwrap();
            for barred in [vec![], vec![vec![last]]] {
                let sessions = cover(&grid, &grid.pairs().collect(), &barred);
                let covered: BTreeSet<Pair> =
                    sessions.iter().flatten().flat_map(|row| pairs_in(row)).collect();
                let wanted =
                    grid.pairs().filter(|(a, b)| barred.is_empty() || ![*a, *b].contains(&last));
                assert_eq!(covered, wanted.collect(), "{:?}", across.promise);
                for rows in &sessions {
                    let points: Vec<_> = rows.iter().map(|row| grid.point(row)).collect();
                    for point in &points {
                        assert_eq!(point.check(across.promise), Ok(()), "{point:?}");
                        assert!(points.iter().all(|other| point.shares_session_with(other)));
                    }
                }
            }
            checked += 1;
        }
        assert!(checked > 0);
    }
}
