//! Why a hook did not start.

use super::cause::{Cause, Step};
use super::causes::Explainer;
use crate::contract::{Event, ListedHook, ScriptedCall, nearest};
use crate::dialect::Dialect;

const FIX_LOAD: &str = "list the hook in a file that this engine reads, from the folder that it \
    starts in; `hookproof doctor` says which files it reads and what it drops them for";

impl<'a> Explainer<'a> {
    /// Why no hook started for the action.
    pub fn absence(&self) -> Cause<'a> {
        self.absence_on(&[self.turn.events().first().copied().unwrap_or(Event::Prompt)])
    }

    /// Why no hook started on these events, of which the first is the likeliest to be meant.
    pub fn absence_on(&self, events: &[Event]) -> Cause<'a> {
        let config = &self.turn.evidence.config;
        if let Some(problem) = config.problems.first() {
            return Cause::new(
                Step::Loaded,
                format!("the engine drops hooks over {problem}"),
                "mend the config there",
            );
        }
        if config.hooks.is_empty() {
            return Cause::new(Step::Loaded, "the engine loads no hook here", FIX_LOAD);
        }
        let first = events.first().copied().unwrap_or(Event::Prompt);
        self.passed_over(events).unwrap_or_else(|| self.nothing_listed(first))
    }

    /// The hook on these events that was likeliest meant to start, and why it did not.
    pub fn passed_over(&self, events: &[Event]) -> Option<Cause<'a>> {
        let idle = self.idle_on(events);
        Some(self.why_idle(idle.iter().find(|hook| self.is_meant(hook)).or(idle.first())?))
    }

    /// The same, where the hook's entry shows that it was meant for this call. That says more than
    /// the silence of another hook, which may only keep a log.
    pub fn near_miss(&self, events: &[Event]) -> Option<Cause<'a>> {
        let is_miss = |hook: &&ListedHook| self.is_meant(hook) && hook.filter.is_none();
        self.idle_on(events).into_iter().find(is_miss).map(|hook| self.why_idle(hook))
    }

    fn idle_on(&self, events: &[Event]) -> Vec<&'a ListedHook> {
        let runs = self.turn.runs();
        let started = runs.iter().filter(|run| !run.is_in_background());
        let started: Vec<_> = started.filter_map(|run| run.listed.as_ref()).collect();
        let has_started = |hook: &ListedHook| {
            started
                .iter()
                .any(|other| (&other.command, &other.event) == (&hook.command, &hook.event))
        };
        let listed = self.turn.evidence.config.hooks.iter();
        let on_events = listed.filter(|hook| hook.on.iter().any(|on| events.contains(on)));
        on_events.filter(|hook| !has_started(hook)).collect()
    }

    /// Whether a hook's matcher names the tested tool, or nearly does.
    fn is_meant(&self, hook: &ListedHook) -> bool {
        let parts = hook.matcher.as_deref().unwrap_or_default().split(['|', ',', '(']);
        let name = self.tool_name(hook);
        hook.due
            || name.is_some_and(|name| self.names(hook, &name) || nearest(&name, parts).is_some())
    }

    fn why_idle(&self, hook: &'a ListedHook) -> Cause<'a> {
        let unwatched = "the hook for it is of a kind that is not watched";
        let cause = match hook.unwatched {
            true => Cause::new(Step::Answered, unwatched, "see the agent's own log"),
            false => self.not_selected(hook),
        };
        Cause { hook: Some(hook), ..cause }
    }

    fn nothing_listed(&self, on: Event) -> Cause<'a> {
        let config = &self.turn.evidence.config;
        if config.hooks.iter().all(|hook| hook.unwatched && hook.event.is_empty()) {
            return Cause::new(
                Step::Answered,
                "no plugin acted on it",
                "log what the plugin's handler gets",
            );
        }
        let dialect = Dialect::builtin(&config.dialect).ok();
        let event = dialect.and_then(|dialect| {
            let tool = self.case.turns.last()?.calls.last().map(ScriptedCall::tool);
            Some(dialect.spec.events_for(on, tool).next()?.0.to_owned())
        });
        let event = event.unwrap_or_else(|| format!("the {on} event"));
        Cause::new(
            Step::Matched,
            format!("no hook is listed for this under {event}"),
            format!("list one under {event}"),
        )
    }

    /// What a hook's dialect calls the tested tool.
    fn tool_name(&self, hook: &ListedHook) -> Option<String> {
        Some(self.dialect_for(&hook.event)?.spelling_of(self.turn.tested_call()?)?.0)
    }

    fn not_selected(&self, hook: &ListedHook) -> Cause<'a> {
        let evidence = self.turn.evidence;
        match (&hook.matcher, self.tool_name(hook)) {
            (Some(matcher), Some(name)) if !self.names(hook, &name) => {
                let seen = match evidence.emulated {
                    true => format!("the matcher `{matcher}` does not select the tool `{name}`"),
                    false => format!(
                        "the hook never started, and its matcher `{matcher}` does not name `{name}`"
                    ),
                };
                Cause::new(Step::Matched, seen, format!("write `{name}` in the matcher"))
            }
            _ if hook.background => Cause::new(
                Step::Obeyed,
                "the hook runs in the background, so the engine does not wait for its answer",
                "take `async` out of the entry",
            ),
            _ if let Some(filter) = &hook.filter => Cause::new(
                Step::Matched,
                format!("the hook never started, and it has the filter `{filter}`"),
                "widen the filter, or leave the choice to the script",
            ),
            _ if !evidence.emulated && evidence.hook_runs().next().is_none() => {
                Cause::new(Step::Loaded, "the hook never started, and nor did any other", FIX_LOAD)
            }
            _ => Cause::new(
                Step::Matched,
                "the hook never started for it",
                "check the entry's event and its matcher, and that no setting switches it off",
            ),
        }
    }

    /// Whether a hook's matcher lists a tool by any of its names, or stands for all tools.
    fn names(&self, hook: &ListedHook, tool: &str) -> bool {
        let dialect = self.dialect_for(&hook.event);
        let tools = dialect.iter().flat_map(|dialect| dialect.spec.tools.values());
        let aliases = tools.filter(|spec| spec.name == tool).flat_map(|spec| &spec.aliases);
        let mut names = aliases.map(String::as_str).chain(["", "*", ".*", tool]);
        let matcher = hook.matcher.as_deref().unwrap_or_default();
        names.any(|name| matcher.split('|').any(|part| part == name))
    }
}
