//! Plays a project's tests on its engines, for `test`, `try` and `init` alike.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};

use super::engines::Found;
use crate::cli::playing::PlayArgs;
use crate::cli::progress::Progress;
use crate::cli::{record, runtime};
use crate::contract::{CaseResult, Results, Run, Stress, Verdict};
use crate::run::schedule::{Batch, Player};
use crate::run::workers::Pool;
use crate::run::{Played, Scripts, Settings};
use crate::testfile::{
    self, Hidden, Reader, Stressed, Test, TestFile, blank, compile, explained, readers,
};

/// A project with its tests, and what each emulated engine finds in it.
pub(in crate::cli) struct Project {
    pub root: PathBuf,
    pub file: TestFile,
    pub readers: Vec<Reader>,
}

impl Project {
    pub fn new(root: PathBuf, file: TestFile) -> Self {
        Self { readers: readers(&root, &file), root, file }
    }

    pub fn reader(&self, engine: &str) -> Option<&Reader> {
        self.readers.iter().find(|reader| reader.name == engine)
    }
}

pub(in crate::cli) fn project_root(dir: &Path) -> anyhow::Result<PathBuf> {
    let root = dir.canonicalize().with_context(|| dir.display().to_string())?;
    ensure!(root.is_dir(), "{}: this is not a folder; give the project's root", dir.display());
    ensure!(root.to_str().is_some(), "{}: agents need a path that is UTF-8", root.display());
    Ok(root)
}

/// One test on one engine.
#[derive(Clone, Copy)]
pub(in crate::cli) struct Job<'a> {
    /// Its index among those found.
    pub engine: usize,
    pub file: &'a TestFile,
    pub test: &'a Test,
    pub stress: Option<Stress>,
}

/// What may happen on a machine that cannot confine hooks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::cli) enum Unconfined {
    /// No hook runs.
    Never,
    /// They run in a copy, unless they lead to real files outside it.
    InCopy,
    Anyhow,
}

pub(in crate::cli) struct Runner<'a> {
    pub project: &'a Project,
    pub playing: &'a PlayArgs,
    pub live: bool,
    /// Some tests will be played under stress.
    pub stress: bool,
    pub unconfined: Unconfined,
}

/// How far some work with the engines got.
pub(in crate::cli) enum Ran<T> {
    Done(T),
    /// The hooks cannot be run safely, or an agent does not start. It holds why.
    Refused(String),
    Interrupted,
}

/// The engines, ready to play.
pub(in crate::cli) struct Players {
    hidden: Hidden,
    batch: Batch<usize>,
    players: Vec<Player>,
    /// The heading of each one's results, and whether it can be given plugins.
    engines: Vec<(Run, bool)>,
    live: bool,
}

impl Runner<'_> {
    /// Gets the engines ready, does the work, and tears all down.
    pub fn run<T>(
        &self,
        found: &mut [Found],
        results: &mut Results,
        work: impl AsyncFnOnce(&mut Players) -> T,
    ) -> anyhow::Result<Ran<T>> {
        let project = self.project;
        for engine in found.iter().filter(|_| !self.live) {
            project.reader(&engine.run.engine).map(|r| r.loaded.check_limits()).transpose()?;
        }
        runtime::block_on_one_thread(async {
            let interruptions = runtime::Interruptions::listen()?;
            let (_folder, settings) = self.playing.run_folder()?;
            let mut stage = None;
            let whole = async {
                let ready = self.get_ready(found, settings.clone(), results).await?;
                let (players, hidden) = match ready {
                    Ok(ready) => ready,
                    Err(refusal) => return anyhow::Ok(Ran::Refused(refusal)),
                };
                let batch = self.playing.batch(Scripts::new(), settings, with_evidence);
                let headings = found.iter().map(|one| (one.run.clone(), one.takes_plugins));
                let players = Players {
                    hidden,
                    batch,
                    players,
                    engines: headings.collect(),
                    live: self.live,
                };
                Ok(Ran::Done(work(stage.insert(players)).await))
            };
            let ran = interruptions.watch(whole).await;
            if let Some(Players { mut batch, .. }) = stage {
                batch.stop().await;
            }
            ran.unwrap_or(Ok(Ran::Interrupted))
        })
    }

    /// A player for each engine and what is hidden from them, or why there is none.
    async fn get_ready(
        &self,
        found: &mut [Found],
        settings: Settings,
        results: &mut Results,
    ) -> anyhow::Result<Result<(Vec<Player>, Hidden), String>> {
        let Project { root, file, readers } = self.project;
        let stress_folder = self.stress.then(|| settings.temp.join("no-jq"));
        let view = testfile::view_of(root, file, readers, stress_folder.as_deref())?;
        let pool = Arc::new(Pool::for_project(view.clone(), settings).await?);
        if let Some(obstacle) = pool.obstacle() {
            if let Some(refusal) = self.refusal_to_run_unconfined(&pool, obstacle) {
                return Ok(Err(refusal));
            }
            let warning =
                "hooks run in a copy but unconfined, with your network and files in reach";
            record::warn_now(results, format!("{warning}: {obstacle}"));
        }
        let (mut players, found_alone) = (Vec::new(), found.len() == 1);
        for Found { run, description, agent, .. } in found {
            let player = match agent.take() {
                None => Player::emulation(description.clone(), &pool),
                Some(agent) => match pool.prepare(agent).await {
                    Ok(agent) => Player::agent(agent, &pool),
                    Err(why) if found_alone => return Ok(Err(why.to_string())),
                    Err(why) => return Ok(Err(format!("{} does not start: {why}", run.engine))),
                },
            };
            run.version.clone_from(&player.describe().version);
            players.push(player);
        }
        Ok(Ok((players, Hidden { view, is_confined: pool.obstacle().is_none() })))
    }

    fn refusal_to_run_unconfined(&self, pool: &Pool, obstacle: &str) -> Option<String> {
        if self.live {
            return Some(format!(
                "`--live` runs each command that a guard lets through, so it needs confinement, \
                 which this machine does not give: {obstacle}"
            ));
        }
        if self.unconfined == Unconfined::Never {
            return Some(format!("this machine cannot confine hooks ({obstacle})"));
        }
        let Project { root, file, readers } = self.project;
        let mut ways = testfile::named_ways_out(root, file, readers);
        ways.extend_from_slice(pool.ways_out());
        (!ways.is_empty() && self.unconfined == Unconfined::InCopy).then(|| {
            format!(
                "hooks would run unconfined ({obstacle}) and could change real files outside the \
                 project's copy: {}; add `--allow-outside` to accept that",
                ways.join(", ")
            )
        })
    }
}

impl Players {
    /// Plays the jobs, and hands over each result with its job's index as it comes.
    pub async fn play(&mut self, jobs: &[Job<'_>], take: impl FnMut(usize, CaseResult)) {
        self.play_showing(&Progress::new(jobs.len()), jobs, take).await;
    }

    async fn play_showing(
        &mut self,
        progress: &Progress,
        jobs: &[Job<'_>],
        mut take: impl FnMut(usize, CaseResult),
    ) {
        let mut finish = |place: usize, mut result: CaseResult| {
            self.hidden.explain(&mut result, &jobs[place].file.readable);
            progress.case_finished(&self.engines[jobs[place].engine].0, &result);
            take(place, result);
        };
        for (place, &Job { engine, file, test, stress }) in jobs.iter().enumerate() {
            let blank = blank(file, test, stress);
            let obstacle = match file.plugins.is_empty() || self.engines[engine].1 {
                true => testfile::live_obstacle(test, stress),
                false => Some("the agent's manifest does not say how to install a plugin"),
            };
            let by_hand = test.runbook.only.then_some("only a runbook plays this test");
            match by_hand.or(obstacle.filter(|_| self.live)) {
                Some(why) => {
                    let message = why.into();
                    finish(place, CaseResult { verdict: Verdict::Unsupported, message, ..blank });
                }
                None => {
                    let player = &self.players[engine];
                    let stressed = Stressed {
                        root: &self.hidden.view.root,
                        file,
                        test,
                        engine: player.describe(),
                    };
                    let case =
                        stress.map_or_else(|| compile(file, test), |stress| stressed.case(stress));
                    self.batch.add(place, player, case, blank);
                }
            }
        }
        while let Some((place, result)) = self.batch.next().await {
            finish(place, result);
        }
    }

    /// The results, in their order, of jobs that are played to be watched and not to be judged.
    pub async fn play_all(&mut self, jobs: &[Job<'_>]) -> Vec<CaseResult> {
        let mut results = vec![CaseResult::default(); jobs.len()];
        let progress = Progress::without_verdicts(jobs.len());
        self.play_showing(&progress, jobs, |place, result| results[place] = result).await;
        results
    }
}

fn with_evidence(blank: CaseResult, played: Played) -> CaseResult {
    let evidence = Some(Arc::new(played.evidence.clone()));
    CaseResult { evidence, ..explained(blank, played) }
}
