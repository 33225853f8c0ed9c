//! Stages a user's test in a worker's throw-away view of the project, and plays it.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::installed::Installed;
use super::leftovers::Leftovers;
use super::probes::{EmulationProbe, LiveProbe};
use super::protocol::ProjectView;
use crate::agent::Agent;
use crate::contract::{Case, Entry, Evidence, Expectation, Moment, ScriptedCall, UserProject};
use crate::engine::Engine;
use crate::reference::Reference;
use crate::run::gather::PlayError;
use crate::run::play::play;
use crate::run::scene::Scene;
use crate::run::settings::Settings;
use crate::run::timeline::Timeline;
use crate::sandbox::copy::{self, RedirectedCopy, Snapshot, Wanted};
use crate::sandbox::{Sandbox, SandboxError, check_room_in};

/// How long a process that is on its way out gets before it counts as left behind.
const GRACE: Duration = Duration::from_secs(1);

/// A project that may be written to without the real one changing.
pub(super) struct StagedProject {
    /// With the paths that this worker sees.
    view: ProjectView,
    /// Present where nothing confines the hooks.
    copy: Option<Copied>,
}

/// A copy, with what it takes to put it back as it was.
struct Copied {
    files: RedirectedCopy,
    real: ProjectView,
    wanted: Wanted,
    clean: Snapshot,
}

impl StagedProject {
    /// The confinement has put a layer over the checkout, at `place`.
    pub fn shadowed(view: &ProjectView, place: &Path) -> Self {
        Self { view: view.moved_to(place), copy: None }
    }

    /// Copies the checkout to `place`. Also gives the ways out that could not be redirected.
    pub fn copied(real: ProjectView, place: &Path) -> Result<(Self, Vec<String>), SandboxError> {
        let wanted = Wanted::of(&real.root, &real.checkout, &real.path);
        let (view, mut files) = Self::fill(real.clone(), place, &wanted)?;
        let (ways_out, clean) = (std::mem::take(&mut files.ways_out), Snapshot::of(files.folder()));
        Ok((Self { view, copy: Some(Copied { files, real, wanted, clean }) }, ways_out))
    }

    /// Undoes what a test has written to a copy, by copying only that again.
    pub fn restore_copy(&mut self) -> Result<(), SandboxError> {
        let Some(copy) = &mut self.copy else { return Ok(()) };
        if !copy.clean.remove_changes()? {
            Self::fill(copy.real.clone(), &self.view.checkout, &copy.wanted)?;
            copy.clean = Snapshot::of(copy.files.folder());
        }
        Ok(())
    }

    /// Copies what `place` lacks.
    fn fill(
        mut view: ProjectView,
        place: &Path,
        wanted: &Wanted,
    ) -> Result<(ProjectView, RedirectedCopy), SandboxError> {
        let mut copy = RedirectedCopy::make(&view.checkout, place, wanted)?;
        for (_, target) in &mut view.home_links {
            *target = copy.redirect(target)?;
        }
        for plugin in &mut view.plugins {
            *plugin = copy.redirect(&view.root.join(&*plugin))?;
        }
        for file in view.main_checkout_files.iter().filter(|file| file.is_file()) {
            copy.redirect(file)?;
        }
        view.env.values_mut().for_each(|value| *value = copy.respell(value));
        // Git would otherwise look for a repository above the temp folder.
        view.env.insert("GIT_CEILING_DIRECTORIES".into(), copy.folder().display().to_string());
        Ok((view.moved_to(place), copy))
    }

    pub fn root(&self) -> &Path {
        &self.view.root
    }

    pub async fn emulate(
        &self,
        emulation: &Reference,
        case: &Case,
        settings: &Settings,
    ) -> Result<Evidence, PlayError> {
        let sandbox = Sandbox::create(&settings.temp, settings.keep)?;
        let installed =
            Installed::stage(&self.view, case, &emulation.description.dialect, &sandbox.home())?;
        let scene = self.stage(case, &sandbox, &installed)?;
        let timeline = Arc::new(Timeline::open(None, &scene.bindings)?);
        let options = options_of(case)?;
        let writable = vec![self.root().to_owned(), sandbox.root().to_owned()];
        let (engine, probe) = EmulationProbe::attach(emulation, writable, options, &timeline);
        let leftovers = Leftovers::watch()?;
        // Each event's hooks may use up the test's own limit.
        let allowance = Duration::from_secs_f64(options.patience) * 8;
        let mut evidence = play(Arc::new(engine), scene, timeline.clone(), probe, allowance).await;
        let sample = leftovers.sample(grace(case), |_| true).await;
        evidence.timeline.push(Moment { at: timeline.now(), entry: Entry::Sample(sample) });
        installed.name_origins(&mut evidence);
        self.finish(evidence, &sandbox, settings)
    }

    pub async fn play_live(
        &self,
        agent: &Agent,
        case: &Case,
        settings: &Settings,
    ) -> Result<Evidence, PlayError> {
        let sandbox = Sandbox::create(&settings.temp, settings.keep)?;
        let installed =
            Installed::stage(&self.view, case, &agent.describe().dialect, &sandbox.home())?;
        let mut scene = self.stage(case, &sandbox, &installed)?;
        let timeline = Arc::new(Timeline::open(None, &scene.bindings)?);
        let options = options_of(case)?;
        let outside = self.view.main_checkout_files.clone();
        let probe = LiveProbe::for_test(agent.describe().dialect, &mut scene, outside, &timeline)?;
        let (probe, leftovers) = (Arc::new(probe), Leftovers::watch()?);
        let allowance = agent.allowance() + Duration::from_secs_f64(options.patience);
        let mut evidence =
            play(Arc::new(agent.clone()), scene, timeline.clone(), probe.clone(), allowance).await;
        let sample = leftovers.sample(grace(case), |pid| probe.is_a_hooks(pid)).await;
        evidence.timeline.push(Moment { at: timeline.now(), entry: Entry::Sample(sample) });
        installed.name_origins(&mut evidence);
        self.finish(evidence, &sandbox, settings)
    }

    fn stage(
        &self,
        case: &Case,
        sandbox: &Sandbox,
        installed: &Installed,
    ) -> Result<Scene, PlayError> {
        let mut scene = Scene {
            case: match &self.copy {
                Some(copy) => respelt(case, &copy.files),
                None => case.clone(),
            },
            project: self.root().to_owned(),
            home: sandbox.home(),
            env: self.env(sandbox, options_of(case)?)?,
            plugins: installed.plugins.clone(),
            stretch: 1,
            has_own_network: self.copy.is_none(),
            ..Scene::default()
        };
        if case.start_in.is_some() {
            scene.make_folder(&scene.start_folder())?;
        }
        for call in scene.case.turns.iter_mut().flat_map(|turn| &mut turn.calls) {
            spell_home(call, &scene.home);
        }
        Ok(scene)
    }

    fn env(
        &self,
        sandbox: &Sandbox,
        options: &UserProject,
    ) -> Result<BTreeMap<String, String>, PlayError> {
        let path = match options.without_jq {
            true => self.view.path_without_jq.as_ref().ok_or("there is no PATH without jq")?,
            false => &self.view.path,
        };
        let mut env = sandbox.env();
        env.extend(self.view.env.clone());
        env.extend(options.env.clone());
        env.insert("PATH".into(), format!("{}:{path}", sandbox.bin().display()));
        Ok(env)
    }

    fn finish(
        &self,
        mut evidence: Evidence,
        sandbox: &Sandbox,
        settings: &Settings,
    ) -> Result<Evidence, PlayError> {
        sandbox.check_room()?;
        if self.copy.is_none() {
            check_room_in(&self.view.checkout, "a test can write 2 GiB to the project")?;
        }
        if settings.keep {
            // The layer over the project goes with the worker.
            copy::plain(self.root(), &sandbox.root().join("project"))?;
            evidence.values.insert("sandbox".into(), sandbox.root().display().to_string().into());
        }
        Ok(evidence)
    }
}

fn options_of(case: &Case) -> Result<&UserProject, PlayError> {
    case.user_project.as_ref().ok_or_else(|| "the case is not a user's test".into())
}

/// Where processes may stay, nobody waits for them to end.
fn grace(case: &Case) -> Duration {
    if case.expectations().any(|one| *one == Expectation::NoProcessLeft) {
        GRACE
    } else {
        Duration::ZERO
    }
}

/// The case with its turns aimed at the copy. Its checks keep the names that the judge knows.
fn respelt(case: &Case, copy: &RedirectedCopy) -> Case {
    Case { turns: case.map_text(|text| copy.respell(text)).turns, ..case.clone() }
}

/// Puts the sandbox's HOME in the place of a path's `~`.
fn spell_home(call: &mut ScriptedCall, home: &Path) {
    let path = match call {
        ScriptedCall::Read(call) => &mut call.read,
        ScriptedCall::Write(call) => &mut call.write,
        ScriptedCall::Edit(call) => &mut call.edit,
        _ => return,
    };
    if let Some(rest) = path.strip_prefix("~/") {
        *path = home.join(rest).display().to_string();
    }
}
