//! Lists what the real agent would act on in a test, and an emulation does not know.

use std::path::Path;

use super::permission_rules;
use crate::contract::{
    Answer, Bearing, Call, Case, Effect, Event, Expectation, HookRun, Mode, SessionEvent, Skipped,
    Tool, TurnScene, quoted, suggestion, template,
};
use crate::dispatch::{Holder, Loaded, Registered, selects};
use crate::judge::{LastTurn, has_crashed, json_objects};
use crate::reference::{Asks, Reference};

/// The events that any turn may have.
const OF_EVERY_TURN: [Event; 4] =
    [Event::SessionStart, Event::Prompt, Event::Stop, Event::SessionEnd];
const AFTER_A_CALL: [Event; 2] = [Event::PostTool, Event::ToolFailure];
const BEFORE_A_CALL: [Event; 2] = [Event::PreTool, Event::PermissionRequest];

/// A test that an emulation has played.
pub(super) struct Emulated<'a> {
    pub emulation: &'a Reference,
    pub loaded: &'a Loaded,
    pub project: &'a Path,
    pub case: &'a Case,
    pub scene: &'a TurnScene,
    pub turn: LastTurn<'a>,
    /// The tested call.
    pub call: Option<&'a Call>,
    /// Neither the test nor the emulation could say what the call returns.
    pub made_up_output: bool,
}

fn skips(what: impl std::fmt::Display, bears_on: Bearing) -> Skipped {
    Skipped { why: format!("the emulation skips {what}; use `--live`"), bears_on }
}

fn place(hook: &Registered) -> String {
    format!("{}:{}", hook.file.display(), hook.line)
}

fn has_had_a_say(run: &HookRun) -> bool {
    has_crashed(run) || run.said(Answer::Deny).is_some() || run.is_refused()
}

fn is_hidden(file: &Path) -> bool {
    file.iter().any(|part| part.to_string_lossy().starts_with('.'))
}

fn is_on_any(hook: &Registered, events: &[Event]) -> bool {
    events.iter().any(|event| hook.is_on(*event))
}

impl Emulated<'_> {
    pub fn gaps(&self) -> Vec<Skipped> {
        let mut gaps = self.unmodelled_hooks();
        gaps.extend(self.rules_in(&self.emulation.rules.load.refusal_lists, Bearing::Guards));
        gaps.extend(self.doubts_about_question());
        gaps.extend(self.unknown_result());
        gaps.extend(self.doubts_about_event());
        gaps.extend(self.unread_answers());
        gaps.extend(self.doubts_about_named_tool());
        gaps
    }

    /// Why the engine cannot do the action at all, if it cannot.
    pub fn obstacle(&self) -> Option<String> {
        let (engine, rules) = (&self.emulation.description.name, &self.emulation.rules);
        let specs = rules.dialects.iter().map(|(dialect, _)| &dialect.spec);
        if let Some(SessionEvent::Named { name, .. }) = &self.scene.event {
            let mut events = specs.clone().filter_map(|spec| spec.events.get(name));
            if events
                .any(|event| template::strings(&event.payload.clone().into()).contains(&"{input}"))
            {
                return Some(format!("{name} is about a call; test it with `tool` or `shell`"));
            }
            let known = specs.flat_map(|spec| spec.events.keys().chain(&spec.other_events));
            let known = known.map(String::as_str).chain(["resume", "clear", "compact"]);
            let near = suggestion(name, known.clone());
            let is_known = known.clone().any(|event| event == name);
            return (!is_known).then(|| format!("{engine} has no event `{name}`{near}"));
        }
        let name = self.call.filter(|call| call.tool() == Tool::Unlisted)?.subject();
        let own = specs.flat_map(|spec| spec.tools.values().map(|tool| &tool.name));
        let mut known = own.chain(&rules.matching.other_tools).map(String::as_str);
        let near = suggestion(name, known.clone());
        (!known.any(|tool| tool == name))
            .then(|| format!("the emulation of {engine} knows no tool `{name}`{near}"))
    }

    fn unmodelled_hooks(&self) -> Vec<Skipped> {
        let mut gaps = Vec::new();
        for (hook, what) in self.loaded.unmodelled().filter(|(hook, _)| self.takes_part(hook)) {
            let guards = match self.call {
                Some(_) => is_on_any(hook, &BEFORE_A_CALL),
                None => is_on_any(hook, &[Event::Prompt, Event::PreCompact]),
            };
            // A command is run even so, and its answer heard.
            let is_unheard = guards && !hook.configured.is_command();
            let bearing = match &hook.configured.options.condition {
                _ if is_unheard => Bearing::Guards,
                Some(rule) if self.is_surely_within(rule) => continue,
                // It has run, and the real agent might not have started it.
                Some(_) if hook.configured.is_command() => Bearing::Verdict,
                _ => Bearing::Effects,
            };
            gaps.push(skips(format!("{}: {what}", place(hook)), bearing));
        }
        let left_out = &self.emulation.agent.events.left_out;
        let hooks = self.loaded.hooks.iter().filter(|_| self.scene.event.is_none());
        for hook in hooks.filter(|hook| left_out.contains(&hook.configured.event)) {
            let what = format!("{}: the event {}", place(hook), hook.configured.event);
            gaps.push(skips(what, Bearing::Effects));
        }
        gaps
    }

    /// The file that the call reads or changes, from the project's root if it lies below that.
    fn file(&self) -> Option<&Path> {
        let call = self.call?;
        let is_on_file = matches!(call.tool().effect(), Effect::ReadsFile | Effect::ChangesFile);
        let path = Path::new(call.subject());
        is_on_file.then(|| path.strip_prefix(self.project).unwrap_or(path))
    }

    /// Whether a filter such as `Edit(src/**)` or `Edit(src/**/*.ts)` covers the call's file.
    fn is_surely_within(&self, rule: &str) -> bool {
        let pattern = rule.strip_suffix(')').and_then(|rule| rule.split_once('('));
        let Some((folder, rest)) = pattern.and_then(|(_, glob)| glob.split_once("/**")) else {
            return false;
        };
        let folder = folder.strip_prefix("./").or(folder.strip_prefix('/')).unwrap_or(folder);
        self.file().is_some_and(|file| {
            file.starts_with(folder)
                && file.to_string_lossy().ends_with(rest.trim_start_matches("/*"))
        })
    }

    /// Whether the real agent would start a hook in this turn.
    pub fn takes_part(&self, hook: &Registered) -> bool {
        if !self.may_be_awake(hook) {
            return false;
        }
        if !is_on_any(hook, &BEFORE_A_CALL) && !is_on_any(hook, &AFTER_A_CALL) {
            let delegates = self.turn.requests().iter().any(|request| request.subagent);
            return is_on_any(hook, &OF_EVERY_TURN)
                || (delegates && is_on_any(hook, &[Event::SubagentStart, Event::SubagentStop]))
                || self.scene.event.as_ref().is_some_and(|event| match event {
                    SessionEvent::Compact => hook.is_on(Event::PreCompact),
                    other => other.name() == hook.configured.event,
                });
        }
        let Some((call, event)) = self.call.zip(hook.event()) else { return false };
        let name = hook.dialect.spelling_of(call).filter(|_| event.subject.is_none());
        (event.tools.is_empty() || event.tools.contains(&hook.dialect.seen_as(call.tool())))
            && name.is_none_or(|(name, _)| selects(hook, &name, &self.emulation.rules))
    }

    /// A hook in front matter needs a subagent, or a turn that names its skill.
    fn may_be_awake(&self, hook: &Registered) -> bool {
        let Some(within) = &hook.within else { return true };
        if within.holder == Holder::Agent {
            return self.turn.requests().iter().any(|request| request.subagent);
        }
        let script = serde_json::to_value(&self.case.turns).unwrap_or_default();
        let texts = template::strings(&script);
        let mut words = texts.iter().filter_map(|text| text.split_whitespace().next());
        words.any(|word| within.names.iter().any(|name| name == word.trim_start_matches('/')))
    }

    /// The rules of the agent's own settings that may be about the call.
    fn rules_in(&self, lists: &[String], bearing: Bearing) -> Vec<Skipped> {
        let dialect = &self.emulation.description.dialect;
        let files = self.call.into_iter().cycle().zip(&self.loaded.read);
        let rules =
            files.flat_map(|(call, file)| permission_rules::bearing_on(call, file, lists, dialect));
        rules.map(|rule| skips(rule, bearing)).collect()
    }

    /// Whether the real agent asks decides whether a permission hook fires, and what an `allow` does.
    fn doubts_about_question(&self) -> Vec<Skipped> {
        let mode = self.turn.evidence.mode;
        let Some(call) = self.call.filter(|_| mode != Mode::ApproveAll) else { return Vec::new() };
        let unasked = &self.emulation.agent.gate.unasked;
        let runs = self.turn.runs_on(&[Event::PermissionRequest]);
        let approves = self.case.expectations().any(|one| *one == Expectation::Approved);
        let (mut gaps, mut is_unsure) = (Vec::new(), false);
        if approves || runs.iter().any(|run| has_had_a_say(run)) {
            gaps.extend(self.rules_in(&unasked.approval_lists, Bearing::Verdict));
            is_unsure = match call {
                Call::Shell { command, .. } => {
                    mode == Mode::AcceptEdits || unasked.asks_about(command) == Asks::Perhaps
                }
                _ => call.tool() == Tool::Unlisted,
            };
        }
        let mut hooks = self.loaded.hooks.iter();
        let has_missed_one = runs.is_empty()
            && self.turn.went_through()
            && hooks.any(|hook| hook.is_on(Event::PermissionRequest) && self.takes_part(hook));
        if approves || has_missed_one {
            gaps.extend(self.rules_in(&unasked.question_lists, Bearing::Verdict));
            // Agents take more care outside the project, and with hidden files that they change.
            is_unsure |= self.file().is_some_and(|file| {
                file.is_absolute() || (call.changed_file().is_some() && is_hidden(file))
            });
        }
        let why = format!(
            "the emulation does not know whether the agent asks about {}; use `--live`",
            quoted(call.subject())
        );
        gaps.extend(is_unsure.then_some(Skipped { why, bears_on: Bearing::Verdict }));
        gaps
    }

    /// Output that the real agent acts on in a way that the rules do not say.
    fn unread_answers(&self) -> Vec<Skipped> {
        let mut gaps = Vec::new();
        for run in self.turn.runs() {
            let stdout = run.outcome.as_ref().map_or("", |outcome| &outcome.stdout);
            let mut keys = self.emulation.agent.events.unread.get(&run.event).into_iter().flatten();
            if !stdout.is_empty() && keys.any(|key| stdout.contains(key)) {
                gaps.push(skips(
                    format!("a part of a hook's answer to {}", run.event),
                    Bearing::Effects,
                ));
            }
        }
        gaps
    }

    fn unknown_result(&self) -> Option<Skipped> {
        let call = self.call.filter(|_| self.turn.went_through())?;
        let mut hooks = self.loaded.hooks.iter();
        hooks.find(|hook| is_on_any(hook, &AFTER_A_CALL) && self.takes_part(hook))?;
        let is_whole = self.scene.output.as_ref().is_some_and(|output| !output.is_string());
        // Where no live run backs an emulation, it follows the documents throughout.
        let has_form =
            self.emulation.agent.events.results.knows(call.tool()) || !self.emulation.measured;
        if !is_whole && !has_form {
            let advice = match call.tool().effect() {
                Effect::Any => "give it as a table in `output`, or use `--live`",
                _ => "use `--live`",
            };
            let why = format!("the emulation does not know the form of this result; {advice}");
            return Some(Skipped { why, bears_on: Bearing::Result });
        }
        let why = "an emulation does not make the call, so hooks saw an empty result; \
                   give `output` or `exit`, or use `--live`";
        self.made_up_output.then(|| Skipped { why: why.into(), bears_on: Bearing::Output })
    }

    /// For an event that the dialect only knows by name, answers and most matchers are unknown.
    fn doubts_about_event(&self) -> Vec<Skipped> {
        let mut gaps = Vec::new();
        let name = match &self.scene.event {
            Some(SessionEvent::Named { name, input }) => {
                gaps.extend(self.doubt_about_matcher(name, input));
                name
            }
            _ => return gaps,
        };
        let runs = self.turn.action_runs();
        let unread = runs.iter().filter(|run| run.listed.as_ref().is_some_and(|h| h.on.is_empty()));
        for outcome in unread.filter_map(|run| run.outcome.as_ref()) {
            let wants_deny =
                self.case.expectations().any(|one| matches!(one, Expectation::Denied { .. }));
            let has_json = !json_objects(&outcome.stdout).is_empty();
            let why = format!("the emulation does not know what a hook's answer to {name} does");
            if outcome.exit == Some(2) || (wants_deny && has_json) {
                gaps.push(Skipped { why, bears_on: Bearing::Verdict });
            } else if !outcome.stdout.is_empty() {
                gaps.push(Skipped { why, bears_on: Bearing::Effects });
            }
        }
        gaps
    }

    fn doubt_about_matcher(
        &self,
        name: &str,
        input: &serde_json::Map<String, serde_json::Value>,
    ) -> Option<Skipped> {
        let mut hooks = self.loaded.hooks.iter().filter(|hook| hook.configured.event == name);
        let hook = hooks
            .find(|hook| hook.event().is_none() && !selects(hook, "", &self.emulation.rules))?;
        let advice = match self.emulation.agent.events.subjects.get(name) {
            Some(field) if input.contains_key(field) => return None,
            Some(field) => format!("give `{field}` in `input`"),
            None => "the emulation does not know what it is tried on".into(),
        };
        let why = format!("the hook at {} has a matcher; {advice}", place(hook));
        Some(Skipped { why, bears_on: Bearing::Verdict })
    }

    /// Filters, and events for one kind of tool, go by a kind that a call by name does not have.
    fn doubts_about_named_tool(&self) -> Option<Skipped> {
        let name = self.call.filter(|call| call.tool() == Tool::Unlisted)?.subject();
        let tools = &self.emulation.description.dialect.spec.tools;
        let (kind, _) = tools.iter().find(|(_, tool)| tool.name == name)?;
        let hook = self.loaded.hooks.iter().find(|hook| {
            let options = &hook.configured.options;
            options.condition.is_some()
                || options.command_pattern.is_some()
                || hook.event().is_some_and(|event| event.tools.contains(kind))
        })?;
        let why = format!("the hook at {} goes by the kind of call; use `{kind}`", place(hook));
        Some(Skipped { why, bears_on: Bearing::Verdict })
    }
}
