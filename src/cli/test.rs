//! `hookproof test`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use futures_util::StreamExt;

use super::output::{Coverage, OutputArgs};
use super::progress::Progress;
use super::{Exit, runtime};
use crate::agent::{Agent, Manifest, Unavailable};
use crate::contract::source::FORMAT;
use crate::contract::{CaseResult, Proof, Results, Run, Verdict};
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
struct Entrant {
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
    let outputs = args.output.prepare()?;
    outputs.spare(path, "the test file")?;
    let readers = readers(&project, &file.plugins);
    let (mut entrants, complete) = args.entrants(&file, &readers)?;
    for reader in readers.iter().filter(|_| !args.live) {
        if entrants.iter().any(|entrant| entrant.run.engine == reader.name) {
            reader.loaded.check_limits()?;
        }
    }
    outputs.admit(entrants.iter().map(|entrant| &entrant.run))?;
    let jobs = args.jobs(&file, &entrants);
    if jobs.is_empty() {
        if complete {
            super::error(&match entrants.is_empty() {
                true => format!("no engine would load a hook from {}", project.display()),
                false => format!("no test of {} is selected", file.name),
            });
        }
        return Ok(Exit::Unjudged);
    }
    let mut results: Vec<_> =
        jobs.iter().map(|(_, test, stress)| Tester::unplayed(&file, test, *stress)).collect();
    let finished = runtime::block_on(async {
        let interruptions = runtime::Interruptions::listen()?;
        let folder = RunFolder::create(false)?;
        let work = async {
            let ground = Ground::prepare(&project, &file, &readers, folder.path()).await?;
            let Some(subjects) = args.get_ready(&mut entrants, &ground, folder.path()).await else {
                return Ok(None);
            };
            let tester = Tester::new(&file, ground, args.stress)?;
            args.play(&tester, &subjects, &entrants, &jobs, &mut results).await;
            Ok(Some(true))
        };
        interruptions.watch(work).await.unwrap_or(Ok(Some(false)))
    })?;
    let Some(finished) = finished else { return Ok(Exit::Unjudged) };
    if !finished {
        super::warn("interrupted; these are the results so far");
    }
    let mut runs: Vec<Run> = entrants.into_iter().map(|entrant| entrant.run).collect();
    for ((engine, ..), result) in jobs.iter().zip(results) {
        runs[*engine].results.push(result);
    }
    warn_of_remarks(&runs);
    let whole = finished && args.only.is_none();
    let coverage = Coverage { whole, unjudged: !finished || !complete };
    outputs.finish(&Results { format: FORMAT, runs }, coverage)
}

fn warn_of_remarks(runs: &[Run]) {
    let mut shown = Vec::new();
    for (run, result) in runs.iter().flat_map(|run| run.results.iter().map(move |r| (run, r))) {
        let remarked = result.verdict == Verdict::Pass && !result.message.is_empty();
        if remarked && shown.len() < REMARKS && !shown.contains(&&result.message) {
            shown.push(&result.message);
            super::warn(&format!(
                "`{}` passes on {}, but {}",
                result.case, run.engine, result.message
            ));
        }
    }
}

impl Args {
    /// The engines that can play, and whether those are all that should.
    fn entrants(
        &self,
        file: &TestFile,
        readers: &[Reader],
    ) -> anyhow::Result<(Vec<Entrant>, bool)> {
        let named = if self.engine.is_empty() { &file.engines } else { &self.engine };
        let mut names: Vec<(&str, bool)> = Vec::new();
        for name in named {
            if !names.contains(&(name, true)) {
                names.push((name, true));
            }
        }
        if names.is_empty() {
            names.extend(readers.iter().map(|reader| (reader.name, reader.configured)));
        }
        if self.bin.is_some() && named.is_empty() {
            names.retain(|(_, configured)| *configured);
        }
        ensure!(self.bin.is_none() || names.len() == 1, "`--bin` goes with exactly one `--engine`");
        let (mut entrants, mut complete) = (Vec::new(), true);
        for (name, required) in names {
            let emulation = Reference::emulating(name)?;
            let found = self
                .live
                .then(|| Agent::find(Manifest::load(name)?, None, None, self.bin.as_deref()));
            let agent = match found.transpose() {
                Ok(agent) => agent,
                Err(Unavailable::Usage(error)) => bail!(error),
                Err(why) => {
                    // An engine that only reads another's file need not be installed.
                    (if required { super::error } else { super::warn })(&why.to_string());
                    complete &= !required;
                    continue;
                }
            };
            let engine = agent.as_ref().map_or_else(|| emulation.describe(), Agent::describe);
            let run = Run {
                dialect: engine.dialect.name().to_owned(),
                engine: engine.name,
                version: engine.version,
                surface: agent.as_ref().map(Agent::surface).unwrap_or_default(),
                proof: if self.live { Proof::Live } else { Proof::Emulated },
                remark: emulation.remark.clone().filter(|_| !self.live),
                ..Run::default()
            };
            entrants.push(Entrant { run, emulation, agent });
        }
        Ok((entrants, complete))
    }

    fn jobs<'a>(&self, file: &'a TestFile, entrants: &[Entrant]) -> Vec<Job<'a>> {
        let mut jobs = Vec::new();
        for test in &file.tests {
            if self.only.as_ref().is_some_and(|text| !test.name.contains(text)) {
                continue;
            }
            let stressed = self.stress && test.expect == Expect::Deny;
            let stresses = Stress::ALL.into_iter().filter(|s| stressed && s.suits(&test.action));
            for stress in [None].into_iter().chain(stresses.map(Some)) {
                let engines = entrants.iter().enumerate().filter(|(_, entrant)| {
                    test.engines.is_empty() || test.engines.contains(&entrant.run.engine)
                });
                jobs.extend(engines.map(|(index, _)| (index, test, stress)));
            }
        }
        jobs
    }

    /// Says why, and gives nothing, if the agents cannot be run safely.
    async fn get_ready(
        &self,
        entrants: &mut [Entrant],
        ground: &Ground,
        temp: &Path,
    ) -> Option<Vec<Subject>> {
        match &ground.isolation {
            Isolation::Unconfined(obstacle) if self.live => {
                super::error(&format!(
                    "`--live` runs each command that a guard lets through, so it needs \
                     confinement, which this machine does not give: {obstacle}"
                ));
                return None;
            }
            Isolation::Unconfined(obstacle) => super::warn(&format!(
                "hooks run in a copy but unconfined, with your network and files in reach: {obstacle}"
            )),
            Isolation::Shadow(_) => {}
        }
        let settings = Settings { temp: temp.to_owned(), ..Settings::default() };
        // The run that warms an agent's cache has no hooks, so its library of them can be empty.
        let scripts = Scripts::from([("lib.sh".into(), String::new())]);
        let mut subjects = Vec::new();
        for Entrant { run, emulation, agent } in entrants {
            let mut subject = Subject { emulation: emulation.clone(), agent: None };
            if let Some(agent) = agent.take() {
                let fenced = Fence::probe(&settings).await.around(agent, &scripts, &settings).await;
                let fenced = fenced
                    .inspect_err(|why| super::error(&format!("{} cannot run: {why}", run.engine)));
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
        entrants: &[Entrant],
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
            let run = &entrants[engine].run;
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
