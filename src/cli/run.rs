//! `hookproof run`.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::Context;
use clap::ValueEnum;

use super::engine_choice::{EngineArgs, EngineChoice, Kind};
use super::inputs::Inputs;
use super::output::OutputArgs;
use super::playing::{PlayArgs, unplayed};
use super::progress::Progress;
use super::selection::Selection;
use super::{Exit, record, runtime};
use crate::contract::{CaseResult, Clause, Results, Run, Suite, Verdict};
use crate::run::schedule::{Batch, Player};
use crate::run::workers::Pool;
use crate::run::{Settings, blank, concluded};
use crate::sandbox::command_line;

const EXAMPLES: &str = "\
Examples:
  hookproof run                                   The whole contract on the reference engine
  hookproof run core --engine codex --engine pi   The core clauses on two agents, side by side
  hookproof run deny.blocks-shell/json --keep     One case, keeping its sandbox
  hookproof run --engine codex --baseline codex.toml
                                                  Fail only where the agent has changed";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    engines: EngineArgs,
    /// The shell that runs the hook scripts [default: /bin/sh]
    #[arg(long, value_enum)]
    hook_shell: Option<HookShell>,
    /// Watch the hooks of a real agent from outside too, for their exit codes, stderr and times
    #[arg(long, hide = true)]
    tap: bool,
    #[command(flatten)]
    playing: PlayArgs,
    #[command(flatten)]
    output: OutputArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum HookShell {
    Dash,
    Bash,
    Busybox,
}

impl HookShell {
    fn name(self) -> &'static str {
        match self {
            Self::Dash => "dash",
            Self::Bash => "bash",
            Self::Busybox => "busybox",
        }
    }

    /// What follows `#!`. Only the system's folders are visible to a confined agent.
    fn interpreter(self) -> anyhow::Result<String> {
        let name = self.name();
        let mut paths =
            ["/bin", "/usr/bin", "/usr/local/bin"].into_iter().map(|dir| format!("{dir}/{name}"));
        let path = paths.find(|path| Path::new(path).is_file());
        let path =
            path.with_context(|| format!("`{name}` is not in /bin, /usr/bin or /usr/local/bin"))?;
        Ok(if matches!(self, Self::Busybox) { path + " sh" } else { path })
    }
}

/// An engine that is ready, with the results that have come in by their place in the suite.
struct Column {
    run: Run,
    player: Player,
    arguments: Vec<String>,
    results: BTreeMap<usize, CaseResult>,
}

pub(crate) fn main(args: Args) -> anyhow::Result<Exit> {
    let choices = args.engines.choices()?;
    let Some(Suite { clauses, scripts }) = args.selection.load()? else {
        return Ok(Exit::Unjudged);
    };
    let hook_shell = args.hook_shell.map(HookShell::interpreter).transpose()?;
    let mut inputs = Inputs::default();
    args.engines.add_to(&mut inputs)?;
    args.selection.add_to(&mut inputs)?;
    let outputs = args.output.prepare(inputs)?;
    outputs.admit(&choices.iter().filter_map(|choice| choice.kind.run()).collect::<Vec<_>>())?;

    let clauses = clauses.into_iter().map(Arc::new);
    let cases = clauses
        .flat_map(|clause| (0..clause.cases.len()).map(move |index| (clause.clone(), index)));
    // The cases of one clause's axes share their sessions, so they stay in one shard.
    let cases: Vec<_> = cases.collect();
    let groups = cases.chunk_by(|(a, i), (b, j)| {
        a.id == b.id && a.cases[*i].across.is_some() && b.cases[*j].across.is_some()
    });
    let cases = args.playing.deal(groups).concat();
    let mut results = record::begin(args.selection.revision(), args.selection.filter());
    let mut columns = Vec::new();
    let finished = runtime::block_on(async {
        let interruptions = runtime::Interruptions::listen()?;
        let (_folder, settings) = args.playing.run_folder()?;
        let settings = Settings { hook_shell, tap: args.tap, ..settings };
        let mut batch = args.playing.batch(scripts, settings.clone(), concluded);
        let work = async {
            columns = get_ready(choices, &settings, &mut results).await;
            args.play(&mut batch, &cases, &mut columns).await;
        };
        let finished = interruptions.watch(work).await.is_some();
        batch.stop().await;
        Ok(finished)
    })?;
    if !finished {
        record::interrupted(&mut results);
    }
    for column in &mut columns {
        for (place, (clause, index)) in cases.iter().enumerate() {
            column.results.entry(place).or_insert_with(|| unplayed(blank(clause, *index)));
        }
    }
    let shard = args.playing.shard();
    let runs = columns.into_iter().map(|column| Run {
        results: column.results.into_values().collect(),
        shard,
        ..column.run
    });
    results.runs.extend(runs);
    outputs.finish(&results)
}

/// Records each engine that cannot play, and leaves it out.
async fn get_ready(
    choices: Vec<EngineChoice>,
    settings: &Settings,
    results: &mut Results,
) -> Vec<Column> {
    let mut pool = None;
    let mut columns = Vec::new();
    for EngineChoice { kind, arguments } in choices {
        let run = kind.run().unwrap_or_default();
        let player = match kind {
            Kind::Reference(reference) => Player::here(reference),
            Kind::Unavailable { engine, why } => {
                record::unavailable(results, &engine, why.to_string());
                continue;
            }
            Kind::Agent(agent) => {
                let pool = match &mut pool {
                    Some(pool) => pool,
                    None => pool.insert(open_pool(settings, results).await),
                };
                match pool.prepare(agent.with_confinement(pool.obstacle().is_none())).await {
                    Ok(agent) => Player::agent(agent, pool),
                    Err(why) => {
                        let reason = format!("{} cannot run: {why}", run.engine);
                        record::unavailable(results, &run.engine, reason);
                        continue;
                    }
                }
            }
        };
        let run = Run { version: player.describe().version.clone(), ..run };
        columns.push(Column { run, player, arguments, results: BTreeMap::new() });
    }
    columns
}

async fn open_pool(settings: &Settings, results: &mut Results) -> Arc<Pool> {
    let pool = Pool::new(settings.clone()).await;
    if let Some(obstacle) = pool.obstacle() {
        let warning =
            format!("agents run unconfined here, with your network and files in reach: {obstacle}");
        record::warn_now(results, warning);
    }
    Arc::new(pool)
}

impl Args {
    async fn play(
        &self,
        batch: &mut Batch<(usize, usize)>,
        cases: &[(Arc<Clause>, usize)],
        columns: &mut [Column],
    ) {
        for (place, (clause, index)) in cases.iter().enumerate() {
            for (number, column) in columns.iter().enumerate() {
                let case = clause.cases[*index].clone();
                batch.add((number, place), &column.player, case, blank(clause, *index));
            }
        }
        let progress = Progress::new(cases.len() * columns.len());
        while let Some(((number, place), mut result)) = batch.next().await {
            let column = &mut columns[number];
            if result.verdict != Verdict::Unsupported {
                result.replay = Some(self.replay(&result, &column.arguments));
            }
            progress.case_finished(&column.run, &result);
            column.results.insert(place, result);
        }
    }

    fn replay(&self, result: &CaseResult, engine: &[String]) -> String {
        let mut words = vec![result.name()];
        words.extend_from_slice(engine);
        words.extend(
            self.selection
                .suite
                .iter()
                .flat_map(|suite| ["--suite".into(), suite.display().to_string()]),
        );
        words.extend(
            self.hook_shell.iter().flat_map(|shell| ["--hook-shell".into(), shell.name().into()]),
        );
        command_line("hookproof run", &words)
    }
}
