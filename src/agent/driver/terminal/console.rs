//! The user at the keyboard: reads the screen, answers what it asks, and types.

use std::collections::BTreeSet;
use std::process::ExitStatus;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};

use super::pty::Pty;
use super::screen::{View, worded_lines};
use crate::agent::driver::traffic::Traffic;
use crate::agent::manifest::{Dialog, Notices, Ui, UiState};
use crate::engine::{Confirmation, EngineError, Exit, Launch, Trust, Unreadable};

/// Typed and erased again. Once it shows, the UI has drawn all that came before it.
const MARK: char = '§';
const BACKSPACE: &str = "\x7f";

/// UIs drop keys that come just as a dialog opens, so one that stays is answered again.
const FIRST_PRESS: Duration = Duration::from_millis(400);
const NEXT_PRESS: Duration = Duration::from_secs(5);

/// The most lines that are passed on as notices.
const NOTICE_COUNT: usize = 1000;

/// A case plants a title that starts so in a hook's text. Only a raw escape sequence can set it.
const PLANTED_TITLE: &str = "title-";

/// Dropping it leaves the last screen in the report.
pub(super) struct Console {
    pub pty: Pty,
    pub ui: Ui,
    pub traffic: watch::Sender<Traffic>,
    /// The UI has been busy since this was last reset.
    pub was_busy: bool,
    /// The user has refused a call since this was last reset.
    pub refused: bool,
    pub exit: Option<ExitStatus>,
    /// How long the UI may show nothing that the driver can act on.
    pub timeout: Duration,
    view: View,
    answer: Option<Answer>,
    launch: Launch,
    notices: Notices,
    shown: BTreeSet<String>,
    traffic_changes: watch::Receiver<Traffic>,
}

/// The answer to the question or dialog that is on the screen.
struct Answer {
    to: UiState,
    subject: String,
    /// Absent for a request for approval.
    dialog: Option<Dialog>,
    /// Absent until the screen has settled and the user has decided.
    keys: Option<String>,
    due: Instant,
    pressed: bool,
}

impl Console {
    pub fn new(
        pty: Pty,
        ui: Ui,
        notices: Notices,
        launch: Launch,
        traffic: watch::Sender<Traffic>,
        timeout: Duration,
    ) -> Self {
        Self {
            pty,
            ui,
            traffic_changes: traffic.subscribe(),
            traffic,
            was_busy: false,
            refused: false,
            exit: None,
            timeout,
            view: View::default(),
            answer: None,
            launch,
            notices,
            shown: BTreeSet::new(),
        }
    }

    fn shows(&self, state: &UiState) -> Option<&str> {
        state.find(&self.view.signals, &self.view.text)
    }

    pub fn is_busy(&self) -> bool {
        self.shows(&self.ui.busy).is_some()
    }

    pub fn is_idle(&self) -> bool {
        let in_dialog = self.ui.dialogs.iter().any(|dialog| self.shows(&dialog.shows).is_some());
        self.shows(&self.ui.idle).is_some() && !self.is_busy() && !in_dialog
    }

    pub fn has_started(&self) -> bool {
        self.is_idle() && self.ui.started.iter().all(|state| self.shows(state).is_some())
    }

    /// Waits for the screen or the traffic to change, at most until `deadline`. Safe to cancel.
    pub async fn change(&mut self, deadline: Instant) -> Result<(), EngineError> {
        let deadline = self.answer.as_ref().map_or(deadline, |answer| answer.due.min(deadline));
        tokio::select! {
            exit = self.pty.changed() => self.exit = exit?,
            _ = self.traffic_changes.changed() => {}
            () = sleep_until(deadline) => {}
        }
        Ok(())
    }

    /// Reads the screen, and answers a question or a dialog on it.
    pub async fn read_and_answer(&mut self) -> Result<(), EngineError> {
        self.view = self.pty.look();
        self.report_planted_titles();
        if let Some(status) = self.exit {
            self.take_notices();
            return Err(Exit { what: "exited", status }.into());
        }
        let View { text, changes, .. } = &self.view;
        let flashed = changes.iter().any(|signals| self.ui.busy.find(signals, text).is_some());
        self.was_busy |= flashed || self.is_busy();
        // A screen that is half drawn must not make one question look like two.
        self.answer.take_if(|answer| !changes.iter().all(|signals| answer.to.allows(signals)));
        if let Some(answer) = self.new_answer() {
            self.answer = Some(answer);
        } else if let Some(answer) = self.answer.take_if(|answer| answer.due <= Instant::now()) {
            self.answer = self.advance(answer).await;
        }
        Ok(())
    }

    /// The screen acts on a control sequence and shows nothing of it, so it is passed on as written.
    fn report_planted_titles(&mut self) {
        let titles = self.view.changes.iter().map(|signals| &signals.title);
        for title in titles.filter(|title| title.starts_with(PLANTED_TITLE)) {
            let sequence = format!("\x1b]0;{title}");
            if self.shown.len() < NOTICE_COUNT && self.shown.insert(sequence.clone()) {
                self.launch.user.notice(&sequence);
            }
        }
    }

    fn new_answer(&self) -> Option<Answer> {
        let dialogs = self.ui.dialogs.iter().map(|dialog| (&dialog.shows, Some(dialog)));
        let question = self.ui.question.iter().map(|question| (&question.shows, None));
        let (to, subject, dialog) = dialogs
            .chain(question)
            .find_map(|(state, dialog)| Some((state, self.shows(state)?, dialog)))?;
        self.answer.as_ref().is_none_or(|answer| answer.subject != subject).then(|| Answer {
            to: to.clone(),
            subject: subject.to_owned(),
            dialog: dialog.cloned(),
            keys: None,
            due: Instant::now() + FIRST_PRESS,
            pressed: false,
        })
    }

    /// Takes an answer's next step: to decide, to press the keys, or to be done.
    async fn advance(&mut self, mut answer: Answer) -> Option<Answer> {
        let stays = self.shows(&answer.to) == Some(&answer.subject);
        let wait = match &answer.keys {
            _ if !stays && answer.pressed => return None,
            _ if !stays => FIRST_PRESS,
            Some(keys) => {
                tracing::debug!("answering the screen: {}", answer.subject);
                self.pty.press(keys);
                answer.pressed = true;
                NEXT_PRESS
            }
            // The user may take a while, so the screen is read again before the keys are pressed.
            None => {
                answer.keys = self.decide(&answer).await;
                Duration::ZERO
            }
        };
        Some(Answer { due: Instant::now() + wait, ..answer })
    }

    async fn decide(&mut self, answer: &Answer) -> Option<String> {
        Some(match answer.dialog.clone() {
            // To be asked for trust and grant it is part of the set-up, and tells of no fault.
            Some(dialog) if dialog.untrusted.is_some() && self.launch.trust == Trust::Grant => {
                dialog.keys
            }
            Some(dialog) => {
                self.take_notices();
                dialog.untrusted.unwrap_or(dialog.keys)
            }
            None => {
                let question = self.ui.question.clone()?;
                let text = Vec::from_iter(worded_lines(&answer.subject)).join("\n");
                let approved = self.launch.user.confirm(&text).await == Confirmation::Approved;
                self.refused |= !approved;
                if approved { question.approve } else { question.refuse }
            }
        })
    }

    /// Reads and answers the UI until `holds`.
    pub async fn until(
        &mut self,
        what: &str,
        holds: impl Fn(&Self) -> bool,
    ) -> Result<(), EngineError> {
        tracing::debug!("waiting for the terminal to show {what}");
        let deadline = Instant::now() + self.timeout;
        loop {
            self.read_and_answer().await?;
            if holds(self) {
                return Ok(());
            }
            if Instant::now() >= deadline {
                return Err(self.unreadable(what));
            }
            self.change(deadline).await?;
        }
    }

    pub fn unreadable(&self, what: &str) -> EngineError {
        let seconds = self.timeout.as_secs();
        Unreadable(format!("the terminal did not show {what} within {seconds} s")).into()
    }

    /// How often the screen shows [`MARK`].
    fn marks(&self) -> usize {
        self.view.text.matches(MARK).count()
    }

    /// Enters text, and waits until the UI has taken all of it. A UI may look idle and still drop
    /// a paste. With the keys that `clear` its input, the text can be pasted again undoubled.
    async fn enter(&mut self, text: &str, clear: Option<&str>) -> Result<(), EngineError> {
        let before = self.marks() + text.matches(MARK).count();
        let deadline = Instant::now() + self.timeout;
        let mut due = Instant::now();
        while self.marks() <= before {
            if Instant::now() >= deadline {
                return Err(self.unreadable("the typed text"));
            } else if Instant::now() >= due {
                self.pty.press(clear.unwrap_or_default());
                self.pty.paste(&format!("{text}{MARK}"));
                due = if clear.is_some() { Instant::now() + NEXT_PRESS } else { deadline };
            }
            self.change(due).await?;
            self.read_and_answer().await?;
        }
        self.pty.press(BACKSPACE);
        self.until("the effect of Backspace", |console| console.marks() <= before).await
    }

    /// Lets the UI draw all that it has to show, and reads it.
    pub async fn catch_up(&mut self) -> Result<(), EngineError> {
        self.enter("", None).await?;
        self.take_notices();
        Ok(())
    }

    /// Types a prompt or a command into the idle UI, and presses Enter.
    pub async fn submit(&mut self, text: &str) -> Result<(), EngineError> {
        self.until("that it is idle", Self::is_idle).await?;
        self.traffic.send_modify(|traffic| traffic.expect_echo(text));
        self.enter(text, self.ui.clear.clone().as_deref()).await?;
        // Counted from the echo, so load can only lengthen the gap that the UI measures.
        sleep(Duration::from_millis(self.ui.enter_gap_ms.into())).await;
        self.until("that it is idle", Self::is_idle).await?;
        (self.was_busy, self.refused) = (false, false);
        // A UI that lags behind a paste may still drop Enter. On an empty input it does nothing.
        let deadline = Instant::now() + self.timeout;
        let mut due = Instant::now();
        while !self.was_busy && self.is_idle() {
            if Instant::now() >= deadline {
                return Err(self.unreadable("the effect of Enter"));
            } else if Instant::now() >= due {
                self.pty.press("\r");
                due = Instant::now() + NEXT_PRESS;
            }
            self.change(due).await?;
            self.read_and_answer().await?;
        }
        Ok(())
    }

    /// Shows the user each line of the screen that they have not seen yet.
    pub fn take_notices(&mut self) {
        for line in self.view.lines().filter(|line| !self.notices.ignores(line)) {
            let line = self.traffic.borrow().without_echoes(&line);
            if self.shown.len() < NOTICE_COUNT && self.shown.insert(line.clone()) {
                self.launch.user.notice(&line);
            }
        }
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        let view = self.pty.look();
        let lines = view.lines().collect::<Vec<_>>().join("\n");
        let (title, status) = (view.signals.title.trim(), &view.signals.status);
        let text = format!("{lines}\n(the last screen; title `{title}`, status `{status}`)\n");
        self.launch.stderr.push(text.as_bytes());
    }
}
