//! `hookproof mutants`.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::sync::Arc;

use serde::Serialize;

use super::progress::Progress;
use super::{Exit, runtime};
use crate::contract::source::FORMAT;
use crate::contract::{CaseResult, Clause, Level, Run, Suite, Verdict};
use crate::dialect::Dialect;
use crate::reference::Reference;
use crate::reference::mutants::{Mutant, variants};
use crate::report::style::{BAD, GOOD, paint};
use crate::run::batch::{Batch, Player};
use crate::run::schedule::Lanes;
use crate::run::{Settings, bind};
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
    format: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Human,
    Json,
}

#[derive(Serialize)]
struct Report {
    format: u32,
    mutants: Vec<Caught>,
    /// The values that each `varies` clause was seen to give.
    values: BTreeMap<String, BTreeSet<String>>,
    problems: Vec<String>,
}

#[derive(Serialize)]
struct Caught {
    name: &'static str,
    caught_by: BTreeSet<String>,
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
            players: engines.map(|engine| Player::Here(Arc::new(engine))).collect(),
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
    let lanes = args.jobs.map_or_else(Lanes::overlapping, |jobs| Lanes::strict(jobs.get()));
    if !runtime::block_on(play(&mut subjects, &suite, &lanes))? {
        super::warn("interrupted");
        return Ok(Exit::Unjudged);
    }
    let report = assess(&mutants, &subjects, &suite);
    super::print(&match args.format {
        Format::Human => human(&report),
        Format::Json => serde_json::to_string_pretty(&report)? + "\n",
    })?;
    Ok(if report.problems.is_empty() { Exit::Success } else { Exit::Failure })
}

/// Plays each case in the first dialect that supports it. Says whether all were played.
async fn play(subjects: &mut [Subject], suite: &Suite, lanes: &Lanes) -> anyhow::Result<bool> {
    let mut interruption = runtime::interruption()?;
    let folder = RunFolder::create(false)?;
    let settings = Settings { temp: folder.path().to_owned(), ..Settings::default() };
    let mut batch = Batch::new(suite.scripts.clone(), settings, 1);
    let mut total = 0;
    for (number, subject) in subjects.iter().enumerate() {
        for clause in &subject.clauses {
            for (index, case) in clause.cases.iter().enumerate() {
                let supports =
                    |player: &&Player| bind(case, &player.describe(), &suite.scripts).is_ok();
                if let Some(player) = subject.players.iter().find(supports) {
                    batch.add(number, player, lanes, clause, index);
                    total += 1;
                }
            }
        }
    }
    let progress = Progress::new(total);
    let run = Run { engine: "mutants".into(), ..Run::default() };
    let finished = loop {
        let next = tokio::select! {
            next = batch.next() => next,
            () = &mut interruption => break false,
        };
        let Some((number, result)) = next else { break true };
        // A failure is what is hoped for here, so the bar is not told of it.
        progress.case_finished(&run, &CaseResult { verdict: Verdict::Pass, ..result.clone() });
        subjects[number].results.push(CaseResult { timeline: Vec::new(), ..result });
    };
    batch.stop().await;
    Ok(finished)
}

fn assess(mutants: &[Mutant], subjects: &[Subject], suite: &Suite) -> Report {
    let mut report = Report {
        format: FORMAT,
        mutants: Vec::new(),
        values: BTreeMap::new(),
        problems: Vec::new(),
    };
    let summary = |results: &[&CaseResult]| {
        let words = results
            .iter()
            .map(|result| format!("{} {} {}", result.case, result.verdict, result.message));
        words.collect::<Vec<_>>().join("; ")
    };
    for (mutant, subject) in mutants.iter().zip(subjects) {
        let failed = subject.results.iter().filter(|result| result.verdict == Verdict::Fail);
        let caught_by: BTreeSet<String> =
            failed.filter_map(|result| result.clause.clone()).collect();
        for id in mutant.caught_by.iter().filter(|id| !caught_by.contains(**id)) {
            report.problems.push(format!(
                "`{}` survives `{id}`: {}",
                mutant.name,
                summary(&subject.results_of(id))
            ));
        }
        let spared = subject.results_of(mutant.spares);
        if spared.is_empty() || spared.iter().any(|result| result.verdict != Verdict::Pass) {
            report.problems.push(format!(
                "`{}` must pass `{}`: {}",
                mutant.name,
                mutant.spares,
                summary(&spared)
            ));
        }
        report.mutants.push(Caught { name: mutant.name, caught_by });
    }
    for clause in &suite.clauses {
        let id = &clause.id;
        if clause.level != Level::Varies {
            if !report.mutants.iter().any(|mutant| mutant.caught_by.contains(id)) {
                report.problems.push(format!("`{id}` catches no mutant"));
            }
            continue;
        }
        let results = subjects[mutants.len()..].iter().flat_map(|variant| variant.results_of(id));
        let seen: BTreeSet<String> = results.filter_map(|result| result.value.clone()).collect();
        let missing = clause
            .cases
            .iter()
            .flat_map(|case| case.values.keys())
            .filter(|value| !seen.contains(*value));
        report.problems.extend(missing.map(|value| format!("`{id}` never gives `{value}`")));
        report.values.insert(id.clone(), seen);
    }
    report
}

fn human(report: &Report) -> String {
    let width = report.mutants.iter().map(|mutant| mutant.name.len()).max().unwrap_or_default();
    let mut lines = Vec::new();
    for Caught { name, caught_by } in &report.mutants {
        lines.push(match caught_by.is_empty() {
            true => format!("{name:width$}  {}", paint(BAD, "survived")),
            false => format!(
                "{name:width$}  {}",
                Vec::from_iter(caught_by.iter().map(String::as_str)).join(", ")
            ),
        });
    }
    lines.push(String::new());
    lines.extend(
        report.problems.iter().map(|problem| format!("{}: {problem}", paint(BAD, "problem"))),
    );
    let caught = report.mutants.iter().filter(|mutant| !mutant.caught_by.is_empty()).count();
    let clauses: BTreeSet<&String> =
        report.mutants.iter().flat_map(|mutant| &mutant.caught_by).collect();
    lines.push(format!(
        "{}: {caught} of {} mutants caught by {} clauses; {} `varies` clauses gave {} values\n",
        if report.problems.is_empty() { paint(GOOD, "ok") } else { paint(BAD, "FAILED") },
        report.mutants.len(),
        clauses.len(),
        report.values.len(),
        report.values.values().map(BTreeSet::len).sum::<usize>(),
    ));
    lines.join("\n")
}
