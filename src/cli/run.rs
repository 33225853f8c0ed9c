//! `hookproof run`.

use std::sync::Arc;

use super::engine_choice::{EngineArgs, EngineChoice, Kind};
use super::inputs::Inputs;
use super::output::OutputArgs;
use super::playing::PlayArgs;
use super::progress::Progress;
use super::selection::Selection;
use super::{Exit, record, runtime};
use crate::contract::{CaseResult, Results, Run, Suite, Verdict};
use crate::harness::{HookShell, Round, groups};
use crate::run::schedule::Player;
use crate::run::workers::Pool;
use crate::run::{Settings, concluded};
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

pub(crate) fn main(args: Args) -> anyhow::Result<Exit> {
    let choices = args.engines.choices()?;
    let Some(suite) = args.selection.load()? else { return Ok(Exit::Unjudged) };
    let (selection, shard) = (args.selection.chosen(), args.playing.shard());
    let hook_shell = args.hook_shell.map(HookShell::interpreter).transpose()?;
    let mut inputs = Inputs::default();
    args.engines.add_to(&mut inputs)?;
    selection.add_to(&mut inputs)?;
    let outputs = args.output.prepare(inputs)?;
    outputs.admit(&choices.iter().filter_map(|choice| choice.kind.run()).collect::<Vec<_>>())?;
    if shard.is_some() || !selection.filter().is_empty() {
        outputs.refuse_a_claim()?;
    }

    let mut results = record::begin(selection.revision(), selection.filter());
    results.warnings = selection.warnings(&suite);
    let Suite { clauses, scripts } = suite;
    let mut round = Round::new(args.playing.deal(groups(clauses).into_iter()).concat());
    let finished = runtime::block_on(async {
        let interruptions = runtime::Interruptions::listen()?;
        let has_agent = choices.iter().any(|choice| matches!(choice.kind, Kind::Agent(_)));
        let (_folder, settings) = match has_agent {
            true => args.playing.run_folder()?,
            false => args.playing.run_folder_in_memory()?,
        };
        let settings = Settings { hook_shell, tap: args.tap, ..settings };
        let mut batch = args.playing.batch(scripts, settings.clone(), concluded);
        let work = async {
            let engines = enter_engines(&mut round, choices, &settings, &mut results).await;
            let progress = Progress::new(round.size());
            let finished = |engine: usize, run: &Run, result: &mut CaseResult| {
                if result.verdict != Verdict::Unsupported {
                    result.replay = Some(args.replay(result, &engines[engine]));
                }
                progress.case_finished(run, result);
            };
            round.play(&mut batch, finished).await;
        };
        let finished = interruptions.watch(work).await.is_some();
        batch.stop().await;
        Ok(finished)
    })?;
    if !finished {
        record::interrupted(&mut results);
    }
    results.runs.extend(round.into_runs().into_iter().map(|run| Run { shard, ..run }));
    outputs.finish(&results)
}

/// Gives the arguments that name each engine of the round. One that cannot play is recorded, and
/// left out.
async fn enter_engines(
    round: &mut Round,
    choices: Vec<EngineChoice>,
    settings: &Settings,
    results: &mut Results,
) -> Vec<Vec<String>> {
    let mut pool = None;
    let mut entered = Vec::new();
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
        round.enter(Run { version: player.describe().version.clone(), ..run }, player);
        entered.push(arguments);
    }
    entered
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
