//! `hookproof test`.

mod engines;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};

use super::inputs::Inputs;
use super::output::OutputArgs;
use super::playing::{PlayArgs, unplayed};
use super::progress::Progress;
use super::{Exit, record, runtime};
use crate::contract::{CaseResult, LATEST_REVISION, Results, Run, Verdict};
use crate::run::schedule::{Batch, Player};
use crate::run::workers::Pool;
use crate::run::{Scripts, Settings};
use crate::sandbox::command_line;
use crate::testfile::{
    self, Expect, FILE_NAME, Reader, Stress, Test, TestFile, blank, compile, explained, readers,
};
use engines::{EngineArgs, Found};

const EXAMPLES: &str = "\
Examples:
  hookproof test                         Emulate each engine that would load this project's hooks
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
    #[arg(long)]
    stress: bool,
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

/// A project with its tests, and what each emulated engine finds in it.
struct Project {
    root: PathBuf,
    file: TestFile,
    readers: Vec<Reader>,
}

/// One test on one engine, with its result once that is known.
struct Job<'a> {
    /// Its index among those found.
    engine: usize,
    test: &'a Test,
    stress: Option<Stress>,
    result: Option<CaseResult>,
}

pub(super) fn project_root(dir: &Path) -> anyhow::Result<PathBuf> {
    let root = dir.canonicalize().with_context(|| dir.display().to_string())?;
    ensure!(root.is_dir(), "{}: this is not a folder; give the project's root", dir.display());
    ensure!(root.to_str().is_some(), "{}: agents need a path that is UTF-8", root.display());
    Ok(root)
}

pub(crate) fn main(args: Args) -> anyhow::Result<Exit> {
    let root = project_root(&args.dir)?;
    let path = args.dir.join(FILE_NAME);
    let path = path.strip_prefix(".").unwrap_or(&path);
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
    let project = Project { readers: readers(&file.site(&root)), root, file };

    let filter = args.only.iter().map(|text| format!("--only={text}")).collect();
    let mut results = record::begin(LATEST_REVISION, filter);
    let tests = args.selected(&project.file);
    let wanted = args.engines.wanted(&project.file, &tests, &project.readers)?;
    let found = args.engines.find(&wanted, &mut results)?;
    for reader in project.readers.iter().filter(|_| !args.engines.live) {
        if found.iter().any(|engine| engine.run.engine == reader.name) {
            reader.loaded.check_limits()?;
        }
    }
    outputs.admit(found.iter().map(|engine| &engine.run))?;

    let jobs = args.jobs(&tests, &found);
    // Every shard would report these, so only the first does.
    let is_first = args.playing.shard().is_none_or(|(index, _)| index == 1);
    let stranded =
        args.engines.stranded(&project.file, if is_first { &tests } else { &[] }, &wanted);
    if !jobs.is_empty()
        || (args.playing.shard().is_some() && !tests.is_empty() && !found.is_empty())
    {
        args.run(&project, found, jobs, &mut results)?;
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
    fn jobs<'a>(&self, tests: &[&'a Test], found: &[Found]) -> Vec<Job<'a>> {
        let mut jobs = Vec::new();
        for (engine, Found { run, .. }) in found.iter().enumerate() {
            let own = tests
                .iter()
                .filter(|test| test.engines.is_empty() || test.engines.contains(&run.engine));
            let all = own.flat_map(|test| {
                self.stresses(test).map(move |stress| Job { engine, test, stress, result: None })
            });
            jobs.extend(self.playing.deal(all));
        }
        jobs
    }

    /// The conditions that a test is played under, the ordinary one first.
    fn stresses<'a>(&self, test: &'a Test) -> impl Iterator<Item = Option<Stress>> + use<'a> {
        let stressed = self.stress && test.expect == Some(Expect::Deny);
        let stresses =
            Stress::ALL.into_iter().filter(move |stress| stressed && stress.suits(&test.action));
        [None].into_iter().chain(stresses.map(Some))
    }

    /// Plays the jobs, and adds a run for each engine unless the hooks cannot be run safely.
    fn run(
        &self,
        project: &Project,
        mut found: Vec<Found>,
        mut jobs: Vec<Job>,
        results: &mut Results,
    ) -> anyhow::Result<()> {
        let started = runtime::block_on_one_thread(async {
            let interruptions = runtime::Interruptions::listen()?;
            let (_folder, settings) = self.playing.run_folder()?;
            let mut batch = self.playing.batch(Scripts::new(), settings.clone(), explained);
            let work = async {
                let Some(players) = self.get_ready(project, &mut found, settings, results).await?
                else {
                    return anyhow::Ok(false);
                };
                self.play(&project.file, &mut batch, &players, &found, &mut jobs).await;
                Ok(true)
            };
            let started = interruptions.watch(work).await.transpose();
            batch.stop().await;
            started
        })?;
        match started {
            Some(true) => {}
            Some(false) => return Ok(()),
            None => record::interrupted(results),
        }
        let shard = self.playing.shard();
        let mut runs: Vec<Run> =
            found.into_iter().map(|engine| Run { shard, ..engine.run }).collect();
        for Job { engine, test, stress, result } in jobs {
            runs[engine]
                .results
                .push(result.unwrap_or_else(|| unplayed(blank(&project.file, test, stress))));
        }
        results.runs.extend(runs);
        Ok(())
    }

    /// A player for each engine. If one cannot be run safely, it records why and gives none.
    async fn get_ready(
        &self,
        project: &Project,
        found: &mut [Found],
        settings: Settings,
        results: &mut Results,
    ) -> anyhow::Result<Option<Vec<Player>>> {
        let stress_folder = self.stress.then(|| settings.temp.join("no-jq"));
        let view = testfile::view_of(
            &project.root,
            &project.file,
            &project.readers,
            stress_folder.as_deref(),
        )?;
        let pool = Arc::new(Pool::for_project(view, settings).await?);
        if let Some(obstacle) = pool.obstacle() {
            if let Some(refusal) = self.refusal_to_run_unconfined(project, &pool, obstacle) {
                for Found { run, .. } in found {
                    record::unavailable(
                        results,
                        &run.engine,
                        format!("{} cannot run: {refusal}", run.engine),
                    );
                }
                return Ok(None);
            }
            let warning =
                "hooks run in a copy but unconfined, with your network and files in reach";
            record::warn_now(results, format!("{warning}: {obstacle}"));
        }
        let mut players = Vec::new();
        for Found { run, description, agent, .. } in found {
            let player = match agent.take() {
                None => Player::emulation(description.clone(), &pool),
                Some(agent) => match pool.prepare(agent).await {
                    Ok(agent) => Player::agent(agent, &pool),
                    Err(why) => {
                        record::unavailable(
                            results,
                            &run.engine,
                            format!("{} cannot run: {why}", run.engine),
                        );
                        return Ok(None);
                    }
                },
            };
            run.version.clone_from(&player.describe().version);
            players.push(player);
        }
        Ok(Some(players))
    }

    fn refusal_to_run_unconfined(
        &self,
        project: &Project,
        pool: &Pool,
        obstacle: &str,
    ) -> Option<String> {
        if self.engines.live {
            return Some(format!(
                "`--live` runs each command that a guard lets through, so it needs confinement, \
                 which this machine does not give: {obstacle}"
            ));
        }
        let mut ways = testfile::named_ways_out(&project.root, &project.file, &project.readers);
        ways.extend_from_slice(pool.ways_out());
        (!ways.is_empty() && !self.allow_outside).then(|| {
            format!(
                "hooks would run unconfined ({obstacle}) and could change real files outside the \
                 project's copy: {}; add `--allow-outside` to accept that",
                ways.join(", ")
            )
        })
    }

    async fn play(
        &self,
        file: &TestFile,
        batch: &mut Batch<usize>,
        players: &[Player],
        found: &[Found],
        jobs: &mut [Job<'_>],
    ) {
        let progress = Progress::new(jobs.len());
        for (place, job) in jobs.iter_mut().enumerate() {
            let blank = blank(file, job.test, job.stress);
            let obstacle = match file.plugins.is_empty() || found[job.engine].takes_plugins {
                true => testfile::live_obstacle(job.test, job.stress),
                false => Some("the agent's manifest does not say how to install a plugin"),
            };
            match obstacle.filter(|_| self.engines.live) {
                Some(why) => {
                    let result =
                        CaseResult { verdict: Verdict::Unsupported, message: why.into(), ..blank };
                    progress.case_finished(&found[job.engine].run, &result);
                    job.result = Some(result);
                }
                None => batch.add(
                    place,
                    &players[job.engine],
                    compile(file, job.test, job.stress),
                    blank,
                ),
            }
        }
        while let Some((place, mut result)) = batch.next().await {
            let job = &mut jobs[place];
            if matches!(result.verdict, Verdict::Fail | Verdict::Error) {
                result.replay = Some(self.replay(&found[job.engine], job));
            }
            progress.case_finished(&found[job.engine].run, &result);
            job.result = Some(result);
        }
    }

    fn replay(&self, engine: &Found, job: &Job) -> String {
        let mut words =
            Vec::from_iter((self.dir != Path::new(".")).then(|| self.dir.display().to_string()));
        words.extend(self.engines.arguments(&engine.name));
        // A newline cannot be shown in a command, and the name's first line selects the test too.
        let name = job.test.name.lines().find(|line| !line.is_empty()).unwrap_or(&job.test.name);
        words.extend(["--only".into(), name.to_owned()]);
        words.extend(job.stress.map(|_| "--stress".into()));
        words.extend(self.allow_outside.then(|| "--allow-outside".into()));
        command_line("hookproof test", &words)
    }
}
