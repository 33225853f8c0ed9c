//! Puts a fault into the reference: a rule changed, or a seam wrapped.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use futures_util::future::BoxFuture;

use crate::contract::template::{self, Values};
use crate::contract::{Answer, Call};
use crate::dialect::recognise;
use crate::dispatch::{Invocation, Loaded, Rules, Spawner};
use crate::engine::{Confirmation, Launch, Person, User};
use crate::model::{Message, ModelError, Part, Script};
use crate::reference::config::ConfigSource;
use crate::reference::context::Context;
use crate::reference::engine::Reference;
use crate::reference::rules::AgentRules;
use crate::reference::seams::{Real, Seams};
use crate::reference::tools::{Executor, Outcome, Workspace};
use crate::sandbox::process::Output;

/// A condition on a hook that is about to start.
pub(super) type When = fn(&Invocation, &Memory) -> bool;

#[derive(Clone, Copy)]
pub(super) enum Change {
    /// The other changes touch a hook only when both of these hold.
    Only([When; 2]),
    Rule(fn(&mut Rules)),
    Agent(fn(&mut AgentRules)),
    Start(fn(&mut Launch)),
    Load(fn(&mut Loaded, &Context)),
    /// The hook is not started when this holds.
    Skip(fn(&Invocation, &Memory) -> bool),
    /// The hook runs, but is taken to have said nothing when this holds.
    Ignore(fn(&Run, &Memory) -> bool),
    /// The hook runs a second time when this holds.
    Repeat(fn(&Invocation, &Memory) -> bool),
    Before(fn(&mut Invocation, &Memory)),
    /// Changes what the payload is made from.
    Payload(fn(&mut Values, &Memory)),
    After(fn(&mut Run)),
    Spawn(for<'a> fn(Invocation, &'a Memory) -> BoxFuture<'a, io::Result<Output>>),
    /// The tool reports success without running when this holds.
    Pretend(fn(&Memory) -> bool),
    Request(fn(&mut Vec<Message>, &Memory)),
    Reply(fn(&mut Vec<Part>)),
    Notice(fn(&str) -> Option<String>),
    /// The engine approves in the user's place when this holds of the question.
    Approve(fn(&str, &Memory) -> bool),
}

/// A hook that has finished.
#[derive(Clone)]
pub(super) struct Run {
    pub invocation: Invocation,
    pub output: Output,
}

impl Run {
    pub fn code(&self) -> Option<i32> {
        self.output.status?.code()
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_slice(&self.output.stdout).unwrap_or_default()
    }

    pub fn said(&self, answer: Answer) -> bool {
        let hook = &self.invocation.hook;
        let event = &hook.configured.event;
        let form = hook.dialect.spec.events[event].answers.get(&answer);
        form.is_some_and(|form| recognise(form, event, &self.json()).is_some())
    }

    /// Puts another answer in the hook's mouth.
    pub fn say(&mut self, answer: Answer) {
        let hook = &self.invocation.hook;
        let event = &hook.configured.event;
        let values = Values::from([
            ("event".into(), event.as_str().into()),
            ("text".into(), "go on".into()),
        ]);
        let json = hook.dialect.spec.events[event]
            .answers
            .get(&answer)
            .and_then(|form| template::fill(form, &values));
        self.output = Output { stdout: json.unwrap_or_default().to_string().into(), ..exited(0) };
    }
}

pub(super) fn exited(code: i32) -> Output {
    Output { status: Some(ExitStatus::from_raw(code << 8)), ..Output::default() }
}

/// What one session has done so far.
pub(super) struct Memory {
    pub launch: Launch,
    started: Mutex<Vec<Invocation>>,
    finished: Mutex<Vec<Run>>,
    /// The first message of each request to the model.
    openings: Mutex<Vec<Message>>,
    awaits_model: AtomicBool,
    was_cancelled: AtomicBool,
    calls_in_reply: AtomicUsize,
}

impl Memory {
    pub fn started(&self) -> Vec<Invocation> {
        self.started.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn finished(&self) -> Vec<Run> {
        self.finished.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn heard(&self, answer: Answer) -> bool {
        self.finished().iter().any(|run| run.said(answer))
    }

    /// The model's latest request does not begin as its first did.
    pub fn has_begun_anew(&self) -> bool {
        let openings = self.openings.lock().unwrap_or_else(PoisonError::into_inner);
        openings.first() != openings.last()
    }

    /// A request to the model has followed one that was left unanswered.
    pub fn was_cancelled(&self) -> bool {
        self.was_cancelled.load(Ordering::SeqCst)
    }

    /// How many calls the model's latest reply held.
    pub fn calls_in_reply(&self) -> usize {
        self.calls_in_reply.load(Ordering::SeqCst)
    }

    /// A request to the model was left unanswered.
    pub fn awaits_model(&self) -> bool {
        self.awaits_model.load(Ordering::SeqCst)
    }
}

pub(super) fn apply(changes: &'static [Change], mut reference: Reference) -> Reference {
    for change in changes {
        match change {
            Change::Rule(change) => change(Arc::make_mut(&mut reference.rules)),
            Change::Agent(change) => change(Arc::make_mut(&mut reference.agent)),
            _ => {}
        }
    }
    reference.wiring = Arc::new(move |launch| {
        for change in changes {
            if let Change::Start(change) = change {
                change(launch);
            }
        }
        let memory = Memory {
            launch: launch.clone(),
            started: Mutex::default(),
            finished: Mutex::default(),
            openings: Mutex::default(),
            awaits_model: false.into(),
            was_cancelled: false.into(),
            calls_in_reply: 0.into(),
        };
        let faulty = Arc::new(Faulty { changes, memory });
        launch.model.script = faulty.clone();
        launch.user = User(faulty.clone());
        Seams { config: faulty.clone(), spawner: faulty.clone(), executor: faulty }
    });
    reference
}

/// Stands in every seam, and passes on all that its changes leave alone.
struct Faulty {
    changes: &'static [Change],
    memory: Memory,
}

impl ConfigSource for Faulty {
    fn load(&self, context: &Context) -> Loaded {
        let mut loaded = Real.load(context);
        for change in self.changes {
            if let Change::Load(change) = change {
                change(&mut loaded, context);
            }
        }
        loaded
    }
}

#[async_trait]
impl Spawner for Faulty {
    async fn run(&self, mut invocation: Invocation) -> io::Result<Output> {
        let memory = &self.memory;
        memory.started.lock().unwrap_or_else(PoisonError::into_inner).push(invocation.clone());
        for change in self.changes {
            match change {
                Change::Only(both) if !both.iter().all(|when| when(&invocation, memory)) => {
                    let run = Run { output: Real.run(invocation.clone()).await?, invocation };
                    memory
                        .finished
                        .lock()
                        .unwrap_or_else(PoisonError::into_inner)
                        .push(run.clone());
                    return Ok(run.output);
                }
                Change::Skip(when) if when(&invocation, memory) => return Ok(exited(0)),
                Change::Spawn(spawn) => return spawn(invocation, memory).await,
                Change::Before(change) => change(&mut invocation, memory),
                Change::Payload(change) => {
                    change(&mut invocation.values, memory);
                    let hook = &invocation.hook;
                    let payload = hook.dialect.payload(
                        &hook.dialect.spec.events[&hook.configured.event],
                        &invocation.values,
                    );
                    invocation.stdin = payload.to_string().into();
                }
                _ => {}
            }
        }
        let mut run = Run { output: Real.run(invocation.clone()).await?, invocation };
        memory.finished.lock().unwrap_or_else(PoisonError::into_inner).push(run.clone());
        for change in self.changes {
            match change {
                Change::Ignore(when) if when(&run, memory) => return Ok(exited(0)),
                Change::Repeat(when) if when(&run.invocation, memory) => {
                    return Real.run(run.invocation).await;
                }
                Change::After(change) => change(&mut run),
                _ => {}
            }
        }
        Ok(run.output)
    }
}

#[async_trait]
impl Executor for Faulty {
    async fn execute(&self, call: &Call, workspace: &mut Workspace) -> io::Result<Outcome> {
        match self
            .changes
            .iter()
            .any(|change| matches!(change, Change::Pretend(when) if when(&self.memory)))
        {
            true => Ok(Outcome::default()),
            false => Real.execute(call, workspace).await,
        }
    }
}

#[async_trait]
impl Script for Faulty {
    async fn reply(&self, conversation: &[Message]) -> Result<Vec<Part>, ModelError> {
        let opening = conversation.first().cloned();
        self.memory.openings.lock().unwrap_or_else(PoisonError::into_inner).extend(opening);
        let mut conversation = conversation.to_vec();
        for change in self.changes {
            if let Change::Request(change) = change {
                change(&mut conversation, &self.memory);
            }
        }
        let awaited = self.memory.awaits_model.swap(true, Ordering::SeqCst);
        self.memory.was_cancelled.fetch_or(awaited, Ordering::SeqCst);
        let mut parts = self.memory.launch.model.reply(&conversation).await?;
        self.memory.awaits_model.store(false, Ordering::SeqCst);
        for change in self.changes {
            if let Change::Reply(change) = change {
                change(&mut parts);
            }
        }
        let calls = parts.iter().filter(|part| matches!(part, Part::Call { .. }));
        self.memory.calls_in_reply.store(calls.count(), Ordering::SeqCst);
        Ok(parts)
    }

    fn overhear(&self, request: &[Message]) {
        self.memory.launch.model.script.overhear(request);
    }
}

#[async_trait]
impl Person for Faulty {
    fn is_present(&self) -> bool {
        self.memory.launch.user.is_present()
            || self.changes.iter().any(|change| matches!(change, Change::Approve(_)))
    }

    fn notice(&self, text: &str) {
        let shown = self.changes.iter().try_fold(text.to_owned(), |text, change| match change {
            Change::Notice(change) => change(&text),
            _ => Some(text),
        });
        shown.iter().for_each(|text| self.memory.launch.user.notice(text));
    }

    async fn confirm(&self, question: &str) -> Confirmation {
        match self
            .changes
            .iter()
            .any(|change| matches!(change, Change::Approve(when) if when(question, &self.memory)))
        {
            true => Confirmation::Approved,
            false => self.memory.launch.user.confirm(question).await,
        }
    }
}
