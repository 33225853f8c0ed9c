//! Stages one trial in a worker's view of the project, and plays it.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;
use std::sync::Arc;

use super::places::{Places, disarm};
use super::prompter::{Forget, Prompted, Prompter};
use super::recorder::{Recorder, listed};
use super::trial::{Played, Step, Trial};
use super::witness::{Witness, telltale};
use super::{Action, site};
use crate::agent::Agent;
use crate::contract::source::{FILE_LIMIT, read_bounded};
use crate::contract::{Case, Entry};
use crate::dispatch::Site;
use crate::engine::Engine;
use crate::reference::Reference;
use crate::run::{Scene, play};
use crate::sandbox::Sandbox;

/// Where a trial is played.
pub(super) struct Stage<'a> {
    pub project: &'a Path,
    pub sandbox: &'a Sandbox,
    pub env: BTreeMap<String, String>,
    pub plugins: &'a [String],
}

impl Stage<'_> {
    pub async fn emulate(&self, emulation: &Reference, trial: &Trial) -> io::Result<Played> {
        let writable = vec![self.project.to_owned(), self.sandbox.root().to_owned()];
        let (engine, recorder) = Recorder::wire(emulation, writable, trial.timeout);
        let forgetful = recorder.clone();
        let forget = move || {
            forgetful.forget();
            Ok(())
        };
        // Each event's hooks may use up the test's own limit.
        let allowance = trial.timeout * 8;
        let seen = self.play(Arc::new(engine), trial, &[], allowance, Box::new(forget)).await?;
        let recorded = std::mem::take(&mut *recorder.played());
        let touched = match trial.steps.last().map(|step| &step.action) {
            Some(Action::Read(_)) => recorder.has_read(),
            _ => recorded.touched,
        };
        let mut played =
            Played { evidence: seen.evidence, written: seen.written, touched, ..recorded };
        if trial.steps.last().is_some_and(|step| played.guards(&step.action).is_empty()) {
            let cwd = self.project.join(trial.folder.as_deref().unwrap_or_default());
            let home = Some(self.sandbox.home());
            let loaded = emulation.survey(&Site { cwd, home, ..site(self.project, self.plugins) });
            played.listed = loaded.hooks.iter().map(|hook| listed(hook, self.project)).collect();
            let root = format!("{}/", self.project.display());
            played.problems = loaded.problems.iter().map(|p| p.replace(&root, "")).collect();
        }
        Ok(played)
    }

    pub async fn run_live(&self, agent: &Agent, trial: &Trial) -> io::Result<Played> {
        let witness = Arc::new(Witness::create(self.sandbox.root())?);
        witness.wrap_bash()?;
        let forgetful = witness.clone();
        let forget = Box::new(move || forgetful.clear());
        let (engine, allowance) = (Arc::new(agent.clone()), agent.allowance() + trial.timeout);
        let mut trial = trial.clone();
        let read = self.mark_read(&mut trial);
        let played = self.play(engine, &trial, &witness.env(), allowance, forget).await?;
        let was_read = read.is_some_and(|word| {
            played.requests().flat_map(|r| r.results.values()).any(|text| text.contains(&word))
        });
        Ok(Played { commands: witness.commands(), touched: played.touched || was_read, ..played })
    }

    /// Sees to it that a file to be read has a word by which the model's record can show the read.
    fn mark_read(&self, trial: &mut Trial) -> Option<String> {
        let Some(Step { action: Action::Read(path), files }) = trial.steps.last_mut() else {
            return None;
        };
        let file = self.places().resolve(path);
        if !files.contains_key(path)
            && let Some(word) = telltale(&file)
        {
            return Some(word);
        }
        let word = format!("hookproof{:016x}", fastrand::u64(..));
        let old = || {
            let bytes = read_bounded(&file, FILE_LIMIT).unwrap_or_default();
            String::from_utf8_lossy(&bytes).into_owned()
        };
        files.entry(path.clone()).or_insert_with(old).insert_str(0, &format!("{word}\n"));
        Some(word)
    }

    fn take_hooks_out(&self, trial: &Trial) -> io::Result<()> {
        let emulation = Reference::emulating(&trial.engine).map_err(io::Error::other)?;
        let cwd = self.project.join(trial.folder.as_deref().unwrap_or_default());
        let site = Site { cwd, home: Some(self.sandbox.home()), ..Site::project(self.project) };
        if emulation.survey(&site).read.iter().any(|file| file.source.replaced_by.is_some()) {
            // The main checkout is the user's real folder, so this view is cut off from it instead.
            std::fs::remove_file(self.project.join(".git"))?;
            std::fs::create_dir(self.project.join(".git"))?;
        }
        let loaded = emulation.survey(&site);
        let files = loaded.hooks.iter().map(|hook| &hook.file).chain(&loaded.broken);
        files.collect::<BTreeSet<_>>().into_iter().try_for_each(|file| disarm(file))
    }

    fn places(&self) -> Places {
        Places { project: self.project.to_owned(), home: self.sandbox.home() }
    }

    async fn play(
        &self,
        engine: Arc<dyn Engine>,
        trial: &Trial,
        env: &[(String, String)],
        allowance: std::time::Duration,
        forget: Forget,
    ) -> io::Result<Played> {
        let places = self.places();
        if let Some(folder) = &trial.folder {
            places.make_folder(&self.project.join(folder))?;
        }
        let actions: Vec<_> = trial.steps.iter().map(|step| places.spell(&step.action)).collect();
        let target = match actions.last() {
            Some(Action::Write { path, .. }) => Some(self.project.join(path)),
            _ => None,
        };
        let watched = trial.watched.iter().map(|path| places.resolve(path)).chain(target.clone());
        let watched = watched.collect();
        let prompter = Arc::new(Prompter::new(places, &trial.steps, watched, forget));
        // Hooks of the session's start already see the first step's files.
        prompter.prepare_step()?;
        if trial.unguarded {
            self.take_hooks_out(trial)?;
        }
        let case = Case {
            start_in: trial.folder.clone(),
            turns: actions.iter().map(Action::turn).collect(),
            may_refuse: true,
            ..Case::default()
        };
        let mut scene = Scene {
            case,
            project: self.project.to_owned(),
            home: self.sandbox.home(),
            env: self.env.clone(),
            stretch: 1,
            ..Scene::default()
        };
        scene.env.extend(env.iter().cloned());
        let engine = Arc::new(Prompted { engine, prompter: prompter.clone() });
        let mut evidence = play(engine, scene, allowance).await;
        let prompts = evidence.timeline.iter().enumerate();
        let mut prompts = prompts.filter(|(_, moment)| matches!(moment.entry, Entry::Prompt(_)));
        let last = prompts.nth(trial.steps.len() - 1).map(|(index, _)| index);
        evidence.timeline.drain(..last.unwrap_or(evidence.timeline.len()));
        let added =
            |path: &String| Some((path.clone(), prompter.added(&prompter.places.resolve(path))?));
        Ok(Played {
            written: trial.watched.iter().filter_map(added).collect(),
            touched: target.is_some_and(|file| prompter.added(&file).is_some()),
            evidence,
            ..Played::default()
        })
    }
}
