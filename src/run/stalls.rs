//! Notes when the machine keeps the harness itself waiting, since no time taken then is true.

use std::convert::Infallible;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

const BEAT: Duration = Duration::from_millis(100);
/// A beat that is late by fewer seconds is ordinary scheduling.
const SHORTEST_STALL: f64 = 0.1;

pub(super) struct Stalls {
    began: Instant,
    /// What the timeline's clock showed at `began`.
    offset: f64,
    /// The time of the last beat, and the stalls so far.
    state: Mutex<(f64, Vec<(f64, f64)>)>,
}

impl Stalls {
    /// Starts at the time `now` of the timeline.
    pub fn new(now: f64) -> Self {
        Self { began: Instant::now(), offset: now, state: Mutex::new((now, Vec::new())) }
    }

    /// Keeps measuring. It never returns.
    pub async fn watch(&self) -> Infallible {
        loop {
            tokio::time::sleep(BEAT).await;
            self.beat();
        }
    }

    /// Every stall, one that has only just ended included.
    pub fn finish(self) -> Vec<(f64, f64)> {
        self.beat();
        self.state.into_inner().unwrap_or_else(PoisonError::into_inner).1
    }

    fn beat(&self) {
        let (last, stalls) = &mut *self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let now = self.offset + self.began.elapsed().as_secs_f64();
        let due = std::mem::replace(last, now) + BEAT.as_secs_f64();
        if now - due > SHORTEST_STALL {
            stalls.push((due, now));
        }
    }
}
