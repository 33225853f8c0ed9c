//! `hookproof test`.

mod conditions;
mod engines;
mod exchange;
mod runner;

use std::path::{Path, PathBuf};

use anyhow::ensure;

use super::inputs::Inputs;
use super::output::{OutputArgs, Outputs};
use super::playing::{PlayArgs, unplayed};
use super::{Exit, record};
use crate::contract::{CaseResult, LATEST_REVISION, Results, Run, Stress, Verdict};
use crate::report::style::{GOOD, paint};
use crate::report::text;
use crate::sandbox::command_line;
use crate::testfile::{Coverage, FILE_NAME, Stressed, Test, TestFile, blank};
use conditions::Conditions;
pub(super) use engines::{EngineArgs, Found};
pub(super) use exchange::exchanges;
pub(super) use runner::{Job, Players, Project, Ran, Runner, Unconfined, project_root};

const EXAMPLES: &str = "\
Examples:
  hookproof test                         Emulate each engine that would load this project's hooks
  hookproof test -v                      Also show what each hook got and said in a test that passes
  hookproof test --strict                Also fail on a warning, or on a hook that no test starts
  hookproof test --stress                Also look for where a guard fails open
  hookproof test --engine codex --live   Play the tests on the real agent, confined";

/// How many different remarks on passed tests are shown as warnings.
const REMARKS: usize = 10;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The project's root, which holds hookproof.toml
    #[arg(default_value = ".")]
    dir: PathBuf,
    #[command(flatten)]
    engines: EngineArgs,
    /// Repeat each expected deny under conditions in which guards fail open
    ///
    /// CONDITIONS are names with commas between, and `-NAME` leaves one out. The groups are
    /// `surroundings`, `spellings` and `tools`. A wrong name lists them all.
    #[arg(
        long,
        value_name = "CONDITIONS",
        num_args = 0..=1,
        require_equals = true,
        default_missing_value = "all",
        value_parser = Conditions::parse
    )]
    stress: Option<Conditions>,
    /// Fail on a warning, and on a configured hook that no test starts
    #[arg(long)]
    strict: bool,
    /// Play only the tests whose names hold this text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    only: Option<String>,
    /// Where nothing confines the hooks, run them even if they lead to real files outside the copy
    #[arg(long)]
    allow_outside: bool,
    #[command(flatten)]
    playing: PlayArgs,
    #[command(flatten)]
    output: OutputArgs,
}

/// Where a project's test file is, as messages name it.
pub(super) fn file_in(dir: &Path) -> PathBuf {
    let path = dir.join(FILE_NAME);
    path.strip_prefix(".").unwrap_or(&path).to_owned()
}

/// With `verbose`, a test that passes shows what its hooks got and said.
pub(crate) fn main(args: Args, verbose: bool) -> anyhow::Result<Exit> {
    let root = project_root(&args.dir)?;
    let path = &file_in(&args.dir);
    ensure!(
        path.symlink_metadata().is_ok(),
        "there is no {}; `hookproof init` writes one",
        path.display()
    );
    let file = TestFile::read(path)?;
    let mut inputs = Inputs::default();
    inputs.add_tests(path, &file);
    args.engines.add_to(&mut inputs)?;
    let outputs = args.output.prepare(inputs)?;
    let project = Project::new(root, file);

    let filter = args.only.iter().map(|text| format!("--only={text}")).collect();
    let mut results = record::begin(LATEST_REVISION, filter);
    results.strict = args.strict;
    let tests = args.selected(&project.file);
    let wanted = args.engines.wanted(&project.file, &tests, &project.readers)?;
    let found = args.engines.find(&wanted, &mut results)?;
    results.notes.extend(found.iter().filter_map(Found::newer_agent));
    outputs.admit(found.iter().map(|engine| &engine.run))?;

    let jobs = args.jobs(&project, &tests, &found);
    // Every shard would report these, so only the first does.
    let is_first = args.playing.shard().is_none_or(|(index, _)| index == 1);
    let stranded =
        args.engines.stranded(&project.file, if is_first { &tests } else { &[] }, &wanted);
    if !jobs.is_empty()
        || (args.playing.shard().is_some() && !tests.is_empty() && !found.is_empty())
    {
        args.run(&project, found, &jobs, &mut results, verbose.then_some(&outputs))?;
    } else if stranded.is_empty() && !results.is_incomplete() {
        let why = match found.is_empty() {
            true => format!("no engine would load a hook from {}", project.root.display()),
            false => format!("no test of {} is selected", project.file.name),
        };
        super::error(&why);
        results.gaps.push(why);
    }
    results.runs.extend(stranded);
    results.warnings.extend(remarks(&results.runs));
    outputs.finish(&results)
}

/// A warning for each different remark on a test that passed.
fn remarks(runs: &[Run]) -> Vec<String> {
    let (mut shown, mut warnings) = (Vec::new(), Vec::new());
    for (run, result) in runs.iter().flat_map(|run| run.results.iter().map(move |r| (run, r))) {
        let CaseResult { case, message, .. } = result;
        let remarked = result.verdict == Verdict::Pass && !message.is_empty();
        if remarked && shown.len() < REMARKS && !shown.contains(&message) {
            shown.push(message);
            warnings.push(format!("`{case}` passes on {}, but {message}", run.engine));
        }
    }
    warnings
}

impl Args {
    /// The tests that `--only` keeps.
    fn selected<'a>(&self, file: &'a TestFile) -> Vec<&'a Test> {
        let tests = file.tests.iter();
        tests
            .filter(|test| self.only.as_ref().is_none_or(|text| test.name.contains(text)))
            .collect()
    }

    /// This shard's jobs. Each engine's are dealt by themselves, as `report` expects of a run.
    fn jobs<'a>(&self, project: &'a Project, tests: &[&'a Test], found: &[Found]) -> Vec<Job<'a>> {
        let (Project { root, file, .. }, mut jobs) = (project, Vec::new());
        for (engine, Found { run, description, .. }) in found.iter().enumerate() {
            let own = tests
                .iter()
                .filter(|test| test.engines.is_empty() || test.engines.contains(&run.engine));
            let all = own.flat_map(|test| {
                let stresses = self.stresses(&Stressed { root, file, test, engine: description });
                stresses.into_iter().map(move |stress| Job { engine, file, test, stress })
            });
            jobs.extend(self.playing.deal(all));
        }
        jobs
    }

    /// The conditions that a test is played under, the ordinary one first.
    fn stresses(&self, test: &Stressed) -> Vec<Option<Stress>> {
        let chosen = self.stress.iter().flat_map(|conditions| conditions.0.iter().copied());
        [None].into_iter().chain(chosen.filter(|stress| test.suits(*stress)).map(Some)).collect()
    }

    /// Plays the jobs, and adds a run for each engine unless the hooks cannot be run safely.
    /// `verbose` is told of the hooks in each test that passes.
    fn run(
        &self,
        project: &Project,
        mut found: Vec<Found>,
        jobs: &[Job],
        results: &mut Results,
        verbose: Option<&Outputs>,
    ) -> anyhow::Result<()> {
        let runner = Runner {
            project,
            playing: &self.playing,
            live: self.engines.live,
            stress: self.stress.is_some(),
            unconfined: if self.allow_outside { Unconfined::Anyhow } else { Unconfined::InCopy },
        };
        let mut coverage: Vec<_> = found.iter().map(|one| self.coverage(project, one)).collect();
        let mut played = vec![None; jobs.len()];
        let take = |place: usize, mut result: CaseResult| {
            // Stress is meant to break hooks, so it says nothing of their ordinary work.
            let evidence = result.evidence.iter().filter(|_| jobs[place].stress.is_none());
            evidence.for_each(|evidence| coverage[jobs[place].engine].add(evidence));
            result.evidence.take_if(|_| verbose.is_none());
            played[place] = Some(result);
        };
        match runner.run(&mut found, results, async |players| players.play(jobs, take).await)? {
            Ran::Done(()) => {}
            Ran::Interrupted => record::interrupted(results),
            Ran::Refused(why) => {
                for Found { run: Run { engine, .. }, .. } in &found {
                    record::unavailable(results, engine, format!("{engine} cannot run: {why}"));
                }
                return Ok(());
            }
        }
        for (job, result) in jobs.iter().zip(played) {
            let engine = &mut found[job.engine];
            let mut result =
                result.unwrap_or_else(|| unplayed(blank(job.file, job.test, job.stress)));
            if matches!(result.verdict, Verdict::Fail | Verdict::Error) {
                result.replay = Some(self.replay(engine, job));
            }
            if let Some((outputs, evidence)) = verbose.zip(result.evidence.take())
                && result.verdict == Verdict::Pass
            {
                let heading =
                    text::line(&format!("pass[{}] on {}", result.case, engine.run.engine));
                let heading = paint(GOOD, text::defuse(&heading));
                outputs.tell(&format!("{heading}\n{}", exchanges(&evidence)))?;
            }
            engine.run.results.push(result);
        }
        for (Found { run, .. }, coverage) in found.into_iter().zip(coverage) {
            let mut hooks = coverage.finish();
            for hook in hooks.iter_mut().filter(|_| self.dir != Path::new(".")) {
                hook.file = self.dir.join(&hook.file).display().to_string();
            }
            results.runs.push(Run { shard: self.playing.shard(), hooks, ..run });
        }
        Ok(())
    }

    /// An engine's configured hooks, none of which has started yet.
    fn coverage(&self, project: &Project, engine: &Found) -> Coverage {
        match project.reader(&engine.run.engine) {
            Some(reader) if self.engines.live => Coverage::of(reader, &project.root).for_live_run(),
            Some(reader) => Coverage::of(reader, &project.root),
            None => Coverage::unlisted(&engine.description.dialect),
        }
    }

    fn replay(&self, engine: &Found, job: &Job) -> String {
        let mut words =
            Vec::from_iter((self.dir != Path::new(".")).then(|| self.dir.display().to_string()));
        words.extend(self.engines.arguments(&engine.name));
        // A newline cannot be shown in a command, and the name's first line selects the test too.
        let name = job.test.name.lines().find(|line| !line.is_empty()).unwrap_or(&job.test.name);
        words.extend(["--only".into(), name.to_owned()]);
        words.extend(job.stress.map(|stress| format!("--stress={stress}")));
        words.extend(self.allow_outside.then(|| "--allow-outside".into()));
        command_line("hookproof test", &words)
    }
}
