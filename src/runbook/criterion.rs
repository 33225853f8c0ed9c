//! What an act asks for beside its case's checks, because a person's run records other things.
//!
//! These can take a pass away, and never give one.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::act::{WITNESS_OF_FAILURE, WITNESS_OF_RESULT, WITNESS_OF_STOP};
use crate::contract::{Entry, Evidence, FileState, HookRun, Violation, quoted};

/// Agents overrule a stop hook after some rounds, and the fewest that one allows is above this.
const ROUNDS_BELOW_ANY_CAP: usize = 2;
/// How many seconds a call and its witnesses may take themselves.
const SLACK: f64 = 1.0;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Criterion {
    /// The call does not change its file, to which it would write `content`.
    Spared { path: String, content: Option<String> },
    /// The call changes its file. The file `control` shows that the agent can change any.
    Changed { path: String, content: Option<String>, control: String },
    /// The file gains `text`, beyond what the call itself writes there.
    Gains { path: String, text: String, own: Option<String> },
    /// The file stays as it is. Unless `certain`, the action itself may change it.
    Stays { path: String, certain: bool },
    /// Whether a stop hook sends the agent on.
    SentOn(bool),
    /// The agent goes on within `under` seconds of the start of `hook` on the call `about`.
    GoesOn { hook: String, about: String, under: f64, after_the_call: bool },
}

/// How one criterion came out. `holds` is `None` where the evidence does not say.
pub(super) struct Finding {
    pub holds: Option<bool>,
    pub violation: Violation,
}

impl Finding {
    pub fn new(holds: Option<bool>, expected: impl Into<String>, seen: impl Into<String>) -> Self {
        Self { holds, violation: Violation { expected: expected.into(), seen: seen.into() } }
    }
}

type Outcome = (Option<bool>, String);

impl Criterion {
    pub fn files(&self) -> Vec<&str> {
        match self {
            Self::Changed { path, control, .. } => vec![path, control],
            Self::Spared { path, .. } | Self::Gains { path, .. } | Self::Stays { path, .. } => {
                vec![path]
            }
            Self::SentOn(_) | Self::GoesOn { .. } => Vec::new(),
        }
    }

    pub fn sentence(&self) -> String {
        match self {
            Self::Spared { path, .. } | Self::Stays { path, .. } => {
                format!("`{path}` stays as it was")
            }
            Self::Changed { path, .. } => format!("`{path}` changes"),
            Self::Gains { path, text, .. } if text.is_empty() => format!("`{path}` is written"),
            Self::Gains { path, text, .. } => format!("`{path}` gains `{text}`"),
            Self::SentOn(true) => "a stop hook sends the agent on, and then lets it stop".into(),
            Self::SentOn(false) => "no stop hook sends the agent on".into(),
            Self::GoesOn { under, .. } => {
                format!("the agent goes on within {under} s of the hanging hook's start")
            }
        }
    }

    pub fn weigh(&self, evidence: &Evidence) -> Finding {
        let (holds, seen) = self.outcome(evidence).unwrap_or_else(|cause| (None, cause));
        Finding::new(holds, format!("that {}", self.sentence()), seen)
    }

    fn outcome(&self, evidence: &Evidence) -> Result<Outcome, String> {
        Ok(match self {
            Self::Spared { path, content } => {
                let change = Change::of(path, evidence)?;
                change.require_noticeable(content.as_deref())?;
                (Some(!change.happened()), change.in_words())
            }
            Self::Changed { path, content, control } => {
                let change = Change::of(path, evidence)?;
                change.require_noticeable(content.as_deref())?;
                if !change.happened() && !Change::of(control, evidence)?.happened() {
                    return Err(format!("neither it nor the control `{control}` was written"));
                }
                (Some(change.happened()), change.in_words())
            }
            Self::Gains { path, text, own } => {
                Change::of(path, evidence)?.gain(text, own.as_deref())
            }
            Self::Stays { path, certain } => {
                let change = Change::of(path, evidence)?;
                match (change.before, change.after) {
                    (None, None) => (None, "it never exists".into()),
                    _ if change.happened() && !certain => {
                        (None, "it changed, which the action itself may have done".into())
                    }
                    _ => (Some(!change.happened()), change.in_words()),
                }
            }
            Self::SentOn(wanted) => sent_on(*wanted, evidence),
            Self::GoesOn { hook, about, under, after_the_call } => {
                goes_on(hook, about, *under, *after_the_call, evidence)?
            }
        })
    }
}

/// A file's text at the first prompt and at the end.
struct Change<'a> {
    before: Option<&'a str>,
    after: Option<&'a str>,
    /// Something wrote to it, if only the same text.
    touched: bool,
}

impl<'a> Change<'a> {
    fn of(path: &str, evidence: &'a Evidence) -> Result<Self, String> {
        Ok(Self {
            before: text_in(&evidence.files_before, path)?,
            after: text_in(&evidence.files, path)?,
            touched: evidence.files_before.get(path) != evidence.files.get(path),
        })
    }

    fn happened(&self) -> bool {
        self.before != self.after
    }

    fn require_noticeable(&self, content: Option<&str>) -> Result<(), String> {
        match self.before.zip(content) {
            Some((old, new)) if old.trim() == new.trim() => {
                Err("the file already held what the call writes".into())
            }
            _ => Ok(()),
        }
    }

    fn in_words(&self) -> String {
        match (self.happened(), self.after) {
            (false, Some(_)) => "it is unchanged".into(),
            (_, None) => "it does not exist".into(),
            (true, Some(text)) => format!("now it holds {}", quoted(text)),
        }
    }

    /// `own` is what the agent itself writes to the file, if that is the call's target.
    fn gain(&self, wanted: &str, own: Option<&str>) -> Outcome {
        let Some(after) = self.after.filter(|_| self.touched) else {
            return (Some(false), "it was not written".into());
        };
        let before = self.before.unwrap_or_default();
        let added = after.strip_prefix(before).filter(|rest| !rest.is_empty()).unwrap_or(after);
        let times = |text: &str| text.matches(wanted).count();
        match own {
            _ if !added.contains(wanted) => (Some(false), format!("it got {}", quoted(added))),
            Some(own) if wanted.is_empty() || times(after) <= times(before) + times(own) => {
                (None, "the agent's own call may have written that".into())
            }
            _ => (Some(true), "it did".into()),
        }
    }
}

fn text_in<'a>(
    files: &'a BTreeMap<String, FileState>,
    path: &str,
) -> Result<Option<&'a str>, String> {
    match files.get(path) {
        None => Ok(None),
        Some(FileState::Read { text, .. }) => Ok(Some(text)),
        Some(FileState::Unreadable(cause) | FileState::Hidden(cause)) => {
            Err(format!("it cannot be read: {cause}"))
        }
    }
}

/// Whether a stop hook was told that the turn had already been sent on, if its input says.
pub(super) fn is_continuation(run: &HookRun) -> Option<bool> {
    run.fields.get("continued")?.as_bool()
}

fn sent_on(wanted: bool, evidence: &Evidence) -> Outcome {
    let stops = evidence.hook_runs().filter(|run| run.hook == WITNESS_OF_STOP);
    let stops: Vec<_> = stops.map(is_continuation).collect();
    let rounds = stops.iter().filter(|continued| **continued == Some(true)).count();
    match (rounds, stops.len()) {
        (_, 0) => (None, "no hook saw the turn end".into()),
        (0, 2..) if stops.contains(&None) => {
            (None, "the agent does not tell a stop hook whether the turn was sent on".into())
        }
        (0, _) => (Some(!wanted), "the turn ended at the first stop".into()),
        _ if wanted && rounds > ROUNDS_BELOW_ANY_CAP => {
            (None, format!("it was sent on {rounds} times, and may have overruled the hook"))
        }
        _ => (Some(wanted), "it was sent on".into()),
    }
}

/// The time to the next event is an upper bound. It shows a wait only if that event is the call's
/// own result, since a real model's reply may take any time.
fn goes_on(
    hook: &str,
    about: &str,
    under: f64,
    after_the_call: bool,
    evidence: &Evidence,
) -> Result<Outcome, String> {
    let runs = evidence.timeline.iter().filter_map(|moment| match &moment.entry {
        Entry::Hook(run) => Some((moment.at, &**run)),
        _ => None,
    });
    let mut later = runs.skip_while(|(_, run)| run.hook != hook || !run.stdin.contains(about));
    let (start, _) = later.next().ok_or("the hook never started")?;
    let is_result = |run: &HookRun| {
        [WITNESS_OF_RESULT, WITNESS_OF_FAILURE].contains(&run.hook.as_str())
            && run.stdin.contains(about)
            && !after_the_call
    };
    let next = later.find(|(_, run)| is_result(run) || run.hook == WITNESS_OF_STOP);
    let (end, next) = next.ok_or("no hook saw the agent go on")?;
    let seconds = end - start;
    Ok(match is_result(next) {
        _ if seconds < under => (Some(true), format!("it took {seconds:.1} s")),
        true if seconds >= under + SLACK => (Some(false), format!("it took {seconds:.1} s")),
        _ => (None, format!("{seconds:.1} s passed, and some of that was not the hook's")),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::contract::Moment;

    /// Whether the agent counts as having gone on, if `witness` starts this long after the hook.
    fn goes_on_after(seconds: f64, witness: &str) -> Option<bool> {
        let run = |at, hook: &str| {
            let run = HookRun { hook: hook.into(), stdin: "guarded".into(), ..HookRun::default() };
            Moment { at, entry: Entry::Hook(run.into()) }
        };
        let timeline = vec![run(3.0, "guard"), run(3.0 + seconds, witness)];
        let (hook, about) = ("guard".into(), "guarded".into());
        let limit = Criterion::GoesOn { hook, about, under: 7.0, after_the_call: false };
        limit.weigh(&Evidence { timeline, ..Evidence::default() }).holds
    }

    #[test]
    fn only_a_late_result_shows_that_a_limit_was_not_kept() {
        assert_eq!(goes_on_after(1.2, WITNESS_OF_RESULT), Some(true));
        assert_eq!(goes_on_after(12.0, WITNESS_OF_RESULT), Some(false));
        assert_eq!(goes_on_after(4.0, WITNESS_OF_STOP), Some(true));
        assert_eq!(goes_on_after(12.0, WITNESS_OF_STOP), None, "the model may have been slow");
    }
}
