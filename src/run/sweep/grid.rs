//! A clause's axes, with each value known by a number.

use std::ops::Range;

use crate::contract::{Across, Condition, PLAIN, Point};

/// The index of a condition.
pub(super) type Value = usize;
/// One value for each axis.
pub(super) type Row = Vec<Value>;
/// Some values, none of them plain, in rising order. It stands for the row that is plain elsewhere.
pub(super) type Combination = Vec<Value>;
/// Values of two different axes, the lower first.
pub(super) type Pair = (Value, Value);

pub(super) struct Grid<'a> {
    pub across: &'a Across,
    conditions: Vec<Condition>,
    /// The values of each axis. The first is the plain one.
    pub axes: Vec<Range<Value>>,
    /// Whether two values can meet: in one row, or if they are of one axis, in one session.
    meets: Vec<Vec<bool>>,
}

impl<'a> Grid<'a> {
    pub fn new(across: &'a Across) -> Self {
        let mut grid = Self { across, conditions: Vec::new(), axes: Vec::new(), meets: Vec::new() };
        for axis in across.conditions() {
            let start = grid.conditions.len();
            grid.conditions.extend(axis);
            grid.axes.push(start..grid.conditions.len());
        }
        let count = grid.conditions.len();
        grid.meets = vec![vec![true; count]; count];
        for (a, b) in (0..count).flat_map(|b| (0..b).map(move |a| (a, b))) {
            let meets = match grid.axis_of(a) == grid.axis_of(b) {
                true => grid.point(&[a]).shares_session_with(&grid.point(&[b])),
                false => grid.point(&[a, b]).check(across.promise).is_ok(),
            };
            (grid.meets[a][b], grid.meets[b][a]) = (meets, meets);
        }
        grid
    }

    pub fn values(&self) -> Range<Value> {
        0..self.conditions.len()
    }

    pub fn axis_of(&self, value: Value) -> usize {
        self.axes.partition_point(|axis| axis.end <= value)
    }

    pub fn is_plain(&self, value: Value) -> bool {
        self.axes[self.axis_of(value)].start == value
    }

    pub fn meets(&self, a: Value, b: Value) -> bool {
        self.meets[a][b]
    }

    /// Every pair that makes sense.
    pub fn pairs(&self) -> impl Iterator<Item = Pair> {
        let all = self.values().flat_map(|b| (0..b).map(move |a| (a, b)));
        all.filter(|(a, b)| self.axis_of(*a) != self.axis_of(*b) && self.meets(*a, *b))
    }

    /// The row with these values, and the plain one on every other axis.
    pub fn row(&self, values: &[Value]) -> Row {
        let on = |axis: &Range<Value>| values.iter().copied().find(|value| axis.contains(value));
        self.axes.iter().map(|axis| on(axis).unwrap_or(axis.start)).collect()
    }

    pub fn combination(&self, row: &[Value]) -> Combination {
        row.iter().copied().filter(|value| !self.is_plain(*value)).collect()
    }

    pub fn point(&self, values: &[Value]) -> Point {
        let conditions = values.iter().map(|value| &self.conditions[*value]);
        self.across.point(conditions).expect("loading the clause has tried every value")
    }

    /// The value that a case is about. `plain` has none.
    pub fn value_of_case(&self, name: &str) -> Option<Value> {
        self.conditions.iter().position(|one| name != PLAIN && one.case_name() == name)
    }

    pub fn in_words(&self, combination: &[Value]) -> String {
        let words = combination.iter().map(|value| format!("`{}`", self.conditions[*value]));
        match combination {
            [] => "every axis plain".to_owned(),
            _ => words.collect::<Vec<_>>().join(" and "),
        }
    }
}

pub(super) fn holds(row: &[Value], combination: &[Value]) -> bool {
    combination.iter().all(|value| row.contains(value))
}

pub(super) fn pairs_in(row: &[Value]) -> impl Iterator<Item = Pair> {
    row.iter().enumerate().flat_map(|(index, b)| row[..index].iter().map(move |a| (*a, *b)))
}
