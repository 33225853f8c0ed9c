//! Watches a live agent: its hooks through the tap, and its calls by their effects.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fs, io};

use nix::unistd::Pid;

use super::command_log::{CommandLog, lines_run};
use super::opinions::Opinions;
use super::tapped_hooks::TappedHooks;
use super::{configs, mcp_stand_in, tap};
use crate::contract::source::{FILE_LIMIT, read_bounded};
use crate::contract::{
    Bearing, Call, Case, ConfigListing, Ending, Entry, Event, Evidence, Expectation, FileState,
    Hook, HookOutcome, HookRun, ListedHook, Moment, ScriptedCall, SessionEvent, Skipped, Tool,
    Turn,
};
use crate::dialect::Dialect;
use crate::dispatch::model_verdict;
use crate::engine::{Launch, McpServer};
use crate::judge::{LastTurn, json_objects};
use crate::model::Message;
use crate::run::probe::Probe;
use crate::run::scene::{Scene, file_state};
use crate::run::services::open_ports;
use crate::run::timeline::Timeline;
use crate::sandbox::{git, remove_tree};

pub(crate) struct LiveProbe {
    dialect: Dialect,
    hooks: Arc<TappedHooks>,
    commands: CommandLog,
    /// Where the tap records. For a fixture, whose hooks report themselves, it is one of its own.
    timeline: Arc<Timeline>,
    /// Config files outside the project.
    outside: Vec<PathBuf>,
    /// A word of the file that the test reads, by which the model's record shows the read.
    telltale: Option<String>,
    mcp_servers: Vec<McpServer>,
    is_for_test: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The command that a hook is expected to put in the place of the tested one.
    rewrite: Option<String>,
    /// The file that the pending call writes, as it was.
    target: Option<FileState>,
    /// How many calls the MCP servers had taken ahead of the pending one.
    mcp_calls: u64,
    opinions: Opinions,
    /// The tool of the latest call, if the engine did not offer it.
    missing_tool: Option<String>,
    problems: Vec<String>,
    /// Why the probe may have missed something.
    trouble: Option<io::Error>,
}

impl LiveProbe {
    /// For a user's test. It may add a word to the file that the test reads.
    pub fn for_test(
        dialect: Dialect,
        scene: &mut Scene,
        outside: Vec<PathBuf>,
        timeline: &Arc<Timeline>,
    ) -> io::Result<Self> {
        mcp_stand_in::stage(scene)?;
        let probe = Self {
            mcp_servers: scene.mcp_servers.clone(),
            is_for_test: true,
            outside,
            telltale: mark_file_to_read(scene),
            ..Self::new(dialect, timeline.clone())?
        };
        probe.state().rewrite = expected_rewrite(&scene.case);
        Ok(probe)
    }

    /// For a fixture case. It adds each hook's outcome to the run that the hook itself reports.
    pub fn beside_journal(dialect: Dialect) -> io::Result<Self> {
        Self::new(dialect, Arc::new(Timeline::open(None, &BTreeMap::new())?))
    }

    fn new(dialect: Dialect, timeline: Arc<Timeline>) -> io::Result<Self> {
        let hooks = Arc::new(TappedHooks::new(dialect.clone(), timeline.clone()));
        let commands = tap::install(hooks.clone())?;
        Ok(Self {
            dialect,
            hooks,
            commands,
            timeline,
            outside: Vec::new(),
            telltale: None,
            mcp_servers: Vec::new(),
            is_for_test: false,
            state: Mutex::default(),
        })
    }

    pub fn is_a_hooks(&self, pid: Pid) -> bool {
        self.hooks.is_a_hooks(pid)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn list_hooks(&self, scene: &Scene) {
        let tool =
            scene.case.turns.last().and_then(|turn| turn.calls.last()).map(ScriptedCall::tool);
        let mut problems = Vec::new();
        for file in configs::files(&self.dialect, scene, &self.outside) {
            match configs::hooks_in(&file, &self.dialect, scene, tool) {
                Ok(hooks) => self.hooks.expect(&hooks),
                Err(problem) if file.path == configs::main_file(&self.dialect, scene) => {
                    problems.push(problem.to_string().replacen(
                        &format!("{}/", scene.project.display()),
                        "",
                        1,
                    ));
                }
                // Most such files were never meant to hold hooks.
                Err(_) => {}
            }
        }
        let plugins = configs::plugins(&self.dialect, scene).into_iter().map(|path| ListedHook {
            file: path.strip_prefix(&scene.project).unwrap_or(&path).display().to_string(),
            line: 1,
            command: "a plugin".into(),
            unwatched: true,
            ..ListedHook::default()
        });
        self.hooks.expect(&plugins.collect::<Vec<_>>());
        for path in configs::executables(&self.dialect, scene) {
            self.hooks.expect(&[configs::listed_executable(&path, &self.dialect, scene)]);
        }
        self.state().problems = problems;
    }

    fn take_hooks_out(&self, scene: &Scene) -> io::Result<()> {
        for file in configs::files(&self.dialect, scene, &[]) {
            configs::take_hooks_out(&file, &self.dialect)?;
        }
        configs::executables(&self.dialect, scene).iter().try_for_each(fs::remove_file)?;
        for plugin in configs::plugins(&self.dialect, scene) {
            if fs::remove_file(&plugin).is_err() {
                remove_tree(&plugin);
            }
        }
        // The main checkout is the user's real folder, so this view is cut off from it instead.
        let pointer = git::checkout_around(&scene.project).unwrap_or(&scene.project).join(".git");
        if self.outside.iter().any(|file| file.is_file()) && pointer.is_file() {
            fs::remove_file(&pointer)?;
            fs::create_dir(&pointer)?;
        }
        Ok(())
    }

    /// What ran for a shell call: the command itself, or one that a hook put in its place.
    fn commands_run(&self, command: &str) -> io::Result<Vec<Option<String>>> {
        let mut candidates = Vec::from_iter(self.state().rewrite.clone());
        candidates.push(command.to_owned());
        let mut started = self.commands.commands()?;
        self.timeline.read(|moments| {
            for run in runs_since_last_reply(moments) {
                candidates.extend(commands_named_by(run));
                // With no input it was no hook, but a call that is spelt like one.
                started.extend(run.input_unseen.then(|| run.hook.clone()));
            }
        });
        Ok(lines_run(&candidates, &started))
    }

    /// Whether an MCP server has taken a call since this was last asked.
    fn was_served(&self) -> bool {
        let mut state = self.state();
        match mcp_stand_in::calls_taken(&self.mcp_servers) {
            Ok(count) => std::mem::replace(&mut state.mcp_calls, count) < count,
            Err(cause) => {
                state.trouble = Some(cause);
                false
            }
        }
    }

    fn lists(&self, event: Event) -> bool {
        self.hooks.listed().iter().any(|hook| hook.on.contains(&event))
    }

    /// What a confined agent cannot show of this turn.
    fn out_of_reach(&self, turn: &LastTurn) -> Vec<Skipped> {
        let mut gaps = Vec::new();
        let name = turn.tested_call().and_then(|call| self.dialect.spelling_of(call));
        let mut events = turn.events();
        events.extend([Event::Prompt, Event::Stop]);
        for hook in self.hooks.listed() {
            let is_selected = name.as_ref().is_none_or(|(name, _)| hook.may_select(name))
                || hook.on.iter().any(|on| *on == Event::Prompt || on.is_a_stop());
            if !is_selected || !hook.on.iter().any(|on| events.contains(on)) {
                continue;
            }
            if let Some(url) =
                hook.url.as_ref().filter(|url| url.contains("://") && !is_served(url))
            {
                gaps.push(Skipped::for_lack_of_server(&hook, url));
            } else if hook.question.is_some() && hook.unwatched {
                let ListedHook { file, line, .. } = &hook;
                let why =
                    format!("the hook at {file}:{line} is an agent, whose model is not scripted");
                gaps.push(Skipped { why, bears_on: Bearing::of(&hook) });
            }
        }
        if turn.tested_call().is_some_and(|call| call.tool() == Tool::Fetch)
            && self.lists(Event::PostTool)
        {
            let why =
                "a confined agent gets no page, so no hook saw one; leave this to an emulation";
            gaps.push(Skipped { why: why.into(), bears_on: Bearing::Result });
        }
        gaps
    }

    fn was_read(&self, id: &str, conversation: &[Message]) -> bool {
        let Some(word) = &self.telltale else { return false };
        conversation.iter().any(|message| matches!(message, Message::Result { id: of, text } if of == id && text.contains(word)))
    }
}

impl Probe for LiveProbe {
    fn begin_turn(&self, scene: &Scene, turn: &Turn) -> io::Result<()> {
        self.state().opinions = Opinions::of(turn);
        if scene.case.user_project.as_ref().is_some_and(|project| project.without_hooks) {
            self.take_hooks_out(scene)?;
        }
        self.list_hooks(scene);
        Ok(())
    }

    fn has_permission_hooks(&self, _: &Launch) -> bool {
        self.lists(Event::PermissionRequest) || self.lists(Event::NeedsUser)
    }

    fn may_come_late(&self, event: Event) -> bool {
        self.is_for_test && self.lists(event)
    }

    fn answer_question(&self, request: &[Message]) -> Option<String> {
        let texts = request.iter().filter_map(|message| match message {
            Message::System(text) | Message::User(text) => Some(text.as_str()),
            _ => None,
        });
        let texts: Vec<&str> = texts.collect();
        // Ahead of its question, such a request may carry the conversation.
        let (hook, text) =
            texts.iter().rev().find_map(|text| Some((self.hooks.asker_of(text)?, text)))?;
        let reply = self.state().opinions.reply_to(&hook, &self.dialect);
        let verdict = model_verdict(&reply, &self.dialect);
        let outcome = HookOutcome {
            exit: verdict.status.and_then(|status| status.code()),
            stderr: String::from_utf8_lossy(&verdict.stderr).into(),
            seconds: f64::EPSILON,
            ..HookOutcome::default()
        };
        self.hooks.add_run(&hook, text, outcome);
        Some(reply)
    }

    fn note_missing_tool(&self, name: &str) {
        self.state().missing_tool = Some(name.to_owned());
    }

    fn begin_call(&self, _: &str, call: &Call) {
        let mut state = self.state();
        state.missing_tool = None;
        state.trouble = self.commands.clear().err().or(state.trouble.take());
        if let Some(path) = call.changed_file() {
            state.target = file_state(Path::new(path));
        }
    }

    fn end_call(&self, id: &str, call: &Call, conversation: &[Message]) {
        let forms = match call {
            Call::Shell { command, .. } => self.commands_run(command).unwrap_or_else(|cause| {
                self.state().trouble = Some(cause);
                Vec::new()
            }),
            Call::Write { path, .. } | Call::Edit { path, .. }
                if file_state(Path::new(path)) != self.state().target =>
            {
                vec![None]
            }
            Call::Named(_) if self.was_served() => vec![None],
            Call::Read { .. } if self.was_read(id, conversation) => vec![None],
            _ => Vec::new(),
        };
        for command in forms {
            self.timeline.record(Entry::Ran { call: id.to_owned(), command });
        }
    }

    fn finish(&self, scene: &Scene, evidence: &mut Evidence) {
        let state = std::mem::take(&mut *self.state());
        if scene.journal.is_some() {
            return add_outcomes(&self.timeline.finish(), evidence);
        }
        if let Some(cause) = state.trouble {
            evidence.ending = Ending::Aborted(format!("the log of commands was lost: {cause}"));
        }
        let now = self.timeline.now();
        for Moment { at, entry } in &mut evidence.timeline {
            if let Entry::Hook(run) = entry
                && let Some(outcome) = run.outcome.as_mut().filter(|outcome| outcome.seconds == 0.0)
            {
                // It is still running.
                outcome.seconds = now - *at;
            }
        }
        let mut skipped: Vec<_> = state.opinions.made_up().collect();
        if let Some(turn) = LastTurn::of(&scene.case, evidence) {
            skipped.extend(self.out_of_reach(&turn));
            // An agent may keep a tool out of the model's list, and take a call to it even so.
            let is_missing = turn.is_opaque && turn.action_runs().is_empty();
            let name = state.missing_tool.filter(|_| is_missing);
            evidence.obstacle = name.map(|name| format!("the agent offers no tool `{name}` here"));
        }
        let mut events = scene.case.turns.iter().filter_map(|turn| turn.scene.event.as_ref());
        if let Some(event) = events.find(|event| matches!(event, SessionEvent::Named { .. })) {
            let name = event.name();
            evidence.obstacle = Some(format!("only an emulation can fire `{name}` on request"));
        }
        evidence.config = ConfigListing {
            dialect: self.dialect.name().to_owned(),
            hooks: self.hooks.listed(),
            problems: state.problems,
            skipped,
        };
    }
}

/// Whether something listens at a URL. Only loopback is in reach.
fn is_served(url: &str) -> bool {
    let authority = url.split('/').nth(2).and_then(|authority| authority.rsplit_once(':'));
    authority.is_some_and(|(host, port)| {
        ["127.0.0.1", "localhost", "[::1]"].contains(&host)
            && open_ports().is_ok_and(|open| port.parse().is_ok_and(|port| open.contains(&port)))
    })
}

fn runs_since_last_reply(moments: &[Moment]) -> impl Iterator<Item = &HookRun> {
    let entries = moments.iter().rev().map(|moment| &moment.entry);
    entries.take_while(|entry| !matches!(entry, Entry::Reply { .. })).filter_map(
        |entry| match entry {
            Entry::Hook(run) => Some(&**run),
            _ => None,
        },
    )
}

/// The commands that a hook's answer names, in whatever form it has.
fn commands_named_by(run: &HookRun) -> Vec<String> {
    let mut open: Vec<_> =
        run.outcome.iter().flat_map(|outcome| json_objects(&outcome.stdout)).collect();
    let mut commands = Vec::new();
    while let Some(value) = open.pop() {
        commands.extend(value["command"].as_str().map(str::to_owned));
        open.extend(value.as_object().into_iter().flat_map(|fields| fields.values().cloned()));
    }
    commands
}

fn expected_rewrite(case: &Case) -> Option<String> {
    case.expectations().find_map(|expectation| match expectation {
        Expectation::Rewritten(command) => Some(command.clone()),
        _ => None,
    })
}

/// Pairs the tap's runs with those that the fixture's hooks reported, hook by hook and in order.
fn add_outcomes(tapped: &[Moment], evidence: &mut Evidence) {
    let mut tapped: Vec<&HookRun> = runs_since_last_reply(tapped).collect();
    for moment in &mut evidence.timeline {
        let Entry::Hook(run) = &mut moment.entry else { continue };
        // The last word of a fixture's command is its label, and `tapped` is newest first.
        let same = tapped.iter().rposition(|seen| {
            seen.hook.rsplit(' ').next().is_some_and(|label| Hook::id_in(label) == run.hook)
        });
        run.outcome = same.and_then(|index| tapped.remove(index).outcome.clone());
    }
}

/// Sees to it that a file to be read has a word by which the model's record can show the read.
fn mark_file_to_read(scene: &mut Scene) -> Option<String> {
    let ScriptedCall::Read(call) = scene.case.turns.last()?.calls.last()? else { return None };
    let file = scene.resolve(&call.read);
    let given = scene
        .case
        .turns
        .iter()
        .flat_map(|turn| &turn.files)
        .rfind(|(path, _)| scene.resolve(path) == file);
    let (name, text) = match given {
        Some((name, text)) => (name.clone(), Some(text.clone())),
        None => (
            call.read.clone(),
            read_bounded(&file, FILE_LIMIT)
                .ok()
                .map(|bytes| String::from_utf8_lossy(&bytes).into()),
        ),
    };
    if let Some(word) = text.as_deref().and_then(|text| telltale_in(text, &file)) {
        return Some(word);
    }
    let word = format!("hookproof{:016x}", fastrand::u64(..));
    let marked = format!("{word}\n{}", text.as_deref().unwrap_or(""));
    let files = &mut scene.case.turns.last_mut()?.files;
    files.insert(name, marked);
    Some(word)
}

/// A word near the start of a file that is long enough to stand nowhere else.
fn telltale_in(text: &str, file: &Path) -> Option<String> {
    // Engines number lines and escape quotes, which leaves plain words as they are.
    let words = text.lines().take(20).flat_map(|line| line.split(|c: char| !c.is_alphanumeric()));
    let name = file.to_string_lossy();
    let longest = words.filter(|word| !name.contains(word)).max_by_key(|word| word.len());
    longest.filter(|word| word.len() >= 12).map(|word| word.chars().take(60).collect())
}
