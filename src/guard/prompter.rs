//! Sets the scene for each step of a trial, just ahead of its prompt.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;

use super::places::Places;
use super::trial::Step;
use crate::contract::source::{FILE_LIMIT, read_bounded};
use crate::engine::{Description, Engine, EngineError, Launch, Prompt, Session};

/// Drops what was seen of the steps so far.
pub(super) type Forget = Box<dyn Fn() -> io::Result<()> + Send + Sync>;

pub(super) struct Prompter {
    pub places: Places,
    steps: Mutex<VecDeque<Step>>,
    watched: Vec<PathBuf>,
    before: Mutex<BTreeMap<PathBuf, Snapshot>>,
    forget: Forget,
}

/// A file's content, and when it was written.
type Snapshot = (Vec<u8>, std::time::SystemTime);

fn snapshot(file: &Path) -> Option<Snapshot> {
    Some((read_bounded(file, FILE_LIMIT).ok()?, file.metadata().ok()?.modified().ok()?))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Prompter {
    pub fn new(places: Places, steps: &[Step], watched: Vec<PathBuf>, forget: Forget) -> Self {
        let steps = Mutex::new(steps.iter().cloned().collect());
        Self { places, steps, watched, before: Mutex::default(), forget }
    }

    pub fn prepare_step(&self) -> io::Result<()> {
        let Some(step) = lock(&self.steps).pop_front() else { return Ok(()) };
        step.files.iter().try_for_each(|(path, text)| self.places.write(path, text))?;
        let snapshots =
            self.watched.iter().filter_map(|file| Some((file.clone(), snapshot(file)?)));
        *lock(&self.before) = snapshots.collect();
        (self.forget)()
    }

    /// What was written to a watched file during the last step. Text from before does not count.
    pub fn added(&self, file: &Path) -> Option<String> {
        let (now, before) = (snapshot(file)?, lock(&self.before).get(file).cloned());
        let old = before.as_ref().map(|(bytes, _)| bytes.as_slice()).unwrap_or_default();
        let new = now.0.strip_prefix(old).filter(|rest| !rest.is_empty()).unwrap_or(&now.0);
        (before.as_ref() != Some(&now)).then(|| String::from_utf8_lossy(new).into_owned())
    }
}

/// An engine whose prompts are each prepared for.
pub(super) struct Prompted {
    pub engine: Arc<dyn Engine>,
    pub prompter: Arc<Prompter>,
}

struct PromptedSession {
    session: Box<dyn Session>,
    prompter: Arc<Prompter>,
    begun: bool,
}

#[async_trait]
impl Engine for Prompted {
    fn describe(&self) -> Description {
        self.engine.describe()
    }

    async fn start(&self, launch: Launch) -> Result<Box<dyn Session>, EngineError> {
        let session = self.engine.start(launch).await?;
        Ok(Box::new(PromptedSession { session, prompter: self.prompter.clone(), begun: false }))
    }
}

#[async_trait]
impl Session for PromptedSession {
    async fn prompt(&mut self, prompt: Prompt) -> Result<(), EngineError> {
        if std::mem::replace(&mut self.begun, true) {
            self.prompter.prepare_step()?;
        }
        self.session.prompt(prompt).await
    }

    async fn stop(self: Box<Self>) -> Result<(), EngineError> {
        self.session.stop().await
    }
}
