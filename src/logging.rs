//! Carries a worker process's log to its parent, over the worker's stderr.
//!
//! The parent logs each line again as an event of its own. So the line gets the parent's clock
//! and current span, and only the parent writes to the terminal.

use std::{fmt, io};

use serde::{Deserialize, Serialize};
use tracing::level_filters::LevelFilter;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields, MakeWriter};
use tracing_subscriber::registry::LookupSpan;

/// Starts each line of a worker's log. A [`Line`] follows, as JSON.
const MARK: &str = "hookproof-log ";

/// How much is logged.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Verbosity {
    #[default]
    Quiet,
    /// `-v`: each step, which code logs with `debug!`.
    Steps,
    /// `-vv`: all traffic too, which code logs with `trace!`.
    Traffic,
}

impl Verbosity {
    /// This process's, to hand to a worker.
    pub fn current() -> Self {
        match LevelFilter::current() {
            LevelFilter::OFF => Self::Quiet,
            LevelFilter::TRACE => Self::Traffic,
            _ => Self::Steps,
        }
    }

    pub fn filter(self) -> LevelFilter {
        match self {
            Self::Quiet => LevelFilter::OFF,
            Self::Steps => LevelFilter::DEBUG,
            Self::Traffic => LevelFilter::TRACE,
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Line {
    traffic: bool,
    text: String,
}

/// Sends this process's log to its stderr. It starts no thread, so confinement may follow.
pub(crate) fn start(verbosity: Verbosity) {
    if verbosity != Verbosity::Quiet {
        // A worker that serves several jobs keeps the subscriber of the first.
        let _ = tracing::subscriber::set_global_default(subscriber(verbosity, io::stderr));
    }
}

/// Logs a line of a worker's stderr, if it is part of the worker's log. Says whether it was.
pub(crate) fn forward(line: &str) -> bool {
    match line.strip_prefix(MARK).map(serde_json::from_str) {
        Some(Ok(Line { traffic: true, text })) => tracing::trace!("{text}"),
        Some(Ok(Line { traffic: false, text })) => tracing::debug!("{text}"),
        _ => return false,
    }
    true
}

fn subscriber<W>(verbosity: Verbosity, writer: W) -> impl Subscriber + Send + Sync
where
    W: for<'a> MakeWriter<'a> + Send + Sync + 'static,
{
    let builder = tracing_subscriber::fmt().with_max_level(verbosity.filter());
    builder.with_writer(writer).event_format(MarkedLine).finish()
}

/// Writes an event as one line, whatever its text holds.
struct MarkedLine;

impl<S, N> FormatEvent<S, N> for MarkedLine
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        mut writer: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let mut text = String::new();
        context.format_fields(Writer::new(&mut text), event)?;
        let line = Line { traffic: *event.metadata().level() == Level::TRACE, text };
        writeln!(writer, "{MARK}{}", serde_json::to_string(&line).map_err(|_| fmt::Error)?)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// What a worker's stderr holds after `work`.
    fn stderr_of(verbosity: Verbosity, work: impl FnOnce()) -> String {
        let file = tempfile::NamedTempFile::new().unwrap();
        tracing::subscriber::with_default(subscriber(verbosity, file.reopen().unwrap()), work);
        fs::read_to_string(file.path()).unwrap()
    }

    #[test]
    fn a_workers_events_reach_the_parent_whole_and_at_their_level() {
        let worker = stderr_of(Verbosity::Traffic, || {
            tracing::debug!("two\nlines");
            tracing::trace!("traffic");
        });
        let lines: Vec<&str> = worker.split_inclusive('\n').collect();
        assert_eq!(lines.len(), 2, "{worker}");
        for (verbosity, expected) in [(Verbosity::Traffic, &*worker), (Verbosity::Steps, lines[0])]
        {
            let parent = stderr_of(verbosity, || assert!(worker.lines().all(forward)));
            assert_eq!(parent, expected);
        }
    }

    #[test]
    fn an_error_or_a_line_that_was_cut_short_is_left_to_the_caller() {
        assert!(!forward("error: could not make namespaces"));
        assert!(!forward(r#"hookproof-log {"traffic":true,"te"#));
    }
}
