//! Measures how long the machine keeps the harness itself waiting.

use std::convert::Infallible;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

const BEAT: Duration = Duration::from_millis(100);

/// The last beat, and the longest time between two.
pub(super) struct Lag(Mutex<(Instant, Duration)>);

impl Lag {
    pub fn new() -> Self {
        Self(Mutex::new((Instant::now(), Duration::ZERO)))
    }

    /// The longest stall so far in seconds, one that has only just ended included.
    pub fn longest(&self) -> f64 {
        let (last, longest) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *longest = std::mem::replace(last, Instant::now()).elapsed().max(*longest);
        longest.saturating_sub(BEAT).as_secs_f64()
    }

    /// Keeps measuring. It never returns.
    pub async fn beat(&self) -> Infallible {
        loop {
            tokio::time::sleep(BEAT).await;
            self.longest();
        }
    }
}
