//! The configured hooks of a user's project, down, and what became of each on each engine, across.

use crate::contract::{HookCoverage, HookState, Run, clip};

/// How many characters of a command stand in a table.
const COMMAND_WIDTH: usize = 60;

pub(super) struct HookRow<'a> {
    pub hook: &'a HookCoverage,
    /// One for each run. It is absent where that engine does not read the hook.
    pub cells: Vec<Option<&'a HookCoverage>>,
}

pub(super) fn rows(runs: &[Run]) -> Vec<HookRow<'_>> {
    let mut rows = Vec::<HookRow>::new();
    for hook in runs.iter().flat_map(|run| &run.hooks) {
        if !rows.iter().any(|row| row.hook.is(hook)) {
            let cells = runs.iter().map(|run| run.hooks.iter().find(|other| other.is(hook)));
            rows.push(HookRow { hook, cells: cells.collect() });
        }
    }
    rows
}

impl HookRow<'_> {
    /// The command, with its middle left out if it is long. Its end names the script.
    pub fn command(&self) -> String {
        super::text::without_middle(&self.hook.command, COMMAND_WIDTH)
    }

    /// The different things that the runs have to say about it.
    pub fn reasons(&self) -> Vec<String> {
        let mut reasons: Vec<String> = Vec::new();
        for why in self.cells.iter().flatten().filter_map(|hook| hook.why.as_deref()) {
            let why = clip(why, 400);
            if !reasons.contains(&why) {
                reasons.push(why);
            }
        }
        reasons
    }
}

/// Such as "3 hooks: 2 ran, 1 never started". Nothing for a run that lists no hook.
pub(super) fn tally(run: &Run) -> Option<String> {
    use HookState::{Crashed, NeverStarted, Ran, Unwatched};
    let parts = [Ran, Crashed, NeverStarted, Unwatched].into_iter().filter_map(|state| {
        let number = run.hooks.iter().filter(|hook| hook.state == state).count();
        (number > 0).then(|| format!("{number} {}", state.phrase()))
    });
    let all = super::text::count(run.hooks.len(), "hook");
    (!run.hooks.is_empty()).then(|| format!("{all}: {}", parts.collect::<Vec<_>>().join(", ")))
}

/// What became of a hook, as a sentence.
pub(super) fn sentence(hook: &HookCoverage) -> String {
    let fate = match hook.state {
        HookState::NeverStarted => "was never started",
        HookState::Unwatched => "was unwatched, so it may or may not have run",
        other => other.phrase(),
    };
    let mut text = format!("the hook at {} on {} {fate}", hook.place(), hook.trigger());
    text.extend(hook.why.iter().map(|why| format!(": {}", clip(why, 400))));
    text
}
