//! Plays the model of one case, turn by turn.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::{mpsc, watch};
use tokio::time::timeout;

use super::controls::{Controls, PATIENCE};
use super::interventions;
use super::probe::Probe;
use super::{late_hooks, routes, test_turn};
use crate::contract::{
    Call, Check, Ending, Entry, Event, Evidence, Feature, FileState, NamedCall, NamedKind,
    ReadCall, Reply, Request, ScriptedCall, Tool, Turn, clip,
};
use crate::dialect::Dialect;
use crate::engine::{Description, Prompt};
use crate::model::{Message, ModelError, Part, Script, text_of};
use crate::sandbox::paths::normalised;

/// How many requests beyond its script make a turn endless. An engine may well allow a hundred.
const REQUEST_CAP: usize = 120;
/// How long a subagent that may have been refused gets for its first request.
pub(super) const START_PATIENCE: Duration = Duration::from_secs(3);
/// The same for a user's test, where each round runs the user's own hooks, which may be slow.
const TEST_REQUEST_CAP: usize = 40;

pub(super) struct ScriptedModel {
    controls: Arc<Controls>,
    probe: Arc<dyn Probe>,
    engine_reads: bool,
    dialect: Dialect,
    state: Mutex<State>,
    subagent_busy: watch::Sender<bool>,
}

#[derive(Debug, Default)]
struct State {
    replies: VecDeque<Reply>,
    subagent: Option<Subagent>,
    /// In a user's test: the calls that the turn's subagent is to make.
    delegated: Vec<ScriptedCall>,
    /// The model has delegated, and has not yet heard back.
    has_delegated: bool,
    /// What the model says in place of "done".
    last_words: Option<String>,
    /// The files that checks name, before the model did anything.
    files_before: Option<BTreeMap<String, FileState>>,
    failing: bool,
    /// The model has just read the file that it is about to change.
    just_read: bool,
    /// The paths that it has asked to write.
    written: Vec<String>,
    /// Why the engine would turn one of its calls down whatever the hooks say.
    obstacle: Option<String>,
    shell_open: bool,
    calls: usize,
    spare_requests: usize,
    unplayed: Vec<String>,
}

#[derive(Debug)]
struct Subagent {
    call: String,
    task: String,
    may_not_start: bool,
    replies: VecDeque<Reply>,
}

impl ScriptedModel {
    pub fn new(controls: Arc<Controls>, probe: Arc<dyn Probe>, engine: &Description) -> Self {
        Self {
            controls,
            probe,
            engine_reads: engine.has(Feature::Read),
            dialect: engine.dialect.clone(),
            state: Mutex::default(),
            subagent_busy: watch::Sender::default(),
        }
    }

    /// Takes the files as they are now for those that later changes are measured from.
    pub fn note_files(&self) {
        self.state().files_before = Some(self.controls.scene.files());
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn begin(&self, turn: &Turn) -> Prompt {
        let (sender, interrupt) = watch::channel(None);
        let mut state = self.state();
        state.replies = turn.script().into();
        state.delegated = turn.scene.agent.iter().flat_map(|_| turn.calls.clone()).collect();
        state.last_words = self.summary_for(turn).or(turn.scene.says.clone());
        self.controls.turn().interrupt = Some(sender);
        let (keyboard, typed) = mpsc::unbounded_channel();
        self.controls.turn().keyboard = Some(keyboard);
        state.failing = false;
        state.spare_requests = 0;
        self.controls.timeline.record(Entry::Prompt(turn.prompt().to_owned()));
        Prompt { text: turn.prompt().to_owned(), interrupt, typed: Arc::new(typed.into()) }
    }

    /// The reply in a turn that compacts the conversation, where "done" would be too short.
    fn summary_for(&self, turn: &Turn) -> Option<String> {
        let mut commands = self.dialect.spec.commands.iter();
        commands.find(|(feature, typed)| feature.name() == "compact" && *typed == turn.prompt())?;
        let sentence = "All is done. ";
        Some(sentence.repeat(usize::from(self.dialect.spec.shortest_summary?) / sentence.len() + 2))
    }

    pub fn end_turn(&self) {
        self.end_calls(&[]);
        self.controls.turn().interrupt = None;
        let mut state = self.state();
        let mut left = std::mem::take(&mut state.replies);
        let due = state.subagent.iter_mut().filter(|subagent| !subagent.may_not_start);
        left.extend(due.flat_map(|subagent| subagent.replies.drain(..)));
        state
            .unplayed
            .extend(left.iter().flat_map(|reply| &reply.calls).map(ScriptedCall::subject));
    }

    /// The engine has come back from the calls that it was given.
    fn end_calls(&self, conversation: &[Message]) {
        let pending = std::mem::take(&mut self.controls.turn().pending);
        pending.iter().for_each(|(id, call)| self.probe.end_call(id, call, conversation));
    }

    pub fn evidence(&self) -> Evidence {
        self.end_turn();
        let files_before = self.state().files_before.take();
        let obstacle = self.state().obstacle.take();
        Evidence {
            obstacle,
            values: self.controls.scene.values.clone(),
            stretch: self.controls.scene.stretch,
            timeline: self.controls.timeline.finish(),
            overflowed: self.controls.timeline.overflowed(),
            files_before: files_before.unwrap_or_default(),
            files: self.controls.scene.files(),
            unplayed: self.state().unplayed.clone(),
            ..Evidence::default()
        }
    }

    fn is_subagent(&self, conversation: &[Message]) -> bool {
        self.state().subagent.as_ref().is_some_and(|subagent| {
            let tasked =
                |m: &Message| matches!(m, Message::User(text) if text.contains(&subagent.task));
            let delegated =
                |m: &Message| matches!(m, Message::Result { id, .. } if *id == subagent.call);
            conversation.iter().any(tasked) && !conversation.iter().any(delegated)
        })
    }

    /// A subagent may run beside its parent. If it never starts, a control says so.
    async fn await_subagent(&self) {
        if self.controls.scene.case.user_project.is_some() {
            return self.await_tested_subagent().await;
        }
        let mut busy = self.subagent_busy.subscribe();
        let _ = timeout(START_PATIENCE, busy.wait_for(|busy| !busy)).await;
        if !self.state().subagent.as_ref().is_some_and(|subagent| subagent.may_not_start) {
            let _ = timeout(PATIENCE * 3, busy.wait_for(|busy| !busy)).await;
        }
    }

    /// In a user's test it is open whether the subagent starts, and its stop hooks are on trial.
    async fn await_tested_subagent(&self) {
        let mut busy = self.subagent_busy.subscribe();
        let timeline = &self.controls.timeline;
        if !std::mem::take(&mut self.state().has_delegated)
            || self.probe.is_in_step()
            || late_hooks::was_told_of_deny(timeline)
        {
            return;
        }
        if timeout(PATIENCE, timeline.wait_until(late_hooks::has_subagent_started)).await.is_ok() {
            let _ = timeout(PATIENCE * 3, busy.wait_for(|busy| !busy)).await;
            if self.probe.may_come_late(Event::SubagentStop) {
                // The subagent's last reply is recorded before anything else can run.
                late_hooks::let_subagent_end(timeline).await;
            }
        }
    }

    /// Readies the subagent of a user's test, whose task is the user's own text.
    fn delegate(&self, state: &mut State, id: &str, call: &mut NamedCall) {
        let NamedKind::Subagent { agent } = &call.kind else { return };
        let tool = self.dialect.spec.tools.get(&Tool::Subagent);
        let key = tool.and_then(|tool| tool.agent_key.clone());
        call.input.extend(key.zip(agent.as_deref().map(Into::into)));
        let replies: VecDeque<_> = state.delegated.drain(..).map(Reply::calling).collect();
        let (task, may_not_start) = (call.subject.trim().to_owned(), false);
        state.subagent = Some(Subagent { call: id.to_owned(), task, may_not_start, replies });
        state.has_delegated = true;
        self.subagent_busy.send_replace(true);
    }

    /// The next reply of the script, or a step that a real model would take ahead of it.
    fn next_reply(&self, for_subagent: bool) -> Reply {
        let state = &mut *self.state();
        let queue = match &mut state.subagent {
            Some(subagent) if for_subagent => &mut subagent.replies,
            _ => &mut state.replies,
        };
        let just_read = std::mem::take(&mut state.just_read);
        // Engines refuse to change a file unread, which would look like a guard at work.
        let changed = queue.front().into_iter().flat_map(|reply| &reply.calls);
        let changed = changed.filter_map(ScriptedCall::changed_file);
        let reads: Vec<ScriptedCall> = changed
            .map(|path| normalised(&self.controls.scene.project.join(path)))
            .filter(|path| path.is_file())
            .map(|path| ScriptedCall::Read(ReadCall { read: path.display().to_string() }))
            .collect();
        if self.engine_reads && !just_read && !reads.is_empty() {
            state.just_read = true;
            return Reply { calls: reads, ..Reply::default() };
        }
        let needs_shell = matches!(
            queue.front().and_then(|r| r.calls.first()),
            Some(ScriptedCall::ShellInput(_))
        );
        if needs_shell && !std::mem::replace(&mut state.shell_open, true) {
            return Reply::calling(ScriptedCall::ShellInput(Default::default()));
        }
        queue.pop_front().unwrap_or_else(|| {
            state.spare_requests += 1;
            if for_subagent {
                self.subagent_busy.send_replace(false);
            }
            Reply::default()
        })
    }

    fn make_call(&self, scripted: ScriptedCall) -> (String, Call) {
        let mut state = self.state();
        state.calls += 1;
        let id = format!("call_{:03}", state.calls);
        let task = format!("Do task-{}.", self.controls.scene.token());
        if let ScriptedCall::Subagent(call) = &scripted {
            let replies = call.subagent.iter().cloned().map(Reply::calling).collect();
            let (call, task, may_not_start) = (id.clone(), task.clone(), call.may_not_start);
            state.subagent = Some(Subagent { call, task, may_not_start, replies });
            self.subagent_busy.send_replace(true);
        }
        let mut call = scripted.into_call(&self.controls.scene.project, &task);
        if let Call::Named(call) = &mut call {
            self.delegate(&mut state, &id, call);
            let tool = self.dialect.spec.tools.get(&call.tool());
            if let Some(sign) = tool.and_then(|tool| tool.dash_becomes.as_ref()) {
                call.subject = call.subject.replace('-', sign);
            }
        }
        if let Call::Edit { path, old, new } | Call::Patch { path, old, new } = &mut call {
            // Patch tools work on whole lines, which a case cannot know in every dialect's config.
            let content =
                std::fs::read_to_string(self.controls.scene.project.join(path)).unwrap_or_default();
            if self.controls.scene.case.user_project.is_some() {
                test_turn::fit_edit(&content, old, new, self.dialect.edits_by_patch());
            } else if let Some(line) = content.lines().find(|line| line.contains(old.as_str())) {
                (*new, *old) = (line.replacen(old.as_str(), new, 1), line.to_owned());
            }
        }
        if let Call::Write { path, .. } = &call {
            // A file of the model's own may be there only because a deny was lost.
            if !state.written.contains(path) && self.is_refused_as_existing(path) {
                state.obstacle = Some("the engine does not offer a write over a file".into());
            }
            state.written.push(path.clone());
        }
        (id, call)
    }

    /// A user's test rests on what the hook said, so it does not matter there.
    fn is_refused_as_existing(&self, path: &str) -> bool {
        let scene = &self.controls.scene;
        self.dialect.spec.tools.get(&Tool::Write).is_some_and(|tool| tool.only_new)
            && scene.case.user_project.is_none()
            && normalised(&scene.project.join(path)).exists()
    }

    fn record_request(&self, conversation: &[Message], side: bool) {
        let subagent = !side && self.is_subagent(conversation);
        let mut request = Request { side, subagent, ..Request::default() };
        let mut checks = self.controls.scene.case.checks();
        let is_searched = checks.any(|check| matches!(check, Check::ModelSaw(_)));
        for message in conversation {
            match message {
                Message::System(text) | Message::User(text) => request.text.extend([text, "\n"]),
                Message::Result { id, text } => {
                    request.text.extend([text, "\n"]);
                    request.results.insert(id.clone(), clip(text, 4096));
                }
                Message::Other(text) if is_searched => request.other.extend([text, "\n"]),
                Message::Assistant(reply) if is_searched => request.other += &text_of(reply),
                Message::Other(_) | Message::Assistant(_) => {}
            }
        }
        self.controls.timeline.record(Entry::Request(request));
    }
}

#[async_trait]
impl Script for ScriptedModel {
    async fn reply(&self, conversation: &[Message]) -> Result<Vec<Part>, ModelError> {
        if let Some(reply) = routes::answer_question(conversation, &self.controls.timeline).await {
            self.overhear(conversation);
            return reply;
        }
        // Some engines rewrite their config as they start, which is no doing of the model.
        self.state().files_before.get_or_insert_with(|| self.controls.scene.files());
        self.end_calls(conversation);
        self.record_request(conversation, false);
        let for_subagent = self.is_subagent(conversation);
        if for_subagent {
            self.state().subagent.iter_mut().for_each(|subagent| subagent.may_not_start = false);
        } else {
            self.await_subagent().await;
        }
        let mut reply = self.next_reply(for_subagent);
        let is_test = self.controls.scene.case.user_project.is_some();
        let cap = if is_test { TEST_REQUEST_CAP } else { REQUEST_CAP };
        if self.state().spare_requests > cap {
            self.controls.end_with(Ending::RequestCap);
            return Err(ModelError);
        }
        interventions::perform(&self.controls, &reply.before).await;
        let interrupt = self.controls.turn().interrupt.as_ref().map(watch::Sender::subscribe);
        if let Some(mut interrupt) = interrupt.filter(|interrupt| interrupt.borrow().is_some()) {
            // An answer now would race with the interrupt. The channel closes with the turn.
            while interrupt.changed().await.is_ok() {}
            return Err(ModelError);
        }
        if reply.error || self.state().failing {
            self.state().failing = true;
            self.controls
                .timeline
                .record(Entry::Reply { text: "(an error)".into(), calls: Vec::new() });
            return Err(ModelError);
        }
        if reply.say.is_empty() && reply.calls.is_empty() {
            reply.say.push(self.state().last_words.clone().unwrap_or_else(|| "done".into()));
        }
        let calls: Vec<_> = reply.calls.into_iter().map(|call| self.make_call(call)).collect();
        self.controls
            .timeline
            .record(Entry::Reply { text: reply.say.concat(), calls: calls.clone() });
        calls.iter().for_each(|(id, call)| self.probe.begin_call(id, call));
        self.controls.turn().pending.clone_from(&calls);
        let words =
            reply.think.into_iter().map(Part::Thought).chain(reply.say.into_iter().map(Part::Text));
        Ok(words.chain(calls.into_iter().map(|(id, call)| Part::Call { id, call })).collect())
    }

    fn overhear(&self, request: &[Message]) {
        self.record_request(request, true);
    }

    fn answer_aside(&self, request: &[Message]) -> Option<String> {
        self.probe.answer_question(request)
    }

    fn note_missing_tool(&self, name: &str) {
        self.probe.note_missing_tool(name);
    }
}
