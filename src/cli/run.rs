//! `hookproof run`.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use clap::ValueEnum;

use super::engine_choice::{EngineArgs, EngineChoice, Kind};
use super::inputs::Inputs;
use super::output::OutputArgs;
use super::progress::Progress;
use super::selection::Selection;
use super::{Exit, record, runtime};
use crate::contract::{CaseResult, Clause, Results, Run, Suite, Verdict};
use crate::run::batch::{Batch, Player};
use crate::run::fence::Fence;
use crate::run::schedule::{Lanes, Shard, cores};
use crate::run::{Scripts, Settings, aborted, judged};
use crate::sandbox::{RunFolder, command_line};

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
    /// How many cases may run at once [default: by the number of cores]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Play each case N times, and name those whose verdicts differ
    #[arg(long, value_name = "N", default_value = "1")]
    repeat: NonZeroUsize,
    /// Play only the Ith of N equal parts
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Keep each case's sandbox, and print where it is
    #[arg(long)]
    keep: bool,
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
    let cases = args.shard.unwrap_or_default().deal(cases);
    let mut results = record::begin(args.selection.revision(), args.selection.filter());
    let mut columns = Vec::new();
    let finished = runtime::block_on(async {
        let interruptions = runtime::Interruptions::listen()?;
        let folder = RunFolder::create(args.keep)?;
        let settings = Settings {
            temp: folder.path().to_owned(),
            keep: args.keep,
            hook_shell,
            ..Settings::default()
        };
        let mut batch = Batch::new(scripts.clone(), settings.clone(), args.repeat.get());
        let work = async {
            columns = get_ready(choices, &scripts, &settings, &mut results).await;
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
            // So that the results of an interrupted run cannot pass for whole ones.
            let unplayed = || {
                judged(clause, *index, &aborted("the run was interrupted".into()), Duration::ZERO)
            };
            column.results.entry(place).or_insert_with(unplayed);
        }
    }
    let shard = args.shard.map(Shard::numbers);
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
    scripts: &Scripts,
    settings: &Settings,
    results: &mut Results,
) -> Vec<Column> {
    let mut fence = None;
    let mut columns = Vec::new();
    for EngineChoice { kind, arguments } in choices {
        let run = kind.run().unwrap_or_default();
        let player = match kind {
            Kind::Reference(reference) => Player::Here(Arc::new(reference)),
            Kind::Unavailable { engine, why } => {
                record::unavailable(results, &engine, why.to_string());
                continue;
            }
            Kind::Agent(agent) => {
                let fence = match &mut fence {
                    Some(fence) => fence,
                    None => fence.insert(probe(settings, results).await),
                };
                match fence.around(*agent, scripts, settings).await {
                    Ok(fenced) => Player::Apart(Arc::new(fenced)),
                    Err(why) => {
                        let reason = format!("{} cannot run: {why}", run.engine);
                        record::unavailable(results, &run.engine, reason);
                        continue;
                    }
                }
            }
        };
        let run = Run { version: player.describe().version, ..run };
        columns.push(Column { run, player, arguments, results: BTreeMap::new() });
    }
    columns
}

async fn probe(settings: &Settings, results: &mut Results) -> Fence {
    let fence = Fence::probe(settings).await;
    if let Some(obstacle) = fence.obstacle() {
        let warning =
            format!("agents run unconfined here, with your network and files in reach: {obstacle}");
        record::warn_now(results, warning);
    }
    fence
}

impl Args {
    async fn play(
        &self,
        batch: &mut Batch<(usize, usize)>,
        cases: &[(Arc<Clause>, usize)],
        columns: &mut [Column],
    ) {
        let given = self.jobs.map(|jobs| Lanes::strict(jobs.get()));
        let here = given.clone().unwrap_or_else(Lanes::overlapping);
        // One more than the cores, since an agent also waits.
        let apart = given.unwrap_or_else(|| Lanes::strict(cores() + 1));
        for (place, (clause, index)) in cases.iter().enumerate() {
            for (number, column) in columns.iter().enumerate() {
                let lanes = if matches!(column.player, Player::Here(_)) { &here } else { &apart };
                batch.add((number, place), &column.player, lanes, clause, *index);
            }
        }
        let progress = Progress::new(cases.len() * columns.len());
        while let Some(((number, place), mut result)) = batch.next().await {
            let column = &mut columns[number];
            if result.verdict != Verdict::Unsupported {
                result.replay = Some(self.replay(&result, &column.arguments));
            }
            if let Some((_, kept)) = result.details.iter().find(|(label, _)| label == "kept") {
                progress.note(&format!("kept {} in {kept}", result.name()));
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
