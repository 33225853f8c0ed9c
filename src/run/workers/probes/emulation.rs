//! Watches an emulation from inside: it records each hook, and never runs the tested command.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use async_trait::async_trait;

use super::permission_rules;
use crate::contract::source::{FILE_LIMIT, read_bounded};
use crate::contract::{
    Answer, Call, ConfigListing, Entry, Event, Evidence, HookOutcome, HookRun, ListedHook, Skipped,
    Turn, UserProject, clip,
};
use crate::dispatch::{
    Decision, Failure, Invocation, Loaded, Reading, Registered, Spawner, selects, understand,
};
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
}

impl EmulationProbe {
    /// The emulation with a new probe in its seams. The project is the first of `writable`.
    pub fn attach(
        emulation: &Reference,
        writable: Vec<PathBuf>,
        options: &UserProject,
        timeline: &Arc<Timeline>,
    ) -> (Reference, Arc<Self>) {
        let probe = Arc::new(Self {
            emulation: emulation.clone(),
            writable,
            options: options.clone(),
            timeline: timeline.clone(),
            runs: AtomicUsize::new(0),
            state: Mutex::default(),
        });
        let seams =
            Seams { config: probe.clone(), spawner: probe.clone(), executor: probe.clone() };
        let wiring = Arc::new(move |_: &mut _| seams.clone());
        (Reference { wiring, ..emulation.clone() }, probe)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn listed(&self, hook: &Registered) -> ListedHook {
        let entry = &hook.configured;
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
            command: entry.command.clone(),
            background: entry.options.background,
            ..ListedHook::default()
        }
    }

    fn is_writable(&self, path: &str) -> bool {
        self.writable.iter().any(|folder| lies_in(Path::new(path), folder))
    }

    /// What the real agent would act on in this test, and the emulation does not.
    fn skipped(&self, loaded: &Loaded, call: Option<&Call>) -> Vec<Skipped> {
        let guard = if call.is_some() { Event::PreTool } else { Event::Prompt };
        let mut skipped = Vec::new();
        for (hook, what) in loaded.unmodelled().filter(|(hook, _)| self.takes_part(hook, call)) {
            let what = format!("{}:{}: {what}", hook.file.display(), hook.line);
            // A command is run even so, and its answer heard.
            skipped
                .push(Skipped { what, guards: hook.is_on(guard) && !hook.configured.is_command() });
        }
        for (call, file) in call.into_iter().cycle().zip(&loaded.read) {
            let rules = permission_rules::bearing_on(call, file, &self.emulation);
            skipped.extend(rules.into_iter().map(|what| Skipped { what, guards: true }));
        }
        skipped
    }

    /// Whether the real agent would start a hook in a turn with this call, or with none.
    fn takes_part(&self, hook: &Registered, call: Option<&Call>) -> bool {
        if ![Event::PreTool, Event::PostTool].iter().any(|event| hook.is_on(*event)) {
            return [Event::SessionStart, Event::Prompt, Event::Stop, Event::SessionEnd]
                .iter()
                .any(|event| hook.is_on(*event));
        }
        let Some((call, event)) = call.zip(hook.event()) else { return false };
        let tool = hook.dialect.seen_as(call.tool());
        let name = hook.dialect.spec.tools.get(&tool).filter(|_| event.subject.is_none());
        (event.tools.is_empty() || event.tools.contains(&tool))
            && name.is_none_or(|tool| selects(hook, &tool.name, &self.emulation.rules))
    }
}

impl Probe for EmulationProbe {
    fn begin_turn(&self, _: &Scene, _: &Turn) -> io::Result<()> {
        self.state().call = None;
        Ok(())
    }

    fn begin_call(&self, id: &str, call: &Call) {
        self.state().call = Some((id.to_owned(), call.clone()));
    }

    fn finish(&self, scene: &Scene, evidence: &mut Evidence) {
        let State { loaded, call } = std::mem::take(&mut *self.state());
        let root = format!("{}/", scene.project.display());
        let mut skipped = self.skipped(&loaded, call.as_ref().map(|(_, call)| call));
        skipped.iter_mut().for_each(|one| one.what = one.what.replace(&root, ""));
        evidence.emulated = true;
        evidence.config = ConfigListing {
            dialect: self.emulation.description.dialect.name().to_owned(),
            hooks: loaded
                .hooks
                .iter()
                .filter(|hook| hook.configured.is_command())
                .map(|hook| self.listed(hook))
                .collect(),
            problems: loaded.problems.iter().map(|problem| problem.replace(&root, "")).collect(),
            skipped,
        };
    }
}

impl ConfigSource for EmulationProbe {
    fn load(&self, context: &Context) -> Loaded {
        let loaded =
            if self.options.without_hooks { Loaded::default() } else { Real.load(context) };
        self.state().loaded = loaded.clone();
        loaded
    }
}

#[async_trait]
impl Spawner for EmulationProbe {
    async fn run(&self, mut invocation: Invocation) -> io::Result<Output> {
        let (hook, event) = (invocation.hook.clone(), invocation.event);
        let key = self.runs.fetch_add(1, Ordering::Relaxed).to_string();
        self.timeline.record(Entry::Hook(Box::new(HookRun {
            hook: hook.configured.command.clone(),
            event: hook.configured.event.clone(),
            key: key.clone(),
            stdin: excerpt(&invocation.stdin),
            listed: Some(self.listed(&hook)),
            ..HookRun::default()
        })));
        let limit = invocation.limits.timeout.min(Duration::from_secs_f64(self.options.patience));
        invocation.limits.timeout = limit;
        let began = Instant::now();
        let result = Real.run(invocation).await;
        let mut outcome =
            HookOutcome { seconds: began.elapsed().as_secs_f64(), ..HookOutcome::default() };
        if let Ok(output) = &result {
            outcome.exit = output.status.and_then(|status| status.code());
            (outcome.stdout, outcome.stderr) = (excerpt(&output.stdout), excerpt(&output.stderr));
        }
        add_reading(
            &mut outcome,
            understand(&hook, event, &result, &self.emulation.rules),
            event,
            limit,
        );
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
        Decision::Deny if event == Event::Stop => (Answer::ContinueTurn, reason),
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
                Ok(Outcome { text: excerpt(&content), failed: false })
            }
            _ => Ok(Outcome::default()),
        }
    }
}

/// The folder of a command that is `cd FOLDER` and nothing else.
fn plain_cd(command: &str) -> Option<String> {
    let expands = command.contains(['$', '`', '~', '*', ';', '&', '|', '<', '>', '\n']);
    match shlex::split(command.strip_prefix("cd ")?)?.as_slice() {
        [folder] if !expands => Some(folder.clone()),
        _ => None,
    }
}
