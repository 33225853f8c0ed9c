//! Turns what the tap sees of a live agent's hooks into entries of the timeline.

use std::fs;
use std::ops::RangeInclusive;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use nix::unistd::Pid;
use serde_json::Value;

use super::configs::speaker_of;
use super::objection::note_objection;
use crate::contract::{Answer, Entry, Event, HookOutcome, HookRun, ListedHook, clip, template};
use crate::dialect::{Dialect, recognise};
use crate::judge::json_objects;
use crate::run::timeline::Timeline;
use crate::sandbox::OWNER_VARIABLE;

/// Set for a watched hook, and so for all that it starts.
pub(super) const IN_HOOK_VARIABLE: &str = "HOOKPROOF_HOOK";
/// How many characters of a hook's input are kept.
const INPUT_EXCERPT: usize = 4000;

static VARIABLE: LazyLock<regex_lite::Regex> =
    LazyLock::new(|| regex_lite::Regex::new(r"\$(\w+|\{[^}]*\})").expect("the pattern is valid"));

pub(super) struct TappedHooks {
    dialect: Dialect,
    timeline: Arc<Timeline>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    listed: Vec<ListedHook>,
    /// For each run: the entries that it may come from, and the process ids given out while it ran.
    runs: Vec<(Vec<ListedHook>, RangeInclusive<i32>)>,
}

impl TappedHooks {
    pub fn new(dialect: Dialect, timeline: Arc<Timeline>) -> Self {
        Self { dialect, timeline, state: Mutex::default() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds hooks to look out for. An agent may go on running one that a file no longer lists.
    pub fn expect(&self, hooks: &[ListedHook]) {
        let listed = &mut self.state().listed;
        // A file may be written anew between turns, which moves its hooks.
        let is_new = |hook: &&ListedHook| !listed.iter().any(|known| known.says_the_same(hook));
        let new: Vec<_> = hooks.iter().filter(is_new).cloned().collect();
        listed.extend(new);
    }

    pub fn listed(&self) -> Vec<ListedHook> {
        self.state().listed.clone()
    }

    pub fn is_listed(&self, command: &str) -> bool {
        self.state().listed.iter().any(|hook| is_command_of(hook, command))
    }

    /// A hook has started that the system does not let us watch.
    pub fn missed(&self, command: &str) {
        for hook in self.state().listed.iter_mut().filter(|hook| is_command_of(hook, command)) {
            (hook.unwatched, hook.due) = (true, false);
        }
    }

    /// Gives the key of the run.
    pub fn started(&self, command: &str, pid: Pid) -> String {
        let mut state = self.state();
        let sources: Vec<_> =
            state.listed.iter().filter(|hook| is_command_of(hook, command)).cloned().collect();
        let key = state.runs.len().to_string();
        let mut run = HookRun {
            hook: command.to_owned(),
            key: key.clone(),
            input_unseen: true,
            // It counts as one that never ended, until it does.
            outcome: Some(HookOutcome::default()),
            ..HookRun::default()
        };
        set_sources(&mut run, &Vec::from_iter(&sources));
        state.runs.push((sources, pid.as_raw()..=i32::MAX));
        self.timeline.record(Entry::Hook(Box::new(run)));
        key
    }

    /// The input tells which event a command that is listed under several has run for.
    pub fn got(&self, key: &str, input: &[u8]) {
        let state = self.state();
        let Some((sources, _)) = key.parse().ok().and_then(|index: usize| state.runs.get(index))
        else {
            return;
        };
        let best = sources.iter().map(|hook| self.likeness(hook, input)).max();
        let fitting = sources.iter().filter(|hook| Some(self.likeness(hook, input)) == best);
        let fitting = self.plainly_selected(fitting.collect(), input);
        self.timeline.amend(key, |run| {
            run.stdin = clip(&String::from_utf8_lossy(input), INPUT_EXCERPT);
            run.input_unseen = input.is_empty();
            set_sources(run, &fitting);
        });
    }

    pub fn ended(&self, key: &str, mut outcome: HookOutcome) {
        let mut state = self.state();
        if let Some((_, pids)) = key.parse().ok().and_then(|index: usize| state.runs.get_mut(index))
        {
            *pids = *pids.start()..=last_pid().unwrap_or(*pids.start());
        }
        self.timeline.amend(key, |run| {
            tracing::debug!(exit = outcome.exit, "hook `{}` ends", run.hook);
            outcome.answers = self.answers_in(&run.event, &outcome);
            if run.is_on(Event::PostTool) {
                note_objection(&mut outcome);
            }
            run.outcome = Some(outcome);
        });
    }

    /// The hook whose question stands in a request to the model.
    pub fn asker_of(&self, request: &str) -> Option<ListedHook> {
        let mut askers = self.listed();
        askers.retain(|hook| {
            let pieces = hook.question.iter().flat_map(|question| question.split("$ARGUMENTS"));
            let longest = pieces.map(str::trim).max_by_key(|piece| piece.len());
            !hook.unwatched
                && longest.is_some_and(|piece| !piece.is_empty() && request.contains(piece))
        });
        askers.into_iter().rev().max_by_key(|hook| request.contains(&format!("\"{}\"", hook.event)))
    }

    /// Records a run of a hook that is no process.
    pub fn add_run(&self, hook: &ListedHook, input: &str, mut outcome: HookOutcome) {
        let mut state = self.state();
        let key = state.runs.len().to_string();
        state.runs.push((Vec::new(), 0..=0));
        outcome.answers = self.answers_in(&hook.event, &outcome);
        let (stdin, outcome) = (clip(input, INPUT_EXCERPT), Some(outcome));
        let mut run =
            HookRun { hook: hook.command.clone(), key, stdin, outcome, ..HookRun::default() };
        set_sources(&mut run, &[hook]);
        self.timeline.record(Entry::Hook(Box::new(run)));
    }

    /// Whether a process comes from a hook. One that has cleared its environment is known by when
    /// it was started.
    pub fn is_a_hooks(&self, pid: Pid) -> bool {
        let Ok(environment) = fs::read(format!("/proc/{pid}/environ")) else { return false };
        let has = |name: &str| {
            environment.split(|byte| *byte == 0).any(|entry| entry.starts_with(name.as_bytes()))
        };
        has(IN_HOOK_VARIABLE)
            || (!has(OWNER_VARIABLE)
                && self.state().runs.iter().any(|(_, pids)| pids.contains(&pid.as_raw())))
    }

    /// How well an input fits an entry's event: by name, by lacking no field, and by having many.
    fn likeness(&self, hook: &ListedHook, input: &[u8]) -> (bool, bool, usize) {
        let payload: Value = serde_json::from_slice(input).unwrap_or(Value::Null);
        let named = payload
            .as_object()
            .is_some_and(|fields| fields.values().any(|value| *value == hook.event));
        let Some(speaker) = speaker_of(&hook.event, &self.dialect) else {
            return (named, false, 0);
        };
        let (fields, flaws) = speaker.decode(&hook.event, input);
        (named, flaws.is_empty(), fields.len())
    }

    /// Of several entries on one event, those whose matcher and filter name what the input is
    /// about. If none does, the agent reads them in some other way, and all stay.
    fn plainly_selected<'a>(
        &self,
        hooks: Vec<&'a ListedHook>,
        input: &[u8],
    ) -> Vec<&'a ListedHook> {
        let [first, _, ..] = hooks[..] else { return hooks };
        let Some(speaker) = speaker_of(&first.event, &self.dialect) else { return hooks };
        let (fields, _) = speaker.decode(&first.event, input);
        let subject = speaker.spec.events[&first.event].subject.as_deref().unwrap_or("{tool}");
        let subject = template::expand(subject, &fields);
        // A filter is about the command or the path, and not about what the call has returned.
        let argument = fields.get("command").or(fields.get("path")).map(template::as_text);
        let text = argument.unwrap_or_else(|| String::from_utf8_lossy(input).into_owned());
        let selected = hooks.iter().copied().filter(|hook| may_select(hook, &subject, &text));
        Some(selected.collect::<Vec<_>>()).filter(|selected| !selected.is_empty()).unwrap_or(hooks)
    }

    /// The answers that a hook gave in the dialect's forms.
    fn answers_in(&self, event: &str, outcome: &HookOutcome) -> Vec<(Answer, String)> {
        let Some(speaker) = speaker_of(event, &self.dialect) else { return Vec::new() };
        let mut answers = Vec::new();
        for output in json_objects(&outcome.stdout) {
            for (answer, form) in &speaker.spec.events[event].answers {
                let Some(found) = recognise(form, event, &output) else { continue };
                answers.push((*answer, found.get("text").map_or(String::new(), template::as_text)));
            }
        }
        let spec = &speaker.spec.events[event];
        if spec.exit_2 && outcome.exit == Some(2) {
            let answer = if spec.on.iter().any(|on| on.is_a_stop()) {
                Answer::ContinueTurn
            } else {
                Answer::Deny
            };
            answers.push((answer, outcome.stderr.trim().to_owned()));
        }
        answers
    }
}

fn set_sources(run: &mut HookRun, sources: &[&ListedHook]) {
    let mut sources = sources.iter().copied().cloned();
    run.listed = sources.next();
    run.alike = sources.collect();
    run.event = run.listed.as_ref().map_or(String::new(), |hook| hook.event.clone());
}

/// Whether the matcher finds the subject, and the input holds all the fixed text of the filter.
fn may_select(hook: &ListedHook, subject: &str, input: &str) -> bool {
    let pattern = hook.matcher.as_deref().and_then(|text| regex_lite::Regex::new(text).ok());
    let glob = hook.filter.as_deref().and_then(|rule| rule.split_once('(')).map_or("", |(_, g)| g);
    let mut words = glob.split(|c: char| !c.is_alphanumeric());
    pattern.is_none_or(|pattern| pattern.is_match(subject)) && words.all(|w| input.contains(w))
}

/// The process id that was given out last in this namespace.
fn last_pid() -> Option<i32> {
    fs::read_to_string("/proc/loadavg").ok()?.split_whitespace().last()?.parse().ok()
}

/// Whether a shell's command line is this hook's. Some agents fill in variables themselves.
fn is_command_of(hook: &ListedHook, line: &str) -> bool {
    let (configured, line) = (hook.command.trim(), line.trim());
    !hook.unwatched
        && (configured == line
            || with_any_variables(configured).is_some_and(|pattern| pattern.is_match(line)))
}

/// A pattern for a command line with anything in the place of its variables.
fn with_any_variables(command: &str) -> Option<regex_lite::Regex> {
    // An agent fills them in before any shell reads the quotes, so those make no difference.
    let texts: Vec<String> = VARIABLE.split(command).map(regex_lite::escape).collect();
    let pattern = texts.join(".+");
    // A command that is nothing but a variable would fit any line.
    let has_text = pattern.chars().any(char::is_alphanumeric);
    regex_lite::Regex::new(&format!("^{pattern}$")).ok().filter(|_| has_text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hook_is_known_with_its_variables_filled_in_and_nothing_else_is() {
        for (command, line, known) in [
            ("\"$ROOT\"/guard.sh a", "\"$ROOT\"/guard.sh a", true),
            ("$ROOT/guard.sh a", "'/my project'/guard.sh a", true),
            ("sh ${ROOT}/guard.sh", "sh /project/guard.sh", true),
            ("$ROOT/guard.sh a", "/project/guard.sh ab", false),
            ("sh '${ROOT}${/}guard.sh'", "sh '/project/guard.sh'", true),
            ("guard.sh", "cat guard.sh", false),
            ("$GUARD", "ls", false),
        ] {
            let hook = ListedHook { command: command.into(), ..ListedHook::default() };
            assert_eq!(is_command_of(&hook, line), known, "{command}");
        }
    }
}
