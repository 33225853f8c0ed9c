//! `hookproof mutants`.

mod findings;

use std::num::NonZeroUsize;

use super::format::PlainFormat;
use super::progress::Progress;
use super::{Exit, runtime};
use crate::contract::{Case, CaseResult, Clause, Level, Run, Suite, Verdict};
use crate::dialect::Dialect;
use crate::reference::Reference;
use crate::reference::mutants::{Mutant, variants};
use crate::run::schedule::{Batch, Player};
use crate::run::{Settings, bind, blank, concluded};
use crate::sandbox::RunFolder;

const EXAMPLES: &str = "\
Examples:
  hookproof mutants                       Each mutant against the clauses that must catch it
  hookproof mutants --seed 7 --pairs 50   With 50 others that misbehave under a pair of conditions
  hookproof mutants --all --format json   Every clause on every mutant, which takes minutes";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Play every clause on every mutant, except those across axes
    #[arg(long)]
    all: bool,
    /// The seed from which mutants are drawn that misbehave only under one pair of conditions
    #[arg(long, value_name = "N", default_value = "1")]
    seed: u64,
    /// How many such mutants to draw
    #[arg(long, value_name = "N", default_value = "10")]
    pairs: usize,
    /// How many cases may run at once [default: by the number of cores]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// How to write the result
    #[arg(long, value_enum, default_value_t)]
    format: PlainFormat,
}

/// One engine in each default dialect, the clauses to play on it, and their results.
struct Subject {
    players: Vec<Player>,
    clauses: Vec<Clause>,
    results: Vec<CaseResult>,
}

impl Subject {
    fn new(
        engines: impl Iterator<Item = Reference>,
        suite: &Suite,
        wanted: impl Fn(&Clause, &Case) -> bool,
    ) -> Self {
        let clauses = suite.clauses.iter();
        Self {
            players: engines.map(Player::here).collect(),
            clauses: clauses.filter_map(|one| one.narrowed(|case| wanted(one, case))).collect(),
            results: Vec::new(),
        }
    }

    /// The results of a clause, or of a `clause/case`.
    fn results_of(&self, name: &str) -> Vec<&CaseResult> {
        let is_named =
            |one: &&CaseResult| one.clause.as_deref() == Some(name) || one.name() == name;
        self.results.iter().filter(is_named).collect()
    }
}

pub(crate) fn main(args: Args) -> anyhow::Result<Exit> {
    let suite = Suite::builtin();
    let dialects =
        Reference::DIALECTS.into_iter().map(Dialect::builtin).collect::<Result<Vec<_>, _>>()?;
    let mutants = [Mutant::all(), Mutant::drawn(args.seed, args.pairs, &suite)].concat();
    let mut subjects = Vec::new();
    for mutant in &mutants {
        let names = || mutant.caught_by.iter().chain([&mutant.spares]);
        let named = |clause: &Clause, case: &Case| {
            let is_it = |name: &&str| name.split_once('/') == Some((&clause.id, &case.name));
            (args.all && case.across.is_none())
                || names().any(|name| *name == clause.id || is_it(name))
        };
        subjects.push(Subject::new(
            dialects.iter().map(|dialect| mutant.engine(dialect.clone())),
            &suite,
            named,
        ));
    }
    for (first, second) in variants(&dialects[0]).into_iter().zip(variants(&dialects[1])) {
        subjects.push(Subject::new([first, second].into_iter(), &suite, |clause, _| {
            clause.level == Level::Varies
        }));
    }
    if !runtime::block_on(play(&mut subjects, &suite, args.jobs))? {
        super::warn("interrupted");
        return Ok(Exit::Unjudged);
    }
    let report = findings::assess(&mutants, &subjects, &suite);
    super::print(&match args.format {
        PlainFormat::Human => findings::human(&report),
        PlainFormat::Json => serde_json::to_string_pretty(&report)? + "\n",
    })?;
    Ok(if report.problems.is_empty() { Exit::Success } else { Exit::Failure })
}

/// Plays each case in the first dialect that supports it. Says whether all were played.
async fn play(
    subjects: &mut [Subject],
    suite: &Suite,
    jobs: Option<NonZeroUsize>,
) -> anyhow::Result<bool> {
    let interruptions = runtime::Interruptions::listen()?;
    let folder = RunFolder::in_memory(false)?;
    let settings = Settings { temp: folder.path().to_owned(), ..Settings::default() };
    let mut batch = Batch::new(suite.scripts.clone(), settings, jobs, NonZeroUsize::MIN, concluded);
    let mut total = 0;
    for (number, subject) in subjects.iter().enumerate() {
        for clause in &subject.clauses {
            for (index, case) in clause.cases.iter().enumerate() {
                let supports =
                    |player: &&Player| bind(case, player.describe(), &suite.scripts).is_ok();
                // The last dialect has the most values of the axes.
                let player = match case.across {
                    Some(_) => subject.players.last(),
                    None => subject.players.iter().find(supports),
                };
                if let Some(player) = player {
                    batch.add(number, player, case.clone(), blank(clause, index));
                    total += 1;
                }
            }
        }
    }
    let progress = Progress::new(total);
    let run = Run { engine: "mutants".into(), ..Run::default() };
    let work = async {
        while let Some((number, result)) = batch.next().await {
            // A failure is what is hoped for here, so the bar is not told of it.
            progress.case_finished(&run, &CaseResult { verdict: Verdict::Pass, ..result.clone() });
            subjects[number].results.push(CaseResult { timeline: Vec::new(), ..result });
        }
    };
    let finished = interruptions.watch(work).await.is_some();
    batch.stop().await;
    Ok(finished)
}
