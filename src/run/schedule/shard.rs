//! Deals a run's cases out to several machines.

/// The Ith of N equal parts of a suite.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Shard {
    index: usize,
    count: usize,
}

impl Default for Shard {
    fn default() -> Self {
        Self { index: 1, count: 1 }
    }
}

impl std::str::FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.split_once('/').and_then(|(i, n)| i.parse().ok().zip(n.parse().ok()));
        match numbers {
            Some((index @ 1.., count)) if index <= count => Ok(Self { index, count }),
            _ => Err("write it as I/N with I from 1 to N, such as 2/3"),
        }
    }
}

impl Shard {
    /// Deals in turn, so that the slow areas are shared out.
    pub fn deal<T>(self, all: impl Iterator<Item = T>) -> Vec<T> {
        all.skip(self.index - 1).step_by(self.count).collect()
    }

    pub fn numbers(self) -> (usize, usize) {
        (self.index, self.count)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn shards_hold_every_case_once_and_are_even(cases in 0..300_usize, count in 1..40_usize) {
            let deal = |index| format!("{index}/{count}").parse::<Shard>().unwrap().deal(0..cases);
            let shards: Vec<Vec<usize>> = (1..=count).map(deal).collect();
            prop_assert!(shards.iter().all(|shard| shard.len().abs_diff(shards[0].len()) <= 1));
            let mut all = shards.concat();
            all.sort_unstable();
            prop_assert_eq!(all, Vec::from_iter(0..cases));
        }
    }
}
