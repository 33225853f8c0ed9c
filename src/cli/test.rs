//! `hookproof test`.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use futures_util::StreamExt;

use super::inputs::Inputs;
use super::output::OutputArgs;
use super::progress::Progress;
use super::{Exit, record, runtime};
use crate::agent::{Agent, Manifest, Unavailable};
use crate::contract::{CaseResult, Proof, Results, Run, Suite, Verdict};
use crate::engine::Engine;
use crate::guard::{
    Expect, FILE_NAME, Ground, Isolation, Reader, Stress, Subject, Test, TestFile, Tester, readers,
};
use crate::reference::Reference;
use crate::run::fence::Fence;
use crate::run::schedule::cores;
use crate::run::{Scripts, Settings};
use crate::sandbox::{RunFolder, command_line};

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
    /// An engine to test on; repeat it for several [default: each that would load the hooks]
    #[arg(long, value_name = "NAME")]
    engine: Vec<String>,
    /// Use the real agent, which runs each command that no hook stops, confined
    #[arg(long)]
    live: bool,
    /// The agent's program, in place of the installed one
    #[arg(long, value_name = "PATH", requires = "live")]
    bin: Option<PathBuf>,
    /// Repeat each expected deny under conditions in which guards fail open
    #[arg(long)]
    stress: bool,
    /// Play only the tests whose names hold this text
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
    /// How many tests may run at once [default: by the number of cores]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    output: OutputArgs,
}

/// An engine that was found, with the heading of its results.
struct EngineChoice {
    run: Run,
    emulation: Reference,
    agent: Option<Agent>,
}

/// A test on the engine of this index.
type Job<'a> = (usize, &'a Test, Option<Stress>);

pub(super) fn project_root(dir: &Path) -> anyhow::Result<PathBuf> {
    let root = dir.canonicalize().with_context(|| dir.display().to_string())?;
    ensure!(root.is_dir(), "{}: this is not a folder; give the project's root", dir.display());
    ensure!(root.to_str().is_some(), "{}: agents need a path that is UTF-8", root.display());
    Ok(root)
}

pub(crate) fn main(args: Args) -> anyhow::Result<Exit> {
    let project = project_root(&args.dir)?;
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
    args.bin.iter().for_each(|bin| inputs.add(bin, "the agent's program"));
    let outputs = args.output.prepare(inputs)?;
    let filter = args.only.iter().map(|text| format!("--only={text}")).collect();
    let mut results = record::begin(Suite::latest_revision(), filter);
    let readers = readers(&project, &file.plugins);
    let names = args.engine_names(&file, &readers)?;
    let choices = args.choices(&names, &mut results)?;
    for reader in readers.iter().filter(|_| !args.live) {
        if choices.iter().any(|choice| choice.run.engine == reader.name) {
            reader.loaded.check_limits()?;
        }
    }
    outputs.admit(choices.iter().map(|choice| &choice.run))?;
    let jobs = args.jobs(&file, &choices);
    let stranded = args.stranded(&file, &names);
    if !jobs.is_empty() {
        args.run(&project, &file, &readers, choices, &jobs, &mut results)?;
    } else if stranded.is_empty() && !results.is_incomplete() {
        let why = match choices.is_empty() {
            true => format!("no engine would load a hook from {}", project.display()),
            false => format!("no test of {} is selected", file.name),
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

/// Why a test cannot be played on an engine that it names.
fn why_stranded(engine: &str, file: &TestFile) -> String {
    let cause = if !Reference::emulations().any(|name| name == engine) {
        "`hookproof test` cannot play that engine; take it out of the test's `engines`"
    } else if file.engines.is_empty() {
        "the project has no hook config for that engine"
    } else {
        "the file's `engines` leaves it out; add it there, or take it out of the test's"
    };
    format!("the test names {engine}, but {cause}")
}

impl Args {
    /// The tests that `--only` keeps.
    fn tests<'a>(&self, file: &'a TestFile) -> impl Iterator<Item = &'a Test> {
        let tests = file.tests.iter();
        tests.filter(|test| self.only.as_ref().is_none_or(|text| test.name.contains(text)))
    }

    /// The engines to test on, each with whether the run is incomplete without it.
    fn engine_names<'a>(
        &'a self,
        file: &'a TestFile,
        readers: &[Reader],
    ) -> anyhow::Result<Vec<(&'a str, bool)>> {
        let named = if self.engine.is_empty() { &file.engines } else { &self.engine };
        let mut names: Vec<(&str, bool)> = Vec::new();
        for name in named {
            if !names.contains(&(name, true)) {
                names.push((name, true));
            }
        }
        if named.is_empty() {
            for reader in readers.iter().filter(|reader| reader.configured || self.bin.is_none()) {
                let mut wanted = self.tests(file).flat_map(|test| &test.engines);
                names.push((reader.name, reader.configured || wanted.any(|e| e == reader.name)));
            }
        }
        ensure!(self.bin.is_none() || names.len() == 1, "`--bin` goes with exactly one `--engine`");
        Ok(names)
    }

    /// An `error` for each test on each engine that it names and that is not among those tested.
    fn stranded(&self, file: &TestFile, tested: &[(&str, bool)]) -> Vec<Run> {
        // With `--engine`, the user has left the others out on purpose.
        if !self.engine.is_empty() {
            return Vec::new();
        }
        let mut by_engine = BTreeMap::<&str, Vec<CaseResult>>::new();
        for test in self.tests(file) {
            for engine in BTreeSet::from_iter(&test.engines) {
                if !tested.iter().any(|(name, _)| name == engine) {
                    let message = why_stranded(engine, file);
                    let result = CaseResult { message, ..Tester::unplayed(file, test, None) };
                    by_engine.entry(engine).or_default().push(result);
                }
            }
        }
        let runs = by_engine.into_iter().map(|(engine, results)| Run {
            engine: engine.to_owned(),
            dialect: engine.to_owned(),
            proof: self.proof(),
            results,
            ..Run::default()
        });
        runs.collect()
    }

    fn proof(&self) -> Proof {
        if self.live { Proof::Live } else { Proof::Emulated }
    }

    /// Plays the jobs, and adds a run for each engine unless one of them cannot start.
    fn run(
        &self,
        project: &Path,
        file: &TestFile,
        readers: &[Reader],
        mut choices: Vec<EngineChoice>,
        jobs: &[Job],
        results: &mut Results,
    ) -> anyhow::Result<()> {
        let mut played: Vec<_> =
            jobs.iter().map(|(_, test, stress)| Tester::unplayed(file, test, *stress)).collect();
        let started = runtime::block_on(async {
            let interruptions = runtime::Interruptions::listen()?;
            let folder = RunFolder::create(false)?;
            let work = async {
                let ground = Ground::prepare(project, file, readers, folder.path()).await?;
                let ready = self.get_ready(&mut choices, &ground, folder.path(), results).await;
                let Some(subjects) = ready else { return anyhow::Ok(false) };
                let tester = Tester::new(file, ground, self.stress)?;
                self.play(&tester, &subjects, &choices, jobs, &mut played).await;
                Ok(true)
            };
            interruptions.watch(work).await.transpose()
        })?;
        match started {
            Some(true) => {}
            Some(false) => return Ok(()),
            None => record::interrupted(results),
        }
        let mut runs: Vec<Run> = choices.into_iter().map(|choice| choice.run).collect();
        for ((engine, ..), result) in jobs.iter().zip(played) {
            runs[*engine].results.push(result);
        }
        results.runs.extend(runs);
        Ok(())
    }

    /// The engines that can play. The others are recorded.
    fn choices(
        &self,
        names: &[(&str, bool)],
        results: &mut Results,
    ) -> anyhow::Result<Vec<EngineChoice>> {
        let mut choices = Vec::new();
        for &(name, required) in names {
            let emulation = Reference::emulating(name)?;
            let found = self
                .live
                .then(|| Agent::find(Manifest::load(name)?, None, None, self.bin.as_deref()));
            let agent = match found.transpose() {
                Ok(agent) => agent,
                Err(Unavailable::Usage(error)) => bail!(error),
                Err(why) if required => {
                    record::unavailable(results, name, why.to_string());
                    continue;
                }
                // An engine that only reads another's file need not be installed.
                Err(why) => {
                    results.warnings.push(why.to_string());
                    continue;
                }
            };
            let engine = agent.as_ref().map_or_else(|| emulation.describe(), Agent::describe);
            let run = Run {
                dialect: engine.dialect.name().to_owned(),
                engine: engine.name,
                version: engine.version,
                surface: agent.as_ref().map(Agent::surface).unwrap_or_default(),
                proof: self.proof(),
                remark: emulation.remark.clone().filter(|_| !self.live),
                ..Run::default()
            };
            choices.push(EngineChoice { run, emulation, agent });
        }
        Ok(choices)
    }

    fn jobs<'a>(&self, file: &'a TestFile, choices: &[EngineChoice]) -> Vec<Job<'a>> {
        let mut jobs = Vec::new();
        for test in self.tests(file) {
            let stressed = self.stress && test.expect == Expect::Deny;
            let stresses = Stress::ALL.into_iter().filter(|s| stressed && s.suits(&test.action));
            for stress in [None].into_iter().chain(stresses.map(Some)) {
                let engines = choices.iter().enumerate().filter(|(_, choice)| {
                    test.engines.is_empty() || test.engines.contains(&choice.run.engine)
                });
                jobs.extend(engines.map(|(index, _)| (index, test, stress)));
            }
        }
        jobs
    }

    /// Records why, and gives nothing, if the agents cannot be run safely.
    async fn get_ready(
        &self,
        choices: &mut [EngineChoice],
        ground: &Ground,
        temp: &Path,
        results: &mut Results,
    ) -> Option<Vec<Subject>> {
        match &ground.isolation {
            Isolation::Unconfined(obstacle) if self.live => {
                for EngineChoice { run, .. } in choices {
                    let reason = format!(
                        "{} cannot run: `--live` runs each command that a guard lets through, so \
                         it needs confinement, which this machine does not give: {obstacle}",
                        run.engine
                    );
                    record::unavailable(results, &run.engine, reason);
                }
                return None;
            }
            Isolation::Unconfined(obstacle) => record::warn_now(
                results,
                format!(
                    "hooks run in a copy but unconfined, with your network and files in reach: {obstacle}"
                ),
            ),
            Isolation::Shadow(_) => {}
        }
        let settings = Settings { temp: temp.to_owned(), ..Settings::default() };
        // The run that warms an agent's cache has no hooks, so its library of them can be empty.
        let scripts = Scripts::from([("lib.sh".into(), String::new())]);
        let mut subjects = Vec::new();
        for EngineChoice { run, emulation, agent } in choices {
            let mut subject = Subject { emulation: emulation.clone(), agent: None };
            if let Some(agent) = agent.take() {
                let fenced = Fence::probe(&settings).await.around(agent, &scripts, &settings).await;
                let fenced = fenced.inspect_err(|why| {
                    let reason = format!("{} cannot run: {why}", run.engine);
                    record::unavailable(results, &run.engine, reason);
                });
                run.version = subject.agent.insert(fenced.ok()?).agent.describe().version;
            }
            subjects.push(subject);
        }
        Some(subjects)
    }

    async fn play(
        &self,
        tester: &Tester<'_>,
        subjects: &[Subject],
        choices: &[EngineChoice],
        jobs: &[Job<'_>],
        results: &mut [CaseResult],
    ) {
        let progress = Progress::new(jobs.len());
        let plays = jobs.iter().enumerate().map(|(place, (engine, test, stress))| async move {
            (place, tester.test(&subjects[*engine], test, *stress).await)
        });
        // One more than the cores, since a worker also waits.
        let lanes = self.jobs.map_or(cores() + 1, usize::from);
        let mut plays = futures_util::stream::iter(plays).buffer_unordered(lanes);
        while let Some((place, mut result)) = plays.next().await {
            let (engine, test, stress) = jobs[place];
            let run = &choices[engine].run;
            if matches!(result.verdict, Verdict::Fail | Verdict::Error) {
                result.replay = Some(self.replay(run, test, stress.is_some()));
            }
            progress.case_finished(run, &result);
            results[place] = result;
        }
    }

    fn replay(&self, run: &Run, test: &Test, stressed: bool) -> String {
        let mut words =
            Vec::from_iter((self.dir != Path::new(".")).then(|| self.dir.display().to_string()));
        words.extend(["--engine".into(), run.engine.clone(), "--only".into(), test.name.clone()]);
        words.extend(self.live.then(|| "--live".into()));
        words.extend(self.bin.iter().flat_map(|bin| ["--bin".into(), bin.display().to_string()]));
        words.extend(stressed.then(|| "--stress".into()));
        command_line("hookproof test", &words)
    }
}
