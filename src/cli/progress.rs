//! Progress on stderr, while cases are played.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::contract::{CaseResult, Run, Verdict};
use crate::report::text;

/// A bar on a terminal. Elsewhere, such as in a CI log, a line every so often.
pub(crate) struct Progress {
    bar: ProgressBar,
    finished: AtomicUsize,
    failed: AtomicUsize,
    lines: AtomicUsize,
    counts_failures: bool,
}

/// Long enough that a quick run logs nothing, short enough that a slow one looks alive.
const LOG_EVERY_SECONDS: u64 = 15;

impl Progress {
    /// Starts counting towards `total` cases, over all runs.
    pub fn new(total: usize) -> Self {
        let bar = super::verbose::keep_above(ProgressBar::new(total as u64));
        if let Ok(style) =
            ProgressStyle::with_template("{elapsed:>4} [{bar:24}] {pos}/{len} {wide_msg}")
        {
            bar.set_style(style.progress_chars("=> "));
        }
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(500));
        }
        Self { bar, finished: 0.into(), failed: 0.into(), lines: 0.into(), counts_failures: true }
    }

    /// For plays whose verdicts mean nothing to the user.
    pub fn without_verdicts(total: usize) -> Self {
        let mut progress = Self::new(total);
        progress.counts_failures = false;
        progress
    }

    pub fn case_finished(&self, run: &Run, result: &CaseResult) {
        if let Some((_, kept)) = result.details.iter().find(|(label, _)| label == "kept") {
            self.note(&format!("kept {} in {kept}", result.name()));
        }
        let finished = self.finished.fetch_add(1, Ordering::Relaxed) + 1;
        let bad = usize::from(
            self.counts_failures && matches!(result.verdict, Verdict::Fail | Verdict::Error),
        );
        let tally = match self.failed.fetch_add(bad, Ordering::Relaxed) + bad {
            0 => String::new(),
            failed => format!("({failed} with fail or error) "),
        };
        let message = text::line(&format!("{tally}{} {}", run.engine, result.name()));
        let due = (self.bar.elapsed().as_secs() / LOG_EVERY_SECONDS) as usize;
        if self.bar.is_hidden() && self.lines.fetch_max(due, Ordering::Relaxed) < due {
            let total = self.bar.length().unwrap_or_default();
            super::eprint(&text::for_log(&format!("{finished}/{total} {message}\n")));
        }
        self.bar.set_message(message);
        self.bar.inc(1);
    }

    /// Prints a line above the bar.
    fn note(&self, message: &str) {
        self.bar.suspend(|| super::eprint(&text::for_log(&format!("{message}\n"))));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
