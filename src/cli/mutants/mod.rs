//! `hookproof mutants`.

mod findings;

use std::num::NonZeroUsize;
use std::sync::Arc;

use super::format::PlainFormat;
use super::progress::Progress;
use super::{Exit, runtime};
use crate::contract::{CaseResult, Clause, Level, Run, Suite, Verdict};
use crate::dialect::Dialect;
use crate::reference::Reference;
use crate::reference::mutants::{Mutant, variants};
use crate::run::workers::{Batch, Player};
use crate::run::{Settings, bind, blank, concluded};
use crate::sandbox::RunFolder;

const EXAMPLES: &str = "\
Examples:
  hookproof mutants                       Each mutant against the clauses that must catch it
  hookproof mutants --all --format json   Every clause on every mutant, which takes minutes";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Play every clause on every mutant
    #[arg(long)]
    all: bool,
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
    clauses: Vec<Arc<Clause>>,
    results: Vec<CaseResult>,
}

impl Subject {
    fn new(
        engines: impl Iterator<Item = Reference>,
        clauses: &[Arc<Clause>],
        wanted: impl Fn(&Clause) -> bool,
    ) -> Self {
        Self {
            players: engines.map(Player::here).collect(),
            clauses: clauses.iter().filter(|clause| wanted(clause)).cloned().collect(),
            results: Vec::new(),
        }
    }

    fn results_of(&self, id: &str) -> Vec<&CaseResult> {
        self.results.iter().filter(|result| result.clause.as_deref() == Some(id)).collect()
    }
}

pub(crate) fn main(args: Args) -> anyhow::Result<Exit> {
    let suite = Suite::builtin();
    let clauses: Vec<Arc<Clause>> = suite.clauses.iter().cloned().map(Arc::new).collect();
    let dialects =
        Reference::DIALECTS.into_iter().map(Dialect::builtin).collect::<Result<Vec<_>, _>>()?;
    let mutants = Mutant::all();
    let mut subjects = Vec::new();
    for mutant in &mutants {
        let named = |clause: &Clause| {
            args.all || clause.id == mutant.spares || mutant.caught_by.contains(&clause.id.as_str())
        };
        subjects.push(Subject::new(
            dialects.iter().map(|dialect| mutant.engine(dialect.clone())),
            &clauses,
            named,
        ));
    }
    for (first, second) in variants(&dialects[0]).into_iter().zip(variants(&dialects[1])) {
        subjects.push(Subject::new([first, second].into_iter(), &clauses, |clause| {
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
    let folder = RunFolder::create(false)?;
    let settings = Settings { temp: folder.path().to_owned(), ..Settings::default() };
    let mut batch = Batch::new(suite.scripts.clone(), settings, jobs, NonZeroUsize::MIN, concluded);
    let mut total = 0;
    for (number, subject) in subjects.iter().enumerate() {
        for clause in &subject.clauses {
            for (index, case) in clause.cases.iter().enumerate() {
                let supports =
                    |player: &&Player| bind(case, player.describe(), &suite.scripts).is_ok();
                if let Some(player) = subject.players.iter().find(supports) {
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
