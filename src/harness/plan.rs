//! A harness whose clauses and baseline have been read, and which is ready to play.

use std::collections::HashSet;
use std::num::NonZeroUsize;

use super::error::HarnessError;
use super::round::{Chosen, INTERRUPTED, Round, begin, groups, is_unplayed};
use super::runtime::{self, Interruptions};
use super::{Harness, HookShell, Selection};
use crate::contract::{CaseResult, Results, Run, Suite, Surface};
use crate::report::baseline::Expectations;
use crate::report::inputs::Inputs;
use crate::run::schedule::{Batch, Player};
use crate::run::{self, Scripts, Settings, concluded};
use crate::sandbox::RunFolder;

const DISPATCHER_REMARK: &str = "Only the hook library is the vendor's. The agent loop is \
    hookproof's, and a case that this loop would decide is unsupported.";

pub(super) struct Plan {
    pub selection: Selection,
    /// The cases that the selection keeps.
    pub groups: Vec<Vec<Chosen>>,
    /// The name of every case that was read, selected or not.
    pub existing: HashSet<String>,
    pub expected: Expectations,
    pub inputs: Inputs,
    /// Names the engine, and has no results.
    pub run: Run,
    pub warnings: Vec<String>,
    player: Player,
    scripts: Scripts,
    hook_shell: Option<String>,
    repeat: NonZeroUsize,
}

/// How one process plays.
#[derive(Clone, Copy, Default)]
pub(super) struct Manner {
    pub jobs: Option<NonZeroUsize>,
    pub keep: bool,
    /// A signal ends the run in good order. The handlers stay for the life of the process.
    pub takes_signals: bool,
}

impl Plan {
    /// With `only`, it reads just that clause of the contract, which saves a process that plays
    /// one trial most of its time.
    pub fn new(harness: Harness, only: Option<&str>, blessing: bool) -> Result<Self, HarnessError> {
        let Harness { player, selection, baseline, hook_shell, repeat } = harness;
        let repeat = NonZeroUsize::new(repeat)
            .ok_or_else(|| HarnessError::new("`repeat(0)` would play nothing; give 1 or more"))?;
        let all =
            selection.with_own_clauses(only.map_or_else(Suite::builtin, Suite::builtin_only))?;
        let existing = all.case_names().collect();
        let (suite, warnings) = match only {
            Some(_) => (selection.narrow(all)?, Vec::new()),
            None => {
                let suite = selection.choose_from(all)?;
                let warnings = selection.warnings(&suite);
                (suite, warnings)
            }
        };
        let mut inputs = Inputs::default();
        selection.add_to(&mut inputs)?;
        let expected = match baseline {
            Some(path) => Expectations::open(&path, blessing, &mut inputs)?,
            None if blessing => {
                return Err(HarnessError::new(
                    "there is no file to bless; name one with `.baseline(FILE)`",
                ));
            }
            None => Expectations::default(),
        };
        let run = run_of(&player);
        expected.admit([&run])?;
        let hook_shell = hook_shell.map(HookShell::interpreter).transpose()?;
        let (groups, scripts) = (groups(suite.clauses), suite.scripts);
        Ok(Self {
            selection,
            groups,
            existing,
            expected,
            inputs,
            run,
            warnings,
            player,
            scripts,
            hook_shell,
            repeat,
        })
    }

    pub fn cases(&self) -> impl Iterator<Item = &Chosen> {
        self.groups.iter().flatten()
    }

    /// Why the engine can play none of a group's cases, where that is known without playing.
    pub fn obstacle(&self, group: &[Chosen]) -> Option<String> {
        let engine = self.player.describe();
        let mut first = group[0].case().clone();
        if first.across.is_some() {
            // Without its plain point, no value of a sweep is played.
            first.name = crate::contract::PLAIN.into();
        }
        let (case, scripts) = run::example(&first, engine, &self.scripts);
        run::bind(&case, engine, &scripts).err().map(|why| why.to_string())
    }

    /// Gives a result for each of these cases, and shows it to `finished` as it comes. It blocks
    /// its thread, which must be outside any runtime.
    pub fn play(
        &self,
        cases: Vec<Chosen>,
        manner: Manner,
        mut finished: impl FnMut(&mut CaseResult),
    ) -> Result<Vec<CaseResult>, HarnessError> {
        let Manner { jobs, keep, takes_signals } = manner;
        let mut round = Round::new(cases);
        round.enter(self.run.clone(), self.player.clone());
        runtime::for_playing()?.block_on(async {
            let interruptions = takes_signals.then(Interruptions::listen).transpose()?;
            let folder = RunFolder::create(keep)?;
            let (temp, hook_shell) = (folder.path().to_owned(), self.hook_shell.clone());
            let settings = Settings { temp, keep, hook_shell, ..Settings::default() };
            let mut batch =
                Batch::new(self.scripts.clone(), settings, jobs, self.repeat, concluded);
            let work = round.play(&mut batch, |_, _, result| finished(result));
            match interruptions {
                Some(interruptions) => drop(interruptions.watch(work).await),
                None => work.await,
            }
            batch.stop().await;
            Ok::<_, HarnessError>(())
        })?;
        Ok(round.into_runs().into_iter().flat_map(|run| run.results).collect())
    }

    /// These cases' results as a whole document. `filter` says what, beside the selection, has left
    /// cases out.
    pub fn results(&self, cases: Vec<CaseResult>, filter: Vec<String>) -> Results {
        let mut results =
            begin(self.selection.revision(), [self.selection.filter(), filter].concat());
        results.gaps.extend(cases.iter().any(is_unplayed).then(|| INTERRUPTED.to_owned()));
        results.warnings.clone_from(&self.warnings);
        results.runs.push(Run { results: cases, ..self.run.clone() });
        results
    }
}

fn run_of(player: &Player) -> Run {
    let engine = player.describe();
    Run {
        engine: engine.name.clone(),
        version: engine.version.clone(),
        dialect: engine.dialect.name().to_owned(),
        surface: engine.surface,
        remark: (engine.surface == Surface::Dispatcher).then(|| DISPATCHER_REMARK.to_owned()),
        ..Run::default()
    }
}
