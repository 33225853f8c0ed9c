//! The terminal as the agent meets it: it draws what it is sent, and answers queries.

use std::num::NonZeroU16;

use vt100::{Callbacks, Parser};

use crate::agent::manifest::Signals;

/// Large enough that a case's turns neither scroll out of sight nor break a marker across lines.
pub(super) const ROWS: NonZeroU16 = NonZeroU16::new(100).unwrap();
pub(super) const COLUMNS: NonZeroU16 = NonZeroU16::new(200).unwrap();

/// The most changes of title and status that are kept between two looks.
const CHANGE_LIMIT: usize = 1024;

/// One look at the terminal.
#[derive(Debug, Default)]
pub(super) struct View {
    pub text: String,
    pub signals: Signals,
    /// Each state of the signals since the last look, so that a short one is not missed.
    pub changes: Vec<Signals>,
}

pub(super) struct Screen(Parser<Listener>);

#[derive(Default)]
struct Listener {
    signals: Signals,
    changes: Vec<Signals>,
    answers: String,
}

impl Screen {
    pub fn new() -> Self {
        Self(Parser::new_with_callbacks(ROWS, COLUMNS, 0, Listener::default()))
    }

    /// Draws output, and returns the answers to the queries in it.
    pub fn draw(&mut self, output: &[u8]) -> String {
        self.0.process(output);
        std::mem::take(&mut self.0.callbacks_mut().answers)
    }

    pub fn takes_pastes(&self) -> bool {
        self.0.screen().bracketed_paste()
    }

    pub fn look(&mut self) -> View {
        let rows = self.0.screen().rows(0, COLUMNS.get());
        let text = rows.map(|row| format!("{}\n", row.trim_end())).collect();
        let listener = self.0.callbacks_mut();
        let changes = std::mem::take(&mut listener.changes);
        View { text, signals: listener.signals.clone(), changes }
    }
}

impl View {
    /// The lines that hold words, without frames and padding.
    pub fn lines(&self) -> impl Iterator<Item = String> {
        worded_lines(&self.text)
    }
}

/// The same for a part of the screen.
pub(super) fn worded_lines(text: &str) -> impl Iterator<Item = String> {
    text.lines().map(only_words).filter(|line| !line.is_empty())
}

/// A line's words, with one space between them.
fn only_words(line: &str) -> String {
    line.split(is_gap).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// Whether a character is white space or draws a box.
fn is_gap(c: char) -> bool {
    c.is_whitespace() || ('\u{2500}'..='\u{259f}').contains(&c)
}

impl Listener {
    fn changed(&mut self) {
        if self.changes.len() < CHANGE_LIMIT {
            self.changes.push(self.signals.clone());
        }
    }
}

impl Callbacks for Listener {
    fn set_window_title(&mut self, _: &mut vt100::Screen, title: &[u8]) {
        self.signals.title = String::from_utf8_lossy(title).into_owned();
        self.changed();
    }

    fn unhandled_osc(&mut self, _: &mut vt100::Screen, parameters: &[&[u8]]) {
        let [b"7501", report] = parameters else { return };
        let report = String::from_utf8_lossy(report);
        if report == "?" {
            self.answers.push_str("\x1b]7501;?\x1b\\");
        } else if !report.split(':').any(|field| field.starts_with("id=")) {
            // A report with an id is about one task, not about the program.
            self.signals.status = report.into_owned();
            self.changed();
        }
    }

    fn unhandled_csi(
        &mut self,
        screen: &mut vt100::Screen,
        prefix: Option<u8>,
        _: Option<u8>,
        parameters: &[&[u16]],
        action: char,
    ) {
        match (prefix, parameters, action) {
            // UIs end their queries with this one, and wait for its answer.
            (None, _, 'c') => self.answers.push_str("\x1b[?62;22c"),
            (None, [[6]], 'n') => {
                let (row, column) = screen.cursor_position();
                self.answers.push_str(&format!("\x1b[{};{}R", row + 1, column + 1));
            }
            _ => {}
        }
    }
}
