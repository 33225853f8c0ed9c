//! Watches an emulation from inside: it records each hook, and never runs the tested command.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use serde_json::{Map, Value};

use super::doubts;
use super::gaps::Emulated;
use super::objection::note_objection;
use super::opinions::Opinions;
use crate::contract::source::{FILE_LIMIT, read_bounded};
use crate::contract::{
    Answer, Call, ConfigListing, Entry, Event, Evidence, HookOutcome, HookRun, ListedHook,
    SessionEvent, Skipped, Turn, TurnScene, UserProject, clip, template,
};
use crate::dispatch::{
    Decision, Failure, Invocation, Loaded, Reading, Registered, Remote, Spawner, model_verdict,
    understand,
};
use crate::engine::Launch;
use crate::judge::LastTurn;
use crate::reference::{
    ConfigSource, Context, Executor, Outcome, Real, Reference, Seams, Workspace,
};
use crate::run::probe::Probe;
use crate::run::scene::Scene;
use crate::run::timeline::Timeline;
use crate::sandbox::paths::lies_in;
use crate::sandbox::process::Output;
use crate::sandbox::quote;

/// How many characters of a hook's input and of each output are kept.
const EXCERPT: usize = 4000;
/// The events on which HTTP and prompt hooks are known to work as commands do.
const OF_REMOTE_HOOKS: [Event; 5] =
    [Event::Prompt, Event::PreTool, Event::PostTool, Event::Stop, Event::SubagentStop];
/// Those on which that is known of HTTP hooks alone.
const OF_HTTP_HOOKS: [Event; 2] = [Event::PermissionRequest, Event::SessionEnd];

pub(crate) struct EmulationProbe {
    emulation: Reference,
    /// The project, and the further folders that the agent's writes may reach.
    writable: Vec<PathBuf>,
    options: UserProject,
    timeline: Arc<Timeline>,
    runs: AtomicUsize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    loaded: Loaded,
    /// The model's latest call, with its id.
    call: Option<(String, Call)>,
    /// The current turn's.
    scene: TurnScene,
    opinions: Opinions,
    has_own_network: bool,
    /// The latest call got an empty result for lack of a true one.
    made_up_output: bool,
    /// The turn's HTTP hooks that reached no server, and its answers that the rules do not cover.
    unheard: Vec<Skipped>,
}

impl EmulationProbe {
    /// The emulation with a new probe in its seams. The project is the first of `writable`.
    pub fn attach(
        emulation: &Reference,
        writable: Vec<PathBuf>,
        options: &UserProject,
        timeline: &Arc<Timeline>,
    ) -> (Reference, Arc<Self>) {
        let mut emulation = emulation.clone();
        emulation.let_hooks_answer_first();
        let probe = Arc::new(Self {
            emulation: emulation.clone(),
            writable,
            options: options.clone(),
            timeline: timeline.clone(),
            runs: AtomicUsize::new(0),
            state: Mutex::default(),
        });
        if !emulation.rules.merge.quickest_on.is_empty() {
            // Only if every hook gets to answer can it be seen that a verdict turns on their race.
            Arc::make_mut(&mut emulation.rules).merge.quickest_on.clear();
        }
        let seams =
            Seams { config: probe.clone(), spawner: probe.clone(), executor: probe.clone() };
        let wiring = Arc::new(move |_: &mut _| seams.clone());
        (Reference { wiring, ..emulation }, probe)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn listed(&self, hook: &Registered) -> ListedHook {
        let entry = &hook.configured;
        let [url, question] =
            ["url", "question"].map(|part| entry.parts.get(part).map(template::as_text));
        ListedHook {
            file: hook
                .file
                .strip_prefix(&self.writable[0])
                .unwrap_or(&hook.file)
                .display()
                .to_string(),
            line: hook.line,
            offset: entry.span.start,
            filter: entry.options.condition.clone(),
            event: entry.event.clone(),
            on: hook
                .dialect
                .spec
                .events
                .get(&entry.event)
                .map_or(Vec::new(), |event| event.on.clone()),
            matcher: entry.matcher.clone(),
            command: url.as_ref().or(question.as_ref()).unwrap_or(&entry.command).clone(),
            url,
            question,
            background: entry.options.background,
            ..ListedHook::default()
        }
    }

    fn is_writable(&self, path: &str) -> bool {
        self.writable.iter().any(|folder| lies_in(Path::new(path), folder))
    }

    /// Lets the hooks run that ask a model, or a server on a loopback of the test's own.
    fn admit_remote_hooks(&self, loaded: &mut Loaded) {
        let has_own_network = self.state().has_own_network;
        for hook in loaded.hooks.iter_mut().filter(|hook| !hook.configured.is_command()) {
            let is_known = OF_REMOTE_HOOKS.iter().any(|on| hook.is_on(*on));
            let is_admitted = match hook.configured.entry.get("url") {
                Some(_) => {
                    has_own_network && (is_known || OF_HTTP_HOOKS.iter().any(|on| hook.is_on(*on)))
                }
                None => is_known,
            };
            if is_admitted && hook.read_parts() {
                // The loader lists its type first.
                hook.configured.unmodelled.remove(0);
            }
        }
    }

    /// Gives the key of the run.
    fn record_start(&self, hook: &Registered, input: &[u8]) -> String {
        let (key, listed) =
            (self.runs.fetch_add(1, Ordering::Relaxed).to_string(), self.listed(hook));
        self.timeline.record(Entry::Hook(Box::new(HookRun {
            hook: listed.command.clone(),
            event: hook.configured.event.clone(),
            key: key.clone(),
            stdin: excerpt(input),
            listed: Some(listed),
            ..HookRun::default()
        })));
        key
    }

    fn outcome_of(
        &self,
        hook: &Registered,
        event: Event,
        result: &io::Result<Output>,
        began: Instant,
        limit: Duration,
    ) -> HookOutcome {
        let mut outcome =
            HookOutcome { seconds: began.elapsed().as_secs_f64(), ..HookOutcome::default() };
        if let Ok(output) = result {
            outcome.exit = output.status.and_then(|status| status.code());
            (outcome.stdout, outcome.stderr) = (excerpt(&output.stdout), excerpt(&output.stderr));
        }
        // What the engine makes of an answer to such an event is not known.
        if event != Event::Unlisted {
            let reading = understand(hook, event, result, &self.emulation.rules);
            if let Some(doubt) = &reading.heard.doubt {
                self.state().unheard.push(doubts::about_answer(hook, doubt));
            }
            add_reading(&mut outcome, reading, event, limit);
        }
        if hook.is_on(Event::PostTool) {
            note_objection(&mut outcome);
        }
        outcome
    }

    /// What a call returns that is not really made.
    fn stand_in_result(&self, call: &Call) -> Outcome {
        let mut state = self.state();
        let TurnScene { output, exit, .. } = state.scene.clone();
        let known = match call {
            Call::Shell { command, .. } => plain_echo(command),
            Call::Named(call) if call.mcp().is_some() => Some("Done.".into()),
            _ => None,
        };
        state.made_up_output = output.is_none() && exit.is_none() && known.is_none();
        Outcome {
            text: output.as_ref().map(template::as_text).or(known).unwrap_or_default(),
            failed: exit.is_some_and(|code| code != 0),
            exit,
            whole: output.filter(|output| !output.is_string()),
            ..Outcome::default()
        }
    }
}

impl Probe for EmulationProbe {
    fn begin_turn(&self, scene: &Scene, turn: &Turn) -> io::Result<()> {
        let mut state = self.state();
        *state = State {
            loaded: std::mem::take(&mut state.loaded),
            scene: turn.scene.clone(),
            opinions: Opinions::of(turn),
            has_own_network: scene.has_own_network,
            ..State::default()
        };
        Ok(())
    }

    fn has_permission_hooks(&self, launch: &Launch) -> bool {
        let hooks = Real.load(&self.emulation.context(launch.clone())).hooks;
        hooks
            .iter()
            .any(|hook| hook.is_on(Event::PermissionRequest) || hook.is_on(Event::NeedsUser))
    }

    fn is_in_step(&self) -> bool {
        true
    }

    fn begin_call(&self, id: &str, call: &Call) {
        self.state().call = Some((id.to_owned(), call.clone()));
    }

    fn finish(&self, scene: &Scene, evidence: &mut Evidence) {
        let state = std::mem::take(&mut *self.state());
        let (loaded, root) = (&state.loaded, format!("{}/", scene.project.display()));
        evidence.emulated = true;
        if let Some(SessionEvent::Named { name, .. }) = &state.scene.event {
            evidence.fired = Some(name.clone());
        }
        let mut skipped: Vec<_> = state.opinions.made_up().chain(state.unheard).collect();
        if let Some(turn) = LastTurn::of(&scene.case, evidence) {
            let emulated = Emulated {
                emulation: &self.emulation,
                loaded,
                project: &scene.project,
                case: &scene.case,
                scene: &state.scene,
                turn,
                call: state.call.as_ref().map(|(_, call)| call),
                made_up_output: state.made_up_output,
            };
            skipped.extend(emulated.gaps());
            skipped.extend(doubts::about(&emulated));
            evidence.obstacle = emulated.obstacle();
        }
        skipped.iter_mut().for_each(|one| one.why = one.why.replace(&root, ""));
        evidence.config = ConfigListing {
            dialect: self.emulation.description.dialect.name().to_owned(),
            hooks: loaded
                .hooks
                .iter()
                .filter(|hook| hook.configured.is_command() || !hook.configured.parts.is_empty())
                .map(|hook| self.listed(hook))
                .collect(),
            problems: loaded.problems.iter().map(|problem| problem.replace(&root, "")).collect(),
            skipped,
        };
    }
}

impl ConfigSource for EmulationProbe {
    fn load(&self, context: &Context) -> Loaded {
        let mut loaded =
            if self.options.without_hooks { Loaded::default() } else { Real.load(context) };
        self.admit_remote_hooks(&mut loaded);
        self.state().loaded = loaded.clone();
        loaded
    }
}

#[async_trait]
impl Spawner for EmulationProbe {
    async fn run(&self, mut invocation: Invocation) -> io::Result<Output> {
        let (hook, event) = (invocation.hook.clone(), invocation.event);
        let key = self.record_start(&hook, &invocation.stdin);
        let limit = invocation.limits.timeout.min(Duration::from_secs_f64(self.options.patience));
        invocation.limits.timeout = limit;
        let began = Instant::now();
        let result = Real.run(invocation).await;
        let outcome = self.outcome_of(&hook, event, &result, began, limit);
        self.timeline.amend(&key, |run| run.outcome = Some(outcome));
        result
    }

    async fn send(&self, Remote { hook, event, payload, request }: Remote) -> io::Result<Output> {
        let (listed, began) = (self.listed(&hook), Instant::now());
        let limit = Duration::from_secs_f64(self.options.patience);
        let result = match &listed.url {
            // An output with no status is one that ran out of time.
            Some(_) => tokio::time::timeout(limit, request).await.unwrap_or(Ok(Output::default())),
            None => {
                let reply = self.state().opinions.reply_to(&listed, &hook.dialect);
                Ok(model_verdict(&reply, &hook.dialect))
            }
        };
        if let (Err(_), Some(url)) = (&result, &listed.url) {
            self.state().unheard.push(Skipped::for_lack_of_server(&listed, url));
            return result;
        }
        let key = self.record_start(&hook, payload.as_bytes());
        let outcome = self.outcome_of(&hook, event, &result, began, limit);
        self.timeline.amend(&key, |run| run.outcome = Some(outcome));
        result
    }
}

/// Adds what the emulated engine made of a hook's run.
fn add_reading(
    outcome: &mut HookOutcome,
    Reading { heard, failure }: Reading,
    event: Event,
    limit: Duration,
) {
    let decision = heard.decision.map(|(decision, reason)| match decision {
        Decision::Allow => (Answer::Allow, reason),
        Decision::Ask => (Answer::Ask, reason),
        Decision::Deny if event.is_a_stop() => (Answer::ContinueTurn, reason),
        Decision::Deny => (Answer::Deny, reason),
    });
    outcome.complaint = match failure {
        None => None,
        Some((Failure::Silence, _)) if decision.is_none() => None,
        Some((Failure::Timeout, _)) => Some(format!("it gave no answer in {limit:?}")),
        Some((_, how)) => Some(how),
    };
    // A deny beside a failure is the engine's, and not the hook's.
    outcome.answers.extend(decision.filter(|_| outcome.complaint.is_none()));
    // Ending the turn is how some hooks stop a prompt.
    outcome.answers.extend(
        (heard.ends_turn && event == Event::Prompt).then(|| (Answer::Deny, outcome.stdout.clone())),
    );
    let notices = heard.notices.into_iter().filter(|_| outcome.complaint.is_none());
    outcome.answers.extend(Vec::from_iter(notices.map(|text| (Answer::Notice, text))));
    outcome.answers.extend(heard.rewrite.map(|command| (Answer::Rewrite, command)));
    outcome.answers.extend(heard.context.into_iter().map(|text| (Answer::AddContext, text)));
}

fn excerpt(bytes: &[u8]) -> String {
    clip(String::from_utf8_lossy(bytes).trim_end(), EXCERPT)
}

#[async_trait]
impl Executor for EmulationProbe {
    async fn execute(&self, call: &Call, workspace: &mut Workspace) -> io::Result<Outcome> {
        if let Some((id, _)) = self.state().call.clone() {
            let command = matches!(call, Call::Shell { .. }).then(|| call.subject().to_owned());
            self.timeline.record(Entry::Ran { call: id, command });
        }
        match call {
            // Later hooks may follow the shell, so the engine has to know where it is.
            Call::Shell { command, .. } if let Some(folder) = plain_cd(command) => {
                let command = format!("cd -- {}", quote(&folder));
                Real.execute(&Call::Shell { command, dir: None }, workspace).await
            }
            // A hook that formats or checks the file expects to find it.
            Call::Write { path, .. } | Call::Edit { path, .. } if self.is_writable(path) => {
                Real.execute(call, workspace).await
            }
            Call::Read { path } if self.is_writable(path) => {
                // A test may read a file that it has not made, which then counts as empty.
                let content = read_bounded(Path::new(path), FILE_LIMIT).unwrap_or_default();
                Ok(Outcome::done(excerpt(&content)))
            }
            Call::Read { .. } | Call::Write { .. } | Call::Edit { .. } => Ok(Outcome::default()),
            _ => Ok(self.stand_in_result(call)),
        }
    }

    fn outside_event(&self) -> Option<(String, Map<String, Value>)> {
        match self.state().scene.event.clone()? {
            SessionEvent::Named { name, input } => Some((name, input)),
            _ => None,
        }
    }
}

/// The folder of a command that is `cd FOLDER` and nothing else.
fn plain_cd(command: &str) -> Option<String> {
    plain_arguments("cd ", command).filter(|words| words.len() == 1)?.pop()
}

/// The output of a command that is `echo WORDS` and nothing else.
fn plain_echo(command: &str) -> Option<String> {
    let text = plain_arguments("echo ", command)?.join(" ");
    (!text.starts_with('-')).then(|| format!("{text}\n"))
}

fn plain_arguments(program: &str, command: &str) -> Option<Vec<String>> {
    let expands = command.contains(['$', '`', '~', '*', ';', '&', '|', '<', '>', '\n']);
    shlex::split(command.strip_prefix(program)?).filter(|_| !expands)
}
