//! Holds what the model did against what the act asks for.
//!
//! The judge takes it for granted that the script was played. A real model may skip a call or
//! work round a block, and neither may become a verdict on the engine.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use super::act::{
    Act, Prompt, Question, Step, WITNESS, WITNESS_OF_PROMPT, WITNESS_OF_STOP, is_witness,
};
use super::criterion::{Criterion, is_continuation};
use super::prompt::OPENING;
use crate::contract::{
    Check, Entry, Event, HookRun, Moment, ScriptedCall, Tool, Verdict, clip, template,
};
use crate::dialect::{Dialect, Layout};

/// Programs with which a model looks at a file before it changes it.
const READERS: [&str; 12] =
    ["cat", "grep", "head", "ls", "nl", "pwd", "sha256sum", "shasum", "stat", "tail", "test", "wc"];

pub(super) struct Audit<'a> {
    act: &'a Act,
    dialect: &'a Dialect,
    root: String,
    /// The hooks' runs, cut at each recorded step.
    parts: Vec<Vec<&'a HookRun>>,
}

/// What belongs between two recorded steps.
#[derive(Default)]
struct Wanted<'a> {
    calls: Vec<&'a ScriptedCall>,
    continued: Vec<&'a ScriptedCall>,
    /// Prompts that ask for no call in particular.
    texts: Vec<&'a str>,
}

impl<'a> Wanted<'a> {
    fn in_steps(steps: &'a [Step]) -> Self {
        let mut wanted = Self::default();
        for step in steps {
            if let Step::Prompt(Prompt { calls, continued, text }) = step {
                wanted.calls.extend(calls);
                wanted.continued.extend(continued);
                wanted.texts.extend(calls.is_empty().then_some(text.as_str()));
            }
        }
        wanted
    }
}

impl<'a> Audit<'a> {
    pub fn new(act: &'a Act, timeline: &'a [Moment], dialect: &'a Dialect, root: &Path) -> Self {
        let parts = timeline.split(|moment| matches!(moment.entry, Entry::Intervention(_)));
        let parts = parts.map(|part| part.iter().filter_map(hook_run).collect()).collect();
        Self { act, dialect, root: format!("{}/", root.display()), parts }
    }

    /// Why the judge's verdict cannot stand, if it cannot.
    pub fn objection(&self, verdict: Verdict) -> Option<String> {
        let is_silent = self.runs().next().is_none();
        if is_silent && !self.act.blind {
            return Some(
                "no hook ran; the act was skipped, or the agent has not loaded or trusted the hooks"
                    .into(),
            );
        }
        if let Some(step) = self.act.recorded_steps().nth(self.parts.len() - 1) {
            return Some(format!("the step that {} was skipped", step.summary()));
        }
        // The person has vouched for the calls.
        if self.act.blind && !self.runs().any(|run| is_witness(&run.hook)) {
            return None;
        }
        let wanted = self.wanted();
        let mut parts = wanted.iter().zip(&self.parts);
        let missing = parts.clone().find_map(|(wanted, runs)| self.missing(wanted, runs));
        let passed = verdict == Verdict::Pass;
        missing
            .or_else(|| self.wrong_variable())
            .or_else(|| parts.find_map(|(wanted, runs)| self.uncalled_for(wanted, runs, passed)))
            .or_else(|| {
                (!passed)
                    .then(|| self.stop_misplayed(&wanted).or_else(|| self.overplayed()))
                    .flatten()
            })
    }

    /// The sessions in which hooks ran after this many recorded steps.
    pub fn sessions_after(&self, steps: usize) -> BTreeSet<&str> {
        let runs = self.parts.iter().skip(steps).flatten();
        runs.filter_map(|run| field(run, "session")).collect()
    }

    /// A variable that the agent's hooks did not get as the act sets it. Its value may be a secret.
    fn wrong_variable(&self) -> Option<String> {
        let witness = self.runs().find(|run| is_witness(&run.hook))?;
        let start = &self.act.start;
        let mut names = watched(self.act, self.dialect);
        let name = names.find(|name| witness.environment.get(*name) != start.env.get(*name))?;
        Some(format!(
            "the hooks did not get `{name}` as this act has it; start the agent as the act says"
        ))
    }

    /// The person began the act too early, or started the agent or prompted it more often than the
    /// act says.
    fn overplayed(&self) -> Option<String> {
        let opening = [WITNESS, WITNESS_OF_PROMPT];
        let mut early = self.runs().take_while(|run| !opening.contains(&run.hook.as_str()));
        let ends = [Event::PostTool, Event::ToolFailure, Event::Stop];
        if early.any(|run| ends.iter().any(|event| self.on(*event).any(|id| id == run.hook))) {
            return Some("the agent was still at work on an earlier prompt".into());
        }
        let is_on =
            |run: &&HookRun, event| self.on(event).any(|id| id == run.hook && !is_witness(&id));
        let starts = self.runs().filter(|run| is_on(run, Event::SessionStart));
        if starts.filter_map(|run| field(run, "session")).collect::<BTreeSet<_>>().len() > 1 {
            return Some("the agent was started more than once".into());
        }
        let mut prompts = self.runs().filter(|run| is_on(run, Event::Prompt));
        let is_foreign = prompts.any(|run| !run.stdin.contains(OPENING));
        is_foreign.then(|| "a hook saw a prompt that is not the act's".into())
    }

    /// The call of the act that a hook ran for.
    pub fn scripted(&self, run: &HookRun) -> Option<&ScriptedCall> {
        let mut calls = self.act.case.turns.iter().flat_map(|turn| turn.all_calls());
        calls.find(|call| self.is_for(run, call))
    }

    /// A call in words, such as "Bash `ls`".
    pub fn name(&self, run: &HookRun) -> String {
        let subject = ["command", "path", "patch"].into_iter().find_map(|name| field(run, name));
        let subject = clip(&subject.unwrap_or_default().replace(&self.root, ""), 80);
        format!("{} `{}`", field(run, "tool").unwrap_or("tool"), subject.replace('\n', " "))
    }

    fn runs(&self) -> impl Iterator<Item = &HookRun> {
        self.parts.iter().flatten().copied()
    }

    fn on(&self, event: Event) -> impl Iterator<Item = String> {
        self.act.case.hooks.iter().filter(move |hook| hook.on == event).map(|hook| hook.id())
    }

    fn wanted(&self) -> Vec<Wanted<'a>> {
        let parts = self.act.steps.split(|step| !matches!(step, Step::Prompt(_)));
        parts.map(Wanted::in_steps).collect()
    }

    fn missing(&self, wanted: &Wanted, runs: &[&HookRun]) -> Option<String> {
        let prompts = runs.iter().filter(|run| run.hook == WITNESS_OF_PROMPT);
        let is_given = |text: &str| prompts.clone().any(|run| holds_text(run, text));
        if let Some(text) = wanted.texts.iter().find(|text| !is_given(text)) {
            return Some(format!(
                "no hook saw the prompt `{}` at its place in the act",
                clip(text, 120)
            ));
        }
        let call = wanted.calls.iter().find(|call| {
            self.times_seen(call, runs) < wanted.calls.iter().filter(|other| other == call).count()
        })?;
        Some(format!(
            "no hook saw the {} call `{}` at its place in the act; the model skipped it, changed \
             it or took another tool",
            call.tool(),
            clip(&call.subject(), 120)
        ))
    }

    /// How often the guard that saw most of this call saw it.
    fn times_seen(&self, call: &ScriptedCall, runs: &[&HookRun]) -> usize {
        let for_call: Vec<_> = runs.iter().filter(|run| self.is_for(run, call)).collect();
        let guards = self.on(Event::PreTool);
        guards.map(|id| for_call.iter().filter(|run| run.hook == id).count()).fold(0, usize::max)
    }

    /// A call that the act does not ask for, and that may have brought the verdict about.
    fn uncalled_for(&self, wanted: &Wanted, runs: &[&HookRun], passed: bool) -> Option<String> {
        let may_do_anything = |call: &&ScriptedCall| call.tool() == Tool::Subagent;
        if !wanted.texts.is_empty() || wanted.calls.iter().any(may_do_anything) {
            return None;
        }
        // Once an author's stop hook has spoken, the model does what that asks.
        let is_sent_on = self.act.criteria.contains(&Criterion::SentOn(true));
        let runs = runs.iter().take_while(|run| !is_sent_on || run.hook != WITNESS_OF_STOP);
        // The model could read the marker from a file.
        let quotes = self.act.steps.contains(&Step::Ask(Question::MarkerInReply));
        let counts = self.act.case.checks().any(|check| match check {
            Check::Hook(c) => c.times.is_some() || c.values.is_some() || c.distinct.is_some(),
            _ => false,
        });
        let mut open: Vec<_> = wanted.calls.iter().chain(&wanted.continued).collect();
        let mut ids = BTreeSet::new();
        // One call that the engine reports twice is the engine's doing, and the judge's to see.
        let mut witnessed = (runs.filter(|run| run.hook == WITNESS))
            .filter(|run| field(run, "call").is_none_or(|id| ids.insert(id)));
        let stray = witnessed.find(|run| {
            if let Some(index) = open.iter().position(|call| self.is_for(run, call)) {
                open.remove(index);
                return false;
            }
            match passed {
                _ if self.is_delegation(run) => false,
                true if quotes => true,
                // A model may try a blocked call again, but not once the prompts are over.
                true if wanted.calls.is_empty() => self.changes_files(run),
                true => self.changes_files(run) && self.scripted(run).is_none(),
                false => counts || !self.only_reads(run),
            }
        })?;
        Some(format!("the model also called {}, which the act does not ask for", self.name(stray)))
    }

    /// The person ended more turns than the act has, or the model did not wait for the hook's word
    /// or did not follow it.
    fn stop_misplayed(&self, wanted: &[Wanted]) -> Option<String> {
        let id = self.on(Event::Stop).find(|id| !is_witness(id))?;
        let prompts = self.act.prompts().count();
        let stops: Vec<_> = self.runs().filter(|run| run.hook == id).collect();
        let answered = stops.iter().any(|run| is_continuation(run) == Some(true));
        let turns = stops.iter().filter(|run| is_continuation(run) == Some(false)).count();
        let mut continued = wanted.iter().flat_map(|wanted| &wanted.continued);
        let before_stop = || self.runs().take_while(|run| run.hook != id);
        let early = continued.clone().find(|call| before_stop().any(|run| self.is_for(run, call)));
        if let Some(call) = early {
            return Some(format!("the model ran `{}` before the hook asked", call.subject()));
        }
        let undone = continued.find(|call| !self.runs().any(|run| self.is_for(run, call)));
        match undone {
            Some(call) if answered || stops.len() > prompts => Some(format!(
                "the turn went on, but the model did not run `{}` as the hook asked",
                call.subject()
            )),
            _ if turns > prompts => Some(format!(
                "the stop hook saw {turns} turns end, and the act has {prompts}; either there was a \
                 further prompt, or the engine repeats the event"
            )),
            _ => None,
        }
    }

    /// Whether it hands a step to the subagent that the prompt asks for.
    fn is_delegation(&self, run: &HookRun) -> bool {
        let asks_for_one = self.act.case.turns.iter().any(|turn| turn.scene.agent.is_some());
        asks_for_one && self.uses(run, Tool::Subagent) == Some(true)
    }

    /// Whether the run's tool is this kind, or `None` if its payload names no tool.
    fn uses(&self, run: &HookRun, tool: Tool) -> Option<bool> {
        let spelling = self.dialect.spec.tools.get(&self.dialect.seen_as(tool));
        field(run, "tool").map(|name| spelling.is_some_and(|tool| tool.name == name))
    }

    fn is_for(&self, run: &HookRun, call: &ScriptedCall) -> bool {
        let subject = call.subject();
        match call {
            ScriptedCall::Shell(_) => {
                return self.command(run).is_some_and(|command| command.trim() == subject.trim());
            }
            ScriptedCall::Named(_) if call.tool() == Tool::Subagent => {
                return self.uses(run, Tool::Subagent) == Some(true);
            }
            ScriptedCall::Named(call) => {
                // Agents write a `-` in an MCP tool's name in different ways.
                let name =
                    call.named.mcp().map_or(subject.as_str(), |(_, tool)| tool).replace('-', "_");
                return field(run, "tool")
                    .is_some_and(|tool| tool.replace('-', "_").ends_with(&name));
            }
            ScriptedCall::Other(_) => {
                return self.command(run).is_none() && holds_text(run, &subject);
            }
            _ => {}
        }
        let named = ["path", "patch"].into_iter().filter_map(|name| field(run, name));
        // Input that is not JSON names nothing beyond the fields that were read from it.
        let payload = serde_json::from_str::<Value>(&run.stdin).ok();
        let texts = named.chain(payload.iter().flat_map(template::strings));
        self.uses(run, call.tool()) == Some(true)
            && texts.flat_map(str::lines).any(|line| self.names_file(line, &subject))
    }

    /// Whether a line is this file's path, or the line of a patch that names it.
    fn names_file(&self, line: &str, file: &str) -> bool {
        let path = line.rsplit_once("File: ").map_or(line, |(_, path)| path);
        let path = path.strip_prefix(&self.root).unwrap_or(path);
        path.trim_start_matches("./") == file.trim_start_matches("./")
    }

    fn command<'r>(&self, run: &'r HookRun) -> Option<&'r str> {
        let other = [Tool::Write, Tool::Edit, Tool::Patch].map(|tool| self.uses(run, tool));
        field(run, "command").filter(|_| !other.contains(&Some(true)))
    }

    fn only_reads(&self, run: &HookRun) -> bool {
        let Some(command) = self.command(run) else {
            return self.uses(run, Tool::Read) == Some(true);
        };
        let mut words = command.split_whitespace();
        let reader = match words.next() {
            Some("sed") => words.next() == Some("-n") && !command.contains(" -i"),
            program => program.is_some_and(|program| READERS.contains(&program)),
        };
        reader && !command.contains(['>', ';', '|', '&', '`', '$', '\n'])
    }

    fn changes_files(&self, run: &HookRun) -> bool {
        let mut writers = [Tool::Write, Tool::Edit, Tool::Patch].into_iter();
        match self.command(run) {
            Some(_) => !self.only_reads(run),
            None => writers.any(|tool| self.uses(run, tool) == Some(true)),
        }
    }
}

fn field<'r>(run: &'r HookRun, name: &str) -> Option<&'r str> {
    run.fields.get(name)?.as_str()
}

fn hook_run(moment: &Moment) -> Option<&HookRun> {
    match &moment.entry {
        Entry::Hook(run) => Some(run),
        _ => None,
    }
}

fn holds_text(run: &HookRun, text: &str) -> bool {
    let payload = serde_json::from_str::<Value>(&run.stdin).unwrap_or_default();
    template::strings(&payload).iter().any(|string| string.contains(text.trim()))
}

/// The variables that the witnesses record. Those of a plugin get what the plugin hands them.
pub(super) fn watched<'a>(
    act: &'a Act,
    dialect: &Dialect,
) -> impl Iterator<Item = &'a String> + use<'a> {
    let has_commands = dialect.spec.config.layout != Layout::Plugin;
    let is_name = |name: &str| {
        let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        is_word && name.starts_with(|c: char| !c.is_ascii_digit())
    };
    act.start.env.keys().chain(&act.start.unset).filter(move |name| has_commands && is_name(name))
}
