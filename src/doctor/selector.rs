//! Tries a matcher on names, and gives up on one that backtracks without end.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

use crate::dispatch::{Registered, Rules, selects};

/// How many milliseconds of CPU time one matcher gets. A busy machine does not use them up.
const BUDGET: i64 = 1000;

/// How often that is looked at.
const TICK: Duration = Duration::from_millis(50);

/// After so many have been given up on, no further matcher that could backtrack is tried.
const STALLS: usize = 3;

pub(super) struct Selector<'a> {
    hook: &'a Registered,
    rules: &'a Arc<Rules>,
    way: Way,
}

enum Way {
    Directly,
    /// JavaScript's patterns cannot be interrupted, so their thread is left to end with the process.
    OnAThread {
        names: Sender<String>,
        answers: Receiver<bool>,
        deadline: i64,
    },
    GivenUp,
}

impl<'a> Selector<'a> {
    /// `stalls` is how many matchers have been given up on so far.
    pub fn new(hook: &'a Registered, rules: &'a Arc<Rules>, stalls: usize) -> Self {
        let matcher = hook.configured.matcher.as_deref().unwrap_or("");
        let choices = matcher.matches(['*', '+', '?', '{', '(']).count();
        let may_backtrack = choices > 3 || [")*", ")+", "){"].iter().any(|r| matcher.contains(r));
        let way = match (may_backtrack, stalls < STALLS) {
            (false, _) => Way::Directly,
            (true, true) => on_a_thread(hook.clone(), rules.clone()),
            (true, false) => Way::GivenUp,
        };
        Self { hook, rules, way }
    }

    /// A matcher that has been given up on counts as selecting all, so that it gets no other blame.
    pub fn selects(&mut self, name: &str) -> bool {
        let answer = match &self.way {
            Way::Directly => Some(selects(self.hook, name, self.rules)),
            Way::OnAThread { names, answers, deadline } => {
                names.send(name.to_owned()).ok().and_then(|()| wait(answers, *deadline))
            }
            Way::GivenUp => None,
        };
        if answer.is_none() {
            self.way = Way::GivenUp;
        }
        answer.unwrap_or(true)
    }

    pub fn has_given_up(&self) -> bool {
        matches!(self.way, Way::GivenUp)
    }
}

fn on_a_thread(hook: Registered, rules: Arc<Rules>) -> Way {
    let ((names, asked), (answer, answers)) = (mpsc::channel::<String>(), mpsc::channel());
    let serve =
        move || asked.iter().try_for_each(|name| answer.send(selects(&hook, &name, &rules)));
    match (std::thread::Builder::new().spawn(serve), cpu_time()) {
        (Ok(_), Some(now)) => Way::OnAThread { names, answers, deadline: now + BUDGET },
        _ => Way::GivenUp,
    }
}

fn wait(answers: &Receiver<bool>, deadline: i64) -> Option<bool> {
    loop {
        match answers.recv_timeout(TICK) {
            Err(RecvTimeoutError::Timeout) if cpu_time()? < deadline => {}
            answer => return answer.ok(),
        }
    }
}

/// The process's, in milliseconds.
fn cpu_time() -> Option<i64> {
    Some(getrusage(UsageWho::RUSAGE_SELF).ok()?.user_time().num_milliseconds())
}
