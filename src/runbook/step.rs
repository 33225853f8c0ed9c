//! Takes the steps of an act that are no prompts, and records them.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use serde::{Deserialize, Serialize};

use super::act::{Act, Question, Step};
use super::begin::BEFORE;
use super::folder::{Folder, OWN, STEP, journal};
use super::{RunbookError, guide, refused};
use crate::contract::{Sample, clip};
use crate::sandbox::{failed_to, write_atomically};

/// The names under which a fixture's process holds a FIFO open for as long as it lives.
pub(super) const LIFELINES: [&str; 3] = ["hook", "child", "grandchild"];
/// The answer of a person who saw nothing.
pub(super) const NOTHING: &str = "none";

/// What a step found.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Taken {
    #[default]
    Done,
    Confirmed(bool),
    /// What the person saw, if anything.
    Typed(Option<String>),
    /// `failure` says how the command ended, unless it succeeded.
    Verified {
        failure: Option<String>,
    },
    Sampled(Sample),
    /// The sessions that hooks had seen by then.
    Restarted(BTreeSet<String>),
}

pub(super) fn record_of_step(root: &Path, act: usize, index: usize) -> PathBuf {
    journal(root, act).join(format!("step-{}.json", index + 1))
}

impl Folder {
    /// The current act's number, how many of its steps are recorded, and the next one.
    fn next_step(&self) -> Result<(usize, usize, &Step), RunbookError> {
        let root = self.root();
        let act = self.current_act();
        let act = act.ok_or_else(|| refused(root, "has no current act; run `runbook begin`"))?;
        let taken = self.events(act)?.lines().filter(|line| *line == STEP).count();
        let step = self.staged(act)?.act.recorded_steps().nth(taken);
        Ok((
            act,
            taken,
            step.ok_or_else(|| refused(root, format!("has no step left in act {act}")))?,
        ))
    }

    /// The question that the next step needs an answer to, if it is one.
    pub fn next_question(&self) -> Result<Option<String>, RunbookError> {
        Ok(match self.next_step()?.2 {
            Step::Ask(question) => Some(guide::question_in_words(question)),
            _ => None,
        })
    }

    /// Takes the current act's next step and notes that in its journal. Returns what was done.
    pub fn step(&self, answer: Option<&str>) -> Result<String, RunbookError> {
        let (root, (number, index, step)) = (self.root(), self.next_step()?);
        let act = &self.staged(number)?.act;
        if answer.is_some() && !matches!(step, Step::Ask(_)) {
            let cause = format!("has a step next that {}, and takes no answer", step.summary());
            return Err(refused(root, cause));
        }
        let (taken, news) = match step {
            Step::Run(command) | Step::Setup(command) => {
                if let Some(failure) = self.run_command(step, command, act)? {
                    return Err(refused(
                        root,
                        format!("has not recorded the step: `{command}` {failure}"),
                    ));
                }
                (Taken::Done, format!("ran `{command}`"))
            }
            Step::Verify(command) => {
                let failure = self.run_command(step, command, act)?;
                let news = format!("`{command}` {}", failure.as_deref().unwrap_or("succeeded"));
                (Taken::Verified { failure }, news)
            }
            Step::Restart => {
                (Taken::Restarted(self.sessions_so_far(number)?), "noted the new start".into())
            }
            Step::Do(what) => (Taken::Done, format!("now {what}")),
            Step::Sample(seconds) => {
                let sample = self.sample(number, Duration::from_secs_f64(*seconds))?;
                (Taken::Sampled(sample), "looked for the hook's processes".into())
            }
            Step::Ask(question) => {
                (understood(question, answer.unwrap_or_default())?, "noted your answer".into())
            }
            Step::Prompt(_) => unreachable!("a prompt is no recorded step"),
        };
        if matches!(step, Step::Setup(_) | Step::Do(_)) {
            self.write_inside(&self.missing_seeds(act))?;
            self.note_files(number, BEFORE)?;
        }
        let record = serde_json::to_vec(&taken).expect("a step's record is plain data");
        write_atomically(&record_of_step(root, number, index), &record)?;
        let path = journal(root, number).join("events");
        let events = File::options().append(true).open(&path);
        events.and_then(|mut file| writeln!(file, "{STEP}")).map_err(failed_to("write", &path))?;
        Ok(news)
    }

    /// Runs a command in the project, with the act's variables. Returns how it failed, if it did.
    fn run_command(
        &self,
        step: &Step,
        line: &str,
        act: &Act,
    ) -> Result<Option<String>, RunbookError> {
        let root = self.root();
        let mut command = Command::new("/bin/sh");
        command.args(["-ec", line]).current_dir(root).stdin(Stdio::null()).envs(&act.start.env);
        for name in &act.start.unset {
            command.env_remove(name);
        }
        if let Step::Setup(_) = step {
            // As under `hookproof test`, it has a home of its own, in which git has an author.
            let home = root.join(OWN).join("home");
            fs::create_dir_all(&home).map_err(failed_to("make", &home))?;
            let author = "[user]\nname = hookproof\nemail = test@hookproof.invalid\n";
            write_atomically(&home.join(".gitconfig"), author.as_bytes())?;
            command.env("HOME", home);
        }
        Ok(failure_of(&mut command).map_err(failed_to("start a shell in", root))?)
    }

    /// The sessions in the journals of other acts, and of earlier attempts.
    fn sessions_so_far(&self, current: usize) -> Result<BTreeSet<String>, RunbookError> {
        let mut sessions = BTreeSet::new();
        for (number, staged) in (1..).zip(&self.state.acts) {
            let latest = Some(journal(self.root(), number))
                .filter(|path| number != current && path.exists());
            for folder in self.tries(number).take_while(|path| path.exists()).chain(latest) {
                sessions.extend(self.sessions_in(staged, &folder)?);
            }
        }
        Ok(sessions)
    }

    fn sample(&self, act: usize, patience: Duration) -> Result<Sample, RunbookError> {
        let (events, deadline) = (self.events(act)?, Instant::now() + patience);
        let mut sample = Sample::default();
        for name in LIFELINES.into_iter().filter(|name| has_note(&events, &format!("alive-{name}")))
        {
            let path = journal(self.root(), act).join(format!("alive-{name}"));
            sample.seen.push(name.into());
            if !ends_by(&path, deadline).map_err(failed_to("read", &path))? {
                sample.alive.push(name.into());
            }
        }
        sample.expired = has_note(&self.events(act)?, "outlived");
        Ok(sample)
    }
}

fn has_note(events: &str, word: &str) -> bool {
    events.lines().any(|line| line.starts_with("note ") && line.ends_with(&format!(" {word}")))
}

/// Its output goes to a file, since a process that it leaves running would hold a pipe open.
fn failure_of(command: &mut Command) -> io::Result<Option<String>> {
    let mut log = tempfile::tempfile()?;
    let status = command.stdout(log.try_clone()?).stderr(log.try_clone()?).status()?;
    let mut output = Vec::new();
    log.rewind()?;
    log.take(4096).read_to_end(&mut output)?;
    let output = clip(String::from_utf8_lossy(&output).trim(), 400);
    let said = if output.is_empty() { output } else { format!(": {output}") };
    Ok((!status.success()).then(|| format!("failed ({status}){said}")))
}

/// Waits until no process holds the FIFO open.
fn ends_by(lifeline: &Path, deadline: Instant) -> io::Result<bool> {
    let pipe = File::options().read(true).custom_flags(nix::libc::O_NONBLOCK).open(lifeline)?;
    let has_ended = || match (&pipe).read(&mut [0]) {
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(false),
        read => read.map(|size| size == 0),
    };
    if !has_ended()? {
        let patience = PollTimeout::try_from(deadline.saturating_duration_since(Instant::now()));
        poll(
            &mut [PollFd::new(pipe.as_fd(), PollFlags::POLLIN)],
            patience.unwrap_or(PollTimeout::MAX),
        )?;
    }
    has_ended()
}

fn understood(question: &Question, answer: &str) -> Result<Taken, RunbookError> {
    let is_statement = matches!(
        question,
        Question::Criterion(_) | Question::Premise(_) | Question::PremiseOfFailure(_)
    );
    match (is_statement, answer.trim().to_lowercase().as_str()) {
        (true, "y" | "yes") => Ok(Taken::Confirmed(true)),
        (true, "n" | "no") => Ok(Taken::Confirmed(false)),
        (true, _) => Err(RunbookError::Unanswered("answer `yes` or `no`".into())),
        (false, "") => Err(RunbookError::Unanswered(format!("type what you saw, or `{NOTHING}`"))),
        (false, NOTHING) => Ok(Taken::Typed(None)),
        (false, _) => Ok(Taken::Typed(Some(answer.trim().to_owned()))),
    }
}
