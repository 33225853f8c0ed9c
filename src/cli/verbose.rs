//! `-v` and `-vv`: the log on stderr.

use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};

use indicatif::{ProgressBar, WeakProgressBar};
use tracing_subscriber::fmt::time::uptime;

use crate::logging::Verbosity;
use crate::report::text;

/// The bar on the terminal, which has to make way for each line.
static BAR: Mutex<Option<WeakProgressBar>> = Mutex::new(None);

/// Starts the log, for `-v` given this many times.
pub(super) fn start(count: u8) {
    let verbosity = match count {
        0 => return,
        1 => Verbosity::Steps,
        _ => Verbosity::Traffic,
    };
    let builder = tracing_subscriber::fmt().with_max_level(verbosity.filter());
    builder.with_target(false).with_timer(uptime()).with_writer(LogLine::default).init();
}

/// Keeps the log above this bar for as long as it lives.
pub(super) fn keep_above(bar: ProgressBar) -> ProgressBar {
    *BAR.lock().unwrap_or_else(PoisonError::into_inner) = Some(bar.downgrade());
    bar
}

/// Collects one event, and prints it when dropped.
#[derive(Default)]
struct LogLine(Vec<u8>);

impl Write for LogLine {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for LogLine {
    fn drop(&mut self) {
        // Agents and hooks wrote most of this text, so it must not act on a terminal or in CI.
        let line = text::defuse(&text::line(&String::from_utf8_lossy(&self.0))) + "\n";
        let bar = BAR.lock().unwrap_or_else(PoisonError::into_inner).clone();
        match bar.and_then(|bar| bar.upgrade()) {
            Some(bar) => bar.suspend(|| super::eprint(&line)),
            None => super::eprint(&line),
        }
    }
}
